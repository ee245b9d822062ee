"""The GRU on a CPU, as one numba call forward and one backward.

Each time step takes the episodes that are still running, so nothing is spent on padding, and its
gates are computed while the products are still in cache. An input that repeats an agent's last one
is not multiplied again. No row's result depends on which other rows are in the batch.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cd3t.jit import inline_kernel, kernel
from cd3t.kernels.lanes import LANES, Lanes, if_greater, load, multiply_add, spread, store
from cd3t.kernels.matmul import product_plus, sparse_product_plus

f32 = np.float32


class Schedule(NamedTuple):
    """A track is one agent's way through one episode. Its rows lie `agents` apart."""

    source: np.ndarray  # each row's input
    firsts: np.ndarray  # each track's first row, longest track first
    running: np.ndarray  # how many tracks are running at each time
    agents: int

    @classmethod
    def of(cls, source: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> Schedule:
        agents = source.shape[1]
        firsts, running = tracks_of(starts, lengths, agents)
        return cls(source.ravel(), firsts, running, agents)


def as_matrix(tensor: Tensor) -> np.ndarray:
    """All but the last axis as rows, sharing memory where the tensor is contiguous."""
    return np.ascontiguousarray(tensor.detach().numpy()).reshape(-1, tensor.shape[-1])


class FusedGRU(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, schedule: Schedule, for_backward: bool, inputs: Tensor, *weights: Tensor
    ) -> Tensor:
        rows, width = len(schedule.source), weights[1].shape[1]
        hidden = torch.empty(rows // schedule.agents, schedule.agents, width)
        gates = torch.empty(rows * for_backward, 4 * width)
        run_forward(*map(as_matrix, (inputs, *weights, hidden, gates)), *schedule)
        ctx.schedule = schedule
        ctx.save_for_backward(inputs, *weights[:2], hidden, gates)
        return hidden

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        arrays = map(as_matrix, (gradients[0], *ctx.saved_tensors))
        return None, None, *map(torch.from_numpy, _backward(*arrays, *ctx.schedule))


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


@inline_kernel
def _add(matrix: np.ndarray, row: int, column: int, value: Lanes) -> None:
    store(matrix, row, column, load(matrix, row, column) + value)


@inline_kernel
def copy_row(source: np.ndarray, row: int, target: np.ndarray, to_row: int) -> None:
    for j in range(0, source.shape[1], LANES):
        store(target, to_row, j, load(source, row, j))


@kernel
def tracks_of(
    starts: np.ndarray, lengths: np.ndarray, agents: int
) -> tuple[np.ndarray, np.ndarray]:
    starts = starts[np.argsort(-lengths, kind="mergesort")]
    firsts = np.empty(len(lengths) * agents, np.int64)
    for i in range(len(firsts)):
        firsts[i] = starts[i // agents] * agents + i % agents
    running = np.zeros(lengths.max(), np.int64)
    for length in lengths:
        running[:length] += agents
    return firsts, running


@kernel
def run_forward(
    inputs: np.ndarray,
    w_input: np.ndarray,
    w_hidden: np.ndarray,
    b_input: np.ndarray,
    b_hidden: np.ndarray,
    hidden: np.ndarray,
    gates: np.ndarray,
    source: np.ndarray,
    firsts: np.ndarray,
    running: np.ndarray,
    agents: int,
) -> None:
    """Fill the tracks' rows of `hidden`, and `gates` if it has rows: one time after another."""
    tracks, width = len(firsts), w_hidden.shape[1]
    w_input, w_hidden = w_input.T.copy(), w_hidden.T.copy()
    x, h = np.empty((tracks, inputs.shape[1]), f32), np.zeros((tracks, width), f32)
    sums = np.empty((tracks, 3 * width), f32)
    # The first half takes this step's new inputs; the second keeps those that will be repeated.
    from_input, place = np.empty((2 * tracks, 3 * width), f32), np.empty(tracks, np.int64)
    done = 0
    for time, rows in enumerate(running):
        fresh = 0
        for row in range(rows):
            at = firsts[row] + time * agents
            if time == 0 or source[at] != source[at - agents]:
                copy_row(inputs, source[at], x, fresh)
                place[row], fresh = fresh, fresh + 1
            elif place[row] < tracks:
                copy_row(from_input, place[row], from_input, tracks + row)
                place[row] = tracks + row
        sparse_product_plus(x[:fresh], w_input, b_input, from_input[:fresh])
        product_plus(h[:rows], w_hidden, b_hidden, sums[:rows])

        for row in range(rows):  # the reset gate, and then the update gate
            for j in range(0, 2 * width, LANES):
                store(sums, row, j, _sigmoid(load(from_input, place[row], j) + load(sums, row, j)))
        for row in range(rows):
            at, own = firsts[row] + time * agents, place[row]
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


@kernel
def _backward(
    d_hidden: np.ndarray,
    inputs: np.ndarray,
    w_input: np.ndarray,
    w_hidden: np.ndarray,
    hidden: np.ndarray,
    gates: np.ndarray,
    source: np.ndarray,
    firsts: np.ndarray,
    running: np.ndarray,
    agents: int,
) -> tuple[np.ndarray, ...]:
    tracks, width = len(firsts), w_hidden.shape[1]
    d_inputs, d_w_input, d_w_hidden = (
        np.empty_like(inputs),
        np.zeros(w_input.shape[::-1], f32),  # transposed, so that the inputs' zeros are skipped
        np.zeros_like(w_hidden),
    )
    d_bias, zeros = np.zeros((1, 4 * width), f32), np.zeros((1, inputs.shape[1]), f32)
    x, which = np.empty((tracks, inputs.shape[1]), f32), np.empty(tracks, np.int64)
    x_across = np.empty((inputs.shape[1], tracks), f32)
    h_before, d_h = np.empty((tracks, width), f32), np.zeros((tracks, width), f32)
    d_sums = np.empty((tracks, 3 * width), f32)
    # As going forward. The second half adds up the gradients of an input's repeats.
    d_from_input, owed = np.empty((2 * tracks, 3 * width), f32), np.zeros(tracks, np.bool_)
    left = len(gates)
    for time in range(len(running) - 1, -1, -1):
        rows, fresh = running[time], 0
        left -= rows
        for row in range(rows):
            at, saved, own = firsts[row] + time * agents, left + row, tracks + row
            repeats = time > 0 and source[at] == source[at - agents]
            if not repeats:
                for j in range(inputs.shape[1]):
                    x_across[j, np.uintp(fresh)] = inputs[np.uintp(source[at]), j]
                which[fresh], own, fresh = source[at], fresh, fresh + 1
            for j in range(0, width, LANES):
                reset, update = load(gates, saved, j), load(gates, saved, width + j)
                recalled, new = load(gates, saved, 2 * width + j), load(gates, saved, 3 * width + j)
                before = load(hidden, at - agents, j) if time else spread((0.0,))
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
                _add(d_bias, 0, j, d_reset)
                _add(d_bias, 0, width + j, d_update)
                _add(d_bias, 0, 2 * width + j, d_recalled)
                _add(d_bias, 0, 3 * width + j, d_new)
                if owed[row]:
                    d_reset = d_reset + load(d_from_input, tracks + row, j)
                    d_update = d_update + load(d_from_input, tracks + row, width + j)
                    d_new = d_new + load(d_from_input, tracks + row, 2 * width + j)
                store(d_from_input, own, j, d_reset)
                store(d_from_input, own, width + j, d_update)
                store(d_from_input, own, 2 * width + j, d_new)
            owed[row] = repeats

        product_plus(d_sums[:rows], w_hidden, d_h[:rows], d_h[:rows])
        product_plus(d_sums[:rows].T, h_before[:rows], d_w_hidden, d_w_hidden)
        sparse_product_plus(x_across, d_from_input[:fresh], d_w_input, d_w_input)
        product_plus(d_from_input[:fresh], w_input, zeros, x[:fresh])
        for row in range(fresh):
            copy_row(x, row, d_inputs, which[row])
    d_b_input = np.concatenate((d_bias[0, : 2 * width], d_bias[0, 3 * width :]))
    return d_inputs, d_w_input.T.copy(), d_w_hidden, d_b_input, d_bias[0, : 3 * width]
