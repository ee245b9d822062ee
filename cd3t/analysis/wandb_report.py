"""The same comparison as a wandb Report, over the runs that training logged there."""

from typing import Any

import wandb

from cd3t.analysis.comparison import Comparison, Task
from cd3t.analysis.style import COLOURS, place_of
from cd3t.analysis.tables import Table, shown, tables_of
from cd3t.errors import UserError
from cd3t.training.wandb_run import logged_in


def publish(comparisons: list[Comparison], title: str) -> str:
    """Save the report in the runs' project, and return its address."""
    try:
        import wandb_workspaces.reports.v2 as reports
    except ImportError as error:
        raise UserError('wandb=true needs an extra: pip install ".[reports]"') from error
    homes = {
        (run.settings["wandb.entity"], run.settings["wandb.project"])
        for comparison in comparisons
        for task in comparison.tasks
        for runs in task.methods.values()
        for run in runs
    }
    if len(homes) != 1:
        raise UserError(
            f"A wandb report needs tested runs of one project. These have {len(homes)}."
        )
    if not logged_in(wandb.setup().settings):
        raise UserError("wandb=true needs a login: run `wandb login`.")

    blocks: list[Any] = []
    for comparison in comparisons:
        blocks.append(reports.H1(text=comparison.title))
        for task in comparison.tasks:
            blocks += [reports.H2(text=task.name), _panels(reports, comparison, task)]
        for table in tables_of(comparison):
            blocks += [
                reports.P(text=table.caption),
                reports.CodeBlock(_as_text(table), "markdown"),
            ]
    ((entity, project),) = homes
    try:
        entity = entity or wandb.Api().default_entity or ""
        report = reports.Report(project, entity, title=title, blocks=blocks, width="fluid")
        return report.save().url
    except wandb.Error as error:
        raise UserError(f"wandb did not save the report: {error}") from error


def _panels(reports: Any, comparison: Comparison, task: Task) -> Any:
    """A run set for each method. Each names its runs, so nothing else in the project gets in."""
    runsets, colours = [], {}
    for method, runs in task.methods.items():
        ids, algorithm = [run.wandb_id for run in runs], comparison.algorithm(method)
        runsets.append(
            reports.Runset(
                name=method, filters=f"Config('run_id') in {ids!r}", groupby=["config.task"]
            )
        )
        key = reports.RunsetGroupKey(reports.Config("task"), runs[0].summary["task"])
        colours[reports.RunsetGroup(method, (key,))] = COLOURS[place_of(algorithm)]
    panels = [
        reports.LinePlot(
            title=f"{task.name} on {comparison.title}",
            x=axis,
            y=[task.metric],
            groupby_aggfunc="mean",
            groupby_rangefunc="stddev",
            legend_template="${runsetName}",
        )
        for axis in ("step", "seconds")
    ]
    return reports.PanelGrid(runsets=runsets, panels=panels, custom_run_colors=colours)


def _as_text(table: Table) -> str:
    rows = [[shown(cell) for cell in row] for row in table.lines]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)
