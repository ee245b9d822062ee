"""A batch of episodes, laid end to end along one axis of rows.

An episode of T steps takes T + 1 rows. The last holds what was observed after the final step and
is not `valid`, so step t + 1 is always the row after step t. On a GPU, rows of zeros may follow the
last episode. They are not `valid` either.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from cd3t.kernels.gru import Histories
from cd3t.nets.agent import AgentInputs
from cd3t.shapes import (
    Available,
    Choices,
    Inputs,
    Notes,
    Observations,
    PerRow,
    RowFlags,
    RowIndices,
    States,
)

# The fields of `Episodes` as NumPy arrays, the form in which episodes are recorded and stored.
type Columns = dict[str, np.ndarray]


class Timeline(NamedTuple):
    """What a TD target needs to know of each row."""

    reward: PerRow
    terminated: RowFlags  # nothing is bootstrapped from the next row
    valid: RowFlags


class Episodes(NamedTuple):
    obs: Observations
    state: States
    available: Available
    action: Choices
    subtask: Choices  # the last row repeats the one before; all zero for flat methods
    notes: Notes  # what the policy asked to keep of each decision; most keep nothing
    reward: PerRow
    terminated: RowFlags
    valid: RowFlags
    time: RowIndices  # the row's place in its episode
    lengths: Tensor  # rows in each episode
    longest: int  # no episode has more rows
    ids: tuple[int, ...] | None = None  # in a batch from replay, the same each time it is drawn

    @classmethod
    def join(cls, episodes: Sequence[Columns], device: torch.device | str = "cpu") -> Self:
        # NumPy would let go of the GIL once for each episode, and threads would queue for it.
        tensors = {
            field: torch.cat([torch.from_numpy(each[field]) for each in episodes]).to(device)
            for field in COLUMNS
        }
        lengths = [len(each["time"]) for each in episodes]
        ids = tuple(int(each["serial"][0]) for each in episodes if "serial" in each)
        on_device = torch.tensor(lengths, device=device)
        return cls(**tensors, lengths=on_device, longest=max(lengths), ids=ids or None)

    @property
    def timeline(self) -> Timeline:
        return Timeline(self.reward, self.terminated, self.valid)

    @property
    def previous_action(self) -> Choices:
        """The action that led to each row, or -1 at an episode's start."""
        return self.preceding(self.action, -1)

    @property
    def acting(self) -> Tensor:
        """[rows, agents]: who has a choice to make. In a battle, the living."""
        return self.valid[:, None] & (self.available.sum(-1) > 1)

    def preceding(self, rows: Tensor, at_start: float) -> Tensor:
        """Each row's predecessor in its episode."""
        first = (self.time == 0).view(-1, *[1] * (rows.ndim - 1))
        return rows.roll(1, 0).masked_fill(first, at_start)

    def histories(self, inputs: Inputs) -> Histories:
        """Inputs for each row and agent, in the form that a recurrent network replays."""
        return Histories.of(inputs, self.lengths, self.longest)

    def agent_histories(self, inputs: AgentInputs) -> Histories:
        """The same of the usual inputs, which no learning changes."""
        entry = inputs.entry(self.previous_action)
        histories = Histories.joining(self.obs, inputs.one_hots, entry, self.lengths, self.longest)
        return histories._replace(episode_ids=self.ids)

    def every(self, interval: int) -> tuple[Tensor, Timeline]:
        """The same episodes at one row an `interval` steps: the rows kept, and their timeline.

        A row's reward is the plain sum over its interval, which an episode's end may cut short.
        The number of rows follows from shapes alone, so the last row is repeated to make it up.
        """
        kept = torch.where(self.valid, self.time % interval == 0, self.time > 0)
        count = min(len(kept) // interval + 2 * len(self.lengths), len(kept))
        places = torch.arange(count, device=kept.device)
        rows = torch.searchsorted(kept.cumsum(0), places, right=True).clamp(max=len(kept) - 1)
        spans = rows[:, None] + torch.arange(interval, device=kept.device)
        within, spans = spans < following(rows)[:, None], spans.clamp(max=len(kept) - 1)
        reward = torch.where(within, self.reward[spans], 0).sum(1)
        return rows, Timeline(reward, (within & self.terminated[spans]).any(1), self.valid[rows])


COLUMNS = Episodes._fields[:-3]


def following(rows: Tensor) -> Tensor:
    """Each row's successor. On rows that are not valid, the result means nothing."""
    return rows.roll(-1, 0)


def split(columns: Columns) -> list[Columns]:
    """A view of each episode in `columns`."""
    starts = np.flatnonzero(columns["time"] == 0)
    ends = [*starts[1:], len(columns["time"])]
    return [
        {field: column[start:end] for field, column in columns.items()}
        for start, end in zip(starts, ends, strict=True)
    ]
