"""The simulator's state, as records that numba reads in place.

Time is counted in game loops, 16 to a game second, and speeds are distances a loop.
"""

import math
from typing import Any

import numpy as np

from cd3t.envs.starcraft.catalogue import catalogue
from cd3t.jit import inline_kernel

LOOPS_PER_SECOND = 16
LOOPS_PER_STEP = 8

# numba's records have no static type, so these name what a parameter holds.
type Unit = Any
type Battle = Any
type Rules = Any

NOBODY = -1
IDLE, MOVE, ATTACK, ATTACK_MOVE = range(4)  # orders
WALKING, STRIDING, FLYING = range(3)  # a colossus strides over cliffs and other units
DIRECT, BEAMS, BLAST, HEAL = range(4)  # weapon effects
ATTRIBUTES = ("light", "armored", "biological", "mechanical", "massive", "structure")
BIOLOGICAL = 1 << ATTRIBUTES.index("biological")
STRUCTURE = 1 << ATTRIBUTES.index("structure")

START_ENERGY = 50
# Bodies give: units that are pressed together keep this share of their radii apart.
SOLID_SHARE = 0.7


def _record(floats: str, integers: str = "", flags: str = "") -> np.dtype:
    groups = ((floats, np.float64), (integers, np.int64), (flags, np.bool_))
    return np.dtype([(name, kind) for names, kind in groups for name in names.split()], align=True)


UNIT = _record(
    floats="""
        x y radius life shield energy velocity_x velocity_y facing_x facing_y
        goal_x goal_y post_x post_y cooldown windup_left backswing_left
        life_max shield_max armor regeneration speed acceleration turn_cos turn_sin
        damage bonus hit_gap period windup backswing range scan slack missile_speed
        melee_range melee_period melee_windup cooldown_scale sight reach
    """,
    integers="""
        order target detour detour_left barred_for look_phase last_hurt last_call
        attributes moves_by effect hits bonus_against type_column
    """,
    flags="allied hits_air moving watchful planted retargeting winding_up exploded",
)
# A blow on its way: a missile, a zealot's second blade, or a beam's burn.
HIT = _record("", "due source target")
BATTLE = np.dtype([("random", np.uint64), ("loop", np.int64), ("hits", np.int64)], align=True)
RULES = _record(
    floats="reward_scale",
    integers="allies episode_limit type_columns",
    flags="smacv2 ally_shields enemy_shields hunt scripted_allies ignore_recovery",
)


def fresh_unit(name: str, allied: bool, type_column: int, own_ranges: bool) -> np.ndarray:
    """A unit at full health. With `own_ranges` (SMACv2), its sight and reach are its type's."""
    entry = catalogue("units")[name]
    entry = entry | (entry.get("allied", {}) if allied else {})
    weapon, smac = entry["weapon"], entry["smac"]
    effect = ("direct", "beams", "blast", "heal").index(weapon.get("effect", "direct"))
    turn = math.radians(entry.get("turn_rate", 1000)) / LOOPS_PER_SECOND
    fields = {
        "allied": allied,
        "type_column": type_column,
        "life": entry["life"],
        "life_max": entry["life"],
        "shield": entry.get("shield", 0),
        "shield_max": entry.get("shield", 0),
        "energy": START_ENERGY if effect == HEAL else 0,
        "armor": entry.get("armor", 0),
        "radius": entry["radius"],
        "attributes": sum(1 << ATTRIBUTES.index(each) for each in entry["attributes"]),
        "moves_by": ("walking", "striding", "flying").index(entry.get("moves_by", "walking")),
        "regeneration": entry.get("regeneration", 0) / LOOPS_PER_SECOND,
        "speed": entry["speed"] / LOOPS_PER_SECOND,
        "acceleration": entry.get("acceleration", 0) / LOOPS_PER_SECOND**2,  # 0 is instant
        "turn_cos": math.cos(turn),
        "turn_sin": math.sin(turn),
        "facing_y": -1,
        "effect": effect,
        "hits": weapon.get("hits", 1),
        "slack": weapon.get("slack", 1),
        "backswing": weapon.get("backswing", 0.5) * LOOPS_PER_SECOND,
        "missile_speed": weapon.get("missile_speed", math.inf) / LOOPS_PER_SECOND,
        "melee_range": weapon.get("melee_range", -math.inf),
        "cooldown_scale": smac["cooldown_scale"],
        "sight": smac["sight"] if own_ranges else 9,
        "reach": smac["reach"] if own_ranges else 6,
        "target": NOBODY,
        "last_call": -(10**6),
    }
    for key in ("damage", "bonus", "range", "scan", "hits_air"):
        fields[key] = weapon.get(key, 0)
    for key in ("hit_gap", "period", "windup", "melee_period", "melee_windup"):
        fields[key] = weapon.get(key, 0) * LOOPS_PER_SECOND
    if "bonus_against" in weapon:
        fields["bonus_against"] = 1 << ATTRIBUTES.index(weapon["bonus_against"])
    unit = np.zeros((), UNIT)
    for key, value in fields.items():
        unit[key] = value
    return unit


@inline_kernel
def distance(a: Unit, b: Unit) -> float:
    return math.sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2)


@inline_kernel
def gap(a: Unit, b: Unit) -> float:
    """The distance from edge to edge, by which the game measures ranges."""
    return distance(a, b) - a.radius - b.radius


@inline_kernel
def closest(a: Unit, b: Unit) -> float:
    """How near each other the centres of two bodies can come."""
    return (a.radius + b.radius) * SOLID_SHARE


@inline_kernel
def uniform(battle: Battle) -> float:
    """The battle's next number in [0, 1), from a SplitMix64 generator."""
    battle.random += np.uint64(0x9E3779B97F4A7C15)
    bits = (battle.random ^ (battle.random >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53
