"""A batch of episodes, laid end to end along one axis of rows.

An episode of T steps takes T + 1 rows. The last holds what was observed after the final step and
is not `valid`. There is no other padding, and step t + 1 is always the row after step t.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self, TypeAlias

import numpy as np
import torch
from torch import Tensor

from cd3t.shapes import Available, Choices, Observations, PerRow, RowFlags, RowIndices, States

# The fields of `Episodes` as NumPy arrays, the form in which episodes are recorded and stored.
Columns: TypeAlias = dict[str, np.ndarray]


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
    reward: PerRow
    terminated: RowFlags
    valid: RowFlags
    time: RowIndices  # the row's place in its episode
    lengths: np.ndarray  # rows in each episode; this stays on the host

    @classmethod
    def join(cls, episodes: Sequence[Columns], device: torch.device | str = "cpu") -> Self:
        tensors = {
            field: torch.from_numpy(np.concatenate([each[field] for each in episodes])).to(device)
            for field in episodes[0]
        }
        return cls(**tensors, lengths=np.array([len(each["time"]) for each in episodes]))

    @property
    def timeline(self) -> Timeline:
        return Timeline(self.reward, self.terminated, self.valid)

    @property
    def previous_action(self) -> Choices:
        """The action that led to each row, or -1 at an episode's start."""
        return self.action.roll(1, 0).masked_fill(self.time[:, None] == 0, -1)

    def every(self, interval: int) -> tuple[Tensor, Timeline]:
        """The same episodes at one row an `interval` steps: the rows kept, and their timeline.

        A row's reward is the plain sum over its interval, which an episode's end may cut short.
        """
        kept = (self.time % interval == 0) | ~self.valid
        rows = kept.nonzero().squeeze(1)
        reward = self.reward.new_zeros(len(rows)).index_add(0, kept.cumsum(0) - 1, self.reward)
        interval_ends = rows.roll(-1) - 1
        return rows, Timeline(reward, self.terminated[interval_ends], self.valid[rows])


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
