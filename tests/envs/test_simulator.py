"""The simulator's mechanics, in small staged fights."""

import numpy as np
import pytest

from cd3t.envs import make_env
from cd3t.envs.base import LOST, RUNNING, TIMED_OUT, WON
from cd3t.envs.starcraft.scenario import FixedScenario
from cd3t.envs.starcraft.sim.env import Simulator
from cd3t.envs.starcraft.sim.movement import LOOK_PERIOD
from cd3t.envs.starcraft.sim.records import ATTACK_MOVE

STOP, NORTH, SOUTH, EAST, WEST, ATTACK = range(1, 7)


class Fight:
    """Units given as (type, x, y). Unless `armed`, the enemy stands still and never strikes."""

    def __init__(self, allies, enemies, armed=False, **options):
        allies, enemies = (
            [{"at": (x, y), "units": {name: 1}} for name, x, y in army]
            for army in (allies, enemies)
        )
        options = {"episode_limit": 1000, **options}
        self.env = Simulator(FixedScenario(allies=allies, enemies=enemies, **options), "staged")
        # As placed and listed, with no head start.
        self.env.reset([0])
        placed, order = self.env._formation
        self.env.units[0] = placed[[*order[: len(allies)], *range(len(allies), len(placed))]]
        self.env.units[0]["look_phase"] = LOOK_PERIOD - 1  # they look ahead in the first loop
        self.env._battles[["loop", "hits"]] = 0
        self.units = self.env.units[0]
        if (goal := self.env.scenario.lineup(np.random.default_rng(0))[2]) is not None:
            marching = self.units[len(allies) :]
            marching["order"], marching["goal_x"], marching["goal_y"] = ATTACK_MOVE, *goal
        self.allies, self.enemies = np.split(self.units, [len(allies)])
        if not armed:
            self.enemies["speed"], self.enemies["range"] = 0, -9

    def play(self, *actions, steps=1):
        for _ in range(steps):
            step = self.env.step(np.array([0]), np.array([actions]))
        return step.reward[0], step.status[0]

    def lost(self):
        """Life and shield that each enemy has lost."""
        full = self.enemies["life_max"] + self.enemies["shield_max"]
        return (full - self.enemies["life"] - self.enemies["shield"]).tolist()


def test_a_marine_walks_at_its_speed_and_must_turn_to_go_back():
    fight = Fight([("marine", 5, 20)], [("marine", 30, 30)])
    fight.play(SOUTH)
    assert fight.allies["y"][0] == pytest.approx(20 - 1.125)
    fight.play(NORTH)  # 180 degrees at 62.5 a loop: it sets out in the third of 8 loops
    assert fight.allies["y"][0] == pytest.approx(20 - 1.125 * 2 / 8)


def test_the_agents_units_fire_only_when_told_and_then_at_their_period():
    fight = Fight([("marine", 10, 10)], [("marine", 10, 7)])
    fight.enemies["life"] = fight.enemies["life_max"] = 10_000
    fight.play(STOP, steps=10)
    assert fight.lost() == [0]
    fight.play(ATTACK, steps=800)
    assert fight.lost()[0] / 6 == pytest.approx(400 / (0.8608 + 0.03125), rel=0.01)


@pytest.mark.parametrize(
    ("attacker", "victim", "shield", "expected"),
    [
        ("stalker", "stalker", 80, 18),  # a bonus against armored; shields have no armor
        ("stalker", "stalker", 10, 17),  # armor applies to what passes the shield
        ("stalker", "marine", 0, 13),
        ("marauder", "marauder", 0, 19),
        ("zealot", "marauder", 0, 14),  # armor applies to each of two hits
        ("marauder", "medivac", 0, 0),  # it cannot hit air
        ("marine", "medivac", 0, 5),
    ],
)
def test_damage_of_one_attack(attacker, victim, shield, expected):
    fight = Fight([(attacker, 10, 10)], [(victim, 10, 8.9), ("marine", 30, 30)])
    fight.enemies["shield"][0] = fight.enemies["shield_max"][0] = shield
    fight.play(ATTACK)
    assert fight.lost()[0] == expected


def test_a_missile_flies_on_after_its_unit_leaves_but_a_windup_does_not():
    fight = Fight([("stalker", 10, 17)], [("marine", 10, 10.01)])
    fight.play(ATTACK)  # 3 loops of wind-up, then 6 of flight
    assert fight.lost() == [0]
    fight.play(NORTH)
    assert fight.lost() == [13]

    fight = Fight([("stalker", 10, 17)], [("marine", 10, 13)])
    fight.allies["cooldown"] = 7
    fight.play(ATTACK)
    assert fight.allies["winding_up"][0]
    fight.play(NORTH, steps=3)
    assert fight.lost() == [0]


def test_a_new_order_calls_off_a_zealots_second_blow():
    fight = Fight([("zealot", 10, 10)], [("marine", 10, 9.1)])
    fight.allies["cooldown"] = 7
    fight.play(ATTACK)
    fight.play(STOP)
    assert fight.lost() == [8]


def test_shields_return_after_ten_seconds_and_zerg_heal_always():
    fight = Fight([("marine", 10, 10)], [("zealot", 10, 7), ("zergling", 30, 30)])
    fight.enemies["life"][1] = 10
    fight.play(ATTACK)
    fight.play(STOP, steps=19)
    assert fight.lost() == [6, pytest.approx(25 - 10 * 0.2734)]
    fight.play(STOP, steps=2)
    assert fight.lost()[0] == 6 - 2 * 14 / 16  # the shot landed in the second loop


@pytest.mark.parametrize(("ignore_recovery", "paid"), [(False, 1), (True, 0)])
def test_smac_pays_for_returning_shields_unless_told_not_to(ignore_recovery, paid):
    env = make_env("smac", "6h_vs_8z", engine="builtin", ignore_recovery=ignore_recovery)
    env.reset([0])
    zealot = env.units[0, -1]
    zealot["shield"], zealot["last_hurt"] = 10, -1000  # two return a second, so one a step
    step = env.step(np.array([0]), np.full((1, 6), STOP))
    assert step.reward[0] == pytest.approx(paid * 20 / (8 * 160 + 200))


def test_medivacs_heal_nine_a_second_for_energy():
    enemies = [("marine", 28, 28), ("marauder", 28, 26), ("medivac", 27, 27)]
    fight = Fight([("marine", 5, 5), ("medivac", 6, 5)], enemies, armed=True)
    fight.units["life"][[0, 2, 3]] = 10, 30, 40
    fight.play(STOP, ATTACK, steps=2)
    healed = 9 * 15 / 16  # an agent's new order costs a loop
    assert fight.units["life"][[0, 2, 3]].tolist() == [10 + healed, 30, 49]  # lowest fraction first
    assert fight.allies["energy"][1] == pytest.approx(50 + 0.5625 - healed * 0.33)


def test_colossus_beams_burn_across_the_line_of_fire():
    marines = [("marine", x, y) for x, y in [(10, 10), (11.5, 10), (8.5, 10), (12.4, 10), (10, 9)]]
    fight = Fight([("colossus", 10, 16), ("marine", 10.75, 10)], marines)
    fight.play(ATTACK, STOP, steps=2)
    assert fight.lost() == [30, 30, 30, 0, 0]
    assert fight.allies["life"][1] == 45


def test_a_baneling_bursts_on_contact_and_when_killed():
    enemies = [("marine", 10, 9.1), ("marauder", 12, 10), ("marine", 13.5, 10)]
    fight = Fight([("baneling", 10, 10), ("marine", 9, 10)], enemies)
    fight.play(ATTACK, STOP)
    assert (fight.lost(), fight.allies["life"].tolist()) == ([35, 19, 0], [0, 45])

    fight = Fight([("marine", 10, 10)], [("baneling", 10, 8)])
    fight.enemies["life"] = 1
    fight.play(ATTACK)
    assert fight.allies["life"][0] == 10


def test_a_unit_walks_round_bodies_that_hold_firm():
    wall = [("marauder", x, 13) for x in (8.85, 10, 11.15)]
    fight = Fight([("zealot", 10.5, 16)], [("marine", 10.5, 10), *wall])
    fight.play(ATTACK, steps=10)
    assert fight.lost()[0] > 0
    assert fight.enemies["y"].tolist() == [10, 13, 13, 13]


def test_zerglings_go_round_a_cliff_that_a_colossus_strides_over():
    fight = Fight([("colossus", 16, 17)], [("zergling", 16, 9)], True, terrain="plateau", hunt=True)
    widest = 0
    while fight.allies["shield"][0] == 150:
        assert fight.play(STOP)[1] == RUNNING
        widest = max(widest, abs(fight.enemies["x"][0] - 16))
    assert widest > 11

    fight = Fight([("colossus", 16, 17)], [("zergling", 2, 9)], terrain="plateau")
    fight.play(SOUTH, steps=6)
    assert fight.allies["y"][0] == pytest.approx(17 - 6 * 1.125)


def test_the_swarm_passes_through_the_corridor():
    env = make_env("smac", "corridor", engine="builtin")
    env.reset([0])
    env.units["life"][0, :6] = 0
    for _ in range(40):
        env.step(np.array([0]), np.zeros((1, 6), int))
    swarm = env.units[0, 6:]
    assert max(swarm["x"].max(), swarm["y"].max()) < 12  # all are in the far room


def test_an_idle_enemy_ignores_the_distant_but_answers_fire_with_its_friends():
    fight = Fight(
        [("stalker", 10, 17)], [("zealot", 10, 10), ("zealot", 10, 7), ("zealot", 25, 7)], True
    )
    fight.play(STOP, steps=3)
    assert fight.enemies["y"].tolist() == [10, 7, 7]
    fight.play(ATTACK, steps=3)
    assert (fight.enemies["y"] > [10, 7, 7]).tolist() == [True, True, False]


def test_an_enemy_keeps_the_target_that_it_is_closing_in_on():
    fight = Fight([("marine", 10, 15), ("marine", 20, 20)], [("zealot", 10, 10)], True)
    fight.play(STOP, STOP)
    fight.allies["x"][1], fight.allies["y"][1] = 12, 11
    fight.play(STOP, STOP, steps=4)
    assert (fight.allies["life"] < 45).tolist() == [True, False]


def test_an_enemy_that_is_shot_on_its_way_turns_on_the_shooter():
    fight = Fight([("marine", 10, 15), ("marine", 15.8, 11)], [("zealot", 10, 10)], True)
    fight.play(STOP, STOP)
    assert fight.enemies["target"][0] == 0
    fight.play(STOP, ATTACK)
    assert fight.enemies["target"][0] == 1


def test_a_shot_enemy_turns_on_the_shooter_even_in_a_fight():
    fight = Fight([("marine", 10, 5), ("marine", 10, 8)], [("spine_crawler", 10, 10)], True)
    fight.play(STOP, STOP, steps=2)
    assert (fight.enemies["target"][0], fight.allies["life"].tolist()) == (1, [45, 20])
    fight.play(ATTACK, STOP)
    assert fight.enemies["target"][0] == 0


def test_before_each_attack_an_enemy_takes_the_nearest_target():
    fight = Fight([("marine", 10, 5), ("marine", 10, 6)], [("marine", 10, 10)], True)
    fight.enemies["target"], fight.enemies["cooldown"] = 0, 12
    fight.play(STOP, STOP)
    assert fight.enemies["target"][0] == 0
    fight.play(STOP, STOP)
    assert fight.allies["life"].tolist() == [45, 39]


def test_an_enemy_stands_through_its_backswing_but_an_order_cuts_one_short():
    fight = Fight([("marine", 10, 4.3)], [("marine", 10, 10)], True)
    fight.enemies["target"] = 0
    fight.play(SOUTH)  # it is shot once, as it leaves the range
    fight.play(SOUTH)
    walked = 10 - fight.enemies["y"][0]
    assert (fight.allies["life"][0], walked) == (39, pytest.approx(3 * 2.25 / 16))  # 16 - 1 - 12

    fight = Fight([("marine", 10, 10)], [("marine", 12, 7)])
    fight.play(ATTACK)
    fight.allies["facing_x"], fight.allies["facing_y"] = 0, -1
    fight.play(SOUTH)
    assert (fight.lost(), fight.allies["y"][0]) == ([6], pytest.approx(10 - 1.125))


def test_a_group_spawns_on_a_square_spiral():
    env = make_env("smac", "3m", engine="builtin")
    env.reset([0])
    real = [(9, 16), (9, 16.688), (9.688, 16.688)]  # as the game has them
    np.testing.assert_allclose(env.units[0, :3][["x", "y"]].tolist(), real, atol=1e-3)


@pytest.mark.parametrize(("life", "status", "raw"), [(6, WON, 6 + 10 + 200), (7, TIMED_OUT, 6)])
def test_the_last_allowed_step_can_be_a_win(life, status, raw):
    fight = Fight([("marine", 10, 10)], [("marine", 10, 7)], episode_limit=1)
    fight.enemies["life"] = life
    assert fight.play(ATTACK) == (pytest.approx(raw * 20 / 255), status)


def stalker_script(units, kite):
    """Shoot the weakest zealot in reach. A kiting stalker runs from those that come close."""
    stalkers, zealots = np.split(units, [3], axis=1)
    here = (stalkers["x"] + 1j * stalkers["y"])[..., None]
    there = np.where(zealots["life"] > 0, zealots["x"] + 1j * zealots["y"], 1e3)[:, None]
    nearest, in_reach = abs(there - here).min(-1), abs(there - here) <= 6
    weakest = np.where(in_reach, (zealots["life"] + zealots["shield"])[:, None], np.inf).argmin(-1)
    ahead = here + 1.5 * np.array([1j, -1j, 1, -1])
    room = abs(ahead[..., None] - there[:, :, None]).min(-1)
    cornered = 0.2 * (abs(ahead - (16 + 16j)) - 11).clip(0) ** 2
    flees = kite & (nearest < 4.5) & ((stalkers["cooldown"] >= 4) | (nearest <= 2.5))
    return np.select(
        [nearest > 6, flees],
        [NORTH + room.argmin(-1), NORTH + (room - cornered).argmax(-1)],
        ATTACK + weakest,
    )


@pytest.mark.parametrize(("kite", "ending"), [(True, WON), (False, LOST)])
def test_kiting_stalkers_beat_five_zealots_and_standing_ones_lose(kite, ending):
    env, slots, endings = make_env("smac", "3s_vs_5z", engine="builtin"), np.arange(10), []
    env.reset(range(10))
    while len(slots):
        status = env.step(slots, stalker_script(env.units[slots], kite)).status
        endings += status[status != RUNNING].tolist()
        slots = slots[status == RUNNING]
    assert endings.count(ending) >= 9
