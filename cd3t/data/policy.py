"""What the collector asks of whatever chooses the actions."""

from typing import NamedTuple, Protocol, TypeAlias

import torch
from jaxtyping import Float
from torch import Tensor

from cd3t.shapes import Available, Choices, Observations, Values

# What agents carry from one step to the next. The first axis of each tensor is the episode.
Memory: TypeAlias = dict[str, Tensor]


class Situation(NamedTuple):
    """All that agents may act on. The global state is left out on purpose."""

    obs: Observations
    available: Available
    previous_action: Choices  # -1 at the start
    time: int


class Exploration(NamedTuple):
    epsilon: float
    # Uniform in [0, 1), as (coin, pick) pairs: one for the action and one for the subtask.
    for_action: Float[Tensor, "R N 2"]
    for_subtask: Float[Tensor, "R N 2"]


class Decision(NamedTuple):
    action: Choices
    subtask: Choices
    values: Values  # of the actions
    memory: Memory


class Policy(Protocol):
    def act(self, situation: Situation, memory: Memory, exploration: Exploration) -> Decision:
        """Choose every agent's action. `memory` is empty at an episode's start."""


def uniform_choice(available: Available, pick: Float[Tensor, "R N"]) -> Choices:
    """The available choice that `pick`, in [0, 1), lands on."""
    seen = available.cumsum(-1)
    return (seen <= (pick * seen[..., -1]).long()[..., None]).sum(-1)


class RandomPolicy:
    """Uniform play over the available actions."""

    def act(self, situation: Situation, memory: Memory, exploration: Exploration) -> Decision:
        action = uniform_choice(situation.available, exploration.for_action[..., 1])
        values = torch.zeros_like(situation.available, dtype=torch.float32)
        return Decision(action, torch.zeros_like(action), values, memory)
