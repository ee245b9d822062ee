import sys

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo import ParallelEnv
from pettingzoo.test import parallel_api_test

from cd3t.data.policy import RandomPolicy
from cd3t.envs import make_env
from cd3t.envs.base import LOST, RUNNING
from cd3t.envs.to_pettingzoo import AsPettingZoo
from cd3t.errors import UserError
from cd3t.training.run import train
from tests.support.runs import batch_of, configure

SPREAD = "mpe2.simple_spread_v4.parallel_env"
needs_mpe2 = pytest.mark.skipif(sys.version_info >= (3, 15), reason="needs PettingZoo 1.25")


def marines():
    return AsPettingZoo(make_env("smac", "3m", engine="builtin"))


@pytest.mark.parametrize("make", [marines, lambda: AsPettingZoo(make_env("lbf", "3p3f"))])
def test_our_environments_pass_pettingzoos_api_test(make):
    parallel_api_test(make(), num_cycles=200)


def test_an_unavailable_action_is_refused():
    env = marines()
    env.reset(seed=0)
    with pytest.raises(ValueError, match="Action 6 is not available to agent_0"):
        env.step(dict.fromkeys(env.agents, 6))


def test_masks_state_and_reward_survive_the_round_trip():
    env = make_env("pettingzoo", factory=f"{__name__}.marines", team_reward="mean")
    assert (env.spec.obs_dim, env.spec.state_dim, env.spec.n_actions) == (30, 48, 9)
    batch = batch_of(env, RandomPolicy())
    assert batch.available[0, 0].tolist() == [0, 1, 1, 1, 1, 1, 0, 0, 0]
    hits = batch.reward[batch.reward > 0] / (6 * 20 / 365)
    assert hits.min().item() == pytest.approx(1)


class Uneven(ParallelEnv):
    """The agents differ in their spaces, and the scout leaves after one step."""

    possible_agents = ["scout", "base"]

    def observation_space(self, agent):
        return spaces.Discrete(3) if agent == "scout" else spaces.Box(0, 9, (2,))

    def action_space(self, agent):
        return spaces.Discrete(2, start=5) if agent == "scout" else spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return {"scout": 1, "base": np.array([7, 8])}, {"base": {"action_mask": [0, 1, 1]}}

    def step(self, actions):
        left, self.agents = self.agents[0], self.agents[1:]
        return {"base": np.array([1, 2])}, actions, {left: True}, {}, {}


def test_unlike_agents_are_padded_and_may_leave():
    env, slots = make_env("pettingzoo", factory=f"{__name__}.Uneven"), np.array([0])
    view = env.reset([0])
    assert view.obs.tolist() == [[[0, 1, 0], [7, 8, 0]]]
    assert view.available.tolist() == [[[1, 1, 0], [0, 1, 1]]]
    view, reward, status = env.step(slots, np.array([[1, 2]]))
    assert (reward[0], status[0]) == (6 + 2, RUNNING)
    assert view.available.tolist() == [[[1, 0, 0], [1, 1, 1]]]
    assert env.step(slots, np.array([[0, 2]]))[1:] == (2, LOST)


@needs_mpe2
def test_a_third_party_task_trains_by_config(tmp_path):
    settings = ("env=pettingzoo", f"env.factory={SPREAD}", "+env.args.N=2", "engine=auto")
    result = train(configure(*settings, "experiment=smoke", "steps=1500"), tmp_path)
    assert (result["task"], result["test/length"]) == ("mpe2.simple_spread_v4", 25)


@needs_mpe2
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"factory": SPREAD, "args": {"continuous_actions": True}}, "need Discrete actions"),
        ({"factory": SPREAD, "args": {"agents": 2}}, "unexpected keyword argument 'agents'"),
        ({"factory": "mpe2.simple_spread_v4.env"}, "must return a PettingZoo ParallelEnv"),
        ({"factory": "no_such_module.env"}, "No module named 'no_such_module'"),
    ],
)
def test_an_unsuitable_environment_gets_a_clear_error(options, message):
    with pytest.raises(UserError, match=message):
        make_env("pettingzoo", **options)


def test_a_factory_whose_module_fails_to_import_gives_the_cause(tmp_path, monkeypatch):
    (tmp_path / "own_games").mkdir()
    (tmp_path / "own_games" / "maze.py").write_text("import a_missing_library")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(UserError, match="No module named 'a_missing_library'"):
        make_env("pettingzoo", factory="own_games.maze.parallel_env")
