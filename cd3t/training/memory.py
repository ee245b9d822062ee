"""Refuses at the start a run that would run out of memory hours later."""

from cd3t.algorithms.base import Algorithm
from cd3t.config import TrainConfig
from cd3t.data.collector import Collector
from cd3t.data.policy import RandomPolicy
from cd3t.envs.base import Env
from cd3t.errors import UserError
from cd3t.training.machine import usable_memory

PROGRAM = 600e6  # bytes of PyTorch, Lightning and compiled kernels
ACTIVATIONS = 6000  # bytes that an update keeps for each agent and step, besides its inputs


def check_memory(config: TrainConfig, env: Env, algorithm: Algorithm) -> None:
    """Episodes may grow longer as a policy learns, so a run that passes can still outgrow it."""
    limit = usable_memory()
    if algorithm.rollout_steps or sum(_needs(config, env, env.spec.episode_limit)) <= limit:
        return
    length = Collector(env, RandomPolicy()).score(range(4)).lengths.mean()
    replay, update, program = _needs(config, env, length)
    if replay + update + program > limit:
        key = "learn.buffer_size" if replay > update else "learn.batch_size"
        raise UserError(
            f"This run needs about {(replay + update + program) / 1e9:,.1f} GB and may use "
            f"{limit / 1e9:,.1f} GB: at {length:.0f} steps an episode, replay takes "
            f"{replay / 1e9:,.1f} GB and an update {update / 1e9:,.1f} GB. Lower {key}, or ask "
            "for more memory (on SLURM, hydra.launcher.mem_gb)."
        )


def _needs(config: TrainConfig, env: Env, length: float) -> tuple[float, float, float]:
    spec, learn = env.spec, config.learn
    row = spec.n_agents * (4 * spec.obs_dim + spec.n_actions + 16) + 4 * spec.state_dim
    stored = min(learn.buffer_size, config.steps / length + learn.round_size)
    update = min(learn.batch_size, stored) * (length + 1) * (3 * row + ACTIVATIONS * spec.n_agents)
    return stored * (length + 1) * row, update, PROGRAM
