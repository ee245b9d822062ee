"""Spares a frozen network from replaying an episode that it has replayed before.

Between two copies to the target network, nearly half of the episodes drawn have been drawn already.
"""

import threading

import numpy as np
import torch
from torch import Tensor

from cd3t.jit import kernel
from cd3t.kernels.gru import Histories
from cd3t.kernels.gru_numba import as_matrix, copy_row, run_forward, tracks_of
from cd3t.kernels.matmul import sparse_product_plus

MOST_BYTES = 256 << 20


class Memo:
    """The states of a linear layer, a ReLU and a GRU, by episode, until their weights change.

    A state is the same to the last bit whether it was kept or computed, and in whatever batch.
    So a run does not depend on what is kept, and a checkpoint need not hold it.
    """

    _lock = threading.Lock()  # for the shards' threads, which never hold the same episode

    def __init__(self, width: int) -> None:
        # One block of memory, as thousands would slow down every malloc.
        self._shelf = np.empty((0, width), np.float32)
        self._places: dict[int, int] = {}  # each episode's first row on the shelf
        self._used, self._version = 0, -1

    def _forget_if_changed(self, weights: list[Tensor]) -> None:
        version, width = sum(weight._version for weight in weights), self._shelf.shape[1]
        with self._lock:
            if not len(self._shelf):  # its pages take up memory only once they are written to
                self._shelf = np.empty((MOST_BYTES // (4 * width), width), np.float32)
            if version != self._version:
                self._places, self._used, self._version = {}, 0, version

    def __call__(self, weights: list[Tensor], histories: Histories) -> Tensor:
        """`weights` are the linear layer's, and then the GRU's."""
        assert histories.episode_ids is not None
        self._forget_if_changed(weights)
        source, lengths = histories.source.numpy(), histories.lengths.numpy()
        kept = np.array([self._places.get(each, -1) for each in histories.episode_ids])
        sizes = lengths * source.shape[1] * (kept < 0)
        with self._lock:
            ends = self._used + sizes.cumsum()
            self._used = ends[-1]
        # An episode that does not fit has no place.
        places = np.where(kept < 0, np.where(ends <= len(self._shelf), ends - sizes, -1), kept)
        matrices, inputs = tuple(map(as_matrix, weights)), as_matrix(histories.inputs)
        states = _recall_or_replay(matrices, inputs, source, lengths, kept < 0, places, self._shelf)
        self._places.update(zip(histories.episode_ids, places.tolist(), strict=True))
        return torch.from_numpy(states.reshape(*source.shape, -1))


@kernel
def _recall_or_replay(
    weights: tuple[np.ndarray, ...],
    inputs: np.ndarray,
    source: np.ndarray,
    lengths: np.ndarray,
    missing: np.ndarray,
    places: np.ndarray,
    shelf: np.ndarray,
) -> np.ndarray:
    """In one call, as threads lose time whenever they pass the GIL."""
    agents, starts = source.shape[1], lengths.cumsum() - lengths
    states = np.empty((source.size, shelf.shape[1]), np.float32)
    if missing.any():
        embedded = _embedded(inputs, *weights[:2], source, starts[missing], lengths[missing])
        firsts, running = tracks_of(starts[missing], lengths[missing], agents)
        flat, no_gates = source.ravel(), states[:0]
        run_forward(embedded, *weights[2:], states, no_gates, flat, firsts, running, agents)
    for episode, place in enumerate(places):
        first = starts[episode] * agents
        for row in range(lengths[episode] * agents if place >= 0 else 0):
            if missing[episode]:
                copy_row(states, first + row, shelf, place + row)
            else:
                copy_row(shelf, place + row, states, first + row)
    return states


@kernel
def _embedded(
    inputs: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    source: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
) -> np.ndarray:
    """Of these episodes' inputs alone. BLAS may round a row by its place in the matrix."""
    embedded, transposed = np.empty((len(inputs), len(weight)), np.float32), weight.T.copy()
    for episode, start in enumerate(starts):
        first, end = source[start, 0], source[start + lengths[episode] - 1].max() + 1
        sparse_product_plus(inputs[first:end], transposed, bias, embedded[first:end])
        values = embedded[first:end].ravel()
        for i in range(len(values)):
            values[i] = np.float32(0) if values[i] < 0 else values[i]
    return embedded
