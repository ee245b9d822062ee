import csv
import json
import re
import shutil
import subprocess

import pytest

from cd3t.analysis.comparison import compare
from cd3t.analysis.figures import mean_curve
from cd3t.analysis.page import write_report
from cd3t.analysis.runs import load_runs
from cd3t.analysis.tables import differences, final_scores, head_to_head, parameters
from cd3t.analysis.wandb_report import publish
from cd3t.errors import UserError
from cd3t.training.run import train
from tests.analysis.made_up import write_run
from tests.support.runs import SMOKE, configure, run

RISING = [n / 10 for n in range(11)]  # its last five average 0.8
NASTY = "<b>_%&=1+1"


def compared(root):
    return compare(load_runs(root))


def test_final_scores_leave_out_unfinished_runs_and_repeats(tmp_path):
    write_run(tmp_path / "a", "seed=0", RISING)
    write_run(tmp_path / "a_again", "seed=0", [1.0] * 5, status="stopped")
    write_run(tmp_path / "b", "seed=1 steps=1500", [0.6] * 11 + [1] * 5)  # scored at step 1000
    half_written = write_run(tmp_path / "c", "seed=2", [1.0] * 4, status="running").metrics
    half_written.write_text(half_written.read_text() + '{"step": 400, "te')
    write_run(tmp_path / "d", "algo=qmix", [0.7] * 11)
    (comparison,) = compared(tmp_path)
    cd3t, qmix = final_scores(comparison).rows
    assert cd3t == pytest.approx(["3m", "CD3T", 1000, 2, 1, 0.7, 0.02**0.5, 0.5])
    assert qmix[1:6] == pytest.approx(["QMIX", 1000, 1, 0, 0.7])
    assert [each.name for each in comparison.repeats] == ["a_again"]
    assert head_to_head(comparison).rows[0][:3] == ["QMIX", 1, 0.5]
    final, whole = differences(comparison).rows
    assert final[:7] == pytest.approx(["3m", "CD3T", "QMIX", "final", 2, 1, 0])
    assert whole[3:7] == pytest.approx(["whole run", 2, 1, (0.55 + 0.6) / 2 - 0.7])
    assert parameters(comparison).rows[0] == ["3m", "CD3T", 111, 11, 0]


def test_every_variant_of_the_first_algorithm_is_set_against_the_rest(tmp_path):
    wins = {"subtasks=1": 0.9, "subtasks=3": 0.5, "algo=qmix": 0.6, "algo=vdn": 0.2}
    for overrides, win in wins.items():
        write_run(tmp_path / overrides, overrides, [win] * 11)
    rows = differences(compared(tmp_path)[0]).rows
    assert {(row[1], row[2]): row[6] for row in rows if row[3] == "final"} == pytest.approx(
        {
            ("CD3T subtasks=1", "CD3T subtasks=3"): 0.4,
            ("CD3T subtasks=1", "QMIX"): 0.3,
            ("CD3T subtasks=1", "VDN"): 0.7,
            ("CD3T subtasks=3", "QMIX"): -0.1,
            ("CD3T subtasks=3", "VDN"): 0.3,
        }
    )


def test_a_curve_is_the_mean_of_the_seeds_that_have_come_so_far(tmp_path):
    for seed, wins in enumerate([[0, 0.2], [0, 0.4, 0.5], [0, 0.6, 0.7, 1]]):
        write_run(tmp_path / str(seed), f"seed={seed}", wins)
    x, mean, deviation = mean_curve(load_runs(tmp_path), "step", "test/win_rate")
    assert x.tolist() == [0, 100, 200]
    assert mean == pytest.approx([0, 0.4, 0.6])
    assert deviation == pytest.approx([0, 0.2, 0.02**0.5])


def test_methods_are_named_by_what_differs_on_a_task(tmp_path):
    variants = ["", "subtasks=4", "ablation=no_attention", "algo=qmix", "algo=qmix td.trace=0.5"]
    for number, overrides in enumerate([*variants, "map=corridor", "map=corridor algo=rode"]):
        write_run(tmp_path / str(number), overrides, RISING)
    assert compared(tmp_path)[0].methods == [
        *("CD3T subtasks=3", "CD3T subtasks=4", "CD3T no_attention"),
        *("QMIX td.trace=0.0", "QMIX td.trace=0.5", "RODE"),
    ]


def test_unlike_benchmarks_are_never_compared(tmp_path):
    write_run(tmp_path / "plain", "", RISING)
    write_run(tmp_path / "older", "", RISING, simulator="1")
    write_run(tmp_path / "sorted", "env.sort_enemies=true", RISING)
    write_run(tmp_path / "unpaid", "+env.ignore_recovery=true", RISING)
    write_run(tmp_path / "bootstrapped", "learn.bootstrap_timeouts=true", RISING)
    for build in ("69232", "75689"):
        real = write_run(tmp_path / build, "engine=official", RISING)
        labels = {"benchmark": "smac", "versions": {"game_build": build}}
        real.write_summary(real.read_summary() | labels)
    assert [each.methods for each in compared(tmp_path)] == [["CD3T"]] * 7


@pytest.mark.parametrize(("folder", "message"), [(".", "holds no runs"), ("x", "is not a folder")])
def test_a_folder_without_runs_gets_a_message(folder, message, tmp_path):
    result = run(tmp_path, "report", f"runs={folder}")
    assert (result.returncode, message in result.stderr) == (1, True)
    assert "Traceback" not in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def nasty_report(tmp_path_factory):
    root = tmp_path_factory.mktemp("nasty")
    for name in (NASTY, r"=$\x^{$ [~]"):
        folder = write_run(root / "runs" / name, "", RISING)
        folder.config.write_text(folder.config.read_text().replace("name: cd3t", f"name: '{name}'"))
    write_run(root / "runs" / "broken", "", RISING).summary.write_text("{")
    runs = load_runs(root / "runs")
    return write_report(runs, compare(runs), root / "report").parent


def test_names_stay_text(nasty_report):
    page = (nasty_report / "index.html").read_text()
    assert "&lt;b&gt;_%&amp;=1+1" in page
    assert "<b>" not in page
    assert "summary.json cannot be read" in page
    assert not re.search(r'(src|href)="(?!data:)', page)
    with (nasty_report / "runs.csv").open() as file:
        assert [row[0] for row in csv.reader(file)] == ["Run", NASTY, r"'=$\x^{$ [~]", "broken"]
    assert r"\textless{}b\textgreater{}\_\%\&=1+1" in (nasty_report / "runs.tex").read_text()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_latex_compiles(nasty_report, tmp_path):
    tables = "".join(path.read_text() for path in nasty_report.rglob("*.tex"))
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(start + tables + r"\end{document}")
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, check=True)


def test_marl_evals_layout(nasty_report):
    (tasks,) = json.loads((nasty_report / "marl_eval.json").read_text()).values()
    found = tasks["3m"][NASTY]["seed_0"]
    assert list(found) == [*(f"step_{n}" for n in range(1, 12)), "absolute_metrics"]
    assert found["step_3"] == {"step_count": 200, "return": [4.0], "win_rate": [0.2]}
    assert found["absolute_metrics"] == {"return": [16.0], "win_rate": [pytest.approx(0.8)]}


def test_real_runs_give_every_figure_and_a_wandb_report_of_what_they_logged(wandb_server, tmp_path):
    for method in ("algo=cd3t", "subtasks=4", "algo=qmix"):
        train(configure(*SMOKE, method, "wandb.mode=auto"), tmp_path / "runs" / method)
    runs = load_runs(tmp_path / "runs")
    out = write_report(runs, compare(runs), tmp_path / "report").parent / "smac-sim"
    assert (
        {path.stem for path in out.glob("*.pdf")}
        == {path.stem for path in out.glob("*.png")}
        == {
            *("3m_step", "3m_seconds", "3m_ablations", "action_spaces"),
            *("3m_actions_CD3T_subtasks=3", "3m_actions_CD3T_subtasks=4"),
        }
    )

    assert publish(compare(runs), NASTY).startswith(wandb_server.url)
    (grid,) = (
        b["metadata"] for b in wandb_server.reports[0]["blocks"] if b["type"] == "panel-grid"
    )
    selected = []
    for runset in grid["runSets"]:
        (condition,) = runset["filters"]["filters"]
        (logged,) = condition["value"]
        config, row = wandb_server.config(logged), wandb_server.rows(logged)[-1]
        keys = [
            each["name"].removesuffix(".value") for each in (condition["key"], *runset["grouping"])
        ]
        assert [config[key] for key in keys] == [logged, "3m"]
        for panel in grid["panelBankSectionConfig"]["panels"]:
            assert {panel["config"]["xAxis"], *panel["config"]["metrics"]} <= row.keys()
        selected.append(logged)
    assert sorted(selected) == sorted(wandb_server.runs)


@pytest.mark.usefixtures("fresh_wandb")
def test_a_wandb_report_without_a_login_says_so(tmp_path):
    write_run(tmp_path / "run", "", RISING)
    with pytest.raises(UserError, match="needs a login"):
        publish(compared(tmp_path), "title")
