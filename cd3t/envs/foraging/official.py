"""The `lbforaging` package as a game."""

from importlib.metadata import version

import numpy as np
from lbforaging.foraging import ForagingEnv

from cd3t.envs.base import RUNNING, TIMED_OUT, WON
from cd3t.envs.foraging.task import BENCHMARK, ForagingTask
from cd3t.envs.games import Frame, Game


class OfficialForaging(Game):
    benchmark = BENCHMARK

    def __init__(self, task: ForagingTask) -> None:
        self.spec, self.task = task.spec, task.name
        self._step_penalty = task.step_penalty
        self.env = ForagingEnv(
            players=task.players,
            min_player_level=1,
            max_player_level=task.max_player_level,
            min_food_level=1,
            max_food_level=None,
            field_size=(task.size, task.size),
            max_num_food=task.foods,
            sight=task.sight,
            max_episode_steps=task.episode_limit,
            force_coop=task.force_coop,
        )

    def reset(self, seed: int) -> Frame:
        # The package keeps new players off the cells where the last episode's players ended,
        # which would let one policy's play change the next episode's start.
        for player in self.env.players:
            player.position = None
        obs, _ = self.env.reset(seed=seed)
        return self._frame(obs)

    def step(self, actions: np.ndarray) -> Frame:
        obs, rewards, ended, _, _ = self.env.step(actions)
        status = WON if not self.env.field.any() else TIMED_OUT if ended else RUNNING
        return self._frame(obs)._replace(reward=sum(rewards) - self._step_penalty, status=status)

    def _frame(self, obs: tuple[np.ndarray, ...]) -> Frame:
        available = np.zeros((self.spec.n_agents, self.spec.n_actions), bool)
        for row, player in zip(available, self.env.players, strict=True):
            # The public `get_valid_actions` lists every joint action, which is exponential.
            row[[action.value for action in self.env._valid_actions[player]]] = True
        return Frame(np.stack(obs), np.concatenate(obs), available)

    def versions(self) -> dict[str, str]:
        return {"lbforaging": version("lbforaging")}
