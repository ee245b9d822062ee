"""Networks over one row for each entity (DT2GS)."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cd3t.envs.base import SELF, Entities, EnvSpec
from cd3t.shapes import Observations, States

SIDES = 3


class EntityRows(nn.Module):
    """Cuts observations and states into [..., agents, entities, features], each marked by side."""

    seen_at: Tensor
    known_at: Tensor
    seen_sides: Tensor
    known_sides: Tensor

    def __init__(self, spec: EnvSpec) -> None:
        super().__init__()
        whole_state = np.tile(np.arange(spec.state_dim), (spec.n_agents, 1, 1))
        one_side = np.array([SELF])
        layout = spec.entities or Entities(
            np.arange(spec.obs_dim)[None], one_side, whole_state, one_side
        )
        self.position_scale, self.targets = layout.position_scale, layout.targets
        self.register_buffer("seen_at", torch.as_tensor(layout.seen), False)
        self.register_buffer("known_at", torch.as_tensor(layout.known), False)
        self.register_buffer("seen_sides", torch.eye(SIDES)[layout.seen_sides], False)
        self.register_buffer("known_sides", torch.eye(SIDES)[layout.known_sides], False)
        self.seen_dim = layout.seen.shape[-1] + SIDES
        self.known_dim = layout.known.shape[-1] + SIDES + (3 if self.position_scale else 0)

    def seen(self, obs: Observations) -> Tensor:
        rows = F.pad(obs, (0, 1))[..., self.seen_at]  # so that -1 reads a zero
        return torch.cat([rows, _present(rows) * self.seen_sides], -1)

    def known(self, state: States) -> Tensor:
        rows = F.pad(state, (0, 1))[..., self.known_at]
        present = _present(rows)
        parts = [rows, present * self.known_sides]
        if self.position_scale:
            offset = (rows[..., :2] - rows[..., :1, :2]) * self.position_scale
            offset = offset * (present & present[..., :1, :])
            parts += [offset, offset.norm(dim=-1, keepdim=True)]
        return torch.cat(parts, -1)


def _present(rows: Tensor) -> Tensor:
    return (rows != 0).any(-1, keepdim=True)


def _normed_mlp(n_in: int, width: int, n_out: int) -> nn.Sequential:
    return nn.Sequential(
        *(nn.Linear(n_in, width), nn.LayerNorm(width), nn.ReLU()),
        *(nn.Linear(width, width), nn.LayerNorm(width), nn.ReLU()),
        nn.Linear(width, n_out),
    )


class SubtaskEncoder(nn.Module):
    """Each entity gives a Gaussian; a sample of their product drives a GRU that picks a subtask."""

    def __init__(self, features: int, width: int, latent_dim: int, subtasks: int) -> None:
        super().__init__()
        self.encode = _normed_mlp(features, width, 2 * latent_dim)
        self.decode = _normed_mlp(latent_dim, width, features)
        self.gru = nn.GRUCell(latent_dim + subtasks, latent_dim)
        self.choose = nn.Linear(latent_dim, subtasks)

    def beliefs(self, entities: Tensor) -> tuple[Tensor, Tensor]:
        """Each entity's mean and variance."""
        mean, log_variance = self.encode(entities).chunk(2, -1)
        return mean, log_variance.exp()

    def cognition(self, mean: Tensor, variance: Tensor, normal: Tensor) -> Tensor:
        precision = 1 / variance.clamp(min=1e-7)
        pooled = 1 / precision.sum(-2)
        return pooled * (mean * precision).sum(-2) + pooled.sqrt() * normal

    def advance(self, cognition: Tensor, previous_subtask: Tensor, hidden: Tensor) -> Tensor:
        inputs = torch.cat([cognition, previous_subtask], -1)
        return self.gru(inputs.flatten(0, -2), hidden.flatten(0, -2)).view_as(hidden)

    def subtask(self, hidden: Tensor, gumbel: Tensor) -> Tensor:
        """One-hot, with the softmax's gradient passed straight through."""
        soft = (self.choose(hidden) + gumbel).softmax(-1)
        return torch.zeros_like(soft).scatter(-1, soft.argmax(-1, keepdim=True), 1.0) + (
            soft - soft.detach()
        )


class SubtaskTransformer(nn.Module):
    """One block over entity tokens. A token for the subtask attends to them, unseen by them."""

    def __init__(self, features: int, subtasks: int, width: int, heads: int) -> None:
        super().__init__()
        self.heads, full = heads, heads * width
        self.embed = nn.Linear(features, full)
        self.embed_subtask = nn.Sequential(
            nn.Linear(subtasks, width), nn.Linear(width, full), nn.Tanh()
        )
        self.query, self.key, self.value = (nn.Linear(full, full) for _ in range(3))
        self.norm_attended, self.norm_fed = nn.LayerNorm(full), nn.LayerNorm(full)
        self.feed = nn.Sequential(nn.Linear(full, 4 * width), nn.ReLU(), nn.Linear(4 * width, full))
        self.out = nn.Linear(2 * full, width)

    def forward(self, entities: Tensor, subtask: Tensor, wanted: Tensor) -> Tensor:
        """Features [samples, wanted, width] of the `wanted` among [samples, entities, features]."""
        tokens = self.embed(entities)
        asking = torch.cat(
            [tokens.index_select(1, wanted), self.embed_subtask(subtask)[:, None]], 1
        )
        query, key, value = (
            each.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for each in (self.query(asking), self.key(tokens), self.value(tokens))
        )
        attended = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        mixed = self.norm_attended(asking + attended)
        mixed = self.norm_fed(mixed + self.feed(mixed))
        of_entity, of_subtask = self.out.weight.chunk(2, 1)
        return mixed[:, :-1] @ of_entity.T + F.linear(mixed[:, -1:], of_subtask, self.out.bias)
