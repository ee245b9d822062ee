import gc
import tracemalloc

import numpy as np
import pytest

from cd3t.data.replay import Replay


def block(first, lengths, width=1):
    """Episodes numbered from `first`, with their number in every value."""
    numbers = np.repeat(np.arange(first, first + len(lengths)), lengths)
    time = np.concatenate([np.arange(length) for length in lengths])
    return {"time": time, "obs": numbers[:, None].repeat(width, 1).astype(np.float32)}


def contents(replay):
    episodes = replay.sample(len(replay), np.random.default_rng(0))
    return [(int(each["obs"].mean()), len(each["time"])) for each in episodes]


def test_keeps_the_newest_episodes_whole_and_samples_without_replacement():
    replay = Replay(capacity=4)
    replay.add(block(0, [2, 5, 3]))
    replay.add(block(3, [4, 2, 6]))
    assert sorted(contents(replay)) == [(2, 3), (3, 4), (4, 2), (5, 6)]


@pytest.mark.parametrize("capacity", [5, 50])
def test_a_restored_buffer_gives_the_same_samples(capacity):
    replay, restored = Replay(capacity), Replay(capacity)
    for first in range(0, 12, 3):
        replay.add(block(first, [2, 3, 4]))
    restored.add(block(50, [7]))
    restored.load_state_dict(replay.state_dict())
    assert contents(restored) == contents(replay)


def test_memory_follows_real_steps_and_is_flat_once_full():
    replay, used = Replay(capacity=200), []
    tracemalloc.start()
    for first in range(0, 2000, 10):
        replay.add(block(first, [20] * 10, width=1000))
        if first in (500, 1990):
            gc.collect()
            used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    real_bytes = 200 * 20 * 1000 * 4
    assert real_bytes < used[0] < 1.05 * real_bytes
    assert abs(used[1] - used[0]) < 0.01 * real_bytes
