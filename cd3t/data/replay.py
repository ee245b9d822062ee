"""A first-in, first-out store of episodes that holds their real steps only."""

from collections import deque
from typing import Any

import numpy as np
import torch

from cd3t.data.episodes import Columns, split


class Replay:
    def __init__(self, capacity: int) -> None:
        self._episodes: deque[Columns] = deque(maxlen=capacity)
        # Episodes are views into the block that they were collected in. Saving whole blocks makes
        # a checkpoint a few large tensors, and copies nothing.
        self._blocks: deque[tuple[Columns, int]] = deque()
        self._in_blocks = 0

    def __len__(self) -> int:
        return len(self._episodes)

    def add(self, block: Columns) -> None:
        """Take over `block`, and give it a column that numbers its rows over the whole run."""
        first = self._blocks[-1][0]["serial"][-1] + 1 if self._blocks else 0
        block.setdefault("serial", first + np.arange(len(block["time"])))
        episodes = split(block)
        self._episodes.extend(episodes)
        self._blocks.append((block, len(episodes)))
        self._in_blocks += len(episodes)
        while self._in_blocks - self._blocks[0][1] >= len(self._episodes):
            self._in_blocks -= self._blocks.popleft()[1]

    def sample(self, count: int, rng: np.random.Generator) -> list[Columns]:
        """Uniformly, without replacement."""
        return [self._episodes[i] for i in rng.choice(len(self), count, replace=False)]

    def state_dict(self) -> dict[str, Any]:
        return {
            "blocks": [
                {field: torch.from_numpy(column) for field, column in block.items()}
                for block, _ in self._blocks
            ]
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._episodes.clear()
        self._blocks.clear()
        self._in_blocks = 0
        for block in state["blocks"]:
            self.add({field: column.numpy() for field, column in block.items()})
