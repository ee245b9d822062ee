"""From action representations to subtasks."""

import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cd3t.envs.base import EnvSpec
from cd3t.errors import UserError
from cd3t.shapes import Available, Choices, Representations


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


def clusters_of(z: Representations, count: int, seed: int, chosen: Tensor | None = None) -> Tensor:
    """[clusters, actions]: which actions k-means puts together.

    An action that is not among the `chosen` has learned nothing, so it joins the first cluster.
    """
    labels = torch.zeros(len(z), dtype=torch.long)
    fitted = chosen if chosen is not None and chosen.sum() >= count else labels == 0
    labels[fitted] = torch.from_numpy(cluster(z[fitted].double().numpy(), count, seed))
    return labels == torch.arange(count)[:, None]


def whitened(z: Representations) -> Representations:
    """The nearest matrix whose singular values are all 1.

    Like actions lie so close together that a value z_τ · z_a can hardly learn to tell them apart.
    """
    left, _, right = torch.linalg.svd(z.double(), full_matrices=False)
    return (left @ right).float()


def with_movement(members: Tensor, spec: EnvSpec) -> Tensor:
    """Add all movement to each cluster that holds an interaction, so that it can reach a target."""
    is_movement = torch.zeros(spec.n_actions, dtype=torch.bool)
    is_movement[list(spec.movement_actions)] = True
    return members | (members & ~is_movement).any(1, keepdim=True) & is_movement


def without_singletons(members: Tensor, z: Representations) -> Tensor:
    """Add the nearest other cluster to each that holds just one action.

    With nothing to choose, such a subtask is a fixed move for a whole interval. The selector comes
    to rely on it, and learning then stalls.
    """
    sizes = members.sum(1, keepdim=True)
    centres = members.float() @ z / sizes.clamp(min=1)
    nearest = torch.cdist(centres, centres).fill_diagonal_(torch.inf).argmin(1)
    return members | members[nearest] & (sizes == 1)


class Subtasks(nn.Module):
    """The frozen outcome of clustering. Until `form` is called, every subtask allows everything.

    There is room for `slots` subtasks, of which the first `in_use` count at the start.
    """

    learned: Tensor  # the encoder's output, which is clustered
    action_representations: Tensor  # z_a, as the values use it
    representations: Tensor  # z_φ
    members: Tensor  # [clusters, actions]
    allowed: Tensor  # [slots, actions]: the action sets
    in_use: Tensor  # [slots]

    def __init__(
        self,
        spec: EnvSpec,
        clusters: int,
        latent_dim: int,
        slots: int,
        in_use: int,
        whiten: bool = False,
    ) -> None:
        super().__init__()
        if clusters > spec.n_actions:
            raise UserError(
                f"subtasks={clusters} is more than this task's {spec.n_actions} actions, "
                "and each subtask needs at least one."
            )
        self.spec, self.clusters, self.slots = spec, clusters, slots
        self.whiten = whiten
        self.register_buffer("learned", torch.ones(spec.n_actions, latent_dim))
        self.register_buffer("action_representations", torch.ones(spec.n_actions, latent_dim))
        self.register_buffer("representations", torch.ones(slots, latent_dim))
        self.register_buffer("members", torch.zeros(clusters, spec.n_actions, dtype=torch.bool))
        self.register_buffer("allowed", torch.ones(slots, spec.n_actions, dtype=torch.bool))
        self.register_buffer("in_use", torch.arange(slots) < in_use)

    def follow(self, learned: Representations) -> None:
        """Take up representations that may still be being learned."""
        self.learned.copy_(learned)
        self.action_representations.copy_(whitened(learned) if self.whiten else learned)
        self.representations.copy_(self.action_representations.mean(0))

    def form(
        self, learned: Representations, members: Tensor, allowed: Tensor, averaged: Tensor
    ) -> None:
        """A subtask for each row of `allowed`, represented by the mean z of its `averaged` row."""
        self.follow(learned)
        count, z = len(allowed), self.action_representations.cpu()
        self.representations[:count].copy_(averaged.float() @ z / averaged.sum(1, keepdim=True))
        self.members.copy_(members)
        self.allowed[:count].copy_(allowed)
        self.in_use.copy_(torch.arange(self.slots) < count)

    def restrict(self, available: Available, subtask: Choices) -> Available:
        """The available actions within each agent's subtask, or all of them if it holds none."""
        within = available & self.allowed[subtask]
        return torch.where(within.any(-1, keepdim=True), within, available)

    def usage(self, held: Tensor) -> dict[str, float]:
        """Each subtask's share of those `held`, and the mean size of their action sets."""
        shares = held.bincount(minlength=self.slots) / max(len(held), 1)
        return {
            "subtasks/actions": float((shares * self.allowed.sum(1)).sum()),
            **{f"subtasks/share_{n}": float(each) for n, each in enumerate(shares[self.in_use])},
        }

    def describe(self) -> dict[str, Any]:
        return {
            "actions": [row.nonzero().flatten().tolist() for row in self.allowed[self.in_use]],
            "clusters": [row.nonzero().flatten().tolist() for row in self.members],
            "action_names": list(self.spec.action_names),
            "action_representations": self.learned.tolist(),
            "subtask_representations": self.representations[self.in_use].tolist(),
        }
