"""QTRAN-base (Son et al., ICML 2019), as PyMARL builds it.

A free network learns the joint value. The sum of the agents' values is then bent to share its best
joint action, without having to equal it elsewhere.
"""

import torch
from torch import nn

from cd3t.algorithms.base import Losses, mean_over
from cd3t.algorithms.q_learning import FlatQLearning, QNetworks
from cd3t.algorithms.td import Estimate, Steps, TemporalDifference
from cd3t.data.episodes import Episodes
from cd3t.envs.base import EnvSpec
from cd3t.nets.agent import AgentInputs, Trunk
from cd3t.nets.layers import ValueHead, mlp, one_hot
from cd3t.nets.mixers import Sum, greedy
from cd3t.shapes import Choices, Hidden, PerLearner, States
from cd3t.validation import Count, NonNegative, checked


class JointValues(nn.Module):
    """Q_jt(s, τ, a), and V(s), which makes up for what the agents' sum cannot see."""

    def __init__(self, spec: EnvSpec, agent_width: int, width: int) -> None:
        super().__init__()
        self.n_actions, features = spec.n_actions, agent_width + spec.n_actions
        self.encode = mlp(features, features, features)
        self.q = mlp(spec.state_dim + features, width, width, 1)
        self.v = mlp(spec.state_dim, width, width, 1)

    def forward(self, state: States, hidden: Hidden, action: Choices) -> PerLearner:
        each = self.encode(torch.cat([hidden, one_hot(action, self.n_actions)], -1))
        return self.q(torch.cat([state, each.sum(1)], -1))


class QTran(FlatQLearning):
    @checked
    def __init__(
        self,
        spec: EnvSpec,
        width: Count,
        joint_width: Count,
        opt_weight: NonNegative,
        nopt_weight: NonNegative,
        td: TemporalDifference,
    ) -> None:
        inputs = AgentInputs(spec)
        trunk, head = Trunk(inputs.width, width), ValueHead(width, spec.n_actions)
        super().__init__(
            spec, inputs, QNetworks(trunk, head, JointValues(spec, width, joint_width)), td
        )
        self.opt_weight, self.nopt_weight = opt_weight, nopt_weight
        self.total = Sum(spec, spec.n_actions)

    def td_losses(self, batch: Episodes, generator: torch.Generator) -> Losses:
        """L_td + λ_opt L_opt + λ_nopt L_nopt (Section 3.4)."""
        histories = batch.agent_histories(self.inputs)
        steps = Steps.of_actions(batch, self.one_hot_actions)
        hidden = self.online.trunk(histories)
        agents = Estimate(self.online.head(hidden), self.total)
        joint_values = self.online.mixer
        assert isinstance(joint_values, JointValues)
        with torch.no_grad():
            best = greedy(agents.values, batch.available)
            target_of_best = self.target.mixer(batch.state, self.target.trunk(histories), best)
            of_best = joint_values(batch.state, hidden, best)
        of_taken, v = joint_values(batch.state, hidden, batch.action), joint_values.v(batch.state)

        at_best = self.total(agents.joint(best, steps)) + v - of_best
        at_taken = self.total(agents.joint(batch.action, steps)) + v - of_taken.detach()
        return {
            "td": self.td.loss(of_taken, target_of_best, batch.timeline),
            "opt": mean_over(batch.valid, at_best[:, 0].square(), self.opt_weight),
            "nopt": mean_over(batch.valid, at_taken[:, 0].clamp(max=0).square(), self.nopt_weight),
        }
