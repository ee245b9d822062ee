"""Whole runs of a method repeat, resume and learn."""

import copy
import signal
from itertools import pairwise
from pathlib import Path
from typing import Any

import pytest
import torch

from cd3t.conformance.case import SMOKE, Case, Recall
from cd3t.training import build
from cd3t.training.machine import single_threaded_libraries
from cd3t.training.module import Learner
from cd3t.training.record import weights_sha256
from cd3t.training.run import train


def test_weights_follow_from_the_seed_and_not_from_cores_tests_or_stops(
    method: Case, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    settings = (*SMOKE, "learn.buffer_size=10")
    expected = train(method.configure(*settings, "threads=2"), tmp_path / "unbroken")
    step = Learner.training_step

    def stopped_after_each_round(*arguments: Any) -> None:
        step(*arguments)
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(Learner, "training_step", stopped_after_each_round)
    config = method.configure(*settings, "threads=1", "test.interval=350", "test.episodes=3")
    found: dict[str, Any] = {}
    while not found:
        torch.rand(1)  # the global generator must play no part
        try:
            found = train(config, tmp_path / "broken")
        except SystemExit:
            continue
    assert found["resumes"] >= 2
    assert found["weights_sha256"] == expected["weights_sha256"]


def test_initial_weights_do_not_depend_on_the_threads_of_the_process(method: Case) -> None:
    def built_with(threads: int) -> str:
        torch.set_num_threads(threads)
        return weights_sha256(method.built(last_phase=False)[1])

    with single_threaded_libraries():  # which restores the count
        assert built_with(1) == built_with(2)


def test_targets_stand_still_between_copies_and_match_after_one(
    method: Case, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    if not hasattr(method.built()[1], "target"):
        pytest.skip("the method has no target network")
    step, history = Learner.training_step, []

    def watched(learner: Learner, *arguments: Any) -> None:
        step(learner, *arguments)
        networks = learner.algorithm.online, learner.algorithm.target
        history.append([copy.deepcopy(each.state_dict()) for each in networks])

    def same(first: dict[str, torch.Tensor], second: dict[str, torch.Tensor]) -> bool:
        return all(torch.equal(first[name], second[name]) for name in first)

    monkeypatch.setattr(Learner, "training_step", watched)
    # A copy after every second round, and nothing else that makes one within the run.
    settings = ["learn.update_ratio=1", "learn.round_size=2", "learn.target_interval=4"]
    train(method.configure(*SMOKE, *settings, "steps=480", "cluster_at=1"), tmp_path)
    learning = [each for each in enumerate(history, 1) if not same(each[1][0], history[0][0])]
    assert len(learning) > 2
    for (_, (_, earlier)), (round_number, (online, target)) in pairwise(learning):
        assert same(target, online) == (round_number % 2 == 0)
        assert same(target, earlier) == (round_number % 2 == 1)


def test_learns_a_partially_observable_task(
    method: Case, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    # The task needs memory, except of an on-policy method: that would take too many rollouts.
    cue_steps = 3 if method.built()[1].rollout_steps else 1
    monkeypatch.setattr(build, "build_env", lambda config: Recall(cue_steps))
    settings = (
        *("experiment=smoke", "cluster_at=150", "subtasks=3", "test.episodes=100"),
        *("learn.batch_size=32", "learn.round_size=16", "learn.update_ratio=1", "learn.shards=1"),
        *("learn.target_interval=32", "learn.optimizer.lr=0.003", "explore.anneal_steps=800"),
        "checkpoint.keep_replay=true",
    )
    scores = (
        train(method.configure(*settings, f"steps={steps}"), tmp_path)["test/return"]
        for steps in range(1000, 6001, 500)  # each goes on from the last
    )
    assert any(score >= 0.9 for score in scores)  # chance is a third
