import copy

import numpy as np
import pytest
import torch
from torch import nn

from cd3t.kernels.gru import unroll, unroll_padded
from cd3t.kernels.matmul import add_product


def one_episode_at_a_time(gru, inputs, lengths):
    return torch.cat([gru(episode)[0] for episode in inputs.split(lengths.tolist())])


def outputs_and_gradients(function, gru, inputs, lengths, upstream):
    inputs = inputs.clone().requires_grad_()
    hidden = function(gru, inputs, lengths)
    return hidden, *torch.autograd.grad(hidden, [inputs, *gru.parameters()], upstream)


@pytest.mark.parametrize("function", [unroll, unroll_padded])
@pytest.mark.parametrize(
    ("lengths", "agents", "n_in", "width", "scale"),
    [
        ([1], 1, 16, 16, 1),
        ([3, 50, 7, 50, 1, 12], 5, 64, 64, 1),
        ([9, 2, 4], 3, 32, 48, 1),
        ([6, 6], 2, 64, 64, 100),  # saturates the gates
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
    hidden = unroll(gru, inputs, lengths)
    assert "FusedGRU" in hidden.grad_fn.name()
    with torch.no_grad():
        assert torch.equal(unroll(gru, inputs, lengths), hidden)


def test_a_nan_spreads_through_its_own_episode_alone():
    inputs = torch.ones(6, 1, 16)
    inputs[1] = torch.nan
    hidden = unroll(nn.GRU(16, 16), inputs, np.array([3, 3]))
    assert hidden.isnan().all(-1).flatten().tolist() == [False, True, True, False, False, False]


@pytest.mark.parametrize("rows", range(1, 16))
def test_add_product_writes_its_slice_and_nothing_else(rows):
    rng = np.random.default_rng(rows)
    a, b = rng.random((7, rows), np.float32).T, rng.random((7, 32), np.float32)
    total = np.ones((rows + 1, 64), np.float32)
    expected = total.copy()
    expected[:rows, 16:48] += a @ b
    add_product(a, b, total[:rows, 16:48])
    np.testing.assert_allclose(total, expected, rtol=1e-6)
