"""The two games on which mixers are known to differ. As in the papers, play is random."""

import pytest

from cd3t.training import build
from cd3t.training.run import train
from tests.support.runs import configure
from tests.support.toys import Game

# QTRAN's Table 1. Its optimum lies among the worst outcomes.
NON_MONOTONIC = {"only": [[8, -12, -12], [-12, 0, 0], [-12, 0, 0]]}
# QMIX's Section 5. The first agent picks the stage, and the better one needs the two to agree.
TWO_STEP = {
    "start": [["safe", "safe"], ["risky", "risky"]],
    "safe": [[7, 7], [7, 7]],
    "risky": [[0, 1], [1, 8]],
}


@pytest.mark.parametrize(
    ("stages", "algo", "worst"),
    [
        (NON_MONOTONIC, "qtran", 8),
        (NON_MONOTONIC, "qplex", 8),
        (NON_MONOTONIC, "vdn", 0),
        # QMIX's best fit (a squared error of 288) does put the optimum first, and the other (320)
        # does not. Its first weights decide which it finds.
        (NON_MONOTONIC, "qmix", 0),
        (TWO_STEP, "qmix", 8),
        (TWO_STEP, "vdn", 7),
    ],
)
def test_the_worst_greedy_return_of_two_seeds(stages, algo, worst, tmp_path, monkeypatch):
    monkeypatch.setattr(build, "build_env", lambda config: Game(stages))
    settings = ["steps=800", "explore.finish=1", "learn.shards=1", "test.episodes=1"]
    settings += ["learn.target_interval=50", "learn.optimizer.lr=0.002", "algo.width=16"]
    if algo == "qplex":  # its own settings for matrix games
        settings += ["algo.mixer.kernels=10", "algo.mixer.kernel_layers=3"]
    runs = [
        train(configure(f"algo={algo}", f"seed={seed}", *settings), tmp_path / seed)
        for seed in "01"
    ]
    assert min(run["test/return"] for run in runs) == worst
