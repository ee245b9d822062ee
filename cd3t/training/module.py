"""The LightningModule: takes a method through its phases, one round of episodes a step."""

import copy
import math
from collections import defaultdict
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule

from cd3t.algorithms.base import Algorithm, Progress
from cd3t.config import TrainConfig
from cd3t.data.datamodule import Round
from cd3t.data.episodes import Episodes
from cd3t.errors import Diverged
from cd3t.kernels.graphs import Figures
from cd3t.seeding import Stream, derive
from cd3t.training.updates import Updater


class Learner(LightningModule):
    """`actor` collects, on the host.

    With overlap it gets the weights as they stood before each round's updates. A GPU then works
    through those while the host plays the next round, and the lag is always exactly one round.
    """

    def __init__(self, algorithm: Algorithm, updater: Updater, config: TrainConfig) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.algorithm, self.updater, self.config = algorithm, updater, config
        on_gpu, overlap = updater.device.type == "cuda", config.learn.overlap
        self.overlap = (on_gpu if overlap == "auto" else overlap) and not algorithm.rollout_steps
        # In a list they are hidden from Lightning, which would move them to the device.
        self._on_host = [
            copy.deepcopy(algorithm).cpu() if on_gpu or self.overlap else algorithm
            for _ in ("actor", "tester")
        ]
        self.updates = 0
        self.figures: dict[str, list[float]] = defaultdict(list)  # a mean for each round
        self._unread: list[Figures] = []

    @property
    def actor(self) -> Algorithm:
        return self._on_host[0]

    def newest_policy(self) -> Algorithm:
        """The method on the host, with every update so far."""
        self.read_figures()
        return self._refreshed(self._on_host[1])

    def _refreshed(self, on_host: Algorithm) -> Algorithm:
        if on_host is not self.algorithm:
            on_host.load_state_dict(self.algorithm.state_dict())
        return on_host

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        return list(self.updater.optimizers.values())

    def on_train_start(self) -> None:
        self.updater.prepare()

    def epsilon(self, steps: int) -> float:
        # A run that starts from another's policy is in its last phase from step 0.
        start = 0 if self.config.init_from else self.algorithm.phase.explores_from
        return self.config.explore.epsilon(steps - start)

    def training_step(self, batch: Round, batch_idx: int) -> None:
        self.read_figures()
        if batch.block:
            for name, figure in self.actor.figures(Episodes.join([batch.block])).items():
                self.figures[name].append(figure)
        if self.overlap:
            self._refreshed(self.actor)
        if batch.block:
            self.updater.remember(batch.block)
        self.algorithm.before_round(self._progress(batch, Stream.ROUND, batch.steps))
        self._learn_from(batch)

        phase_before = self.algorithm.phase_index
        for upcoming in self.algorithm.phases()[phase_before + 1 :]:
            if batch.steps >= upcoming.starts_at:
                progress = self._progress(batch, Stream.PHASE, self.algorithm.phase_index)
                self.algorithm.enter_next_phase(progress)
        if not self.overlap or self.algorithm.phase_index != phase_before:
            self._refreshed(self.actor)

    def _learn_from(self, batch: Round) -> None:
        objectives, interval = self.algorithm.phase.objectives, self.config.learn.target_interval
        for draw in batch.draws:
            for sample in draw.samples:
                for number, objective in enumerate(objectives):
                    progress = self._progress(batch, Stream.LOSS_NOISE, self.updates, number)
                    if not objective.due or objective.due(progress):
                        self._unread += self.updater(objective, sample, progress)
                        self.algorithm.after_step(objective.name)
                self.updates += 1
            if interval and draw.episode % interval == 0:
                self.algorithm.copy_to_target()

    def _progress(self, batch: Round, stream: Stream, *counters: int) -> Progress:
        seed, drawn = derive(self.config.seed, stream, *counters), 0

        def sample(count: int) -> Episodes:
            nonlocal drawn
            rng, drawn = np.random.default_rng((seed, drawn)), drawn + 1
            episodes = batch.replay.sample(min(count, len(batch.replay)), rng)
            return Episodes.join(episodes, self.updater.device)

        return Progress(batch.steps, self.updates, seed, sample)

    def read_figures(self) -> None:
        """Add the last round's means to `figures`. On a GPU, this waits for its updates."""
        by_name = defaultdict(list)
        for step in self._unread:
            for name, figure in step.items():
                by_name[name].append(figure)
        self._unread.clear()
        for name, figures in by_name.items():
            mean = float(torch.stack(figures).mean())
            if not math.isfinite(mean):
                raise Diverged(name)
            self.figures[name].append(mean)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.read_figures()
        checkpoint["learner"] = {
            "updates": self.updates,
            "figures": dict(self.figures),
            "actor": self.actor.state_dict(),
        }

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.updates = checkpoint["learner"]["updates"]
        self.figures.update(checkpoint["learner"]["figures"])
        self.actor.load_state_dict(checkpoint["learner"]["actor"])
