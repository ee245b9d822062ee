"""Who is told to do what: the agents' actions, the enemy's script and automatic targeting."""

import math

import numpy as np

from cd3t.envs.starcraft.sim.combat import can_target, set_target
from cd3t.envs.starcraft.sim.records import (
    ATTACK,
    ATTACK_MOVE,
    HEAL,
    IDLE,
    MOVE,
    NOBODY,
    Rules,
    Unit,
    distance,
    gap,
)
from cd3t.jit import inline_kernel

NO_OP, STOP, FIRST_MOVE, FIRST_ATTACK = 0, 1, 2, 6
COMPASS = np.array([(0.0, 1.0), (0.0, -1.0), (1.0, 0.0), (-1.0, 0.0)])  # north, south, east, west
MOVE_AMOUNT = 2
LEASH = 21
PATIENCE = 32  # loops. The game's value is not known; docs/simulator.md says how this was chosen.
AUTOCAST_ENERGY = 5


@inline_kernel
def command(unit: Unit, order: int, target: int) -> None:
    set_target(unit, target)
    unit.order, unit.backswing_left = order, 0


@inline_kernel
def _nearest(unit: Unit, units: np.ndarray, within: float, any_foe: bool = False) -> int:
    """The nearest unit that `unit` can target, or with `any_foe` the nearest of the other army."""
    nearest, least = NOBODY, math.inf
    for i in range(len(units)):
        other = units[i]
        if (other.life > 0 and other.allied != unit.allied) if any_foe else can_target(unit, other):
            apart = distance(unit, other)
            if apart < least and apart - unit.radius - other.radius <= within:
                nearest, least = i, apart
    return nearest


@inline_kernel
def _hunt(unit: Unit, units: np.ndarray) -> None:
    """Go for the nearest target at any distance, and keep it for as long as it is one."""
    if unit.target == NOBODY or not can_target(unit, units[unit.target]):
        target = _nearest(unit, units, math.inf)
        command(unit, IDLE if target == NOBODY else ATTACK, target)


@inline_kernel
def give_orders(units: np.ndarray, actions: np.ndarray, rules: Rules) -> None:
    """Once a step. Scripted allies ignore `actions`, and write there what they did instead."""
    for i in range(rules.allies):
        unit = units[i]
        first_target = 0 if unit.effect == HEAL else rules.allies
        if unit.life <= 0:
            continue
        if rules.scripted_allies:
            _hunt(unit, units)
            actions[i] = (
                NO_OP if unit.target == NOBODY else FIRST_ATTACK + unit.target - first_target
            )
        elif actions[i] >= FIRST_ATTACK:
            target = first_target + actions[i] - FIRST_ATTACK
            # The game ignores an impossible order, such as a marauder's against a medivac.
            if can_target(unit, units[target]):
                command(unit, ATTACK, target)
        elif actions[i] >= FIRST_MOVE:
            command(unit, MOVE, NOBODY)
            unit.goal_x = unit.x + MOVE_AMOUNT * COMPASS[actions[i] - FIRST_MOVE, 0]
            unit.goal_y = unit.y + MOVE_AMOUNT * COMPASS[actions[i] - FIRST_MOVE, 1]
        else:
            command(unit, IDLE, NOBODY)

    for i in range(rules.allies, len(units) if rules.hunt else 0):
        unit = units[i]
        if unit.life > 0 and unit.effect != HEAL:
            _hunt(unit, units)
        elif unit.life > 0:
            quarry = units[_nearest(unit, units, math.inf, True)]
            unit.order, unit.goal_x, unit.goal_y = ATTACK_MOVE, quarry.x, quarry.y


@inline_kernel
def drop_target(unit: Unit) -> None:
    """An enemy that chose the target itself goes back to where it was sent."""
    unit.order = IDLE if unit.order == ATTACK else ATTACK_MOVE
    set_target(unit, NOBODY)


@inline_kernel
def acquire(unit: Unit, units: np.ndarray) -> None:
    """The game's automatic targeting, for enemies that have no target of their order's."""
    if unit.effect == HEAL:
        if unit.target == NOBODY and unit.energy >= AUTOCAST_ENERGY:
            unit.target = _most_wounded(unit, units)
        elif unit.energy < 1:
            unit.target = NOBODY
        return
    if unit.winding_up:
        return
    looks, strayed = True, False
    if unit.target == NOBODY:
        unit.post_x, unit.post_y = unit.x, unit.y
    elif gap(unit, units[unit.target]) <= unit.range:
        looks = unit.cooldown <= 1  # before each attack
    else:
        # A unit keeps a target that it is closing in on, unless bodies go on barring the way.
        unit.barred_for = unit.barred_for + 1 if unit.detour_left > 0 else 0
        looks = unit.barred_for > PATIENCE
        strayed = (unit.x - unit.post_x) ** 2 + (unit.y - unit.post_y) ** 2 > LEASH**2
    nearest = _nearest(unit, units, unit.scan) if looks else NOBODY
    if nearest != NOBODY:
        set_target(unit, nearest)
    elif strayed:
        drop_target(unit)


@inline_kernel
def _most_wounded(unit: Unit, units: np.ndarray) -> int:
    patient, best = NOBODY, (math.inf, math.inf)
    for i in range(len(units)):
        other = units[i]
        if can_target(unit, other) and gap(unit, other) <= unit.scan:
            rank = (other.life / other.life_max, distance(unit, other))
            if rank < best:
                patient, best = i, rank
    return patient
