"""The real, unmodified SMAC packages, with a stand-in in the game's place."""

from pathlib import Path

import numpy as np
import pytest

from cd3t.data.collector import Collector
from cd3t.data.policy import RandomPolicy
from cd3t.envs import make_env
from cd3t.envs.starcraft.installation import FAMILIES, has_package
from cd3t.training.run import train
from tests.support.runs import configure, run

pytestmark = pytest.mark.skipif(
    not all(map(has_package, FAMILIES)), reason="needs the `starcraft` extra"
)
TASKS = [("smac", "2s3z"), ("smacv2", "protoss_5_vs_5")]


@pytest.fixture(autouse=True)
def game(tmp_path_factory, monkeypatch, _no_outside_accounts):
    folder = tmp_path_factory.mktemp("StarCraftII")
    (folder / "Versions" / "Base75689").mkdir(parents=True)
    (folder / "Maps" / "SMAC_Maps").mkdir(parents=True)
    for name in ("2s3z", "32x32_flat"):
        (folder / "Maps" / "SMAC_Maps" / f"{name}.SC2Map").touch()
    monkeypatch.setenv("SC2PATH", str(folder))
    monkeypatch.syspath_prepend(stand_in := Path(__file__).parents[1] / "support" / "stand_in")
    monkeypatch.setenv("PYTHONPATH", f"{stand_in}:{stand_in.parents[2]}")
    return folder


@pytest.mark.parametrize(("family", "name"), TASKS)
def test_cd3t_trains_with_one_launch_a_worker(family, name, game, tmp_path):
    settings = ("experiment=smoke", "steps=600", "cluster_at=200", "engine=auto", "workers=2")
    result = train(configure(f"env={family}", f"map={name}", *settings), tmp_path)
    assert (result["benchmark"], result["phase"]) == (family, "hierarchy")
    assert result["versions"] == {family: "1.0.0", "game_build": "75689"}
    assert len(list(game.glob("launch-*"))) == 2  # the packages relaunch on a second reset


@pytest.mark.parametrize(("family", "name"), TASKS)
def test_the_view_has_the_simulators_shapes(family, name):
    with make_env(family, name) as real:
        shapes = [part.shape for part in real.reset([0])]
    assert shapes == [part.shape for part in make_env(family, name, engine="builtin").reset([0])]


def test_a_win_is_worth_20_even_after_a_crash_in_the_first_episode(game):
    (game / "crash").touch()
    with make_env("smac", "2s3z", heuristic=True) as env:
        collector = Collector(env, RandomPolicy())
        scores = collector.score(range(2))
    assert collector.dropped == 1
    assert scores.won.all()
    assert scores.returns == pytest.approx([20, 20])


@pytest.mark.parametrize(("ignore_recovery", "paid"), [(False, 5), (True, 0)])
def test_smac_pays_for_returning_shields_unless_told_not_to(ignore_recovery, paid):
    stop, attack, whole = 1, 6, 2 * 160 + 3 * 150 + 5 * 10 + 200
    with make_env("smac", "2s3z", ignore_recovery=ignore_recovery) as env:
        env.reset([0])
        rewards = [
            env.step(np.array([0]), np.array([[first] + 4 * [stop]])).reward[0]
            for first in (attack, stop)
        ]
    assert rewards == pytest.approx([40 * 20 / whole, paid * 20 / whole])


def test_a_seed_fixes_smacv2s_teams_and_starts_in_any_process():
    def starts(seeds):
        with make_env("smacv2", "zerg_10_vs_11", workers=3) as env:
            return env.reset(seeds).state

    first = starts([1, 2, 3])
    np.testing.assert_array_equal(starts([3, 1, 2])[[1, 2, 0]], first)
    assert len(np.unique(first, axis=0)) == 3


def test_sort_enemies_orders_them_by_type_and_place():
    def enemy_rows(**options):
        with make_env("smac", "2s3z", **options) as env:
            return env.reset([0]).state[0, 35:65].reshape(5, 6)

    # The stand-in lists two stalkers and then three zealots, from north to south.
    np.testing.assert_array_equal(enemy_rows(sort_enemies=True), enemy_rows()[::-1])
    with make_env("smacv2", "protoss_5_vs_5", sort_enemies=True) as env:
        rows = env.reset([0]).state[0, 40:75].reshape(5, 7)
    keys = [(-row[4:].argmax(), *row[1:3]) for row in rows]  # the ids fall as the columns rise
    assert keys == sorted(keys)


def test_a_simulator_policy_is_tested_replayed_and_trained_on_in_the_game(game, tmp_path):
    settings = ("experiment=smoke", "map=2s3z", "steps=600", "cluster_at=200", "workers=1")
    train(configure(*settings), tmp_path / "sim")
    result = run(tmp_path, "evaluate", "run=sim", "engine=official", "episodes=1", "video=true")
    assert '"benchmark": "smac"' in result.stdout, result.stderr
    files = {path.suffix for path in (tmp_path / "sim" / "replay").iterdir()}
    assert files == {".SC2Replay", ".png", ".pdf"}

    onward = (
        *settings,
        "engine=official",
        f"init_from={tmp_path}/sim",
        "checkpoint.keep_replay=true",
    )
    assert "note" not in train(configure(*onward), tmp_path / "real")
    assert "own random state" in train(configure(*onward, "steps=1200"), tmp_path / "real")["note"]
