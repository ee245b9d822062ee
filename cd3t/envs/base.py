"""The one batched interface behind which every environment sits."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

SELF, TEAMMATE, OTHER = range(3)


class Entities(NamedTuple):
    """An agent's observation, and the state, as one row for each thing in the world.

    The tables hold indices into the observation or the state, or -1 for a feature that is absent.
    """

    seen: np.ndarray  # [entities, features] of an observation; the agent itself comes first
    seen_sides: np.ndarray  # [entities]: SELF, TEAMMATE or OTHER
    known: np.ndarray  # [agents, entities, features] of the state, from each agent's place
    known_sides: np.ndarray
    # Where `known` rows start with x and y: what takes their differences to the scale of `seen`.
    position_scale: float | None = None
    targets: int = 0  # this many of the last actions aim at the last rows of `seen`
    healers: bool = False  # some agents may aim those actions at teammates instead


@dataclass(frozen=True)
class EnvSpec:
    """All that a method may know of an environment."""

    n_agents: int
    obs_dim: int
    state_dim: int
    episode_limit: int
    action_names: tuple[str, ...]
    movement_actions: tuple[int, ...]  # standing still included; the others are interactions
    unit_dim: int = 0  # the state starts with this many values for each agent; 0 if it does not
    entities: Entities | None = field(default=None, compare=False)

    @property
    def n_actions(self) -> int:
        return len(self.action_names)


class View(NamedTuple):
    """What some episodes look like now, one row an episode."""

    obs: np.ndarray  # float32 [episodes, agents, obs_dim]
    state: np.ndarray  # float32 [episodes, state_dim]
    available: np.ndarray  # bool [episodes, agents, actions]

    @classmethod
    def blank(cls, spec: EnvSpec, episodes: int) -> Self:
        return cls(
            np.zeros((episodes, spec.n_agents, spec.obs_dim), np.float32),
            np.zeros((episodes, spec.state_dim), np.float32),
            np.zeros((episodes, spec.n_agents, spec.n_actions), np.bool_),
        )


# Where an episode stands after a step. These are plain integers so that numba can use them.
RUNNING = 0
WON = 1
LOST = 2
TIMED_OUT = 3
CRASHED = 4  # the environment failed, so the episode says nothing about the policy


class Step(NamedTuple):
    view: View
    reward: np.ndarray  # float64 [episodes], the team's
    status: np.ndarray  # int8 [episodes]

    @classmethod
    def blank(cls, spec: EnvSpec, episodes: int) -> Self:
        return cls(View.blank(spec, episodes), np.zeros(episodes), np.zeros(episodes, np.int8))


class Scene(NamedTuple):
    """What a replay draws of one moment: a row for each agent, and then for each other thing."""

    ground: np.ndarray  # bool [x, y]: where one can stand
    places: np.ndarray  # [things, 2]
    radii: np.ndarray
    health: np.ndarray  # a fraction; a thing at 0 is gone
    targets: np.ndarray  # the thing that each one aims at, or -1
    labels: list[str]
    others: str  # what the other things are
    fixed_view: bool = False  # show all of the ground, and not just where the things are


def check_moves(spec: EnvSpec, started: int, slots: np.ndarray, actions: np.ndarray) -> None:
    """Compiled code does not check its indices, so the batched engines call this first."""
    if actions.shape != (len(slots), spec.n_agents):
        raise ValueError(f"actions must be [{len(slots)}, {spec.n_agents}], not {actions.shape}")
    for name, values, end in (("slots", slots, started), ("actions", actions, spec.n_actions)):
        if (
            values.dtype.kind not in "iu"
            or values.min(initial=0) < 0
            or values.max(initial=0) >= end
        ):
            raise ValueError(f"{name} must be integers from 0 to {end - 1}, not {values.tolist()}")


class Env(ABC):
    """Plays episodes side by side. An episode depends on its seed and its actions alone."""

    spec: EnvSpec
    benchmark: str  # results compare only within one benchmark
    task: str
    capacity: int = 1024  # the most episodes that one `reset` may start

    @abstractmethod
    def reset(self, seeds: Sequence[int]) -> View:
        """Start one episode for each seed, in slots 0, 1, ..."""

    @abstractmethod
    def step(self, slots: np.ndarray, actions: np.ndarray) -> Step:
        """Advance the running episodes in `slots` by `actions`, of shape [slots, agents]."""

    def scene(self, slot: int) -> Scene | None:
        """The episode as it stands, if this environment can show it."""
        return None

    def save_replay(self, folder: Path) -> None:  # noqa: B027
        """Save the game's own replay of slot 0, if it has one."""

    def versions(self) -> dict[str, str]:
        """What produced the episodes, for a run's record."""
        return {}

    def close(self) -> None:  # noqa: B027 (most environments hold nothing to release)
        """Release the processes that the environment started."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
