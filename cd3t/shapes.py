"""Tensor shapes, which the tests check at run time.

R rows (one a time step), N agents, C choices (actions or subtasks), O observation, S state,
D representation and H hidden features. While acting, each row belongs to a different episode.
"""

from jaxtyping import Bool, Float, Int
from torch import Tensor

type Scalar = Float[Tensor, ""]
type PerRow = Float[Tensor, " R"]
type RowFlags = Bool[Tensor, " R"]
type RowIndices = Int[Tensor, " R"]
type PerAgent = Float[Tensor, "R N"]
# One column for a team's joint value, or one for each independent learner.
type PerLearner = Float[Tensor, "R L"]
type Choices = Int[Tensor, "R N"]
type Values = Float[Tensor, "R N C"]
type Available = Bool[Tensor, "R N C"]
type Observations = Float[Tensor, "R N O"]
type States = Float[Tensor, "R S"]
type Inputs = Float[Tensor, "R N I"]
type Notes = Float[Tensor, "R N K"]
type Hidden = Float[Tensor, "R N H"]
type Latents = Float[Tensor, "R N D"]
type Representations = Float[Tensor, "C D"]
