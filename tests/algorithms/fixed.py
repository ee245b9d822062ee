"""Fixed weights and a fixed batch, on which the methods' official code has been run too."""

import numpy as np
import torch

from cd3t.algorithms.base import Progress
from cd3t.data.episodes import Episodes
from cd3t.envs.base import EnvSpec
from cd3t.envs.starcraft.entities import battle_entities
from cd3t.training.build import build_algorithm
from tests.support.runs import configure

EPISODES, STEPS, AGENTS, ENEMIES = 3, 7, 5, 2
SPEC = EnvSpec(
    n_agents=AGENTS,
    obs_dim=35,
    state_dim=26,
    episode_limit=STEPS,
    action_names=tuple("01234567"),
    movement_actions=tuple(range(6)),
    unit_dim=4,
    entities=battle_entities(AGENTS, ENEMIES, False, False, types=0, own_dim=1),
)


def fixed_batch():
    rng, shape = np.random.default_rng(0), (STEPS + 1, AGENTS)
    episodes = []
    for _ in range(EPISODES):
        available = rng.random((*shape, SPEC.n_actions)) < 0.7
        available[..., 1:3] = True
        time = np.arange(STEPS + 1)
        episodes.append(
            {
                "obs": rng.normal(size=(*shape, SPEC.obs_dim)).astype(np.float32),
                "state": rng.normal(size=(STEPS + 1, SPEC.state_dim)).astype(np.float32),
                "available": available,
                "action": (rng.random(available.shape) * available).argmax(-1),
                "subtask": rng.integers(3, size=(2, AGENTS))[time // 5],
                "notes": np.zeros((*shape, 0), np.float32),
                "reward": rng.normal(size=STEPS + 1).astype(np.float32) * (time < STEPS),
                "terminated": time == STEPS - 1,
                "valid": time < STEPS,
                "time": time,
            }
        )
    return Episodes.join(episodes)


def fixed_method(overrides):
    """Targets get weights of their own, so that a mix-up with the online networks shows."""
    algorithm = build_algorithm(configure(*overrides.split()), SPEC)
    rng = np.random.default_rng(1)
    for _, parameter in sorted(algorithm.named_parameters()):
        fan_in = parameter.shape[1] if parameter.ndim > 1 and parameter.shape[1] > 1 else 25
        parameter.data = torch.from_numpy(rng.normal(0, fan_in**-0.5, parameter.shape)).float()
    if "rode" in overrides:
        subtasks = algorithm.subtasks
        for buffer in (subtasks.action_representations, subtasks.representations):
            buffer.copy_(torch.from_numpy(rng.normal(0, 0.3, buffer.shape)))
    if "gomarl" in overrides:
        for networks in (algorithm.online, algorithm.target):
            networks.mixer.group_of.copy_(torch.tensor([0, 1, 0, 2, 1]))
        algorithm.shrunk_group.fill_(1)
    algorithm.before_round(Progress(0, 0, 0, None))
    return algorithm


def fixed_dt2gs_outputs(algorithm, batch):
    """One step of the actor and the critic, with every random draw at its centre."""
    outputs = []
    for network, entities in (
        (algorithm.actor, algorithm.rows.seen(batch.obs)),
        (algorithm.critic, algorithm.rows.known(batch.state)),
    ):
        encoder, zeros = network.encoder, torch.zeros(*batch.action.shape, 8)
        mean, variance = encoder.beliefs(entities)
        previous = torch.eye(4)[batch.subtask]
        hidden = encoder.advance(encoder.cognition(mean, variance, zeros), previous, zeros + 0.3)
        features = network.features(entities, encoder.subtask(hidden, zeros[..., :4]))
        outputs.append((features, (encoder.decode(mean) - entities).square().sum(-1).mean()))
    log_probs = algorithm.policy(outputs[0][0], batch.available).gather(-1, batch.action[..., None])
    value = algorithm.value(outputs[1][0].mean(-2))
    return log_probs.mean(), value.square().mean(), outputs[0][1], outputs[1][1]
