"""What the training loop asks of a method."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import torch
from jaxtyping import Float
from torch import Tensor, nn

from cd3t.data.episodes import Episodes
from cd3t.data.policy import Decision, Exploration, Memory, Situation
from cd3t.shapes import RowFlags, Scalar


class Loss(NamedTuple):
    """A term that adds weight × total / samples to the objective.

    The mean is left undivided so that the parts of a batch can be computed apart and then pooled.
    """

    total: Scalar
    samples: Tensor
    weight: float = 1.0

    @property
    def mean(self) -> Scalar:
        return self.total / self.samples


def mean_over(valid: RowFlags, errors: Float[Tensor, " R"], weight: float = 1.0) -> Loss:
    return Loss(torch.where(valid, errors, 0).sum(), valid.sum(), weight)


Losses: TypeAlias = dict[str, Loss]


class Phase(NamedTuple):
    """A stretch of training with its own objective and optimiser."""

    name: str
    starts_at: int  # environment steps; ε anneals from here
    trains: Sequence[nn.Module]
    losses: Callable[[Episodes, torch.Generator], Losses]
    random_play: bool = False
    begin: Callable[[int], None] | None = None  # called once, with a seed, on entering

    def parameters(self) -> list[nn.Parameter]:
        return [parameter for module in self.trains for parameter in module.parameters()]


class Algorithm(nn.Module, ABC):
    """A method. `target` is a frozen copy of `online`, whose children are its named parts."""

    online: nn.Module
    target: nn.Module

    def __init__(self) -> None:
        super().__init__()
        self.phase_index = 0

    @abstractmethod
    def phases(self) -> list[Phase]:
        """In order; the first starts at step 0."""

    @abstractmethod
    def act(self, situation: Situation, memory: Memory, exploration: Exploration) -> Decision: ...

    @property
    def phase(self) -> Phase:
        return self.phases()[self.phase_index]

    def enter_next_phase(self, seed: int) -> None:
        self.phase_index += 1
        if self.phase.begin:
            self.phase.begin(seed)

    def copy_to_target(self) -> None:
        self.target.load_state_dict(self.online.state_dict())

    def parameter_counts(self) -> dict[str, int]:
        """The trained parameters of each part."""
        parts = {**dict(self.online.named_children()), **dict(self.named_children())}
        counts = {
            name: sum(parameter.numel() for parameter in part.parameters())
            for name, part in parts.items()
            if part not in (self.online, self.target)
        }
        return {name: count for name, count in counts.items() if count}

    def findings(self) -> dict[str, Any]:
        """What the method has discovered, as JSON documents for the run folder, by name."""
        return {}

    def get_extra_state(self) -> Tensor:
        return torch.tensor(self.phase_index)

    def set_extra_state(self, state: Tensor) -> None:
        self.phase_index = int(state)
