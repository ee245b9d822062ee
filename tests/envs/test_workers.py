"""Games in worker processes: crashes, hangs and orphans."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from cd3t.data.collector import Collector
from cd3t.data.policy import RandomPolicy
from cd3t.errors import UserError
from tests.support.games import fragile_games


def survivors(folder):
    """The games' processes that are still running, once they have had a moment to die."""
    pids = [path.name.removeprefix("pid-") for path in folder.glob("pid-*")]
    assert pids
    for _ in range(100):
        listing = ["ps", "-o", "stat=", "-p", ",".join(pids)]
        states = subprocess.run(listing, capture_output=True, text=True).stdout.split()
        if not (running := [state for state in states if not state.startswith("Z")]):
            break
        time.sleep(0.1)
    return running


@pytest.mark.parametrize("workers", [1, 3])
def test_any_number_of_workers_plays_the_same_episodes(workers, tmp_path):
    with fragile_games(tmp_path, workers) as env:
        assert not list(tmp_path.iterdir())  # no game starts just to be measured
        scores = Collector(env, RandomPolicy()).score(range(5))
        assert env.versions() == {"fragile": "1"}
    assert scores.returns.tolist() == [0, 3, 6, 9, 12]
    assert not (tmp_path / "reset-twice").exists()
    assert not survivors(tmp_path)


@pytest.mark.parametrize("moment", ["reset", "step"])
@pytest.mark.parametrize("kind", ["raise", "die", "hang"])
def test_a_failed_game_is_restarted_and_its_episode_is_not_kept(kind, moment, tmp_path):
    (tmp_path / f"fault-{moment}-1").write_text(kind)
    with fragile_games(tmp_path, timeout=5 if kind == "hang" else 60) as env:
        collector = Collector(env, RandomPolicy())
        block, scores = collector.collect(range(3), 1.0)
    assert not list(tmp_path.glob("fault-*"))
    assert block["reward"].tolist() == [0, 0, 0, 0, 1, 1, 1, 0, 2, 2, 2, 0]
    assert scores.won.all()
    assert collector.dropped == (moment == "step")
    assert not (tmp_path / "reset-twice").exists()
    assert not survivors(tmp_path)


@pytest.mark.parametrize("moment", ["reset", "step"])
def test_restarts_are_bounded(moment, tmp_path):
    for number in range(10):
        (tmp_path / f"fault-{moment}-{number}").write_text("raise")
    failure = pytest.raises(UserError, match=r"(?s)failed 4 times in a row.*the game is gone")
    with failure, fragile_games(tmp_path) as env:
        Collector(env, RandomPolicy()).score([1])
    assert len(list(tmp_path.glob("fault-*"))) == 6
    assert not survivors(tmp_path)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_game_outlives_a_killed_run_and_no_bystander_is_touched(number, tmp_path):
    fault = tmp_path / "fault-reset-1"
    fault.write_text("hang")
    script = f"from tests.support.games import *; fragile_games({str(tmp_path)!r}).reset([0, 1])"
    with (
        subprocess.Popen(["sleep", "600"]) as bystander,
        subprocess.Popen([sys.executable, "-c", script], cwd=Path(__file__).parents[2]) as parent,
    ):
        while fault.exists() and parent.poll() is None:
            time.sleep(0.05)
        parent.send_signal(number)
        ending, orphans, untouched = parent.wait(), survivors(tmp_path), bystander.poll() is None
        bystander.kill()
    assert (ending, orphans, untouched) == (-number, [], True)
