"""Saving a run between rounds, where all of its state is in the networks, replay and counters."""

import signal
import threading
import time
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.plugins.io import TorchCheckpointIO

from cd3t.algorithms.base import Algorithm
from cd3t.training.folder import RunFolder, load_tensors, save_tensors


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own copies a checkpoint in memory, and is atomic only on TMPDIR's filesystem."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, *_: Any, **__: Any) -> None:
        save_tensors(checkpoint, Path(path))

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return load_tensors(Path(path))


class Checkpoints(Callback):
    """Saves every few minutes and at the end. On SIGTERM or Ctrl-C it saves and stops the run."""

    def __init__(self, folder: RunFolder, algorithm: Algorithm, minutes: float) -> None:
        self.folder, self.algorithm, self.seconds = folder, algorithm, 60 * minutes
        self.stop_signal: signal.Signals | None = None
        self._earlier_handlers: dict[signal.Signals, Any] = {}

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._last_saved = time.monotonic()
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGINT):
                self._earlier_handlers[number] = signal.signal(number, self._note_signal)

    def _note_signal(self, number: int, _: Any) -> None:
        if number == self.stop_signal == signal.SIGINT:
            raise KeyboardInterrupt  # a second Ctrl-C does not wait for the round to end
        self.stop_signal = signal.Signals(number)

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        trainer.should_stop |= self.stop_signal is not None
        if trainer.should_stop or time.monotonic() - self._last_saved >= self.seconds:
            # The policy goes first, so that a state at the budget always has its policy beside it.
            save_tensors({"weights": self.algorithm.state_dict()}, self.folder.policy)
            trainer.save_checkpoint(self.folder.state, weights_only=False)
            self._last_saved = time.monotonic()

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._restore_handlers()

    def on_exception(self, *_: Any) -> None:
        self._restore_handlers()

    def _restore_handlers(self) -> None:
        while self._earlier_handlers:
            signal.signal(*self._earlier_handlers.popitem())
