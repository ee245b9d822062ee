"""Writes a report's folder: one HTML page that stands alone, and each figure and table as files."""

import base64
import json
from pathlib import Path

import jinja2

from cd3t.analysis import progress
from cd3t.analysis.comparison import Comparison
from cd3t.analysis.figures import figures_of
from cd3t.analysis.marl_eval import marl_eval
from cd3t.analysis.runs import Run
from cd3t.analysis.style import save, styled
from cd3t.analysis.tables import Table, shown, tables_of
from cd3t.cli import safe_name


def write_report(runs: list[Run], comparisons: list[Comparison], out: Path) -> Path:
    out.mkdir(parents=True, exist_ok=True)
    sections = []
    for comparison in comparisons:
        alone = sum(each.benchmark == comparison.benchmark for each in comparisons) == 1
        folder = out / safe_name(comparison.benchmark if alone else comparison.title)
        tables, pictures = list(tables_of(comparison)), []
        for table in tables:
            table.write(folder / table.name)
        with styled():
            for name, caption, figure in figures_of(comparison):
                png = save(figure, folder / safe_name(name.replace(" ", "_"))).read_bytes()
                pictures.append((name, caption, base64.b64encode(png).decode()))
        sections.append((comparison.title, tables, pictures))

    repeats = {run for comparison in comparisons for run in comparison.repeats}
    notes = [
        run.error or "Left out: it repeats another run's seed." * (run in repeats) for run in runs
    ]
    rows: list = [
        [*progress.progress_row(run), note] for run, note in zip(runs, notes, strict=True)
    ]
    every_run = Table(
        "runs", f"Every run: {progress.tally(runs)}.", [*progress.COLUMNS, "Note"], rows
    )
    every_run.write(out / every_run.name)
    troubled = [row for row in rows if row[1] != "finished" or row[-1]]
    (out / "marl_eval.json").write_text(json.dumps(marl_eval(comparisons)), encoding="utf-8")

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cd3t.analysis", "."), autoescape=True
    )
    environment.filters["shown"] = shown
    page = environment.get_template("page.html").render(
        tally=progress.tally(runs),
        troubled=every_run._replace(caption="Runs that need a look.", rows=troubled),
        sections=sections,
        every_run=every_run,
    )
    (out / "index.html").write_text(page, encoding="utf-8")
    return out / "index.html"
