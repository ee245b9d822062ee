"""The LightningModule: takes a method through its phases, one round of episodes a step."""

import math
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor

from cd3t.algorithms.base import Algorithm, Phase
from cd3t.config import TrainConfig
from cd3t.data.datamodule import Draw, Round
from cd3t.errors import Diverged
from cd3t.seeding import Stream, derive
from cd3t.training.gradients import ShardedGradients


class Learner(LightningModule):
    def __init__(
        self,
        algorithm: Algorithm,
        optimizers: list[torch.optim.Optimizer],
        gradients: ShardedGradients,
        config: TrainConfig,
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.algorithm, self.gradients, self.config = algorithm, gradients, config
        self._optimizers = optimizers
        self.updates = 0

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        return self._optimizers

    def epsilon(self, steps: int) -> float:
        phase = self.algorithm.phase
        return 1.0 if phase.random_play else self.config.explore.epsilon(steps - phase.starts_at)

    def training_step(self, batch: Round, batch_idx: int) -> dict[str, Any]:
        """Learn from a round, and return the mean of each figure over its updates."""
        phase, figures = self.algorithm.phase, []
        for draw in batch.draws:
            if draw.sample:
                figures.append(self._update(phase, draw))
            if draw.episode % self.config.learn.target_interval == 0:
                self.algorithm.copy_to_target()
        means = _finite_means(figures)

        for upcoming in self.algorithm.phases()[self.algorithm.phase_index + 1 :]:
            if batch.steps >= upcoming.starts_at:
                seed = derive(self.config.seed, Stream.PHASE, self.algorithm.phase_index)
                self.algorithm.enter_next_phase(seed)
        return {"figures": means}

    def _update(self, phase: Phase, draw: Draw) -> dict[str, Tensor]:
        seed = derive(self.config.seed, Stream.LOSS_NOISE, draw.episode)
        losses = self.gradients(phase, draw.sample, seed)
        optimizer = self._optimizers[self.algorithm.phase_index]
        parameters = optimizer.param_groups[0]["params"]
        norm = torch.nn.utils.clip_grad_norm_(parameters, self.config.learn.max_grad_norm)
        optimizer.step()
        self.updates += 1
        return {**{f"loss/{name}": loss for name, loss in losses.items()}, "grad_norm": norm}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["updates"] = self.updates

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.updates = checkpoint["updates"]


def _finite_means(figures: list[dict[str, Tensor]]) -> dict[str, float]:
    """Reading the figures once a round, not once an update, spares a GPU from waiting."""
    if not figures:
        return {}
    means = {
        name: float(torch.stack([each[name] for each in figures]).mean()) for name in figures[0]
    }
    for name, mean in means.items():
        if not math.isfinite(mean):
            raise Diverged(name)
    return means
