"""A cooperative PettingZoo parallel environment as a game."""

from importlib.metadata import version
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from hydra.utils import get_object
from pettingzoo import ParallelEnv

from cd3t.envs.base import LOST, RUNNING, TIMED_OUT, WON, EnvSpec
from cd3t.envs.games import Frame, Game
from cd3t.errors import UserError
from cd3t.validation import Count, Settings


class PettingZooTask(Settings):
    factory: str  # the dotted name of a function that returns the environment
    args: dict[str, Any] = {}
    episode_limit: Count = 1000
    team_reward: Literal["sum", "mean"] = "sum"
    interactions: list[int] = []  # the actions that are not movement


class PettingZooGame(Game):
    """Pads agents' observations and actions to one size. An absent agent has action 0 alone."""

    benchmark = "pettingzoo"

    def __init__(self, task: PettingZooTask) -> None:
        self._settings, self.task = task, task.factory.removesuffix(".parallel_env")
        try:
            self._env = get_object(task.factory)(**task.args)
        except (ImportError, AttributeError, TypeError, ValueError) as error:
            raise UserError(f"env.factory={task.factory} cannot be called: {error}") from error
        if not isinstance(self._env, ParallelEnv):
            raise UserError(
                f"env.factory={task.factory} must return a PettingZoo ParallelEnv, "
                f"not {type(self._env).__name__}. Most modules offer `parallel_env`."
            )
        self._agents = list(self._env.possible_agents)
        self._action_spaces = [self._discrete_actions(agent) for agent in self._agents]
        self._obs_spaces = [_unmasked(self._env.observation_space(agent)) for agent in self._agents]
        self._has_state = getattr(self._env, "state_space", None) is not None

        n_actions = max(int(space.n) for space in self._action_spaces)
        if unknown := set(task.interactions) - set(range(n_actions)):
            raise UserError(f"env.interactions has {unknown}, but actions end at {n_actions - 1}.")
        obs_dim = max(map(spaces.flatdim, self._obs_spaces))
        joined_dim = len(self._agents) * obs_dim
        self.spec = EnvSpec(
            n_agents=len(self._agents),
            obs_dim=obs_dim,
            state_dim=spaces.flatdim(self._env.state_space) if self._has_state else joined_dim,
            episode_limit=task.episode_limit,
            action_names=tuple(f"action {index}" for index in range(n_actions)),
            movement_actions=tuple(i for i in range(n_actions) if i not in task.interactions),
        )

    def _discrete_actions(self, agent: Any) -> spaces.Discrete:
        space = self._env.action_space(agent)
        if not isinstance(space, spaces.Discrete):
            raise UserError(f"These methods need Discrete actions, but {agent} has {space}.")
        return space

    def reset(self, seed: int) -> Frame:
        self._time = 0
        return self._frame(*self._env.reset(seed=seed % 2**32))

    def step(self, actions: np.ndarray) -> Frame:
        joint_action = {
            agent: int(space.start + action)
            for agent, space, action in zip(self._agents, self._action_spaces, actions, strict=True)
            if agent in self._env.agents
        }
        observations, rewards, terminations, _, infos = self._env.step(joint_action)
        self._time += 1
        if self._env.agents and self._time < self.spec.episode_limit:
            status = RUNNING
        elif any(infos.get(agent, {}).get("is_success") for agent in self._agents):
            status = WON
        else:
            status = LOST if all(terminations.values()) else TIMED_OUT
        sharers = len(rewards) if self._settings.team_reward == "mean" else 1
        reward = float(sum(rewards.values())) / sharers
        return self._frame(observations, infos)._replace(reward=reward, status=status)

    def _frame(self, observations: dict, infos: dict) -> Frame:
        obs = np.zeros((self.spec.n_agents, self.spec.obs_dim), np.float32)
        available = np.zeros((self.spec.n_agents, self.spec.n_actions), bool)
        for i, agent in enumerate(self._agents):
            if agent not in observations:
                continue
            seen, mask = observations[agent], infos.get(agent, {}).get("action_mask", True)
            if isinstance(seen, dict):
                mask = seen.get("action_mask", mask)
            features = np.asarray(spaces.flatten(self._obs_spaces[i], seen))
            obs[i, : len(features)] = features
            available[i, : self._action_spaces[i].n] = mask
        available[:, 0] |= ~available.any(1)
        state = spaces.flatten(self._env.state_space, self._env.state()) if self._has_state else obs
        return Frame(obs, np.asarray(state).ravel(), available)

    def versions(self) -> dict[str, str]:
        return {"pettingzoo": version("pettingzoo")}

    def close(self) -> None:
        self._env.close()


def _unmasked(space: spaces.Space) -> spaces.Space:
    if not isinstance(space, spaces.Dict):
        return space
    return spaces.Dict({key: part for key, part in space.items() if key != "action_mask"})
