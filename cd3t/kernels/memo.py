"""Spares a frozen network from replaying an episode that it has replayed before.

Between two copies to the target network, nearly half of the episodes drawn have been drawn already.
"""

import threading

import numpy as np
import torch
from torch import Tensor, nn

from cd3t.jit import kernel
from cd3t.kernels.gru import Histories
from cd3t.kernels.gru_numba import Schedule, as_matrix, run_forward
from cd3t.kernels.matmul import product_plus

MOST_BYTES = 256 << 20


class _Shelf:
    """Arrays by key in one block of memory. Thousands of blocks would slow down every malloc."""

    _lock = threading.Lock()  # for the shards' threads

    def __init__(self) -> None:
        self._block, self._used, self._version = np.empty(0, np.float32), 0, -1
        self._arrays: dict[int, np.ndarray] = {}

    def find(self, keys: tuple[int, ...], version: int) -> list[np.ndarray | None]:
        """Whatever was kept under another version is forgotten."""
        with self._lock:
            if version != self._version:
                self._arrays, self._used, self._version = {}, 0, version
            return [self._arrays.get(key) for key in keys]

    def keep(self, key: int, array: np.ndarray) -> None:
        with self._lock:
            if not len(self._block):  # its pages take up memory only once they are written to
                self._block = np.empty(MOST_BYTES // 4, np.float32)
            first, self._used = self._used, self._used + array.size
            if self._used <= len(self._block):
                self._arrays[key] = self._block[first : self._used].reshape(array.shape)
                self._arrays[key][:] = array


class Memo:
    """The states of a linear layer, a ReLU and a GRU, by episode, until their weights change.

    A state is the same to the last bit whether it was kept or computed, and in whatever batch.
    So a run does not depend on what is kept, and a checkpoint need not hold it.
    """

    def __init__(self) -> None:
        self._shelf = _Shelf()

    def __call__(self, embed: nn.Linear, gru: nn.GRU, histories: Histories) -> Tensor:
        assert histories.episode_ids is not None
        weights = [embed.weight, embed.bias, *gru.all_weights[0]]
        kept = self._shelf.find(histories.episode_ids, sum(weight._version for weight in weights))
        source, lengths = histories.source.numpy(), histories.lengths.numpy()
        starts, states = lengths.cumsum() - lengths, torch.empty(*source.shape, gru.hidden_size)
        episodes, missing = np.split(states.numpy(), starts[1:]), []
        for number, found in enumerate(kept):
            if found is None:
                missing.append(number)
            else:
                episodes[number][:] = found
        if missing:
            embedding, bias, *recurrence = map(as_matrix, weights)
            spans = source, starts[missing], lengths[missing]
            embedded = _embedded(as_matrix(histories.inputs), embedding, bias, *spans)
            hidden = as_matrix(states)
            run_forward(embedded, *recurrence, hidden, hidden[:0], *Schedule.of(*spans))
        for number in missing:
            self._shelf.keep(histories.episode_ids[number], episodes[number])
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
        product_plus(inputs[first:end], transposed, bias, embedded[first:end])
        values = embedded[first:end].ravel()
        for i in range(len(values)):
            values[i] = np.float32(0) if values[i] < 0 else values[i]
    return embedded
