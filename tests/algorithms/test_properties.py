"""Properties that every method keeps."""

import copy

import pytest
import torch

from cd3t.algorithms import hierarchy, q_learning
from cd3t.algorithms.td import double_q_loss
from cd3t.data.collector import Collector
from cd3t.data.episodes import Episodes
from cd3t.data.policy import Exploration, Situation
from cd3t.errors import Diverged
from cd3t.nets.mixers import Independent, Mixer, Sum
from cd3t.training import run
from cd3t.training.build import build_optimizers
from cd3t.training.gradients import ShardedGradients
from tests.support.runs import CPU, batch_of, built, configure, every_method, objective, played
from tests.support.toys import Recall

pytestmark = every_method


def value_and_gradients(phase, batch):
    value = objective(phase, batch)
    return value, *torch.autograd.grad(value, phase.parameters())


def test_junk_after_an_episodes_end_moves_no_loss_or_gradient(method):
    env, algorithm = built(method, "algo.td_lambda=0.5")
    batch = batch_of(env, algorithm)
    past_end = ~batch.valid
    for phase in algorithm.phases():
        junk = copy.deepcopy(batch)
        junk.reward[past_end], junk.action[past_end], junk.subtask[past_end] = 1e4, 7, 2
        junk.state[past_end], junk.terminated[past_end] = 99, True
        junk.available[past_end] = ~junk.available[past_end]
        if not phase.random_play:  # the predictors rightly learn from the last observation
            junk.obs[past_end] = -99
        pairs = zip(
            value_and_gradients(phase, batch), value_and_gradients(phase, junk), strict=True
        )
        assert all(torch.equal(clean, dirty) for clean, dirty in pairs)


def test_values_while_acting_equal_those_from_replay(method, monkeypatch):
    env, algorithm = built(method)
    acted, replayed, act = [], [], algorithm.act

    def recording_act(*arguments):
        decision = act(*arguments)
        acted.append(decision.values)
        return decision

    monkeypatch.setattr(algorithm, "act", recording_act)
    batch = batch_of(env, algorithm)

    def recording_loss(online, *arguments, **options):
        replayed.append(online)
        return double_q_loss(online, *arguments, **options)

    for module in (q_learning, hierarchy):
        monkeypatch.setattr(module, "double_q_loss", recording_loss)
    objective(algorithm.phase, batch)
    by_time = batch.time[batch.valid].argsort(stable=True)
    torch.testing.assert_close(replayed[-1].values[batch.valid][by_time], torch.cat(acted))


def test_a_non_finite_value_stops_the_run(method):
    env, algorithm = built(method)
    for parameter in algorithm.online.parameters():
        parameter.data.fill_(torch.nan)
    with pytest.raises(Diverged):
        Collector(env, algorithm, CPU).score([0])


def test_every_trainable_tensor_has_one_optimiser_and_gets_a_gradient(method):
    env, algorithm = built(method)
    optimizers = build_optimizers(configure(method), algorithm)
    owned = [id(each) for optimizer in optimizers for each in optimizer.param_groups[0]["params"]]
    assert sorted(owned) == sorted(
        id(each) for each in algorithm.parameters() if each.requires_grad
    )
    episodes = played(env, algorithm)
    for phase in algorithm.phases():
        ShardedGradients(2, 1, CPU)(phase, episodes, seed=0)
    assert [
        name for name, p in algorithm.named_parameters() if p.requires_grad and not p.grad.any()
    ] == []


def test_shards_give_the_gradient_of_the_whole_batch(method):
    env, algorithm = built(method)
    episodes, phase = played(env, algorithm, episodes=7), algorithm.phase
    value, *expected = value_and_gradients(phase, Episodes.join(episodes))
    losses = ShardedGradients(3, 1, CPU)(phase, episodes, seed=0)
    torch.testing.assert_close(sum(losses.values()), value)
    torch.testing.assert_close([parameter.grad for parameter in phase.parameters()], expected)


def test_an_agents_action_ignores_what_its_teammates_see(method):
    env, algorithm = built(method)
    assert "state" not in Situation._fields
    torch.manual_seed(0)
    obs = torch.randn(8, 20, env.spec.n_agents, env.spec.obs_dim)
    altered = torch.cat([obs[:, :, :1], torch.randn_like(obs[:, :, 1:])], 2)

    def values_over_time(observations):
        memory, action, history = {}, torch.full((20, env.spec.n_agents), -1), []
        available = torch.ones(*action.shape, env.spec.n_actions, dtype=torch.bool)
        greedy = Exploration(0.0, *torch.zeros(2, *action.shape, 2))
        for time, seen in enumerate(observations):
            situation = Situation(seen, available, action, time)
            action, _, values, memory = algorithm.act(situation, memory, greedy)
            history.append(torch.cat([values, action[..., None]], -1))
        return torch.stack(history)

    before, after = values_over_time(obs), values_over_time(altered)
    assert torch.equal(before[:, :, 0], after[:, :, 0])
    assert not torch.equal(before[:, :, 1], after[:, :, 1])


def test_the_state_reaches_the_loss_through_mixers_that_use_it(method):
    env, algorithm = built(method)
    batch = batch_of(env, algorithm)
    mixers = [part for part in algorithm.modules() if isinstance(part, Mixer)]
    uses_state = not all(isinstance(mixer, Sum | Independent) for mixer in mixers)
    shifted = batch._replace(state=batch.state + 1)
    assert (objective(algorithm.phase, batch) != objective(algorithm.phase, shifted)) == uses_state


def test_no_tensor_is_left_on_the_host_when_the_method_moves_to_a_device(method):
    """The meta device stands in for a GPU: it refuses to mix its tensors with the host's."""
    env, algorithm = built(method)
    episodes = played(env, algorithm)
    host_batch, batch = Episodes.join(episodes), Episodes.join(episodes, "meta")

    class KnownRows(Episodes):
        def every(self, interval):  # meta tensors have no values to select rows by
            rows, timeline = host_batch.every(interval)
            return rows.to("meta"), type(timeline)(*(each.to("meta") for each in timeline))

    algorithm.to("meta")
    for phase in algorithm.phases():
        gradients = value_and_gradients(phase, KnownRows(*batch))
        assert {gradient.device.type for gradient in gradients} == {"meta"}
    noise = torch.zeros(2, *batch.action.shape, 2, device="meta")
    situation = Situation(batch.obs, batch.available, batch.previous_action, 0)
    assert algorithm.act(situation, {}, Exploration(0.5, *noise)).action.is_meta


def test_learns_a_task_that_needs_memory(method, tmp_path, monkeypatch):
    monkeypatch.setattr(run, "build_env", lambda config: Recall())
    settings = ["steps=2100", "cluster_at=200", "explore.anneal_steps=1000", "learn.shards=1"]
    settings += ["learn.target_interval=32", "learn.optimizer.lr=0.003", "test.episodes=100"]
    result = run.train(configure(method, *settings), tmp_path)
    assert result["test/return"] >= 0.9  # chance is a third
