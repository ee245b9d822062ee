"""The run folder: its files, and continuing or refusing a run."""

import json
import os
import resource
import shutil
import signal
from pathlib import Path

import pytest
import torch

from cd3t import load_policy
from cd3t.errors import UserError
from cd3t.training.folder import RunFolder
from cd3t.training.record import weights_sha256
from cd3t.training.run import train
from cd3t.training.tensor_files import save_tensors
from tests.support import runs
from tests.support.runs import configure, in_round, metrics, summary

SMOKE = (*runs.SMOKE, "checkpoint.keep_replay=true")
FILE_SIZE = resource.RLIMIT_FSIZE
FORMAT_1 = Path(__file__).parent / "format_1"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def flip_a_bit(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


def record(folder):
    """All that a run wrote down, apart from the time that it took."""
    return [
        {**line, "seconds": None, "resumes": None} for line in [summary(folder), *metrics(folder)]
    ]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    train(configure(*SMOKE), folder)
    return folder


@pytest.fixture
def finished(unbroken, tmp_path):
    return shutil.copytree(unbroken, tmp_path / "moved")


def test_holds_the_documented_files(unbroken):
    assert RunFolder(unbroken).read_config().identity() == configure(*SMOKE).identity()
    result, lines = summary(unbroken), metrics(unbroken)
    assert (result["format"], result["status"], result["benchmark"]) == (1, "finished", "smac-sim")
    assert result["versions"] == {"simulator": "3"}
    # Inputs are 30 + 9 + 3 wide; the GRU has two 192 x 64 matrices and two biases.
    assert result["parameters"]["policy_trunk"] == 43 * 64 + 2 * 65 * 192
    assert lines[-1].keys() >= {"step", "seconds", "test/return", "test/win_rate", "test/length"}
    subtasks = json.loads((unbroken / "subtasks.json").read_text())
    assert sorted(action for each in subtasks["clusters"] for action in each) == list(range(9))


@pytest.mark.parametrize("round_number", [1, 2, 3, 4, 5])  # before, at and after clustering
def test_a_signal_saves_and_the_run_ends_as_if_unbroken(
    round_number, unbroken, tmp_path, monkeypatch
):
    number = (signal.SIGTERM, signal.SIGINT)[round_number % 2]
    handler = signal.getsignal(number)
    in_round(round_number, lambda: os.kill(os.getpid(), number), monkeypatch)
    with pytest.raises(SystemExit) as stop:
        train(configure(*SMOKE), tmp_path)
    assert stop.value.code == 128 + number
    assert signal.getsignal(number) == handler
    assert (summary(tmp_path)["status"], summary(tmp_path)["episodes"]) == (
        "stopped",
        4 * round_number,
    )
    train(configure(*SMOKE), tmp_path)
    assert record(tmp_path) == record(unbroken)


def test_tests_made_after_the_last_checkpoint_stand_once(unbroken, tmp_path, monkeypatch):
    in_round(1, lambda: os.kill(os.getpid(), signal.SIGTERM), monkeypatch)
    with pytest.raises(SystemExit):
        train(configure(*SMOKE), tmp_path)
    in_round(6, lambda: 1 / 0, monkeypatch)
    with pytest.raises(ZeroDivisionError):
        train(configure(*SMOKE), tmp_path)
    assert summary(tmp_path)["status"] == "failed"
    train(configure(*SMOKE), tmp_path)
    assert record(tmp_path) == record(unbroken)


@pytest.mark.parametrize("method", ["algo=cd3t", "learn.overlap=true"])
def test_raising_steps_continues_a_finished_run_exactly(method, tmp_path_factory):
    straight, extended = tmp_path_factory.mktemp("a"), tmp_path_factory.mktemp("b")
    small_buffer = (*SMOKE, method, "learn.buffer_size=10")
    expected = train(configure(*small_buffer), straight)
    train(configure(*small_buffer, "steps=500"), extended)
    found = train(configure(*small_buffer, "name=other", "threads=1"), extended)
    assert found["weights_sha256"] == expected["weights_sha256"]


def test_a_finished_run_is_left_alone(finished):
    before = contents(finished)
    assert train(configure(*SMOKE), finished) == summary(finished)
    assert contents(finished) == before


def test_a_run_killed_just_after_its_last_checkpoint_learns_no_more(finished, unbroken):
    (finished / "summary.json").write_text(json.dumps({**summary(finished), "status": "running"}))
    train(configure(*SMOKE), finished)
    assert record(finished) == record(unbroken)


def test_auto_keeps_the_stored_engine(finished, monkeypatch):
    monkeypatch.setenv("SC2PATH", "/nowhere")
    assert (
        train(configure(*SMOKE, "engine=auto", "steps=1000"), finished)["benchmark"] == "smac-sim"
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("seed=1", "seed: 0 -> 1"),
        ("subtasks=4", "algo.subtasks: 3 -> 4"),
        ("map=8m", "map: 3m -> 8m"),
        ("learn.optimizer.lr=0.1", "learn.optimizer.lr: 0.0005 -> 0.1"),
        ("steps=700", "can only be raised"),
    ],
)
def test_a_changed_config_is_refused_with_nothing_written(change, message, finished):
    before = contents(finished)
    with pytest.raises(UserError, match=message):
        train(configure(*SMOKE, change), finished)
    assert contents(finished) == before


def test_a_folder_in_use_is_refused(tmp_path):
    config = configure(*SMOKE)
    with RunFolder(tmp_path / "run").claim(config), pytest.raises(UserError, match="in use"):
        train(config, tmp_path / "run")
    assert {path.name for path in (tmp_path / "run").iterdir()} <= {".lock"}


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("checkpoints/last.ckpt", lambda data: data[:1000], "last.ckpt cannot be read"),
        ("checkpoints/last.ckpt", flip_a_bit, "in it is damaged"),
        (
            "summary.json",
            lambda data: data.replace(b'tor": "3', b'tor": "1'),
            "version 1 of the sim",
        ),
        ("summary.json", lambda data: data.replace(b'"format": 1', b'"format": 2'), "has format 2"),
        ("config.yaml", lambda data: b"{" + data, "config.yaml cannot be read"),
    ],
)
def test_a_damaged_or_newer_folder_is_refused_with_nothing_written(file, damage, message, finished):
    (finished / file).write_bytes(damage((finished / file).read_bytes()))
    before = contents(finished)
    with pytest.raises(UserError, match=message):
        train(configure(*SMOKE, "steps=1000"), finished)
    assert contents(finished) == before


def test_a_finished_run_keeps_its_policies_and_drops_its_replay(tmp_path):
    train(configure(*runs.SMOKE, "algo=vdn", "checkpoint.minutes=0"), tmp_path)
    assert {path.name for path in (tmp_path / "checkpoints").iterdir()} == {"policy.pt", "best.pt"}
    best = max(metrics(tmp_path), key=lambda x: (x["test/win_rate"], x["test/return"], x["step"]))
    assert torch.load(tmp_path / "checkpoints" / "best.pt")["step"] == best["step"]

    before = contents(tmp_path)
    with pytest.raises(UserError, match="keep_replay=true"):
        train(configure(*runs.SMOKE, "algo=vdn", "steps=2000"), tmp_path)
    assert contents(tmp_path) == before


def test_init_from_starts_with_another_runs_policy_and_phase(unbroken, tmp_path):
    config = configure(*SMOKE, f"init_from={unbroken}", "steps=1", "learn.batch_size=100")
    result = train(config, tmp_path)
    assert (result["phase"], result["updates"]) == ("hierarchy", 0)
    first, second = (load_policy(each).algorithm for each in (unbroken, tmp_path))
    assert weights_sha256(first) == weights_sha256(second)
    with pytest.raises(UserError, match="does not fit this method and task"):
        train(configure(*SMOKE, f"init_from={unbroken}", "map=8m"), tmp_path / "other")


def test_a_full_disk_fails_the_run_and_loses_only_the_work_since_the_last_save(
    unbroken, tmp_path, monkeypatch
):
    config, before = configure(*SMOKE, "checkpoint.minutes=0"), resource.getrlimit(FILE_SIZE)
    in_round(5, lambda: resource.setrlimit(FILE_SIZE, (2_000_000, before[1])), monkeypatch)
    try:
        with pytest.raises(OSError, match="too large"):
            train(config, tmp_path)
    finally:
        resource.setrlimit(FILE_SIZE, before)
    assert summary(tmp_path)["status"] == "failed"
    train(config, tmp_path)
    assert RunFolder(tmp_path).read_document("launches")["launches"][-1]["from_step"] > 300
    assert record(tmp_path) == record(unbroken)


def test_each_launch_records_its_code_packages_and_hardware(unbroken):
    (launch,) = RunFolder(unbroken).read_document("launches")["launches"]
    release = torch.__version__.partition("+")[0]  # PyPI's builds leave "+cu…" out of theirs
    assert launch["packages"]["torch"] in (release, torch.__version__)
    assert launch["hardware"]["cores"] >= 1
    assert (len(launch["commit"] or "") >= 40) == (FORMAT_1.parents[2] / ".git").exists()


def test_a_stored_folder_of_format_1_is_evaluated_and_resumed(tmp_path):
    folder = RunFolder(shutil.copytree(FORMAT_1, tmp_path / "run"))
    stored = folder.read_summary()
    assert (stored["format"], stored["status"]) == (1, "stopped")
    assert weights_sha256(load_policy(folder.path).algorithm) == stored["weights_sha256"]
    assert runs.run(tmp_path, "evaluate", "run=run", "episodes=2").returncode == 0

    earlier, result = metrics(folder.path), train(folder.read_config(), folder.path)
    assert (result["status"], result["resumes"]) == ("finished", 1)
    assert result["updates"] == result["episodes"] - 3
    assert metrics(folder.path)[: len(earlier)] == earlier


def test_a_failed_save_leaves_the_last_checkpoint_whole(tmp_path):
    path = tmp_path / "last.ckpt"
    save_tensors({"weights": torch.ones(3)}, path)
    with pytest.raises(TypeError, match="pickle"):
        save_tensors({"weights": torch.zeros(3), "unsaveable": (n for n in ())}, path)
    assert torch.load(path)["weights"].tolist() == [1, 1, 1]
    assert list(tmp_path.iterdir()) == [path]
