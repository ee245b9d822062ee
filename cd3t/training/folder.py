"""The run folder: what a run writes, and the rules for continuing one."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import yaml
from filelock import FileLock, Timeout
from pydantic import ValidationError

from cd3t.config import TrainConfig, flatten
from cd3t.errors import UserError, invalid

FORMAT = 1
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # ten times as fast, where it is built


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


def check_format(content: dict[str, Any], path: Path) -> None:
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
        self.best_policy = path / "checkpoints" / "best.pt"
        self._lock = path / ".lock"

    def read_config(self) -> TrainConfig:
        self.read_summary()  # a newer format is a better message than its unknown keys
        try:
            return TrainConfig.model_validate(yaml.load(self.config.read_bytes(), _LOADER))
        except FileNotFoundError as error:
            raise UserError(f"{self.path} is not a run folder: it has no config.yaml.") from error
        except (OSError, yaml.YAMLError) as error:
            raise UserError(f"{self.config} cannot be read: {error}") from error
        except ValidationError as error:
            raise invalid(error, str(self.config)) from error

    def read_summary(self) -> dict[str, Any]:
        """Empty before the run has begun."""
        if summary := self.read_document("summary"):
            check_format(summary, self.summary)
        return summary

    def read_metrics(self) -> list[dict[str, Any]]:
        """The whole lines. A run that is alive, or was killed, may end in half of one."""
        if not self.metrics.is_file():
            return []
        *lines, last = self.metrics.read_bytes().split(b"\n")
        try:
            metrics = [json.loads(line) for line in lines if line.strip()]
        except ValueError as error:
            raise UserError(f"{self.metrics} cannot be read: {error}") from error
        with suppress(ValueError):
            metrics.append(json.loads(last))
        return metrics

    def read_document(self, name: str) -> dict[str, Any]:
        """Empty if the run has not written it."""
        path = self.path / f"{name}.json"
        try:
            return json.loads(path.read_bytes()) if path.is_file() else {}
        except ValueError as error:
            raise UserError(f"{path} cannot be read: {error}") from error

    def in_use(self) -> bool:
        if not self._lock.exists() or not os.access(self._lock, os.W_OK):
            return self._lock.exists()  # another user's lock cannot be tried
        try:
            with FileLock(self._lock, blocking=False):
                return False
        except Timeout:
            return True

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
        lock = FileLock(self._lock, timeout=1)  # `in_use` holds it for a moment
        try:
            lock.acquire()
        except Timeout as error:
            raise UserError(f"{self.path} is in use by another process.") from error
        try:
            self.accept(config)  # another process may have begun a run in between
            yield
        finally:
            lock.release()
