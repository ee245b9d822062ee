import copy

import numpy as np
import pytest
import torch
from torch import nn

from cd3t.kernels import memo
from cd3t.kernels.gru import Histories, unroll, unroll_padded
from cd3t.nets.agent import Trunk
from cd3t.nets.layers import frozen_copy


def histories(inputs, lengths):
    return Histories.of(inputs, torch.as_tensor(lengths), int(max(lengths)))


def fused(gru, inputs, lengths):
    return unroll(gru, histories(inputs, lengths))


def padded(gru, inputs, lengths):
    return unroll_padded(gru, histories(inputs, lengths))


def one_episode_at_a_time(gru, inputs, lengths):
    return torch.cat([gru(episode)[0] for episode in inputs.split(lengths.tolist())])


def outputs_and_gradients(function, gru, inputs, lengths, upstream):
    inputs = inputs.clone().requires_grad_()
    hidden = function(gru, inputs, lengths)
    return hidden, *torch.autograd.grad(hidden, [inputs, *gru.parameters()], upstream)


@pytest.mark.parametrize("function", [fused, padded])
@pytest.mark.parametrize(
    ("lengths", "agents", "n_in", "width", "scale"),
    [
        ([1], 1, 16, 16, 1),
        ([3, 50, 7, 50, 1, 12], 5, 64, 64, 1),
        ([9, 2, 4], 3, 32, 48, 1),
        ([6, 6], 2, 64, 64, 100),  # saturates the gates
        ([5, 3], 1, 21, 32, 1),
        ([4, 2], 2, 10, 20, 1),  # widths that the fused kernel leaves to PyTorch
    ],
)
def test_matches_torch_gru_in_float64(function, lengths, agents, n_in, width, scale):
    torch.manual_seed(0)
    gru, lengths = nn.GRU(n_in, width), np.array(lengths)
    inputs = scale * torch.randn(lengths.sum(), agents, n_in)
    upstream = torch.randn(lengths.sum(), agents, width)
    exact = copy.deepcopy(gru).double(), inputs.double(), lengths, upstream.double()
    expected = outputs_and_gradients(one_episode_at_a_time, *exact)
    found = outputs_and_gradients(function, gru, inputs, lengths, upstream)
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours - theirs).abs().max() <= 3e-6 * scale * theirs.abs().max()


def test_the_pass_that_keeps_no_gates_gives_the_same_states():
    gru, lengths, inputs = nn.GRU(16, 16), np.array([5, 9]), torch.randn(14, 3, 16)
    hidden = fused(gru, inputs, lengths)
    assert "FusedGRU" in hidden.grad_fn.name()
    with torch.no_grad():
        assert torch.equal(fused(gru, inputs, lengths), hidden)


def test_a_nan_spreads_through_its_own_episode_alone():
    inputs = torch.ones(6, 1, 16)
    inputs[1] = torch.nan
    hidden = fused(nn.GRU(16, 16), inputs, np.array([3, 3]))
    assert hidden.isnan().all(-1).flatten().tolist() == [False, True, True, False, False, False]


def with_repeats(lengths):
    """Histories in which agents often see the same again, without their repeats and with them."""
    torch.manual_seed(0)
    rows, lengths = sum(lengths), torch.tensor(lengths)
    obs, entry = torch.randn(2, 7)[torch.randint(2, (rows, 3))], torch.randint(2, (rows, 3))
    distinct = Histories.joining(obs, torch.eye(2), entry, lengths, 30)
    return distinct, Histories.of(torch.cat([obs, torch.eye(2)[entry]], -1), lengths, 30)


def test_taking_out_repeats_changes_no_state_or_gradient():
    distinct, whole = with_repeats([30, 1, 17, 30])
    assert len(distinct.inputs) < 0.85 * len(whole.inputs)
    trunk, upstream = Trunk(9, 32), torch.randn(78, 3, 32)
    found, expected = (
        (hidden := trunk(each), *torch.autograd.grad(hidden, trunk.parameters(), upstream))
        for each in (distinct, whole)
    )
    torch.testing.assert_close(found, expected, atol=2e-5, rtol=1e-5)


@torch.no_grad()
def test_a_frozen_trunk_reuses_an_episodes_states_exactly_until_its_weights_change():
    batch = with_repeats([9, 4, 12])[0]._replace(episode_ids=(7, 8, 9))
    trunk = frozen_copy(Trunk(9, 32))
    fresh = copy.deepcopy(trunk)(batch)
    torch.testing.assert_close(fresh, trunk(batch._replace(episode_ids=None)))

    trunk(batch._replace(source=batch.source[:9], lengths=batch.lengths[:1], episode_ids=(7,)))
    assert torch.equal(trunk(batch), fresh)
    blanked = batch._replace(inputs=0 * batch.inputs)
    assert torch.equal(trunk(blanked), fresh)  # nothing was computed
    trunk.load_state_dict(Trunk(9, 32).state_dict())
    torch.testing.assert_close(trunk(batch), trunk(batch._replace(episode_ids=None)))


@torch.no_grad()
def test_episodes_that_the_memo_has_no_room_for_are_replayed_each_time(monkeypatch):
    monkeypatch.setattr(memo, "MOST_BYTES", 13 * 3 * 32 * 4)  # the first two episodes
    batch = with_repeats([9, 4, 12])[0]._replace(episode_ids=(7, 8, 9))
    trunk = frozen_copy(Trunk(9, 32))
    first = trunk(batch)
    torch.testing.assert_close(first, trunk(batch._replace(episode_ids=None)))
    assert torch.equal(trunk(batch), first)
    unchanged = (trunk(batch._replace(inputs=0 * batch.inputs)) == first).flatten(1).all(1)
    assert unchanged.tolist() == [True] * 13 + [False] * 12
