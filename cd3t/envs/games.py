"""Third-party environments, which play one episode at a time, behind the batched interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cd3t.envs.base import RUNNING, Env, EnvSpec, Step, View


class Frame(NamedTuple):
    """One episode after a reset or a step."""

    obs: np.ndarray
    state: np.ndarray
    available: np.ndarray
    reward: float = 0.0
    status: int = RUNNING


class Game(ABC):
    """One instance of a third-party environment."""

    spec: EnvSpec
    benchmark: str
    task: str

    @abstractmethod
    def reset(self, seed: int) -> Frame: ...

    @abstractmethod
    def step(self, actions: np.ndarray) -> Frame: ...

    @abstractmethod
    def versions(self) -> dict[str, str]: ...

    def save_replay(self, folder: str) -> None:  # noqa: B027
        """Save the game's own replay, if it has one."""

    def close(self) -> None:  # noqa: B027 (most games hold nothing to release)
        """Release what the game holds."""


def stack(frames: Sequence[Frame]) -> Step:
    obs, state, available, reward, status = zip(*frames, strict=True)
    view = View(np.array(obs, np.float32), np.array(state, np.float32), np.array(available, bool))
    return Step(view, np.array(reward, np.float64), np.array(status, np.int8))


class LocalGames(Env):
    """Steps light games one after another in this process."""

    def __init__(self, make_game: Callable[[], Game]) -> None:
        self._make_game = make_game
        first = make_game()
        self._games = [first]
        self.spec, self.benchmark, self.task = first.spec, first.benchmark, first.task

    def reset(self, seeds: Sequence[int]) -> View:
        self._games += [self._make_game() for _ in range(len(seeds) - len(self._games))]
        return stack([self._games[slot].reset(seed) for slot, seed in enumerate(seeds)]).view

    def step(self, slots: np.ndarray, actions: np.ndarray) -> Step:
        moves = zip(slots, actions, strict=True)
        return stack([self._games[slot].step(joint_action) for slot, joint_action in moves])

    def versions(self) -> dict[str, str]:
        return self._games[0].versions()

    def close(self) -> None:
        for game in self._games:
            game.close()
