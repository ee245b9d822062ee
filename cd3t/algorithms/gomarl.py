"""GoMARL (Zang et al., NeurIPS 2023): values are mixed within groups of agents, and then across.

A penalty shrinks the mixing weights, and agents whose weights fall behind move to the next group.
"""

from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cd3t.algorithms.base import Losses, Progress, mean_over
from cd3t.algorithms.q_learning import FlatQLearning, QNetworks
from cd3t.algorithms.td import Estimate, Steps, TemporalDifference
from cd3t.data.episodes import Episodes
from cd3t.envs.base import EnvSpec
from cd3t.kernels.gru import Histories
from cd3t.nets.agent import AgentInputs, Trunk
from cd3t.nets.layers import Stacked, mlp, one_hot, stacked_mlp
from cd3t.nets.mixers import Joint, Mixer
from cd3t.shapes import Hidden, PerLearner, PerRow, Values
from cd3t.validation import Count, Fraction, NonNegative, checked

SMALLEST_TO_SPLIT = 3


class SpecialisedHead(nn.Module):
    """Q_i = h_i W(e_i) + b(e_i), where the embedding e_i learns through the mixer alone."""

    def __init__(self, spec: EnvSpec, width: int, embedding_dim: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(*mlp(width, embedding_dim, embedding_dim), nn.Tanh())
        # W and b are linear in [e, 1], so h goes through all of their terms, and e weighs these.
        self.terms = nn.Linear(width, (embedding_dim + 1) * spec.n_actions)
        for parameter in self.terms.parameters():
            nn.init.uniform_(parameter, -(embedding_dim**-0.5), embedding_dim**-0.5)

    def forward(self, hidden: Hidden, embedding: Tensor | None = None) -> Values:
        embedding = self.embed(hidden) if embedding is None else embedding
        weights = F.pad(embedding.detach(), (0, 1), value=1.0)[..., None, :]
        return (weights @ self.terms(hidden).unflatten(-1, (weights.shape[-1], -1))).squeeze(-2)


class GroupMixer(Mixer):
    """It has networks for as many groups as there are agents. Empty groups add nothing."""

    group_of: Tensor

    def __init__(self, spec: EnvSpec, agent_width: int, width: int) -> None:
        super().__init__(spec, spec.n_actions)
        n = spec.n_agents
        self.register_buffer("group_of", torch.zeros(n, dtype=torch.long))
        self.w1 = stacked_mlp(n, agent_width, width, width)  # for each agent
        self.b1 = Stacked(n, agent_width, width)  # these three for each group
        self.w2, self.b2 = stacked_mlp(n, width, width, width), stacked_mlp(n, width, width, 1)
        self.w3, self.b3 = mlp(width, width, width), nn.Linear(width, width)
        self.w4, self.b4 = mlp(spec.state_dim, width, width), mlp(spec.state_dim, width, 1)

    @property
    def members(self) -> Tensor:
        """[groups, agents]"""
        return one_hot(self.group_of, len(self.group_of)).T

    def forward(  # type: ignore[override]
        self, joint: Joint, hidden: Hidden, embedding: Tensor, w1: Tensor
    ) -> PerLearner:
        members = self.members
        places = self.group_of[:, None].expand_as(embedding)
        # An embedding is above -1, so that is the state of a group without members.
        group_state = torch.full_like(embedding, -1).scatter_reduce(1, places, embedding, "amax")
        assert self.b1.bias is not None
        own_b1 = members.T @ self.b1.weight.flatten(1), members.T @ self.b1.bias.flatten(1)
        b1 = torch.einsum("rnh,nhw->rnw", hidden, own_b1[0].view_as(self.b1.weight)) + own_b1[1]
        within = F.elu(members @ (joint.q[..., None] * w1 + b1))
        q_groups = (within * self.w2(group_state).abs()).sum(-1, True) + self.b2(group_state)
        each = q_groups * self.w3(group_state).abs() + self.b3(group_state)
        across = F.elu((each * members.amax(1, keepdim=True)).sum(1))
        return (across * self.w4(joint.state).abs()).sum(-1, True) + self.b4(joint.state)

    def dissimilarity(self, embedding: Tensor) -> PerRow:
        """The mean cosine over pairs of agents: negated within a group, as is across groups."""
        unit = F.normalize(embedding, dim=-1)
        within, overall = (self.members @ unit).square().sum((1, 2)), unit.sum(1).square().sum(1)
        return (overall - 2 * within) / len(self.group_of) ** 2


def regrouped(group_of: Tensor, weights: Tensor, threshold: float) -> Tensor:
    """Agents whose weight is below `threshold` × their group's mean move on to the next group."""
    peers = (group_of[:, None] == group_of).float()
    size = peers.sum(1)
    return group_of + (
        (weights < threshold * (peers @ weights) / size) & (size >= SMALLEST_TO_SPLIT)
    )


class GoMARL(FlatQLearning):
    lasso_weight: Tensor
    shrunk_group: Tensor  # the one group whose weights are penalised
    regroupings: Tensor

    @checked
    def __init__(
        self,
        spec: EnvSpec,
        width: Count,
        mixer_width: Count,
        lasso_start: NonNegative,
        lasso_decay: Fraction,
        diversity_weight: NonNegative,
        regroup_interval: Count,
        regroup_threshold: Fraction,
        regroup_batches: Count,
        regroup_batch_size: Count,
        td: TemporalDifference,
    ) -> None:
        inputs = AgentInputs(spec)
        trunk, head = Trunk(inputs.width, width), SpecialisedHead(spec, width, mixer_width)
        networks = QNetworks(trunk, head, GroupMixer(spec, width, mixer_width))
        super().__init__(spec, inputs, networks, td)
        self.lasso_start, self.lasso_decay = lasso_start, lasso_decay
        self.diversity_weight, self.regroup_interval = diversity_weight, regroup_interval
        self.regroup_threshold = regroup_threshold
        self.regroup_batches, self.regroup_batch_size = regroup_batches, regroup_batch_size
        self.register_buffer("lasso_weight", torch.tensor(lasso_start))
        self.register_buffer("shrunk_group", torch.tensor(0))
        self.register_buffer("regroupings", torch.tensor(0))

    @property
    def mixer(self) -> GroupMixer:
        assert isinstance(self.online.mixer, GroupMixer)
        return self.online.mixer

    def td_losses(self, batch: Episodes, generator: torch.Generator) -> Losses:
        """L_TD + L_g + λ_SD L_SD, the paper's whole objective."""
        histories = batch.agent_histories(self.inputs)
        with torch.no_grad():
            target, _, _ = _estimate(self.target, histories)
        online, embedding, w1 = _estimate(self.online, histories)
        steps = Steps.of_actions(batch, self.one_hot_actions)
        shrunk = (w1.mean(-1) * (self.mixer.group_of == self.shrunk_group)).sum(1)
        dissimilarity = self.mixer.dissimilarity(embedding)
        return {
            **self.td.double_q(online, target, steps, "td"),
            "lasso": mean_over(batch.valid, self.lasso_weight * shrunk),
            "diversity": mean_over(batch.valid, dissimilarity, self.diversity_weight),
        }

    def before_round(self, progress: Progress) -> None:
        intervals = progress.steps // self.regroup_interval
        self.lasso_weight.fill_(self.lasso_start * self.lasso_decay**intervals)
        if intervals > self.regroupings:
            self.regroupings.fill_(intervals)
            self.regroup(progress)

    @torch.no_grad()
    def regroup(self, progress: Progress) -> None:
        weights = torch.zeros_like(self.mixer.group_of, dtype=torch.float32)
        for _ in range(self.regroup_batches):
            batch = progress.sample(self.regroup_batch_size)
            if len(batch.lengths) < self.regroup_batch_size:
                return
            hidden = self.online.trunk(batch.agent_histories(self.inputs))
            weights += self.mixer.w1(hidden[batch.valid]).abs().mean((0, 2))
        groups = regrouped(self.mixer.group_of, weights, self.regroup_threshold)
        if (moved := groups != self.mixer.group_of).any():
            generator = torch.Generator().manual_seed(progress.seed)
            for layer in self.mixer.w1:
                if isinstance(layer, Stacked):
                    layer.reset(moved, generator)
            self.mixer.group_of.copy_(groups)
            self.shrunk_group.copy_((self.shrunk_group + 1) % (groups.max() + 1))
            self.copy_to_target()

    def findings(self) -> dict[str, Any]:
        groups = [row.nonzero().flatten().tolist() for row in self.mixer.members if row.any()]
        return {"groups": {"agents": groups}}


def _estimate(networks: QNetworks, histories: Histories) -> tuple[Estimate, Tensor, Tensor]:
    """The estimate, each agent's embedding, and its weights within its group."""
    head, mixer = networks.head, networks.mixer
    assert isinstance(head, SpecialisedHead)
    assert isinstance(mixer, GroupMixer)
    hidden = networks.trunk(histories)
    embedding, w1 = head.embed(hidden.detach()), mixer.w1(hidden.detach()).abs()
    mix = partial(mixer, hidden=hidden.detach(), embedding=embedding, w1=w1)
    return Estimate(head(hidden, embedding), mix), embedding, w1
