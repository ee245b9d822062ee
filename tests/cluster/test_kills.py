"""Real SIGKILLs. Each launch is a fork of one warm process, so that it starts at once."""

import multiprocessing
import os
import random
import signal
import time
from pathlib import Path

import pytest

from cd3t.data.datamodule import RolloutData
from cd3t.training.folder import RunFolder
from cd3t.training.run import train
from tests.support.runs import SMOKE, configure, metrics, summary

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["cd3t.training.fit", "cd3t.algorithms.cd3t", "sklearn.cluster"])


def killed_in_round(number, config, folder):
    next_round = RolloutData.next_round

    def doomed(self):
        if self.episodes == 4 * (number - 1):
            os.kill(os.getpid(), signal.SIGKILL)
        return next_round(self)

    RolloutData.next_round = doomed
    train(config, folder)


def assert_same(folder, unbroken):
    assert summary(folder)["weights_sha256"] == summary(unbroken)["weights_sha256"]
    tests = [[{**line, "seconds": 0} for line in metrics(each)] for each in (folder, unbroken)]
    assert tests[0] == tests[1]


def test_kills_before_at_and_after_clustering(tmp_path):
    config = configure(*SMOKE, "checkpoint.minutes=0")
    train(config, tmp_path / "unbroken")
    phases = []
    for number in (2, 3, 4, 5):
        process = CONTEXT.Process(
            target=killed_in_round, args=(number, config, tmp_path / "killed")
        )
        process.start()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        phases.append((tmp_path / "killed" / "subtasks.json").exists())
    assert (phases[0], phases[-1]) == (False, True)
    train(config, tmp_path / "killed")
    assert_same(tmp_path / "killed", tmp_path / "unbroken")


@pytest.mark.stress
def test_fifty_kills_at_random_moments(tmp_path):
    config = configure(*SMOKE, "steps=20000", "cluster_at=2000", "checkpoint.minutes=0.002")
    train(config, tmp_path / "unbroken")
    folder, rng, mid_save = RunFolder(tmp_path / "killed"), random.Random(0), 0
    partial = Path(f"{folder.state}.partial")
    for kill in range(50):
        partial.unlink(missing_ok=True)
        process = CONTEXT.Process(target=train, args=(config, folder.path))
        process.start()
        # However slow the machine, the kills spread over both phases.
        while (
            len(folder.read_document("launches").get("launches", [])) <= kill
            or max((line["step"] for line in folder.read_metrics()), default=0) < 100 * kill
        ):
            assert process.is_alive()
            time.sleep(0.01)
        time.sleep(rng.uniform(0, 0.4))
        while kill % 3 == 0 and process.is_alive() and not partial.exists():
            time.sleep(0.001)
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        mid_save += partial.exists()
    train(config, folder.path)
    assert_same(folder.path, tmp_path / "unbroken")
    starts = [launch["from_step"] for launch in folder.read_document("launches")["launches"]]
    print(f"{mid_save} kills in mid-save; launches began at {starts}")
    assert mid_save >= 10
    assert starts == sorted(starts)
    assert starts[-1] > 2000
