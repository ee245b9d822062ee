"""The simulator's maps: their sizes, starts and ground."""

import numpy as np
import pytest

from cd3t.cli import CONF
from cd3t.data.collector import Collector
from cd3t.data.policy import RandomPolicy
from cd3t.envs import make_env
from cd3t.envs.base import RUNNING
from cd3t.envs.starcraft.catalogue import catalogue
from cd3t.envs.starcraft.scenario import SMACV2_MAPS, named_scenario

EVERY_MAP = [("smac", name) for name in catalogue("smac")] + [("smacv2", n) for n in SMACV2_MAPS]


@pytest.mark.parametrize(("family", "name"), EVERY_MAP)
def test_random_play_keeps_units_on_ground_that_they_can_stand_on(family, name):
    env, rng, slots = (
        make_env(family, name, engine="builtin"),
        np.random.default_rng(0),
        np.arange(4),
    )
    available = env.reset(range(4)).available
    while len(slots):
        view, reward, status = env.step(slots, (rng.random(available.shape) * available).argmax(-1))
        units = env.units[env.units["life"] > 0]
        assert env.terrain.passable[
            units["moves_by"], units["x"].astype(int), units["y"].astype(int)
        ].all()
        assert np.isfinite(view.obs).all()
        assert (reward >= 0).all()
        slots, available = slots[status == RUNNING], view.available[status == RUNNING]


@pytest.mark.parametrize(
    ("family", "name", "sizes"),
    [
        ("smac", "27m_vs_30m", (285, 1170, 36, 180)),
        ("smac", "MMM", (160, 290, 16, 150)),
        ("smac", "1c3s5z", (162, 270, 15, 180)),
        ("smac", "2m_vs_1z", (16, 26, 7, 150)),
        ("smac", "bane_vs_bane", (336, 984, 30, 200)),
        ("smac", "2s_vs_1sc", (17, 27, 7, 300)),
        ("smac", "so_many_baneling", (202, 397, 38, 100)),
        ("smacv2", "protoss_20_vs_23", (389, 901, 29, 200)),
        ("smacv2", "terran_10_vs_11", (170, 306, 17, 200)),
        ("smacv2", "zerg_5_vs_5", (82, 120, 11, 200)),
    ],
)
def test_sizes_are_smacs(family, name, sizes):
    spec = named_scenario(family, name).spec()
    assert (spec.obs_dim, spec.state_dim, spec.n_actions, spec.episode_limit) == sizes


def test_every_map_has_a_config():
    configs = {path.stem for path in (CONF / "map").glob("*.yaml") if "default" not in path.stem}
    assert configs == {name for _, name in EVERY_MAP} | {"4p2f", "3p3f"}


def test_smacv2_teams_and_starts_follow_its_distributions():
    scenario, rng = named_scenario("smacv2", "terran_10_vs_11"), np.random.default_rng(0)
    lineups = [scenario.lineup(rng) for _ in range(2000)]
    types, points = (
        np.array([each.types for each in lineups]),
        np.array([each.points for each in lineups]),
    )
    assert (types[:, :10] == types[:, 10:20]).all()
    assert (types[:, :10] == "medivac").mean() == pytest.approx(0.1, abs=0.01)
    assert set(types[:, 20]) == {"marine", "marauder"}
    surrounded = (points[:, :10] == 16).all((1, 2))
    assert surrounded.mean() == pytest.approx(0.5, abs=0.04)
    reflected, offsets = points[~surrounded], abs(points[surrounded, 10:] - 16)
    assert reflected[:, :10, 0].max() < 15 < 16 <= reflected[:, 20, 0].min()
    np.testing.assert_allclose(reflected[:, 10:20], (32, 0) + reflected[:, :10] * (-1, 1))
    np.testing.assert_allclose(offsets[..., 0], offsets[..., 1])
    assert offsets.min() >= 2


def test_agents_are_sorted_by_type_and_place_and_enemies_only_on_request():
    def order(seed, **options):
        env = make_env("smac", "MMM2", engine="builtin", **options)
        env.reset([seed])
        return np.split(env.units[0], [10])

    allies = order(0)[0][["type_column", "goal_x", "goal_y"]].tolist()
    assert allies == sorted(allies)
    assert len({order(seed)[1]["type_column"].argmax() for seed in range(60)}) == 12
    first, second = (order(seed, sort_enemies=True)[1] for seed in range(2))
    assert first["type_column"].tolist() == [1] * 8 + [0] * 3 + [2]
    np.testing.assert_allclose(first["y"], second["y"], atol=0.1)


def test_the_heuristic_far_outscores_random_play():
    scripted, random = (
        Collector(make_env("smac", "2s3z", engine="builtin", heuristic=flag), RandomPolicy())
        .score(range(20))
        .returns.mean()
        for flag in (True, False)
    )
    assert scripted > 2 * random
