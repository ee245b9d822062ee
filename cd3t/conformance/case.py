"""A method under test, and small tasks to test it on."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from hydra import compose, initialize_config_dir

from cd3t.algorithms.base import Algorithm, Objective, Progress
from cd3t.cli import CONF, register_resolvers
from cd3t.config import TrainConfig, parse
from cd3t.data.collector import Collector
from cd3t.data.episodes import Columns, Episodes, split
from cd3t.data.policy import Policy
from cd3t.envs.base import LOST, RUNNING, WON, Env, EnvSpec, Step, View
from cd3t.training.build import build_algorithm, build_env

QUIET = ("engine=builtin", "device=cpu", "wandb.mode=disabled")
SMOKE = ("experiment=smoke", "map=3m", "steps=800", "cluster_at=300", "test.interval=200")


class Case:
    def __init__(self, *overrides: str, config_dir: Path | None = None) -> None:
        self.overrides = list(overrides)
        if config_dir:
            self.overrides.append(f"hydra.searchpath=['file://{config_dir.resolve()}']")

    def configure(self, *overrides: str) -> TrainConfig:
        register_resolvers()
        with initialize_config_dir(str(CONF), version_base="1.3"):
            return parse(TrainConfig, compose("train", [*QUIET, *self.overrides, *overrides]))

    def built(self, *overrides: str, last_phase: bool = True) -> tuple[Env, Algorithm]:
        """A small battle, and the method with fresh weights."""
        config = self.configure("map=3m", *overrides)
        env = build_env(config)
        algorithm = build_algorithm(config, env.spec)
        progress = Progress(0, 0, 0, lambda _: Episodes.join(played(env, algorithm)))
        while last_phase and algorithm.phase_index + 1 < len(algorithm.phases()):
            algorithm.enter_next_phase(progress)
        return env, algorithm


def played(
    env: Env, policy: Policy, episodes: int = 4, epsilon: float | None = 0.5, **options: bool
) -> list[Columns]:
    """Recorded episodes, each on its own."""
    return split(Collector(env, policy, **options).collect(range(episodes), epsilon)[0])


def seeded() -> torch.Generator:
    return torch.Generator().manual_seed(0)


def inputs_of(objective: Objective, batch: Episodes) -> Any:
    """What its losses take: the batch, or the first of its minibatches."""
    return next(iter(objective.minibatches(batch, seeded()))) if objective.minibatches else batch


def value_and_gradients(objective: Objective, inputs: Any) -> tuple[torch.Tensor, ...]:
    losses = objective.losses(inputs, seeded()).values()
    value = torch.stack([loss.weight * loss.mean for loss in losses]).sum()
    return value, *torch.autograd.grad(value, objective.parameters())


@contextmanager
def buffers_kept(algorithm: Algorithm) -> Iterator[None]:
    """Undoes what cutting minibatches may do to a method's running statistics."""
    before = [buffer.clone() for buffer in algorithm.buffers()]
    yield
    for buffer, kept in zip(algorithm.buffers(), before, strict=True):
        buffer.copy_(kept)


class Recall(Env):
    """Each agent alone sees a cue, for the first `cue_steps`, and must name it on the third."""

    benchmark = task = "recall"
    spec = EnvSpec(
        2, obs_dim=4, state_dim=10, episode_limit=3, action_names=tuple("abc"), movement_actions=()
    )

    def __init__(self, cue_steps: int) -> None:
        self._cue_steps = cue_steps

    def reset(self, seeds: Sequence[int]) -> View:
        self._cues = np.array([np.random.default_rng(seed).integers(3, size=2) for seed in seeds])
        self._time = 0
        return self._view(np.arange(len(seeds)))

    def step(self, slots: np.ndarray, actions: np.ndarray) -> Step:
        self._time += 1
        right, last = (actions == self._cues[slots]).mean(1), self._time == 3
        status = np.where(right == 1, WON, LOST) if last else np.full(len(slots), RUNNING)
        return Step(self._view(slots), right * last, status.astype(np.int8))

    def _view(self, slots: np.ndarray) -> View:
        view, cues = View.blank(self.spec, len(slots)), np.eye(3)[self._cues[slots]]
        view.obs[..., :3], view.obs[..., 3] = cues * (self._time < self._cue_steps), self._time == 2
        view.state[:, :6], view.state[:, 6 + self._time] = cues.reshape(-1, 6), 1
        view.available[:] = True
        return view
