"""Spares a frozen network from replaying an episode that it has replayed before.

Between two copies to the target network, nearly half of the episodes drawn have been drawn already.
"""

import numpy as np
import torch
from torch import Tensor, nn

from cd3t.jit import kernel
from cd3t.kernels.gru import Histories
from cd3t.kernels.gru_numba import Schedule, as_matrix, run_forward
from cd3t.kernels.matmul import product_plus

MOST_BYTES = 256 << 20


class _Kept(dict[int, np.ndarray]):
    def __init__(self, weights_version: int) -> None:
        self.weights_version, self.bytes = weights_version, 0


class Memo:
    """The states of a linear layer, a ReLU and a GRU, by episode, until their weights change.

    A state is the same to the last bit whether it was kept or computed, and whatever it was computed
    beside. So a run does not depend on what is kept, and a checkpoint need not hold it.
    """

    def __init__(self) -> None:
        self._kept = _Kept(-1)

    def __call__(self, embed: nn.Linear, gru: nn.GRU, histories: Histories) -> Tensor:
        assert histories.episode_ids is not None
        weights = [embed.weight, embed.bias, *gru.all_weights[0]]
        version, kept = sum(weight._version for weight in weights), self._kept
        if kept.weights_version != version:  # threads that race here lose only a few entries
            kept = self._kept = _Kept(version)

        source, lengths = histories.source.numpy(), histories.lengths.numpy()
        starts, states = lengths.cumsum() - lengths, torch.empty(*source.shape, gru.hidden_size)
        episodes, missing = np.split(states.numpy(), starts[1:]), []
        for number, episode_id in enumerate(histories.episode_ids):
            if (found := kept.get(episode_id)) is None:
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
            if kept.bytes < MOST_BYTES:
                kept[histories.episode_ids[number]] = episodes[number].copy()
                kept.bytes += episodes[number].nbytes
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
