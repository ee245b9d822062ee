"""The commands, as users type them."""

import json

import pytest
import torch
import yaml

from cd3t.cli import job_folder, launch_name
from cd3t.errors import UserError
from cd3t.training.run import train
from tests.support.runs import QUIET, SMOKE, configure, run

MISTAKES = [
    ("map=6h_vs_8x", "6h_vs_8z"),
    ("env=lbf map=8m", "map=8m belongs to env=smac"),
    ("env=smacv2 map=8m", "map=8m belongs to env=smac,"),
    ("+stepz=1", "stepz: there is no such key"),
    ("steps=-5", "steps=-5: Input should be greater than 0"),
    ("env=lbf subtasks=7", "subtasks=7 is more than this task's 6 actions"),
    ("algo=qmix ablation=no_diffusion", "cannot be used with algo=qmix"),
    ("algo=vdn ablation=no_attention", "cannot be used with algo=vdn"),
    ("engine=official", "StarCraft II is not in"),
    ("device=cuda" + (":99" if torch.cuda.is_available() else ""), "needs a GPU"),
    ("sweep=subtasks", "needs -m"),
    ("env=pettingzoo", "Give a value for env.factory"),
]


@pytest.mark.parametrize(("arguments", "message"), MISTAKES)
def test_a_mistake_gets_a_message_and_leaves_nothing(arguments, message, tmp_path):
    engine = [] if "engine" in arguments else ["engine=builtin"]
    result = run(tmp_path, "train", *engine, *arguments.split())
    assert result.returncode == 1
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert not list(tmp_path.glob("outputs/*"))


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("+algo.widht=3", "widht: there is no such key"),
        ("+algo.mixer.hedas=3", "hedas: there is no such key"),
        ("+env.sight=3", "env.sight: there is no such key"),
        ("+learn.optimizer.rate=3", "unexpected keyword argument 'rate'"),
        ("td.discount=2", "discount=2: Input should be less than or equal to 1"),
        ("algo.interval=0", "interval=0"),
        ("learn.optimizer.lr=-1", "Invalid learning rate"),
        ("learn.buffer_size=2", "batch_size=32 is more than buffer_size=2"),
        ("seed=-1", "seed=-1"),
    ],
)
def test_a_bad_setting_at_any_depth_is_named(override, message, tmp_path):
    with pytest.raises(UserError, match=message):
        train(configure(override), tmp_path)
    assert not list(tmp_path.iterdir())


def test_defaults_are_the_papers():
    easy, super_hard, foraging = (configure(each) for each in ("map=8m", "map=corridor", "env=lbf"))
    assert [each.steps for each in (easy, super_hard, foraging)] == [1e6, 4e6, 1.05e6]
    assert (easy.explore.anneal_steps, super_hard.explore.anneal_steps) == (50_000, 100_000)
    assert (easy.learn.batch_size, configure("env=smacv2").learn.batch_size) == (32, 128)
    assert "QMixer" in configure("ablation=no_attention").algo.options["mixer"]["_target_"]
    assert configure("ablation=no_diffusion").algo.options["diffusion"] is None


def test_a_run_too_short_to_reach_clustering_says_so(tmp_path, capsys):
    train(configure("map=3m", "steps=100", "test.episodes=1"), tmp_path)
    assert "too short to get past clustering" in capsys.readouterr().out


def test_train_then_evaluate(tmp_path):
    settings = ["env=smac", "map=6h_vs_8z", "ablation=no_diffusion", "experiment=smoke"]
    trained = run(tmp_path, "train", *settings, "engine=builtin", "name=2027")
    assert (trained.returncode, trained.stderr) == (0, "")
    assert "smac-sim" in trained.stdout.splitlines()[0]
    assert "subtask 2:" in trained.stdout
    assert list((tmp_path / "outputs" / "2027" / "wandb").glob("offline-run-*"))

    evaluated = run(tmp_path, "evaluate", "run=outputs/2027", "episodes=5")
    result = json.loads(evaluated.stdout.splitlines()[-1])
    assert (result["benchmark"], result["task"], result["episodes"]) == ("smac-sim", "6h_vs_8z", 5)
    assert result.keys() >= {"return", "length", "win_rate"}


def test_evaluate_random_play(tmp_path):
    result = run(tmp_path, "evaluate", "policy=random", "env=lbf", "episodes=2000")
    scores = json.loads(result.stdout)
    # Without the step penalty, lbforaging itself gives 0.235 with a standard error of 0.018.
    assert scores["return"] + 0.002 * scores["length"] == pytest.approx(0.235, abs=0.05)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("episodes=5", "Give run=FOLDER"),
        ("run=nowhere", "nowhere is not a run folder"),
        ("run=nowhere map=3m", "brings its own task"),
        ("policy=heuristic env=lbf", "SMAC's script"),
    ],
)
def test_evaluate_names_a_mistake(arguments, message, tmp_path):
    result = run(tmp_path, "evaluate", *arguments.split())
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_a_sweep_names_its_folders_by_overrides(tmp_path):
    result = run(tmp_path, "train", "-m", "sweep=subtasks", "seed=0", *SMOKE, *QUIET)
    assert result.returncode == 0, result.stderr
    (sweep,) = (tmp_path / "multirun").iterdir()
    for count, job in zip((3, 4, 5), sorted(sweep.glob("[!.]*/")), strict=True):
        assert f"subtasks={count}" in job.name
        assert len(json.loads((job / "subtasks.json").read_text())["actions"]) == count
        assert yaml.safe_load((job / "config.yaml").read_text())["name"] == sweep.name


def test_folder_names():
    assert job_folder(["seed=1", "name=x", "algo=qmix", "device=cpu"]) == "algo=qmix,seed=1"
    assert job_folder(["name=x"]) == "default"
    assert job_folder(["env.scenario=../a"]).startswith("env.scenario=.._a-")
    assert job_folder(["env.scenario=a/b"]) != job_folder(["env.scenario=a_b"])
    assert len(job_folder(["key=" + "x" * 500])) < 255
    assert launch_name() != launch_name()


@pytest.mark.parametrize("key", ["learn.buffer_size", "learn.batch_size"])
def test_a_run_that_cannot_fit_says_so_at_the_start(key, tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "2000")
    larger = "learn.buffer_size=50000" if "buffer" in key else "learn.batch_size=4000"
    with pytest.raises(UserError, match=f"may use 2.1 GB.*Lower {key}"):
        train(configure("map=corridor", larger), tmp_path)
    assert not list(tmp_path.iterdir())
