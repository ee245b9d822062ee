"""The real game, through oxwhirl's `smac` and `smacv2` packages.

The two cannot share a process, so each is imported only by the worker that needs it.
"""

import random
from importlib.metadata import version
from typing import Any

import numpy as np

from cd3t.envs.base import LOST, RUNNING, TIMED_OUT, WON
from cd3t.envs.games import Frame, Game
from cd3t.envs.starcraft.catalogue import MAP_SIZE
from cd3t.envs.starcraft.installation import game_builds
from cd3t.envs.starcraft.scenario import DrawnScenario, Scenario


class StarCraft(Game):
    def __init__(
        self,
        scenario: Scenario,
        task: str,
        seed: int,
        sort_enemies: bool,
        heuristic: bool,
        ignore_recovery: bool,
    ) -> None:
        self.spec, self.benchmark, self.task = scenario.spec(), scenario.family, task
        self._scenario, self._sort_enemies, self._heuristic = scenario, sort_enemies, heuristic
        self._ignore_recovery = ignore_recovery
        # The packages' own scale grows with each failed first spawn, and in SMACv2 it differs from
        # one game to the next. So they give raw rewards, and all games share this scale.
        self._reward_scale = scenario.reward_scale(seed)
        self._env: Any = None

    def _open(self, seed: int) -> Any:
        options = {
            "seed": seed % 2**31,
            "reward_scale": False,
            "continuing_episode": True,  # its only effect is to mark time-outs in `info`
            "heuristic_ai": self._heuristic,
        }
        if self._ignore_recovery:  # the reward keeps its sign, and the allies' losses weigh nothing
            options |= {"reward_only_positive": False, "reward_negative_scale": 0}
        if not isinstance(self._scenario, DrawnScenario):
            from smac.env import StarCraft2Env

            return StarCraft2Env(map_name=self.task, **options)
        from smacv2.env import StarCraftCapabilityEnvWrapper

        return StarCraftCapabilityEnvWrapper(**_shipped_config(self._scenario), **options)

    def reset(self, seed: int) -> Frame:
        self._env = self._env or self._open(seed)
        if self.benchmark == "smacv2":
            _seed_smacv2(self._env, seed)
        self._env.reset()
        if self._sort_enemies:
            _sort_enemies(getattr(self._env, "env", self._env))
        return self._frame()

    def step(self, actions: np.ndarray) -> Frame:
        reward, ended, info = self._env.step(actions.tolist())
        frame = self._frame()._replace(reward=max(reward, 0) * self._reward_scale)
        if not ended:
            return frame._replace(status=RUNNING)
        lost = TIMED_OUT if info.get("episode_limit") else LOST
        return frame._replace(status=WON if info["battle_won"] else lost)

    def _frame(self) -> Frame:
        if self._env.force_restarts:
            # The package has relaunched the game, and would pass the episode off as a loss.
            raise ConnectionError("the connection to StarCraft II was lost")
        return Frame(
            np.array(self._env.get_obs()),
            self._env.get_state(),
            np.array(self._env.get_avail_actions()),
        )

    def save_replay(self, folder: str) -> None:
        env = getattr(self._env, "env", self._env)
        env.replay_dir = folder  # an absolute path takes the place of the game's own folder
        env.save_replay()

    def versions(self) -> dict[str, str]:
        return {self.benchmark: version(self.benchmark), "game_build": str(game_builds()[-1])}

    def close(self) -> None:
        if self._env:
            self._env.close()


def _shipped_config(scenario: DrawnScenario) -> dict[str, Any]:
    """The values in which SMACv2's own configs differ from its constructor's defaults."""
    return {
        "map_name": f"10gen_{scenario.race}",
        "obs_own_pos": True,
        "use_unit_ranges": True,
        "min_attack_range": 2,
        "capability_config": {
            "n_units": scenario.n_allies,
            "n_enemies": scenario.n_enemies,
            "team_gen": {
                "dist_type": "weighted_teams",
                "unit_types": list(scenario.odds),
                "weights": list(scenario.odds.values()),
                "exception_unit_types": [scenario.support],
                "observe": True,
            },
            "start_positions": {
                "dist_type": "surrounded_and_reflect",
                "p": 0.5,
                "map_x": MAP_SIZE,
                "map_y": MAP_SIZE,
            },
        },
    }


def _seed_smacv2(env: Any, seed: int) -> None:
    """SMACv2 ignores its seed: its nested samplers use their own generators, or global ones."""
    from smacv2.env.starcraft2.distributions import Distribution

    rng = np.random.default_rng(seed)
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    samplers = list(env.env_key_to_distribution_map.values())
    for sampler in samplers:
        sampler.rng = rng
        samplers += [part for part in vars(sampler).values() if isinstance(part, Distribution)]


def _sort_enemies(env: Any) -> None:
    units = env.enemies
    order = sorted(units, key=lambda i: (units[i].unit_type, units[i].pos.x, units[i].pos.y))
    env.enemies = {place: units[i] for place, i in enumerate(order)}
    if hasattr(env, "enemy_tags"):  # SMACv2's table of who has spotted each enemy
        env.obs_enemies, env.enemy_tags = env.obs_enemies[order], [env.enemy_tags[i] for i in order]
