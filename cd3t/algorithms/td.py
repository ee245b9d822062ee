"""Choosing from values, and the TD loss that every Q-learning level shares."""

import math
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from cd3t.algorithms.base import Loss, mean_over
from cd3t.data.episodes import Timeline, following
from cd3t.data.policy import uniform_choice
from cd3t.nets.mixers import Joint, Mixer
from cd3t.shapes import Available, Choices, PerAgent, PerLearner, Representations, States, Values


def greedy(values: Values, allowed: Available) -> Choices:
    return torch.where(allowed, values, -math.inf).max(-1).indices


def epsilon_greedy(
    best: Choices, available: Available, epsilon: float, noise: Float[Tensor, "R N 2"]
) -> Choices:
    """Each agent tosses its own coin, and then picks among everything available."""
    if epsilon == 0:
        return best
    coin, pick = noise.unbind(-1)
    return torch.where(coin < epsilon, uniform_choice(available, pick), best)


def value_of(values: Values, choice: Choices) -> PerAgent:
    return values.gather(-1, choice[..., None]).squeeze(-1)


def td_targets(value: PerLearner, timeline: Timeline, discount: float, trace: float) -> PerLearner:
    """y_t = r_t + γ[(1 − λ) V_t+1 + λ y_t+1], where `value` is V and `trace` is λ."""
    reward, terminated, valid = (column[:, None] for column in timeline)
    continues = valid & ~terminated
    carried = discount * trace * (continues & following(valid))
    target = reward + torch.where(continues, (discount - carried) * following(value), 0)
    # Unroll y_t = target_t + carried_t × y_t+1 by doubling the span that each row has absorbed.
    span = 1
    while trace > 0 and span < len(target):
        target = target + carried * target.roll(-span, 0)
        carried = carried * carried.roll(-span, 0)
        span *= 2
    return target


class Estimate(NamedTuple):
    """One network's opinion of a batch: each agent's values, and the mixer that joins them."""

    values: Values
    mixer: Mixer

    def joint_value(
        self, choice: Choices, representations: Representations, state: States
    ) -> PerLearner:
        return self.mixer(Joint(value_of(self.values, choice), choice, representations, state))


def double_q_loss(
    online: Estimate,
    target: Estimate,
    *,
    taken: Choices,
    available: Available,
    representations: Representations,
    state: States,
    timeline: Timeline,
    discount: float,
    trace: float,
) -> Loss:
    """The squared TD error over real steps (CD3T, Eq. 6 and 9; QMIX, Eq. 6).

    The online network picks the next joint choice and the target network values it.
    """
    with torch.no_grad():
        best_value = target.joint_value(greedy(online.values, available), representations, state)
        targets = td_targets(best_value, timeline, discount, trace)
    errors = online.joint_value(taken, representations, state) - targets
    return mean_over(timeline.valid, errors.square().mean(-1))
