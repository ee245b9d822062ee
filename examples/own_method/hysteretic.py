"""A mixer and a method of your own. From this folder:

python -m cd3t.train --config-dir conf algo=hysteretic
python -m cd3t.conformance --config-dir conf algo=hysteretic
"""

import torch
from torch import nn

from cd3t.algorithms.base import Losses, mean_over
from cd3t.algorithms.q_learning import QLearning
from cd3t.algorithms.td import Steps
from cd3t.data.episodes import Episodes
from cd3t.envs.base import EnvSpec
from cd3t.nets.mixers import Joint, Mixer, greedy


class WeightedSum(Mixer):
    """VDN's sum, with a positive weight for each agent that depends on the state."""

    def __init__(self, spec: EnvSpec, latent_dim: int) -> None:
        super().__init__(spec, latent_dim)
        self.weights = nn.Linear(spec.state_dim, spec.n_agents)

    def forward(self, joint: Joint) -> torch.Tensor:
        return (self.weights(joint.state).sigmoid() * joint.q).sum(-1, keepdim=True)


class Hysteretic(QLearning):
    """Learns less from bad news, which may be a teammate's exploration (Matignon et al., 2007)."""

    def __init__(self, bad_news_weight: float, **settings) -> None:
        super().__init__(**settings)
        self.bad_news_weight = bad_news_weight

    def td_losses(self, batch: Episodes, generator: torch.Generator) -> Losses:
        histories = batch.agent_histories(self.inputs)
        steps, online = Steps.of_actions(batch, self.one_hot_actions), self.online(histories)
        with torch.no_grad():
            target = self.target(histories)
            best = target.mixer(target.joint(greedy(online.values, batch.available), steps))
        taken = online.mixer(online.joint(batch.action, steps))
        errors = (self.td.targets(best, batch.timeline) - taken)[:, 0]
        weights = torch.where(errors < 0, self.bad_news_weight, 1.0)
        return {"td": mean_over(batch.valid, weights * errors.square())}
