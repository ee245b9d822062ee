"""A GRU over episodes laid end to end, fused into one numba call forward and one backward.

Each time step gathers the episodes that are still running, so nothing is spent on padding, and
its gates are computed while the products are still in cache.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cd3t.jit import kernel

f32 = np.float32


def unroll(gru: nn.GRU, inputs: Tensor, lengths: np.ndarray) -> Tensor:
    """Run a one-layer `gru` from a zero state over each episode in `inputs` [rows, agents, width].

    `lengths` gives the number of rows of each episode, in order.
    """
    if inputs.device.type != "cpu":
        return unroll_padded(gru, inputs, lengths)
    return _FusedGRU.apply(inputs, lengths, torch.is_grad_enabled(), *gru.parameters())


def unroll_padded(gru: nn.GRU, inputs: Tensor, lengths: np.ndarray) -> Tensor:
    """The same through PyTorch's own GRU, which is cuDNN on a GPU."""
    episodes, longest = len(lengths), int(lengths.max())
    episode, time = np.nonzero(np.arange(longest) < lengths[:, None])
    places = torch.from_numpy(time * episodes + episode).to(inputs.device)
    padded = inputs.new_zeros(longest * episodes, *inputs.shape[1:]).index_copy(0, places, inputs)
    hidden, _ = gru(padded.view(longest, -1, inputs.shape[-1]))
    return hidden.reshape(longest * episodes, -1, gru.hidden_size).index_select(0, places)


class _FusedGRU(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, lengths: np.ndarray, for_backward: bool, *weights: Tensor
    ) -> Tensor:
        inputs = inputs.contiguous()
        w_input, w_hidden, b_input, b_hidden = (weight.detach().numpy() for weight in weights)
        rows, agents, width = len(inputs), inputs.shape[1], w_hidden.shape[1]
        hidden = inputs.new_empty(rows, agents, width)
        gates = inputs.new_empty(rows if for_backward else 1, agents, 4, width)
        _forward(
            inputs.detach().numpy(), lengths, w_input.T.copy(), w_hidden.T.copy(),
            b_input, b_hidden, hidden.numpy(), gates.numpy(),
        )  # fmt: skip
        ctx.lengths = lengths
        ctx.save_for_backward(inputs, hidden, gates, *weights)
        return hidden

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        inputs, hidden, gates, *weights = (saved.detach().numpy() for saved in ctx.saved_tensors)
        d_inputs = np.empty_like(inputs)
        d_weights = tuple(np.zeros_like(weight) for weight in weights)
        _backward(
            gradients[0].contiguous().numpy(), inputs, hidden, gates, ctx.lengths,
            weights[0], weights[1], d_inputs, *d_weights,
        )  # fmt: skip
        return torch.from_numpy(d_inputs), None, None, *map(torch.from_numpy, d_weights)


@kernel
def _tanh(x: np.float32) -> np.float32:
    """A rational approximation, within 3e-7, that compiles to vector code where libm's cannot.

    The coefficients are the [13/6] minimax fit that Eigen and XLA use.
    """
    limit = f32(7.9053111)
    x = limit if x > limit else x
    x = -limit if x < -limit else x
    square = x * x
    odd = f32(-2.76076847742355e-16) * square + f32(2.00018790482477e-13)
    odd = odd * square + f32(-8.60467152213735e-11)
    odd = odd * square + f32(5.12229709037114e-08)
    odd = odd * square + f32(1.48572235717979e-05)
    odd = odd * square + f32(6.37261928875436e-04)
    odd = odd * square + f32(4.89352455891786e-03)
    even = f32(1.19825839466702e-06) * square + f32(1.18534705686654e-04)
    even = even * square + f32(2.26843463243900e-03)
    even = even * square + f32(4.89352518554385e-03)
    return x * odd / even


@kernel
def _sigmoid(x: np.float32) -> np.float32:
    return f32(0.5) + f32(0.5) * _tanh(f32(0.5) * x)


@kernel
def _schedule(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each episode's first row, longest episode first, and how many are running at each time."""
    starts = np.cumsum(lengths) - lengths
    running = np.zeros(lengths.max(), np.int64)
    for length in lengths:
        running[:length] += 1
    return starts[np.argsort(-lengths, kind="mergesort")], running


@kernel
def _gather(source: np.ndarray, starts: np.ndarray, time: int, packed: np.ndarray) -> None:
    """Copy row `time` of each episode into `packed` [episodes × agents, features]."""
    agents = source.shape[1]
    for row in range(len(packed)):
        at, agent = starts[row // agents] + time, row % agents
        for j in range(packed.shape[1]):
            packed[row, j] = source[at, agent, j]


@kernel
def _scatter(packed: np.ndarray, starts: np.ndarray, time: int, target: np.ndarray) -> None:
    agents = target.shape[1]
    for row in range(len(packed)):
        at, agent = starts[row // agents] + time, row % agents
        for j in range(packed.shape[1]):
            target[at, agent, j] = packed[row, j]


@kernel
def _add(addend: np.ndarray, total: np.ndarray) -> None:
    for i in range(total.shape[0]):
        for j in range(total.shape[1]):
            total[i, j] += addend[i, j]


@kernel
def _add_rows(rows: np.ndarray, total: np.ndarray) -> None:
    for i in range(len(rows)):
        for j in range(len(total)):
            total[j] += rows[i, j]


@kernel
def _forward(
    inputs: np.ndarray,
    lengths: np.ndarray,
    w_input_t: np.ndarray,
    w_hidden_t: np.ndarray,
    b_input: np.ndarray,
    b_hidden: np.ndarray,
    hidden: np.ndarray,
    gates: np.ndarray,
) -> None:
    """Fill `hidden`, and `gates` with r, z, n and W_hn h + b_hn. One row of `gates` is scratch."""
    starts, running = _schedule(lengths)
    agents, width = hidden.shape[1:]
    most = len(lengths) * agents
    x, h = np.empty((most, inputs.shape[2]), f32), np.zeros((most, width), f32)
    from_x, from_h = np.empty((most, 3 * width), f32), np.empty((most, 3 * width), f32)
    # Viewed by gate, every inner loop runs over plain contiguous rows and so vectorises.
    gx, gh = from_x.reshape(most, 3, width), from_h.reshape(most, 3, width)
    bx, bh = b_input.reshape(3, width), b_hidden.reshape(3, width)
    for time, episodes in enumerate(running):
        rows = episodes * agents
        _gather(inputs, starts, time, x[:rows])
        np.dot(x[:rows], w_input_t, from_x[:rows])
        np.dot(h[:rows], w_hidden_t, from_h[:rows])
        for row in range(rows):
            at, agent = min(starts[row // agents] + time, len(gates) - 1), row % agents
            for gate in range(2):
                for j in range(width):
                    total = gx[row, gate, j] + bx[gate, j] + gh[row, gate, j] + bh[gate, j]
                    gates[at, agent, gate, j] = _sigmoid(total)
            for j in range(width):
                gates[at, agent, 3, j] = gh[row, 2, j] + bh[2, j]
            for j in range(width):
                recalled = gates[at, agent, 0, j] * gates[at, agent, 3, j]
                gates[at, agent, 2, j] = _tanh(gx[row, 2, j] + bx[2, j] + recalled)
            for j in range(width):
                new = gates[at, agent, 2, j]
                h[row, j] = new + gates[at, agent, 1, j] * (h[row, j] - new)
        _scatter(h[:rows], starts, time, hidden)


@kernel
def _backward(
    d_hidden: np.ndarray,
    inputs: np.ndarray,
    hidden: np.ndarray,
    gates: np.ndarray,
    lengths: np.ndarray,
    w_input: np.ndarray,
    w_hidden: np.ndarray,
    d_inputs: np.ndarray,
    d_w_input: np.ndarray,
    d_w_hidden: np.ndarray,
    d_b_input: np.ndarray,
    d_b_hidden: np.ndarray,
) -> None:
    starts, running = _schedule(lengths)
    agents, width = hidden.shape[1:]
    most = len(lengths) * agents
    x, d_x = np.empty((most, inputs.shape[2]), f32), np.empty((most, inputs.shape[2]), f32)
    h_before, d_h = np.empty((most, width), f32), np.zeros((most, width), f32)
    d_h_via_gates = np.empty((most, width), f32)
    d_from_x, d_from_h = np.empty((most, 3 * width), f32), np.empty((most, 3 * width), f32)
    gx, gh = d_from_x.reshape(most, 3, width), d_from_h.reshape(most, 3, width)
    step_w_input, step_w_hidden = np.empty_like(w_input), np.empty_like(w_hidden)
    one = f32(1)
    for time in range(len(running) - 1, -1, -1):
        rows = running[time] * agents
        _gather(inputs, starts, time, x[:rows])
        if time > 0:
            _gather(hidden, starts, time - 1, h_before[:rows])
        else:
            h_before[:] = 0
        for row in range(rows):
            at, agent = starts[row // agents] + time, row % agents
            for j in range(width):
                d_h[row, j] += d_hidden[at, agent, j]
            for j in range(width):
                z, n = gates[at, agent, 1, j], gates[at, agent, 2, j]
                gx[row, 2, j] = d_h[row, j] * (one - z) * (one - n * n)
            for j in range(width):
                z, n = gates[at, agent, 1, j], gates[at, agent, 2, j]
                gx[row, 1, j] = gh[row, 1, j] = d_h[row, j] * (h_before[row, j] - n) * z * (one - z)
            for j in range(width):
                gh[row, 2, j] = gx[row, 2, j] * gates[at, agent, 0, j]
            for j in range(width):
                r, recalled = gates[at, agent, 0, j], gates[at, agent, 3, j]
                gx[row, 0, j] = gh[row, 0, j] = gh[row, 2, j] * recalled * (one - r)
            for j in range(width):
                d_h[row, j] *= gates[at, agent, 1, j]
        _add(np.dot(d_from_h[:rows], w_hidden, d_h_via_gates[:rows]), d_h[:rows])
        _scatter(np.dot(d_from_x[:rows], w_input, d_x[:rows]), starts, time, d_inputs)
        _add(np.dot(d_from_x[:rows].T, x[:rows], step_w_input), d_w_input)
        _add(np.dot(d_from_h[:rows].T, h_before[:rows], step_w_hidden), d_w_hidden)
        _add_rows(d_from_x[:rows], d_b_input)
        _add_rows(d_from_h[:rows], d_b_hidden)
