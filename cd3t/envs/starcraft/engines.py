"""Builds a StarCraft task on the simulator or on the real game."""

from functools import partial
from pathlib import Path

from pydantic import field_validator

from cd3t.envs.base import Env
from cd3t.envs.starcraft import installation
from cd3t.envs.starcraft.official import StarCraft
from cd3t.envs.starcraft.scenario import OwnScenario, Scenario, named_scenario, read_scenario
from cd3t.envs.workers import WorkerGames
from cd3t.errors import UserError
from cd3t.validation import Positive, Settings


class StarCraftOptions(Settings):
    sort_enemies: bool = False
    heuristic: bool = False  # the allies follow SMAC's nearest-enemy script, whatever they are told
    ignore_recovery: bool = False  # no pay when enemies heal or regain shields, as in SMACv2
    scenario: OwnScenario | None = None
    timeout: Positive = 300

    @field_validator("scenario", mode="before")
    @classmethod
    def _read_a_file(cls, scenario: object) -> object:
        return read_scenario(Path(scenario)) if isinstance(scenario, str | Path) else scenario


def make_starcraft(
    family: str, name: str, engine: str, workers: int, seed: int, options: StarCraftOptions
) -> Env:
    scenario: Scenario
    if options.scenario is None:
        scenario = named_scenario(family, name)
    elif (family, engine) == ("smac", "builtin"):
        scenario, name = options.scenario, f"custom:{options.scenario.name}"
    else:
        raise UserError("env.scenario runs on the simulator alone: use env=smac engine=builtin.")
    changes = options.sort_enemies, options.heuristic, options.ignore_recovery
    arguments = scenario, name, seed, *changes
    if engine == "builtin":
        from cd3t.envs.starcraft.sim.env import Simulator

        return Simulator(*arguments)

    game_fault = installation.game_fault() or installation.map_fault(family, name)
    if faults := [fault for fault in (installation.package_fault(family), game_fault) if fault]:
        raise UserError(
            "\n  ".join(["engine=official needs the real game, which is not set up:", *faults])
            + "\nengine=builtin runs the simulator instead."
        )
    make_game = partial(StarCraft, *arguments)
    return WorkerGames(make_game, scenario.spec(), family, name, workers, options.timeout)
