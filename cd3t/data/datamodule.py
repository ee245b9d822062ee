"""The DataModule: collects a round of episodes, then serves one replay batch for each."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from pytorch_lightning import LightningDataModule

from cd3t.config import LearnSettings
from cd3t.data.collector import Collector, Scores
from cd3t.data.episodes import Columns
from cd3t.data.replay import Replay
from cd3t.seeding import Stream, derive, generator


class Draw(NamedTuple):
    """The replay batch that is owed to one collected episode."""

    episode: int  # counted from 1 over the run
    sample: list[Columns]  # empty until replay can fill a batch


class Round(NamedTuple):
    """One Lightning step. Lightning's overhead would be a large share of a single update."""

    draws: list[Draw]
    scores: Scores
    epsilon: float
    steps: int  # environment steps in the run so far


class RolloutData(LightningDataModule):
    def __init__(
        self,
        collector: Collector,
        epsilon: Callable[[int], float],
        settings: LearnSettings,
        seed: int,
    ) -> None:
        super().__init__()
        self.collector, self.epsilon, self.settings, self.seed = collector, epsilon, settings, seed
        self.replay = Replay(settings.buffer_size)
        self.steps = 0
        self.episodes = 0

    def train_dataloader(self) -> Iterator[Round]:
        while True:
            yield self.next_round()

    def next_round(self) -> Round:
        numbers = range(self.episodes + 1, self.episodes + self.settings.round_size + 1)
        epsilon = self.epsilon(self.steps)
        seeds = [derive(self.seed, Stream.TRAINING_EPISODE, number) for number in numbers]
        block, scores = self.collector.collect(seeds, epsilon)
        self.replay.add(block)
        self.episodes += len(numbers)
        self.steps += int(scores.lengths.sum())
        return Round([self._draw(number) for number in numbers], scores, epsilon, self.steps)

    def _draw(self, episode: int) -> Draw:
        # Deciding by the episode's number keeps the count of updates the same for any round size.
        if episode < self.settings.batch_size:
            return Draw(episode, [])
        rng = generator(self.seed, Stream.REPLAY, episode)
        return Draw(episode, self.replay.sample(self.settings.batch_size, rng))

    def transfer_batch_to_device(self, batch: Any, device: Any, dataloader_idx: int) -> Any:
        """Leave the episodes where they are: each is moved when its update needs it."""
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
