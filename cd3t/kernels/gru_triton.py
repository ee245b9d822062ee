"""The GRU's recurrence on a GPU, as one Triton launch forward and one backward.

Each program takes up to 16 agents of one episode through all of its steps, with the weights held
on the chip. Lengths are read on the device, so a captured graph serves any batch of its size.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

AGENTS = 16  # the least height of a block that Triton multiplies
WARPS = 8


class Recurrence(torch.autograd.Function):
    """`from_input` is W_ih x + b_ih, as [rows, agents, 3 × width]."""

    @staticmethod
    def forward(
        ctx: Any, from_input: Tensor, weight: Tensor, bias: Tensor, lengths: Tensor
    ) -> Tensor:
        (rows, agents, _), width = from_input.shape, weight.shape[1]
        hidden = from_input.new_zeros(rows, agents, width)  # rows of padding stay zero
        gates = from_input.new_empty(rows, agents, 4 * width)
        ctx.grid = (len(lengths), triton.cdiv(agents, AGENTS))
        ctx.layout = (lengths.cumsum(0) - lengths, lengths, agents, width, AGENTS)
        _forward[ctx.grid](
            from_input.contiguous(), weight, bias, hidden, gates, *ctx.layout, num_warps=WARPS
        )
        ctx.save_for_backward(weight, hidden, gates)
        return hidden

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        weight, hidden, gates = ctx.saved_tensors
        d_from_input = hidden.new_zeros(*hidden.shape[:2], len(weight))
        d_sums, before = torch.zeros_like(d_from_input), torch.zeros_like(hidden)
        _backward[ctx.grid](
            gradients[0].contiguous(), weight, hidden, gates, d_from_input, d_sums, before,
            *ctx.layout, num_warps=WARPS,
        )  # fmt: skip
        d_sums = d_sums.flatten(0, 1)
        return d_from_input, d_sums.T @ before.flatten(0, 1), d_sums.sum(0), None


@triton.jit
def _dot(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.dot(a, b, input_precision="ieee")  # the default, TF32, keeps ten bits


@triton.jit
def _forward(
    from_input: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    hidden: tl.tensor,
    gates: tl.tensor,
    starts: tl.tensor,
    lengths: tl.tensor,
    agents: tl.tensor,
    WIDTH: tl.constexpr,
    AGENTS: tl.constexpr,
) -> None:
    agent = tl.program_id(1) * AGENTS + tl.arange(0, AGENTS)[:, None]
    column, real = tl.arange(0, WIDTH)[None, :], agent < agents
    transposed = weight + column * WIDTH + tl.arange(0, WIDTH)[:, None]
    w_reset, b_reset = tl.load(transposed), tl.load(bias + column)
    w_update, b_update = tl.load(transposed + WIDTH * WIDTH), tl.load(bias + WIDTH + column)
    w_new, b_new = tl.load(transposed + 2 * WIDTH * WIDTH), tl.load(bias + 2 * WIDTH + column)
    row = tl.load(starts + tl.program_id(0))
    end = row + tl.load(lengths + tl.program_id(0))
    h = tl.zeros((AGENTS, WIDTH), tl.float32)
    while row < end:
        at = row * agents + agent
        given, saved = from_input + at * 3 * WIDTH + column, gates + at * 4 * WIDTH + column
        reset = tl.sigmoid(tl.load(given, real, 0.0) + _dot(h, w_reset) + b_reset)
        update = tl.sigmoid(tl.load(given + WIDTH, real, 0.0) + _dot(h, w_update) + b_update)
        recalled = _dot(h, w_new) + b_new
        new = 2 * tl.sigmoid(2 * (tl.load(given + 2 * WIDTH, real, 0.0) + reset * recalled)) - 1
        h = new + update * (h - new)
        tl.store(hidden + at * WIDTH + column, h, real)
        tl.store(saved, reset, real)
        tl.store(saved + WIDTH, update, real)
        tl.store(saved + 2 * WIDTH, recalled, real)
        tl.store(saved + 3 * WIDTH, new, real)
        row += 1


@triton.jit
def _backward(
    d_hidden: tl.tensor,
    weight: tl.tensor,
    hidden: tl.tensor,
    gates: tl.tensor,
    d_from_input: tl.tensor,
    d_sums: tl.tensor,
    h_before: tl.tensor,
    starts: tl.tensor,
    lengths: tl.tensor,
    agents: tl.tensor,
    WIDTH: tl.constexpr,
    AGENTS: tl.constexpr,
) -> None:
    agent = tl.program_id(1) * AGENTS + tl.arange(0, AGENTS)[:, None]
    column, real = tl.arange(0, WIDTH)[None, :], agent < agents
    block = weight + tl.arange(0, WIDTH)[:, None] * WIDTH + column
    w_reset, w_update = tl.load(block), tl.load(block + WIDTH * WIDTH)
    w_new = tl.load(block + 2 * WIDTH * WIDTH)
    first = tl.load(starts + tl.program_id(0))
    row = first + tl.load(lengths + tl.program_id(0)) - 1
    d_h = tl.zeros((AGENTS, WIDTH), tl.float32)
    while row >= first:
        at = row * agents + agent
        own, thirds = at * WIDTH + column, at * 3 * WIDTH + column
        saved = gates + at * 4 * WIDTH + column
        reset, update = tl.load(saved, real, 0.0), tl.load(saved + WIDTH, real, 0.0)
        recalled, new = tl.load(saved + 2 * WIDTH, real, 0.0), tl.load(saved + 3 * WIDTH, real, 0.0)
        # Not `row > first`: Triton 3.9's interpreter turns a scalar's truth into an integer.
        before = tl.load(hidden + own - agents * WIDTH, real & (at >= (first + 1) * agents), 0.0)
        d_h += tl.load(d_hidden + own, real, 0.0)
        d_new = d_h * (1 - update) * (1 - new * new)
        d_update = d_h * (1 - update) * (before - new) * update
        d_recalled = d_new * reset
        d_reset = d_recalled * recalled * (1 - reset)
        tl.store(h_before + own, before, real)
        tl.store(d_from_input + thirds, d_reset, real)
        tl.store(d_from_input + thirds + WIDTH, d_update, real)
        tl.store(d_from_input + thirds + 2 * WIDTH, d_new, real)
        tl.store(d_sums + thirds, d_reset, real)
        tl.store(d_sums + thirds + WIDTH, d_update, real)
        tl.store(d_sums + thirds + 2 * WIDTH, d_recalled, real)
        d_h = d_h * update + _dot(d_reset, w_reset) + _dot(d_update, w_update)
        d_h += _dot(d_recalled, w_new)
        row -= 1
