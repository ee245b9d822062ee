"""What the collector asks of whatever chooses the actions."""

from typing import NamedTuple, Protocol

import torch
from jaxtyping import Float
from torch import Tensor

from cd3t.shapes import Available, Choices, Notes, Observations, Values

# What agents carry from one step to the next. The first axis of each tensor is the episode.
type Memory = dict[str, Tensor]


class Situation(NamedTuple):
    """All that agents may act on. The global state is left out on purpose."""

    obs: Observations
    available: Available
    previous_action: Choices  # -1 at the start
    time: int


class Exploration(NamedTuple):
    epsilon: float  # 0 in a test
    noise: Float[Tensor, "R N K"]  # uniform in [0, 1), with K the policy's `noise_width`
    testing: bool = False

    @property
    def for_action(self) -> Float[Tensor, "R N 2"]:
        """A coin, and a pick."""
        return self.noise[..., :2]

    @property
    def for_subtask(self) -> Float[Tensor, "R N 2"]:
        return self.noise[..., 2:4]


class Decision(NamedTuple):
    action: Choices
    values: Values  # of the actions
    memory: Memory
    subtask: Choices | None = None
    notes: Notes | None = None  # kept in the episode, for the losses


class Policy(Protocol):
    noise_width: int

    def act(self, situation: Situation, memory: Memory, exploration: Exploration) -> Decision:
        """Choose every agent's action. `memory` is empty at an episode's start."""


def uniform_choice(available: Available, pick: Float[Tensor, "R N"]) -> Choices:
    """The available choice that `pick`, in [0, 1), lands on."""
    seen = available.cumsum(-1)
    return (seen <= (pick * seen[..., -1]).long()[..., None]).sum(-1)


class RandomPolicy:
    """Uniform play over the available actions."""

    noise_width = 2

    def act(self, situation: Situation, memory: Memory, exploration: Exploration) -> Decision:
        action = uniform_choice(situation.available, exploration.for_action[..., 1])
        values = torch.zeros_like(situation.available, dtype=torch.float32)
        return Decision(action, values, memory)
