"""Random streams without state.

Every draw is named by the run's seed, a purpose and counters. So no part of a run can disturb
another's randomness, work can be split over threads, and a checkpoint needs only the counters.
"""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    WEIGHTS = 0
    TRAINING_EPISODE = 1
    TEST_EPISODE = 2
    EVALUATION_EPISODE = 3
    EXPLORATION = 4
    REPLAY = 5
    LOSS_NOISE = 6
    PHASE = 7
    ROUND = 8


def derive(seed: int, stream: Stream, *counters: int) -> int:
    """A 63-bit seed for one use."""
    sequence = np.random.SeedSequence(seed, spawn_key=(stream, *counters))
    return int(sequence.generate_state(1, np.uint64)[0]) >> 1


def generator(seed: int, stream: Stream, *counters: int) -> np.random.Generator:
    return np.random.default_rng(derive(seed, stream, *counters))
