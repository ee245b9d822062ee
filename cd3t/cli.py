"""What the entry points share. It imports nothing heavy, so that `--help` answers at once."""

import argparse
import hashlib
import os
import re
import secrets
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra.errors import CompactHydraException
from omegaconf import OmegaConf

from cd3t.errors import UserError

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the configs inside the package; a checkout has them beside it.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"

# Keys that can change between two launches of one job, and so must not name its folder.
_INCIDENTAL = re.compile(
    r"(name|sweep|steps|device|threads|workers|kernels|launcher|wandb|checkpoint|hydra)\b"
)
_LONGEST_FOLDER_NAME = 200

if sys.version_info < (3, 15):
    # One of Hydra 1.3's help texts is not a string. Python 3.15 converts it, and 3.14 crashes.
    argparse.HelpFormatter._get_help_string = lambda self, action: str(action.help)  # type: ignore[method-assign]


def launch_name() -> str:
    return f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{secrets.token_hex(3)}"


def job_folder(overrides: Sequence[str]) -> str:
    """The folder of one job in a sweep, named by its overrides in any order."""
    kept = sorted(each for each in overrides if not _INCIDENTAL.match(each.lstrip("+~")))
    return safe_name(",".join(kept) or "default")


def safe_name(exact: str) -> str:
    """A file name that is `exact` where that is safe, and that no other text shares."""
    safe = re.sub(r"[^\w=,.+-]", "_", exact, flags=re.ASCII)[:_LONGEST_FOLDER_NAME]
    return safe if safe == exact else f"{safe}-{hashlib.sha256(exact.encode()).hexdigest()[:8]}"


def usable_cores() -> int:
    """Under SLURM or `taskset`, only the cores that this process was given."""
    return os.process_cpu_count() or 1


def by_map(name: str, default: Any, exceptions: Mapping[str, Any]) -> Any:
    """`${by_map:${map.name},5,{corridor:3}}` is 3 on corridor and 5 elsewhere."""
    return exceptions.get(name, default)


def register_resolvers() -> None:
    # The cache gives all jobs of one launch the same name.
    OmegaConf.register_new_resolver("launch_name", launch_name, use_cache=True, replace=True)
    OmegaConf.register_new_resolver("job_folder", job_folder, replace=True)
    OmegaConf.register_new_resolver("by_map", by_map, replace=True)
    OmegaConf.register_new_resolver("cores", usable_cores, replace=True)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Have Hydra print a `UserError` with no traceback. Unlike an exit, this lets a sweep go on."""
    try:
        yield
    except UserError as error:
        message = str(error)
    except OSError as error:  # such as a full disk, or a folder that cannot be written to
        if error.errno is None:
            raise
        message = str(error)
    else:
        return
    raise CompactHydraException(message)
