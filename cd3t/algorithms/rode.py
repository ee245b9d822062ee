"""RODE (Wang et al., ICLR 2021): roles from clusters of actions with like effects.

It shares `Hierarchy` with CD3T, and a role is a subtask. Unlike CD3T's, its encoder learns from
the predictors alone, and its ε starts anew at clustering.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from cd3t.algorithms.base import Losses, Objective, Phase, Progress, mean_over
from cd3t.algorithms.hierarchy import Hierarchy
from cd3t.algorithms.subtasks import Subtasks, clusters_of, with_movement, without_singletons
from cd3t.algorithms.td import TemporalDifference
from cd3t.data.episodes import Episodes, following
from cd3t.envs.base import EnvSpec
from cd3t.nets.effects import ActionEncoder, EffectPredictor
from cd3t.nets.layers import one_hot
from cd3t.nets.mixers import Mixer
from cd3t.shapes import Choices, Representations
from cd3t.validation import Count, Fraction, NonNegative, checked

FEWEST_ROLES = 3
NO_OP, IDLE_ACTIONS, MOVEMENT_ACTIONS = 0, 2, 6  # SMAC's layout


def roles_from(members: Tensor, z: Representations, spec: EnvSpec) -> Tensor:
    """[roles, actions], by RODE's rule in battles. Elsewhere, or if that leaves none, CD3T's.

    CD3T's keeps a role from being one fixed move. A task with no moves does not need it.
    """
    if not spec.movement_actions:
        return members
    sizes = members[:, IDLE_ACTIONS:].sum(1)
    if not (spec.entities and spec.entities.targets) or sizes.max() < 2:
        return with_movement(without_singletons(members, z), spec)
    roles = members.clone()
    roles[sizes > 2, :MOVEMENT_ACTIONS] = True
    roles[:, NO_OP] = True
    roles = roles[sizes >= 2]
    return roles.repeat({1: 3, 2: 2}.get(len(roles), 1), 1)


class RODE(Hierarchy):
    @checked
    def __init__(
        self,
        spec: EnvSpec,
        mixer: Callable[..., Mixer],
        subtasks: Count,
        interval: Count,
        cluster_at: Count,
        width: Count,
        latent_dim: Count,
        context_dim: Count,
        reward_weight: NonNegative,
        replay_epsilon: Fraction,
        td: TemporalDifference,
    ) -> None:
        unformed = Subtasks(spec, subtasks, latent_dim, max(subtasks, 4), in_use=FEWEST_ROLES)
        super().__init__(spec, unformed, mixer, interval, width, td)
        self.spec, self.cluster_at = spec, cluster_at
        self.reward_weight, self.replay_epsilon = reward_weight, replay_epsilon
        self.encoder = ActionEncoder(spec.n_actions, 2 * context_dim, latent_dim)
        self.predictor = EffectPredictor(spec, latent_dim, 2 * context_dim, context_dim)

    def phases(self) -> list[Phase]:
        parts, start = nn.ModuleList([self.encoder, self.predictor]), self.cluster_at
        effects = Objective("representations", [parts], self.effect_losses)
        return [
            Phase("pretraining", 0, [self.td_objective, effects]),
            Phase("hierarchy", start, [self.td_objective], begin=self.cluster, explores_from=start),
        ]

    def effect_losses(self, batch: Episodes, generator: torch.Generator) -> Losses:
        """L_e (Eq. 1). As in RODE's code, the observation's error is not squared."""
        z = one_hot(batch.action, self.spec.n_actions) @ self.encoder()
        next_obs, reward = self.predictor(z, batch.obs, batch.action)
        obs_errors = torch.linalg.vector_norm(next_obs - following(batch.obs), dim=-1).mean(1)
        reward_errors = (reward - batch.reward[:, None]).square().mean(1)
        return {
            "observation": mean_over(batch.valid, obs_errors),
            "reward": mean_over(batch.valid, reward_errors, self.reward_weight),
        }

    def cluster(self, progress: Progress) -> None:
        z = self.encoder().detach().cpu()
        members = clusters_of(z, self.subtasks.clusters, progress.seed)
        roles = roles_from(members, z, self.spec)
        self.subtasks.form(z, members, roles, averaged=roles)
        self.copy_to_target()

    def replayed_subtasks(
        self, batch: Episodes, decisions: Tensor, values: Tensor, generator: torch.Generator
    ) -> Choices:
        """In replay each network picks roles anew, and only the selector's loss uses the stored."""
        noise = torch.rand(*values.shape[:2], 2, generator=generator, device=values.device)
        rows = torch.arange(len(batch.time), device=values.device)
        latest_decision = torch.searchsorted(decisions, rows, right=True) - 1
        return self.select(values, self.replay_epsilon, noise)[latest_decision]
