"""Environments, all behind one batched interface."""

from functools import partial
from typing import Any

from pydantic import ValidationError

from cd3t.envs.base import Env
from cd3t.errors import UserError, invalid


def resolve_engine(env: str, engine: str) -> str:
    return "builtin" if engine == "auto" else engine


def make_env(env: str, map_name: str, *, engine: str = "auto", workers: int = 1, seed: int = 0, **options: Any) -> Env:
    if env != "lbf":
        from cd3t.envs.starcraft.scenario import named_scenario
        from cd3t.envs.starcraft.sim.env import Simulator
        return Simulator(named_scenario(env, map_name), map_name, seed)
    from cd3t.envs.foraging.builtin import Foraging
    from cd3t.envs.foraging.task import ForagingTask
    task = ForagingTask(**options)
    if engine == "official":
        from cd3t.envs.foraging.official import OfficialForaging
        from cd3t.envs.games import LocalGames
        return LocalGames(partial(OfficialForaging, task))
    return Foraging(task)
