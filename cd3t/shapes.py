"""Tensor shapes, which the tests check at run time.

R rows (one a time step), N agents, C choices (actions or subtasks), O observation, S state,
D representation and H hidden features. While acting, each row belongs to a different episode.
"""

from typing import TypeAlias

from jaxtyping import Bool, Float, Int
from torch import Tensor

Scalar: TypeAlias = Float[Tensor, ""]
PerRow: TypeAlias = Float[Tensor, " R"]
RowFlags: TypeAlias = Bool[Tensor, " R"]
RowIndices: TypeAlias = Int[Tensor, " R"]
PerAgent: TypeAlias = Float[Tensor, "R N"]
# One column for a team's joint value, or one for each independent learner.
PerLearner: TypeAlias = Float[Tensor, "R L"]
Choices: TypeAlias = Int[Tensor, "R N"]
Values: TypeAlias = Float[Tensor, "R N C"]
Available: TypeAlias = Bool[Tensor, "R N C"]
Observations: TypeAlias = Float[Tensor, "R N O"]
States: TypeAlias = Float[Tensor, "R S"]
Inputs: TypeAlias = Float[Tensor, "R N I"]
Notes: TypeAlias = Float[Tensor, "R N K"]
Hidden: TypeAlias = Float[Tensor, "R N H"]
Latents: TypeAlias = Float[Tensor, "R N D"]
Representations: TypeAlias = Float[Tensor, "C D"]
