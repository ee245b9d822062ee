"""A GRU over episodes laid end to end, fused into one numba call forward and one backward.

Each time step gathers the episodes that are still running, so nothing is spent on padding, and
its gates are computed while the products are still in cache.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cd3t.jit import inline_kernel, kernel
from cd3t.kernels.matmul import LANES, add_product

f32 = np.float32

# The four quarters of a row of gates. In this order the input's product adds to the first three
# and the hidden state's to the last three, so the reset and update gates need no separate sum.
NEW, RESET, UPDATE, RECALLED = range(4)


def unroll(gru: nn.GRU, inputs: Tensor, lengths: np.ndarray) -> Tensor:
    """Run a one-layer `gru` from a zero state over each episode in `inputs` [rows, agents, width].

    `lengths` gives the number of rows of each episode, in order.
    """
    if inputs.device.type != "cpu" or gru.input_size % LANES or gru.hidden_size % LANES:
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
        w_input = np.roll(w_input, width, 0)  # PyTorch's order is reset, update, new
        bias = np.concatenate([b_input[2 * width :], b_hidden])
        bias[width : 3 * width] += b_input[: 2 * width]
        hidden = inputs.new_empty(rows, agents, width)
        gates = inputs.new_empty(4, (rows if for_backward else len(lengths)) * agents, width)
        _forward(
            inputs.detach().numpy(), lengths, w_input.T.copy(), w_hidden.T.copy(), bias,
            for_backward, hidden.numpy(), gates.numpy(),
        )  # fmt: skip
        ctx.constants = lengths, w_input, w_hidden
        ctx.save_for_backward(inputs, hidden, gates)
        return hidden

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        inputs, hidden, gates = (saved.detach().numpy() for saved in ctx.saved_tensors)
        width = hidden.shape[-1]
        d_inputs = torch.empty(inputs.shape)
        d_w_input, d_w_hidden = (
            torch.zeros(3 * width, inputs.shape[-1]),
            torch.zeros(3 * width, width),
        )
        d_bias = torch.zeros(4 * width)
        _backward(
            gradients[0].contiguous().numpy(), inputs, hidden, gates, *ctx.constants,
            d_inputs.numpy(), d_w_input.numpy(), d_w_hidden.numpy(), d_bias.numpy(),
        )  # fmt: skip
        d_w_input, d_b_input = d_w_input.roll(-width, 0), d_bias[:-width].roll(-width)
        return d_inputs, None, None, d_w_input, d_w_hidden, d_b_input, d_bias[width:]


@inline_kernel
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


@inline_kernel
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


@inline_kernel
def _gather(source: np.ndarray, starts: np.ndarray, time: int, packed: np.ndarray) -> None:
    """Copy row `time` of each episode into `packed` [episodes × agents, features]."""
    agents = source.shape[1]
    for row in range(len(packed)):
        at, agent = starts[row // agents] + time, row % agents
        for j in range(packed.shape[1]):
            packed[row, j] = source[at, agent, j]


@inline_kernel
def _scatter(packed: np.ndarray, starts: np.ndarray, time: int, target: np.ndarray) -> None:
    agents = target.shape[1]
    for row in range(len(packed)):
        at, agent = starts[row // agents] + time, row % agents
        for j in range(packed.shape[1]):
            target[at, agent, j] = packed[row, j]


@kernel
def _quarters(gates: np.ndarray, first: int, rows: int) -> tuple[np.ndarray, ...]:
    these = slice(first, first + rows)
    return gates[NEW][these], gates[RESET][these], gates[UPDATE][these], gates[RECALLED][these]


@kernel
def _forward(
    inputs: np.ndarray,
    lengths: np.ndarray,
    w_input_t: np.ndarray,
    w_hidden_t: np.ndarray,
    bias: np.ndarray,
    keep_gates: bool,
    hidden: np.ndarray,
    all_gates: np.ndarray,
) -> None:
    """Fill `hidden`. `all_gates` receives one time step after another, or is reused by each."""
    starts, running = _schedule(lengths)
    agents, width = hidden.shape[1:]
    most = len(lengths) * agents
    x, h = np.empty((most, inputs.shape[2]), f32), np.zeros((most, width), f32)
    sums = np.empty((most, 4 * width), f32)
    by_gate = sums.reshape(most, 4, width)
    done = 0
    for time, episodes in enumerate(running):
        rows = episodes * agents
        for row in range(rows):
            for j in range(4 * width):
                sums[row, j] = bias[j]
        _gather(inputs, starts, time, x[:rows])
        add_product(x[:rows], w_input_t, sums[:rows, :-width])
        add_product(h[:rows], w_hidden_t, sums[:rows, width:])

        # LLVM vectorises a loop only if what it writes is not interleaved with what it reads.
        new, reset, update, recalled = _quarters(all_gates, done, rows)
        done += rows * keep_gates
        for row in range(rows):
            for j in range(width):
                reset[row, j] = _sigmoid(by_gate[row, RESET, j])
                update[row, j] = _sigmoid(by_gate[row, UPDATE, j])
        for row in range(rows):
            for j in range(width):
                recalled[row, j] = from_h = by_gate[row, RECALLED, j]
                new[row, j] = _tanh(by_gate[row, NEW, j] + reset[row, j] * from_h)
        for row in range(rows):
            for j in range(width):
                h[row, j] = new[row, j] + update[row, j] * (h[row, j] - new[row, j])
        _scatter(h[:rows], starts, time, hidden)


@kernel
def _backward(
    d_hidden: np.ndarray,
    inputs: np.ndarray,
    hidden: np.ndarray,
    all_gates: np.ndarray,
    lengths: np.ndarray,
    w_input: np.ndarray,
    w_hidden: np.ndarray,
    d_inputs: np.ndarray,
    d_w_input: np.ndarray,
    d_w_hidden: np.ndarray,
    d_bias: np.ndarray,
) -> None:
    starts, running = _schedule(lengths)
    agents, width = hidden.shape[1:]
    most = len(lengths) * agents
    x, d_x = np.empty((most, inputs.shape[2]), f32), np.empty((most, inputs.shape[2]), f32)
    h_before, d_h = np.empty((most, width), f32), np.zeros((most, width), f32)
    d_sums, d_new = np.empty((most, 4 * width), f32), np.empty(width, f32)
    d_gates = d_sums.reshape(most, 4, width)
    left, one = all_gates.shape[1], f32(1)
    for time in range(len(running) - 1, -1, -1):
        rows = running[time] * agents
        left -= rows
        new, reset, update, recalled = _quarters(all_gates, left, rows)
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
                slope = (one - update[row, j]) * (one - new[row, j] * new[row, j])
                d_gates[row, NEW, j] = d_new[j] = d_h[row, j] * slope
            for j in range(width):
                slope = (h_before[row, j] - new[row, j]) * (one - update[row, j])
                d_h[row, j] *= update[row, j]
                d_gates[row, UPDATE, j] = d_h[row, j] * slope
            for j in range(width):
                d_gates[row, RECALLED, j] = d_new[j] * reset[row, j]
            for j in range(width):
                slope = recalled[row, j] * reset[row, j] * (one - reset[row, j])
                d_gates[row, RESET, j] = d_new[j] * slope
            for j in range(4 * width):
                d_bias[j] += d_sums[row, j]

        d_from_x, d_from_h = d_sums[:rows, :-width], d_sums[:rows, width:]
        d_x[:rows] = 0
        add_product(d_from_x, w_input, d_x[:rows])
        add_product(d_from_h, w_hidden, d_h[:rows])
        add_product(d_from_x.T, x[:rows], d_w_input)
        add_product(d_from_h.T, h_before[:rows], d_w_hidden)
        _scatter(d_x[:rows], starts, time, d_inputs)
