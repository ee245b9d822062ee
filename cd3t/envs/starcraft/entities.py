"""Where each unit's features lie in SMAC's observation and state."""

import numpy as np

from cd3t.envs.base import OTHER, SELF, TEAMMATE, Entities
from cd3t.envs.starcraft.catalogue import MAP_SIZE

MOVE_BITS, SIGHT = 4, 9


def battle_entities(
    allies: int, enemies: int, ally_shields: bool, enemy_shields: bool, types: int, own_dim: int
) -> Entities:
    """Rows of the agent, its allies and its enemies.

    Seen: in sight or range, distance, Δx, Δy, life, shield, type. Known: x, y, life, cooldown,
    shield, type.
    """
    enemy_start = MOVE_BITS
    ally_start = enemy_start + enemies * (5 + enemy_shields + types)
    own_start = ally_start + (allies - 1) * (5 + ally_shields + types)
    own = [-1] * 4 + [own_start, own_start + 1 if ally_shields else -1]
    own += range(own_start + own_dim - types, own_start + own_dim)
    seen = np.concatenate(
        [
            [own],
            _rows(ally_start, allies - 1, [0, 1, 2, 3, 4], ally_shields, types),
            _rows(enemy_start, enemies, [0, 1, 2, 3, 4], enemy_shields, types),
        ]
    )
    team = _rows(0, allies, [2, 3, 0, 1], ally_shields, types)
    foes = _rows(allies * (4 + ally_shields + types), enemies, [1, 2, 0, -1], enemy_shields, types)
    known = np.stack([np.concatenate([np.roll(team, -i, 0), foes]) for i in range(allies)])
    sides = np.repeat([SELF, TEAMMATE, OTHER], [1, allies - 1, enemies])
    return Entities(seen, sides, known, sides, MAP_SIZE / SIGHT, enemies)


def _rows(start: int, count: int, leading: list[int], shields: bool, types: int) -> np.ndarray:
    """`count` blocks from `start`: the `leading` places of each, then its shield and its type."""
    size = max(leading) + 1
    places = np.array([*leading, size if shields else -1, *(size + shields + np.arange(types))])
    firsts = start + np.arange(count)[:, None] * (size + shields + types)
    return np.where(places < 0, -1, firsts + places)
