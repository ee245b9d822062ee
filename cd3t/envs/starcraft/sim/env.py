"""The simulator as a batched environment."""

import math
from collections.abc import Sequence

import numpy as np

from cd3t.envs.base import RUNNING, TIMED_OUT, Env, Scene, Step, View, check_moves
from cd3t.envs.starcraft.catalogue import catalogue, has_shields
from cd3t.envs.starcraft.scenario import Scenario
from cd3t.envs.starcraft.sim import rules as smac_rules
from cd3t.envs.starcraft.sim.combat import can_target, engage, land_hits, recover
from cd3t.envs.starcraft.sim.movement import LOOK_PERIOD, advance_positions, head_for
from cd3t.envs.starcraft.sim.orders import acquire, drop_target, give_orders
from cd3t.envs.starcraft.sim.records import (
    ATTACK,
    ATTACK_MOVE,
    BATTLE,
    BEAMS,
    HIT,
    IDLE,
    LOOPS_PER_STEP,
    NOBODY,
    RULES,
    UNIT,
    WALKING,
    Battle,
    Rules,
    fresh_unit,
    uniform,
)
from cd3t.envs.starcraft.sim.spawn import SPIRAL, place
from cd3t.envs.starcraft.sim.terrain import Terrain, load_terrain
from cd3t.errors import UserError
from cd3t.jit import inline_kernel, kernel

# Raise this with any change that alters an episode: results of two versions are not comparable.
VERSION = "3"
# SMAC lets the game run for two loops after it clears the map, so the enemy is already under way.
HEAD_START = 2
# NumPy copies records field by field, and plain bytes many times as fast.
_RECORD_BYTES = np.dtype((np.void, UNIT.itemsize))


class Simulator(Env):
    capacity = 256

    def __init__(
        self,
        scenario: Scenario,
        task: str,
        seed: int = 0,
        sort_enemies: bool = False,
        heuristic: bool = False,
        ignore_recovery: bool = False,
    ) -> None:
        self.scenario, self.sort_enemies = scenario, sort_enemies
        self.spec, self.task, self.benchmark = scenario.spec(), task, f"{scenario.family}-sim"
        smacv2, sides = scenario.family == "smacv2", scenario.army_types()
        kinds = [
            (name, side == 0, column)
            for side, types in enumerate(sides)
            for column, name in enumerate(types)
        ]
        self._kinds = np.array([fresh_unit(*kind, own_ranges=smacv2) for kind in kinds])
        self._kind_index = {(name, allied): i for i, (name, allied, _) in enumerate(kinds)}

        self.rules: Rules = np.zeros(1, RULES)[0]
        self.rules["reward_scale"] = scenario.reward_scale(seed)
        self.rules["allies"] = self.spec.n_agents
        self.rules["episode_limit"] = scenario.episode_limit
        self.rules["type_columns"] = scenario.type_columns()
        self.rules["ally_shields"], self.rules["enemy_shields"] = map(has_shields, sides)
        self.rules["smacv2"], self.rules["hunt"] = smacv2, scenario.hunt
        self.rules["scripted_allies"], self.rules["ignore_recovery"] = heuristic, ignore_recovery
        self.terrain = load_terrain(scenario.terrain)
        self._last_lineup: object = None
        self._deploy(np.random.default_rng(seed))  # a scenario that cannot fit is refused at once

    def fresh_units(self, types: Sequence[str]) -> np.ndarray:
        """Records for units of these types, allies first."""
        allies = self.spec.n_agents
        return self._kinds[[self._kind_index[name, i < allies] for i, name in enumerate(types)]]

    def reset(self, seeds: Sequence[int]) -> View:
        self.units = np.stack([self._deploy(np.random.default_rng(seed)) for seed in seeds]).view(
            UNIT
        )
        self._battles = np.zeros(len(seeds), BATTLE)
        self._battles["random"] = seeds
        # A weapon's blows land before it strikes again: two at most, or two a unit for beams.
        count, beams = self.units.shape[1], (self.units["effect"] == BEAMS).sum(1).max()
        self._hits = np.empty((len(seeds), 2 * count * (1 + beams)), HIT)
        _begin(self.units, self._battles, self._hits, self.terrain)
        return self._view(np.arange(len(seeds)), np.full((len(seeds), self.spec.n_agents), -1))

    def _deploy(self, rng: np.random.Generator) -> np.ndarray:
        types, points, goal = self.scenario.lineup(rng)
        if (lineup := (types, points.tobytes())) != self._last_lineup:  # SMAC's never changes
            self._last_lineup, self._formation = lineup, self._form_up(types, points)
        (placed, order), allies = self._formation, self.spec.n_agents
        units, order = placed.view(_RECORD_BYTES).copy().view(UNIT), order.copy()
        units["look_phase"] = rng.integers(LOOK_PERIOD, size=len(units))
        if goal is not None:
            enemies = units[allies:]
            enemies["order"], enemies["goal_x"], enemies["goal_y"] = ATTACK_MOVE, *goal
        if not self.sort_enemies:
            # The game lists its units anew at each reset, in no fixed order. RODE's authors say so
            # in github.com/TonghanWang/RODE/issues/10.
            rng.shuffle(order[allies:])
        return units.view(_RECORD_BYTES)[order]

    def _form_up(self, types: Sequence[str], points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The units in their places, and their order by side, type and place."""
        units, allies = self.fresh_units(types), self.spec.n_agents
        if not place(units, points, self.terrain.passable, SPIRAL):
            raise UserError(f"The terrain of {self.task} has no room for all of its units.")
        units["goal_x"], units["goal_y"] = units["x"], units["y"]
        # The game numbers the agents' types alphabetically, and the enemy's by their stock ids.
        ranks = [*np.unique(types[:allies], return_inverse=True)[1]]
        ranks += [catalogue("units")[name]["id"] for name in types[allies:]]
        return units, np.lexsort((units["y"], units["x"], ranks, ~units["allied"]))

    def step(self, slots: np.ndarray, actions: np.ndarray) -> Step:
        check_moves(self.spec, len(self.units), slots, actions)
        actions = actions.astype(np.int64)  # a copy, which scripted allies overwrite
        reward, status = _step(
            self.units, self._battles, self._hits, self.rules, self.terrain, slots, actions
        )
        return Step(self._view(slots, actions), reward, status)

    def _view(self, slots: np.ndarray, last_actions: np.ndarray) -> View:
        view = View.blank(self.spec, len(slots))
        observe(self.units, self.rules, self.terrain.passable[WALKING], slots, last_actions, *view)
        return view

    def scene(self, slot: int) -> Scene:
        units, sides = self.units[slot], self.scenario.army_types()
        whole = units["life_max"] + units["shield_max"]
        return Scene(
            ground=self.terrain.passable[WALKING],
            places=np.c_[units["x"], units["y"]],
            radii=units["radius"].copy(),
            health=(units["life"] > 0) * (units["life"] + units["shield"]) / whole,
            targets=np.where(units["life"][units["target"]] > 0, units["target"], NOBODY),
            labels=[sides[not unit["allied"]][unit["type_column"]][0] for unit in units],
            others="enemies",
        )

    def versions(self) -> dict[str, str]:
        return {"simulator": VERSION}


@inline_kernel
def _game_loop(units: np.ndarray, battle: Battle, hits: np.ndarray, terrain: Terrain) -> None:
    battle.loop += 1
    backwards = uniform(battle) < 0.5  # so that neither side always strikes first
    for turn in range(len(units)):
        i = len(units) - 1 - turn if backwards else turn
        unit = units[i]
        if unit.life <= 0:
            continue
        recover(unit, battle.loop)
        if unit.target != NOBODY and not can_target(unit, units[unit.target]):
            drop_target(unit)
        if not unit.allied and unit.order != ATTACK:  # the agents' units fire only when told to
            acquire(unit, units)
        unit.moving = unit.planted = False
        unit.watchful = (battle.loop + unit.look_phase) % LOOK_PERIOD == 0
        if unit.target != NOBODY:
            engage(i, units, battle, hits, terrain)
        elif unit.order != IDLE:
            arrived = head_for(unit, unit.goal_x, unit.goal_y, math.inf, units, terrain)
            unit.order = IDLE if arrived else unit.order
    land_hits(units, battle, hits)
    advance_positions(units, terrain)


@kernel
def _play_loops(
    count: int, units: np.ndarray, battle: Battle, hits: np.ndarray, terrain: Terrain
) -> None:
    for _ in range(count):
        _game_loop(units, battle, hits, terrain)


@kernel
def _begin(armies: np.ndarray, battles: np.ndarray, hits: np.ndarray, terrain: Terrain) -> None:
    for slot in range(len(armies)):
        _play_loops(HEAD_START, armies[slot], battles[slot], hits[slot], terrain)


@kernel
def _step(
    armies: np.ndarray,
    battles: np.ndarray,
    hits: np.ndarray,
    rules: Rules,
    terrain: Terrain,
    slots: np.ndarray,
    actions: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    reward, status = np.empty(len(slots)), np.empty(len(slots), np.int8)
    for i, slot in enumerate(slots):
        units, battle, in_flight = armies[slot], battles[slot], hits[slot]
        worth = smac_rules.enemy_worth(units, rules)
        give_orders(units, actions[i], rules)
        _play_loops(LOOPS_PER_STEP, units, battle, in_flight, terrain)
        reward[i], status[i] = smac_rules.judge(units, rules, worth)
        if status[i] == RUNNING and battle.loop >= rules.episode_limit * LOOPS_PER_STEP:
            status[i] = TIMED_OUT
    return reward, status


@inline_kernel
def observe(
    armies: np.ndarray,
    rules: Rules,
    pathable: np.ndarray,
    slots: np.ndarray,
    last_actions: np.ndarray,
    obs: np.ndarray,
    state: np.ndarray,
    available: np.ndarray,
) -> None:
    """Fill zeroed arrays with the view of each battle in `slots`."""
    for i, slot in enumerate(slots):
        smac_rules.fill_available(armies[slot], rules, pathable, available[i])
        smac_rules.fill_observations(armies[slot], rules, available[i], obs[i])
        smac_rules.fill_state(armies[slot], rules, last_actions[i], state[i])
