"""What `recipe=tuned` adds to CD3T and QMIX."""

import pytest
import torch
from torch import tensor

from cd3t.envs import make_env
from cd3t.nets.agent import AgentInputs
from cd3t.nets.aiming import Aim, aim_for
from tests.algorithms.fixed import SPEC
from tests.support.runs import built


def test_an_attack_is_worth_the_mean_attack_and_its_own_targets_features():
    aim, obs = Aim(SPEC, width=1), torch.zeros(1, 5, 35)
    with torch.no_grad():
        # In range, distance, Δx, Δy, life, just attacked.
        aim.weights.weight.copy_(tensor([[0.0, -1, 0, 0, -10, 100]]).T)
        aim.weights.bias.zero_()
    obs[0, :, 4:14] = tensor([1, 0.5, 0.3, 0.4, 0.9, 1, 0.2, 0.2, 0, 0.1])
    inputs = AgentInputs(SPEC)(obs, tensor([[-1, 6, 7, 5, 7]]))
    hidden = tensor([1.0, 1, 1, 1, 2]).view(1, 5, 1)
    values = aim(torch.arange(8.0).repeat(1, 5, 1), hidden, inputs)[0]
    assert values[:, :6].tolist() == [[0, 1, 2, 3, 4, 5]] * 5
    expected = [[-3, 5.3], [97, 5.3], [-3, 105.3], [-3, 5.3], [-12.5, 204.1]]
    torch.testing.assert_close(values[:, 6:], tensor(expected))


@pytest.mark.parametrize(
    ("env", "task", "features"),
    [
        ("smac", "5m_vs_6m", 6),
        ("smac", "2s3z", 9),  # and a shield, and two types
        ("smacv2", "protoss_5_vs_5", 10),
        ("smac", "MMM2", None),
        ("smacv2", "terran_5_vs_5", None),
        ("lbf", "4p2f", None),
    ],
)
def test_agents_aim_only_where_every_targeted_action_is_an_attack(env, task, features):
    with make_env(env, task, engine="builtin") as made:
        aim = aim_for(made.spec, 64)
    assert (aim and aim.weights.out_features) == features


@pytest.mark.parametrize("method", ["algo=cd3t", "algo=qmix"])
def test_only_the_tuned_recipe_aims(method):
    assert built(method)[1].online.aim is None
    assert isinstance(built(method, "recipe=tuned")[1].online.aim, Aim)


def test_tuned_subtasks_keep_their_clusters_and_forbid_no_action():
    subtasks = built("recipe=tuned")[1].subtasks
    assert subtasks.allowed.all()
    assert subtasks.members.sum(0).tolist() == [1] * 9
    assert len(subtasks.representations.unique(dim=0)) == 3
