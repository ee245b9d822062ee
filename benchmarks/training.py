"""Whole runs through `python -m cd3t.train`, tests included, as a Markdown table.

Each run is stopped with SIGTERM when it has been timed, which also times a checkpoint.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import torch
from torch.utils.flop_counter import FlopCounterMode

from cd3t import kernels
from cd3t.cli import CONF, usable_cores
from cd3t.conformance.case import Case, played, seeded, value_and_gradients
from cd3t.data.episodes import Episodes
from cd3t.training.folder import RunFolder
from cd3t.training.machine import single_threaded_libraries

TASKS = {
    "4p2f": "lbf", "2s3z": "smac", "6h_vs_8z": "smac", "corridor": "smac", "2c_vs_64zg": "smac",
    "27m_vs_30m": "smac", "protoss_10_vs_10": "smacv2",
}  # fmt: skip
METHODS = sorted(path.stem for path in (CONF / "algo").glob("*.yaml"))
# Straight to the main phase, which is 95% or more of a full run.
MAIN_PHASE = {"acorm": ["algo.decoder_updates=0", "algo.contrast_updates=0"]}
MAIN_PHASE["acorm_oc"] = MAIN_PHASE["acorm"]


def matmul_rate() -> float:
    """Operations a second of large float32 products on all cores: the floor of any update."""
    torch.set_num_threads(usable_cores())
    matrix, seconds = torch.randn(1024, 1024), []
    for _ in range(200):  # the best of many, as a shared host has slow spells
        start = time.perf_counter()
        matrix @ matrix
        seconds.append(time.perf_counter() - start)
    return 2 * 1024**3 / min(seconds)


def operations_a_row(overrides: list[str], last_phase: bool) -> float:
    """Of the products in one plain update, for each row of its batch."""
    env, algorithm = Case().built(*overrides, "device=cpu", last_phase=last_phase)
    batch = Episodes.join(played(env, algorithm, episodes=1))
    with kernels.using("plain"), FlopCounterMode(display=False) as counter:
        for each in algorithm.phase.objectives:
            if each.name not in ("decoder", "contrast"):  # ACORM seldom runs these
                for inputs in each.minibatches(batch, seeded()) if each.minibatches else [batch]:
                    value_and_gradients(each, inputs)
    return counter.get_total_flops() / len(batch.time)


def measure(overrides: list[str], seconds: float) -> dict[str, float]:
    """Times the run from its first test with updates behind it, for at least `seconds`."""
    with tempfile.TemporaryDirectory() as name:
        folder, found = RunFolder(Path(name)), {"memory": 0.0}
        command = [sys.executable, "-m", "cd3t.train", *overrides, f"hydra.run.dir={name}"]
        launched, timed = time.perf_counter(), []
        with psutil.Popen(command, stdout=subprocess.DEVNULL) as run:
            while len(timed) < 2 or timed[-1]["seconds"] - timed[0]["seconds"] < seconds:
                if run.poll() is not None:
                    raise SystemExit(f"{' '.join(overrides)} ended before it was timed.")
                time.sleep(0.2)
                found["memory"] = max(found["memory"], run.memory_info().rss)
                if lines := folder.read_metrics():
                    found.setdefault("start", time.perf_counter() - launched)
                timed = [line for line in lines if line["updates"]]
            run.terminate()
        saved = folder.state.stat().st_mtime - folder.policy.stat().st_mtime
    gains = {
        key: timed[-1][key] - timed[0][key] for key in ("step", "seconds", "episodes", "updates")
    }
    return found | gains | {"save": saved}


def row(task: str, method: str, extra: list[str], seconds: float, rate: float) -> str:
    pretraining = method == "pretraining"
    overrides = [f"env={TASKS[task]}", f"map={task}", f"algo={'cd3t' if pretraining else method}"]
    overrides += [*MAIN_PHASE.get(method, []), f"cluster_at={10**6 if pretraining else 1}", *extra]
    # A test line every few rounds, at the usual 32 test episodes in 10,000 steps.
    often = ["engine=builtin", "wandb.mode=offline", "test.interval=1250", "test.episodes=4"]
    found = measure([*often, *overrides], seconds)
    config, rows = Case().configure(*overrides), found["step"] + found["episodes"]
    rows *= (
        1 if method == "dt2gs" else config.learn.batch_size / found["episodes"] * found["updates"]
    )
    with single_threaded_libraries():
        floor = rows * operations_a_row(overrides, not pretraining) / rate
    cells = [
        *(task, method, f"{found['step'] / found['seconds']:,.0f}"),
        *(f"{1000 * each / found['updates']:,.1f}" for each in (found["seconds"], floor)),
        *(f"{found['start']:.1f}", f"{found['save']:.2f}", f"{found['memory'] / 1e9:.2f}"),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    choices = [*METHODS, "pretraining"]
    parser.add_argument("--methods", nargs="+", choices=choices, default=choices)
    parser.add_argument("--set", nargs="+", default=[], help="such as kernels=plain device=cuda")
    parser.add_argument("--seconds", type=float, default=20, help="the least time for each run")
    arguments = parser.parse_args()
    rate = matmul_rate()
    print(f"{usable_cores()} cores multiply large matrices at {rate / 1e9:.0f} GFLOP/s.\n")
    print("| Task | Method | Steps/s | ms an update | CPU floor, ms | Start-up, s | Save, s | GB |")
    print("|---" * 8 + "|")
    for task in arguments.tasks:
        for method in arguments.methods:
            print(row(task, method, arguments.set, arguments.seconds, rate), flush=True)


if __name__ == "__main__":
    main()
