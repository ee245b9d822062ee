"""Environments, all behind one batched interface. Each family is imported only when it is used."""

import re
from functools import partial
from typing import Any

from pydantic import ValidationError

from cd3t.envs.base import Env
from cd3t.envs.games import LocalGames
from cd3t.envs.starcraft import installation
from cd3t.errors import UserError, invalid


def resolve_engine(env: str, engine: str) -> str:
    if engine not in ("auto", "builtin", "official"):
        raise UserError(f"engine={engine} is not one of auto, builtin, official.")
    if env == "pettingzoo":
        if engine == "builtin":
            raise UserError("env=pettingzoo has no builtin engine.")
        return "official"
    if engine != "auto":
        return engine
    return "official" if env in installation.FAMILIES and installation.is_intended() else "builtin"


def make_env(
    env: str,
    map_name: str = "",
    *,
    engine: str = "auto",
    workers: int = 1,
    seed: int = 0,
    **options: Any,
) -> Env:
    """`options` are the keys under `env` in the config. `seed` sets SMACv2's reward scale alone."""
    engine = resolve_engine(env, engine)
    try:
        if env == "lbf":
            return _make_foraging(map_name, engine, options)
        if env == "pettingzoo":
            from cd3t.envs.from_pettingzoo import PettingZooGame, PettingZooTask

            return LocalGames(partial(PettingZooGame, PettingZooTask(**options)))
        if env in installation.FAMILIES:
            from cd3t.envs.starcraft.engines import StarCraftOptions, make_starcraft

            return make_starcraft(env, map_name, engine, workers, seed, StarCraftOptions(**options))
    except ValidationError as error:
        raise invalid(error, f"settings for env={env}", prefix="env.") from error
    raise UserError(f"env={env} is not one of smac, smacv2, lbf, pettingzoo.")


def _make_foraging(map_name: str, engine: str, options: dict[str, Any]) -> Env:
    from cd3t.envs.foraging.task import ForagingTask

    sizes = re.fullmatch(r"(?P<players>\d+)p(?P<foods>\d+)f", map_name)
    if not sizes:
        raise UserError(f"env=lbf has no map {map_name!r}. Its maps are named like 4p2f.")
    given = {key: value for key, value in options.items() if value is not None}
    task = ForagingTask.model_validate(sizes.groupdict() | given)
    if engine == "official":
        from cd3t.envs.foraging.official import OfficialForaging

        return LocalGames(partial(OfficialForaging, task))
    from cd3t.envs.foraging.builtin import Foraging

    return Foraging(task)
