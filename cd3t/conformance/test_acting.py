"""A method's agents act legally, alone, and as its losses believe that they do."""

import pytest
import torch

from cd3t.conformance.case import Case, played, seeded
from cd3t.data.collector import Collector
from cd3t.data.episodes import Episodes
from cd3t.data.policy import Decision, Exploration, Memory, Situation
from cd3t.errors import Diverged
from cd3t.nets.mixers import Mixer
from cd3t.training.trained import TrainedPolicy


def test_values_while_acting_equal_those_from_replay(
    method: Case, monkeypatch: pytest.MonkeyPatch
) -> None:
    env, algorithm = method.built()
    if "td" not in algorithm.objectives():
        pytest.skip("the method has no objective named td")
    acted, replayed, act = [], [], algorithm.act

    def recording_act(situation: Situation, memory: Memory, exploration: Exploration) -> Decision:
        # Random actions, but no random subtasks, which a method may choose anew in replay.
        exploration.noise[..., 2] = 1
        decision = act(situation, memory, exploration)
        acted.append(decision.values)
        return decision

    monkeypatch.setattr(algorithm, "act", recording_act)
    monkeypatch.setattr(algorithm, "replay_epsilon", 0.0, raising=False)
    batch = Episodes.join(played(env, algorithm))
    for mixer in (part for part in algorithm.modules() if isinstance(part, Mixer)):
        mixer.register_forward_pre_hook(lambda _, arguments: replayed.append(arguments[0].values))
    algorithm.objectives()["td"].losses(batch, seeded())
    by_time = batch.time[batch.valid].argsort(stable=True)
    torch.testing.assert_close(replayed[-1][batch.valid][by_time], torch.cat(acted))


@pytest.mark.parametrize("epsilon", [0.0, 0.3, 1.0])
def test_no_unavailable_action_is_chosen(method: Case, epsilon: float) -> None:
    env, algorithm = method.built()
    spec, generator = env.spec, seeded()

    def uniform(width: int) -> torch.Tensor:
        return torch.rand(200, spec.n_agents, width, generator=generator)

    available = uniform(spec.n_actions) < uniform(1)
    available[..., 0] = ~available[..., 1:].any(-1)  # like a dead agent
    situation = Situation(1e3 * uniform(spec.obs_dim), available, torch.full((200, 3), -1), 0)
    exploration = Exploration(epsilon, uniform(algorithm.noise_width), testing=epsilon == 0)
    with torch.inference_mode():
        action = algorithm.act(situation, {}, exploration).action
    assert available.gather(-1, action[..., None]).all()


def test_a_non_finite_value_stops_the_run(method: Case) -> None:
    env, algorithm = method.built()
    for parameter in algorithm.parameters():
        parameter.data.fill_(torch.nan)
    with pytest.raises(Diverged):
        Collector(env, algorithm).score([0])


def test_an_agents_action_ignores_what_its_teammates_see(method: Case) -> None:
    env, algorithm = method.built()
    spec = env.spec
    obs, other = torch.randn(2, 8, 20, spec.n_agents, spec.obs_dim, generator=seeded())
    noise = torch.rand(20, spec.n_agents, algorithm.noise_width, generator=seeded())
    available = torch.ones(20, spec.n_agents, spec.n_actions, dtype=torch.bool)

    @torch.inference_mode()
    def values_over_time(observations: torch.Tensor) -> torch.Tensor:
        memory: Memory = {}
        action, history = torch.full((20, spec.n_agents), -1), []
        for time, seen in enumerate(observations):
            situation = Situation(seen, available, action, time)
            action, values, memory, *_ = algorithm.act(
                situation, memory, Exploration(0.0, noise, True)
            )
            history.append(torch.cat([values, action[..., None]], -1))
        return torch.stack(history)

    before = values_over_time(obs)
    after = values_over_time(torch.cat([obs[:, :, :1], other[:, :, 1:]], 2))
    assert torch.equal(before[:, :, 0], after[:, :, 0])
    assert not torch.equal(before[:, :, 1], after[:, :, 1])


def test_agents_that_act_one_at_a_time_choose_as_in_a_test(method: Case) -> None:
    env, algorithm = method.built()
    if algorithm.rollout_steps:
        pytest.skip("an on-policy method may sample in tests too")
    policy = TrainedPolicy(algorithm, env.spec)
    for episode in played(env, algorithm, episodes=2, epsilon=None):
        for index in range(env.spec.n_agents):
            agent = policy.agent(index)
            views = zip(episode["obs"][:-1, index], episode["available"][:-1, index], strict=True)
            assert [agent.act(*view) for view in views] == episode["action"][:-1, index].tolist()
