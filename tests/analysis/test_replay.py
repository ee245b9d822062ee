import numpy as np
import pytest
from PIL import Image

import cd3t
from cd3t.data.collector import Collector
from cd3t.data.policy import RandomPolicy
from cd3t.envs import make_env
from cd3t.training.run import train
from cd3t.training.watching import credits, watch
from tests.support.runs import SMOKE, batch_of, built, configure, every_method, run


@pytest.mark.parametrize(
    ("task", "figures"),
    [
        ("algo=cd3t", {"snapshots", "subtasks", "credit"}),
        ("algo=qmix env=lbf map=4p2f engine=official env.episode_limit=9", {"snapshots", "credit"}),
    ],
)
def test_evaluate_draws_an_episode(task, figures, tmp_path):
    train(configure(*SMOKE, *task.split(), "steps=400"), tmp_path / "run")
    result = run(tmp_path, "evaluate", "run=run", "video=true", "episodes=1")
    assert (result.returncode, result.stderr, result.stdout.count("\n")) == (0, "", 2)
    assert {path.stem for path in (tmp_path / "run" / "replay").glob("*.pdf")} == figures
    with Image.open(tmp_path / "run" / "replay" / "episode.gif") as animation:
        assert f'"length": {animation.n_frames - 1}.0' in result.stdout


def test_the_scenes_are_those_of_the_episode():
    episode = watch(make_env("smac", "3m", engine="builtin"), RandomPolicy(), seed=0)
    alive = np.array([scene.health[:3] > 0 for scene in episode.scenes])
    np.testing.assert_array_equal(alive[:-1], episode.acting)
    assert not alive[-1].any()


@every_method
def test_credit_is_the_slope_of_the_joint_value(method):
    env, algorithm = built(method)
    found = credits(algorithm, batch := batch_of(env, algorithm, episodes=1))
    if method == "algo=dt2gs":
        assert found is None
    elif method in ("algo=vdn", "algo=iql", "algo=qtran"):
        assert found.tolist() == [[1, 1, 1]] * int(batch.valid.sum())
    else:
        assert found.min() > 0
        assert found.std() > 0


def test_load_policy_plays_the_trainers_episode_one_agent_at_a_time(tmp_path):
    train(configure(*SMOKE), tmp_path)
    policy, env = cd3t.load_policy(str(tmp_path)), make_env("smac", "3m", engine="builtin")
    expected = Collector(env, policy.algorithm).collect([5], None)[0]
    agents, view = [policy.agent(index) for index in range(3)], env.reset([5])
    for actions, subtasks in zip(expected["action"][:-1], expected["subtask"], strict=False):
        found = [each.act(view.obs[0, i], view.available[0, i]) for i, each in enumerate(agents)]
        assert (found, [each.subtask for each in agents]) == (actions.tolist(), subtasks.tolist())
        view = env.step(np.array([0]), np.array([found])).view
    with pytest.raises(ValueError, match="takes 30 observed values"):
        agents[0].act(view.obs[0])
