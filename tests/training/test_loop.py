"""The training loop's counters, seeds and tests."""

from itertools import pairwise

import pytest
import torch

from cd3t.algorithms.base import Algorithm
from cd3t.data.collector import Collector
from cd3t.errors import Diverged
from cd3t.training.folder import RunFolder
from cd3t.training.module import Learner
from cd3t.training.record import weights_sha256
from cd3t.training.run import train
from tests.support.runs import SMOKE, built, configure, metrics, summary


@pytest.fixture
def smoke(tmp_path_factory):
    def start(*overrides):
        folder = tmp_path_factory.mktemp("run")
        train(configure(*SMOKE, *overrides), folder)
        return folder

    return start


def weights(folder):
    return summary(folder)["weights_sha256"]


def test_each_seed_gives_other_weights(smoke):
    assert weights(smoke("algo=vdn", "seed=0")) != weights(smoke("algo=vdn", "seed=1"))


@pytest.mark.parametrize(("ratio", "warmup"), [(2, 10), (0.125, 0)])
def test_updates_follow_the_ratio_after_the_warm_up(ratio, warmup, smoke):
    result = summary(smoke("algo=vdn", f"learn.update_ratio={ratio}", f"learn.warmup={warmup}"))
    assert result["updates"] == (
        2 * (result["episodes"] - 9) if warmup else result["episodes"] // 8
    )


def test_with_overlap_a_round_is_played_with_the_weights_of_one_round_before(smoke, monkeypatch):
    step, history = Learner.training_step, []

    def watched(learner, *arguments):
        step(learner, *arguments)
        history.append([weights_sha256(each) for each in (learner.actor, learner.algorithm)])

    monkeypatch.setattr(Learner, "training_step", watched)
    smoke("algo=vdn", "learn.overlap=true")
    assert all(actor == before != now for (_, before), (actor, now) in pairwise(history))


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


@pytest.mark.parametrize(("method", "anneals_anew"), [("algo=cd3t", False), ("algo=rode", True)])
def test_epsilon_testing_and_stopping_follow_environment_steps(method, anneals_anew, smoke):
    settings = (method, "learn.round_size=1", "explore.anneal_steps=200")
    folder = smoke(*settings, "test.interval=1")
    lines = metrics(folder)
    for before, line in pairwise(lines):
        clustered = before["step"] >= 300
        annealed = min((before["step"] - 300 * (clustered and anneals_anew)) / 200, 1)
        assert line["epsilon"] == pytest.approx(1 - 0.95 * annealed)
        assert ("loss/policy" in line) == (line["updates"] > 0)
        assert ("loss/reward" in line) == (line["updates"] > 0 and not clustered)
        assert ("subtasks/actions" in line) == clustered
    assert lines[-2]["step"] < 800 <= lines[-1]["step"] == summary(folder)["steps"]

    tested = [line["step"] for line in metrics(smoke(*settings))]
    ends = [line["step"] for line in lines]
    assert tested == [min(step for step in ends if step >= mark) for mark in range(0, 801, 200)]


@pytest.mark.parametrize(
    ("ablation", "learns"), [("none", True), ("random_representations", False)]
)
def test_the_control_alone_clusters_the_encoders_initial_output(ablation, learns, smoke):
    found = RunFolder(smoke(f"ablation={ablation}")).read_document("subtasks")
    initial = built(f"ablation={ablation}")[1].encoder().tolist()
    assert (found["action_representations"] != initial) == learns


def test_a_non_finite_loss_fails_the_run_before_it_is_saved(tmp_path):
    config = configure(*SMOKE, "algo=qmix", "learn.optimizer.lr=1e30", "checkpoint.minutes=0")
    with pytest.raises(Diverged, match="not finite"):
        train(config, tmp_path)
    assert summary(tmp_path)["status"] == "failed"
    saved = torch.load(tmp_path / "checkpoints" / "policy.pt")["weights"]
    assert all(tensor.isfinite().all() for tensor in saved.values())
