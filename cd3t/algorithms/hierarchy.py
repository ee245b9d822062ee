"""Two-level Q-learning: a selector assigns subtasks, and each subtask has a policy."""

from collections.abc import Callable

import torch
from torch import nn

from cd3t.algorithms.base import Algorithm, Losses
from cd3t.algorithms.subtasks import Subtasks
from cd3t.algorithms.td import Estimate, double_q_loss, epsilon_greedy, greedy
from cd3t.data.episodes import Episodes
from cd3t.data.policy import Decision, Exploration, Memory, Situation
from cd3t.envs.base import EnvSpec
from cd3t.nets.agent import AgentInputs, Trunk
from cd3t.nets.layers import frozen_copy, mlp
from cd3t.nets.mixers import Mixer
from cd3t.shapes import Choices, Hidden, Inputs, Values


class TwoLevelNetworks(nn.Module):
    def __init__(
        self,
        spec: EnvSpec,
        subtasks: Subtasks,
        mixer: Callable[..., Mixer],
        n_inputs: int,
        width: int,
    ) -> None:
        super().__init__()
        latent_dim = subtasks.representations.shape[1]
        self.selector_trunk = Trunk(n_inputs, width)
        self.selector_head = mlp(width, 2 * width, latent_dim)
        self.selector_mixer = mixer(spec=spec, latent_dim=latent_dim)
        self.policy_trunk = Trunk(n_inputs, width)
        self.policy_heads = nn.Linear(width, subtasks.count * latent_dim)  # side by side
        self.policy_mixer = mixer(spec=spec, latent_dim=latent_dim)

    def subtask_values(self, hidden: Hidden, subtasks: Subtasks) -> Values:
        """Q_i(τ_i, φ) = z_τ · z_φ."""
        z_history = self.selector_head(hidden.flatten(0, 1)).unflatten(0, hidden.shape[:2])
        return z_history @ subtasks.representations.T

    def action_values(self, hidden: Hidden, subtask: Choices, subtasks: Subtasks) -> Values:
        """Q_i(τ_i, a) = z_τ · z_a, with z_τ from the head of the agent's subtask."""
        every_head = self.policy_heads(hidden).view(subtask.numel() * subtasks.count, -1)
        first_heads = torch.arange(0, len(every_head), subtasks.count, device=subtask.device)
        z_history = every_head.index_select(0, first_heads + subtask.flatten())
        return (z_history @ subtasks.action_representations.T).unflatten(0, subtask.shape)

    def forward(
        self, inputs: Inputs, batch: Episodes, decisions: torch.Tensor, subtasks: Subtasks
    ) -> tuple[Estimate, Estimate]:
        """The selector's estimate on the rows `decisions`, and the policy's on every row."""
        selector_hidden = self.selector_trunk(inputs, batch.lengths).index_select(0, decisions)
        policy_hidden = self.policy_trunk(inputs, batch.lengths)
        return (
            Estimate(self.subtask_values(selector_hidden, subtasks), self.selector_mixer),
            Estimate(self.action_values(policy_hidden, batch.subtask, subtasks), self.policy_mixer),
        )


class Hierarchy(Algorithm):
    """Acts and learns on given subtasks. A subclass says how they are found."""

    online: TwoLevelNetworks
    target: TwoLevelNetworks

    def __init__(
        self,
        spec: EnvSpec,
        subtasks: Subtasks,
        mixer: Callable[..., Mixer],
        interval: int,
        width: int,
        discount: float,
        td_lambda: float,
    ) -> None:
        super().__init__()
        self.interval, self.discount, self.td_lambda = interval, discount, td_lambda
        self.subtasks = subtasks
        self.inputs = AgentInputs(spec)
        self.online = TwoLevelNetworks(spec, subtasks, mixer, self.inputs.width, width)
        self.target = frozen_copy(self.online)

    def act(self, situation: Situation, memory: Memory, exploration: Exploration) -> Decision:
        obs, available, previous_action, time = situation
        epsilon = 1.0 if self.phase.random_play else exploration.epsilon
        inputs = self.inputs(obs, previous_action)
        selector_hidden = self.online.selector_trunk.step(inputs, memory.get("selector"))
        policy_hidden = self.online.policy_trunk.step(inputs, memory.get("policy"))

        if time % self.interval == 0:
            subtask_values = self.online.subtask_values(selector_hidden, self.subtasks)
            every_subtask = torch.ones_like(subtask_values, dtype=torch.bool)
            best = greedy(subtask_values, every_subtask)
            subtask = epsilon_greedy(best, every_subtask, epsilon, exploration.for_subtask)
        else:
            subtask = memory["subtask"]

        values = self.online.action_values(policy_hidden, subtask, self.subtasks)
        best = greedy(values, self.subtasks.restrict(available, subtask))
        action = epsilon_greedy(best, available, epsilon, exploration.for_action)
        memory = {"selector": selector_hidden, "policy": policy_hidden, "subtask": subtask}
        return Decision(action, subtask, values, memory)

    def td_losses(self, batch: Episodes, generator: torch.Generator) -> Losses:
        """L_ss for the selector (Eq. 6) and L_s for the subtask policies (Eq. 9)."""
        inputs = self.inputs(batch.obs, batch.previous_action)
        decisions, decision_timeline = batch.every(self.interval)
        with torch.no_grad():
            target_selector, target_policy = self.target(inputs, batch, decisions, self.subtasks)
        selector, policy = self.online(inputs, batch, decisions, self.subtasks)
        selector_loss = double_q_loss(
            selector,
            target_selector,
            taken=batch.subtask[decisions],
            available=torch.ones_like(selector.values, dtype=torch.bool),
            representations=self.subtasks.representations,
            state=batch.state[decisions],
            timeline=decision_timeline,
            discount=self.discount,
            trace=self.td_lambda,
        )
        policy_loss = double_q_loss(
            policy,
            target_policy,
            taken=batch.action,
            available=batch.available,
            representations=self.subtasks.action_representations,
            state=batch.state,
            timeline=batch.timeline,
            discount=self.discount,
            trace=self.td_lambda,
        )
        return {"selector": selector_loss, "policy": policy_loss}
