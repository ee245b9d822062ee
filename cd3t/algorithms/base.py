"""What the training loop asks of a method."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from cd3t.data.episodes import Episodes
from cd3t.data.policy import Decision, Exploration, Memory, Situation
from cd3t.shapes import Scalar


class Loss(NamedTuple):
    """A term that adds weight × total / samples to the objective.

    The mean is left undivided so that the parts of a batch can be computed apart and then pooled.
    """

    total: Scalar
    samples: Tensor
    weight: float = 1.0

    @property
    def mean(self) -> Scalar:
        return self.total / self.samples.clamp(min=1)


def mean_over(valid: Tensor, errors: Tensor, weight: float = 1.0) -> Loss:
    """The mean of `errors` where `valid`, which has the same shape."""
    return Loss(torch.where(valid, errors, 0).sum(), valid.sum(), weight)


type Losses = dict[str, Loss]
type OptimizerFactory = Callable[..., torch.optim.Optimizer]


class Progress(NamedTuple):
    """Where the run stands."""

    steps: int
    updates: int  # batches learned from so far
    seed: int  # for whatever is drawn at this point
    # A fresh batch of this many episodes from replay, or of all that it holds if that is fewer.
    sample: Callable[[int], Episodes]


class Objective(NamedTuple):
    """Losses with an optimiser of their own, which objectives of one name share across phases.

    On a GPU `losses` is captured once and replayed. So it must be tensor operations whose shapes
    follow from its input's, it must ignore rows of zeros, and a schedule must be a buffer.
    """

    name: str
    trains: Sequence[nn.Module]  # the gradient of each is clipped by itself
    losses: Callable[[Any, torch.Generator], Losses]
    # Cuts a batch into named tuples of tensors, with one step for each. They are split over cores,
    # and padded, along their first axis. Without this, `losses` gets the `Episodes`.
    minibatches: Callable[[Episodes, torch.Generator], Iterable[Any]] | None = None
    due: Callable[[Progress], bool] | None = None  # by default, on every batch
    optimizer: OptimizerFactory | None = None  # by default, the recipe's
    max_grad_norm: float | None = None  # likewise
    lr_scale: Callable[[Progress], float] | None = None

    def parameters(self) -> list[nn.Parameter]:
        return [parameter for module in self.trains for parameter in module.parameters()]


class Phase(NamedTuple):
    """A stretch of training. Each batch goes to its objectives in order."""

    name: str
    starts_at: int  # environment steps
    objectives: Sequence[Objective]
    begin: Callable[[Progress], None] | None = None  # called once, on entering
    explores_from: int = 0  # the step from which ε anneals


class Algorithm(nn.Module, ABC):
    """A method. If it has a `target`, that is a frozen copy of its `online`."""

    online: nn.Module
    target: nn.Module
    noise_width = 4  # uniform draws for each agent and step
    unnamed_subtasks = 0  # subtasks that it chooses among, where they are not sets of actions
    rollout_steps: int | None = None  # an on-policy method learns from this many steps at a time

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

    def objectives(self) -> dict[str, Objective]:
        """Those of all phases, by name."""
        return {each.name: each for phase in self.phases() for each in phase.objectives}

    def enter_next_phase(self, progress: Progress) -> None:
        self.phase_index += 1
        if self.phase.begin:
            self.phase.begin(progress)

    def before_round(self, progress: Progress) -> None:
        """Called before each round's updates, for schedules."""

    def after_step(self, objective: str) -> None:
        """Called when an objective has learned from a batch."""

    def copy_to_target(self) -> None:
        if hasattr(self, "target"):
            self.target.load_state_dict(self.online.state_dict())

    def parameter_counts(self) -> dict[str, int]:
        """The trained parameters of each part."""
        parts = dict(self.named_children())
        parts = dict(parts.pop("online", nn.Module()).named_children()) | parts
        counts = {
            name: sum(each.numel() for each in part.parameters() if each.requires_grad)
            for name, part in parts.items()
        }
        return {name: count for name, count in counts.items() if count}

    def figures(self, played: Episodes) -> dict[str, float]:
        """What to log of a round that it has just played, by name."""
        return {}

    def findings(self) -> dict[str, Any]:
        """What the method has discovered, as JSON documents for the run folder, by name."""
        return {}

    def get_extra_state(self) -> Tensor:
        return torch.tensor(self.phase_index)

    def set_extra_state(self, state: Tensor) -> None:
        self.phase_index = int(state)
