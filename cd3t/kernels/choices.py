"""The best allowed choice. On a CPU, PyTorch takes ten times as long over so short an axis."""

import math

import numpy as np
import torch

from cd3t import kernels
from cd3t.jit import kernel
from cd3t.shapes import Available, Choices, Values


def masked_argmax(values: Values, allowed: Available) -> Choices:
    """The first of equals, and 0 where nothing is allowed."""
    if kernels.fused and values.is_cpu and values.ndim == 3 and values.shape == allowed.shape:
        return torch.from_numpy(_masked_argmax(values.numpy(force=True), allowed.numpy()))
    return torch.where(allowed, values.detach(), -math.inf).max(-1).indices


@kernel
def _masked_argmax(values: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    best = np.empty(values.shape[:2], np.int64)
    for row in range(len(values)):
        for agent in range(values.shape[1]):
            most, first = np.float32(-np.inf), 0
            for choice in range(values.shape[2]):
                value = values[row, agent, choice]
                better = allowed[row, agent, choice] & (value > most)
                most, first = value if better else most, choice if better else first
            best[row, agent] = first
    return best
