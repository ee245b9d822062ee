"""The data files: units, terrain, SMAC's maps and SMACv2's races."""

import functools
from pathlib import Path
from typing import Any

import yaml

MAP_SIZE = 32


@functools.cache
def catalogue(name: str) -> dict[str, Any]:
    return yaml.safe_load((Path(__file__).parent / "data" / f"{name}.yaml").read_bytes())


def has_shields(types: list[str]) -> bool:
    return any("shield" in catalogue("units")[name] for name in types)


def heals(name: str) -> bool:
    return catalogue("units")[name]["weapon"].get("effect") == "heal"
