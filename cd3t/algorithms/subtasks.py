"""From action representations to subtasks."""

import warnings
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from cd3t.envs.base import EnvSpec
from cd3t.errors import UserError
from cd3t.shapes import Available, Choices, Representations

ActionSets = Literal["with_movement", "clusters"]


def cluster(points: np.ndarray, count: int, seed: int) -> np.ndarray:
    """k-means labels, with no cluster left empty, numbered in the order of their first members."""
    from sklearn.cluster import KMeans  # slow to import, and needed once a run
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        labels = KMeans(count, n_init=10, random_state=seed % 2**32).fit_predict(points)
    # Duplicate points can leave clusters empty. Each takes a member of the largest.
    for empty in np.setdiff1d(np.arange(count), labels):
        labels[np.flatnonzero(labels == np.bincount(labels).argmax())[-1]] = empty
    first_members = np.unique(labels, return_index=True)[1]
    return first_members.argsort().argsort()[labels]


class Subtasks(nn.Module):
    """The frozen outcome of clustering. Until `form` is called, every subtask allows everything."""

    action_representations: Tensor  # z_a
    representations: Tensor  # z_φ
    members: Tensor  # [subtasks, actions]: the clusters
    allowed: Tensor  # [subtasks, actions]: the action sets

    def __init__(self, spec: EnvSpec, count: int, latent_dim: int, action_sets: ActionSets) -> None:
        super().__init__()
        if count > spec.n_actions:
            raise UserError(
                f"subtasks={count} is more than this task's {spec.n_actions} actions, "
                "and each subtask needs at least one."
            )
        self.spec, self.count, self.action_sets = spec, count, action_sets
        self.register_buffer("action_representations", torch.zeros(spec.n_actions, latent_dim))
        self.register_buffer("representations", torch.zeros(count, latent_dim))
        self.register_buffer("members", torch.zeros(count, spec.n_actions, dtype=torch.bool))
        self.register_buffer("allowed", torch.ones(count, spec.n_actions, dtype=torch.bool))

    def form(self, action_representations: Representations, seed: int) -> None:
        z = action_representations.detach().cpu()
        labels = torch.from_numpy(cluster(z.double().numpy(), self.count, seed))
        members = labels == torch.arange(self.count)[:, None]
        allowed = members.clone()
        if self.action_sets == "with_movement":
            # An agent that may attack or load, but not move, could never reach its target.
            is_movement = torch.zeros(self.spec.n_actions, dtype=torch.bool)
            is_movement[list(self.spec.movement_actions)] = True
            allowed |= (members & ~is_movement).any(1, keepdim=True) & is_movement
        self.action_representations.copy_(z)
        self.representations.copy_(members.float() @ z / members.sum(1, keepdim=True))
        self.members.copy_(members)
        self.allowed.copy_(allowed)

    def restrict(self, available: Available, subtask: Choices) -> Available:
        """The available actions within each agent's subtask, or all of them if it holds none."""
        within = available & self.allowed[subtask]
        return torch.where(within.any(-1, keepdim=True), within, available)

    def describe(self) -> dict[str, Any]:
        return {
            "actions": [row.nonzero().flatten().tolist() for row in self.allowed],
            "clusters": [row.nonzero().flatten().tolist() for row in self.members],
            "action_names": list(self.spec.action_names),
            "action_representations": self.action_representations.tolist(),
            "subtask_representations": self.representations.tolist(),
        }
