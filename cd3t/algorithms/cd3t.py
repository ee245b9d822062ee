"""CD3T (Zhu et al., AAAI 2026).

First an encoder learns a representation of each action from its effects and from a diffusion
model. k-means then groups the actions into subtasks. `Hierarchy` learns to assign the subtasks
and to act within them; until there are any, each allows every action.
"""

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor, nn

from cd3t.algorithms.base import Losses, Objective, Phase, Progress, mean_over
from cd3t.algorithms.hierarchy import Hierarchy
from cd3t.algorithms.subtasks import Subtasks, clusters_of, with_movement, without_singletons
from cd3t.algorithms.td import TemporalDifference
from cd3t.data.episodes import Episodes, following
from cd3t.envs.base import EnvSpec
from cd3t.nets.diffusion import Diffusion
from cd3t.nets.effects import ActionEncoder, EffectPredictor
from cd3t.nets.layers import one_hot
from cd3t.nets.mixers import Mixer
from cd3t.shapes import Choices, Values
from cd3t.validation import Count, NonNegative, checked

EPISODES_TO_SURVEY = 256  # for the actions that agents have had the choice of


class CD3T(Hierarchy):
    @checked
    def __init__(
        self,
        spec: EnvSpec,
        mixer: Callable[..., Mixer],
        diffusion: Callable[..., Diffusion] | None,
        subtasks: Count,
        action_sets: Literal["repaired", "clusters", "all"],
        trains_encoder: bool,
        whiten: bool,
        interval: Count,
        cluster_at: Count,
        width: Count,
        latent_dim: Count,
        context_dim: Count,
        reward_weight: NonNegative,
        diffusion_weight: NonNegative,
        td: TemporalDifference,
        aims: bool = False,
    ) -> None:
        unformed = Subtasks(
            spec, subtasks, latent_dim, slots=subtasks, in_use=subtasks, whiten=whiten
        )
        super().__init__(spec, unformed, mixer, interval, width, td, aims)
        self.spec, self.cluster_at, self.action_sets = spec, cluster_at, action_sets
        self.reward_weight, self.diffusion_weight = reward_weight, diffusion_weight
        self.encoder = ActionEncoder(spec.n_actions, width, latent_dim)
        self.predictor = EffectPredictor(spec, latent_dim, width, context_dim)
        self.diffusion = diffusion(spec=spec, latent_dim=latent_dim) if diffusion else None
        self._representing = [
            part.requires_grad_(trains_encoder)
            for part in (self.encoder, self.predictor, self.diffusion)
            if part
        ]
        self.trains_encoder = trains_encoder
        self.subtasks.follow(self.encoder().detach())

    def phases(self) -> list[Phase]:
        """Algorithm 1, which learns values from the first episode on."""
        parts = nn.ModuleList(self._representing)
        representations = Objective("representations", [parts], self.representation_losses)
        first = [representations] if self.trains_encoder else []
        return [
            Phase("pretraining", 0, [*first, self.td_objective]),
            Phase("hierarchy", self.cluster_at, [self.td_objective], begin=self.cluster),
        ]

    def before_round(self, progress: Progress) -> None:
        if self.phase_index == 0:
            self.subtasks.follow(self.encoder().detach())

    def select(self, subtask_values: Values, epsilon: float, noise: Tensor) -> Choices:
        """At random while the subtasks are alike, so that all of their policies learn."""
        return super().select(subtask_values, epsilon if self.phase_index > 0 else 1.0, noise)

    def representation_losses(self, batch: Episodes, generator: torch.Generator) -> Losses:
        """L = L_p + η_d L_d (Eq. 3), where L_p is Eq. 2 and L_d is Eq. 1.

        Agents without a choice are left out. Or no-op would stand for being dead, which is so
        unlike any action that it would take a cluster for itself.
        """
        z = one_hot(batch.action, self.spec.n_actions) @ self.encoder()
        next_obs, reward = self.predictor(z, batch.obs, batch.action)
        acting = batch.acting
        obs_errors = (next_obs - following(batch.obs)).square().sum(2) * acting
        reward_errors = (reward - batch.reward[:, None]).square() * acting
        losses = {
            "observation": mean_over(batch.valid, obs_errors.sum(1)),
            "reward": mean_over(batch.valid, reward_errors.sum(1), self.reward_weight),
        }
        if self.diffusion:
            # z is not detached: this gradient is diffusion's only way to shape the subtasks.
            noise_errors = self.diffusion(z, batch.obs, batch.action, generator)
            losses["diffusion"] = mean_over(acting, noise_errors, self.diffusion_weight)
        return losses

    def cluster(self, progress: Progress) -> None:
        z = self.encoder().detach().cpu()
        played = progress.sample(EPISODES_TO_SURVEY)
        chosen = played.action[played.acting].bincount(minlength=len(z)).cpu() > 0
        members = clusters_of(z, self.subtasks.clusters, progress.seed, chosen)
        allowed = members
        if self.action_sets == "repaired":
            allowed = with_movement(without_singletons(members & chosen, z) | members, self.spec)
        elif self.action_sets == "all":
            allowed = torch.ones_like(members)
        self.subtasks.form(z, members, allowed, averaged=members)
