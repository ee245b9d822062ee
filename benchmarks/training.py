"""Whole runs through `python -m cd3t.train`, tests and checkpoints included.

Each argument is one run's overrides, as in `python benchmarks/training.py "map=8m algo=vdn"`.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CASES = [
    f"{task} algo={algo}"
    for task in ("env=lbf", "map=2s3z", "map=6h_vs_8z")
    for algo in ("qmix", "cd3t")
]
# Short runs. CD3T's speed is given for Q-learning, which is 95% or more of a full run's steps.
COMMON = ["engine=builtin", "wandb.mode=offline", "steps=40000", "cluster_at=10000"]


def measure(overrides: list[str]) -> tuple[list[dict], float]:
    """A run's metrics, and the seconds that it spent outside its training loop."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "cd3t.train", *overrides, f"hydra.run.dir={folder}"]
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        wall = time.perf_counter() - start
        lines = [
            json.loads(line) for line in Path(folder, "metrics.jsonl").read_text().splitlines()
        ]
        return lines, wall - lines[-1]["seconds"]


def main() -> None:
    measure(["engine=builtin", "wandb.mode=disabled", "experiment=smoke"])  # compiles the kernels
    measure(["env=lbf", "wandb.mode=disabled", "experiment=smoke"])
    print("| Run | Steps/s, first 10K | Steps/s, after | ms an episode | Start-up and exit, s |")
    print("|---|---|---|---|---|")
    for case in sys.argv[1:] or CASES:
        (_, early, *_, last), outside = measure([*COMMON, *case.split()])
        seconds = last["seconds"] - early["seconds"]
        print(
            f"| `{case}` | {early['step'] / early['seconds']:,.0f} | "
            f"{(last['step'] - early['step']) / seconds:,.0f} | "
            f"{1000 * seconds / (last['episodes'] - early['episodes']):.1f} | {outside:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
