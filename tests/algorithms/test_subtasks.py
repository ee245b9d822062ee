import numpy as np
import pytest
import torch
from torch import tensor

from cd3t.algorithms.base import Progress
from cd3t.algorithms.subtasks import (
    Subtasks,
    clusters_of,
    whitened,
    with_movement,
    without_singletons,
)
from tests.support.runs import batch_of, built
from tests.support.toys import toy_spec

SPEC = toy_spec(actions=6, movement=[0, 1, 2])
# Actions 0 and 1; 2 with the interactions 3 and 4; and the interaction 5 by itself.
POINTS = tensor([[0.0, 0], [0, 2], [50, 0], [50, 1], [53, 2], [0, 90]])


def formed(points, count, action_sets="with_movement"):
    subtasks = Subtasks(SPEC, count, points.shape[1], slots=count, in_use=count)
    members = clusters_of(points, count, seed=0)
    allowed = members if action_sets == "clusters" else with_movement(members, SPEC)
    subtasks.form(points, members, allowed, averaged=members)
    return subtasks


def test_clusters_with_an_interaction_gain_every_movement():
    found = formed(POINTS, 3).describe()
    assert found["clusters"] == [[0, 1], [2, 3, 4], [5]]
    assert found["actions"] == [[0, 1], [0, 1, 2, 3, 4], [0, 1, 2, 5]]
    # The mean of a cluster's own members, not of the actions that it gained.
    assert found["subtask_representations"] == [[0, 1], [51, 1], [0, 90]]


def test_an_action_that_no_one_chose_takes_no_cluster_for_itself():
    points, chosen = torch.cat([tensor([[-900.0, 0]]), POINTS]), torch.arange(7) > 0
    assert clusters_of(points, 3, 0, chosen).long().argmax(0).tolist() == [0, 0, 0, 1, 1, 1, 2]
    assert clusters_of(points, 3, 0)[0].sum() == 1


def test_a_cluster_of_one_action_gains_the_nearest_other():
    found = without_singletons(clusters_of(POINTS, 3, seed=0), POINTS)
    assert [row.nonzero().flatten().tolist() for row in found] == [[0, 1], [2, 3, 4], [0, 1, 5]]


def test_whitening_keeps_the_directions_and_evens_their_lengths():
    assert whitened(tensor([[0.0, 5], [-0.01, 0], [0, 0]])).tolist() == [[0, 1], [-1, 0], [0, 0]]


def test_usage_weighs_each_action_set_by_how_often_it_is_held():
    usage = formed(POINTS, 3).usage(tensor([1, 0, 1, 1]))
    assert usage.pop("subtasks/actions") == (2 + 3 * 5) / 4
    assert usage == {"subtasks/share_0": 0.25, "subtasks/share_1": 0.75, "subtasks/share_2": 0}


def test_the_papers_letter_keeps_the_raw_clusters():
    assert formed(POINTS, 3, "clusters").describe()["actions"] == [[0, 1], [2, 3, 4], [5]]


@pytest.mark.parametrize("action_sets", ["with_movement", "clusters"])
@pytest.mark.parametrize("points", [POINTS, torch.ones(6, 2), POINTS[[0, 0, 0, 2, 2, 2]]])
@pytest.mark.parametrize("count", range(1, 7))
def test_every_action_has_a_subtask_and_every_agent_a_legal_move(count, points, action_sets):
    subtasks = formed(points, count, action_sets)
    assert subtasks.members.sum(0).tolist() == [1] * 6
    assert subtasks.members.any(1).all()
    assert subtasks.representations.isfinite().all()
    every_mask = (torch.arange(1, 64)[:, None] >> torch.arange(6) & 1).bool()
    available = every_mask[:, None].expand(-1, count, -1)
    legal = subtasks.restrict(available, torch.arange(count).expand(63, -1))
    assert legal.any(-1).all()
    assert not (legal & ~available).any()


def test_greedy_actions_stay_within_the_subtask_and_random_ones_do_not():
    env, algorithm = built("algo.action_sets=clusters")
    for epsilon, always_within in ((0.0, True), (1.0, False)):
        batch = batch_of(env, algorithm, epsilon=epsilon)
        legal = algorithm.subtasks.restrict(batch.available, batch.subtask)
        assert legal.gather(-1, batch.action[..., None])[batch.valid].all() == always_within


def test_subtasks_change_only_at_interval_starts():
    batch = batch_of(*built(), epsilon=1.0)
    changed = (batch.subtask != batch.subtask.roll(1, 0)).any(1)
    assert set((batch.time[changed] % 5).tolist()) == {0}
    assert (batch.time[changed] > 0).any()


def test_before_clustering_even_greedy_play_spreads_over_the_subtasks():
    batch = batch_of(*built(last_phase=False), epsilon=0.0, episodes=60)
    shares = np.bincount(batch.subtask[batch.valid].flatten()) / batch.subtask[batch.valid].numel()
    assert shares == pytest.approx([1 / 3] * 3, abs=0.06)


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("clustered", [False, True])
def test_the_values_follow_the_encoder_until_clustering(clustered, whiten):
    _, algorithm = built(f"algo.whiten={whiten}", last_phase=clustered)
    before = algorithm.encoder().detach()
    algorithm.encoder.encode[-1].bias.data += 1
    algorithm.before_round(Progress(0, 0, 0, None))
    expected = before if clustered else before + 1
    expected = whitened(expected) if whiten else expected
    torch.testing.assert_close(algorithm.subtasks.action_representations, expected)


def test_the_selector_loss_is_equation_6_on_the_stored_subtasks():
    env, algorithm = built("algo/mixer=sum")
    for parameter in algorithm.target.parameters():
        parameter.data.add_(0.1 * torch.randn_like(parameter))
    batch = batch_of(env, algorithm, episodes=1, epsilon=1.0)
    inputs = batch.agent_histories(algorithm.inputs)
    online, target = (
        nets.selector_head(nets.selector_trunk(inputs)) @ algorithm.subtasks.representations.T
        for nets in (algorithm.online, algorithm.target)
    )
    steps, agents, errors = len(batch.time) - 1, range(3), []
    for t in range(0, steps, 5):
        goal = batch.reward[t : t + 5].sum()
        if t + 5 < steps:
            goal = goal + 0.99 * sum(target[t + 5, i, online[t + 5, i].argmax()] for i in agents)
        errors.append(sum(online[t, i, batch.subtask[t, i]] for i in agents) - goal)
    found = algorithm.td_losses(batch, torch.Generator())["selector"].mean
    torch.testing.assert_close(found, torch.stack(errors).square().mean())


def test_an_actions_value_comes_from_the_head_of_the_agents_subtask():
    _, algorithm = built()
    hidden, subtask = torch.randn(1, 3, 64), tensor([[2, 0, 1]])
    values = algorithm.online.action_values(hidden, subtask, algorithm.subtasks)
    for agent, head in enumerate([slice(40, 60), slice(0, 20), slice(20, 40)]):
        z_history = algorithm.online.policy_heads(hidden[0, agent])[head]
        expected = algorithm.subtasks.action_representations @ z_history
        torch.testing.assert_close(values[0, agent], expected)
