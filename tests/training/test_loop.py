"""The training loop's counters, seeds and tests."""

import copy
from itertools import pairwise

import pytest
import torch

from cd3t.algorithms.base import Algorithm
from cd3t.data.collector import Collector
from cd3t.errors import Diverged
from cd3t.training.module import Learner
from cd3t.training.run import train
from tests.support.runs import SMOKE, configure, every_method, metrics, summary


@pytest.fixture
def smoke(tmp_path_factory):
    def start(*overrides):
        folder = tmp_path_factory.mktemp("run")
        train(configure(*SMOKE, *overrides), folder)
        return folder

    return start


def weights(folder):
    return summary(folder)["weights_sha256"]


@every_method
def test_weights_follow_from_the_seed_and_not_from_cores_or_testing(method, smoke):
    first = weights(smoke(method, "seed=0", "threads=2"))
    torch.manual_seed(123)  # the global generator must play no part
    assert (
        weights(smoke(method, "seed=0", "threads=1", "test.interval=50", "test.episodes=7"))
        == first
    )
    assert weights(smoke(method, "seed=1")) != first


@every_method
def test_targets_stand_still_between_copies_and_match_after_one(method, smoke, monkeypatch):
    update, history = Learner._update, []

    def watched(self, phase, draw):
        nets = self.algorithm.online, self.algorithm.target
        if not phase.random_play:
            history.append((draw.episode, *(copy.deepcopy(net.state_dict()) for net in nets)))
        return update(self, phase, draw)

    def same(first, second):
        return all(torch.equal(first[name], second[name]) for name in first)

    monkeypatch.setattr(Learner, "_update", watched)
    smoke(method)
    assert len(history) > 9
    for (_, _, earlier), (episode, online, target) in pairwise(history):
        just_copied = episode % 8 == 1
        assert same(target, online) == just_copied
        assert same(target, earlier) != just_copied


@pytest.mark.parametrize("method", ["algo=qmix", "algo=cd3t"])
@pytest.mark.parametrize("round_size", [1, 3, 16])
def test_updates_and_copies_follow_episodes_for_any_round_size(
    method, round_size, smoke, monkeypatch
):
    copies = []
    monkeypatch.setattr(Algorithm, "copy_to_target", lambda self: copies.append(self))
    result = summary(smoke(method, f"learn.round_size={round_size}"))
    assert result["updates"] == result["episodes"] - 3  # none until 4 episodes are stored
    assert len(copies) == result["episodes"] // 8


def test_all_methods_meet_the_same_test_scenarios(smoke, monkeypatch):
    score, seeds = Collector.score, []
    monkeypatch.setattr(Collector, "score", lambda *call: seeds.append(call[1]) or score(*call))
    smoke("algo=qmix", "test.episodes=20")
    first_method = seeds.copy()
    seeds.clear()
    folder = smoke("algo=cd3t", "test.episodes=20")
    assert seeds[:4] == first_method[:4]
    assert len({seed for test in seeds for seed in test}) == 20 * len(seeds)
    assert {len(line["test/returns"]) for line in metrics(folder)} == {20}


def test_epsilon_testing_and_stopping_follow_environment_steps(smoke):
    folder = smoke("learn.round_size=1", "test.interval=1", "explore.anneal_steps=200")
    lines = metrics(folder)
    for before, line in pairwise(lines):
        annealed = min(max(before["step"] - 300, 0) / 200, 1)  # from where Q-learning starts
        assert line["epsilon"] == pytest.approx(1 - 0.95 * annealed)
        assert ("loss/policy" in line) == (before["step"] >= 300)
    assert lines[-2]["step"] < 800 <= lines[-1]["step"] == summary(folder)["steps"]

    tested = [
        line["step"] for line in metrics(smoke("learn.round_size=1", "explore.anneal_steps=200"))
    ]
    ends = [line["step"] for line in lines]
    assert tested == [min(step for step in ends if step >= mark) for mark in range(0, 801, 200)]


def test_a_non_finite_loss_fails_the_run_before_it_is_saved(tmp_path):
    config = configure(*SMOKE, "algo=qmix", "learn.optimizer.lr=1e30", "checkpoint.minutes=0")
    with pytest.raises(Diverged, match="not finite"):
        train(config, tmp_path)
    assert summary(tmp_path)["status"] == "failed"
    saved = torch.load(tmp_path / "checkpoints" / "policy.pt")["weights"]
    assert all(tensor.isfinite().all() for tensor in saved.values())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@every_method
def test_a_gpu_run_matches_the_cpu_at_first_and_resumes(method, smoke):
    on_cpu, on_gpu = smoke(method), smoke(method, "device=cuda")
    cpu_line, gpu_line = metrics(on_cpu)[1], metrics(on_gpu)[1]
    for name in {"loss/td", "loss/observation"} & cpu_line.keys():
        assert gpu_line[name] == pytest.approx(cpu_line[name], rel=0.1)
    assert train(configure(*SMOKE, method, "device=cuda", "steps=1200"), on_gpu)["steps"] >= 1200
