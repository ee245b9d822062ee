"""Testing, progress and the step budget. All follow the run's own counters, not Lightning's."""

import math
import time
from datetime import timedelta
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer

from cd3t.config import TrainConfig
from cd3t.data.collector import Collector
from cd3t.data.datamodule import RolloutData
from cd3t.seeding import Stream, derive
from cd3t.training.record import Record
from cd3t.training.tensor_files import save_policy


class Budget(Callback):
    """Ends the run with the first round that reaches `steps`."""

    def __init__(self, data: RolloutData, steps: int) -> None:
        self.data, self.steps = data, steps

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.on_train_batch_end(trainer)  # the checkpoint may be at the budget already

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        trainer.should_stop = self.data.steps >= self.steps


class Testing(Callback):
    """Plays greedy episodes at the start, after every `test.interval` steps, and at the end.

    It keeps the policy with the best test: by win rate, and then by return.
    """

    def __init__(self, data: RolloutData, record: Record, config: TrainConfig) -> None:
        self.data, self.record, self.config = data, record, config
        self._last_tested = -1
        self._best = (-math.inf, -math.inf)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._test_if_due()

    def on_train_batch_end(self, *_: Any) -> None:
        self._test_if_due()

    def _test_if_due(self) -> None:
        steps, settings = self.data.steps, self.config.test
        point = steps // settings.interval
        at_end = steps >= self.config.steps and steps > self._last_tested
        if point > self._last_tested // settings.interval or at_end:
            # The scenarios follow from the seed and the test point, so every method meets the same.
            seeds = [
                derive(self.config.seed, Stream.TEST_EPISODE, point, episode)
                for episode in range(settings.episodes)
            ]
            policy = self.record.learner.newest_policy()
            tester = Collector(self.data.collector.env, policy)
            scores = tester.score(seeds)
            self.data.collector.dropped += tester.dropped
            if (result := (float(scores.won.mean()), float(scores.returns.mean()))) >= self._best:
                self._best = result
                save_policy(policy, steps, self.record.folder.best_policy)
            self.record.log_test(scores)
            self._last_tested = steps

    def state_dict(self) -> dict[str, Any]:
        return {"last_tested": self._last_tested, "best": self._best}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._last_tested, self._best = state_dict["last_tested"], state_dict["best"]


class ProgressLines(Callback):
    """Prints whole lines, which read the same in a terminal and in a cluster's log file."""

    EVERY_SECONDS = 10

    def __init__(self, data: RolloutData, record: Record, steps: int) -> None:
        self.data, self.record, self.steps = data, record, steps
        self.algorithm = record.learner.algorithm

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._phase = self.algorithm.phase_index
        self._last_time, self._last_steps = time.perf_counter(), self.data.steps
        if self.data.steps:
            print(f"Continuing from step {self.data.steps:,}.", flush=True)

    def on_train_batch_end(self, *_: Any) -> None:
        if self.algorithm.phase_index != self._phase:
            self._phase = self.algorithm.phase_index
            self._announce_phase()
        now, steps = time.perf_counter(), self.data.steps
        if now - self._last_time < self.EVERY_SECONDS and steps < self.steps:
            return
        speed = (steps - self._last_steps) / (now - self._last_time)
        left = timedelta(seconds=round(max(self.steps - steps, 0) / speed))
        test = self.record.last_test
        print(
            f"{steps:>10,} / {self.steps:,} steps | {self.algorithm.phase.name:<11} | "
            f"{speed:6,.0f} steps/s | {left} left | "
            f"test return {test['test/return']:6.2f}, win rate {test['test/win_rate']:4.0%}",
            flush=True,
        )
        self._last_time, self._last_steps = now, steps

    def _announce_phase(self) -> None:
        print(f"{self.algorithm.phase.name} begins at step {self.data.steps:,}.", flush=True)
        if subtasks := self.algorithm.findings().get("subtasks"):
            for number, actions in enumerate(subtasks["actions"]):
                names = ", ".join(subtasks["action_names"][action] for action in actions)
                print(f"  subtask {number}: {names}", flush=True)
