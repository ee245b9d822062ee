import numpy as np
import pytest
import torch
from jaxtyping import TypeCheckError
from torch import tensor

from cd3t.algorithms.td import Estimate, Steps, TemporalDifference, epsilon_greedy
from cd3t.data.episodes import Timeline
from cd3t.data.policy import RandomPolicy
from cd3t.envs.base import LOST, TIMED_OUT, WON
from cd3t.nets.mixers import Independent, Sum, greedy
from tests.support.runs import batch_of
from tests.support.toys import Scripted, toy_spec


def td_targets(value, timeline, discount, trace):
    return TemporalDifference(discount=discount, trace=trace).targets(value, timeline)


def scripted_batch(scripts, bootstrap):
    options = {"episodes": len(scripts), "bootstrap_timeouts": bootstrap}
    return batch_of(Scripted(scripts), RandomPolicy(), **options)


@pytest.mark.parametrize(("bootstrap", "after_timeout"), [(False, 4), (True, 4 + 0.5 * 100)])
def test_targets_for_a_win_a_loss_a_timeout_and_a_win_on_the_last_step(bootstrap, after_timeout):
    scripts = [([1, 2], WON), ([3], LOST), ([0, 0, 0, 4], TIMED_OUT), ([0, 0, 0, 5], WON)]
    batch = scripted_batch(scripts, bootstrap)
    value = 10.0 * (1 + torch.arange(15.0))[:, None]  # rows 0-2, 3-4, 5-9 and 10-14
    targets = td_targets(value, batch.timeline, discount=0.5, trace=0.0)[batch.valid]
    assert targets.flatten().tolist() == [1 + 10, 2, 3, 35, 40, 45, after_timeout, 60, 65, 70, 5]


def plain_lambda_returns(rewards, values, bootstrapped, discount, trace):
    returns = [rewards[-1] + discount * values[-1] * bootstrapped]
    for reward, value in zip(rewards[-2::-1], values[-2:0:-1], strict=True):
        returns.append(reward + discount * ((1 - trace) * value + trace * returns[-1]))
    return returns[::-1]


@pytest.mark.parametrize("interval", [1, 5])
@pytest.mark.parametrize("trace", [0.0, 0.6, 1.0])
@pytest.mark.parametrize("bootstrap", [False, True])
def test_returns_equal_a_plain_loop_for_lengths_1_to_12(interval, trace, bootstrap):
    rng = np.random.default_rng(0)
    scripts = [(rng.normal(size=n), end) for n in range(1, 13) for end in (LOST, TIMED_OUT)]
    batch = scripted_batch(scripts, bootstrap)
    values = rng.normal(size=len(batch.time))
    rows, timeline = batch.every(interval)
    found = td_targets(tensor(values).float()[rows, None], timeline, 0.9, trace)[timeline.valid]

    expected = []
    episodes = np.split(values, np.cumsum(batch.lengths.numpy())[:-1])
    for (rewards, end), value in zip(scripts, episodes, strict=True):
        starts = range(0, len(rewards), interval)
        sums = [rewards[start : start + interval].sum() for start in starts]
        seen = [*value[starts], value[-1]]
        expected += plain_lambda_returns(sums, seen, bootstrap and end == TIMED_OUT, 0.9, trace)
    np.testing.assert_allclose(found.flatten(), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        # Next, agent 0 picks action 1 (its best is unavailable) and agent 1 action 0, which the
        # target network values at 4 and 6. The values taken are 1 and 2.
        (Sum, (3 - (1 + 0.5 * 10)) ** 2),
        (Independent, ((1 - (1 + 0.5 * 4)) ** 2 + (2 - (1 + 0.5 * 6)) ** 2) / 2),
    ],
)
def test_the_online_network_picks_and_the_target_network_values(kind, expected):
    mixer = kind(toy_spec(), 2)
    online = tensor([[[1.0, 70], [80, 2]], [[900, 3], [5, 1]]])
    target = tensor([[[50.0, 50], [50, 50]], [[700, 4], [6, 800]]])
    steps = Steps(
        taken=tensor([[0, 1], [0, 0]]),
        available=tensor([[[True, True], [True, True]], [[False, True], [True, True]]]),
        representations=torch.eye(2),
        state=torch.zeros(2, 6),
        timeline=Timeline(tensor([1.0, 0]), tensor([False, False]), tensor([True, False])),
    )
    td = TemporalDifference(discount=0.5, trace=0.0)
    loss = td.double_q(Estimate(online, mixer), Estimate(target, mixer), steps, "td")["td"]
    assert loss.mean.item() == pytest.approx(expected)


@pytest.mark.parametrize("epsilon", [0.0, 0.3, 1.0])
@pytest.mark.parametrize("scale", [0.0, 1.0, 3e38, -3e38])
def test_no_unavailable_action_is_chosen(epsilon, scale):
    torch.manual_seed(0)
    available = torch.rand(500, 3, 70) < torch.rand(500, 3, 1)
    available[..., 0] = ~available[..., 1:].any(-1)  # like a dead agent
    noise = torch.rand(500, 3, 2)
    noise[:50, :, 1], noise[50:100, :, 1] = 0, 1 - 2**-24  # both ends of [0, 1)
    best = greedy(scale * torch.rand(500, 3, 70), available)
    chosen = epsilon_greedy(best, available, epsilon, noise)
    assert available.gather(-1, chosen[..., None]).all()


def test_exploration_is_uniform_over_the_available_actions():
    torch.manual_seed(0)
    available = tensor([False, True, True, False, True]).expand(30_000, 1, 5)
    best = torch.full((30_000, 1), 4)
    chosen = epsilon_greedy(best, available, 0.6, torch.rand(30_000, 1, 2))
    assert (chosen.flatten().bincount() / 30_000).tolist() == pytest.approx(
        [0, 0.2, 0.2, 0, 0.6], abs=0.01
    )


def test_shapes_are_checked_in_these_tests():
    """Both calls would broadcast and pass."""
    with pytest.raises(TypeCheckError):
        greedy(torch.zeros(2, 3, 4), torch.ones(1, 3, 4, dtype=torch.bool))
    timeline = Timeline(torch.zeros(2), *torch.ones(2, 2, dtype=torch.bool))
    with pytest.raises(TypeCheckError):
        td_targets(torch.zeros(2), timeline, 0.9, 0.0)
