"""Turns a configuration into a device, an environment and a method."""

import os
from typing import Any

import torch
from hydra.errors import InstantiationException
from hydra.utils import instantiate
from pydantic import ValidationError

from cd3t.algorithms.base import Algorithm
from cd3t.config import TaskConfig, TrainConfig
from cd3t.envs import make_env
from cd3t.envs.base import Env, EnvSpec
from cd3t.errors import UserError, invalid
from cd3t.seeding import Stream, derive


def usable_cores() -> int:
    """Under SLURM or `taskset`, only the cores that this process was given."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def build_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu":
        return torch.device("cpu")
    index, count = torch.device(name).index or 0, torch.cuda.device_count()
    if index >= count:
        raise UserError(
            f"device={name} needs a GPU, but PyTorch {torch.__version__} finds {count or 'none'}. "
            "Use device=cpu, or check the driver and that PyTorch is a CUDA build."
        )
    return torch.device("cuda", index)


def build_env(config: TaskConfig, **extra_options: Any) -> Env:
    return make_env(
        config.env.name,
        config.map.name,
        engine=config.engine,
        workers=usable_cores() if config.workers == "auto" else config.workers,
        seed=config.seed,
        **config.env.options,
        **extra_options,
    )


def build_algorithm(config: TrainConfig, spec: EnvSpec) -> Algorithm:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(derive(config.seed, Stream.WEIGHTS))
        return _build("algo", config.algo.options, spec=spec)


def build_optimizers(config: TrainConfig, algorithm: Algorithm) -> list[torch.optim.Optimizer]:
    """One for each phase."""
    return [
        _build("learn.optimizer", config.learn.optimizer, params=phase.parameters())
        for phase in algorithm.phases()
    ]


def _build(key: str, node: dict[str, Any], **arguments: Any) -> Any:
    """Call a node's `_target_`, and report what it refuses as a fault in that node."""
    try:
        return instantiate(node, _partial_=True, _convert_="all")(**arguments)
    except ValidationError as error:
        raise invalid(error, f"settings under {key}") from error
    except (InstantiationException, TypeError, ValueError) as error:
        raise UserError(f"Invalid settings under {key}: {error}") from error
