"""Copies what a report needs of each finished run into `results/runs`: its tests, in short."""

import argparse
import json
import shutil
from pathlib import Path
from typing import Any

from cd3t.analysis.runs import load_runs
from cd3t.training.folder import RunFolder

KEPT = Path(__file__).parent / "runs"
LEFT_OUT = ("loss/", "grad_norm/", "train/", "epsilon", "test/returns")


def one_line(document: dict[str, Any]) -> str:
    rounded = json.loads(json.dumps(document), parse_float=lambda text: round(float(text), 4))
    return json.dumps(rounded, separators=(",", ":")) + "\n"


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
            (kept.path / "subtasks.json").write_text(one_line(run.subtasks))
        tests = (
            {key: value for key, value in test.items() if not key.startswith(LEFT_OUT)}
            for test in run.tests
        )
        kept.metrics.write_text("".join(map(one_line, tests)))


if __name__ == "__main__":
    main()
