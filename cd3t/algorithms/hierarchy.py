"""Two-level Q-learning: a selector assigns subtasks, and each subtask has a policy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from cd3t.algorithms.base import Algorithm, Losses, Objective
from cd3t.algorithms.subtasks import Subtasks
from cd3t.algorithms.td import Estimate, Steps, TemporalDifference, epsilon_greedy
from cd3t.data.episodes import Episodes
from cd3t.data.policy import Decision, Exploration, Memory, Situation
from cd3t.envs.base import EnvSpec
from cd3t.kernels.gru import Histories
from cd3t.nets.agent import AgentInputs, Trunk
from cd3t.nets.aiming import aim_for
from cd3t.nets.layers import frozen_copy, mlp, onto_few
from cd3t.nets.mixers import Mixer, greedy
from cd3t.shapes import Choices, Hidden, Values


class TwoLevelNetworks(nn.Module):
    def __init__(
        self,
        spec: EnvSpec,
        subtasks: Subtasks,
        mixer: Callable[..., Mixer],
        n_inputs: int,
        width: int,
        aims: bool,
    ) -> None:
        super().__init__()
        latent_dim = subtasks.representations.shape[1]
        self.selector_trunk = Trunk(n_inputs, width)
        self.selector_head = mlp(width, 2 * width, latent_dim)
        self.selector_mixer = mixer(spec=spec, latent_dim=latent_dim)
        self.policy_trunk = Trunk(n_inputs, width)
        self.policy_heads = nn.Linear(width, subtasks.slots * latent_dim)  # side by side
        self.policy_mixer = mixer(spec=spec, latent_dim=latent_dim)
        self.aim = aim_for(spec, width) if aims else None

    def subtask_values(self, hidden: Hidden, subtasks: Subtasks) -> Values:
        """Q_i(τ_i, φ) = z_τ · z_φ."""
        z_history = self.selector_head(hidden.flatten(0, 1))
        return onto_few(z_history, subtasks.representations).unflatten(0, hidden.shape[:2])

    def action_values(self, hidden: Hidden, subtask: Choices, subtasks: Subtasks) -> Values:
        """Q_i(τ_i, a) = z_τ · z_a, with z_τ from the head of the agent's subtask."""
        every_head = self.policy_heads(hidden).view(subtask.numel() * subtasks.slots, -1)
        first_heads = torch.arange(0, len(every_head), subtasks.slots, device=subtask.device)
        z_history = every_head.index_select(0, first_heads + subtask.flatten())
        return onto_few(z_history, subtasks.action_representations).unflatten(0, subtask.shape)


class Hierarchy(Algorithm):
    """Acts and learns on given subtasks. A subclass says how they are found, in its first phase."""

    online: TwoLevelNetworks
    target: TwoLevelNetworks

    def __init__(
        self,
        spec: EnvSpec,
        subtasks: Subtasks,
        mixer: Callable[..., Mixer],
        interval: int,
        width: int,
        td: TemporalDifference,
        aims: bool = False,
    ) -> None:
        super().__init__()
        self.interval, self.td, self.subtasks = interval, td, subtasks
        self.inputs = AgentInputs(spec)
        self.online = TwoLevelNetworks(spec, subtasks, mixer, self.inputs.width, width, aims)
        self.target = frozen_copy(self.online)

    @property
    def td_objective(self) -> Objective:
        return Objective("td", [self.online], self.td_losses)

    def act(self, situation: Situation, memory: Memory, exploration: Exploration) -> Decision:
        obs, available, previous_action, time = situation
        inputs, epsilon = self.inputs(obs, previous_action), exploration.epsilon
        selector_hidden = self.online.selector_trunk.step(inputs, memory.get("selector"))
        policy_hidden = self.online.policy_trunk.step(inputs, memory.get("policy"))

        if time % self.interval == 0:
            subtask_values = self.online.subtask_values(selector_hidden, self.subtasks)
            subtask = self.select(subtask_values, epsilon, exploration.for_subtask)
        else:
            subtask = memory["subtask"]

        values = self.online.action_values(policy_hidden, subtask, self.subtasks)
        if self.online.aim:
            values = self.online.aim(values, policy_hidden, inputs)
        best = greedy(values, self.subtasks.restrict(available, subtask))
        action = epsilon_greedy(best, available, epsilon, exploration.for_action)
        memory = {"selector": selector_hidden, "policy": policy_hidden, "subtask": subtask}
        return Decision(action, values, memory, subtask)

    def select(self, subtask_values: Values, epsilon: float, noise: Tensor) -> Choices:
        in_use = self.subtasks.in_use.expand_as(subtask_values)
        return epsilon_greedy(greedy(subtask_values, in_use), in_use, epsilon, noise)

    def replayed_subtasks(
        self, batch: Episodes, decisions: Tensor, values: Tensor, generator: torch.Generator
    ) -> Choices:
        """Whose head values each row's actions, given the selector's `values` at `decisions`."""
        return batch.subtask

    def _estimates(
        self,
        batch: Episodes,
        histories: Histories,
        decisions: Tensor,
        generator: torch.Generator,
        networks: TwoLevelNetworks,
    ) -> tuple[Estimate, Estimate]:
        """The selector's on the rows `decisions`, and the policy's on every row."""
        hidden = networks.selector_trunk(histories).index_select(0, decisions)
        of_subtasks = networks.subtask_values(hidden, self.subtasks)
        subtask = self.replayed_subtasks(batch, decisions, of_subtasks.detach(), generator)
        hidden = networks.policy_trunk(histories)
        of_actions = networks.action_values(hidden, subtask, self.subtasks)
        if networks.aim:
            of_actions = networks.aim(of_actions, hidden, histories.by_row)
        return (
            Estimate(of_subtasks, networks.selector_mixer),
            Estimate(of_actions, networks.policy_mixer),
        )

    def td_losses(self, batch: Episodes, generator: torch.Generator) -> Losses:
        """L_ss for the selector (Eq. 6) and L_s for the subtask policies (Eq. 9)."""
        histories = batch.agent_histories(self.inputs)
        decisions, timeline = batch.every(self.interval)
        replay = partial(self._estimates, batch, histories, decisions, generator)
        with torch.no_grad():
            target_selector, target_policy = replay(self.target)
        selector, policy = replay(self.online)
        selections = Steps(
            taken=batch.subtask[decisions],
            available=self.subtasks.in_use.expand_as(selector.values),
            representations=self.subtasks.representations,
            state=batch.state[decisions],
            timeline=timeline,
        )
        actions = Steps.of_actions(batch, self.subtasks.action_representations)
        return {
            **self.td.double_q(selector, target_selector, selections, "selector"),
            **self.td.double_q(policy, target_policy, actions, "policy"),
        }

    def figures(self, played: Episodes) -> dict[str, float]:
        return self.subtasks.usage(played.subtask[played.acting]) if self.phase_index > 0 else {}

    def findings(self) -> dict[str, Any]:
        return {"subtasks": self.subtasks.describe()} if self.phase_index > 0 else {}
