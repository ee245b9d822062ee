"""A GRU over episodes laid end to end."""

from importlib.util import find_spec
from typing import NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cd3t import kernels
from cd3t.jit import kernel
from cd3t.kernels.gru_numba import FusedGRU, Schedule
from cd3t.kernels.lanes import LANES

# Triton's blocks are powers of two, and wider weights would not stay on the chip.
TRITON_WIDTHS = (16, 32, 64) if find_spec("triton") else ()


class Histories(NamedTuple):
    """What each agent was given at each row, perhaps with repeats taken out.

    A dead agent is given the same at every step, so in a battle about a third of the rows repeat.
    The layers before the recurrence then see each input once.
    """

    inputs: Tensor  # [distinct inputs, features]
    source: Tensor  # [rows, agents]: which of `inputs`
    lengths: Tensor  # rows in each episode; any rows after the last episode are padding
    longest: int  # no episode has more rows
    # Set where the inputs follow from the stored episodes alone, so that results may be reused.
    episode_ids: tuple[int, ...] | None = None

    @classmethod
    def of(cls, inputs: Tensor, lengths: Tensor, longest: int) -> Self:
        """Of any `inputs` [rows, agents, features], repeats and all."""
        flat = inputs.flatten(0, 1)
        source = torch.arange(len(flat), device=flat.device).view(inputs.shape[:2])
        return cls(flat, source, lengths, longest)

    @classmethod
    def joining(
        cls, obs: Tensor, table: Tensor, entry: Tensor, lengths: Tensor, longest: int
    ) -> Self:
        """Of `obs` joined to `table[entry]`, neither of which takes a gradient."""
        if not (obs.is_cpu and kernels.fused):
            return cls.of(torch.cat([obs, F.embedding(entry, table)], -1), lengths, longest)
        arrays = (each.contiguous().numpy() for each in (obs, table, entry, lengths))
        distinct, source = map(torch.from_numpy, _without_repeats(*arrays))
        return cls(distinct, source, lengths, longest)

    @property
    def by_row(self) -> Tensor:
        """The inputs as [rows, agents, features], with the repeats put back."""
        return F.embedding(self.source, self.inputs)


@kernel
def _without_repeats(
    obs: np.ndarray, table: np.ndarray, entry: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    rows, agents, width = obs.shape
    distinct, count = np.empty((rows * agents, width + table.shape[1]), obs.dtype), 0
    source, starts = np.empty((rows, agents), np.int64), np.zeros(rows + 1, np.bool_)
    starts[0] = starts[np.cumsum(lengths)] = True
    for row in range(rows):
        for agent in range(agents):
            repeats = not starts[row] and entry[row, agent] == entry[row - 1, agent]
            if repeats:
                for j in range(width):
                    repeats &= obs[row, agent, j] == obs[row - 1, agent, j]
            source[row, agent] = source[row - 1, agent] if repeats else count
            if not repeats:
                for j in range(width):
                    distinct[count, j] = obs[row, agent, j]
                for j in range(table.shape[1]):
                    distinct[count, np.uintp(width + j)] = table[entry[row, agent], j]
                count += 1
    return distinct[:count], source


def suits_numba(gru: nn.GRU, inputs: Tensor) -> bool:
    in_lanes = gru.hidden_size % LANES == 0
    return kernels.fused and inputs.is_cpu and inputs.dtype == torch.float32 and in_lanes


def unroll(gru: nn.GRU, histories: Histories) -> Tensor:
    """Run a one-layer `gru` from a zero state over each episode: [rows, agents, width]."""
    inputs, source, lengths, *_ = histories
    w_input, w_hidden, b_input, b_hidden = list[Tensor](gru.all_weights[0])
    if suits_numba(gru, inputs):
        counts = lengths.numpy()
        schedule = Schedule.of(source.numpy(), counts.cumsum() - counts, counts)
        if spare := -gru.input_size % LANES:
            inputs, w_input = F.pad(inputs, (0, spare)), F.pad(w_input, (0, spare))
        return FusedGRU.apply(
            schedule, torch.is_grad_enabled(), inputs, w_input, w_hidden, b_input, b_hidden
        )
    if kernels.fused and inputs.is_cuda and gru.hidden_size in TRITON_WIDTHS:
        from cd3t.kernels.gru_triton import Recurrence

        # No repeats are taken out on a GPU.
        from_input = F.linear(inputs, w_input, b_input).unflatten(0, source.shape)
        return Recurrence.apply(from_input, w_hidden, b_hidden, lengths)
    return unroll_padded(gru, histories)


def unroll_padded(gru: nn.GRU, histories: Histories) -> Tensor:
    """The same through PyTorch's own GRU, with every episode as long as the longest."""
    inputs, source, lengths, longest, _ = histories
    ends, row = lengths.cumsum(0), torch.arange(len(source), device=source.device)
    starts = ends - lengths
    # Past its end an episode runs on into the next. Those states are never read.
    rows = (starts + torch.arange(longest, device=row.device)[:, None]).clamp(max=len(row) - 1)
    hidden, _ = gru(
        inputs.index_select(0, source[rows].flatten()).view(longest, -1, gru.input_size)
    )
    episode = torch.searchsorted(ends, row, right=True).clamp(max=len(ends) - 1)
    time = (row - starts[episode]).clamp(max=longest - 1)
    by_row = hidden.reshape(longest * len(ends), -1, gru.hidden_size)
    return by_row.index_select(0, time * len(ends) + episode)
