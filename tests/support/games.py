"""A game that misbehaves on cue, for worker processes. It imports nothing heavy."""

import os
import signal
import subprocess
import time
from functools import partial
from pathlib import Path

import numpy as np

from cd3t.envs.base import RUNNING, WON, EnvSpec
from cd3t.envs.games import Frame, Game
from cd3t.envs.workers import WorkerGames

SPEC = EnvSpec(1, 1, 1, 3, ("only",), (0,))


class Fragile(Game):
    """Pays its seed for three steps. Each file `fault-*` in `folder` is one failure to come.

    Like the real game it has a child process, whose id it leaves in `folder` with its own.
    """

    def __init__(self, folder):
        self.folder, self.playing = Path(folder), False
        self.child = subprocess.Popen(["sleep", "600"])
        for pid in (os.getpid(), self.child.pid):
            (self.folder / f"pid-{pid}").touch()

    def misbehave(self, moment):
        for fault in self.folder.glob(f"fault-{moment}-*") if self.seed == 1 else ():
            kind = fault.read_text()
            fault.unlink()
            if kind == "die":
                os.kill(os.getpid(), signal.SIGKILL)
            if kind == "hang":
                time.sleep(600)
            raise ConnectionError("the game is gone")

    def reset(self, seed):
        if self.playing:
            (self.folder / "reset-twice").touch()
        self.seed, self.time, self.playing = seed, 0, True
        self.misbehave("reset")
        return Frame(np.zeros((1, 1)), np.zeros(1), np.ones((1, 1)))

    def step(self, actions):
        self.time += 1
        if self.time == 2:
            self.misbehave("step")
        self.playing = self.time < 3
        status = RUNNING if self.playing else WON
        return Frame(np.zeros((1, 1)), np.zeros(1), np.ones((1, 1)), self.seed, status)

    def versions(self):
        return {"fragile": "1"}


def fragile_games(folder, workers=2, timeout=60):
    return WorkerGames(partial(Fragile, folder), SPEC, "toy", "toy", workers, timeout)
