import numpy as np
import pytest

from cd3t.data.collector import Collector
from cd3t.data.episodes import Episodes, split
from cd3t.data.policy import RandomPolicy
from cd3t.envs import make_env
from cd3t.envs.base import CRASHED, LOST, WON
from tests.support.runs import played
from tests.support.toys import Scripted


def test_an_episode_is_its_real_steps_and_one_last_observation():
    env = Scripted([([1, 2, 3], LOST), ([4], WON)])
    block, scores = Collector(env, RandomPolicy()).collect([0, 1], 1.0)
    batch = Episodes.join(split(block))
    assert batch.lengths.tolist() == [4, 2]
    assert batch.time.tolist() == batch.obs[:, 0, 0].tolist() == [0, 1, 2, 3, 0, 1]
    assert batch.reward.tolist() == [1, 2, 3, 0, 4, 0]
    assert batch.valid.tolist() == [True, True, True, False, True, False]
    assert batch.previous_action[[0, 4]].tolist() == [[-1, -1], [-1, -1]]
    assert batch.previous_action[1:4].tolist() == batch.action[:3].tolist()
    # The loss has the higher return: a win comes from the status alone.
    assert [each.tolist() for each in scores] == [[6, 4], [3, 1], [False, True]]


@pytest.mark.parametrize("capacity", [1, 7, 100])
def test_asking_for_20_episodes_gives_those_20_and_not_the_shortest(capacity):
    env = Scripted([([1] * (20 - seed), LOST) for seed in range(20)])
    env.capacity = capacity
    scores = Collector(env, RandomPolicy()).score(range(20))
    assert scores.lengths.tolist() == list(range(20, 0, -1))


def test_episodes_do_not_depend_on_how_many_run_side_by_side():
    env = make_env("smac", "2s_vs_1sc", engine="builtin")
    together = played(env, RandomPolicy(), episodes=12)
    assert max(len(episode["time"]) for episode in together) > 64  # past one draw of noise
    env.capacity = 5
    np.testing.assert_equal(played(env, RandomPolicy(), episodes=12), together)


def test_a_crashed_episode_is_dropped_counted_and_played_again():
    class CrashesOnce(Scripted):
        def reset(self, seeds):
            view = super().reset(seeds)
            self.scripts = [([1], WON), ([2, 2], WON), ([3], LOST)]
            return view

    collector = Collector(
        CrashesOnce([([1], WON), ([99] * 3, CRASHED), ([3], LOST)]), RandomPolicy()
    )
    block, scores = collector.collect([0, 1, 2], 1.0)
    assert block["reward"].tolist() == [1, 0, 2, 2, 0, 3, 0]
    assert [each.tolist() for each in scores] == [[1, 4, 3], [1, 2, 1], [True, True, False]]
    assert collector.dropped == 1
