"""The diffusion model does real work."""

import pytest
import torch

from cd3t.algorithms.base import Progress
from cd3t.data.episodes import Episodes
from cd3t.nets.diffusion import NoiseSchedule
from cd3t.training.build import build_algorithm, build_optimizers
from tests.support.runs import batch_of, built, configure, played, seeded
from tests.support.toys import ThreeEffects


def test_the_forward_process_by_hand():
    schedule = NoiseSchedule(2, beta_start=0.36, beta_end=0.4375)  # ᾱ = 0.64, then 0.36
    noisy = schedule(torch.full((1, 2, 1), 10.0), torch.tensor([[0, 1]]), torch.ones(1, 2, 1))
    assert noisy.flatten().tolist() == pytest.approx([8 + 0.6, 6 + 0.8])


def test_the_default_chain_ends_in_noise():
    assert built()[1].diffusion.schedule.signal[-1] < 0.01


def test_the_objective_is_equation_3():
    env, algorithm = built()
    batch = batch_of(env, algorithm, episodes=1)
    losses = algorithm.representation_losses(batch, seeded())
    assert {name: loss.weight for name, loss in losses.items()} == {
        "observation": 1,
        "reward": 10,
        "diffusion": 0.1,
    }
    next_obs, reward = algorithm.predictor(
        algorithm.encoder()[batch.action], batch.obs, batch.action
    )
    steps, alive = len(batch.time) - 1, batch.action[:-1] > 0
    assert not alive.all()
    obs_error = (next_obs[:-1] - batch.obs[1:])[alive].square().sum() / steps
    reward_error = (reward - batch.reward[:, None])[:-1][alive].square().sum() / steps
    torch.testing.assert_close(losses["observation"].mean, obs_error)
    torch.testing.assert_close(losses["reward"].mean, reward_error)


def test_its_gradient_reaches_the_action_representations():
    env, algorithm = built()
    loss = algorithm.representation_losses(batch_of(env, algorithm), seeded())["diffusion"]
    gradients = torch.autograd.grad(loss.mean, list(algorithm.encoder.parameters()))
    assert all(gradient.abs().max() > 0 for gradient in gradients)


def test_an_agent_is_conditioned_on_its_own_observation_and_the_others_actions_alone():
    env, algorithm = built()
    torch.manual_seed(0)
    z, step = torch.randn(1, 3, 20), torch.zeros(1, 3).long()

    def first_agents_outputs(changed_obs=(), changed_actions=()):
        obs, action = torch.zeros(1, 3, env.spec.obs_dim), torch.zeros(1, 3).long()
        obs[0, list(changed_obs)], action[0, list(changed_actions)] = 1, 4
        noise = algorithm.diffusion.denoiser(z, step, obs, action)
        return noise[0, 0], algorithm.predictor(z, obs, action)[0][0, 0]

    def moved(**changes):
        pairs = zip(first_agents_outputs(), first_agents_outputs(**changes), strict=True)
        return [not torch.equal(before, after) for before, after in pairs]

    assert moved(changed_obs=[1, 2], changed_actions=[0]) == [False, False]
    assert moved(changed_obs=[0]) == moved(changed_actions=[2]) == [True, True]


@pytest.fixture(scope="module")
def pretrained():
    """CD3T after pretraining on the toy, its diffusion losses, and held-out episodes."""
    config, env = configure("learn.optimizer.lr=0.002"), ThreeEffects()
    algorithm = build_algorithm(config, env.spec)
    optimizer = build_optimizers(config, algorithm)["representations"]
    episodes, generator, history = played(env, algorithm, episodes=3000), seeded(), []
    for update in range(1500):
        batch = Episodes.join(episodes[update % 62 * 16 :][:16])
        losses = algorithm.representation_losses(batch, generator)
        optimizer.zero_grad()
        sum(loss.weight * loss.mean for loss in losses.values()).backward()
        optimizer.step()
        history.append(losses["diffusion"].mean.item())
    return algorithm, torch.tensor(history), Episodes.join(episodes[1000:])


def test_its_loss_falls(pretrained):
    history = pretrained[1]
    assert history[0] > 19  # guessing no noise at all scores 20
    assert history[-100:].mean() < 2


def test_it_denoises_better_with_the_true_conditioning(pretrained):
    algorithm, _, batch = pretrained
    obs, action = batch.obs[batch.valid], batch.action[batch.valid]
    z, shuffle = algorithm.encoder()[action], torch.randperm(len(obs), generator=seeded())
    with torch.no_grad():
        true = algorithm.diffusion(z, obs, action, seeded())
        shuffled = algorithm.diffusion(z, obs[shuffle], action[shuffle], seeded())
    gain = (shuffled - true).mean(1)  # paired: both meet the same noise
    assert gain.mean() > 5 * gain.std() / len(gain) ** 0.5


def test_the_clusters_are_the_true_groups_of_actions(pretrained):
    algorithm = pretrained[0]
    algorithm.cluster(Progress(0, 0, 0, lambda count: pretrained[2]))
    assert algorithm.subtasks.describe()["clusters"] == ThreeEffects.GROUPS
