"""The simulator's rules against outputs of the real SMAC and SMACv2 packages."""

import os
from pathlib import Path

import numpy as np
import pytest

from cd3t.envs.base import RUNNING, WON, View
from cd3t.envs.starcraft.catalogue import reward_scale
from cd3t.envs.starcraft.scenario import SMACV2_MAPS, named_scenario
from cd3t.envs.starcraft.sim import rules
from cd3t.envs.starcraft.sim.env import Simulator, observe

pytestmark = pytest.mark.vectors

SUBSET = Path(__file__).parent / "vectors"
FOLDER = Path(os.environ.get("CD3T_VECTORS", SUBSET))


class Cases:
    def __init__(self, name):
        self.expected = dict(np.load(FOLDER / f"{name}.npz"))
        self.sim = Simulator(
            named_scenario("smacv2" if name in SMACV2_MAPS else "smac", name), name
        )

    def armies(self, prefix):
        types = self.expected["type_names"][self.expected["unit_type"]]
        armies = np.stack([self.sim.fresh_units(team) for team in types])
        for column, field in enumerate(("x", "y", "life", "shield", "energy", "cooldown")):
            armies[field] = self.expected[f"{prefix}units"][..., column]
        return armies


@pytest.fixture(scope="module", params=sorted(path.stem for path in SUBSET.glob("*.npz")))
def cases(request):
    return Cases(request.param)


def test_unit_maxima(cases):
    armies = cases.armies("")
    np.testing.assert_array_equal(armies["life_max"], cases.expected["health_max"])
    np.testing.assert_array_equal(armies["shield_max"], cases.expected["shield_max"])


@pytest.mark.parametrize("prefix", ["prev_", ""])
def test_observations_state_and_masks(cases, prefix):
    armies, expected = cases.armies(prefix), cases.expected
    view = View.blank(cases.sim.spec, len(armies))
    actions = expected[f"{prefix}actions"].astype(np.int64)
    pathing = np.ascontiguousarray(expected["pathing"])
    observe(armies, cases.sim.rules, pathing, np.arange(len(armies)), actions, *view)
    np.testing.assert_array_equal(view.available, expected[f"{prefix}avail"])
    np.testing.assert_allclose(view.obs, expected[f"{prefix}obs"], rtol=0, atol=1e-6)
    np.testing.assert_allclose(view.state, expected[f"{prefix}state"], rtol=0, atol=1e-6)


def test_rewards_and_endings(cases):
    settings, expected = cases.sim.rules, cases.expected
    for case, (before, after) in enumerate(
        zip(cases.armies("prev_"), cases.armies(""), strict=True)
    ):
        enemies = expected["type_names"][expected["unit_type"][case, cases.sim.spec.n_agents :]]
        settings["reward_scale"] = reward_scale(enemies)
        assert settings["reward_scale"] == pytest.approx(20 / expected["max_reward"][case])
        reward, status = rules.judge(after, settings, rules.enemy_worth(before, settings))
        assert reward == pytest.approx(expected["reward"][case], abs=1e-6)
        assert (status != RUNNING) == expected["terminated"][case]
        assert (status == WON) == expected["battle_won"][case]
