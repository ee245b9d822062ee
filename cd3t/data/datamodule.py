"""The DataModule: collects a round of episodes, then serves the batches that they are owed."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from pytorch_lightning import LightningDataModule

from cd3t.config import LearnSettings
from cd3t.data.collector import Collector, Scores
from cd3t.data.episodes import Columns, split
from cd3t.data.replay import Replay
from cd3t.seeding import Stream, derive, generator


class Draw(NamedTuple):
    """The batches that are owed to one collected episode."""

    episode: int  # counted from 1 over the run
    samples: list[list[Columns]]


class Round(NamedTuple):
    """One Lightning step. Lightning's overhead would be a large share of a single update."""

    block: Columns | None  # what it added to replay
    draws: list[Draw]
    scores: Scores
    epsilon: float
    steps: int  # environment steps in the run so far
    replay: Replay


class RolloutData(LightningDataModule):
    """With `rollout_steps`, a round is one on-policy batch of that many steps, and none is kept."""

    def __init__(
        self,
        collector: Collector,
        epsilon: Callable[[int], float],
        settings: LearnSettings,
        seed: int,
        rollout_steps: int | None = None,
    ) -> None:
        super().__init__()
        self.collector, self.epsilon, self.settings, self.seed = collector, epsilon, settings, seed
        self.rollout_steps = rollout_steps
        self.replay = Replay(settings.buffer_size)
        self.steps = 0
        self.episodes = 0

    def train_dataloader(self) -> Iterator[Round]:
        while True:
            yield self.next_round()

    def next_round(self) -> Round:
        epsilon, first = self.epsilon(self.steps), self.episodes + 1
        if self.rollout_steps:
            return self._on_policy_round(epsilon, self.steps + self.rollout_steps)
        block, scores = self._collect(epsilon)
        self.replay.add(block)
        draws = [self._draw(number) for number in range(first, self.episodes + 1)]
        return Round(block, draws, scores, epsilon, self.steps, self.replay)

    def _on_policy_round(self, epsilon: float, until: int) -> Round:
        episodes, waves = [], []
        while self.steps < until:
            block, scores = self._collect(epsilon)
            episodes += split(block)
            waves.append(scores)
        scores = Scores(*map(np.concatenate, zip(*waves, strict=True)))
        draw = Draw(self.episodes, [episodes])
        return Round(None, [draw], scores, epsilon, self.steps, self.replay)

    def _collect(self, epsilon: float) -> tuple[Columns, Scores]:
        numbers = range(self.episodes + 1, self.episodes + self.settings.round_size + 1)
        seeds = [derive(self.seed, Stream.TRAINING_EPISODE, number) for number in numbers]
        block, scores = self.collector.collect(seeds, epsilon)
        self.episodes += len(numbers)
        self.steps += int(scores.lengths.sum())
        return block, scores

    def _draw(self, episode: int) -> Draw:
        # Deciding by the episode's number keeps the count of updates the same for any round size.
        size, ratio = self.settings.batch_size, self.settings.update_ratio
        owed = math.floor(episode * ratio) - math.floor((episode - 1) * ratio)
        if episode < max(size, self.settings.warmup) or not owed:
            return Draw(episode, [])
        rng = generator(self.seed, Stream.REPLAY, episode)
        return Draw(episode, [self.replay.sample(size, rng) for _ in range(owed)])

    def transfer_batch_to_device(self, batch: Any, device: Any, dataloader_idx: int) -> Any:
        """Leave the episodes where they are: each batch is moved when its update needs it."""
        return batch

    def state_dict(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "episodes": self.episodes,
            "dropped": self.collector.dropped,
            "replay": self.replay.state_dict(),
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.steps, self.episodes = state_dict["steps"], state_dict["episodes"]
        self.collector.dropped = state_dict["dropped"]
        self.replay.load_state_dict(state_dict["replay"])
