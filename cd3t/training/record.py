"""The callback that keeps a run's record: its metrics, its summary and its findings."""

import hashlib
import json
import os
import secrets
import time
from statistics import fmean
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from cd3t.data.collector import Scores
from cd3t.data.datamodule import RolloutData, Round
from cd3t.envs.starcraft.installation import FAMILIES
from cd3t.training.folder import RunFolder
from cd3t.training.module import Learner
from cd3t.training.provenance import describe_launch
from cd3t.training.wandb_run import Mirror


def weights_sha256(network: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for name, tensor in network.state_dict().items():
        digest.update(name.encode())
        digest.update(tensor.cpu().numpy().tobytes())
    return digest.hexdigest()


class Record(Callback):
    def __init__(self, folder: RunFolder, learner: Learner, data: RolloutData) -> None:
        self.folder, self.learner, self.data = folder, learner, data
        self.labels = {"benchmark": data.collector.env.benchmark, "task": data.collector.env.task}
        self.mirror = Mirror(learner.config, folder.path, self.labels)
        self.last_test: dict[str, float] = {}
        self.started = False
        self._metrics_bytes = 0
        self._earlier_seconds = 0.0
        self._start_time = 0.0
        self._phase_on_record = -1
        self._resumes = 0

    @property
    def seconds(self) -> float:
        """Time in the training loop, over all launches."""
        return self._earlier_seconds + time.perf_counter() - self._start_time

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        folder = self.folder
        history = folder.read_document("launches") or {"id": secrets.token_hex(8), "launches": []}
        logged = [line["step"] for line in folder.read_metrics()]
        # Resumes can go back, so the furthest step that any launch logged is kept here.
        history["reached"] = max([history.get("reached", -1), *logged])
        history["launches"].append(describe_launch(self.learner.updater.device, self.data.steps))
        self._resumes = sum(launch["from_step"] > 0 for launch in history["launches"])
        folder.write_config(self.learner.config)  # only now is the checkpoint known to load
        folder.write_document("launches", history)
        # What was logged after the checkpoint is about to happen again.
        with folder.metrics.open("ab") as file:
            file.truncate(min(self._metrics_bytes, file.tell()))
        self.mirror.start(history["id"], folder.read_metrics(), history["reached"])
        self._start_time, self.started = time.perf_counter(), True
        self.summarise("running")

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Round, _: int
    ) -> None:
        scores = {f"train/{name}": mean for name, mean in batch.scores.means().items()}
        for name, value in {**scores, "epsilon": batch.epsilon}.items():
            self.learner.figures[name].append(value)
        if self.learner.algorithm.phase_index != self._phase_on_record:
            self._write_findings()

    def _write_findings(self) -> None:
        self._phase_on_record = self.learner.algorithm.phase_index
        for name, document in self.learner.algorithm.findings().items():
            self.folder.write_document(name, document)

    def log_test(self, scores: Scores) -> None:
        """Write one line: a test, and the means of the training figures since the last one."""
        self.last_test = {f"test/{name}": mean for name, mean in scores.means().items()}
        line = {
            "step": self.data.steps,
            "seconds": round(self.seconds, 3),
            "episodes": self.data.episodes,
            "updates": self.learner.updates,
            **{name: fmean(values) for name, values in sorted(self.learner.figures.items())},
            **self.last_test,
            "test/returns": scores.returns.tolist(),
        }
        self.learner.figures.clear()
        with self.folder.metrics.open("ab") as file:
            file.write(json.dumps(line).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
            self._metrics_bytes = file.tell()
        self.mirror.log(line)
        self._write_findings()
        self.summarise("running")

    def summarise(self, status: str, error: str | None = None) -> None:
        algorithm = self.learner.algorithm
        on_real_game = self.labels["benchmark"] in FAMILIES
        caveat = "Resumed, with all but the game's own random state, which cannot be saved."
        self.folder.write_summary(
            {
                "status": status,
                **({"error": error} if error else {}),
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
                "resumes": self._resumes,
                **({"note": caveat} if self._resumes and on_real_game else {}),
            }
        )

    def state_dict(self) -> dict[str, Any]:
        return {
            "seconds": self.seconds,
            "metrics_bytes": self._metrics_bytes,
            "last_test": self.last_test,
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._earlier_seconds = state_dict["seconds"]
        self._metrics_bytes = state_dict["metrics_bytes"]
        self.last_test = state_dict["last_test"]
