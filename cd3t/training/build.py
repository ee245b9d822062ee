"""Turns a configuration into a device, an environment and a method."""

from typing import Any

import torch
from hydra.errors import InstantiationException
from hydra.utils import instantiate
from pydantic import ValidationError

from cd3t.algorithms.base import Algorithm
from cd3t.cli import usable_cores
from cd3t.config import TaskConfig, TrainConfig
from cd3t.envs import make_env
from cd3t.envs.base import Env, EnvSpec
from cd3t.errors import UserError, invalid
from cd3t.seeding import Stream, derive
from cd3t.training.machine import single_threaded_libraries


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
    with torch.random.fork_rng(devices=[]), single_threaded_libraries():
        torch.manual_seed(derive(config.seed, Stream.WEIGHTS))
        return _build("algo", config.algo.options, spec=spec)


def build_optimizers(config: TrainConfig, algorithm: Algorithm) -> dict[str, torch.optim.Optimizer]:
    """One for each objective."""
    return {
        name: objective.optimizer(params=objective.parameters())
        if objective.optimizer
        else _build("learn.optimizer", config.learn.optimizer, params=objective.parameters())
        for name, objective in algorithm.objectives().items()
    }


def _build(key: str, node: dict[str, Any], **arguments: Any) -> Any:
    """Call a node's `_target_`, and report what it refuses as a fault in that node."""
    try:
        return instantiate(node, _partial_=True, _convert_="all")(**arguments)
    except ValidationError as error:
        raise invalid(error, f"settings under {key}") from error
    except InstantiationException as error:  # its own text does not say why an import failed
        raise UserError(f"Invalid settings under {key}: {error.__cause__ or error}") from error
    except (TypeError, ValueError) as error:
        raise UserError(f"Invalid settings under {key}: {error}") from error
