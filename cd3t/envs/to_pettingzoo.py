"""One of our environments behind PettingZoo's parallel interface."""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from cd3t.envs.base import LOST, RUNNING, WON, Env, View


class AsPettingZoo(ParallelEnv):
    """Every agent gets the team's reward, and all stay until the episode ends."""

    def __init__(self, env: Env) -> None:
        self.env, spec = env, env.spec
        self.metadata = {"name": f"{env.benchmark}/{env.task}", "render_modes": []}
        self.possible_agents = [f"agent_{i}" for i in range(spec.n_agents)]
        self.agents: list[str] = []
        self.state_space = spaces.Box(-np.inf, np.inf, (spec.state_dim,))
        self.action_spaces = {
            name: spaces.Discrete(spec.n_actions) for name in self.possible_agents
        }
        self.observation_spaces = {
            name: spaces.Dict(
                observation=spaces.Box(-np.inf, np.inf, (spec.obs_dim,)),
                action_mask=spaces.MultiBinary(spec.n_actions),
            )
            for name in self.possible_agents
        }
        self._seeds = np.random.default_rng()

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        if seed is not None:
            self._seeds = np.random.default_rng(seed)
        self.agents = list(self.possible_agents)
        view = self.env.reset([int(self._seeds.integers(2**63))])
        return self._observe(view), {name: {} for name in self.agents}

    def step(self, actions: dict[str, Any]) -> tuple[dict, dict, dict, dict, dict]:
        if not self.agents:
            raise RuntimeError("No episode is running: call reset first.")
        for name, available in zip(self.agents, self._view.available[0], strict=True):
            if not (0 <= actions[name] < len(available) and available[actions[name]]):
                raise ValueError(f"Action {actions[name]} is not available to {name}.")
        joint_action = np.array([[actions[name] for name in self.agents]], np.int64)
        view, (reward,), (status,) = self.env.step(np.array([0]), joint_action)
        names, decided = self.agents, status in (WON, LOST)
        self.agents = names if status == RUNNING else []
        return (
            self._observe(view),
            dict.fromkeys(names, float(reward)),
            dict.fromkeys(names, decided),
            dict.fromkeys(names, not decided and not self.agents),
            {name: {"is_success": bool(status == WON)} for name in names},
        )

    def _observe(self, view: View) -> dict:
        self._view = view
        return {
            name: {
                "observation": view.obs[0, i],
                "action_mask": view.available[0, i].astype(np.int8),
            }
            for i, name in enumerate(self.possible_agents)
        }

    def state(self) -> np.ndarray:
        return self._view.state[0]

    def close(self) -> None:
        self.env.close()
