"""Configs, methods and runs for tests."""

import json
import subprocess
import sys

import pytest

from cd3t.cli import CONF
from cd3t.conformance.case import QUIET, SMOKE, Case, played, seeded
from cd3t.data.datamodule import RolloutData
from cd3t.data.episodes import Episodes

__all__ = ["QUIET", "SMOKE", "played", "seeded"]

# Whatever is registered in conf/ is tested, so a new method meets the properties unasked.
METHODS = [f"algo={path.stem}" for path in sorted((CONF / "algo").glob("*.yaml"))] + [
    f"ablation={path.stem}" for path in sorted((CONF / "ablation").glob("no_*.yaml"))
]
every_method = pytest.mark.parametrize("method", METHODS)
configure, built = Case().configure, Case().built


def batch_of(env, policy, **options):
    return Episodes.join(played(env, policy, **options))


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


def in_round(number, action, monkeypatch):
    """Do `action` once, as this round of a smoke run begins."""
    next_round = RolloutData.next_round

    def hooked(self):
        if self.episodes == 4 * (number - 1):
            monkeypatch.setattr(RolloutData, "next_round", next_round)
            action()
        return next_round(self)

    monkeypatch.setattr(RolloutData, "next_round", hooked)
