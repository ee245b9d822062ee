"""Weapons, damage, healing and recovery."""

import math

import numpy as np

from cd3t.envs.starcraft.sim.movement import head_for, turn
from cd3t.envs.starcraft.sim.records import (
    ATTACK,
    BEAMS,
    BIOLOGICAL,
    BLAST,
    FLYING,
    HEAL,
    LOOPS_PER_SECOND,
    NOBODY,
    STRUCTURE,
    Battle,
    Unit,
    distance,
    gap,
    uniform,
)
from cd3t.envs.starcraft.sim.terrain import Terrain
from cd3t.jit import inline_kernel

LEAST_DAMAGE = 0.5
SHIELD_DELAY = 10 * LOOPS_PER_SECOND
SHIELD_RATE = 2 / LOOPS_PER_SECOND
ENERGY_MAX, ENERGY_RATE, ENERGY_PER_LIFE = 200, 0.5625 / LOOPS_PER_SECOND, 0.33
BLAST_RADIUS, BLAST_ON_STRUCTURES = 2.2, 80
BEAM_HALF_LENGTH, BEAM_RADIUS = 1.25, 0.15
BEAM_SWEEP, BEAM_DELAY = 0.227 * LOOPS_PER_SECOND, 0.25 * LOOPS_PER_SECOND
HELP_RADIUS, HELP_INTERVAL = 4, 2 * LOOPS_PER_SECOND


@inline_kernel
def can_target(unit: Unit, other: Unit) -> bool:
    if other.life <= 0:
        return False
    if unit.effect == HEAL:
        wounded = other.life < other.life_max and other.attributes & BIOLOGICAL != 0
        return wounded and other.allied == unit.allied
    return other.allied != unit.allied and (unit.hits_air or other.moves_by != FLYING)


@inline_kernel
def set_target(unit: Unit, target: int) -> None:
    """A new target cancels a wind-up and costs a loop; the same one again does neither."""
    if target != unit.target:
        unit.target, unit.winding_up, unit.retargeting = target, False, target != NOBODY


@inline_kernel
def recover(unit: Unit, loop: int) -> None:
    unit.life = min(unit.life + unit.regeneration, unit.life_max)
    if loop - unit.last_hurt >= SHIELD_DELAY:
        unit.shield = min(unit.shield + SHIELD_RATE, unit.shield_max)
    if unit.effect == HEAL:
        unit.energy = min(unit.energy + ENERGY_RATE, ENERGY_MAX)
    # The part of a loop by which a timer overruns is carried on, so that mean periods are exact.
    unit.cooldown = unit.cooldown - 1 if unit.cooldown > 0 else 0.0
    unit.backswing_left -= 1


@inline_kernel
def engage(
    index: int, units: np.ndarray, battle: Battle, hits: np.ndarray, terrain: Terrain
) -> None:
    """One loop of closing in on the unit's target, facing it, winding up and striking."""
    unit = units[index]
    if unit.retargeting:
        unit.retargeting = False
        return
    target = units[unit.target]
    apart = gap(unit, target)
    if apart > unit.range + unit.slack * unit.winding_up:
        unit.winding_up = False
        head_for(unit, target.x, target.y, apart - unit.range, units, terrain)
        return
    unit.planted = True
    if unit.effect == HEAL:
        healed = min(unit.damage / LOOPS_PER_SECOND, target.life_max - target.life)
        healed = min(healed, unit.energy / ENERGY_PER_LIFE)
        target.life += healed
        unit.energy -= healed * ENERGY_PER_LIFE
        return

    length = max(apart + unit.radius + target.radius, 1e-9)
    facing = turn(unit, (target.x - unit.x) / length, (target.y - unit.y) / length)
    melee = apart <= unit.melee_range and target.moves_by != FLYING
    windup = unit.melee_windup if melee else unit.windup
    if unit.winding_up:
        unit.windup_left -= 1
    elif facing and unit.cooldown <= 0:
        unit.winding_up, unit.windup_left = True, windup + unit.cooldown
    if unit.winding_up and unit.windup_left <= 0:
        unit.winding_up, unit.backswing_left = False, unit.backswing
        jitter = (-0.0625 + 0.1875 * uniform(battle)) * LOOPS_PER_SECOND
        period = unit.melee_period if melee else unit.period
        unit.cooldown = period - windup + jitter + unit.windup_left
        _strike(index, units, battle, hits, 0.0 if melee else max(apart, 0.0) / unit.missile_speed)


@inline_kernel
def _send(battle: Battle, hits: np.ndarray, source: int, target: int, delay: float) -> None:
    hit = hits[battle.hits]
    hit.due, hit.source, hit.target = battle.loop + math.ceil(delay), source, target
    battle.hits += 1


@inline_kernel
def _strike(index: int, units: np.ndarray, battle: Battle, hits: np.ndarray, flight: float) -> None:
    unit = units[index]
    if unit.effect == BLAST:
        unit.life = 0  # it explodes with the others that die in this loop
    elif unit.effect == BEAMS:
        aim = units[unit.target]
        for victim in range(len(units)):
            other = units[victim]
            along = (other.x - aim.x) * unit.facing_x + (other.y - aim.y) * unit.facing_y
            across = (other.x - aim.x) * unit.facing_y - (other.y - aim.y) * unit.facing_x
            on_line = min(max(across, -BEAM_HALF_LENGTH), BEAM_HALF_LENGTH)
            touched = along**2 + (across - on_line) ** 2 <= (other.radius + BEAM_RADIUS) ** 2
            if touched and can_target(unit, other):
                # The two beams sweep the same line in opposite directions.
                progress = 0.5 + 0.5 * on_line / BEAM_HALF_LENGTH
                _send(battle, hits, index, victim, BEAM_DELAY + BEAM_SWEEP * progress)
                _send(battle, hits, index, victim, BEAM_DELAY + BEAM_SWEEP * (1 - progress))
    else:
        for number in range(unit.hits):
            delay = flight + number * unit.hit_gap
            if delay == 0:  # at once, so that no one else wastes a shot on a unit that this kills
                _land(index, unit.target, units, battle.loop)
            else:
                _send(battle, hits, index, unit.target, delay)


@inline_kernel
def hurt(victim: Unit, damage: float, armor: float, loop: int) -> None:
    """Shields absorb first, with no armor. Armor then reduces what reaches life."""
    absorbed = min(victim.shield, damage)
    victim.shield -= absorbed
    if damage > absorbed:
        victim.life = max(victim.life - max(damage - absorbed - armor, LEAST_DAMAGE), 0.0)
    victim.last_hurt = loop


@inline_kernel
def _damage(unit: Unit, victim: Unit) -> float:
    return unit.damage + (unit.bonus if victim.attributes & unit.bonus_against else 0.0)


@inline_kernel
def _land(source: int, target: int, units: np.ndarray, loop: int) -> None:
    victim = units[target]
    hurt(victim, _damage(units[source], victim), victim.armor, loop)
    if not victim.allied and loop - victim.last_call >= HELP_INTERVAL:
        victim.last_call = loop
        _call_for_help(target, source, units)


@inline_kernel
def land_hits(units: np.ndarray, battle: Battle, hits: np.ndarray) -> None:
    """Land the blows that are due, and burst the banelings that have died."""
    in_flight = 0
    for i in range(battle.hits):
        hit = hits[i]
        source = units[hit.source]
        # A zealot's second blow is channelled: a new order calls it off.
        if source.hit_gap > 0 and (source.target != hit.target):
            continue
        if hit.due > battle.loop:
            hits[in_flight] = hit
            in_flight += 1
        elif units[hit.target].life > 0:
            _land(hit.source, hit.target, units, battle.loop)
    battle.hits = in_flight

    # A blast can kill another baneling, so look again after each.
    i = 0
    while i < len(units):
        unit, i = units[i], i + 1
        if unit.effect == BLAST and unit.life <= 0 and not unit.exploded:
            unit.exploded, i = True, 0
            _explode(unit, units, battle.loop)


@inline_kernel
def _explode(unit: Unit, units: np.ndarray, loop: int) -> None:
    for i in range(len(units)):
        victim = units[i]
        if can_target(unit, victim) and distance(unit, victim) - victim.radius <= BLAST_RADIUS:
            if victim.attributes & STRUCTURE:
                hurt(victim, BLAST_ON_STRUCTURES, 0.0, loop)
            else:
                hurt(victim, _damage(unit, victim), victim.armor, loop)


@inline_kernel
def _call_for_help(victim: int, attacker: int, units: np.ndarray) -> None:
    """The victim turns on its attacker, even in a fight, and so do idle friends nearby."""
    for i in range(len(units)):
        unit = units[i]
        free = unit.target == NOBODY or (i == victim and unit.order != ATTACK)
        if free and unit.effect != HEAL and can_target(unit, units[attacker]):
            can_reach = unit.speed > 0 or gap(unit, units[attacker]) <= unit.range
            if can_reach and gap(unit, units[victim]) <= HELP_RADIUS:
                set_target(unit, attacker)
                unit.post_x, unit.post_y = unit.x, unit.y
