"""The recurrent network that all agents share."""

import torch
import torch.nn.functional as F
from torch import nn

from cd3t.envs.base import EnvSpec
from cd3t.kernels.gru import Histories, suits_numba, unroll
from cd3t.kernels.memo import Memo
from cd3t.shapes import Choices, Hidden, Inputs, Observations


class AgentInputs(nn.Module):
    """[observation, one-hot previous action, one-hot agent id], as in PyMARL."""

    one_hots: torch.Tensor
    first_rows: torch.Tensor

    def __init__(self, spec: EnvSpec, with_id: bool = True) -> None:
        super().__init__()
        # One row for each agent and previous action, "none yet" first: one look-up builds both.
        options = spec.n_actions + 1
        actions = torch.eye(options)[:, 1:].repeat(spec.n_agents, 1)
        ids = torch.eye(spec.n_agents).repeat_interleave(options, 0)
        one_hots = torch.cat([actions, ids], 1) if with_id else actions
        self.register_buffer("one_hots", one_hots, persistent=False)
        self.register_buffer("first_rows", torch.arange(spec.n_agents) * options + 1, False)
        self.width = spec.obs_dim + one_hots.shape[1]

    def entry(self, previous_action: Choices) -> Choices:
        return previous_action + self.first_rows

    def forward(self, obs: Observations, previous_action: Choices) -> Inputs:
        return torch.cat([obs, F.embedding(self.entry(previous_action), self.one_hots)], -1)


class Trunk(nn.Module):
    """Summarises each agent's history: a linear layer, a ReLU and a GRU."""

    def __init__(self, n_inputs: int, width: int) -> None:
        super().__init__()
        self.embed = nn.Linear(n_inputs, width)
        self.gru = nn.GRU(width, width)
        self._memo = Memo(width)

    def forward(self, histories: Histories) -> Hidden:
        """Replay whole episodes."""
        frozen = not (self.embed.weight.requires_grad or torch.is_grad_enabled())
        if frozen and histories.episode_ids and suits_numba(self.gru, histories.inputs):
            return self._memo([*self.embed.parameters(), *self.gru.all_weights[0]], histories)
        return unroll(self.gru, histories._replace(inputs=self.embed(histories.inputs).relu_()))

    def step(self, inputs: Inputs, hidden: Hidden | None) -> Hidden:
        """Advance running episodes by one step, from no history if `hidden` is None."""
        embedded = self.embed(inputs.flatten(0, 1)).relu_()
        before = torch.zeros_like(embedded) if hidden is None else hidden.flatten(0, 1)
        return torch.gru_cell(embedded, before, *self.gru.all_weights[0]).view(
            *inputs.shape[:2], -1
        )
