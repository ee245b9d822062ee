"""A GRU over episodes laid end to end."""

from importlib.util import find_spec
from typing import NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cd3t import kernels
from cd3t.jit import kernel
from cd3t.kernels import gru_numba
from cd3t.kernels.lanes import LANES

# Triton's blocks are powers of two, and wider weights would not stay on the chip.
TRITON_WIDTHS = (16, 32, 64) if find_spec("triton") else ()


class Histories(NamedTuple):
    """What each agent was given at each row, with repeats taken out.

    A dead agent is given the same at every step, so in a battle about a third of the rows repeat.
    The layers before the recurrence then see each input once.
    """

    inputs: Tensor  # [distinct inputs, features]
    source: Tensor  # [rows, agents]: which of `inputs`
    lengths: Tensor  # rows in each episode; any rows after the last episode are padding
    longest: int  # no episode has more rows

    @classmethod
    def of(cls, inputs: Tensor, lengths: Tensor, longest: int) -> Self:
        """`inputs` is [rows, agents, features]."""
        if inputs.is_cpu and kernels.fused and not inputs.requires_grad:
            distinct, source = map(torch.from_numpy, _without_repeats(inputs.contiguous().numpy()))
            return cls(distinct, source, lengths, longest)
        flat = inputs.flatten(0, 1)
        source = torch.arange(len(flat), device=flat.device).view(inputs.shape[:2])
        return cls(flat, source, lengths, longest)


@kernel
def _without_repeats(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, agents, width = inputs.shape
    distinct, count = np.empty((rows * agents, width), inputs.dtype), 0
    source = np.empty((rows, agents), np.int64)
    for row in range(rows):
        for agent in range(agents):
            now, before, copy = inputs[row, agent], inputs[row - 1, agent], distinct[count]
            differences = 0
            for j in range(width):
                copy[j] = now[j]
                differences += now[j] != before[j]
            fresh = differences > 0 or row == 0
            source[row, agent] = count if fresh else source[row - 1, agent]
            count += fresh
    return distinct[:count], source


def unroll(gru: nn.GRU, histories: Histories) -> Tensor:
    """Run a one-layer `gru` from a zero state over each episode: [rows, agents, width]."""
    inputs, source, lengths, _ = histories
    on_cpu = inputs.is_cpu and inputs.dtype == torch.float32 and gru.hidden_size % LANES == 0
    on_gpu = inputs.is_cuda and gru.hidden_size in TRITON_WIDTHS
    if not (kernels.fused and (on_cpu or on_gpu)):
        return unroll_padded(gru, histories)
    w_input, w_hidden, b_input, b_hidden = gru.parameters()
    from_input = F.linear(inputs, w_input, b_input)
    if on_cpu:
        return gru_numba.Recurrence.apply(
            from_input, w_hidden, b_hidden, source, lengths, torch.is_grad_enabled()
        )
    from cd3t.kernels import gru_triton

    from_input = from_input.unflatten(0, source.shape)  # no repeats are taken out on a GPU
    return gru_triton.Recurrence.apply(from_input, w_hidden, b_hidden, lengths)


def unroll_padded(gru: nn.GRU, histories: Histories) -> Tensor:
    """The same through PyTorch's own GRU, with every episode as long as the longest."""
    inputs, source, lengths, longest = histories
    ends, row = lengths.cumsum(0), torch.arange(len(source), device=source.device)
    starts = ends - lengths
    # Past its end an episode runs on into the next. Those states are never read.
    rows = (starts + torch.arange(longest, device=row.device)[:, None]).clamp(max=len(row) - 1)
    hidden, _ = gru(inputs.index_select(0, source[rows].flatten()).view(longest, -1, gru.input_size))
    episode = torch.searchsorted(ends, row, right=True).clamp(max=len(ends) - 1)
    time = (row - starts[episode]).clamp(max=longest - 1)
    by_row = hidden.reshape(longest * len(ends), -1, gru.hidden_size)
    return by_row.index_select(0, time * len(ends) + episode)
