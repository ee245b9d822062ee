"""SMAC's and SMACv2's observations, state, action masks, reward and endings."""

import numpy as np

from cd3t.envs.base import LOST, RUNNING, WON
from cd3t.envs.starcraft.catalogue import KILL_REWARD, MAP_SIZE, WIN_REWARD
from cd3t.envs.starcraft.sim.orders import COMPASS, FIRST_ATTACK, FIRST_MOVE, NO_OP, STOP
from cd3t.envs.starcraft.sim.records import HEAL, Rules, Unit, distance
from cd3t.jit import inline_kernel


@inline_kernel
def fill_available(units: np.ndarray, rules: Rules, pathable: np.ndarray, out: np.ndarray) -> None:
    for i in range(rules.allies):
        unit = units[i]
        if unit.life <= 0:
            out[i, NO_OP] = True
            continue
        out[i, STOP] = True
        for direction in range(4):
            # int() rounds toward zero, so as in SMAC a coordinate in (-1, 0) is still on the map.
            x, y = int(unit.x + COMPASS[direction, 0]), int(unit.y + COMPASS[direction, 1])
            on_map = 0 <= x < MAP_SIZE and 0 <= y < MAP_SIZE
            out[i, FIRST_MOVE + direction] = on_map and pathable[x, y]
        healer = unit.effect == HEAL
        first, end = (0, rules.allies) if healer else (rules.allies, len(units))
        for j in range(first, end):
            other = units[j]
            if other.life > 0 and not (healer and other.effect == HEAL):
                out[i, FIRST_ATTACK + j - first] = distance(unit, other) <= unit.reach


@inline_kernel
def _has_shield_column(unit: Unit, rules: Rules) -> bool:
    return rules.ally_shields if unit.allied else rules.enemy_shields


@inline_kernel
def _shield_fraction(unit: Unit) -> float:
    return unit.shield / unit.shield_max if unit.shield_max > 0 else 0.0


@inline_kernel
def fill_observations(
    units: np.ndarray, rules: Rules, available: np.ndarray, out: np.ndarray
) -> None:
    for i in range(rules.allies):
        me = units[i]
        if me.life <= 0:
            continue
        for direction in range(4):
            out[i, direction] = available[i, FIRST_MOVE + direction]
        at = 4
        for rank in range(len(units)):  # enemies come first
            j = rank + rules.allies - (len(units) if rank + rules.allies >= len(units) else 0)
            if j == i:
                continue
            other = units[j]
            shields, apart = _has_shield_column(other, rules), distance(me, other)
            if other.life > 0 and apart < me.sight:
                out[i, at] = other.allied or available[i, FIRST_ATTACK + rank]
                out[i, at + 1] = apart / me.sight
                out[i, at + 2] = (other.x - me.x) / me.sight
                out[i, at + 3] = (other.y - me.y) / me.sight
                out[i, at + 4] = other.life / other.life_max
                if shields:
                    out[i, at + 5] = _shield_fraction(other)
                if rules.type_columns:
                    out[i, at + 5 + shields + other.type_column] = 1
            at += 5 + shields + rules.type_columns

        out[i, at] = me.life / me.life_max
        if rules.ally_shields:
            out[i, at + 1] = _shield_fraction(me)
        at += 1 + rules.ally_shields
        if rules.smacv2:
            out[i, at], out[i, at + 1] = me.x / MAP_SIZE, me.y / MAP_SIZE
            at += 2
        if rules.type_columns:
            out[i, at + me.type_column] = 1


@inline_kernel
def fill_state(units: np.ndarray, rules: Rules, last_actions: np.ndarray, out: np.ndarray) -> None:
    """`last_actions` holds -1 after a reset."""
    at = 0
    for i in range(len(units)):
        unit = units[i]
        shields, place = _has_shield_column(unit, rules), at + 1 + unit.allied
        if unit.life > 0:
            out[at] = unit.life / unit.life_max
            if unit.allied:
                gauge = unit.energy if unit.effect == HEAL else max(unit.cooldown, 0.0)
                out[at + 1] = gauge / unit.cooldown_scale
            out[place], out[place + 1] = unit.x / MAP_SIZE - 0.5, unit.y / MAP_SIZE - 0.5
            if shields:
                out[place + 2] = _shield_fraction(unit)
            if rules.type_columns:
                out[place + 2 + shields + unit.type_column] = 1
        at = place + 2 + shields + rules.type_columns
    n_actions = FIRST_ATTACK + len(units) - rules.allies
    for i in range(rules.allies):
        if last_actions[i] >= 0:
            out[at + i * n_actions + last_actions[i]] = 1


@inline_kernel
def enemy_worth(units: np.ndarray, rules: Rules) -> float:
    """The raw reward that is still to be had from damage and kills."""
    worth = 0.0
    for i in range(rules.allies, len(units)):
        if units[i].life > 0:
            worth += units[i].life + units[i].shield + KILL_REWARD
    return worth


@inline_kernel
def judge(units: np.ndarray, rules: Rules, worth_before: float) -> tuple[float, int]:
    """A step's reward and the battle's status. Medivacs alone cannot hold the field."""
    allies_fight = enemies_fight = False
    for i in range(len(units)):
        if units[i].life > 0 and units[i].effect != HEAL:
            allies_fight |= units[i].allied
            enemies_fight |= not units[i].allied
    status = LOST if not allies_fight else RUNNING if enemies_fight else WON
    drop = worth_before - enemy_worth(units, rules)
    # SMAC takes the absolute value, so it pays for the enemy's recovery too. SMACv2 does not.
    reward = max(drop, 0.0) if rules.smacv2 or rules.ignore_recovery else abs(drop)
    return (reward + WIN_REWARD * (status == WON)) * rules.reward_scale, status
