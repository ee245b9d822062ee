"""Saving a run between rounds, where all of its state is in the networks, replay and counters."""

import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.plugins.io import TorchCheckpointIO

from cd3t.config import TrainConfig
from cd3t.data.datamodule import RolloutData
from cd3t.training.folder import RunFolder
from cd3t.training.module import Learner
from cd3t.training.tensor_files import load_tensors, save_policy, save_tensors

# submitit has SLURM send USR2 before a time limit, and Windows has no such signal.
SLURM_WARNING = getattr(signal, "SIGUSR2", None)


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own copies a checkpoint in memory, and is atomic only on TMPDIR's filesystem."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, *_: Any, **__: Any) -> None:
        save_tensors(checkpoint, Path(path))

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return load_tensors(Path(path))


class StopSignals:
    """Notes requests to stop, so that the run can end its round and save."""

    def __init__(self) -> None:
        self.received: list[int] = []
        self._earlier: dict[int, Any] = {}

    @contextmanager
    def caught(self) -> Iterator[None]:
        if threading.current_thread() is threading.main_thread():
            for number in filter(None, (signal.SIGTERM, signal.SIGINT, SLURM_WARNING)):
                self._earlier[number] = signal.signal(number, self._note)
        try:
            yield
        finally:
            for number, handler in self._earlier.items():
                signal.signal(number, handler)

    def take_back_from_lightning(self) -> None:
        """It adds a SIGTERM handler at the start of training, which ends the run unsaved."""
        if self._earlier:
            signal.signal(signal.SIGTERM, self._note)

    def _note(self, number: int, _: Any) -> None:
        if number == signal.SIGINT and number in self.received:
            raise KeyboardInterrupt  # a second Ctrl-C does not wait for the round to end
        self.received.append(number)

    def exit(self) -> NoReturn:
        """After SLURM's warning, have submitit requeue the job. After SIGTERM, SLURM decides."""
        warned = SLURM_WARNING in self.received and signal.SIGTERM not in self.received
        if warned and callable(requeue := self._earlier[signal.SIGUSR2]):
            with suppress(subprocess.CalledProcessError):  # SLURM may have requeued it meanwhile
                requeue(SLURM_WARNING, None)
        raise SystemExit(128 + self.received[0])


class Checkpoints(Callback):
    """Saves every few minutes, on a request to stop, and at the end."""

    def __init__(
        self, folder: RunFolder, data: RolloutData, stop: StopSignals, config: TrainConfig
    ) -> None:
        self.folder, self.data, self.stop, self.config = folder, data, stop, config

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._last_saved = time.monotonic()
        self.stop.take_back_from_lightning()

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, *_: Any) -> None:
        assert isinstance(pl_module, Learner)
        settings, finished = self.config.checkpoint, self.data.steps >= self.config.steps
        trainer.should_stop |= bool(self.stop.received)
        if trainer.should_stop or time.monotonic() - self._last_saved >= 60 * settings.minutes:
            # The policy goes first, so that a state at the budget always has its policy beside it.
            save_policy(pl_module.newest_policy(), self.data.steps, self.folder.policy)
            if settings.keep_replay or not finished:
                trainer.save_checkpoint(self.folder.state, weights_only=False)
            self._last_saved = time.monotonic()
