"""The state of each run, for `cd3t.status` and for a report."""

from collections import Counter
from datetime import timedelta

from cd3t.analysis.runs import Run

COLUMNS = ["Run", "State", "Benchmark", "Steps", "Done", "Steps/s", "Time left", "Return", "Wins"]


def progress_row(run: Run) -> list[str]:
    if not run.tests:
        return [run.name, run.status, run.summary.get("benchmark", ""), *[""] * 6]
    # Over the last few tests, so that a slow first phase does not count for the whole run.
    earlier, last = run.tests[-6:][0], run.tests[-1]
    speed = (last["step"] - earlier["step"]) / max(last["seconds"] - earlier["seconds"], 1e-3)
    steps, budget = run.summary.get("steps", run.reached), run.settings["steps"]
    left = timedelta(seconds=round((budget - steps) / speed)) if speed and steps < budget else ""
    return [
        *(run.name, run.status, run.summary.get("benchmark", "")),
        *(f"{steps:,}", f"{min(steps / budget, 1):.0%}", f"{speed:,.0f}" if speed else ""),
        *(str(left), f"{last['test/return']:.2f}", f"{last['test/win_rate']:.0%}"),
    ]


def tally(runs: list[Run]) -> str:
    counts = Counter(run.status for run in runs).most_common()
    return ", ".join(f"{count} {status}" for status, count in counts)


def status_report(runs: list[Run]) -> str:
    rows = [COLUMNS, *map(progress_row, runs)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            cell.ljust(width) if number < 3 else cell.rjust(width)
            for number, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
    errors = [f"\n{run.name}: {run.error}" for run in runs if run.error]
    return "\n".join([*lines, "", tally(runs), *errors])
