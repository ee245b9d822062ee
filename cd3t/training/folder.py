"""The run folder: what a run writes, and the rules for continuing one."""

import json
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import torch
import yaml
from filelock import FileLock, Timeout
from pydantic import ValidationError

from cd3t.config import TrainConfig, flatten
from cd3t.errors import UserError, invalid

FORMAT = 1


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write beside `path` and then rename, so that a kill leaves the old file or the new, whole."""
    partial = path.with_name(path.name + ".partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def save_tensors(content: dict[str, Any], path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as file:
        torch.save({**content, "format": FORMAT}, file)


def load_tensors(path: Path) -> dict[str, Any]:
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except (OSError, EOFError, RuntimeError, pickle.UnpicklingError) as error:
        raise UserError(f"{path} cannot be read: {str(error).partition('. ')[0]}.") from error
    _check_format(content, path)
    return content


def _check_format(content: dict[str, Any], path: Path) -> None:
    if content.get("format") != FORMAT:
        raise UserError(
            f"{path} has format {content.get('format')}, and this release of cd3t reads {FORMAT}."
        )


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.metrics = path / "metrics.jsonl"
        self.summary = path / "summary.json"
        self.state = path / "checkpoints" / "last.ckpt"
        self.policy = path / "checkpoints" / "policy.pt"
        self._lock = path / ".lock"

    def read_config(self) -> TrainConfig:
        self.read_summary()  # a newer format is a better message than its unknown keys
        try:
            return TrainConfig.model_validate(yaml.safe_load(self.config.read_bytes()))
        except FileNotFoundError as error:
            raise UserError(f"{self.path} is not a run folder: it has no config.yaml.") from error
        except (OSError, yaml.YAMLError) as error:
            raise UserError(f"{self.config} cannot be read: {error}") from error
        except ValidationError as error:
            raise invalid(error, str(self.config)) from error

    def read_summary(self) -> dict[str, Any]:
        """Empty before the run has begun."""
        if not self.summary.is_file():
            return {}
        try:
            summary = json.loads(self.summary.read_bytes())
        except ValueError as error:
            raise UserError(f"{self.summary} cannot be read: {error}") from error
        _check_format(summary, self.summary)
        return summary

    def write_config(self, config: TrainConfig) -> None:
        with replacing(self.config) as file:
            yaml.safe_dump(config.model_dump(), file, encoding="utf-8", sort_keys=False)

    def write_summary(self, summary: dict[str, Any]) -> None:
        self.write_document("summary", {"format": FORMAT, **summary})

    def write_document(self, name: str, content: dict[str, Any]) -> None:
        with replacing(self.path / f"{name}.json") as file:
            file.write(json.dumps(content, indent=2).encode() + b"\n")

    def accept(self, config: TrainConfig) -> None:
        """Refuse a config that would not continue the run that is here."""
        if not self.config.exists():
            if self.summary.exists() or self.metrics.exists() or self.state.exists():
                raise UserError(f"{self.path} holds results but no config.yaml. Choose a new name.")
            return
        stored = self.read_config()
        before, after = flatten(stored.identity()), flatten(config.identity())
        changes = [
            f"  {key}: {before.get(key)} -> {after.get(key)}"
            for key in sorted(before.keys() | after.keys())
            if before.get(key) != after.get(key)
        ]
        if config.steps < stored.steps:
            changes.append(f"  steps: {stored.steps} -> {config.steps} (it can only be raised)")
        if changes:
            raise UserError(
                f"{self.path} holds a run with other settings. Choose a new name, or undo:\n"
                + "\n".join(changes)
            )

    @contextmanager
    def claim(self, config: TrainConfig) -> Iterator[None]:
        """Hold the folder for this process. The system lets go of the lock if the process dies."""
        self.accept(config)  # before the lock file is written
        lock = FileLock(self._lock, blocking=False)
        try:
            lock.acquire()
        except Timeout as error:
            raise UserError(f"{self.path} is in use by another process.") from error
        try:
            self.accept(config)  # another process may have begun a run in between
            yield
        finally:
            lock.release()
