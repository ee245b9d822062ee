"""What ran, and on what: one entry for each launch of a run."""

import importlib.metadata
import json
import os
import platform
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import torch

from cd3t.cli import usable_cores
from cd3t.training.machine import usable_memory

_CHECKOUT = Path(__file__).resolve().parents[2]


def describe_launch(device: torch.device, step: int) -> dict[str, Any]:
    """Nothing is taken from the environment but SLURM's job id, so no key can leak."""
    packages = {each.name: each.version for each in importlib.metadata.distributions()}
    return {
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "from_step": step,
        "commit": _commit(),
        "slurm_job": os.environ.get("SLURM_JOB_ID"),
        "hardware": {
            "system": platform.platform(),
            "processor": _processor(),
            "cores": usable_cores(),
            "memory_gb": round(usable_memory() / 1e9, 1),
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
        },
        "python": platform.python_version(),
        "packages": dict(sorted(item for item in packages.items() if item[0])),
    }


def _commit() -> str | None:
    """Of a checkout, with `-dirty` for uncommitted changes; or the one that pip installed."""
    with suppress(OSError, subprocess.SubprocessError, importlib.metadata.PackageNotFoundError):
        if (_CHECKOUT / ".git").exists():
            command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            options: dict[str, Any] = {"stderr": subprocess.DEVNULL, "timeout": 30, "text": True}
            return subprocess.check_output(command, cwd=_CHECKOUT, **options).strip()
        origin = importlib.metadata.distribution("cd3t").read_text("direct_url.json") or "{}"
        return json.loads(origin).get("vcs_info", {}).get("commit_id")
    return None


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor()
