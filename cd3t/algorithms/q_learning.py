"""Recurrent Q-learning with a mixer: IQL, VDN and QMIX."""

from collections.abc import Callable

import torch
from torch import nn

from cd3t.algorithms.base import Algorithm, Losses, Phase
from cd3t.algorithms.td import Estimate, double_q_loss, epsilon_greedy, greedy
from cd3t.data.episodes import Episodes
from cd3t.data.policy import Decision, Exploration, Memory, Situation
from cd3t.envs.base import EnvSpec
from cd3t.nets.agent import AgentInputs, Trunk
from cd3t.nets.layers import frozen_copy
from cd3t.nets.mixers import Mixer
from cd3t.shapes import Inputs
from cd3t.validation import Count, Fraction, checked


class QNetworks(nn.Module):
    def __init__(self, trunk: Trunk, head: nn.Linear, mixer: Mixer) -> None:
        super().__init__()
        self.trunk, self.head, self.mixer = trunk, head, mixer

    def forward(self, inputs: Inputs, batch: Episodes) -> Estimate:
        return Estimate(self.head(self.trunk(inputs, batch.lengths)), self.mixer)


class QLearning(Algorithm):
    online: QNetworks
    target: QNetworks
    one_hot_actions: torch.Tensor

    @checked
    def __init__(
        self,
        spec: EnvSpec,
        mixer: Callable[..., Mixer],
        width: Count,
        discount: Fraction,
        td_lambda: Fraction,
    ) -> None:
        super().__init__()
        self.discount, self.td_lambda = discount, td_lambda
        self.inputs = AgentInputs(spec)
        self.online = QNetworks(
            Trunk(self.inputs.width, width),
            nn.Linear(width, spec.n_actions),
            mixer(spec=spec, latent_dim=spec.n_actions),
        )
        self.target = frozen_copy(self.online)
        self.register_buffer("one_hot_actions", torch.eye(spec.n_actions), persistent=False)

    def phases(self) -> list[Phase]:
        return [Phase("q-learning", 0, [self.online], self.td_losses)]

    def act(self, situation: Situation, memory: Memory, exploration: Exploration) -> Decision:
        obs, available, previous_action, _ = situation
        hidden = self.online.trunk.step(self.inputs(obs, previous_action), memory.get("hidden"))
        values = self.online.head(hidden)
        best = greedy(values, available)
        action = epsilon_greedy(best, available, exploration.epsilon, exploration.for_action)
        return Decision(action, torch.zeros_like(action), values, {"hidden": hidden})

    def td_losses(self, batch: Episodes, generator: torch.Generator) -> Losses:
        inputs = self.inputs(batch.obs, batch.previous_action)
        with torch.no_grad():
            target = self.target(inputs, batch)
        loss = double_q_loss(
            self.online(inputs, batch),
            target,
            taken=batch.action,
            available=batch.available,
            representations=self.one_hot_actions,
            state=batch.state,
            timeline=batch.timeline,
            discount=self.discount,
            trace=self.td_lambda,
        )
        return {"td": loss}
