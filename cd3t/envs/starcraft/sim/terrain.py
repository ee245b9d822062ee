"""Where units can stand, and the shortest ways round what they cannot cross."""

import functools
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import shortest_path

from cd3t.envs.starcraft.catalogue import MAP_SIZE, catalogue
from cd3t.envs.starcraft.sim.records import FLYING, STRIDING, WALKING
from cd3t.errors import UserError
from cd3t.jit import kernel

# How far a straight path keeps from blocked cells: the radius of the smallest units.
CLEARANCE = 0.375


class Terrain(NamedTuple):
    """Each array's first axis is the way of moving. A cell's number is x × 32 + y."""

    passable: np.ndarray  # [ways, x, y]
    in_the_clear: np.ndarray  # [ways, x, y]: all eight neighbours are passable too
    waypoint: np.ndarray  # [ways, goal cell, own cell]: the cell to head for, or -1 for the goal
    has_corners: np.ndarray  # [ways]: false spares a look-up in `waypoint`, which no cache holds


@functools.cache
def load_terrain(name_or_drawing: str) -> Terrain:
    drawing = catalogue("terrain").get(name_or_drawing, name_or_drawing)
    cells = np.array([list(row) for row in reversed(drawing.split())]).T
    passable = np.ones((3, MAP_SIZE, MAP_SIZE), bool)
    # The rim of a chasm takes up the cells that touch it.
    passable[STRIDING] = ndimage.binary_erosion(cells != "#", np.ones((3, 3)), border_value=1)
    passable[WALKING] = passable[STRIDING] & (cells != "=")
    if not passable[WALKING].any():
        raise UserError("The terrain has no ground that is clear of chasms and cliffs.")
    in_the_clear = ndimage.binary_erosion(passable, np.ones((1, 3, 3)))
    waypoint = np.full((3, MAP_SIZE**2, MAP_SIZE**2), -1, np.int16)
    for way in range(FLYING):
        waypoint[way] = _waypoints(passable[way])
    return Terrain(passable, in_the_clear, waypoint, waypoint.max((1, 2)) >= 0)


def _waypoints(passable: np.ndarray) -> np.ndarray:
    """Shortest paths at any angle, through the graph of cells that can see one another."""
    cells = np.flatnonzero(passable)
    lengths = _sight_lines(passable, cells)
    straight = lengths > 0
    np.fill_diagonal(straight, True)
    if straight.all():
        return np.full((MAP_SIZE**2, MAP_SIZE**2), -1)
    # On the way out from the goal, a cell's predecessor is its next corner on the way in.
    _, corner = shortest_path(lengths, "FW", return_predecessors=True)
    table = np.where(straight | (corner < 0), -1, cells[corner.clip(0)])
    # A unit on or aiming at a blocked cell uses the nearest passable one.
    nearest = ndimage.distance_transform_edt(~passable, return_distances=False, return_indices=True)
    index = np.searchsorted(cells, np.ravel_multi_index(nearest, passable.shape).ravel())
    return table[np.ix_(index, index)]


@kernel
def _sight_lines(passable: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The distance between each two cells' centres, or 0 if the line between them is blocked."""
    lengths = np.zeros((len(cells), len(cells)))
    for i, first in enumerate(cells):
        x, y = first // MAP_SIZE + 0.5, first % MAP_SIZE + 0.5
        for j in range(i):
            dx, dy = cells[j] // MAP_SIZE + 0.5 - x, cells[j] % MAP_SIZE + 0.5 - y
            length = np.sqrt(dx * dx + dy * dy)
            samples, clear = int(2 * length) + 1, True
            for sample in range(1, samples):
                at_x, at_y = x + dx * sample / samples, y + dy * sample / samples
                for corner_x in (int(at_x - CLEARANCE), int(at_x + CLEARANCE)):
                    for corner_y in (int(at_y - CLEARANCE), int(at_y + CLEARANCE)):
                        clear &= passable[corner_x, corner_y]
                if not clear:
                    break
            # The small toll makes one long leg win over several short ones along the same line.
            lengths[i, j] = lengths[j, i] = (length + 1e-3) * clear
    return lengths
