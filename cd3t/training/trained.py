"""A trained policy outside the training loop."""

from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from cd3t.algorithms.base import Algorithm
from cd3t.data.policy import Exploration, Memory, Situation
from cd3t.envs.base import EnvSpec
from cd3t.errors import UserError
from cd3t.training.build import build_algorithm, build_env
from cd3t.training.folder import RunFolder
from cd3t.training.tensor_files import load_weights


def load_algorithm(folder: RunFolder, spec: EnvSpec, checkpoint: str) -> Algorithm:
    files = {"final": folder.policy, "best": folder.best_policy}
    if checkpoint not in files:
        raise UserError(f"checkpoint={checkpoint!r} is not one of final, best.")
    algorithm = build_algorithm(folder.read_config(), spec)
    load_weights(algorithm, files[checkpoint])
    return algorithm


class Agent:
    """One agent for one episode. It remembers only its own observations and actions."""

    def __init__(self, algorithm: Algorithm, spec: EnvSpec, index: int, seed: int) -> None:
        self._algorithm, self._spec, self._index = algorithm, spec, index
        self._generator = torch.Generator().manual_seed(seed)
        self._memory: Memory = {}
        self._action, self._time = torch.full((1, spec.n_agents), -1), 0
        self.subtask: int | None = None  # of the latest action, if the method has subtasks

    @torch.inference_mode()
    def act(self, obs: ArrayLike, available: ArrayLike | None = None) -> int:
        """The greedy action. Call it at every step, also when there is only one action to take."""
        spec, own = self._spec, np.asarray(obs, np.float32).ravel()
        mask = np.ones(spec.n_actions, bool) if available is None else np.asarray(available, bool)
        if own.shape != (spec.obs_dim,) or mask.shape != (spec.n_actions,) or not mask.any():
            raise ValueError(
                f"An agent takes {spec.obs_dim} observed values and a mask of {spec.n_actions} "
                f"actions with one or more available, not {own.size} and {mask.tolist()}."
            )
        # The teammates' places are blank. No method lets them sway this agent's choice.
        team_obs = torch.zeros(1, spec.n_agents, spec.obs_dim)
        team_mask = torch.ones(1, spec.n_agents, spec.n_actions, dtype=torch.bool)
        team_obs[0, self._index], team_mask[0, self._index] = torch.tensor(own), torch.tensor(mask)
        noise = torch.rand(1, spec.n_agents, self._algorithm.noise_width, generator=self._generator)
        situation = Situation(team_obs, team_mask, self._action, self._time)
        decision = self._algorithm.act(situation, self._memory, Exploration(0.0, noise, True))
        self._action, self._memory, self._time = decision.action, decision.memory, self._time + 1
        self.subtask = None if decision.subtask is None else int(decision.subtask[0, self._index])
        return int(decision.action[0, self._index])


class TrainedPolicy:
    def __init__(self, algorithm: Algorithm, spec: EnvSpec) -> None:
        self.algorithm, self.spec = algorithm, spec

    @classmethod
    def load(cls, run: Path, checkpoint: str) -> Self:
        folder = RunFolder(run)
        config = folder.read_config()
        # Both engines have the same sizes, and the builtin one needs no game.
        engine = "auto" if config.env.name == "pettingzoo" else "builtin"
        with build_env(config.model_copy(update={"engine": engine})) as env:
            return cls(load_algorithm(folder, env.spec, checkpoint), env.spec)

    def agent(self, index: int, seed: int = 0) -> Agent:
        """Agent `index` at the start of an episode. `seed` is for a method that samples."""
        if not 0 <= index < self.spec.n_agents:
            raise ValueError(f"The agents are 0 to {self.spec.n_agents - 1}, not {index}.")
        return Agent(self.algorithm, self.spec, index, seed)
