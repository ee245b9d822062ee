"""Slow or fragile games, each in a process of its own, with deadlines and bounded restarts."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

import numpy as np

from cd3t.envs.base import CRASHED, RUNNING, Env, EnvSpec, Step, View
from cd3t.envs.games import Frame, Game, stack
from cd3t.errors import UserError

RESTARTS = 3  # in a row, with no finished episode in between
SECONDS_TO_CLOSE = 10


class GameFailure(Exception):
    """A game crashed or hung."""


class Worker:
    def __init__(self, make_game: Callable[[], Game]) -> None:
        self._connection, theirs = Pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-m", "cd3t.envs.worker", str(theirs.fileno())],
            stdin=subprocess.PIPE,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"},
        )
        theirs.close()
        self._unanswered = 0
        self.ask(make_game)

    def ask(self, method: Any, *arguments: Any) -> None:
        self._unanswered += 1
        with suppress(OSError):  # a dead worker shows when its answer is read
            self._connection.send((method, arguments))

    def answer(self, deadline: float) -> Any:
        """The answer to the latest request."""
        while True:
            try:
                if not self._connection.poll(max(deadline - time.monotonic(), 0)):
                    raise GameFailure("it did not answer in time")
                reply = self._connection.recv()
            except (EOFError, OSError) as error:
                raise GameFailure("its process died") from error
            self._unanswered -= 1
            if isinstance(reply, UserError):
                raise reply
            if isinstance(reply, Exception):
                raise GameFailure(str(reply))
            if not self._unanswered:
                return reply

    def kill(self) -> None:
        # The worker is reaped only afterwards, so until then its group's number cannot be reused.
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        self._connection.close()


class WorkerGames(Env):
    """A worker starts when a reset first needs it. `make_game` must be picklable."""

    def __init__(
        self,
        make_game: Callable[[], Game],
        spec: EnvSpec,
        benchmark: str,
        task: str,
        workers: int,
        timeout: float,
    ) -> None:
        self.spec, self.benchmark, self.task, self.capacity = spec, benchmark, task, workers
        self._make_game, self._timeout = make_game, timeout
        self._workers: dict[int, Worker] = {}
        self._failures = [0] * workers
        self._versions: dict[str, str] = {}

    def reset(self, seeds: Sequence[int]) -> View:
        frames: dict[int, Frame] = {}
        while waiting := [slot for slot in range(len(seeds)) if slot not in frames]:
            for slot in waiting:
                if slot not in self._workers:
                    self._workers[slot] = Worker(self._make_game)
            frames |= self._call("reset", {slot: (seeds[slot],) for slot in waiting})
        if not self._versions:
            self._workers[0].ask("versions")
            with suppress(GameFailure):  # the next step meets the failure again, and counts it
                self._versions = self._workers[0].answer(time.monotonic() + self._timeout)
        return stack([frames[slot] for slot in range(len(seeds))]).view

    def step(self, slots: np.ndarray, actions: np.ndarray) -> Step:
        frames = self._call(
            "step", {slot: (row,) for slot, row in zip(slots, actions, strict=True)}
        )
        for slot, frame in frames.items():
            if frame.status != RUNNING:
                self._failures[slot] = 0
        if len(frames) < len(slots):
            obs, state, available = (part[0] for part in View.blank(self.spec, 1))
            frames = dict.fromkeys(slots, Frame(obs, state, available, status=CRASHED)) | frames
        return stack([frames[slot] for slot in slots])

    def _call(self, method: str, arguments: dict[int, tuple]) -> dict[int, Frame]:
        """Ask these workers at once. Those that fail are killed and left out of the result."""
        for slot, each in arguments.items():
            self._workers[slot].ask(method, *each)
        deadline, answers = time.monotonic() + self._timeout, {}
        for slot in arguments:
            try:
                answers[slot] = self._workers[slot].answer(deadline)
            except GameFailure as failure:
                self._workers.pop(slot).kill()
                self._failures[slot] += 1
                if self._failures[slot] > RESTARTS:
                    raise UserError(
                        f"The game failed {self._failures[slot]} times in a row. Last, {failure}"
                    ) from failure
                cause = str(failure).strip().splitlines()[-1]
                print(f"A game failed and will be restarted: {cause}", flush=True)
        return answers

    def save_replay(self, folder: Path) -> None:
        if not self._call("save_replay", {0: (str(folder),)}):
            raise UserError("The game failed to save its replay.")

    def versions(self) -> dict[str, str]:
        return self._versions

    def close(self) -> None:
        for worker in self._workers.values():
            worker.ask("close")
        deadline = time.monotonic() + min(self._timeout, SECONDS_TO_CLOSE)
        while self._workers:
            worker = self._workers.popitem()[1]
            with suppress(GameFailure, UserError):
                worker.answer(deadline)
            worker.kill()
