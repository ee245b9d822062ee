"""Mixers turn the agents' values into the value that a TD loss trains."""

from typing import NamedTuple

import torch.nn.functional as F
from torch import nn

from cd3t.envs.base import EnvSpec
from cd3t.nets.layers import mlp
from cd3t.shapes import Available, Choices, PerAgent, PerLearner, PerRow, Representations, States, Values
from cd3t.validation import Count, checked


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
        self.w_in = mlp(spec.state_dim, hyper_width, spec.n_agents * width)
        self.b_in = nn.Linear(spec.state_dim, width)
        self.w_out = mlp(spec.state_dim, hyper_width, width)
        self.b_out = mlp(spec.state_dim, width, 1)

    def forward(self, joint: Joint) -> PerLearner:
        q, state = joint.q, joint.state
        w_in = self.w_in(state).abs().unflatten(-1, (q.shape[-1], -1))
        hidden = F.elu((q[..., None] * w_in).sum(1) + self.b_in(state))
        return (hidden * self.w_out(state).abs()).sum(-1, keepdim=True) + self.b_out(state)
