"""Reads run folders, whatever state they are in."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cd3t.config import flatten
from cd3t.errors import UserError
from cd3t.sweeps import noted_failures
from cd3t.training.folder import RunFolder


@dataclass(eq=False)
class Run:
    name: str  # its path below the folder that was searched
    status: str  # the summary's, or `killed`, `refused` or `unreadable`
    error: str = ""
    settings: dict[str, Any] = field(default_factory=dict)  # the config, flat
    summary: dict[str, Any] = field(default_factory=dict)
    tests: list[dict[str, Any]] = field(default_factory=list)
    subtasks: dict[str, Any] = field(default_factory=dict)
    wandb_id: str | None = None

    def column(self, key: str) -> np.ndarray:
        return np.array([test.get(key, math.nan) for test in self.tests], float)

    @property
    def reached(self) -> int:
        return self.tests[-1]["step"] if self.tests else 0


def load_runs(root: Path) -> list[Run]:
    if not root.is_dir():
        raise UserError(f"{root} is not a folder.")
    failures, paths = noted_failures(root), set()
    for folder, subfolders, files in os.walk(root, followlinks=True):
        is_run = "config.yaml" in files and ("summary.json" in files or "metrics.jsonl" in files)
        subfolders[:] = [] if is_run else [name for name in subfolders if name[0] != "."]
        paths |= {Path(folder)} if is_run else set()
    if not paths and not failures:
        raise UserError(f"{root} holds no runs: no folder in it has a config.yaml and results.")
    return [
        _load(path, path.relative_to(root).as_posix() if path != root else root.name, failures)
        for path in sorted(paths | failures.keys())
    ]


def _load(path: Path, name: str, failures: dict[Path, str]) -> Run:
    folder, noted = RunFolder(path), failures.get(path, "")
    if not folder.config.exists():
        return Run(name, "refused", noted)
    try:
        run = Run(
            name,
            status="unreadable",
            settings=flatten(folder.read_config().model_dump()),
            summary=folder.read_summary(),
            tests=[line for line in folder.read_metrics() if "test/return" in line],
            subtasks=folder.read_document("subtasks"),
            wandb_id=folder.read_document("launches").get("id"),
        )
    except UserError as error:
        return Run(name, "unreadable", str(error))
    run.status = run.summary.get("status", "running")
    if run.status == "running" and folder.in_use():
        return run  # a second launch that found it in use is no failure of this run
    if run.status == "running":
        run.status = "failed" if noted else "killed"  # with a full disk it cannot say so itself
    run.error = run.summary.get("error") or noted
    return run
