"""Small building blocks."""

import copy
from itertools import pairwise
from typing import TypeVar

from torch import nn

Network = TypeVar("Network", bound=nn.Module)


def mlp(*widths: int) -> nn.Sequential:
    """Linear layers through `widths`, with a ReLU between them and none after the last."""
    layers: list[nn.Module] = []
    for n_in, n_out in pairwise(widths):
        layers += [nn.Linear(n_in, n_out), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers[:-1])


def frozen_copy(network: Network) -> Network:
    return copy.deepcopy(network).requires_grad_(False)
