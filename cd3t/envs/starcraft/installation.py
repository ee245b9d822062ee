"""Finds oxwhirl's packages, the game and its maps, without importing or starting any of them."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

FAMILIES = ("smac", "smacv2")
PAPER_BUILD = 75689  # StarCraft II 4.10
INSTALL = "`pip install uv && uv pip install -e '.[starcraft]'` in the cd3t checkout"


def has_package(family: str) -> bool:
    """Whether the package of that name is oxwhirl's."""
    spec = find_spec(family)
    folders = (spec.submodule_search_locations or []) if spec else []
    return any((Path(folder) / "env" / "starcraft2").is_dir() for folder in folders)


def game_folder() -> Path:
    """Where pysc2 looks for the game."""
    default = "/Applications/StarCraft II" if sys.platform == "darwin" else "~/StarCraftII"
    return Path(os.environ.get("SC2PATH", default)).expanduser()


def game_builds() -> list[int]:
    """The installed builds, oldest first. pysc2 runs the newest."""
    names = (path.name.removeprefix("Base") for path in game_folder().glob("Versions/Base*"))
    return sorted(int(name) for name in names if name.isdecimal())


def is_intended() -> bool:
    """Any sign of the real game means that the user wants it, even if its set-up is broken."""
    return any(map(has_package, FAMILIES)) or "SC2PATH" in os.environ or game_folder().exists()


def package_fault(family: str) -> str | None:
    if has_package(family):
        return None
    if find_spec(family):
        return (
            f"The installed `{family}` is not oxwhirl's (PyPI's `smac` is an unrelated optimiser). "
            f"Run `pip uninstall {family}`, then {INSTALL}."
        )
    return f"oxwhirl's `{family}` package is not installed. Run {INSTALL}."


def game_fault() -> str | None:
    if game_builds():
        return None
    return f"StarCraft II is not in {game_folder()}. Install it, and set SC2PATH to its folder."


def map_fault(family: str, name: str) -> str | None:
    file = "32x32_flat" if family == "smacv2" else name
    path = game_folder() / "Maps" / "SMAC_Maps" / f"{file}.SC2Map"
    if path.is_file():
        return None
    return (
        f"{path} is missing. Copy the SMAC_Maps folder of oxwhirl/{family} into {path.parents[1]}."
    )
