"""A batched copy of lbforaging 2.0.0 that plays the same episode from the same seed."""

from collections.abc import Sequence

import numpy as np

from cd3t.envs.base import RUNNING, TIMED_OUT, WON, Env, Scene, Step, View, check_moves
from cd3t.envs.foraging.task import BENCHMARK, ForagingTask
from cd3t.jit import kernel

NONE, LOAD = 0, 5
# The (row, column) offset of each action.
OFFSETS = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1), (0, 0)])
SPAWN_TRIES = 1000


class Foraging(Env):
    benchmark = BENCHMARK

    def __init__(self, task: ForagingTask) -> None:
        self.spec, self.task = task.spec, task.name
        self._settings = task

    def reset(self, seeds: Sequence[int]) -> View:
        task, count = self._settings, len(seeds)
        self._fields = np.zeros((count, task.size, task.size), np.int64)  # food levels
        self._players = np.zeros((count, task.players, 3), np.int64)  # row, column, level
        for seed, field, players in zip(seeds, self._fields, self._players, strict=True):
            _spawn(task, np.random.default_rng(seed), field, players)
        self._food_at_start = self._fields.sum((1, 2))
        self._time = np.zeros(count, np.int64)
        return self._view(np.arange(count))

    def step(self, slots: np.ndarray, actions: np.ndarray) -> Step:
        check_moves(self.spec, len(self._fields), slots, actions)
        reward, cleared = _step(self._fields, self._players, self._food_at_start, slots, actions)
        self._time[slots] += 1
        status = np.where(self._time[slots] < self.spec.episode_limit, RUNNING, TIMED_OUT)
        status[cleared] = WON
        return Step(self._view(slots), reward - self._settings.step_penalty, status.astype(np.int8))

    def scene(self, slot: int) -> Scene:
        field = self._fields[slot]
        things = np.concatenate([self._players[slot], np.c_[np.argwhere(field), field[field > 0]]])
        places = np.c_[things[:, 1] + 0.5, len(field) - 0.5 - things[:, 0]]  # north is up
        ones, levels = np.ones(len(things)), [str(level) for level in things[:, 2]]
        ground = np.ones_like(field, bool)
        return Scene(ground, places, 0.42 * ones, ones, -ones.astype(int), levels, "food", True)

    def _view(self, slots: np.ndarray) -> View:
        view = View.blank(self.spec, len(slots))
        _observe(self._fields, self._players, slots, self._settings.sight, view.obs, view.available)
        view.state[:] = view.obs.reshape(view.state.shape)
        return view


def _spawn(
    task: ForagingTask, rng: np.random.Generator, field: np.ndarray, players: np.ndarray
) -> None:
    """Make lbforaging's draws in its order, the two permutations that change nothing included."""
    taken: set[tuple[int, int]] = set()
    rng.permutation(task.players)
    for player in players:
        while (cell := (int(rng.integers(task.size)), int(rng.integers(task.size)))) in taken:
            pass
        taken.add(cell)
        player[:] = *cell, rng.integers(1, task.max_player_level + 1)

    top_level = np.sort(players[:, 2])[:3].sum()
    rng.permutation(task.foods)
    placed = 0
    for _ in range(SPAWN_TRIES):
        row, column = int(rng.integers(1, task.size - 1)), int(rng.integers(1, task.size - 1))
        if (row, column) in taken:
            continue
        fixed_level = task.force_coop or top_level == 1
        field[row, column] = top_level if fixed_level else rng.integers(1, top_level + 1)
        placed += 1
        if placed == task.foods:
            break
        taken.update((row + down, column + right) for down in (-1, 0, 1) for right in (-1, 0, 1))
        taken.update(((row - 2, column), (row + 2, column), (row, column - 2), (row, column + 2)))


@kernel
def _on_board(field: np.ndarray, row: int, column: int) -> bool:
    return 0 <= row < len(field) and 0 <= column < len(field)


@kernel
def _food_beside(field: np.ndarray, row: int, column: int) -> tuple[int, int]:
    """The cell of the adjacent food, or (-1, -1). Spawning never puts two beside one cell."""
    for direction in range(1, LOAD):
        food_row, food_column = row + OFFSETS[direction, 0], column + OFFSETS[direction, 1]
        if _on_board(field, food_row, food_column) and field[food_row, food_column] > 0:
            return food_row, food_column
    return -1, -1


@kernel
def _is_valid(field: np.ndarray, row: int, column: int, action: int) -> bool:
    if action == LOAD:
        return _food_beside(field, row, column)[0] >= 0
    row, column = row + OFFSETS[action, 0], column + OFFSETS[action, 1]
    return _on_board(field, row, column) and field[row, column] == 0


@kernel
def _move(field: np.ndarray, players: np.ndarray, actions: np.ndarray) -> None:
    """A player enters a cell only if no one else claims it. Those who stay claim their own."""
    claims = np.empty(len(players), np.int64)
    for i in range(len(players)):
        row, column = players[i, 0], players[i, 1]
        action = actions[i] if _is_valid(field, row, column, actions[i]) else NONE
        claims[i] = (row + OFFSETS[action, 0]) * len(field) + column + OFFSETS[action, 1]
    for i in range(len(players)):
        claimants = 0
        for claim in claims:
            claimants += claim == claims[i]
        if claimants == 1:
            players[i, 0], players[i, 1] = divmod(claims[i], len(field))


@kernel
def _load(field: np.ndarray, players: np.ndarray, actions: np.ndarray) -> int:
    """Remove each food whose loaders' levels reach its own, and return the levels removed."""
    loaded = 0
    for i in range(len(players)):
        row, column = _food_beside(field, players[i, 0], players[i, 1])
        if actions[i] != LOAD or row < 0:
            continue
        pooled_level = 0
        for j in range(len(players)):
            if actions[j] == LOAD and abs(players[j, 0] - row) + abs(players[j, 1] - column) == 1:
                pooled_level += players[j, 2]
        if pooled_level >= field[row, column]:
            loaded += field[row, column]
            field[row, column] = 0
    return loaded


@kernel
def _step(
    fields: np.ndarray,
    players: np.ndarray,
    food_at_start: np.ndarray,
    slots: np.ndarray,
    actions: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    reward = np.empty(len(slots))
    cleared = np.empty(len(slots), np.bool_)
    for i, slot in enumerate(slots):
        _move(fields[slot], players[slot], actions[i])
        reward[i] = _load(fields[slot], players[slot], actions[i]) / food_at_start[slot]
        cleared[i] = fields[slot].sum() == 0
    return reward, cleared


@kernel
def _observe_one(
    field: np.ndarray, players: np.ndarray, me: int, sight: int, triples: np.ndarray
) -> None:
    """Fill (row, column, level) triples: foods, self, others. Unused ones are (-1, -1, 0)."""
    for triple in triples:
        triple[0] = triple[1] = -1
    top, left = max(players[me, 0] - sight, 0), max(players[me, 1] - sight, 0)
    used = 0
    for row in range(top, min(players[me, 0] + sight + 1, len(field))):
        for column in range(left, min(players[me, 1] + sight + 1, len(field))):
            if field[row, column] > 0:
                triples[used, 0], triples[used, 1] = row - top, column - left
                triples[used, 2] = field[row, column]
                used += 1
    used = len(triples) - len(players)
    for rank in range(len(players)):
        other = me if rank == 0 else rank - (rank <= me)
        row, column = players[other, 0] - top, players[other, 1] - left
        # As in lbforaging, this window keeps its full size at the top and left edges.
        if 0 <= row <= 2 * sight and 0 <= column <= 2 * sight:
            triples[used, 0], triples[used, 1], triples[used, 2] = row, column, players[other, 2]
            used += 1


@kernel
def _observe(
    fields: np.ndarray,
    players: np.ndarray,
    slots: np.ndarray,
    sight: int,
    obs: np.ndarray,
    available: np.ndarray,
) -> None:
    for i, slot in enumerate(slots):
        field, team = fields[slot], players[slot]
        for me in range(len(team)):
            _observe_one(field, team, me, sight, obs[i, me].reshape(-1, 3))
            for action in range(LOAD + 1):
                available[i, me, action] = _is_valid(field, team[me, 0], team[me, 1], action)
