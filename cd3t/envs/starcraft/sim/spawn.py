"""Places each group of units around its point."""

import numpy as np

from cd3t.envs.starcraft.catalogue import MAP_SIZE
from cd3t.envs.starcraft.sim.records import Unit, distance
from cd3t.jit import kernel

# The game sets marines, which are 0.75 wide, down 0.688 apart.
SPACING = 0.917
# The game packs new units on a square grid, spiralling out clockwise from the north.
_STEPS = np.arange(-48, 49)
_GRID = np.stack(np.meshgrid(_STEPS, _STEPS), -1).reshape(-1, 2)
_BEARINGS = (np.arctan2(_GRID[:, 0], _GRID[:, 1]) + np.pi / 4 - 1e-6) % (2 * np.pi)
SPIRAL = _GRID[np.lexsort((_BEARINGS, abs(_GRID).max(1)))]


@kernel
def _fits(unit: Unit, placed: np.ndarray, passable: np.ndarray) -> bool:
    for x in (unit.x - unit.radius, unit.x, unit.x + unit.radius):
        for y in (unit.y - unit.radius, unit.y, unit.y + unit.radius):
            on_map = 0 <= x < MAP_SIZE and 0 <= y < MAP_SIZE
            if not on_map or not passable[unit.moves_by, int(x), int(y)]:
                return False
    for i in range(len(placed)):
        other = placed[i]
        room = (unit.radius + other.radius) * SPACING
        if other.moves_by == unit.moves_by and distance(unit, other) < room - 1e-9:
            return False
    return True


@kernel
def place(units: np.ndarray, points: np.ndarray, passable: np.ndarray, spiral: np.ndarray) -> bool:
    """Put each unit on the free spot nearest its point, and say whether all of them found one."""
    for i in range(len(units)):
        unit = units[i]
        for spot in range(len(spiral)):
            unit.x = points[i, 0] + 2 * unit.radius * SPACING * spiral[spot, 0]
            unit.y = points[i, 1] + 2 * unit.radius * SPACING * spiral[spot, 1]
            if _fits(unit, units[:i], passable):
                break
        else:
            return False
    return True
