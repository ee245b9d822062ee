"""The recurrent network that all agents share."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from cd3t.envs.base import EnvSpec
from cd3t.kernels.gru import unroll
from cd3t.shapes import Choices, Hidden, Inputs, Observations


class AgentInputs(nn.Module):
    """[observation, one-hot previous action, one-hot agent id], as in PyMARL."""

    one_hots: torch.Tensor
    first_rows: torch.Tensor

    def __init__(self, spec: EnvSpec) -> None:
        super().__init__()
        self.width = spec.obs_dim + spec.n_actions + spec.n_agents
        # One row for each agent and previous action, "none yet" first: one look-up builds both.
        options = spec.n_actions + 1
        actions = torch.eye(options)[:, 1:].repeat(spec.n_agents, 1)
        ids = torch.eye(spec.n_agents).repeat_interleave(options, 0)
        self.register_buffer("one_hots", torch.cat([actions, ids], 1), persistent=False)
        self.register_buffer("first_rows", torch.arange(spec.n_agents) * options + 1, False)

    def forward(self, obs: Observations, previous_action: Choices) -> Inputs:
        return torch.cat([obs, F.embedding(previous_action + self.first_rows, self.one_hots)], -1)


class Trunk(nn.Module):
    """Summarises each agent's history: a linear layer, a ReLU and a GRU."""

    def __init__(self, n_inputs: int, width: int) -> None:
        super().__init__()
        self.embed = nn.Linear(n_inputs, width)
        self.gru = nn.GRU(width, width)

    def forward(self, inputs: Inputs, lengths: np.ndarray) -> Hidden:
        """Replay whole episodes."""
        return unroll(self.gru, self._embedded(inputs).unflatten(0, inputs.shape[:2]), lengths)

    def step(self, inputs: Inputs, hidden: Hidden | None) -> Hidden:
        """Advance running episodes by one step, from no history if `hidden` is None."""
        embedded = self._embedded(inputs)
        before = torch.zeros_like(embedded) if hidden is None else hidden.flatten(0, 1)
        return torch.gru_cell(embedded, before, *self.gru.parameters()).unflatten(
            0, inputs.shape[:2]
        )

    def _embedded(self, inputs: Inputs) -> torch.Tensor:
        # On a matrix the product is not a view, which lets autograd take the ReLU in place.
        return self.embed(inputs.flatten(0, 1)).relu_()
