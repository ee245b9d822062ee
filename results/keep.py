"""Copies what a report needs of each finished run into `results/runs`: no weights, short floats."""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np

from cd3t.analysis.runs import load_runs
from cd3t.training.folder import RunFolder

KEPT = Path(__file__).parent / "runs"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, help="a folder that holds run folders")
    root = parser.parse_args().runs
    for run in load_runs(root):
        if run.status != "finished":
            print(f"Left out {run.name}, which is {run.status}.")
            continue
        source, kept = RunFolder(root / run.name), RunFolder(KEPT / run.name)
        kept.path.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source.config, kept.config)
        kept.write_summary(run.summary)
        if run.subtasks:
            kept.write_document("subtasks", run.subtasks)
        lines = (
            {key: np.round(value, 3).tolist() for key, value in test.items()} for test in run.tests
        )
        kept.metrics.write_text("".join(json.dumps(line) + "\n" for line in lines))


if __name__ == "__main__":
    main()
