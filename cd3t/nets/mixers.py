"""Mixers turn the agents' values into the value that a TD loss trains."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import nn

from cd3t.envs.base import EnvSpec
from cd3t.nets.layers import mlp
from cd3t.shapes import Choices, PerAgent, PerLearner, Representations, States
from cd3t.validation import Count, checked


class Joint(NamedTuple):
    """A joint choice, of actions or of subtasks, in a state."""

    q: PerAgent  # each agent's value for its own choice
    choice: Choices
    representations: Representations  # of every choice; one-hot where a method learns none
    state: States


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


class AttentionMixer(Mixer):
    """Credits each agent by how well its choice's representation suits the state.

    Over subtasks this is CD3T's Eq. 4-5, and over actions its Eq. 7-8.
    """

    @checked
    def __init__(
        self,
        spec: EnvSpec,
        latent_dim: int,
        heads: Count,
        key_width: Count,
        hyper_width: Count,
        bias_width: Count,
    ) -> None:
        super().__init__(spec, latent_dim)
        self.heads, self.key_width = heads, key_width
        self.state_features = nn.Linear(spec.state_dim, hyper_width)
        self.query = nn.Linear(hyper_width, heads * key_width)
        self.key = nn.Linear(latent_dim, heads * key_width, bias=False)
        self.head_weight = mlp(spec.state_dim, hyper_width, heads)
        self.bias = mlp(spec.state_dim, bias_width, 1)

    def credits(self, joint: Joint) -> torch.Tensor:
        """λ of Eq. 4 and 7, as [heads, agents, rows]: with rows last, the softmax vectorises."""
        features = self.state_features(joint.state).relu_()
        queries = torch.addmm(self.query.bias[:, None], self.query.weight, features.T).relu_()
        keys = self.key(joint.representations).unflatten(-1, (self.heads, -1))
        # Agents that choose alike share a key, so every choice is scored once and then looked up.
        keys = keys.transpose(0, 1) / math.sqrt(self.key_width)
        scores = keys @ queries.unflatten(0, (self.heads, -1))
        return scores.gather(1, joint.choice.T.expand(self.heads, -1, -1)).softmax(1)

    def forward(self, joint: Joint) -> PerLearner:
        per_head = (self.credits(joint) * joint.q.T.contiguous()).sum(1).T
        weighted = self.head_weight(joint.state).abs() * per_head
        return self.bias(joint.state) + weighted.sum(-1, keepdim=True)
