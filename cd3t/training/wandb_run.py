"""Mirrors a run's metrics to Weights & Biases. The run folder stays the record."""

import netrc
import os
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlparse

import wandb

from cd3t.config import TrainConfig, flatten


def logged_in(settings: wandb.Settings) -> bool:
    """Whether wandb has credentials. Asked itself, it would prompt for them or call its server."""
    if settings.api_key or settings.identity_token_file:
        return True
    try:
        logins = netrc.netrc(os.environ.get("NETRC"))
    except (OSError, netrc.NetrcParseError):
        return False
    return urlparse(settings.base_url).netloc in logins.hosts


def start_wandb(config: TrainConfig, folder: Path, labels: dict[str, str]) -> wandb.Run | None:
    """A wandb run of this job's own: online if there is a login that works, or else offline."""
    if config.wandb.mode == "disabled":
        return None
    settings = wandb.setup().settings
    if settings.mode == "disabled":
        return None
    if config.wandb.mode == "auto" and settings.mode == "online" and logged_in(settings):
        try:
            return _start("online", config, folder, labels)
        except wandb.Error as error:
            print(f"wandb cannot be reached, so it logs offline: {error}", flush=True)
    return _start("offline", config, folder, labels)


def _start(
    mode: Literal["online", "offline"], config: TrainConfig, folder: Path, labels: dict[str, str]
) -> wandb.Run:
    settings: dict[str, Any] = {**flatten(config.model_dump()), **labels}
    run = wandb.init(
        mode=mode,
        project=config.wandb.project,
        entity=config.wandb.entity,
        name=folder.name,
        group=config.name,
        job_type=config.algo.name,
        tags=[labels["benchmark"]],
        config=settings,
        dir=folder,
        reinit="create_new",  # or the jobs of a sweep would merge
        settings=wandb.Settings(silent=True, console="off"),
    )
    run.define_metric("*", step_metric="step")
    return run
