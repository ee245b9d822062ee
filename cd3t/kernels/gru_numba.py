"""The GRU's recurrence on a CPU, as one numba call forward and one backward.

Each time step takes the episodes that are still running, so nothing is spent on padding, and its
gates are computed while the products are still in cache.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from cd3t.jit import inline_kernel, kernel
from cd3t.kernels.lanes import LANES, Lanes, if_greater, load, multiply_add, spread, store
from cd3t.kernels.matmul import product_plus

f32 = np.float32


def _as_matrix(tensor: Tensor) -> np.ndarray:
    """All but the last axis as rows, sharing memory where the tensor is contiguous."""
    return np.ascontiguousarray(tensor.numpy(force=True)).reshape(-1, tensor.shape[-1])


class Recurrence(torch.autograd.Function):
    """`from_input` is W_ih x + b_ih of each distinct input, and `source` gives each row's own."""

    @staticmethod
    def forward(
        ctx: Any,
        from_input: Tensor,
        weight: Tensor,
        bias: Tensor,
        source: Tensor,
        lengths: Tensor,
        for_backward: bool,
    ) -> Tensor:
        hidden = torch.empty(*source.shape, weight.shape[1])
        ctx.layout = source.numpy().ravel(), *_schedule(lengths.numpy(), source.shape[1])
        ctx.inputs = len(from_input)
        gates = torch.empty(source.numel() * for_backward, 4 * weight.shape[1])
        _forward(*map(_as_matrix, (from_input, weight, bias, hidden, gates)), *ctx.layout)
        ctx.save_for_backward(weight, hidden, gates)
        return hidden

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        arrays = map(_as_matrix, (gradients[0], *ctx.saved_tensors))
        return *map(torch.from_numpy, _backward(*arrays, ctx.inputs, *ctx.layout)), None, None, None


@inline_kernel
def _tanh(x: Lanes) -> Lanes:
    """A rational approximation, within 3e-7: the [13/6] minimax fit that Eigen and XLA use."""
    x = if_greater((x, 7.9053111, 7.9053111, x))
    x = if_greater((-7.9053111, x, -7.9053111, x))
    square = x * x
    odd = multiply_add((-2.76076847742355e-16, square, 2.00018790482477e-13))
    odd = multiply_add((odd, square, -8.60467152213735e-11))
    odd = multiply_add((odd, square, 5.12229709037114e-08))
    odd = multiply_add((odd, square, 1.48572235717979e-05))
    odd = multiply_add((odd, square, 6.37261928875436e-04))
    odd = multiply_add((odd, square, 4.89352455891786e-03))
    even = multiply_add((1.19825839466702e-06, square, 1.18534705686654e-04))
    even = multiply_add((even, square, 2.26843463243900e-03))
    even = multiply_add((even, square, 4.89352518554385e-03))
    return x * odd / even


@inline_kernel
def _sigmoid(x: Lanes) -> Lanes:
    return multiply_add((0.5, _tanh(0.5 * x), 0.5))


@kernel
def _schedule(lengths: np.ndarray, agents: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Where each agent's history starts, longest first; how many run at each time; their stride."""
    starts = (np.cumsum(lengths) - lengths)[np.argsort(-lengths, kind="mergesort")]
    firsts = np.empty(len(lengths) * agents, np.int64)
    for i in range(len(firsts)):
        firsts[i] = starts[i // agents] * agents + i % agents
    running = np.zeros(lengths.max(), np.int64)
    for length in lengths:
        running[:length] += agents
    return firsts, running, agents


@kernel
def _forward(
    from_input: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    hidden: np.ndarray,
    gates: np.ndarray,
    source: np.ndarray,
    firsts: np.ndarray,
    running: np.ndarray,
    stride: int,
) -> None:
    """Fill `hidden`, and `gates` if it has rows: one time step after another."""
    width, transposed = weight.shape[1], weight.T.copy()
    h, sums = np.zeros((len(firsts), width), f32), np.empty((len(firsts), 3 * width), f32)
    done = 0
    for time, rows in enumerate(running):
        product_plus(h[:rows], transposed, bias, sums[:rows])
        for row in range(rows):
            at = firsts[row] + time * stride
            own = source[at]
            for j in range(0, 2 * width, LANES):  # the reset gate, and then the update gate
                store(sums, row, j, _sigmoid(load(from_input, own, j) + load(sums, row, j)))
            for j in range(0, width, LANES):
                reset, update = load(sums, row, j), load(sums, row, width + j)
                recalled = load(sums, row, 2 * width + j)
                new = _tanh(multiply_add((reset, recalled, load(from_input, own, 2 * width + j))))
                after = multiply_add((update, load(h, row, j) - new, new))
                store(h, row, j, after)
                store(hidden, at, j, after)
                if len(gates):
                    store(gates, done + row, j, reset)
                    store(gates, done + row, width + j, update)
                    store(gates, done + row, 2 * width + j, recalled)
                    store(gates, done + row, 3 * width + j, new)
        done += rows


@inline_kernel
def _add(matrix: np.ndarray, row: int, column: int, value: Lanes) -> None:
    store(matrix, row, column, load(matrix, row, column) + value)


@kernel
def _backward(
    d_hidden: np.ndarray,
    weight: np.ndarray,
    hidden: np.ndarray,
    gates: np.ndarray,
    inputs: int,
    source: np.ndarray,
    firsts: np.ndarray,
    running: np.ndarray,
    stride: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    width = weight.shape[1]
    d_from_input, d_bias = np.zeros((inputs, 3 * width), f32), np.zeros((1, 3 * width), f32)
    d_weight, d_sums = np.zeros_like(weight), np.empty((len(firsts), 3 * width), f32)
    h_before, d_h = np.empty((len(firsts), width), f32), np.zeros((len(firsts), width), f32)
    left = len(gates)
    for time in range(len(running) - 1, -1, -1):
        rows = running[time]
        left -= rows
        for row in range(rows):
            at, saved = firsts[row] + time * stride, left + row
            own = source[at]
            for j in range(0, width, LANES):
                reset, update = load(gates, saved, j), load(gates, saved, width + j)
                recalled, new = load(gates, saved, 2 * width + j), load(gates, saved, 3 * width + j)
                before = load(hidden, at - stride, j) if time else spread((0.0,))
                d_after = load(d_h, row, j) + load(d_hidden, at, j)
                d_blend = d_after * (1 - update)
                d_new = d_blend * (1 - new * new)
                d_update = d_blend * (before - new) * update
                d_recalled = d_new * reset
                d_reset = d_recalled * recalled * (1 - reset)
                store(h_before, row, j, before)
                store(d_h, row, j, d_after * update)
                store(d_sums, row, j, d_reset)
                store(d_sums, row, width + j, d_update)
                store(d_sums, row, 2 * width + j, d_recalled)
                _add(d_from_input, own, j, d_reset)
                _add(d_from_input, own, width + j, d_update)
                _add(d_from_input, own, 2 * width + j, d_new)
            for j in range(0, 3 * width, LANES):
                _add(d_bias, 0, j, load(d_sums, row, j))
        product_plus(d_sums[:rows], weight, d_h[:rows], d_h[:rows])
        product_plus(d_sums[:rows].T, h_before[:rows], d_weight, d_weight)
    return d_from_input, d_weight, d_bias[0]
