"""Sorts runs into what may be compared: by benchmark, then task, then method."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cd3t.analysis.runs import Run
from cd3t.envs.starcraft.installation import FAMILIES

FINAL_TESTS = 5
NAMES = {
    "cd3t": "CD3T", "qmix": "QMIX", "vdn": "VDN", "rode": "RODE", "qplex": "QPLEX",
    "qtran": "QTRAN", "cds": "CDS", "gomarl": "GoMARL", "acorm": "ACORM", "dt2gs": "DT2GS",
    "acorm_oc": "ACORM_oc", "iql": "IQL", "qatten": "Qatten",
}  # fmt: skip
_METHOD_KEYS = ("algo.", "learn.", "explore.", "init_from")
# These either part benchmarks, or do not change what a method is.
_NAMING_NOTHING = (
    "learn.shards",
    "learn.bootstrap_timeouts",
    "env.sort_enemies",
    "env.ignore_recovery",
    "env.timeout",
)


@dataclass
class Task:
    name: str
    metric: str  # the win rate in a battle, and elsewhere the return
    methods: dict[str, list[Run]]  # each with one run a seed

    @property
    def horizon(self) -> int:
        """The step at which methods are scored: the smallest budget that a run has finished."""
        runs = [run for seeds in self.methods.values() for run in seeds]
        budgets = [run.settings["steps"] for run in runs if run.status == "finished"]
        return min(budgets or [run.reached for run in runs])

    def scores(self, method: str, last: int | None = FINAL_TESTS) -> dict[int, float]:
        """By seed, the mean of the `last` tests to the horizon, or of all, if the run got there."""
        horizon, scores = self.horizon, {}
        for run in self.methods.get(method, []):
            if run.reached >= horizon:
                end = int(np.searchsorted(run.column("step"), horizon)) + 1
                # The test at step 0 is of an untrained policy, so it counts only if it is alone.
                tests = run.column(self.metric)[min(1, end - 1) : end]
                scores[run.settings["seed"]] = float(tests[::-1][:last].mean())
        return scores


@dataclass
class Comparison:
    """Runs with one engine, version, time-out rule and enemy order. Only these are ranked."""

    benchmark: str
    title: str
    tasks: list[Task]
    repeats: list[Run]  # left out, as another run has the same settings and seed

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(method for task in self.tasks for method in task.methods))

    def algorithm(self, method: str) -> str:
        runs = next(task.methods[method] for task in self.tasks if method in task.methods)
        return runs[0].settings["algo.name"]


def compare(runs: list[Run]) -> list[Comparison]:
    tested = [run for run in runs if run.tests and run.summary]
    by_setting = _grouped(tested, _setting)
    return [_comparison(title, group) for title, group in sorted(by_setting.items())]


def _setting(run: Run) -> str:
    benchmark, versions = run.summary["benchmark"], run.summary.get("versions", {})
    parts = [benchmark]
    if "simulator" in versions:
        parts.append(f"simulator version {versions['simulator']}, not StarCraft II")
    elif benchmark in FAMILIES:
        parts.append(f"game build {versions.get('game_build', 'unknown')}")
    else:
        parts.append(f"{run.settings['engine']} engine")
    if run.settings["env.name"] == "pettingzoo":  # returns of different games have no common scale
        parts.append(run.summary["task"])
    if run.settings["learn.bootstrap_timeouts"]:
        parts.append("time-outs bootstrapped")
    if run.settings.get("env.sort_enemies"):
        parts.append("sorted enemies")
    if run.settings.get("env.ignore_recovery"):
        parts.append("no pay for recovery")
    return ", ".join(parts)


def _comparison(title: str, runs: list[Run]) -> Comparison:
    env_keys = _varying(_grouped(runs, lambda run: run.summary["task"]).values(), ("env.",))
    by_task = _grouped(runs, lambda run: _label([run.summary["task"]], run, env_keys))
    recipes_differ = len({run.settings["recipe"] for run in runs}) > 1

    def family(run: Run) -> str:
        name, ablation = run.settings["algo.name"], run.settings["ablation.name"]
        parts = [NAMES.get(name, name), *([ablation] * (ablation != "none"))]
        return " ".join(parts + [run.settings["recipe"]] * recipes_differ)

    # A key names a method only if it varies on one task. Many follow from the map alone.
    keys = {
        name: _varying(
            ([run for run in on_task if family(run) == name] for on_task in by_task.values()),
            _METHOD_KEYS,
        )
        for name in {family(run) for run in runs}
    }
    order, tasks, repeats = list(NAMES), [], []

    def rank(item: tuple[str, list[Run]]) -> tuple[int, bool, str]:
        name, ablation = (item[1][0].settings[key] for key in ("algo.name", "ablation.name"))
        return order.index(name) if name in order else len(order), ablation != "none", item[0]

    for task_name, on_task in sorted(by_task.items()):
        methods = {}
        by_method = _grouped(on_task, lambda run: _label([family(run)], run, keys[family(run)]))
        for label, group in sorted(by_method.items(), key=rank):
            by_seed = sorted(_grouped(group, lambda run: run.settings["seed"]).items())
            methods[label] = [max(alike, key=lambda run: run.reached) for _, alike in by_seed]
            repeats += [run for run in group if run not in methods[label]]
        is_battle = on_task[0].settings["env.name"] in FAMILIES
        tasks.append(Task(task_name, "test/win_rate" if is_battle else "test/return", methods))
    return Comparison(runs[0].summary["benchmark"], title, tasks, repeats)


def _varying(groups: Iterable[list[Run]], prefixes: tuple[str, ...]) -> list[str]:
    """The keys whose value differs within one of the groups."""
    found = set()
    for runs in groups:
        for key in {key for run in runs for key in run.settings if key.startswith(prefixes)}:
            if len({repr(run.settings.get(key)) for run in runs}) > 1:
                found.add(key)
    return sorted(found.difference(_NAMING_NOTHING))


def _label(parts: list[str], run: Run, keys: list[str]) -> str:
    # `algo.subtasks` is set as `subtasks`, and `algo.td.trace` as `td.trace`.
    typed = {
        key: short if (short := key.removeprefix("algo.")) in run.settings else key for key in keys
    }
    return " ".join(parts + [f"{typed[key]}={run.settings.get(key)}" for key in keys])


def _grouped(runs: list[Run], key: Callable[[Run], Hashable]) -> dict[Any, list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return dict(groups)
