"""Small building blocks."""

import copy
import math
from itertools import pairwise

import torch
from torch import Tensor, nn


def mlp(*widths: int) -> nn.Sequential:
    """Linear layers through `widths`, with a ReLU between them and none after the last."""
    layers: list[nn.Module] = []
    for n_in, n_out in pairwise(widths):
        layers += [nn.Linear(n_in, n_out), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers[:-1])


class Stacked(nn.Module):
    """`count` separate linear layers, from [rows, count, n_in] to [rows, count, n_out]."""

    def __init__(self, count: int, n_in: int, n_out: int, bias: bool = True) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(count, n_in, n_out))
        self.bias = nn.Parameter(torch.empty(count, 1, n_out)) if bias else None
        self.reset(slice(None))

    @torch.no_grad()
    def reset(self, which: slice | Tensor, generator: torch.Generator | None = None) -> None:
        """Draw fresh weights for some of the layers, as `nn.Linear` would."""
        bound = 1 / math.sqrt(self.weight.shape[1])
        for parameter in self.parameters():
            fresh = torch.empty(parameter[which].shape).uniform_(-bound, bound, generator=generator)
            parameter[which] = fresh.to(parameter.device)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs = torch.bmm(inputs.transpose(0, 1), self.weight)
        return (outputs if self.bias is None else outputs + self.bias).transpose(0, 1)


def stacked_mlp(count: int, *widths: int) -> nn.Sequential:
    """`count` separate networks like `mlp`'s, each with an input of its own."""
    layers: list[nn.Module] = []
    for n_in, n_out in pairwise(widths):
        layers += [Stacked(count, n_in, n_out), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


def heads(count: int, *widths: int, last_bias: bool = True) -> nn.Sequential:
    """`count` separate networks like `mlp`'s on one input: [rows, n_in] to [rows, count, n_out]."""
    layers = [nn.Linear(widths[0], count * widths[1]), nn.Unflatten(-1, (count, -1))]
    for depth, (n_in, n_out) in enumerate(pairwise(widths[1:]), 3):
        layers += [nn.ReLU(), Stacked(count, n_in, n_out, last_bias or depth < len(widths))]
    return nn.Sequential(*layers)


def rows_last(layer: nn.Linear, columns: Tensor) -> Tensor:
    """`layer` on [features, rows]. With rows last, work on a few features vectorises."""
    return torch.addmm(layer.bias[:, None], layer.weight, columns)


def onto_few(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear` with a handful of outputs, which BLAS does twice as fast with the rows last."""
    columns = inputs.flatten(0, -2).T
    outputs = weight @ columns if bias is None else torch.addmm(bias[:, None], weight, columns)
    return outputs.T.view(*inputs.shape[:-1], -1)


class ValueHead(nn.Linear):
    """A linear layer onto each action's value."""

    def forward(self, hidden: Tensor) -> Tensor:
        return onto_few(hidden, self.weight, self.bias)


def one_hot(choices: Tensor, count: int) -> Tensor:
    """As floats, and all zero for -1."""
    return (choices[..., None] == torch.arange(count, device=choices.device)).float()


def frozen_copy[Network: nn.Module](network: Network) -> Network:
    return copy.deepcopy(network).requires_grad_(False)
