"""The data files: units, terrain, SMAC's maps and SMACv2's races."""

import functools
from pathlib import Path
from typing import Any

import yaml

MAP_SIZE = 32
KILL_REWARD, WIN_REWARD, FULL_RETURN = 10, 200, 20


@functools.cache
def catalogue(name: str) -> dict[str, Any]:
    return yaml.safe_load((Path(__file__).parent / "data" / f"{name}.yaml").read_bytes())


def has_shields(types: list[str]) -> bool:
    return any("shield" in catalogue("units")[name] for name in types)


def reward_scale(enemy_types: list[str]) -> float:
    """SMAC's scale, which makes a win over these enemies worth 20 if they regain nothing."""
    units = [catalogue("units")[name] for name in enemy_types]
    worth = sum(unit["life"] + unit.get("shield", 0) + KILL_REWARD for unit in units)
    return FULL_RETURN / (worth + WIN_REWARD)


def heals(name: str) -> bool:
    return catalogue("units")[name]["weapon"].get("effect") == "heal"
