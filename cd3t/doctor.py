"""`python -m cd3t.doctor`: checks the optional parts of the set-up, and says how to mend each."""

import argparse
import subprocess
import sys
from collections.abc import Iterator
from typing import NamedTuple

from cd3t.envs import resolve_engine
from cd3t.envs.starcraft import installation
from cd3t.envs.starcraft.catalogue import catalogue


class Finding(NamedTuple):
    subject: str
    fine: bool
    text: str
    blocking: bool = False  # a default run would stop on it


def _import_fault(family: str) -> str | None:
    """Imports in another process, as a worker does, because the two packages cannot share one."""
    attempt = subprocess.run(
        [sys.executable, "-c", f"import {family}.env"], capture_output=True, text=True
    )
    if attempt.returncode == 0:
        return None
    causes = [line for line in attempt.stderr.splitlines() if "Error" in line] or ["it crashed"]
    return f"It fails to import ({causes[-1]}). Run {installation.INSTALL}."


def check_starcraft() -> Iterator[Finding]:
    official = resolve_engine("smac", "auto") == "official"
    yield Finding("engine", True, f"auto means {'the real game' if official else 'the simulator'}")

    def finding(subject: str, fault: str | None, otherwise: str) -> Finding:
        return Finding(subject, fault is None, fault or otherwise, blocking=official)

    for family in installation.FAMILIES:
        yield finding(
            family, installation.package_fault(family) or _import_fault(family), "imports"
        )
    yield finding("game", installation.game_fault(), str(installation.game_folder()))
    if builds := installation.game_builds():
        as_in_paper = builds[-1] == installation.PAPER_BUILD
        advice = (
            "4.10, as in the paper" if as_in_paper else "install 4.10 to compare with the paper"
        )
        yield Finding("game version", as_in_paper, f"build {builds[-1]}: {advice}")
        for family, names in (("smac", catalogue("smac")), ("smacv2", [""])):
            faults = (installation.map_fault(family, name) for name in names)
            yield finding(f"{family} maps", next(filter(None, faults), None), "all present")


def check_gpu() -> Finding:
    import torch

    if torch.cuda.is_available():
        return Finding("GPU", True, torch.cuda.get_device_name())
    mend = "check `nvidia-smi`" if torch.version.cuda else "install a CUDA build of PyTorch"
    return Finding("GPU", False, f"None, so runs use the CPU. If there should be one, {mend}.")


def check_wandb() -> Finding:
    import wandb

    from cd3t.training.wandb_run import logged_in

    if logged_in(wandb.setup().settings):
        return Finding("wandb", True, "has credentials")
    return Finding("wandb", False, "No login, so runs log offline. Run `wandb login`.")


def main() -> None:
    argparse.ArgumentParser(prog="python -m cd3t.doctor", description=__doc__).parse_args()
    findings = [*check_starcraft(), check_gpu(), check_wandb()]
    for subject, fine, text, blocking in findings:
        print(f"{'ok' if fine else 'FAIL' if blocking else 'note':<5}{subject:<14}{text}")
    sys.exit(1 if any(each.blocking and not each.fine for each in findings) else 0)


if __name__ == "__main__":
    main()
