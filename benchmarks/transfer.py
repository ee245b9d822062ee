"""Plays PyMARL's agent networks, as trained on the real game, on the simulator."""

import argparse
from pathlib import Path

import numpy as np
import torch

from cd3t.algorithms.q_learning import QLearning
from cd3t.algorithms.td import TemporalDifference
from cd3t.data.collector import Collector
from cd3t.envs import make_env
from cd3t.nets.mixers import Sum
from cd3t.training.machine import single_threaded_libraries

EPISODES = 200
PYMARL_NAMES = {
    "trunk.embed.{}": "fc1.{}",
    "trunk.gru.{}_ih_l0": "rnn.{}_ih",
    "trunk.gru.{}_hh_l0": "rnn.{}_hh",
    "head.{}": "fc2.{}",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("map")
    parser.add_argument("files", nargs="+", type=Path, help="each the weights of one RNNAgent")
    arguments = parser.parse_args()

    env = make_env("smac", arguments.map, engine="builtin")
    policy = QLearning(env.spec, Sum, 64, TemporalDifference(discount=0.99, trace=0))
    scores = []
    for file in arguments.files:
        stored = torch.load(file, map_location="cpu", weights_only=True)
        policy.online.load_state_dict(
            {
                ours.format(kind): stored[theirs.format(kind)]
                for ours, theirs in PYMARL_NAMES.items()
                for kind in ("weight", "bias")
            }
        )
        scores.append(Collector(env, policy).score(range(EPISODES)).means())
    print({key: round(float(np.mean([each[key] for each in scores])), 3) for key in scores[0]})


if __name__ == "__main__":
    with single_threaded_libraries():
        main()
