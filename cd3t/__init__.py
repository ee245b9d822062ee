"""CD3T and its baselines for cooperative multi-agent reinforcement learning."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cd3t.training.trained import TrainedPolicy


def load_policy(run: str | Path, checkpoint: str = "final") -> TrainedPolicy:
    """The `final` or `best` policy of a run folder, as agents that each act alone."""
    from cd3t.training.trained import TrainedPolicy  # imports torch, which takes seconds

    return TrainedPolicy.load(Path(run), checkpoint)
