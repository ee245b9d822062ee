"""The GRU's recurrence on a GPU, as one Triton launch forward and one backward.

Each program takes one agent through all the steps of one episode, with the weights in registers.
A step is too short to hide a read from memory, so each reads what the next one needs.
Lengths are read on the device, so a captured graph serves any batch of its size.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

WARPS = 4


class Recurrence(torch.autograd.Function):
    """`from_input` is W_ih x + b_ih, as [rows, agents, 3 × width]."""

    @staticmethod
    def forward(
        ctx: Any, from_input: Tensor, weight: Tensor, bias: Tensor, lengths: Tensor
    ) -> Tensor:
        (rows, agents, _), width = from_input.shape, weight.shape[1]
        hidden = from_input.new_zeros(rows, agents, width)  # rows of padding stay zero
        gates = from_input.new_empty(rows, agents, 4 * width)
        ctx.grid = (len(lengths), agents)
        ctx.layout = (lengths.cumsum(0), lengths, agents, width)
        _forward[ctx.grid](
            from_input.contiguous(), weight.T.contiguous(), bias, hidden, gates,
            *ctx.layout, num_warps=WARPS,
        )  # fmt: skip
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
def _thirds(at: tl.tensor, apart: tl.constexpr) -> tuple[tl.tensor, ...]:
    return tl.load(at), tl.load(at + apart), tl.load(at + 2 * apart)


@triton.jit
def _span(ends: tl.tensor, lengths: tl.tensor, agents: tl.tensor) -> tuple[tl.tensor, ...]:
    """This program's first and last place among [rows × agents]."""
    end, agent = tl.load(ends + tl.program_id(0)), tl.program_id(1)
    return (end - tl.load(lengths + tl.program_id(0))) * agents + agent, (end - 1) * agents + agent


# Triton lays a block out for its load. With outputs last and no known alignment, each thread gets
# one output's weights, so a product needs almost no exchange between threads.
@triton.jit(do_not_specialize_on_alignment=["transposed"])
def _forward(
    from_input: tl.tensor,
    transposed: tl.tensor,
    bias: tl.tensor,
    hidden: tl.tensor,
    gates: tl.tensor,
    ends: tl.tensor,
    lengths: tl.tensor,
    agents: tl.tensor,
    WIDTH: tl.constexpr,
) -> None:
    column = tl.arange(0, WIDTH)
    block = transposed + column[:, None] * 3 * WIDTH + column[None, :]
    w_reset, w_update, w_new = _thirds(block, WIDTH)
    b_reset, b_update, b_new = _thirds(bias + column, WIDTH)
    at, last = _span(ends, lengths, agents)
    upcoming = _thirds(from_input + at * 3 * WIDTH + column, WIDTH)
    h = tl.zeros((WIDTH,), tl.float32)
    while at <= last:
        x_reset, x_update, x_new = upcoming
        after = tl.minimum(at + agents, last)
        upcoming = _thirds(from_input + after * 3 * WIDTH + column, WIDTH)
        reset = tl.sigmoid(x_reset + tl.sum(h[:, None] * w_reset, 0) + b_reset)
        update = tl.sigmoid(x_update + tl.sum(h[:, None] * w_update, 0) + b_update)
        recalled = tl.sum(h[:, None] * w_new, 0) + b_new
        new = 2 * tl.sigmoid(2 * (x_new + reset * recalled)) - 1
        h = new + update * (h - new)
        saved = gates + at * 4 * WIDTH + column
        tl.store(hidden + at * WIDTH + column, h)
        tl.store(saved, reset)
        tl.store(saved + WIDTH, update)
        tl.store(saved + 2 * WIDTH, recalled)
        tl.store(saved + 3 * WIDTH, new)
        at += agents


@triton.jit(do_not_specialize_on_alignment=["weight"])
def _backward(
    d_hidden: tl.tensor,
    weight: tl.tensor,
    hidden: tl.tensor,
    gates: tl.tensor,
    d_from_input: tl.tensor,
    d_sums: tl.tensor,
    h_before: tl.tensor,
    ends: tl.tensor,
    lengths: tl.tensor,
    agents: tl.tensor,
    WIDTH: tl.constexpr,
) -> None:
    column = tl.arange(0, WIDTH)
    block = weight + column[:, None] * WIDTH + column[None, :]
    w_reset, w_update, w_new = _thirds(block, WIDTH * WIDTH)
    first, at = _span(ends, lengths, agents)
    upcoming = _recall(d_hidden, hidden, gates, at, first, agents, WIDTH)
    d_h = tl.zeros((WIDTH,), tl.float32)
    while at >= first:
        d_output, before, reset, update, recalled, new = upcoming
        earlier = tl.maximum(at - agents, first)
        upcoming = _recall(d_hidden, hidden, gates, earlier, first, agents, WIDTH)
        d_h += d_output
        d_new = d_h * (1 - update) * (1 - new * new)
        d_update = d_h * (1 - update) * (before - new) * update
        d_recalled = d_new * reset
        d_reset = d_recalled * recalled * (1 - reset)
        thirds = at * 3 * WIDTH + column
        tl.store(h_before + at * WIDTH + column, before)
        tl.store(d_from_input + thirds, d_reset)
        tl.store(d_from_input + thirds + WIDTH, d_update)
        tl.store(d_from_input + thirds + 2 * WIDTH, d_new)
        tl.store(d_sums + thirds, d_reset)
        tl.store(d_sums + thirds + WIDTH, d_update)
        tl.store(d_sums + thirds + 2 * WIDTH, d_recalled)
        through = d_reset[:, None] * w_reset + d_update[:, None] * w_update
        d_h = d_h * update + tl.sum(through + d_recalled[:, None] * w_new, 0)
        at -= agents


@triton.jit
def _recall(
    d_hidden: tl.tensor,
    hidden: tl.tensor,
    gates: tl.tensor,
    at: tl.tensor,
    first: tl.tensor,
    agents: tl.tensor,
    WIDTH: tl.constexpr,
) -> tuple[tl.tensor, ...]:
    """What the backward pass needs of the step `at`."""
    column = tl.arange(0, WIDTH)
    own, saved = at * WIDTH + column, gates + at * 4 * WIDTH + column
    # Not `at > first`: Triton 3.9's interpreter turns a scalar's truth into an integer.
    before = tl.load(hidden + own - agents * WIDTH, own >= (first + 1) * WIDTH, 0.0)
    reset, update, recalled = _thirds(saved, WIDTH)
    return tl.load(d_hidden + own), before, reset, update, recalled, tl.load(saved + 3 * WIDTH)
