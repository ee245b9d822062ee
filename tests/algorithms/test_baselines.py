"""What each baseline does besides its losses: schedules, roles, groups and rollouts."""

import itertools

import numpy as np
import pytest
import torch
from torch import tensor

from cd3t.algorithms.base import Progress
from cd3t.algorithms.gomarl import regrouped
from cd3t.algorithms.kmeans import batched_kmeans
from cd3t.algorithms.rode import roles_from
from cd3t.conformance.case import value_and_gradients
from cd3t.envs import make_env
from cd3t.nets.entities import EntityRows
from cd3t.training.run import train
from tests.support.runs import SMOKE, batch_of, built, configure, metrics, seeded


def at(steps=0, updates=0, sample=None):
    return Progress(steps, updates, 0, sample)


@pytest.mark.parametrize(
    ("overrides", "ratio", "batch", "lr", "anneal", "trace"),
    [
        ("algo=qplex", 1, 32, 5e-4, 50_000, 0),
        ("algo=cds map=MMM2", 2, 32, 5e-4, 500_000, 0),
        ("algo=rode", 1, 32, 5e-4, 70_000, 0),
        ("algo=gomarl", 1 / 8, 128, 1e-3, 100_000, 0.6),
        ("algo=acorm_oc", 1, 32, 6e-4, 80_000, 0),
        ("algo=cd3t recipe=tuned", 1 / 2, 32, 1e-3, 100_000, 0.6),
        ("algo=qmix recipe=tuned", 1 / 2, 32, 1e-3, 100_000, 0.6),
        ("algo=vdn recipe=tuned", 1 / 8, 128, 1e-3, 100_000, 0.6),
        ("algo=cds recipe=tuned map=6h_vs_8z", 1 / 8, 128, 1e-3, 500_000, 0.3),
    ],
)
def test_settings(overrides, ratio, batch, lr, anneal, trace):
    config = configure(*overrides.split())
    learn = config.learn
    assert (learn.update_ratio, learn.batch_size, learn.optimizer["lr"]) == (ratio, batch, lr)
    assert (config.explore.anneal_steps, config.algo.options["td"]["trace"]) == (anneal, trace)


def test_dt2gs_keeps_its_own_optimiser_under_either_recipe():
    paper, tuned = (configure("algo=dt2gs", f"recipe={each}") for each in ("paper", "tuned"))
    assert paper.learn.optimizer == tuned.learn.optimizer


@pytest.mark.parametrize(
    ("task", "clusters", "expected"),
    [
        # One action besides no-op and stop is dropped; two stay as they are; three gain movement.
        ("3m", [[0, 1, 2], [3, 5], [4, 6, 7, 8]], [[0, 3, 5], list(range(9))] * 2),
        ("3m", [[0], [1], [2, 3, 4, 5, 6, 7, 8]], [list(range(9))] * 3),
        ("4p2f", [[0, 1], [2, 3], [4, 5]], [[0, 1], [2, 3], list(range(6))]),
        # Where that rule does not serve, no role is one fixed move: it gains the nearest cluster.
        ("4p2f", [[0, 1], [2], [3, 4, 5]], [[0, 1], [0, 1, 2], list(range(6))]),
    ],
)
def test_rodes_roles(task, clusters, expected):
    spec = make_env("lbf" if task == "4p2f" else "smac", task, engine="builtin").spec
    members = tensor([[action in each for action in range(spec.n_actions)] for each in clusters])
    roles = roles_from(members, torch.arange(float(spec.n_actions))[:, None], spec)
    assert [row.nonzero().flatten().tolist() for row in roles] == expected


@pytest.mark.parametrize(
    ("task", "clusters"), [("map=2s3z", 5), ("map=corridor", 3), ("env=smacv2", 5), ("env=lbf", 3)]
)
def test_rodes_number_of_clusters(task, clusters):
    assert configure("algo=rode", task).algo.subtasks == clusters


def test_gomarl_moves_weak_agents_out_of_groups_of_three_or_more():
    groups, weights = tensor([0, 0, 0, 1, 1, 2, 2, 2]), tensor([9.0, 9, 3, 9, 1, 1, 9, 9])
    assert regrouped(groups, weights, 0.7).tolist() == [0, 0, 1, 1, 1, 3, 2, 2]


def test_gomarl_regroups_once_an_interval_with_fresh_weights_for_those_who_move():
    env, algorithm = built("algo=gomarl", "algo.regroup_batch_size=4")
    batch, last_layer = batch_of(env, algorithm), algorithm.mixer.w1[-1]
    last_layer.weight.data[1], last_layer.bias.data[1] = 0, 0
    others = last_layer.weight[[0, 2]].clone()
    algorithm.before_round(at(99_999, sample=lambda count: batch))
    assert algorithm.findings()["groups"]["agents"] == [[0, 1, 2]]
    algorithm.before_round(at(100_000, sample=lambda count: batch))
    algorithm.before_round(at(100_001))  # would fail if it sampled again
    assert algorithm.findings()["groups"]["agents"] == [[0, 2], [1]]
    assert algorithm.target.mixer.group_of.tolist() == [0, 1, 0]
    assert last_layer.weight[1].all()
    assert torch.equal(last_layer.weight[[0, 2]], others)
    assert (algorithm.shrunk_group, algorithm.lasso_weight) == (1, pytest.approx(0.005 * 0.96))


def test_cds_fades_its_reward_on_corridor_alone():
    for name, expected in (("corridor", [0.1, 0.05, 0]), ("6h_vs_8z", [0.1] * 3)):
        algorithm, found = built("algo=cds", f"map={name}")[1], []
        for steps in (1_000_000, 1_100_000, 2_000_000):
            algorithm.before_round(at(steps))
            found.append(algorithm.intrinsic_scale.item())
        assert found == pytest.approx(expected)


def test_acorms_schedule_and_soft_targets():
    algorithm = built("algo=acorm")[1]
    due = {
        name: [update for update in range(700) if objective.due(at(updates=update))]
        for name, objective in algorithm.objectives().items()
    }
    assert due["decoder"] == list(range(120))
    assert due["contrast"] == [*range(120, 220), 419, 619]
    assert due["td"] == list(range(220, 700))
    assert algorithm.objectives()["td"].lr_scale(at(updates=1220)) == 0.98**2

    before = algorithm.target.head.bias.clone()
    algorithm.online.head.bias.data += 1
    algorithm.after_step("td")
    torch.testing.assert_close(algorithm.target.head.bias, before + 0.005)


def test_acorms_contrastive_gradient_agrees_with_double_precision():
    env, algorithm = built("algo=acorm_oc")
    batch, objective = batch_of(env, algorithm), algorithm.objectives()["contrast"]

    def gradient(of):
        return torch.cat([part.flatten() for part in value_and_gradients(objective, of)[1:]])

    single = gradient(batch)
    algorithm.double()
    double = gradient(batch._replace(obs=batch.obs.double()))
    assert (single - double).norm() < 2e-5 * double.norm()


def test_batched_kmeans_nearly_always_finds_the_best_partition():
    points = torch.randn(200, 6, 8, generator=seeded())

    def inertia(labels):
        members = torch.eye(3)[labels]
        centres = members.mT @ points / members.sum(-2).clamp(min=1)[..., None]
        return (points - members @ centres).square().sum((1, 2))

    best = torch.stack([inertia(tensor(each)) for each in itertools.product(range(3), repeat=6)])
    excess = inertia(batched_kmeans(points, 3, seeded())) / best.amin(0) - 1
    assert (excess < 1e-5).float().mean() > 0.7
    assert excess.mean() < 0.01
    assert batched_kmeans(torch.ones(2, 4, 8), 3, seeded()).tolist() == [[0] * 4] * 2


@pytest.mark.parametrize(("family", "name"), [("smac", "MMM2"), ("smacv2", "protoss_5_vs_5")])
def test_entity_rows_agree_with_the_units(family, name):
    env = make_env(family, name, engine="builtin")
    view, n = env.reset([3]), env.spec.n_agents
    for _ in range(6):
        view = env.step(np.array([0]), np.where(view.available[..., 4], 4, 0)).view
    rows, units = EntityRows(env.spec), env.units[0]
    seen, known = rows.seen(tensor(view.obs))[0], rows.known(tensor(view.state))[0]
    life = tensor(units["life"] / units["life_max"]).float()
    for agent in np.flatnonzero(units["life"][:n]):
        order = [*np.roll(range(n), -agent), *range(n, len(units))]
        torch.testing.assert_close(known[agent, :, 2], life[order])
        dx = tensor(units["x"][order] - units["x"][agent]).float() * (life[order] > 0)
        torch.testing.assert_close(9 * known[agent, :, -3], dx, atol=1e-4, rtol=0)
        order = [agent, *np.delete(range(len(units)), agent)]
        visible = seen[agent].any(-1)
        torch.testing.assert_close(seen[agent, visible, 4], life[order][visible])
        kinds = seen[agent, visible, 6:-3].argmax(-1).tolist()
        assert kinds == units["type_column"][order][visible.numpy()].tolist()
    assert seen[:, n:].any()


def test_dt2gs_chunks_replay_its_rollout_and_hold_generalised_advantages(monkeypatch):
    env, algorithm = built("algo=dt2gs", "algo.width=16")
    for parameter in algorithm.actor.parameters():
        parameter.data.normal_(0, 0.3, generator=seeded())
    # With no noise in the cognition and the subtask, replay must give the recorded probabilities.
    monkeypatch.setattr(algorithm.actor.encoder, "cognition", lambda mean, *_: mean.mean(-2))
    choose = algorithm.actor.encoder.subtask
    monkeypatch.setattr(
        algorithm.actor.encoder, "subtask", lambda hidden, noise: choose(hidden, 0 * noise)
    )
    batch = batch_of(env, algorithm, episodes=3)
    with torch.no_grad():
        chunks = algorithm.chunks(batch, seeded())
    losses = algorithm.ppo_losses(chunks._replace(advantage=0 * chunks.advantage + 1), seeded())
    assert losses["policy"].mean.item() == pytest.approx(-1, abs=1e-4)  # every ratio is 1
    assert chunks.valid.sum() == 3 * batch.valid.sum()

    steps = int(batch.lengths[0]) - 1
    values, returns = (
        each[::3].flatten()[:steps] for each in (chunks.old_value, chunks.value_target)
    )
    values, advantage = [*(0.1 * values).tolist(), 0], 0  # an unused scale has a deviation of 0.1
    for t in reversed(range(steps)):
        error = batch.reward[t].item() + 0.99 * values[t + 1] - values[t]
        advantage = error + 0.99 * 0.95 * advantage
        assert returns[t].item() == pytest.approx(values[t] + advantage, abs=1e-4)


def test_dt2gs_learns_once_from_each_rollout_and_stores_none(tmp_path):
    settings = ("algo=dt2gs", "algo.width=16", "test.interval=1", "checkpoint.keep_replay=true")
    train(configure(*SMOKE, *settings), tmp_path)
    lines = metrics(tmp_path)
    assert [line["updates"] for line in lines] == list(range(len(lines)))
    assert np.diff([line["step"] for line in lines]).min() >= 100
    assert not torch.load(tmp_path / "checkpoints" / "last.ckpt")["RolloutData"]["replay"]["blocks"]
