"""Puts a stand-in for StarCraft II beneath the unmodified SMAC packages.

With this folder on the path, a worker process imports this file as it starts. pysc2 picks the run
config of the highest priority, and the one here answers with raw units from a crude fight: attacks
land at once, and the enemy wears down the first living ally. When nobody attacks, shields return.
"""

import os
import random
from pathlib import Path

from pysc2.lib import protocol
from pysc2.run_configs.lib import RunConfig
from s2clientprotocol import raw_pb2, sc2api_pb2

FOLDER = Path(os.environ["SC2PATH"])
N_TYPES = 2000  # SMACv2 takes the last nine ids for the agents' types
ZEALOT, STALKER = 73, 74
# 2s3z is the one SMAC map that is staged. The agents' ids are alphabetical.
ARMIES = [(1, 1970)] * 2 + [(1, 1971)] * 3 + [(2, STALKER)] * 2 + [(2, ZEALOT)] * 3


class Game:
    """The run config's process and its controller in one."""

    def __init__(self):
        self.controller, self.units, self.orders, self.tags = self, [], [], 0
        (FOLDER / f"launch-{os.getpid()}-{random.SystemRandom().random()}").touch()

    def create_game(self, request):
        self.spawns_itself = "32x32_flat" not in request.local_map.map_path

    def join_game(self, request):
        self.step(0)

    def spawn(self, owner, kind, x, y):
        self.tags += 1
        life, shield = (80, 80) if kind == STALKER else (100, 50)
        unit = raw_pb2.Unit(tag=self.tags, owner=owner, unit_type=kind, pos={"x": x, "y": y})
        unit.health = unit.health_max = life
        unit.shield = unit.shield_max = shield
        self.units.append(unit)

    def game_info(self):
        size = {"x": 32, "y": 32}
        start = {
            "map_size": size,
            "playable_area": {"p1": size},
            "pathing_grid": {"bits_per_pixel": 1, "data": b"\xff" * 128},
            "terrain_height": {"data": bytes(1024)},
        }
        return sc2api_pb2.ResponseGameInfo(start_raw=start)

    def data(self):
        return sc2api_pb2.ResponseData(units=[{}] * N_TYPES)

    def observe(self):
        return sc2api_pb2.ResponseObservation(observation={"raw_data": {"units": self.units}})

    def actions(self, request):
        self.orders = [action.action_raw.unit_command for action in request.actions]

    def debug(self, commands):
        for command in commands:
            if command.HasField("create_unit"):
                new = command.create_unit
                self.spawn(new.owner, new.unit_type, new.pos.x, new.pos.y)
            self.units = [unit for unit in self.units if unit.tag not in command.kill_unit.tag]

    def step(self, loops):
        if self.orders and (FOLDER / "crash").exists():
            (FOLDER / "crash").unlink()
            raise protocol.ConnectionError("the stand-in was told to crash")
        by_tag = {unit.tag: unit for unit in self.units}
        for order in self.orders:
            if order.target_unit_tag:
                hurt(by_tag[order.target_unit_tag], 40)
            elif order.HasField("target_world_space_pos"):
                place, goal = by_tag[order.unit_tags[0]].pos, order.target_world_space_pos
                place.x, place.y = (place.x + goal.x) / 2, (place.y + goal.y) / 2
        if not any(order.target_unit_tag for order in self.orders):
            for unit in self.units:
                unit.shield = min(unit.shield + 5, unit.shield_max)
        if self.orders:
            hurt(next(unit for unit in self.units if unit.owner == 1), 50)
        self.orders, self.units = [], [unit for unit in self.units if unit.health > 0]
        if not self.units and self.spawns_itself:
            for number, (owner, kind) in enumerate(ARMIES):
                self.spawn(owner, kind, 12 + 3 * owner, 18 - number % 5)

    def save_replay(self):
        return b"replay"

    def close(self):
        pass


def hurt(unit, damage):
    unit.health = max(unit.health - max(damage - unit.shield, 0), 0)
    unit.shield = max(unit.shield - damage, 0)


class StandIn(RunConfig):
    def __init__(self, version=None):
        self.version, self.replay_dir = version, str(FOLDER / "Replays")

    @classmethod
    def priority(cls):
        return 99

    def start(self, **_):
        return Game()

    def map_data(self, name):
        return b""
