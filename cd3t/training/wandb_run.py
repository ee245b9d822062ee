"""Mirrors a run's metrics to Weights & Biases. The run folder stays the record."""

import netrc
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlparse

import wandb

from cd3t.config import TrainConfig, flatten

PATIENCE = 30  # seconds that a server may take to let a run start or finish


def logged_in(settings: wandb.Settings) -> bool:
    """Whether wandb has credentials. Asked itself, it would prompt for them or call its server."""
    if settings.api_key or settings.identity_token_file:
        return True
    try:
        logins = netrc.netrc(os.environ.get("NETRC"))
    except OSError, netrc.NetrcParseError:
        return False
    return urlparse(settings.base_url).netloc in logins.hosts


def wandb_config(config: TrainConfig, labels: dict[str, str]) -> dict[str, Any]:
    """Flat, and with `/` for `.`, which wandb's filters would read as nesting."""
    flat = flatten(config.model_dump()) | labels
    return {key.replace(".", "/"): value for key, value in flat.items()}


class Mirror:
    """One wandb run for a run folder, over all of its launches. No failure here stops training."""

    def __init__(self, config: TrainConfig, folder: Path, labels: dict[str, str]) -> None:
        self._config, self._folder, self._labels = config, folder, labels
        self._run: wandb.Run | None = None
        self._next_step = 0

    def start(self, run_id: str, recorded: list[dict[str, Any]], reached: int) -> None:
        """`recorded` is the local record so far. Earlier launches logged up to step `reached`."""
        if self._config.wandb.mode == "disabled":
            return
        with self._guarded():
            settings = wandb.setup().settings
            if settings.mode == "disabled":
                return
            if (
                self._config.wandb.mode == "auto"
                and settings.mode == "online"
                and logged_in(settings)
            ):
                with self._guarded("logs offline"):
                    self._run = self._open("online", run_id)
            if self._run is None:
                self._run, self._next_step = self._open("offline", run_id), reached + 1
        for line in recorded:  # online, wandb passes over the steps that its server has
            self.log(line)

    def log(self, line: dict[str, Any]) -> None:
        if self._run and line["step"] >= self._next_step:
            scalars = {name: value for name, value in line.items() if not isinstance(value, list)}
            with self._guarded():
                self._run.log(scalars, step=line["step"], commit=True)

    def finish(self, status: str, error: str | None) -> None:
        if self._run:
            with self._guarded():
                self._run.summary.update({"status": status, "error": error})
                self._run.finish(exit_code=int(status != "finished"))

    def _open(self, mode: Literal["online", "offline"], run_id: str) -> wandb.Run:
        limits = {"init_timeout", "finish_timeout"} & wandb.Settings.model_fields.keys()
        run = wandb.init(
            mode=mode,
            id=run_id,
            resume="allow" if mode == "online" else None,
            project=self._config.wandb.project,
            entity=self._config.wandb.entity,
            name=self._folder.name,
            group=self._config.name,
            job_type=self._config.algo.name,
            tags=[self._labels["benchmark"]],
            config=wandb_config(self._config, self._labels | {"run_id": run_id}),
            allow_val_change=True,  # `steps` may have been raised
            dir=self._folder,
            reinit="create_new",  # or the jobs of a sweep would merge
            settings={"silent": True, "console": "off", **dict.fromkeys(limits, PATIENCE)},
        )
        run.define_metric("*", step_metric="step")
        return run

    @contextmanager
    def _guarded(self, instead: str = "goes on without it") -> Iterator[None]:
        try:
            yield
        except Exception as error:  # its client raises many kinds, the system's included
            print(f"wandb failed, so the run {instead}: {error}", flush=True)
            self._run = None
            with suppress(Exception):  # its service may have died, and a sweep's next job needs one
                wandb.teardown()
