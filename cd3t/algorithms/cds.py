"""CDS (Li et al., NeurIPS 2021): QPLEX with agents that are rewarded for being told apart.

Each agent adds a small value function of its own to the shared one. An intrinsic reward pays for
observations and actions that reveal which agent it is.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn

from cd3t.algorithms.base import Losses, Objective, OptimizerFactory, Phase, Progress, mean_over
from cd3t.algorithms.q_learning import FlatQLearning, QNetworks
from cd3t.algorithms.td import Estimate, Steps, TemporalDifference
from cd3t.data.episodes import Episodes, following
from cd3t.envs.base import EnvSpec
from cd3t.nets.agent import AgentInputs, Trunk
from cd3t.nets.layers import Stacked, frozen_copy, mlp, one_hot
from cd3t.nets.mixers import Mixer
from cd3t.shapes import Hidden, PerRow, Values
from cd3t.validation import Count, NonNegative, checked

FADES_FROM = 1_000_000  # steps, and also the unit of `fade_rate`


class SharedAndLocal(nn.Module):
    """Q_i = Q^S + Q^I_i."""

    def __init__(self, spec: EnvSpec, width: int) -> None:
        super().__init__()
        self.shared = nn.Linear(width, spec.n_actions)
        self.local = Stacked(spec.n_agents, width, spec.n_actions)

    def forward(self, hidden: Hidden) -> Values:
        return self.shared(hidden) + self.local(hidden)


class Transitions(NamedTuple):
    """One row for each agent and step."""

    context: Tensor  # the agent's history, observation and action
    identity: Tensor
    next_obs: Tensor
    valid: Tensor


class Predictors(nn.Module):
    """The next observation: p without the agent's identity, and q with it."""

    def __init__(self, spec: EnvSpec, agent_width: int, width: int) -> None:
        super().__init__()
        n_in, n = agent_width + spec.obs_dim + spec.n_actions, spec.n_agents
        self.p = mlp(n_in, width, width, spec.obs_dim)
        self.q = nn.ModuleList([nn.Linear(n_in + n, width), mlp(width + n, width, spec.obs_dim)])
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)

    def forward(self, transitions: Transitions) -> tuple[Tensor, Tensor]:
        """log p and log q, as Gaussians of fixed variance."""
        context, identity, next_obs, _ = transitions
        features = self.q[0](torch.cat([context, identity], -1)).relu_()
        with_identity = self.q[1](torch.cat([features, identity], -1))
        return (
            -(self.p(context) - next_obs).square().sum(-1),
            -(with_identity - next_obs).square().sum(-1),
        )


class CDS(FlatQLearning):
    intrinsic_scale: Tensor

    @checked
    def __init__(
        self,
        spec: EnvSpec,
        mixer: Callable[..., Mixer],
        width: Count,
        beta: NonNegative,
        beta_1: NonNegative,
        beta_2: NonNegative,
        fade_rate: NonNegative,
        local_weight: NonNegative,
        predictor_width: Count,
        predictor_batch: Count,
        predictor_optimizer: OptimizerFactory,
        td: TemporalDifference,
    ) -> None:
        inputs = AgentInputs(spec, with_id=False)
        trunk, head = Trunk(inputs.width, width), SharedAndLocal(spec, width)
        networks = QNetworks(trunk, head, mixer(spec=spec, latent_dim=spec.n_actions))
        super().__init__(spec, inputs, networks, td)
        self.spec, self.beta, self.beta_1, self.beta_2 = spec, beta, beta_1, beta_2
        self.fade_rate, self.local_weight = fade_rate, local_weight
        self.predictor_batch, self.predictor_optimizer = predictor_batch, predictor_optimizer
        self.predictors = Predictors(spec, width, predictor_width)
        self.target_predictors = frozen_copy(self.predictors)
        self.register_buffer("intrinsic_scale", torch.tensor(beta))

    def phases(self) -> list[Phase]:
        predictors = Objective(
            "predictors",
            [self.predictors.p, self.predictors.q],
            self.predictor_losses,
            minibatches=self.shuffled_transitions,
            optimizer=self.predictor_optimizer,
            max_grad_norm=1,
        )
        return [
            Phase("q-learning", 0, [predictors, Objective("td", [self.online], self.td_losses)])
        ]

    def before_round(self, progress: Progress) -> None:
        faded = self.fade_rate * max(progress.steps / FADES_FROM - 1, 0)
        self.intrinsic_scale.fill_(self.beta * max(1 - faded, 0))

    def copy_to_target(self) -> None:
        super().copy_to_target()
        self.target_predictors.load_state_dict(self.predictors.state_dict())

    def transitions(self, batch: Episodes, hidden: Hidden) -> Transitions:
        rows, n = batch.action.shape
        action = one_hot(batch.action, self.spec.n_actions)
        return Transitions(
            context=torch.cat([batch.preceding(hidden, 0), batch.obs, action], -1).flatten(0, 1),
            identity=torch.eye(n, device=hidden.device).repeat(rows, 1),
            next_obs=following(batch.obs).flatten(0, 1),
            valid=batch.valid[:, None].expand(rows, n).flatten(),
        )

    def shuffled_transitions(
        self, batch: Episodes, generator: torch.Generator
    ) -> Iterator[Transitions]:
        with torch.no_grad():
            transitions = self.transitions(
                batch, self.online.trunk(batch.agent_histories(self.inputs))
            )
        real = transitions.valid.nonzero()[:, 0]
        order = real[torch.randperm(len(real), generator=generator, device=real.device)]
        for rows in order.split(self.predictor_batch):
            yield Transitions(*(part.index_select(0, rows) for part in transitions))

    def predictor_losses(self, transitions: Transitions, generator: torch.Generator) -> Losses:
        log_p, log_q = self.predictors(transitions)
        return {
            "p": mean_over(transitions.valid, -log_p),
            "q": mean_over(transitions.valid, -log_q),
        }

    @torch.no_grad()
    def intrinsic_reward(self, batch: Episodes, hidden: Hidden, values: Values) -> PerRow:
        """The agents' mean of β₁ log q − log p + β₂ KL(own policy ‖ mean policy)."""
        log_p, log_q = self.target_predictors(self.transitions(batch, hidden))
        log_own = (self.beta_1 * values).log_softmax(-1)
        log_mean = values.log_softmax(-1).logsumexp(1, keepdim=True) - math.log(self.spec.n_agents)
        divergence = (log_own.exp() * (log_own - log_mean)).sum(-1)
        revealed = (self.beta_1 * log_q - log_p).view_as(divergence)
        return (revealed + self.beta_2 * divergence).mean(1)

    def td_losses(self, batch: Episodes, generator: torch.Generator) -> Losses:
        """The TD loss on r + β r^I, and an L1 penalty that keeps the agents alike (Section 3.3)."""
        histories, head = batch.agent_histories(self.inputs), self.online.head
        assert isinstance(head, SharedAndLocal)
        with torch.no_grad():
            target = self.target(histories)
        hidden = self.online.trunk(histories)
        local = head.local(hidden)
        online = Estimate(head.shared(hidden) + local, self.online.mixer)
        bonus = self.intrinsic_scale * self.intrinsic_reward(batch, hidden, online.values)
        steps = Steps.of_actions(batch._replace(reward=batch.reward + bonus), self.one_hot_actions)
        return {
            **self.td.double_q(online, target, steps, "td"),
            "local": mean_over(batch.valid, local.abs().mean((1, 2)), self.local_weight),
        }
