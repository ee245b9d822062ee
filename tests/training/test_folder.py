"""The run folder: its files, and continuing or refusing a run."""

import json
import os
import shutil
import signal

import pytest
import torch

from cd3t.data.datamodule import RolloutData
from cd3t.errors import UserError
from cd3t.training.folder import RunFolder, save_tensors
from cd3t.training.run import train
from tests.support.runs import SMOKE, configure, every_method, metrics, summary


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def record(folder):
    """All that a run wrote down, apart from the time that it took."""
    return [{**line, "seconds": None} for line in [summary(folder), *metrics(folder)]]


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
    assert result["versions"] == {"simulator": "1"}
    # Inputs are 30 + 9 + 3 wide; the GRU has two 192 x 64 matrices and two biases.
    assert result["parameters"]["policy_trunk"] == 43 * 64 + 2 * 65 * 192
    assert lines[-1].keys() >= {"step", "seconds", "test/return", "test/win_rate", "test/length"}
    subtasks = json.loads((unbroken / "subtasks.json").read_text())
    assert sorted(action for each in subtasks["clusters"] for action in each) == list(range(9))


def interrupt_round(monkeypatch, number, interruption):
    next_round = RolloutData.next_round

    def interrupted(self):
        if self.episodes == 4 * (number - 1):
            monkeypatch.setattr(RolloutData, "next_round", next_round)
            interruption()
        return next_round(self)

    monkeypatch.setattr(RolloutData, "next_round", interrupted)


@pytest.mark.parametrize("round_number", [1, 2, 3, 4, 5])  # before, at and after clustering
def test_a_signal_saves_and_the_run_ends_as_if_unbroken(
    round_number, unbroken, tmp_path, monkeypatch
):
    number = (signal.SIGTERM, signal.SIGINT)[round_number % 2]
    handler = signal.getsignal(number)
    interrupt_round(monkeypatch, round_number, lambda: os.kill(os.getpid(), number))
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
    interrupt_round(monkeypatch, 1, lambda: os.kill(os.getpid(), signal.SIGTERM))
    with pytest.raises(SystemExit):
        train(configure(*SMOKE), tmp_path)
    interrupt_round(monkeypatch, 6, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        train(configure(*SMOKE), tmp_path)
    assert summary(tmp_path)["status"] == "failed"
    train(configure(*SMOKE), tmp_path)
    assert record(tmp_path) == record(unbroken)


@every_method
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


def test_a_folder_in_use_is_refused(finished):
    config = configure(*SMOKE)
    with RunFolder(finished).claim(config), pytest.raises(UserError, match="in use"):
        train(config, finished)


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("checkpoints/last.ckpt", lambda data: data[:1000], "last.ckpt cannot be read"),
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


def test_a_finished_run_that_lost_its_checkpoint_is_not_started_over(finished):
    (finished / "checkpoints" / "last.ckpt").unlink()
    before = contents(finished)
    with pytest.raises(UserError, match="cannot be continued"):
        train(configure(*SMOKE, "steps=1000"), finished)
    assert contents(finished) == before


def test_a_failed_save_leaves_the_last_checkpoint_whole(tmp_path):
    path = tmp_path / "last.ckpt"
    save_tensors({"weights": torch.ones(3)}, path)
    with pytest.raises(TypeError, match="pickle"):
        save_tensors({"weights": torch.zeros(3), "unsaveable": (n for n in ())}, path)
    assert torch.load(path)["weights"].tolist() == [1, 1, 1]
    assert list(tmp_path.iterdir()) == [path]
