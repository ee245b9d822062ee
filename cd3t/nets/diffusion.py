"""The conditional diffusion model over action representations (CD3T, Eq. 1 and Appendix A)."""

import math
from itertools import pairwise
from typing import Annotated

import torch
import torch.nn.functional as F
from jaxtyping import Float, Int
from pydantic import Field
from torch import Tensor, nn

from cd3t.envs.base import EnvSpec
from cd3t.nets.layers import mlp
from cd3t.shapes import Choices, Hidden, Latents, Observations, PerAgent
from cd3t.validation import Count, checked

Beta = Annotated[float, Field(gt=0, lt=1)]
DiffusionSteps = Int[Tensor, "R N"]  # k - 1, so from 0 to K - 1


class NoiseSchedule(nn.Module):
    """DDPM's forward process with a linear β (Eq. 10)."""

    signal: Tensor
    noise: Tensor

    def __init__(self, steps: int, beta_start: float, beta_end: float) -> None:
        super().__init__()
        betas = torch.linspace(beta_start, beta_end, steps, dtype=torch.float64)
        alpha_bar = (1 - betas).cumprod(0)
        self.register_buffer("signal", alpha_bar.sqrt().float(), persistent=False)
        self.register_buffer("noise", (1 - alpha_bar).sqrt().float(), persistent=False)

    def forward(self, clean: Latents, step: DiffusionSteps, noise: Latents) -> Latents:
        """z_k = √ᾱ_k z_0 + √(1 − ᾱ_k) ε (Eq. 12)."""
        return self.signal[step, None] * clean + self.noise[step, None] * noise


class CrossAttention(nn.Module):
    """Each agent attends to a token for its observation and one for each other agent's action."""

    hidden_tokens: Tensor

    def __init__(self, spec: EnvSpec, width: int, token_width: int) -> None:
        super().__init__()
        self.query = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, token_width))
        # Each token is produced directly as a key and a value.
        self.obs_token = mlp(spec.obs_dim, 2 * token_width, 2 * token_width)
        self.action_token = nn.Embedding(spec.n_actions, 2 * token_width)
        self.agent_token = nn.Parameter(torch.randn(spec.n_agents, 2 * token_width))
        self.out = nn.Linear(token_width, width)
        # A row's agents share its 2N tokens. Each is blind to the others' observations and to its
        # own action, which would give the answer away.
        own = torch.eye(spec.n_agents, dtype=torch.bool)
        blind = torch.cat([~own, own], 1)
        self.register_buffer("hidden_tokens", torch.where(blind, -math.inf, 0.0), persistent=False)

    def forward(self, features: Hidden, obs: Observations, action: Choices) -> Hidden:
        obs_tokens = self.obs_token(obs.flatten(0, 1)).unflatten(0, action.shape)
        tokens = torch.cat([obs_tokens, self.action_token(action) + self.agent_token], 1)
        keys, values = tokens.chunk(2, -1)
        scale = 1 / math.sqrt(keys.shape[-1])
        scores = torch.baddbmm(self.hidden_tokens, self.query(features), keys.mT, alpha=scale)
        return features + self.out(scores.softmax(-1) @ values)


class UNet(nn.Module):
    """ε_θ(z_k, k, o_i, a_-i): narrows through `widths`, attends, and widens again over skips."""

    sinusoids: Tensor

    def __init__(
        self, spec: EnvSpec, latent_dim: int, steps: int, widths: list[int], token_width: int
    ) -> None:
        super().__init__()
        angles = torch.arange(steps)[:, None] * torch.logspace(0, -4, token_width // 2 + 1)
        self.register_buffer("sinusoids", torch.cat([angles.sin(), angles.cos()], 1), False)
        self.step_embedding = mlp(self.sinusoids.shape[1], widths[0], widths[0])
        self.stem = nn.Linear(latent_dim, widths[0])
        self.down = nn.ModuleList(nn.Linear(wide, narrow) for wide, narrow in pairwise(widths))
        self.attention = CrossAttention(spec, widths[-1], token_width)
        self.up = nn.ModuleList(nn.Linear(narrow, wide) for wide, narrow in pairwise(widths))
        self.head = nn.Linear(widths[0], latent_dim)

    def forward(
        self, noisy: Latents, step: DiffusionSteps, obs: Observations, action: Choices
    ) -> Latents:
        step_embedding = F.embedding(step, self.step_embedding(self.sinusoids))
        features = F.silu(self.stem(noisy) + step_embedding)
        skips = []
        for layer in self.down:
            skips.append(features)
            features = F.silu(layer(features))
        features = self.attention(features, obs, action)
        for layer in reversed(self.up):
            features = F.silu(layer(features) + skips.pop())
        return self.head(features)


class Diffusion(nn.Module):
    @checked
    def __init__(
        self,
        spec: EnvSpec,
        latent_dim: int,
        steps: Count,
        beta_start: Beta,
        beta_end: Beta,
        widths: Annotated[list[Count], Field(min_length=2)],
        token_width: Count,
    ) -> None:
        super().__init__()
        self.steps = steps
        self.schedule = NoiseSchedule(steps, beta_start, beta_end)
        self.denoiser = UNet(spec, latent_dim, steps, widths, token_width)

    def forward(
        self,
        clean: Float[Tensor, "R N D"],
        obs: Observations,
        action: Choices,
        generator: torch.Generator,
    ) -> PerAgent:
        """‖ε − ε_θ(z_k, k, o_i, a_-i)‖² (Eq. 1), for a fresh k and ε for each agent and row."""
        step = torch.randint(self.steps, action.shape, generator=generator, device=clean.device)
        noise = torch.randn(clean.shape, generator=generator, device=clean.device)
        predicted = self.denoiser(self.schedule(clean, step, noise), step, obs, action)
        return (noise - predicted).square().sum(-1)
