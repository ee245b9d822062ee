"""The callback that keeps a run's record: its metrics, its summary and its findings."""

import hashlib
import json
import os
import time
from collections import defaultdict
from statistics import fmean
from typing import Any

import torch
import wandb
from pytorch_lightning import Callback, LightningModule, Trainer

from cd3t.data.datamodule import RolloutData, Round
from cd3t.training.folder import RunFolder
from cd3t.training.module import Learner


def weights_sha256(network: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for name, tensor in network.state_dict().items():
        digest.update(name.encode())
        digest.update(tensor.cpu().numpy().tobytes())
    return digest.hexdigest()


class Record(Callback):
    def __init__(
        self, folder: RunFolder, learner: Learner, data: RolloutData, labels: dict[str, str]
    ) -> None:
        self.folder, self.learner, self.data, self.labels = folder, learner, data, labels
        self.mirror: wandb.Run | None = None
        self.last_test: dict[str, float] = {}
        self.started = False
        self._unreported: dict[str, list[float]] = defaultdict(list)
        self._metrics_bytes = 0
        self._earlier_seconds = 0.0
        self._start_time = 0.0
        self._phase_on_record = -1

    @property
    def seconds(self) -> float:
        """Time in the training loop, over all launches."""
        return self._earlier_seconds + time.perf_counter() - self._start_time

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._start_time = time.perf_counter()
        self.started = True
        self.folder.write_config(self.learner.config)  # only now is the checkpoint known to load
        # What was logged after the checkpoint is about to happen again.
        with self.folder.metrics.open("ab") as file:
            file.truncate(min(self._metrics_bytes, file.tell()))
        self.summarise("running")

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Round, _: int
    ) -> None:
        scores = {f"train/{name}": mean for name, mean in batch.scores.means().items()}
        for name, value in {**scores, "epsilon": batch.epsilon, **outputs["figures"]}.items():
            self._unreported[name].append(value)
        algorithm = self.learner.algorithm
        if algorithm.phase_index != self._phase_on_record:
            self._phase_on_record = algorithm.phase_index
            for name, document in algorithm.findings().items():
                self.folder.write_document(name, document)

    def log_test(self, means: dict[str, float], returns: list[float]) -> None:
        """Write one line: a test, and the means of the training figures since the last one."""
        self.last_test = {f"test/{name}": mean for name, mean in means.items()}
        line = {
            "step": self.data.steps,
            "seconds": round(self.seconds, 3),
            "episodes": self.data.episodes,
            "updates": self.learner.updates,
            **{name: fmean(values) for name, values in self._unreported.items()},
            **self.last_test,
        }
        self._unreported.clear()
        with self.folder.metrics.open("ab") as file:
            file.write(json.dumps({**line, "test/returns": returns}).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
            self._metrics_bytes = file.tell()
        if self.mirror:
            self.mirror.log(line)
        self.summarise("running")

    def summarise(self, status: str, **details: str) -> None:
        algorithm = self.learner.algorithm
        self.folder.write_summary(
            {
                "status": status,
                **details,
                **self.labels,
                "phase": algorithm.phase.name,
                "steps": self.data.steps,
                "episodes": self.data.episodes,
                "dropped_episodes": self.data.collector.dropped,
                "updates": self.learner.updates,
                "seconds": round(self.seconds, 3),
                **self.last_test,
                "weights_sha256": weights_sha256(algorithm),
                "parameters": algorithm.parameter_counts(),
                "versions": self.data.collector.env.versions(),
            }
        )

    def state_dict(self) -> dict[str, Any]:
        return {
            "seconds": self.seconds,
            "metrics_bytes": self._metrics_bytes,
            "unreported": dict(self._unreported),
            "last_test": self.last_test,
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._earlier_seconds = state_dict["seconds"]
        self._metrics_bytes = state_dict["metrics_bytes"]
        self._unreported.update(state_dict["unreported"])
        self.last_test = state_dict["last_test"]
