"""The runs in the JSON layout of marl-eval (Gorsane et al., NeurIPS 2022)."""

from typing import Any

import numpy as np

from cd3t.analysis.comparison import FINAL_TESTS, Comparison
from cd3t.analysis.runs import Run


def marl_eval(comparisons: list[Comparison]) -> dict[str, Any]:
    """It wants the same steps of every run, so each has its first test at or after common marks."""
    document: dict[str, Any] = {}
    for comparison in comparisons:
        for task in comparison.tasks:
            horizon = task.horizon
            scored = {
                method: [run for run in runs if run.reached >= horizon]
                for method, runs in task.methods.items()
            }
            interval = max(
                run.settings["test.interval"] for runs in scored.values() for run in runs
            )
            marks = [*range(0, horizon, interval), horizon]
            document.setdefault(comparison.title, {})[task.name] = {
                method: {f"seed_{run.settings['seed']}": _steps(run, marks) for run in runs}
                for method, runs in scored.items()
                if runs
            }
    return document


def _steps(run: Run, marks: list[int]) -> dict[str, Any]:
    tests = [run.tests[index] for index in np.searchsorted(run.column("step"), marks)]
    steps: dict[str, Any] = {
        f"step_{number}": {
            "step_count": mark,
            "return": test.get("test/returns", [test["test/return"]]),
            "win_rate": [test["test/win_rate"]],
        }
        for number, (mark, test) in enumerate(zip(marks, tests, strict=True), 1)
    }
    last = tests[-FINAL_TESTS:]
    steps["absolute_metrics"] = {
        name: [float(np.mean([test[f"test/{name}"] for test in last]))]
        for name in ("return", "win_rate")
    }
    return steps
