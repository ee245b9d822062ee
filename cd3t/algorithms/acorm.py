"""ACORM (Hu et al., ICLR 2024): QMIX with roles that are learned by contrast.

Agents whose histories cluster together are pulled toward like roles. Roles condition each agent's
values, and the mixer attends to them.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cd3t.algorithms.base import (
    Algorithm,
    Losses,
    Objective,
    OptimizerFactory,
    Phase,
    Progress,
    mean_over,
)
from cd3t.algorithms.kmeans import batched_kmeans
from cd3t.algorithms.td import Estimate, Steps, TemporalDifference, epsilon_greedy
from cd3t.data.episodes import Episodes, following
from cd3t.data.policy import Decision, Exploration, Memory, Situation
from cd3t.envs.base import EnvSpec
from cd3t.kernels.gru import Histories, unroll
from cd3t.nets.agent import AgentInputs, Trunk
from cd3t.nets.layers import frozen_copy, mlp
from cd3t.nets.mixers import Mixer, greedy
from cd3t.shapes import Hidden
from cd3t.validation import Count, Fraction, Natural, checked

CLUSTERED_EPISODES = 32  # ACORM_oc clusters each agent's mean embedding over this many


class RoleAttention(nn.Module):
    """Tokens of the state's history ask, and the agents' roles answer."""

    def __init__(self, role_dim: int, heads: int, head_width: int) -> None:
        super().__init__()
        self.heads, width = heads, heads * head_width
        self.query, self.key = (nn.Linear(role_dim, width, bias=False) for _ in range(2))
        self.value, self.out = nn.Linear(role_dim, width), nn.Linear(width, role_dim)

    def forward(self, tokens: Tensor, roles: Tensor) -> Tensor:
        query, key, value = (
            each.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for each in (self.query(tokens), self.key(roles), self.value(roles))
        )
        attended = F.scaled_dot_product_attention(query, key, value)
        return self.out(attended.transpose(1, 2).flatten(2)).flatten(1)


class ValueNetworks(nn.Module):
    def __init__(
        self, trunk: Trunk, head: nn.Linear, attention: RoleAttention, mixer: Mixer
    ) -> None:
        super().__init__()
        self.trunk, self.head, self.attention, self.mixer = trunk, head, attention, mixer

    def forward(
        self, histories: Histories, state: Tensor, tokens: Tensor, roles: Tensor
    ) -> Estimate:
        context = torch.cat([state, self.attention(tokens, roles)], -1)
        values = self.head(self.trunk(histories))
        return Estimate(values, lambda joint: self.mixer(joint._replace(state=context)))


class ACORM(Algorithm):
    """With `cluster_at`, this is CD3T's ACORM_oc, whose agents are clustered once at that step."""

    online: ValueNetworks
    target: ValueNetworks
    one_hot_actions: Tensor
    fixed_labels: Tensor

    @checked
    def __init__(
        self,
        spec: EnvSpec,
        mixer: Callable[..., Mixer],
        width: Count,
        embedding_dim: Count,
        role_dim: Count,
        heads: Count,
        head_width: Count,
        clusters: Count,
        cluster_at: Count | None,
        decoder_updates: Natural,
        decoder_optimizer: OptimizerFactory,
        contrast_updates: Natural,
        contrast_interval: Count,
        contrast_optimizer: OptimizerFactory,
        momentum_rate: Fraction,
        target_rate: Fraction,
        lr_decay: Fraction,
        lr_decay_interval: Count,
        td: TemporalDifference,
    ) -> None:
        super().__init__()
        n = spec.n_agents
        self.td, self.clusters, self.cluster_at = td, min(clusters, n), cluster_at
        self.decoder_updates, self.decoder_optimizer = decoder_updates, decoder_optimizer
        self.contrast_interval, self.contrast_optimizer = contrast_interval, contrast_optimizer
        self.td_from = decoder_updates + (0 if cluster_at else contrast_updates)
        self.momentum_rate, self.target_rate = momentum_rate, target_rate
        self.lr_decay, self.lr_decay_interval = lr_decay, lr_decay_interval

        self.inputs = AgentInputs(spec, with_id=False)
        self.history = Trunk(self.inputs.width, embedding_dim)
        self.embedding = nn.Linear(embedding_dim, embedding_dim)
        self.decoder = mlp(embedding_dim, embedding_dim, spec.obs_dim + n)
        self.role = nn.Sequential(nn.Linear(embedding_dim, role_dim), nn.Sigmoid())
        self.momentum_role = frozen_copy(self.role)
        self.similarity = nn.Linear(role_dim, role_dim, bias=False)
        nn.init.uniform_(self.similarity.weight)
        self.state_features = nn.Linear(spec.state_dim, spec.state_dim)
        self.state_history = nn.GRU(spec.state_dim, n * role_dim)
        with_roles = dataclasses.replace(spec, state_dim=spec.state_dim + n * role_dim)
        self.online = ValueNetworks(
            Trunk(self.inputs.width + role_dim, width),
            nn.Linear(width, spec.n_actions),
            RoleAttention(role_dim, heads, head_width),
            mixer(spec=with_roles, latent_dim=spec.n_actions),
        )
        self.target = frozen_copy(self.online)
        self.register_buffer("one_hot_actions", torch.eye(spec.n_actions), persistent=False)
        self.register_buffer("fixed_labels", torch.zeros(n, dtype=torch.long))

    def phases(self) -> list[Phase]:
        encoder = [self.history, self.embedding]
        decoder = Objective(
            "decoder",
            [nn.ModuleList([*encoder, self.decoder])],
            self.decoder_losses,
            due=lambda progress: progress.updates < self.decoder_updates,
            optimizer=self.decoder_optimizer,
            max_grad_norm=torch.inf,
        )
        contrast = Objective(
            "contrast",
            [nn.ModuleList([self.role, self.similarity])],
            self.contrastive_losses,
            due=self.contrast_is_due,
            optimizer=self.contrast_optimizer,
            max_grad_norm=torch.inf,
        )
        td = Objective(
            "td",
            [
                nn.ModuleList([self.online, self.state_features, self.state_history]),
                nn.ModuleList([*encoder, self.role]),
            ],
            self.td_losses,
            due=lambda progress: progress.updates >= self.td_from,
            lr_scale=lambda progress: (
                self.lr_decay ** ((progress.updates - self.td_from) // self.lr_decay_interval)
            ),
        )
        if self.cluster_at is None:
            return [Phase("q-learning", 0, [decoder, contrast, td])]
        return [
            Phase("unclustered", 0, [decoder, td]),
            Phase("q-learning", self.cluster_at, [decoder, contrast, td], begin=self.cluster_once),
        ]

    def contrast_is_due(self, progress: Progress) -> bool:
        if progress.updates < self.td_from:
            return progress.updates >= self.decoder_updates
        return (progress.updates - self.td_from + 1) % self.contrast_interval == 0

    def act(self, situation: Situation, memory: Memory, exploration: Exploration) -> Decision:
        inputs = self.inputs(situation.obs, situation.previous_action)
        history = self.history.step(inputs, memory.get("history"))
        with_role = torch.cat([inputs, self.role(self.embedding(history))], -1)
        hidden = self.online.trunk.step(with_role, memory.get("hidden"))
        values = self.online.head(hidden)
        coin, pick = exploration.for_action.unbind(-1)
        team_coin = torch.stack([coin[:, :1].expand_as(pick), pick], -1)
        best = greedy(values, situation.available)
        action = epsilon_greedy(best, situation.available, exploration.epsilon, team_coin)
        return Decision(action, values, {"history": history, "hidden": hidden})

    def embed(self, batch: Episodes) -> Hidden:
        """The embedding e_i of each agent's history."""
        return self.embedding(self.history(batch.agent_histories(self.inputs)))

    def decoder_losses(self, batch: Episodes, generator: torch.Generator) -> Losses:
        """The embedding must predict the agent's next observation and its identity."""
        rows, n = batch.action.shape
        identity = torch.eye(n, device=batch.obs.device).expand(rows, n, n)
        errors = self.decoder(self.embed(batch)) - torch.cat([following(batch.obs), identity], -1)
        return {"decoder": mean_over(batch.valid, errors.square().mean((1, 2)))}

    def contrastive_losses(self, batch: Episodes, generator: torch.Generator) -> Losses:
        """InfoNCE over agents, with those of the same cluster as positives (Section 2.1)."""
        with torch.no_grad():
            embedding = self.embed(batch)
            keys = self.momentum_role(embedding)
            # What the keys share cancels in the loss. Left in, it makes logits of several hundred,
            # whose rounding reaches the gradient's third digit.
            keys = keys - keys.mean(1, keepdim=True)
            labels = self.fixed_labels[None]
            if self.cluster_at is None:
                labels = batched_kmeans(embedding, self.clusters, generator)
        logits = self.similarity(self.role(embedding)) @ keys.mT
        positives = torch.where(labels[:, :, None] == labels[:, None], logits, -torch.inf)
        errors = logits.logsumexp(-1) - positives.logsumexp(-1)
        return {"contrast": mean_over(batch.valid, errors.mean(1))}

    def td_losses(self, batch: Episodes, generator: torch.Generator) -> Losses:
        """QMIX's loss. The target network reads the online roles and state features."""
        inputs, roles = self.inputs(batch.obs, batch.previous_action), self.role(self.embed(batch))
        histories = batch.histories(torch.cat([inputs, roles], -1))
        state = self.state_features(batch.state).relu_()
        tokens = unroll(self.state_history, batch.histories(state[:, None])).view_as(roles)
        with torch.no_grad():
            target = self.target(histories, state, tokens, roles)
        online = self.online(histories, state, tokens, roles)
        return self.td.double_q(online, target, Steps.of_actions(batch, self.one_hot_actions), "td")

    @torch.no_grad()
    def after_step(self, objective: str) -> None:
        if objective != "decoder":
            _move_toward(self.momentum_role, self.role, self.momentum_rate)
        if objective == "td":
            _move_toward(self.target, self.online, self.target_rate)

    @torch.no_grad()
    def cluster_once(self, progress: Progress) -> None:
        batch = progress.sample(CLUSTERED_EPISODES)
        means = self.embed(batch)[batch.valid].mean(0, keepdim=True)
        generator = torch.Generator(means.device).manual_seed(progress.seed)
        self.fixed_labels.copy_(batched_kmeans(means, self.clusters, generator)[0])

    def findings(self) -> dict[str, Any]:
        return {"clusters": {"labels": self.fixed_labels.tolist()}} if self.phase_index else {}


def _move_toward(copy: nn.Module, original: nn.Module, rate: float) -> None:
    torch._foreach_lerp_(list(copy.parameters()), list(original.parameters()), rate)
