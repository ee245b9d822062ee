"""Values attacks by what an agent sees of their targets. It belongs to `recipe=tuned` alone."""

import numpy as np
import torch
from torch import Tensor, nn

from cd3t.envs.base import EnvSpec
from cd3t.nets.layers import rows_last
from cd3t.shapes import Hidden, Inputs, Values


class Aim(nn.Module):
    """Q(attack j) = mean_k q_k + w(τ) · x_j, where q_k is a head's own value of attack k.

    x_j is what the agent sees of target j, and whether it has just attacked it. A plain head must
    learn "shoot the weakest" once for each enemy, whereas one w serves for all of them.
    """

    places: Tensor  # [features, targets]: where each x_j lies in `AgentInputs`

    def __init__(self, spec: EnvSpec, width: int) -> None:
        super().__init__()
        assert spec.entities
        targets = spec.entities.targets
        seen = spec.entities.seen[-targets:].T
        just_attacked = spec.obs_dim + np.arange(spec.n_actions)[-targets:]
        places = np.vstack([seen[(seen >= 0).all(1)], just_attacked])
        self.register_buffer("places", torch.as_tensor(places), persistent=False)
        self.weights = nn.Linear(width, len(places))

    def forward(self, values: Values, hidden: Hidden, inputs: Inputs) -> Values:
        targets = self.places.shape[1]
        others, attacks = values.flatten(0, 1).T.split([values.shape[-1] - targets, targets])
        features = inputs.flatten(0, 1).T.contiguous()[self.places]
        weights = rows_last(self.weights, hidden.flatten(0, 1).T)
        aimed = attacks.mean(0) + (weights[:, None] * features).sum(0)
        return torch.cat([others, aimed]).T.view(values.shape)


def aim_for(spec: EnvSpec, width: int) -> Aim | None:
    """None where no action has a target, or where a healer's would be valued by the wrong unit."""
    layout = spec.entities
    return Aim(spec, width) if layout and layout.targets and not layout.healers else None
