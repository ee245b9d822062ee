"""Configs, methods and runs for tests."""

import json
import subprocess
import sys

import pytest
import torch
from hydra import compose, initialize_config_dir

from cd3t.cli import CONF, register_resolvers
from cd3t.config import TrainConfig, parse
from cd3t.data.collector import Collector
from cd3t.data.episodes import Episodes, split
from cd3t.training.build import build_algorithm, build_env

CPU = torch.device("cpu")
QUIET = ("engine=builtin", "device=cpu", "wandb.mode=disabled")
SMOKE = ("experiment=smoke", "map=3m", "steps=800", "cluster_at=300", "test.interval=200")

# Whatever is registered in conf/ is tested, so a new method meets the properties unasked.
METHODS = [f"algo={path.stem}" for path in sorted((CONF / "algo").glob("*.yaml"))] + [
    f"ablation={path.stem}" for path in sorted((CONF / "ablation").glob("no_*.yaml"))
]
every_method = pytest.mark.parametrize("method", METHODS)


def configure(*overrides):
    register_resolvers()
    with initialize_config_dir(str(CONF), version_base="1.3"):
        return parse(TrainConfig, compose("train", [*QUIET, *overrides]))


def built(*overrides, last_phase=True):
    """A small battle, and a method with fresh weights."""
    config = configure("map=3m", *overrides)
    env = build_env(config)
    algorithm = build_algorithm(config, env.spec)
    while last_phase and algorithm.phase_index + 1 < len(algorithm.phases()):
        algorithm.enter_next_phase(seed=0)
    return env, algorithm


def played(env, policy, episodes=4, epsilon=0.5, **options):
    """Recorded episodes, each on its own."""
    block, _ = Collector(env, policy, CPU, **options).collect(range(episodes), epsilon)
    return split(block)


def batch_of(env, policy, **options):
    return Episodes.join(played(env, policy, **options))


def objective(phase, batch):
    losses = phase.losses(batch, torch.Generator().manual_seed(0))
    return sum(loss.weight * loss.mean for loss in losses.values())


def metrics(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def command(module, *arguments):
    return [sys.executable, "-m", f"cd3t.{module}", *map(str, arguments)]


def run(cwd, module, *arguments):
    return subprocess.run(
        command(module, *arguments), cwd=cwd, capture_output=True, text=True, timeout=300
    )
