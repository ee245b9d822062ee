"""What a sweep keeps beside its runs: the configs as they were launched, and early failures."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from cd3t.cli import launch_name

JOBS = ".jobs"


class FreezeConfigs(Callback):
    """Hydra composes a job's config when the job starts, which on a cluster can be days later.

    This points it at a copy of every config folder, so that later edits change no job.
    """

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        sweep = Path(config.hydra.sweep.dir).resolve()
        loader, copies = GlobalHydra.instance().config_loader(), sweep / ".conf" / launch_name()
        moved = {}
        for number, source in enumerate(loader.get_sources()):
            if source.scheme() == "file" and source.available():
                moved[source.path] = str(copies / str(number))
                _copy_configs(Path(source.path), Path(moved[source.path]), sweep)
                source.path = moved[source.path]
        for entry in loader.get_search_path().get_path():
            entry.path = moved.get(entry.path.removeprefix("file://"), entry.path)


def _copy_configs(source: Path, target: Path, sweep: Path) -> None:
    """A config folder may be a whole project, so results and hidden folders are passed over."""
    for folder, subfolders, files in os.walk(source):
        subfolders[:] = [
            name
            for name in subfolders
            if name[0] != "."
            and name not in ("outputs", "multirun")
            and Path(folder, name) != sweep
        ]
        for name in files:
            if name.endswith(".yaml"):
                copy = target / Path(folder, name).relative_to(source)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(Path(folder, name), copy)
    target.mkdir(parents=True, exist_ok=True)


@contextmanager
def noting_failure(folder: Path) -> Iterator[None]:
    """A refused job may not write to its run folder, and SLURM reports it as completed."""
    note = folder.parent / JOBS / f"{folder.name}.failed"
    note.unlink(missing_ok=True)
    try:
        yield
    except Exception as error:
        with suppress(OSError):  # the disk may be what failed
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(str(error) or repr(error), encoding="utf-8")
        raise


def noted_failures(root: Path) -> dict[Path, str]:
    """The error of each job under `root` whose last launch failed, by its run folder."""
    notes = (note for jobs in root.rglob(JOBS) for note in jobs.glob("*.failed"))
    return {note.parent.parent / note.stem: note.read_text(encoding="utf-8") for note in notes}
