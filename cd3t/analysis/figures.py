"""The report's figures. Each names its benchmark, so a simulator's result is labelled as one."""

import math
import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter
from matplotlib.transforms import Bbox
from scipy import ndimage

from cd3t.analysis.comparison import Comparison, Task
from cd3t.analysis.runs import Run
from cd3t.analysis.statistics import cluster_labels
from cd3t.analysis.style import COLOURS, COLUMN, DASHES, MARKERS, place_of, shade

SMOOTHING = 5  # tests
LEGEND_LINE = 0.15  # inches


class Drawn(NamedTuple):
    name: str
    caption: str
    figure: Figure


def figures_of(comparison: Comparison) -> Iterator[Drawn]:
    smoothed = f"Mean and standard deviation over seeds, smoothed over up to {SMOOTHING} tests."
    for task in comparison.tasks:
        for axis in ("step", "seconds"):
            yield Drawn(
                f"{task.name}_{axis}", smoothed, curves(comparison, task, task.methods, axis)
            )
        variants = {
            each: runs
            for each, runs in task.methods.items()
            if comparison.algorithm(each) == "cd3t"
        }
        if 1 < len(variants) < len(task.methods):
            yield Drawn(
                f"{task.name}_ablations", smoothed, curves(comparison, task, variants, "step")
            )
        for method, runs in task.methods.items():
            if run := next((run for run in runs if run.subtasks), None):
                caption = "Action representations of the first seed, coloured by cluster."
                yield Drawn(
                    f"{task.name}_actions_{method}", caption, actions(comparison, task, method, run)
                )
    if figure := action_spaces(comparison):
        caption = "Actions in a subtask, as a mean over subtasks and seeds. Flat methods have all."
        yield Drawn("action_spaces", caption, figure)


def mean_curve(runs: list[Run], x_key: str, y_key: str) -> tuple[np.ndarray, ...]:
    """x, and the mean and deviation over the runs, as far as at least half of them have come."""
    xs = [run.column(x_key) for run in runs]
    reach = sorted(xs, key=lambda each: each[-1])[len(xs) // 2]
    curves = []
    for run, x in zip(runs, xs, strict=True):
        y = run.column(y_key)
        # Short runs have few tests to spare, and the window is odd so that it has a centre.
        window = min(SMOOTHING, 1 + 2 * (len(y) // 20))
        y = ndimage.uniform_filter1d(y, window, mode="nearest")
        # Seeds end a few steps apart, which is no reason to drop one from the last point.
        curves.append(np.where(reach <= 1.02 * x[-1], np.interp(reach, x, y), np.nan))
    seeds = np.ma.masked_invalid(curves)
    return reach, seeds.mean(0).filled(np.nan), np.ma.filled(seeds.std(0, ddof=1), 0)


def look(comparison: Comparison, method: str) -> dict[str, Any]:
    """The algorithm's colour. Its variants differ in shade, dashes and markers."""
    algorithm = comparison.algorithm(method)
    variant = [
        each for each in comparison.methods if comparison.algorithm(each) == algorithm
    ].index(method)
    place = place_of(algorithm)
    return {
        "color": shade(COLOURS[place], variant),
        "marker": MARKERS[(place + variant) % len(MARKERS)],
        "linestyle": DASHES[variant % len(DASHES)],
    }


def _figure(title: str, labels: list[str], height: float = 2.2) -> tuple[Figure, Axes, dict]:
    """A figure with room below for a legend, and the options that put one there."""
    labels = [textwrap.fill(label, 52) for label in labels]
    columns = max(1, min(3, 50 // (max(map(len, labels), default=0) + 7)))
    lines = math.ceil(sum(1 + label.count("\n") for label in labels) / columns)
    figure = Figure((COLUMN, height + LEGEND_LINE * lines), layout="constrained")
    axes = figure.subplots()
    # The engine's details start a line of their own.
    parts = title.replace(", simulator", "\nsimulator").splitlines()
    figure.suptitle("\n".join(textwrap.fill(part, 50) for part in parts), fontsize=8)
    legend = {"labels": labels, "loc": "outside lower center", "ncols": columns, "columnspacing": 1}
    return figure, axes, legend


def curves(comparison: Comparison, task: Task, methods: dict[str, list[Run]], axis: str) -> Figure:
    labels = [f"{method} (n={len(runs)})" for method, runs in methods.items()]
    figure, axes, legend = _figure(f"{task.name} on {comparison.title}", labels)
    longest = max(run.tests[-1]["seconds"] for runs in methods.values() for run in runs)
    unit, seconds = ("hours", 3600) if longest > 7200 else ("minutes", 60)
    lines = []
    for number, (method, runs) in enumerate(methods.items()):
        x, mean, deviation = mean_curve(runs, axis, task.metric)
        x, style = x / (seconds if axis == "seconds" else 1), look(comparison, method)
        every = max(len(x) // 6, 1)
        lines += axes.plot(x, mean, markersize=3, markevery=(number % every, every), **style)
        axes.fill_between(
            x, mean - deviation, mean + deviation, color=style["color"], alpha=0.13, lw=0
        )
    axes.set_xlabel("Environment steps" if axis == "step" else f"Wall-clock {unit}")
    axes.xaxis.set_major_locator(MaxNLocator(5))
    if axis == "step":
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if task.metric == "test/win_rate":
        axes.set(ylabel="Test win rate", ylim=(-0.02, 1.02))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    else:
        axes.set_ylabel("Test return")
    axes.grid(alpha=0.25, lw=0.5)
    figure.legend(handles=lines, **legend)
    return figure


def actions(comparison: Comparison, task: Task, method: str, run: Run) -> Figure:
    """Their representations under PCA."""
    z, names = np.array(run.subtasks["action_representations"]), run.subtasks["action_names"]
    left, singular, _ = np.linalg.svd(z - z.mean(0), full_matrices=False)
    points = np.pad(left * singular, ((0, 0), (0, 2)))[:, :2]
    shares = np.pad(singular**2 / max((singular**2).sum(), 1e-30), (0, 2))
    labels = np.array(cluster_labels(run.subtasks["clusters"]))
    title = f"{method}, seed {run.settings['seed']}, {task.name} on {comparison.title}"
    clusters = range(labels.max() + 1)
    figure, axes, legend = _figure(title, [f"cluster {each}" for each in clusters], height=2.7)
    marks = [
        axes.scatter(
            points[labels == each, 0],
            points[labels == each, 1],
            s=22,
            alpha=0.8,
            lw=0,
            color=COLOURS[each % len(COLOURS)],
            marker=MARKERS[each % len(MARKERS)],
        )
        for each in clusters
    ]
    axes.margins(0.1)
    axes.set(xlabel=f"PC 1 ({shares[0]:.0%})", ylabel=f"PC 2 ({shares[1]:.0%})")
    figure.legend(handles=marks, **legend)
    figure.draw_without_rendering()  # the labels need to know where things are
    _name_points(axes, points, names)
    return figure


def _name_points(axes: Axes, points: np.ndarray, names: list[str]) -> None:
    """Like actions nearly coincide, so those that crowd one spot share a label."""
    scaled = (points - points.min(0)) / np.maximum(np.ptp(points, axis=0), 1e-12)
    taken = [Bbox([at, at]).padded(3) for at in axes.transData.transform(points)]
    unnamed = np.ones(len(points), bool)
    while unnamed.any():
        near = unnamed & (abs(scaled - scaled[unnamed.argmax()]) < (0.25, 0.12)).all(1)
        unnamed &= ~near
        to_left = scaled[near, 0].mean() > 0.6
        label = axes.annotate(
            textwrap.fill(_joined([names[each] for each in np.flatnonzero(near)]), 24),
            (points[near, 0].min() if to_left else points[near, 0].max(), points[near, 1].mean()),
            (0, 0), textcoords="offset points", in_layout=False,
            ha="right" if to_left else "left", va="center", size=7,
        )  # fmt: skip
        for lift in (0, 7, -7, 14, -14, 0):
            label.set_position((-5 if to_left else 5, lift))
            if not label.get_window_extent().count_overlaps(taken):
                break
        taken.append(label.get_window_extent())


def _joined(names: list[str]) -> str:
    """`stop, attack 0, 2`, or `attack × 24` for many."""
    by_verb: dict[str, list[str]] = {}
    for name in names:
        verb, _, target = name.partition(" ")
        by_verb.setdefault(verb, []).append(target)
    return ", ".join(
        f"{verb} {', '.join(targets)}".strip() if len(targets) <= 6 else f"{verb} × {len(targets)}"
        for verb, targets in by_verb.items()
    )


def action_spaces(comparison: Comparison) -> Figure | None:
    sizes: dict[str, dict[str, float]] = {}
    for task in comparison.tasks:
        for method, runs in task.methods.items():
            if found := [run.subtasks for run in runs if run.subtasks]:
                means = [np.mean(list(map(len, each["actions"]))) for each in found]
                sizes.setdefault(method, {})[task.name] = float(np.mean(means))
                sizes.setdefault("", {})[task.name] = len(found[0]["action_names"])
    if not (flat := sizes.pop("", None)):
        return None
    bars = {method: (each, look(comparison, method)["color"]) for method, each in sizes.items()}
    bars["QMIX and other flat methods"] = flat, COLOURS[place_of("qmix")]
    height = 1.1 + 0.11 * len(flat) * (len(bars) + 1)
    figure, axes, legend = _figure(f"Action spaces on {comparison.title}", list(bars), height)
    handles = []
    for number, (by_task, colour) in enumerate(bars.values()):
        places = np.array([list(flat).index(name) for name in by_task]) * (len(bars) + 1) + number
        handles.append(axes.barh(places, list(by_task.values()), 1, color=colour, ec="w"))
    axes.set_yticks(np.arange(len(flat)) * (len(bars) + 1) + (len(bars) - 1) / 2, list(flat))
    axes.set_xlabel("Actions")
    axes.invert_yaxis()
    figure.legend(handles=handles, **legend)
    return figure
