"""Choosing from values, and the TD loss that every Q-learning level shares."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from cd3t.algorithms.base import Loss, Losses, mean_over
from cd3t.data.episodes import Episodes, Timeline, following
from cd3t.data.policy import uniform_choice
from cd3t.nets.mixers import Joint, greedy
from cd3t.shapes import Available, Choices, PerAgent, PerLearner, Representations, States, Values
from cd3t.validation import Fraction, Positive, Settings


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


class Steps(NamedTuple):
    """The choices that one level of a method made, of actions or of subtasks."""

    taken: Choices
    available: Available
    representations: Representations  # of every choice
    state: States
    timeline: Timeline

    @classmethod
    def of_actions(cls, batch: Episodes, representations: Representations) -> Steps:
        return cls(batch.action, batch.available, representations, batch.state, batch.timeline)


class Estimate(NamedTuple):
    """One network's opinion of a batch: each agent's values, and the mixer that joins them."""

    values: Values
    mixer: Callable[[Joint], PerLearner]

    def joint(self, choice: Choices, steps: Steps) -> Joint:
        q = value_of(self.values, choice)
        return Joint(
            q, choice, steps.representations, steps.state, self.values, steps.available, {}
        )


class TemporalDifference(Settings):
    discount: Fraction  # γ
    trace: Fraction  # λ
    weight: Positive = 1.0  # of the squared error

    def targets(self, value: PerLearner, timeline: Timeline) -> PerLearner:
        """y_t = r_t + γ[(1 − λ) V_t+1 + λ y_t+1], where `value` is V."""
        reward, terminated, valid = (column[:, None] for column in timeline)
        continues = valid & ~terminated
        carried = self.discount * self.trace * (continues & following(valid))
        target = reward + torch.where(continues, (self.discount - carried) * following(value), 0)
        # Unroll y_t = target_t + carried_t × y_t+1 by doubling the span that each row has absorbed.
        span = 1
        while self.trace > 0 and span < len(target):
            target = target + carried * target.roll(-span, 0)
            carried = carried * carried.roll(-span, 0)
            span *= 2
        return target

    def loss(self, taken_value: PerLearner, best_value: PerLearner, timeline: Timeline) -> Loss:
        """The squared TD error over real steps (CD3T, Eq. 6 and 9; QMIX, Eq. 6)."""
        errors = taken_value - self.targets(best_value.detach(), timeline)
        return mean_over(timeline.valid, errors.square().mean(-1), self.weight)

    def double_q(self, online: Estimate, target: Estimate, steps: Steps, name: str) -> Losses:
        """The online network picks the next joint choice and the target network values it."""
        with torch.no_grad():
            best_value = target.mixer(target.joint(greedy(online.values, steps.available), steps))
        taken = online.joint(steps.taken, steps)
        losses = {name: self.loss(online.mixer(taken), best_value, steps.timeline)}
        for term, penalty in taken.penalties.items():
            losses[f"{name}_{term}"] = mean_over(steps.timeline.valid, penalty)
        return losses
