"""Plays one episode, and keeps what a replay shows of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from cd3t.algorithms.base import Algorithm
from cd3t.data.collector import Collector
from cd3t.data.episodes import Episodes
from cd3t.data.policy import Policy
from cd3t.envs.base import Env, Scene, Step, View
from cd3t.nets.mixers import Mixer


class Watched(NamedTuple):
    title: str
    scenes: list[Scene]  # before each step and after the last; none if the environment cannot draw
    acting: np.ndarray  # [steps, agents]
    subtask: np.ndarray | None  # [steps, agents]
    subtask_names: list[str]
    credit: np.ndarray | None  # [steps, agents]
    won: bool


class _Camera(Env):
    def __init__(self, env: Env) -> None:
        self._env, self.spec = env, env.spec
        self.scenes: list[Scene | None] = []

    def reset(self, seeds: Sequence[int]) -> View:
        view = self._env.reset(seeds)
        self.scenes = [self._env.scene(0)]
        return view

    def step(self, slots: np.ndarray, actions: np.ndarray) -> Step:
        step = self._env.step(slots, actions)
        self.scenes.append(self._env.scene(0))
        return step


def watch(env: Env, policy: Policy, seed: int) -> Watched:
    camera = _Camera(env)
    columns, scores = Collector(camera, policy).collect([seed], epsilon=None)
    batch, names, credit = Episodes.join([columns]), [], None
    if isinstance(policy, Algorithm):
        names, credit = _subtask_names(policy, env), credits(policy, batch)
    return Watched(
        title=f"{env.benchmark} {env.task}",
        scenes=[scene for scene in camera.scenes if scene],
        acting=batch.acting[:-1].numpy(),
        subtask=columns["subtask"][:-1] if names else None,
        subtask_names=names,
        credit=credit,
        won=bool(scores.won[0]),
    )


def _subtask_names(algorithm: Algorithm, env: Env) -> list[str]:
    """Each subtask by its actions, with all of those that share a verb as one."""
    if not (found := algorithm.findings().get("subtasks")):
        return [f"subtask {number}" for number in range(algorithm.unnamed_subtasks)]
    verbs = [name.split()[0] for name in env.spec.action_names]
    names = []
    for number, actions in enumerate(found["actions"]):
        moves = set(env.spec.movement_actions)
        words = ["move"] if moves and moves <= set(actions) else []
        words += dict.fromkeys(verbs[each] for each in actions if not words or each not in moves)
        names.append(f"{number}: {', '.join(words)}")
    return names


def credits(algorithm: Algorithm, batch: Episodes) -> np.ndarray | None:
    """∂Q_tot / ∂Q_i at the actions taken, from the last mixer that the method's TD loss calls."""
    calls: list[tuple[torch.Tensor, torch.Tensor]] = []

    def note(_: Any, arguments: tuple, joint_value: torch.Tensor) -> None:
        if joint_value.requires_grad:
            calls.append((arguments[0].q, joint_value))

    mixers = [part for part in algorithm.modules() if isinstance(part, Mixer)]
    hooks = [mixer.register_forward_hook(note) for mixer in mixers]
    try:
        if mixers and (td := algorithm.objectives().get("td")):
            td.losses(batch, torch.Generator().manual_seed(0))
    finally:
        for hook in hooks:
            hook.remove()
    if not calls:
        return None
    q, joint_value = calls[-1]
    return torch.autograd.grad(joint_value.sum(), q)[0][:-1].numpy()
