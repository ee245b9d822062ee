"""One step of an objective: in shards on a CPU, or as one graph on a GPU."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from cd3t.algorithms.base import Losses, Objective, Progress
from cd3t.config import LearnSettings
from cd3t.data.device_replay import DeviceReplay
from cd3t.data.episodes import Columns, Episodes
from cd3t.kernels.graphs import Figures, Graphs, bucket
from cd3t.seeding import Stream, derive
from cd3t.training.gradients import ShardedGradients, deal


class Updater(ABC):
    def __init__(
        self,
        objectives: dict[str, Objective],
        optimizers: dict[str, Optimizer],
        settings: LearnSettings,
        device: torch.device,
        threads: int,
    ) -> None:
        self.optimizers, self.settings, self.device = optimizers, settings, device
        self._gradients = ShardedGradients(threads)
        self._clipped_together = {
            name: [list(module.parameters()) for module in objective.trains]
            for name, objective in objectives.items()
        }

    def prepare(self) -> None:
        """Fit the optimisers to this device. A checkpoint may come from another."""
        for optimizer in self.optimizers.values():
            group, captured = optimizer.param_groups[0], self._captures(optimizer)
            rate = optimizer.defaults["lr"]
            # A graph would keep a plain number for good, and cannot count steps on the host.
            group["lr"] = torch.tensor(rate, device=self.device) if captured else rate
            if "capturable" in group:
                group["capturable"] = captured
            for state in optimizer.state.values() if captured else ():
                state["step"] = state["step"].to(self.device)

    def __call__(
        self, objective: Objective, sample: Sequence[Columns], progress: Progress
    ) -> list[Figures]:
        """Learn from a batch, and return the figures of each step that it took."""
        if objective.lr_scale:
            optimizer = self.optimizers[objective.name]
            rate = optimizer.defaults["lr"] * objective.lr_scale(progress)
            if isinstance(optimizer.param_groups[0]["lr"], Tensor):
                optimizer.param_groups[0]["lr"].fill_(rate)
            else:
                optimizer.param_groups[0]["lr"] = rate
        if not objective.minibatches:
            return [self._on_episodes(objective, sample, progress.seed)]
        generator = torch.Generator(self.device).manual_seed(progress.seed)
        minibatches = objective.minibatches(Episodes.join(sample, self.device), generator)
        return [
            self._on_minibatch(objective, each, derive(progress.seed, Stream.LOSS_NOISE, number))
            for number, each in enumerate(minibatches)
        ]

    def _step(self, objective: Objective, forward: Callable[[int], Losses], shards: int) -> Figures:
        optimizer = self.optimizers[objective.name]
        losses = self._gradients(forward, shards, optimizer.param_groups[0]["params"])
        limit = objective.max_grad_norm or self.settings.max_grad_norm
        norms = [
            torch.nn.utils.clip_grad_norm_(parameters, limit, foreach=True)
            for parameters in self._clipped_together[objective.name]
        ]
        optimizer.step()
        figures = {f"loss/{name}": loss for name, loss in losses.items()}
        return figures | {f"grad_norm/{objective.name}": torch.stack(norms).norm()}

    def _captures(self, optimizer: Optimizer) -> bool:
        return False

    def remember(self, block: Columns) -> None:  # noqa: B027 (on a CPU, replay is at hand)
        """Take note of episodes that have joined replay."""

    @abstractmethod
    def _on_episodes(
        self, objective: Objective, sample: Sequence[Columns], seed: int
    ) -> Figures: ...

    @abstractmethod
    def _on_minibatch(self, objective: Objective, minibatch: Any, seed: int) -> Figures: ...

    def close(self) -> None:
        self._gradients.close()


class ShardedUpdater(Updater):
    def _on_episodes(self, objective: Objective, sample: Sequence[Columns], seed: int) -> Figures:
        return self._in_shards(objective, deal(sample, self.settings.shards), Episodes.join, seed)

    def _on_minibatch(self, objective: Objective, minibatch: Any, seed: int) -> Figures:
        parts = zip(*(tensor.chunk(self.settings.shards) for tensor in minibatch), strict=True)
        return self._in_shards(objective, list(parts), minibatch._make, seed)

    def _in_shards(self, objective: Objective, parts: list, join: Callable, seed: int) -> Figures:
        def forward(shard: int) -> Losses:
            return objective.losses(join(parts[shard]), torch.Generator().manual_seed(seed + shard))

        return self._step(objective, forward, len(parts))


class StaticUpdater(Updater):
    """Takes batches of a few fixed sizes from `replay`, and with `graphs` captures each update."""

    def __init__(
        self,
        objectives: dict[str, Objective],
        optimizers: dict[str, Optimizer],
        settings: LearnSettings,
        replay: DeviceReplay,
        graphs: bool,
    ) -> None:
        super().__init__(objectives, optimizers, settings, replay.device, threads=1)
        self._replay, self._generator = replay, torch.Generator(replay.device)
        self._graphs = Graphs(replay.device, self._generator) if graphs else None

    def remember(self, block: Columns) -> None:
        self._replay.add(block)

    def _captures(self, optimizer: Optimizer) -> bool:
        return self._graphs is not None and "capturable" in optimizer.defaults

    def _on_episodes(self, objective: Objective, sample: Sequence[Columns], seed: int) -> Figures:
        return self._whole(objective, self._replay.batch(sample), seed)

    def _on_minibatch(self, objective: Objective, minibatch: Any, seed: int) -> Figures:
        padding = bucket(len(minibatch[0])) - len(minibatch[0])
        padded = (torch.cat([each, each.new_zeros(padding, *each.shape[1:])]) for each in minibatch)
        return self._whole(objective, minibatch._make(padded), seed)

    def _whole(self, objective: Objective, batch: Any, seed: int) -> Figures:
        def update(inputs: Any) -> Figures:
            return self._step(objective, lambda _: objective.losses(inputs, self._generator), 1)

        self._generator.manual_seed(seed)
        if self._graphs and self._captures(self.optimizers[objective.name]):
            return self._graphs(objective.name, update, batch)
        return update(batch)
