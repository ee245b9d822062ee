"""Our Level-Based Foraging against the `lbforaging` package."""

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from cd3t.envs import make_env
from cd3t.envs.base import RUNNING, TIMED_OUT, WON
from cd3t.envs.foraging.official import OfficialForaging
from cd3t.envs.foraging.task import ForagingTask
from cd3t.errors import UserError
from cd3t.training.run import train
from tests.support.runs import configure


@pytest.mark.parametrize(
    ("name", "options", "steps"),
    [
        ("4p2f", {}, 50_000),
        ("3p3f", {}, 50_000),
        ("6p5f", {"size": 6, "sight": 1, "episode_limit": 20}, 4000),  # crowded: food goes unplaced
        ("2p1f", {"size": 5, "sight": 5, "force_coop": True}, 2000),
        ("1p2f", {"size": 7, "max_player_level": 1}, 2000),
    ],
)
def test_equals_lbforaging_step_for_step(name, options, steps):
    ours, theirs = (
        make_env("lbf", name, engine=each, **options) for each in ("builtin", "official")
    )
    rng, endings = np.random.default_rng(0), set()
    while steps > 0:
        seeds, slots = rng.integers(2**63, size=32).tolist(), np.arange(32)
        np.testing.assert_equal(ours.reset(seeds), theirs.reset(seeds))
        while len(slots):
            # Invalid actions are included, and loading is favoured so that food gets eaten.
            actions = rng.integers(8, size=(len(slots), ours.spec.n_agents)).clip(max=5)
            found, expected = ours.step(slots, actions), theirs.step(slots, actions)
            np.testing.assert_equal(found.view, expected.view)
            np.testing.assert_equal(found.status, expected.status)
            np.testing.assert_allclose(found.reward, expected.reward, rtol=0, atol=1e-12)
            steps -= len(slots)
            endings.update(found.status.tolist())
            slots = slots[found.status == RUNNING]
    assert endings == {RUNNING, WON, TIMED_OUT}


def test_starts_are_distributed_like_those_of_a_much_used_lbforaging_object():
    count, package = 4000, OfficialForaging(ForagingTask(players=4, foods=2)).env
    package.reset(seed=1)
    their_fields, their_players = [], []
    for _ in range(count):
        package.reset()
        their_fields.append(package.field)
        their_players.append([(*player.position, player.level) for player in package.players])
    ours = make_env("lbf", "4p2f")
    ours.reset(range(count))

    def histograms(fields, players):
        cells = players[..., 0] * 10 + players[..., 1]
        return (
            (fields > 0).sum(0)[1:-1, 1:-1].flatten(),
            np.bincount(fields.flatten().clip(max=7))[1:],
            np.bincount(cells.flatten()),
            np.bincount(players[..., 2].flatten())[1:],
        )

    theirs = histograms(np.array(their_fields), np.array(their_players))
    for pair in zip(histograms(ours._fields, ours._players), theirs, strict=True):
        assert chi2_contingency(pair).pvalue > 0.001


def test_both_engines_train_the_same_weights(tmp_path_factory):
    settings = ("env=lbf", "map=3p3f", "experiment=smoke")
    builtin, official = (
        train(configure(*settings, f"engine={engine}"), tmp_path_factory.mktemp(engine))
        for engine in ("builtin", "official")
    )
    assert official["versions"] == {"lbforaging": "2.0.0"}
    assert builtin["weights_sha256"] == official["weights_sha256"]


def test_a_changed_task_is_not_labelled_as_the_papers():
    assert make_env("lbf", "4p2f").task == "4p2f"
    assert make_env("lbf", "4p2f", players=5, size=12).task == "5p2f,size=12"


def test_a_board_with_no_room_for_food_is_refused():
    with pytest.raises(UserError, match=r"raise env\.size"):
        make_env("lbf", "4p2f", size=4)
