"""Mixers turn the agents' values into the value that a TD loss trains."""

from typing import NamedTuple

import torch.nn.functional as F
from torch import nn

from cd3t.envs.base import EnvSpec
from cd3t.kernels.choices import masked_argmax
from cd3t.nets.layers import rows_last
from cd3t.shapes import (
    Available,
    Choices,
    PerAgent,
    PerLearner,
    PerRow,
    Representations,
    States,
    Values,
)
from cd3t.validation import Count, checked


def greedy(values: Values, allowed: Available) -> Choices:
    return masked_argmax(values, allowed)


class Joint(NamedTuple):
    """A joint choice, of actions or of subtasks, in a state."""

    q: PerAgent  # each agent's value for its own choice
    choice: Choices
    representations: Representations  # of every choice; one-hot where a method learns none
    state: States
    values: Values  # of every choice
    available: Available
    # A mixer may add terms to the loss here, by name. Each is averaged over real steps.
    penalties: dict[str, PerRow]


class Mixer(nn.Module):
    """A mixer is built from the environment's spec and the width of a choice's representation."""

    def __init__(self, spec: EnvSpec, latent_dim: int) -> None:
        super().__init__()

    def forward(self, joint: Joint) -> PerLearner:
        raise NotImplementedError


class Independent(Mixer):
    """No mixing: each agent learns from the team's reward by itself (IQL)."""

    def forward(self, joint: Joint) -> PerLearner:
        return joint.q


class Sum(Mixer):
    """Q_tot = Σ_i Q_i (VDN)."""

    def forward(self, joint: Joint) -> PerLearner:
        return joint.q.sum(-1, keepdim=True)


class QMixer(Mixer):
    """Non-negative weights, drawn from the state, make Q_tot monotonic in each Q_i (QMIX)."""

    @checked
    def __init__(self, spec: EnvSpec, latent_dim: int, width: Count, hyper_width: Count) -> None:
        super().__init__(spec, latent_dim)
        # Four networks read the state. Their first layers are one, as one product is faster.
        self.widths = [hyper_width, hyper_width, width, width]
        self.first_layers = nn.Linear(spec.state_dim, sum(self.widths))
        self.w_in = nn.Linear(hyper_width, spec.n_agents * width)
        self.w_out = nn.Linear(hyper_width, width)
        self.b_out = nn.Linear(width, 1)

    def forward(self, joint: Joint) -> PerLearner:
        first = rows_last(self.first_layers, joint.state.T)
        for_w_in, for_w_out, for_b_out, b_in = first.split(self.widths)
        q = joint.q.T.contiguous()
        w_in = rows_last(self.w_in, for_w_in.relu()).abs().unflatten(0, (len(q), -1))
        hidden = F.elu((q[:, None] * w_in).sum(0) + b_in)
        w_out = rows_last(self.w_out, for_w_out.relu()).abs()
        return ((hidden * w_out).sum(0) + rows_last(self.b_out, for_b_out.relu())).T
