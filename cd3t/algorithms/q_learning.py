"""Recurrent Q-learning with a mixer: IQL, VDN, QMIX, Qatten and QPLEX."""

from collections.abc import Callable

import torch
from torch import nn

from cd3t.algorithms.base import Algorithm, Losses, Objective, Phase
from cd3t.algorithms.td import Estimate, Steps, TemporalDifference, epsilon_greedy
from cd3t.data.episodes import Episodes
from cd3t.data.policy import Decision, Exploration, Memory, Situation
from cd3t.envs.base import EnvSpec
from cd3t.kernels.gru import Histories
from cd3t.nets.agent import AgentInputs, Trunk
from cd3t.nets.aiming import Aim, aim_for
from cd3t.nets.layers import ValueHead, frozen_copy
from cd3t.nets.mixers import Mixer, greedy
from cd3t.validation import Count, checked


class QNetworks(nn.Module):
    """`head` takes the trunk's state to each action's value."""

    def __init__(
        self, trunk: Trunk, head: nn.Module, mixer: nn.Module, aim: Aim | None = None
    ) -> None:
        super().__init__()
        self.trunk, self.head, self.mixer, self.aim = trunk, head, mixer, aim

    def forward(self, histories: Histories) -> Estimate:
        hidden = self.trunk(histories)
        values = self.head(hidden)
        if self.aim:
            values = self.aim(values, hidden, histories.by_row)
        return Estimate(values, self.mixer)


class FlatQLearning(Algorithm):
    """Agents act ε-greedily on one recurrent network. A subclass gives its parts and losses."""

    online: QNetworks
    target: QNetworks
    one_hot_actions: torch.Tensor

    def __init__(
        self, spec: EnvSpec, inputs: AgentInputs, networks: QNetworks, td: TemporalDifference
    ) -> None:
        super().__init__()
        self.inputs, self.td = inputs, td
        self.online, self.target = networks, frozen_copy(networks)
        self.register_buffer("one_hot_actions", torch.eye(spec.n_actions), persistent=False)

    def phases(self) -> list[Phase]:
        return [Phase("q-learning", 0, [Objective("td", [self.online], self.td_losses)])]

    def act(self, situation: Situation, memory: Memory, exploration: Exploration) -> Decision:
        obs, available, previous_action, _ = situation
        inputs = self.inputs(obs, previous_action)
        hidden = self.online.trunk.step(inputs, memory.get("hidden"))
        values = self.online.head(hidden)
        if self.online.aim:
            values = self.online.aim(values, hidden, inputs)
        best = greedy(values, available)
        action = epsilon_greedy(best, available, exploration.epsilon, exploration.for_action)
        return Decision(action, values, {"hidden": hidden})

    def td_losses(self, batch: Episodes, generator: torch.Generator) -> Losses:
        histories = batch.agent_histories(self.inputs)
        with torch.no_grad():
            target = self.target(histories)
        steps = Steps.of_actions(batch, self.one_hot_actions)
        return self.td.double_q(self.online(histories), target, steps, "td")


class QLearning(FlatQLearning):
    @checked
    def __init__(
        self,
        spec: EnvSpec,
        mixer: Callable[..., Mixer],
        width: Count,
        td: TemporalDifference,
        aims: bool = False,
    ) -> None:
        inputs = AgentInputs(spec)
        trunk, head = Trunk(inputs.width, width), ValueHead(width, spec.n_actions)
        joining = mixer(spec=spec, latent_dim=spec.n_actions)
        networks = QNetworks(trunk, head, joining, aim_for(spec, width) if aims else None)
        super().__init__(spec, inputs, networks, td)
