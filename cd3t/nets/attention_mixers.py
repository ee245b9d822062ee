"""Mixers that weigh the agents by attention: CD3T's, Qatten's and QPLEX's."""

import math

import torch
from torch import Tensor, nn

from cd3t.envs.base import EnvSpec
from cd3t.nets import layers
from cd3t.nets.layers import mlp, one_hot, rows_last
from cd3t.nets.mixers import Joint, Mixer, greedy
from cd3t.shapes import PerLearner, States
from cd3t.validation import Count, NonNegative, checked


class AttentionMixer(Mixer):
    """Credits each agent by how well its choice's representation suits the state.

    Over subtasks this is CD3T's Eq. 4-5, and over actions its Eq. 7-8.

    The keys are of each agent's greedy choice, which keeps IGM. Keys of the choice taken would give
    greedy play the same value, but the credits would move with the choice. The loss could then
    explain a choice's worth by the credits, which agents cannot see.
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
        queries = rows_last(self.query, features.T).relu_()
        keys = self.key(joint.representations).unflatten(-1, (self.heads, -1))
        # Agents that choose alike share a key, so every choice is scored once and then looked up.
        keys = keys.transpose(0, 1) / math.sqrt(self.key_width)
        scores = keys @ queries.unflatten(0, (self.heads, -1))
        keyed = greedy(joint.values, joint.available)
        return scores.gather(1, keyed.T.expand(self.heads, -1, -1)).softmax(1)

    def forward(self, joint: Joint) -> PerLearner:
        per_head = (self.credits(joint) * joint.q.T.contiguous()).sum(1).T
        weighted = self.head_weight(joint.state).abs() * per_head
        return self.bias(joint.state) + weighted.sum(-1, keepdim=True)


class UnitAttention(nn.Module):
    """Qatten's weights: each head queries the state, and keys each agent's own part of it."""

    def __init__(
        self,
        spec: EnvSpec,
        heads: int,
        key_width: int,
        hyper_width: int,
        weighted_heads: bool,
        biases: bool,
    ) -> None:
        super().__init__()
        self.units = (spec.n_agents, spec.unit_dim or spec.state_dim // spec.n_agents)
        self.query = layers.heads(heads, spec.state_dim, hyper_width, key_width, last_bias=biases)
        self.key = nn.Linear(self.units[1], heads * key_width, bias=biases)
        self.head_weight = mlp(spec.state_dim, hyper_width, heads) if weighted_heads else None
        self.constant = mlp(spec.state_dim, key_width, 1)

    def forward(self, state: States) -> tuple[Tensor, Tensor, Tensor]:
        """Each agent's weight Σ_h w_h λ_h,i; the constant c(s); and the logits before scaling."""
        units = state[:, : math.prod(self.units)].unflatten(1, self.units)
        queries = self.query(state)  # [rows, heads, key width]
        keys = self.key(units).unflatten(-1, queries.shape[1:])
        logits = (queries[:, None] * keys).sum(-1)  # [rows, agents, heads]
        credits = (logits / math.sqrt(queries.shape[-1])).softmax(1)
        if self.head_weight is not None:
            credits = credits * self.head_weight(state).abs()[:, None]
        return credits.sum(-1), self.constant(state), logits


class Qatten(Mixer):
    """Q_tot = c(s) + Σ_h w_h Σ_i λ_h,i Q_i, as PyMARL2 builds it."""

    @checked
    def __init__(
        self, spec: EnvSpec, latent_dim: int, heads: Count, key_width: Count, hyper_width: Count
    ) -> None:
        super().__init__(spec, latent_dim)
        self.attention = UnitAttention(
            spec, heads, key_width, hyper_width, weighted_heads=True, biases=True
        )

    def forward(self, joint: Joint) -> PerLearner:
        weights, constant, _ = self.attention(joint.state)
        return constant + (weights * joint.q).sum(-1, keepdim=True)


class QPlex(Mixer):
    """Q_tot = Σ_i Q'_i + Σ_i (λ_i − 1) A'_i (QPLEX, Section 3.2), as in its online SMAC runs.

    Advantages are never positive and λ is, so the agents' best actions are the team's best.
    """

    @checked
    def __init__(
        self,
        spec: EnvSpec,
        latent_dim: int,
        heads: Count,
        key_width: Count,
        hyper_width: Count,
        weighted_heads: bool,
        logit_penalty: NonNegative,
        kernels: Count,
        kernel_layers: Count,
    ) -> None:
        super().__init__(spec, latent_dim)
        self.logit_penalty = logit_penalty
        self.attention = UnitAttention(
            spec, heads, key_width, hyper_width, weighted_heads, biases=False
        )
        n, hidden = spec.n_agents, [hyper_width] * (kernel_layers - 1)
        self.scale = layers.heads(kernels, spec.state_dim, *hidden, 1)
        self.by_agent = layers.heads(kernels, spec.state_dim, *hidden, n)
        self.by_action = layers.heads(kernels, spec.state_dim + n * latent_dim, *hidden, n)

    def forward(self, joint: Joint) -> PerLearner:
        weights, constant, logits = self.attention(joint.state)
        joint.penalties["attention"] = self.logit_penalty * logits.square().mean(1).sum(1)
        weights = weights + 1e-10
        with torch.no_grad():
            best = torch.where(joint.available, joint.values, joint.q[..., None]).amax(-1)
            advantages = weights * (joint.q - best)
        choices = one_hot(joint.choice, len(joint.representations)) @ joint.representations
        importance = (
            (self.scale(joint.state).abs() + 1e-10)
            * self.by_agent(joint.state).sigmoid()
            * self.by_action(torch.cat([joint.state, choices.flatten(1)], 1)).sigmoid()
        ).sum(1)
        return constant + (weights * joint.q + (importance - 1) * advantages).sum(-1, keepdim=True)
