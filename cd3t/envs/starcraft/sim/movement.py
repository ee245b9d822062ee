"""Walking, turning and jostling."""

import math

import numpy as np

from cd3t.envs.starcraft.catalogue import MAP_SIZE
from cd3t.envs.starcraft.sim.records import (
    ATTACK_MOVE,
    FLYING,
    IDLE,
    NOBODY,
    Unit,
    closest,
)
from cd3t.envs.starcraft.sim.terrain import Terrain
from cd3t.jit import inline_kernel

LOOK_AHEAD = 2
LOOK_PERIOD = 4  # loops between looks ahead, while the way is clear
# A unit keeps to the side that it chose for this many loops after its way was last barred.
# Choosing anew each loop would trap it between two bodies.
DETOUR_LOOPS = 8
HEADINGS = 24  # the directions that it tries
_ANGLES = np.arange(HEADINGS) * 2 * math.pi / HEADINGS
COS, SIN = np.cos(_ANGLES), np.sin(_ANGLES)


@inline_kernel
def cell_of(coordinate: float) -> int:
    return min(max(int(coordinate), 0), MAP_SIZE - 1)


@inline_kernel
def _cell_number(x: float, y: float) -> int:
    return cell_of(x) * MAP_SIZE + cell_of(y)


@inline_kernel
def turn(unit: Unit, dx: float, dy: float) -> bool:
    """Turn for one loop toward the unit vector (dx, dy), and say whether the unit now faces it."""
    x, y = unit.facing_x, unit.facing_y
    if x * dx + y * dy >= unit.turn_cos:
        unit.facing_x, unit.facing_y = dx, dy
        return True
    sin = math.copysign(unit.turn_sin, x * dy - y * dx)
    unit.facing_x, unit.facing_y = x * unit.turn_cos - y * sin, x * sin + y * unit.turn_cos
    return False


@inline_kernel
def head_for(
    unit: Unit, x: float, y: float, to_go: float, units: np.ndarray, terrain: Terrain
) -> bool:
    """Set out toward a point for one loop, and say whether that reaches it.

    The unit means to stop after `to_go` at most, so bodies beyond that are not in its way.
    """
    if unit.speed == 0:
        return True
    if unit.backswing_left > 0:  # only a new order cuts it short
        unit.planted = True
        return False
    corner = -1
    if terrain.has_corners[unit.moves_by]:
        goal, here = _cell_number(x, y), _cell_number(unit.x, unit.y)
        corner = terrain.waypoint[unit.moves_by, goal, here]
    if corner >= 0:
        x, y = corner // MAP_SIZE + 0.5, corner % MAP_SIZE + 0.5
    length = math.sqrt((x - unit.x) ** 2 + (y - unit.y) ** 2)
    if length <= unit.speed:
        return corner < 0
    dx, dy = (x - unit.x) / length, (y - unit.y) / length
    if unit.moves_by != FLYING:
        if not turn(unit, dx, dy):
            return False
        look = max(min(LOOK_AHEAD, length, to_go), unit.speed)
        if (unit.watchful or unit.detour_left > 0) and _way_is_barred(unit, dx, dy, look, units):
            dx, dy = _steer(unit, dx, dy, _barred_headings(unit, dx, dy, look, units), terrain)
    unit.moving = True
    _drive(unit, dx * unit.speed, dy * unit.speed)
    return False


@inline_kernel
def _obstacle(unit: Unit, index: int, look: float, units: np.ndarray) -> tuple[bool, float]:
    """Whether a body is firm and near, and the square of the length of a tangent to it."""
    other = units[index]
    square, touch = (other.x - unit.x) ** 2 + (other.y - unit.y) ** 2, closest(unit, other)
    firm = other.planted | (other.allied != unit.allied) | (other.speed == 0)
    solid = (other.life > 0) & (other.moves_by == unit.moves_by) & (index != unit.target)
    return firm & solid & (square < (touch + look) ** 2), max(square - touch**2, 0.01)


@inline_kernel
def _way_is_barred(unit: Unit, dx: float, dy: float, look: float, units: np.ndarray) -> bool:
    barred = False
    for i in range(len(units)):
        counts, tangent_square = _obstacle(unit, i, look, units)
        ahead = (units[i].x - unit.x) * dx + (units[i].y - unit.y) * dy
        barred |= counts & (ahead * abs(ahead) > tangent_square)
    return barred


@inline_kernel
def _barred_headings(unit: Unit, dx: float, dy: float, look: float, units: np.ndarray) -> int:
    """One bit for each heading, anticlockwise from (dx, dy)."""
    barred = 0
    for i in range(len(units)):
        counts, tangent_square = _obstacle(unit, i, look, units)
        if counts:
            x, y, tangent = units[i].x - unit.x, units[i].y - unit.y, math.sqrt(tangent_square)
            ahead, left = x * dx + y * dy, y * dx - x * dy
            for heading in range(HEADINGS):
                barred |= (ahead * COS[heading] + left * SIN[heading] > tangent) << heading
    return barred


@inline_kernel
def _steer(unit: Unit, dx: float, dy: float, blocked: int, terrain: Terrain) -> tuple[float, float]:
    """The free heading nearest to (dx, dy), on the unit's side."""
    unit.detour_left = DETOUR_LOOPS
    for turns in range(1, HEADINGS):
        for side in (1, -1):
            heading = side * turns % HEADINGS
            if unit.detour != -side and not blocked >> heading & 1:
                x, y = dx * COS[heading] - dy * SIN[heading], dy * COS[heading] + dx * SIN[heading]
                front_x, front_y = (
                    cell_of(unit.x + x * unit.radius),
                    cell_of(unit.y + y * unit.radius),
                )
                unit.detour = side if terrain.passable[unit.moves_by, front_x, front_y] else -side
                return x, y
    return 0.0, 0.0  # hemmed in


@inline_kernel
def _drive(unit: Unit, wanted_x: float, wanted_y: float) -> None:
    if unit.acceleration > 0:
        change_x, change_y = wanted_x - unit.velocity_x, wanted_y - unit.velocity_y
        share = unit.acceleration / max(math.sqrt(change_x**2 + change_y**2), unit.acceleration)
        wanted_x, wanted_y = unit.velocity_x + share * change_x, unit.velocity_y + share * change_y
    unit.velocity_x, unit.velocity_y = wanted_x, wanted_y


@inline_kernel
def advance_positions(units: np.ndarray, terrain: Terrain) -> None:
    """Move everyone by one loop, then part those who overlap each other or the terrain."""
    for i in range(len(units)):
        unit = units[i]
        if not unit.moving:
            _drive(unit, 0.0, 0.0)
        if unit.life > 0:
            unit.x += unit.velocity_x
            unit.y += unit.velocity_y
        unit.detour_left = max(unit.detour_left - 1, 0)
        unit.detour *= unit.detour_left > 0
    for i in range(len(units)):
        a = units[i]
        if a.life <= 0:
            continue
        for j in range(i):
            b = units[j]
            touching = (a.x - b.x) ** 2 + (a.y - b.y) ** 2 < closest(a, b) ** 2
            if touching and b.life > 0 and a.moves_by == b.moves_by:
                _part(a, b)
    for i in range(len(units)):
        unit = units[i]
        if (
            unit.life > 0
            and not terrain.in_the_clear[unit.moves_by, cell_of(unit.x), cell_of(unit.y)]
        ):
            _keep_on_terrain(unit, terrain.passable)


@inline_kernel
def _firmness(unit: Unit, other: Unit) -> int:
    """The less firm of two units gives way. Friends push the idle aside; no one pushes a foe."""
    if unit.speed == 0:
        return 3
    if unit.moving:
        return 1
    return 2 if unit.planted or unit.allied != other.allied else 0


@inline_kernel
def _part(a: Unit, b: Unit) -> None:
    dx, dy = b.x - a.x, b.y - a.y
    length = math.sqrt(dx * dx + dy * dy)
    dx, dy = (dx / length, dy / length) if length > 0 else (1.0, 0.0)
    overlap = closest(a, b) - length
    lead = _firmness(a, b) - _firmness(b, a)
    a_share = 0.5 if lead == 0 else 1.0 if lead < 0 else 0.0
    a.x, a.y = a.x - dx * overlap * a_share, a.y - dy * overlap * a_share
    b.x, b.y = b.x + dx * overlap * (1 - a_share), b.y + dy * overlap * (1 - a_share)
    _meet(a, b)
    _meet(b, a)


@inline_kernel
def _meet(unit: Unit, other: Unit) -> None:
    # A marching group cannot all stand on its goal: touching a friend who has arrived will do.
    marching = unit.order == ATTACK_MOVE and unit.target == NOBODY
    if marching and other.allied == unit.allied and other.order == IDLE:
        unit.order = IDLE


@inline_kernel
def _keep_on_terrain(unit: Unit, passable: np.ndarray) -> None:
    column, row = cell_of(unit.x), cell_of(unit.y)
    for x in range(max(column - 1, 0), min(column + 2, MAP_SIZE)):
        for y in range(max(row - 1, 0), min(row + 2, MAP_SIZE)):
            if passable[unit.moves_by, x, y]:
                continue
            dx, dy = unit.x - min(max(unit.x, x), x + 1), unit.y - min(max(unit.y, y), y + 1)
            length = math.sqrt(dx * dx + dy * dy)
            if 0 < length < unit.radius:
                unit.x += dx * (unit.radius / length - 1)
                unit.y += dy * (unit.radius / length - 1)
    if not passable[unit.moves_by, cell_of(unit.x), cell_of(unit.y)]:
        _step_out(unit, passable)
    unit.x = min(max(unit.x, unit.radius), MAP_SIZE - unit.radius)
    unit.y = min(max(unit.y, unit.radius), MAP_SIZE - unit.radius)


@inline_kernel
def _step_out(unit: Unit, passable: np.ndarray) -> None:
    """A crowd has shoved the unit's centre into a blocked cell: take the nearest free one."""
    least, best_x, best_y = math.inf, unit.x, unit.y
    for x in range(MAP_SIZE):
        for y in range(MAP_SIZE):
            square = (x + 0.5 - unit.x) ** 2 + (y + 0.5 - unit.y) ** 2
            if passable[unit.moves_by, x, y] and square < least:
                least, best_x, best_y = square, x + 0.5, y + 0.5
    unit.x, unit.y = best_x, best_y
