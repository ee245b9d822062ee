"""The settings of a foraging task, which both engines share."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from cd3t.envs.base import OTHER, SELF, TEAMMATE, Entities, EnvSpec
from cd3t.validation import Count, NonNegative, Settings

BENCHMARK = "lbf"


class ForagingTask(Settings):
    """The defaults are the paper's Table 3 and Appendix D."""

    players: Annotated[int, Field(gt=0, le=256)]
    foods: Annotated[int, Field(gt=0, le=256)]
    size: Annotated[int, Field(ge=3, le=256)] = 10
    sight: Annotated[int, Field(gt=0, le=256)] = 2
    max_player_level: Annotated[int, Field(gt=0, le=1000)] = 3
    force_coop: bool = False
    episode_limit: Count = 50
    step_penalty: NonNegative = 0.002

    @model_validator(mode="after")
    def _leaves_room_for_food(self) -> Self:
        inner_cells = (self.size - 2) ** 2
        if self.players >= inner_cells:
            raise ValueError(
                f"{self.players} players can cover all {inner_cells} cells that may hold food; "
                "raise env.size"
            )
        return self

    @property
    def name(self) -> str:
        """`4p2f`, followed by each setting that departs from the paper's."""
        departures = self.model_dump(exclude_defaults=True, exclude={"players", "foods"})
        suffixes = (f",{key}={value}" for key, value in departures.items())
        return f"{self.players}p{self.foods}f{''.join(suffixes)}"

    @property
    def spec(self) -> EnvSpec:
        obs_dim = 3 * (self.foods + self.players)
        return EnvSpec(
            n_agents=self.players,
            obs_dim=obs_dim,
            state_dim=self.players * obs_dim,
            episode_limit=self.episode_limit,
            action_names=("none", "north", "south", "west", "east", "load"),
            movement_actions=(0, 1, 2, 3, 4),
            unit_dim=obs_dim,
            entities=self._entities(obs_dim),
        )

    def _entities(self, obs_dim: int) -> Entities:
        """An observation is a row for each player and food; the state, one for each observation."""
        seen = np.roll(np.arange(obs_dim).reshape(-1, 3), -self.foods, 0)
        sides = np.repeat([SELF, TEAMMATE, OTHER], [1, self.players - 1, self.foods])
        blocks = np.arange(self.players * obs_dim).reshape(self.players, -1)
        known = np.stack([np.roll(blocks, -agent, 0) for agent in range(self.players)])
        return Entities(seen, sides, known, sides[: self.players])
