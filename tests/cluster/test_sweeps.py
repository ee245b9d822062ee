"""Sweeps on one machine, and `cd3t.status`."""

import shutil
import subprocess
import time

import pytest
from hydra import compose, initialize_config_dir

from cd3t.analysis.progress import status_report
from cd3t.analysis.runs import load_runs
from cd3t.cli import CONF
from cd3t.training.folder import RunFolder
from cd3t.training.run import train
from tests.support.runs import QUIET, SMOKE, command, configure, run, summary

SWEEP = ("-m", *SMOKE, *QUIET, "name=s")


@pytest.mark.parametrize("launcher", [[], ["launcher=local"]])
def test_a_failing_job_stops_no_other_and_a_second_launch_redoes_none(launcher, tmp_path):
    assert run(tmp_path, "train", *SWEEP, *launcher, "subtasks=99,2,3").returncode == 1
    jobs = sorted(tmp_path.glob("multirun/s/[!.]*/"))
    alone = train(configure(*SMOKE, "subtasks=2"), tmp_path / "alone")
    assert [summary(job)["status"] for job in jobs] == ["finished", "finished"]
    assert summary(jobs[0])["weights_sha256"] == alone["weights_sha256"]

    status = run(tmp_path, "status", "multirun/s")
    assert status.returncode == 1
    assert "2 finished, 1 refused" in status.stdout
    assert "subtasks=99 is more than this task's 9 actions" in status.stdout

    shutil.rmtree(jobs[1])
    before = summary(jobs[0])
    assert run(tmp_path, "train", *SWEEP, *launcher, "subtasks=2,3").returncode == 0
    assert (summary(jobs[0]), summary(jobs[1])["status"]) == (before, "finished")


def test_editing_a_config_after_the_launch_changes_no_job(tmp_path):
    mine = tmp_path / "conf" / "ablation" / "mine.yaml"
    mine.parent.mkdir(parents=True)
    mine.write_text("name: before\nof: null\n")
    arguments = command("train", "--config-dir", "conf", *SWEEP, "ablation=mine", "seed=0,1")
    with subprocess.Popen(arguments, cwd=tmp_path) as sweep:
        while not (started := list(tmp_path.glob("multirun/s/*seed=*"))) and sweep.poll() is None:
            time.sleep(0.05)
        mine.write_text("name: after\nof: null\n")
    assert len(started) == 1
    runs = load_runs(tmp_path / "multirun")
    assert [each.settings["ablation.name"] for each in runs] == ["before", "before"]


@pytest.mark.parametrize(
    ("name", "maps", "engine"),
    [("paper_lbf", 2, "auto"), ("paper_smac", 8, "official"), ("paper_smacv2", 3, "official")],
)
def test_the_papers_sweeps(name, maps, engine):
    with initialize_config_dir(str(CONF), version_base="1.3"):
        composed = compose("train", [f"sweep={name}"], return_hydra_config=True)
    grid = composed.hydra.sweeper.params
    assert (composed.name, composed.engine, grid.seed) == (name, engine, "range(5)")
    tasks = [configure(f"env={grid.env}", f"map={each}").map for each in grid.map.split(",")]
    assert [task.env for task in tasks] == [grid.env] * maps
    assert all((CONF / "algo" / f"{each}.yaml").exists() for each in grid.algo.split(","))


def test_status_tells_a_live_run_from_a_killed_one(tmp_path):
    config, folder = configure(*SMOKE, "algo=vdn"), RunFolder(tmp_path)
    train(config, tmp_path)
    folder.write_config(config.model_copy(update={"steps": 3000}))
    folder.write_summary({**summary(tmp_path), "status": "running", "steps": 1000})
    folder.metrics.write_text(
        '{"step": 0, "seconds": 0, "test/return": 1, "test/win_rate": 0}\n'
        '{"step": 1000, "seconds": 50, "test/return": 7.5, "test/win_rate": 0.25}\n{"step": 20'
    )
    row = status_report(load_runs(tmp_path)).splitlines()[1].split()[1:]
    assert row == ["killed", "smac-sim", "1,000", "33%", "20", "0:01:40", "7.50", "25%"]
    with folder.claim(folder.read_config()):
        assert load_runs(tmp_path)[0].status == "running"
