"""A method's losses ignore what they should, and agree on every path that computes them."""

import copy
from typing import Any

import torch
from torch.fx.experimental.proxy_tensor import make_fx

from cd3t import kernels
from cd3t.algorithms.base import Objective
from cd3t.conformance.case import Case, buffers_kept, inputs_of, played, seeded, value_and_gradients
from cd3t.data.episodes import COLUMNS, Columns, Episodes
from cd3t.nets.mixers import Independent, Sum
from cd3t.training.gradients import ShardedGradients, deal


def _draws_noise(objective: Objective, inputs: Any) -> bool:
    objective.losses(inputs, generator := seeded())
    return not torch.equal(generator.get_state(), seeded().get_state())


def _padded(inputs: Any, rows: int) -> Any:
    fields = COLUMNS if isinstance(inputs, Episodes) else inputs._fields
    parts = {field: getattr(inputs, field) for field in fields}
    return inputs._replace(
        **{
            field: torch.cat([part, part.new_zeros(rows - len(part), *part.shape[1:])])
            for field, part in parts.items()
        }
    )


def _last_rows(episode: Columns, rows: int) -> Columns:
    """A short episode, for tests that are slow for each step."""
    return {key: part[:rows] if key == "time" else part[-rows:] for key, part in episode.items()}


def _assert_close(found: tuple[torch.Tensor, ...], expected: tuple[torch.Tensor, ...]) -> None:
    torch.testing.assert_close(found[0], expected[0], rtol=1e-5, atol=1e-6)
    gradients = [torch.cat([part.flatten() for part in each[1:]]) for each in (found, expected)]
    # Rounding can tip a ReLU that stands at zero, which moves a gradient more than a loss.
    assert (gradients[0] - gradients[1]).norm() <= 1e-3 * gradients[1].norm()


def test_junk_after_an_episodes_end_moves_no_loss_or_gradient(method: Case) -> None:
    env, algorithm = method.built("td.trace=0.5")
    batch = Episodes.join(played(env, algorithm))
    junk, past_end = copy.deepcopy(batch), ~batch.valid
    junk.reward[past_end], junk.action[past_end], junk.subtask[past_end] = 1e4, 7, 2
    junk.state[past_end], junk.terminated[past_end] = 99, True
    junk.available[past_end] = ~junk.available[past_end]
    # Predictors rightly learn from the last observation, and so may a reward that they give.
    only_td = [objective.name for objective in algorithm.phase.objectives] == ["td"]
    for name, objective in algorithm.objectives().items():
        unread = past_end[:, None, None] & (only_td and name == "td")
        dirty = junk._replace(obs=junk.obs.masked_fill(unread, -9))
        with buffers_kept(algorithm):
            expected = value_and_gradients(objective, inputs_of(objective, batch))
        _assert_close(value_and_gradients(objective, inputs_of(objective, dirty)), expected)


def test_rows_of_zeros_move_no_loss_or_gradient(method: Case) -> None:
    env, algorithm = method.built("td.trace=0.5")
    batch = Episodes.join(played(env, algorithm))
    for objective in algorithm.objectives().values():
        inputs = inputs_of(objective, batch)
        with kernels.using("plain"):  # a CPU's fused kernels never meet padding
            found = value_and_gradients(objective, _padded(inputs, len(inputs[0]) + 11))
        assert all(each.isfinite().all() for each in found)
        if not _draws_noise(objective, inputs):  # more rows would draw other noise
            _assert_close(found, value_and_gradients(objective, inputs))


def test_fused_kernels_agree_with_plain_pytorch(method: Case) -> None:
    env, algorithm = method.built()
    batch = Episodes.join(played(env, algorithm))._replace(ids=(0, 1, 2, 3))
    for objective in algorithm.objectives().values():
        with kernels.using("plain"), buffers_kept(algorithm):
            expected = value_and_gradients(objective, inputs_of(objective, batch))
        _assert_close(value_and_gradients(objective, inputs_of(objective, batch)), expected)


def test_a_recorded_update_replays_on_another_batch_of_its_size(method: Case) -> None:
    """A CUDA graph records operations as this trace does, and cannot read a value back either."""
    env, algorithm = method.built("experiment=smoke")
    episodes = list(map(_last_rows, played(env, algorithm, episodes=4), (3, 7, 8, 5), strict=True))
    batches = [Episodes.join(each)._replace(longest=8) for each in (episodes[:2], episodes[2:])]
    for objective in algorithm.objectives().values():
        first, second = (inputs_of(objective, batch) for batch in batches)
        rows = max(len(first[0]), len(second[0])) + 1
        first, second = _padded(first, rows), _padded(second, rows)
        tensors = sum(isinstance(each, torch.Tensor) for each in first)

        def update(*parts: torch.Tensor, of: Objective = objective, like: Any = first) -> Any:
            losses = of.losses(like._make([*parts, *like[len(parts) :]]), torch.default_generator)
            return [loss.mean for loss in losses.values()]

        with kernels.using("plain"), torch.no_grad(), torch.random.fork_rng(devices=[]):
            trace = make_fx(update)(*first[:tensors])
            torch.manual_seed(0)
            expected = update(*second[:tensors])
            torch.manual_seed(0)
            torch.testing.assert_close(trace(*second[:tensors]), expected)


def test_no_tensor_is_left_on_the_host_when_the_method_moves_to_a_device(method: Case) -> None:
    """The meta device stands in for a GPU: it refuses to mix its tensors with the host's."""
    env, algorithm = method.built("experiment=smoke")
    batch = Episodes.join([_last_rows(played(env, algorithm, 1)[0], 4)])
    inputs = {name: inputs_of(each, batch) for name, each in algorithm.objectives().items()}
    algorithm.to("meta")
    for name, objective in algorithm.objectives().items():
        moved = (each.to("meta") if torch.is_tensor(each) else each for each in inputs[name])
        assert all(
            each.is_meta for each in value_and_gradients(objective, inputs[name]._make(moved))
        )


def test_every_trainable_tensor_has_an_optimiser_and_gets_a_gradient(method: Case) -> None:
    env, algorithm = method.built()
    batch, moved = Episodes.join(played(env, algorithm)), set()
    for objective in algorithm.objectives().values():
        parameters = objective.parameters()
        assert len(set(parameters)) == len(parameters)
        _, *gradients = value_and_gradients(objective, inputs_of(objective, batch))
        moved |= {each for each, slope in zip(parameters, gradients, strict=True) if slope.any()}
    trainable = {name: each for name, each in algorithm.named_parameters() if each.requires_grad}
    assert [name for name, each in trainable.items() if each not in moved] == []


def test_shards_give_the_gradient_of_the_whole_batch(method: Case) -> None:
    env, algorithm = method.built()
    episodes = played(env, algorithm, episodes=7)
    for objective in algorithm.objectives().values():
        whole = inputs_of(objective, Episodes.join(episodes))
        if objective.minibatches:
            shards = [whole._make(each) for each in zip(*(p.chunk(3) for p in whole), strict=True)]
        else:
            shards = [Episodes.join(part) for part in deal(episodes, 3)]
        losses = [objective.losses(shard, seeded()) for shard in shards]
        means = ShardedGradients(1)(losses.__getitem__, len(losses), objective.parameters())
        value = torch.stack([losses[0][name].weight * mean for name, mean in means.items()]).sum()
        found: Any = (value, *(each.grad for each in objective.parameters()))
        if not _draws_noise(objective, whole):  # each shard draws noise of its own
            _assert_close(found, value_and_gradients(objective, whole))


def test_the_state_reaches_the_loss_unless_no_part_should_use_it(method: Case) -> None:
    env, algorithm = method.built()
    batch, objective = Episodes.join(played(env, algorithm)), algorithm.phase.objectives[-1]
    values = []
    for state in (batch.state, batch.state + 1):
        with buffers_kept(algorithm):
            inputs = inputs_of(objective, batch._replace(state=state))
        values.append(value_and_gradients(objective, inputs)[0])
    online_mixer = getattr(getattr(algorithm, "online", None), "mixer", None)
    blind = isinstance(online_mixer, Sum | Independent)
    assert (values[0] == values[1]) == blind
