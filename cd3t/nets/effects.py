"""Action representations, and the predictors through which they learn an action's effect."""

import torch
from torch import nn

from cd3t.envs.base import EnvSpec
from cd3t.nets.layers import mlp, one_hot
from cd3t.shapes import Choices, Latents, Observations, PerAgent, Representations


class ActionEncoder(nn.Module):
    """Maps a one-hot action to its representation z_a."""

    one_hots: torch.Tensor

    def __init__(self, n_actions: int, width: int, latent_dim: int) -> None:
        super().__init__()
        self.encode = mlp(n_actions, width, latent_dim)
        self.register_buffer("one_hots", torch.eye(n_actions), persistent=False)

    def forward(self) -> Representations:
        """The representations of all actions."""
        return self.encode(self.one_hots)


class EffectPredictor(nn.Module):
    """f_do and f_dr of Eq. 2: the next observation and the reward, from z_a, o_i and a_-i."""

    others: torch.Tensor

    def __init__(self, spec: EnvSpec, latent_dim: int, width: int, context_dim: int) -> None:
        super().__init__()
        n = spec.n_agents
        self.n_actions = spec.n_actions
        self.context = mlp(spec.obs_dim + (n - 1) * spec.n_actions, width, context_dim)
        self.next_obs = mlp(context_dim + latent_dim, context_dim, spec.obs_dim)
        self.reward = mlp(context_dim + latent_dim, context_dim, 1)
        others = [[j for j in range(n) if j != i] for i in range(n)]
        self.register_buffer("others", torch.tensor(others, dtype=torch.long), persistent=False)

    def forward(
        self, z: Latents, obs: Observations, action: Choices
    ) -> tuple[Observations, PerAgent]:
        others_actions = one_hot(action, self.n_actions)[:, self.others].flatten(2)
        context = self.context(torch.cat([obs, others_actions], -1).flatten(0, 1))
        features = torch.cat([context, z.flatten(0, 1)], -1)
        return self.next_obs(features).view_as(obs), self.reward(features).view_as(action)
