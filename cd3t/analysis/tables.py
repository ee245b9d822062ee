"""The report's tables, and their LaTeX and CSV forms."""

import csv
import math
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cd3t.analysis import statistics
from cd3t.analysis.comparison import FINAL_TESTS, Comparison

Cell = str | int | float

_LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
        **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "},
        # At a row's start, `\\` would take these as its own.
        **{"[": "{[}", "]": "{]}", "*": "{*}"},
    }
)


def shown(cell: Cell) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:.3f}"
    return f"{cell:,}" if isinstance(cell, int) else cell


class Table(NamedTuple):
    name: str
    caption: str
    header: list[str]
    rows: list[list[Cell]]

    @property
    def lines(self) -> list[Sequence[Cell]]:
        return [self.header, *self.rows]

    def write(self, stem: Path) -> None:
        stem.parent.mkdir(parents=True, exist_ok=True)
        with stem.with_name(f"{stem.name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([map(_for_csv, row) for row in self.lines])
        stem.with_name(f"{stem.name}.tex").write_text(self.latex(), encoding="utf-8")

    def latex(self) -> str:
        """A float that needs the `booktabs` package."""
        head, *body = (
            " & ".join(_for_latex(shown(cell)) for cell in row) + r" \\" for row in self.lines
        )
        alignment = "".join("l" if isinstance(cell, str) else "r" for cell in self.rows[0])
        return "\n".join(
            [
                *(r"\begin{table}", r"\centering", rf"\caption{{{_for_latex(self.caption)}}}"),
                *(rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", head, r"\midrule", *body),
                *(r"\bottomrule", r"\end{tabular}", r"\end{table}", ""),
            ]
        )


def _for_latex(text: str) -> str:
    return text.translate(_LATEX)


def _for_csv(cell: Cell) -> Cell:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(cell, str):
        return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
    return "" if math.isnan(cell) else cell


def tables_of(comparison: Comparison) -> Iterator[Table]:
    for build in (final_scores, differences, overall, head_to_head, subtask_clusters, parameters):
        if (table := build(comparison)).rows:
            yield table._replace(caption=f"{comparison.title}. {table.caption}")


def final_scores(comparison: Comparison) -> Table:
    rows: list[list[Cell]] = []
    for task in comparison.tasks:
        for method, runs in task.methods.items():
            scores = list(task.scores(method).values())
            mean = float(np.mean(scores)) if scores else math.nan
            deviation = float(np.std(scores, ddof=1)) if len(scores) > 1 else math.nan
            ratio = float(
                np.mean(
                    [run.tests[-1]["updates"] / max(run.tests[-1]["episodes"], 1) for run in runs]
                )
            )
            counts = [len(scores), len(runs) - len(scores)]
            rows.append([task.name, method, task.horizon, *counts, mean, deviation, ratio])
    metric = comparison.tasks[0].metric.removeprefix("test/").replace("_", " ")
    return Table(
        "final_scores",
        f"Final test {metric}: each seed's mean over its last {FINAL_TESTS} tests up to the step "
        "shown. Runs that have not reached it are left out.",
        ["Task", "Method", "Step", "Seeds", "Left out", "Mean", "SD", "Updates an episode"],
        rows,
    )


def differences(comparison: Comparison) -> Table:
    rows: list[list[Cell]] = []
    for task in comparison.tasks:
        # Any variant may be the one that matters: `subtasks=1` sorts before the default.
        leading = comparison.algorithm(next(iter(task.methods)))
        pairs = [
            pair
            for pair in combinations(task.methods, 2)
            if comparison.algorithm(pair[0]) == leading
        ]
        for pair, (name, last) in product(pairs, [("final", FINAL_TESTS), ("whole run", None)]):
            ours, theirs = (list(task.scores(each, last).values()) for each in pair)
            if ours and theirs:
                gap = statistics.difference_of_means(ours, theirs)
                rows.append([task.name, *pair, name, len(ours), len(theirs), *gap])
    return Table(
        "differences",
        "The mean score of each variant of a task's first algorithm less each later method's, with "
        "Welch's 95% interval. A whole run's score is the mean of all its tests, which rewards "
        "early learning. The intervals are not corrected for the number of rows.",
        ["Task", "Method", "Less", "Score", "Seeds", "Their seeds", "Difference", "Low", "High"],
        rows,
    )


def _scores(comparison: Comparison, *methods: str) -> list[list[dict[int, float]]]:
    """For each method, its scores on every task that all of them have scores on."""
    by_task = [[task.scores(method) for method in methods] for task in comparison.tasks]
    shared = [scores for scores in by_task if all(scores)]
    return [[scores[number] for scores in shared] for number in range(len(methods))]


def _arrays(scores: list[dict[int, float]]) -> list[np.ndarray]:
    return [np.array(list(by_seed.values())) for by_seed in scores]


def overall(comparison: Comparison) -> Table:
    methods = [each for each in comparison.methods if _scores(comparison, each)[0]]
    rows: list[list[Cell]] = [
        [
            method,
            len(scores),
            sum(map(len, scores)),
            *statistics.interquartile_mean(_arrays(scores)),
        ]
        for method, scores in zip(methods, _scores(comparison, *methods), strict=True)
        if scores
    ]
    return Table(
        "interquartile_means",
        "Interquartile mean of the final scores on the tasks that all methods share, with a 95% "
        "stratified bootstrap interval. An interval needs two seeds on each task, and with few it "
        "is too narrow.",
        ["Method", "Tasks", "Runs", "IQM", "Low", "High"],
        rows,
    )


def head_to_head(comparison: Comparison) -> Table:
    first, *others = comparison.methods
    rows: list[list[Cell]] = []
    for other in others:
        ours, theirs = _scores(comparison, first, other)
        if ours:
            gaps = [
                x[seed] - y[seed]
                for x, y in zip(ours, theirs, strict=True)
                for seed in x
                if seed in y
            ]
            chance = statistics.probability_of_improvement(_arrays(ours), _arrays(theirs))
            rows.append([other, len(ours), *chance, len(gaps), statistics.wilcoxon(gaps)])
    return Table(
        "head_to_head",
        f"The probability that a run of {first} beats one of each other method, with a 95% "
        "interval, and Wilcoxon's two-sided signed-rank test on runs paired by task and seed. "
        "The p-values are not corrected for the number of methods.",
        ["Against", "Tasks", "P(better)", "Low", "High", "Pairs", "p"],
        rows,
    )


def subtask_clusters(comparison: Comparison) -> Table:
    rows: list[list[Cell]] = []
    for task in comparison.tasks:
        for method, runs in task.methods.items():
            if found := [run.subtasks for run in runs if run.subtasks]:
                sizes = [
                    float(np.mean([np.mean(list(map(len, each[key]))) for each in found]))
                    for key in ("clusters", "actions")
                ]
                agreement = statistics.cluster_agreement([each["clusters"] for each in found])
                actions = len(found[0]["action_names"])
                held = [run.column("subtasks/actions")[-1] for run in runs if run.subtasks]
                sizes.append(float(np.mean(held)))
                rows.append([task.name, method, len(found), agreement, actions, *sizes])
    return Table(
        "subtasks",
        "How far seeds agree on the clusters (adjusted Rand index: 1 is the same, 0 is chance), "
        "and the mean number of actions in a cluster, in a subtask's action set, and in the sets "
        "that living agents held before the last test.",
        ["Task", "Method", "Seeds", "Agreement", "Actions", "In a cluster", "In a subtask", "Held"],
        rows,
    )


def parameters(comparison: Comparison) -> Table:
    rows: list[list[Cell]] = []
    for task in comparison.tasks:
        for method, runs in task.methods.items():
            parts = runs[0].summary["parameters"]
            mixers = sum(count for part, count in parts.items() if "mixer" in part)
            rows.append([task.name, method, sum(parts.values()), mixers, parts.get("diffusion", 0)])
    return Table(
        "parameters", "Trained parameters.", ["Task", "Method", "All", "Mixers", "Diffusion"], rows
    )
