"""Battle scenarios: who fights whom and where, and the sizes that follow."""

import re
from abc import abstractmethod
from pathlib import Path
from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np
import yaml
from pydantic import AfterValidator, Field, ValidationError, model_validator

from cd3t.envs.base import EnvSpec
from cd3t.envs.starcraft.catalogue import MAP_SIZE, catalogue, has_shields, heals, reward_scale
from cd3t.envs.starcraft.entities import battle_entities
from cd3t.errors import UserError, invalid
from cd3t.validation import Count, Settings

MOVEMENT_ACTIONS = ("no-op", "stop", "north", "south", "east", "west")
LARGEST_ARMY = 200


def _known(kind: str, name: str) -> str:
    if name not in catalogue(kind):
        raise ValueError(f"{name!r} is not among the {kind}: {', '.join(catalogue(kind))}")
    return name


def _drawn_terrain(text: str) -> str:
    rows = text.split()
    if len(rows) == 1:
        return _known("terrain", rows[0])
    if {len(rows), *map(len, rows)} != {MAP_SIZE} or set("".join(rows)) - set(".#="):
        raise ValueError(f"a drawn terrain is {MAP_SIZE} rows of {MAP_SIZE} characters from .#=")
    return text


UnitName = Annotated[str, AfterValidator(lambda name: _known("units", name))]
Coordinate = Annotated[float, Field(ge=0, lt=MAP_SIZE)]
Point = tuple[Coordinate, Coordinate]


class Lineup(NamedTuple):
    """One episode's units, allies first, in the order in which they are created."""

    types: list[str]
    points: np.ndarray  # [units, 2]; units that share a point are spread around it
    goal: np.ndarray | None  # where the enemy attack-moves to


class Scenario(Settings):
    """What the simulator and SMAC's observation layout need to know of a battle."""

    family: ClassVar[str]  # whose rules apply: smac or smacv2
    terrain: Annotated[str, AfterValidator(_drawn_terrain)] = "open"
    episode_limit: Annotated[int, Field(gt=0, le=100_000)]
    hunt: bool = False  # an enemy without an order goes for the nearest ally, however far

    @abstractmethod
    def army_sizes(self) -> tuple[int, int]: ...

    @abstractmethod
    def army_types(self) -> tuple[list[str], list[str]]:
        """The types that each side may field, in the order of their one-hot columns."""

    @abstractmethod
    def lineup(self, rng: np.random.Generator) -> Lineup: ...

    def reward_scale(self, seed: int) -> float:
        """As in SMACv2, one drawn team sets the scale for a whole run."""
        return reward_scale(self.lineup(np.random.default_rng(seed)).types[self.army_sizes()[0] :])

    def type_columns(self) -> int:
        most = max(map(len, self.army_types()))
        return most if most > 1 else 0

    def spec(self) -> EnvSpec:
        allies, enemies = self.army_sizes()
        ally_shields, enemy_shields = map(has_shields, self.army_types())
        ally_extra, enemy_extra = (
            each + self.type_columns() for each in (ally_shields, enemy_shields)
        )
        own = 1 + ally_extra + (2 if self.family == "smacv2" else 0)
        actions = MOVEMENT_ACTIONS + tuple(f"attack {enemy}" for enemy in range(enemies))
        return EnvSpec(
            n_agents=allies,
            obs_dim=4 + enemies * (5 + enemy_extra) + (allies - 1) * (5 + ally_extra) + own,
            state_dim=allies * (4 + ally_extra + len(actions)) + enemies * (3 + enemy_extra),
            episode_limit=self.episode_limit,
            action_names=actions,
            movement_actions=tuple(range(len(MOVEMENT_ACTIONS))),
            unit_dim=4 + ally_extra,
            entities=battle_entities(
                allies, enemies, ally_shields, enemy_shields, self.type_columns(), own
            )._replace(healers=any(map(heals, self.army_types()[0]))),
        )


class Group(Settings):
    at: Point
    units: Annotated[
        dict[UnitName, Annotated[int, Field(gt=0, le=LARGEST_ARMY)]], Field(min_length=1)
    ]


Army = Annotated[list[Group], Field(min_length=1)]


def _roster(army: list[Group]) -> list[tuple[str, Point]]:
    return [(name, group.at) for group in army for name, n in group.units.items() for _ in range(n)]


class FixedScenario(Scenario):
    """A SMAC map, or a user's own."""

    family = "smac"
    allies: Army
    enemies: Army
    # One point, or two for a random point between them. With none, the enemy holds its ground.
    attack_move: Annotated[list[Point], Field(max_length=2)] = []
    enemy_type_order: list[UnitName] | None = None  # alphabetical by default

    @model_validator(mode="after")
    def _can_be_played(self) -> Self:
        (allies, enemies), (ally_types, enemy_types) = self.army_sizes(), self.army_types()
        if max(allies, enemies) > LARGEST_ARMY:
            raise ValueError(f"a side can have at most {LARGEST_ARMY} units")
        if all(map(heals, ally_types)) or all(map(heals, enemy_types)):
            raise ValueError("each side needs a unit that can fight")
        if any(map(heals, ally_types)) and allies > enemies:
            raise ValueError("healing uses the attack actions, so it needs an enemy for each ally")
        if sorted(enemy_types) != sorted({name for name, _ in _roster(self.enemies)}):
            raise ValueError("enemy_type_order must list each of the enemy's types once")
        if self.hunt and self.attack_move:
            raise ValueError("the enemy takes one order: hunt or attack_move")
        return self

    def army_sizes(self) -> tuple[int, int]:
        return len(_roster(self.allies)), len(_roster(self.enemies))

    def army_types(self) -> tuple[list[str], list[str]]:
        allies, enemies = (
            sorted({name for group in army for name in group.units})
            for army in (self.allies, self.enemies)
        )
        return allies, self.enemy_type_order or enemies

    def lineup(self, rng: np.random.Generator) -> Lineup:
        types, points = zip(*_roster(self.allies), *_roster(self.enemies), strict=True)
        goal = None
        if self.attack_move:
            first, last = np.array(self.attack_move[0]), np.array(self.attack_move[-1])
            goal = first + rng.random() * (last - first)
        return Lineup(list(types), np.array(points), goal)


class DrawnScenario(Scenario):
    """A SMACv2 scenario, whose teams and starts are drawn for each episode."""

    family = "smacv2"
    episode_limit: Count = 200
    hunt: bool = True
    race: str
    odds: dict[UnitName, float]
    support: UnitName | None = None
    n_allies: Count
    n_enemies: Count

    def army_sizes(self) -> tuple[int, int]:
        return self.n_allies, self.n_enemies

    def army_types(self) -> tuple[list[str], list[str]]:
        return list(self.odds), list(self.odds)

    def lineup(self, rng: np.random.Generator) -> Lineup:
        allies = self._team(self.n_allies, rng)
        extras = self._team(self.n_enemies - self.n_allies, rng)
        points = self._reflected(rng) if rng.random() < 0.5 else self._surrounded(rng)
        return Lineup(allies + allies + extras, points, None)

    def _team(self, size: int, rng: np.random.Generator) -> list[str]:
        while True:
            team = rng.choice(list(self.odds), size, p=list(self.odds.values())).tolist()
            if set(team) != {self.support}:
                return team

    def _reflected(self, rng: np.random.Generator) -> np.ndarray:
        middle = MAP_SIZE / 2
        allies = rng.uniform((0, 0), (middle - 1, MAP_SIZE), (self.n_allies, 2))
        extras = rng.uniform((middle, 0), MAP_SIZE, (self.n_enemies - self.n_allies, 2))
        return np.concatenate([allies, (MAP_SIZE, 0) + allies * (-1, 1), extras])

    def _surrounded(self, rng: np.random.Generator) -> np.ndarray:
        middle, groups = MAP_SIZE / 2, rng.integers(1, 5)
        diagonals = rng.permutation([(-1, -1), (-1, 1), (1, 1), (1, -1)])[:groups]
        points = middle + diagonals * rng.uniform(2, middle, (groups, 1))
        sizes = rng.multinomial(self.n_enemies, np.full(groups, 1 / groups))
        return np.concatenate([np.full((self.n_allies, 2), middle), points.repeat(sizes, 0)])


SMACV2_MAPS = tuple(
    f"{race}_{size}"
    for race in ("protoss", "terran", "zerg")
    for size in ("5_vs_5", "10_vs_10", "10_vs_11", "20_vs_20", "20_vs_23")
)


def named_scenario(family: str, name: str) -> Scenario:
    names = SMACV2_MAPS if family == "smacv2" else tuple(catalogue("smac"))
    if name not in names:
        raise UserError(f"env={family} has no map {name!r}. Its maps are: {', '.join(names)}.")
    if family == "smac":
        return FixedScenario(**catalogue("smac")[name])
    race, allies, enemies = re.split("_vs_|_", name)
    return DrawnScenario(
        race=race, n_allies=int(allies), n_enemies=int(enemies), **catalogue("smacv2")[race]
    )


class OwnScenario(FixedScenario):
    """A user's scenario, named after its file unless it says otherwise."""

    name: str


def read_scenario(path: Path) -> OwnScenario:
    try:
        with path.open("rb") as file:
            content = yaml.safe_load(file)
        named = {"name": path.stem, **content} if isinstance(content, dict) else content
        return OwnScenario.model_validate(named)
    except (OSError, yaml.YAMLError) as error:
        raise UserError(f"The scenario {path} cannot be read: {error}") from error
    except ValidationError as error:
        raise invalid(error, f"scenario {path}") from error
