"""DT2GS (Tian et al., NeurIPS 2023): MAPPO over entities, with a subtask chosen at every step.

The actor reads an agent's observation, and the critic the state from that agent's place. Each has
a subtask encoder and a transformer of its own.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from cd3t.algorithms.base import Algorithm, Losses, Objective, Phase, mean_over
from cd3t.algorithms.td import TemporalDifference, value_of
from cd3t.data.episodes import Episodes
from cd3t.data.policy import Decision, Exploration, Memory, Situation
from cd3t.envs.base import EnvSpec
from cd3t.nets.entities import EntityRows, SubtaskEncoder, SubtaskTransformer
from cd3t.nets.layers import one_hot
from cd3t.nets.mixers import greedy
from cd3t.validation import Count, Fraction, NonNegative, Positive, checked

TINY = 1e-7  # keeps uniform noise away from 0 and 1
MOST_TOKENS = 40_000  # more go through the transformer in slices, which are recomputed backward


def gumbel(uniform: Tensor) -> Tensor:
    return -(-uniform.clamp(TINY, 1 - TINY).log()).log()


class Stream(NamedTuple):
    """What the actor or the critic needs of a chunk of one agent's steps."""

    entities: Tensor  # [chunks, steps, entities, features]
    previous_subtask: Tensor  # [chunks, steps]; -1 at an episode's start
    hidden: Tensor  # [chunks, latent], before the chunk's first step


class Chunks(NamedTuple):
    """Runs of consecutive steps of one agent, as [chunks, steps, ...]. They may span episodes."""

    seen: Tensor
    actor_previous: Tensor
    actor_hidden: Tensor
    known: Tensor
    critic_previous: Tensor
    critic_hidden: Tensor
    available: Tensor
    action: Tensor
    old_log_prob: Tensor
    old_value: Tensor
    advantage: Tensor
    acting: Tensor
    valid: Tensor
    value_target: Tensor


class Network(nn.Module):
    wanted: Tensor  # the entities whose features are read

    def __init__(
        self, features: int, wanted: list[int], subtasks: int, width: int, heads: int, latent: int
    ) -> None:
        super().__init__()
        self.subtasks = subtasks
        self.encoder = SubtaskEncoder(features, width, latent, subtasks)
        self.transformer = SubtaskTransformer(features, subtasks, width, heads)
        self.register_buffer("wanted", torch.tensor(wanted), persistent=False)

    def features(self, entities: Tensor, subtask: Tensor) -> Tensor:
        """[..., wanted entities, width]"""
        flat = entities.flatten(0, -3), subtask.flatten(0, -2)
        size = MOST_TOKENS // entities.shape[-2]
        if len(flat[0]) <= size:
            found = self.transformer(*flat, self.wanted)
        else:
            options: dict[str, Any] = {"use_reentrant": False, "preserve_rng_state": False}
            slices = zip(*(each.split(size) for each in flat), strict=True)
            found = torch.cat(
                [checkpoint(self.transformer, *each, self.wanted, **options) for each in slices]
            )
        return found.unflatten(0, subtask.shape[:-1])

    def replay(self, stream: Stream, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """The features of each step with freshly drawn subtasks, and the error of L_rec."""
        entities, previous, hidden = stream
        normal, uniform = (
            partial(sampler, generator=generator, device=entities.device)
            for sampler in (torch.randn, torch.rand)
        )
        mean, variance = self.encoder.beliefs(entities)
        decoded = self.encoder.decode(mean + variance.sqrt() * normal(mean.shape))
        cognition = self.encoder.cognition(mean, variance, normal(mean[:, :, 0].shape))
        states = []
        for now, before in zip(cognition.unbind(1), previous.unbind(1), strict=True):
            hidden = hidden * (before >= 0)[:, None]
            hidden = self.encoder.advance(now, one_hot(before, self.subtasks), hidden)
            states.append(hidden)
        noise = gumbel(uniform((*previous.shape, self.subtasks)))
        features = self.features(entities, self.encoder.subtask(torch.stack(states, 1), noise))
        return features, (decoded - entities).square().sum(-1).mean(-1)


class ReturnScale(nn.Module):
    """A running mean and variance of the returns. The critic predicts standard scores."""

    moments: Tensor  # running means of 1, x and x²

    def __init__(self, decay: float = 0.99999) -> None:
        super().__init__()
        self.decay = decay
        self.register_buffer("moments", torch.zeros(3))

    def update(self, returns: Tensor) -> None:
        found = torch.stack([returns.new_ones(()), returns.mean(), returns.square().mean()])
        self.moments.lerp_(found, 1 - self.decay)

    def forward(self) -> tuple[Tensor, Tensor]:
        """The mean and the standard deviation."""
        mean, square = self.moments[1:] / self.moments[0].clamp(min=1e-5)
        return mean, (square - mean**2).clamp(min=1e-2).sqrt()


class DT2GS(Algorithm):
    @checked
    def __init__(
        self,
        spec: EnvSpec,
        subtasks: Count,
        width: Count,
        heads: Count,
        latent_dim: Count,
        rollout_steps: Count,
        epochs: Count,
        minibatches: Count,
        chunk_length: Count,
        discount: Fraction,
        gae_lambda: Fraction,
        clip: Positive,
        entropy_weight: NonNegative,
        huber_delta: Positive,
        decay_steps: Count,
    ) -> None:
        super().__init__()
        self.rollout_steps, self.epochs, self.minibatches = rollout_steps, epochs, minibatches
        self.chunk_length, self.decay_steps = chunk_length, decay_steps
        self.clip, self.entropy_weight, self.huber_delta = clip, entropy_weight, huber_delta
        self.subtasks = self.unnamed_subtasks = subtasks
        self.latent_dim = latent_dim
        self.noise_width = latent_dim + subtasks + spec.n_actions
        self.lambda_returns = TemporalDifference(discount=discount, trace=gae_lambda)

        self.rows = rows = EntityRows(spec)
        seen, sizes = len(rows.seen_at), (subtasks, width, heads, latent_dim)
        self.actor = Network(rows.seen_dim, [0, *range(seen - rows.targets, seen)], *sizes)
        self.critic = Network(rows.known_dim, list(range(rows.known_at.shape[1])), *sizes)
        self.logits = nn.Linear(width, spec.n_actions - rows.targets)
        self.value = nn.Linear(width, 1)
        self.return_scale = ReturnScale()
        for part in self.modules():
            gain = 1.0 if part is self.value or isinstance(part, nn.GRUCell) else 0.01
            for name, parameter in part.named_parameters(recurse=False):
                if parameter.ndim == 2:
                    nn.init.orthogonal_(parameter, gain)
                elif "bias" in name:
                    nn.init.zeros_(parameter)

    def phases(self) -> list[Phase]:
        ppo = Objective(
            "ppo",
            [nn.ModuleList([self.actor, self.logits]), nn.ModuleList([self.critic, self.value])],
            self.ppo_losses,
            minibatches=self.epochs_of_chunks,
            # A rollout is learned from at the rate that held when it began.
            lr_scale=lambda progress: max(
                1 - progress.updates * (self.rollout_steps or 0) / self.decay_steps, 0
            ),
        )
        return [Phase("ppo", 0, [ppo])]

    def policy(self, features: Tensor, available: Tensor) -> Tensor:
        """Log-probabilities. The agent's row scores movement, and an enemy's an attack on it."""
        scores = self.logits(features)
        logits = torch.cat([scores[..., 0, :], scores[..., 1:, :].mean(-1)], -1)
        return torch.where(available, logits, -1e10).log_softmax(-1)

    def act(self, situation: Situation, memory: Memory, exploration: Exploration) -> Decision:
        """The cognition is sampled in tests too. The subtask and the action then are not."""
        encoder, entities = self.actor.encoder, self.rows.seen(situation.obs)
        widths = [self.latent_dim, self.subtasks, situation.available.shape[-1]]
        for_cognition, for_subtask, for_action = exploration.noise.split(widths, -1)
        normal = torch.special.ndtri(for_cognition.clamp(TINY, 1 - TINY))
        before = memory.get("hidden", torch.zeros_like(normal))
        previous = memory.get("subtask", torch.zeros_like(for_subtask))
        hidden = encoder.advance(
            encoder.cognition(*encoder.beliefs(entities), normal), previous, before
        )
        sampling = float(not exploration.testing)
        subtask = encoder.subtask(hidden, sampling * gumbel(for_subtask))
        log_probs = self.policy(self.actor.features(entities, subtask), situation.available)
        action = greedy(log_probs + sampling * gumbel(for_action), situation.available)
        notes = torch.cat([value_of(log_probs, action)[..., None], before], -1)
        memory = {"hidden": hidden, "subtask": subtask}
        return Decision(action, log_probs, memory, subtask.argmax(-1), notes)

    def critique(
        self, known: Tensor, batch: Episodes, generator: torch.Generator
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The critic's pass over a rollout: its values, its subtasks and its state before each."""
        encoder, shape, device = self.critic.encoder, batch.action.shape, known.device
        normal = torch.randn(*shape, self.latent_dim, generator=generator, device=device)
        noise = gumbel(torch.rand(*shape, self.subtasks, generator=generator, device=device))
        before, subtask = torch.zeros_like(normal), torch.zeros_like(noise)
        after, value = torch.zeros_like(normal), known.new_zeros(shape)
        for time in range(batch.longest):
            rows = (batch.time == time).nonzero()[:, 0]
            cognition = encoder.cognition(*encoder.beliefs(known[rows]), normal[rows])
            before[rows] = after[rows - 1] * (time > 0)
            after[rows] = encoder.advance(cognition, subtask[rows - 1] * (time > 0), before[rows])
            subtask[rows] = encoder.subtask(after[rows], noise[rows])
            features = self.critic.features(known[rows], subtask[rows])
            value[rows] = self.value(features.mean(-2))[..., 0]
        return value, subtask.argmax(-1), before

    def chunks(self, batch: Episodes, generator: torch.Generator) -> Chunks:
        """With generalised advantages, and with returns that are not yet scaled."""
        known = self.rows.known(batch.state)
        value, critic_subtask, critic_hidden = self.critique(known, batch, generator)
        mean, deviation = self.return_scale()
        returns = self.lambda_returns.targets(value * deviation + mean, batch.timeline)
        advantage = returns - (value * deviation + mean)
        living = advantage[batch.acting]
        advantage = (advantage - living.mean()) / (living.std(correction=0) + 1e-5)

        def cut(rows: Tensor) -> Tensor:
            steps = rows[batch.valid]
            padding = steps.new_zeros(-len(steps) % self.chunk_length, *steps.shape[1:])
            chunks = torch.cat([steps, padding]).unflatten(0, (-1, self.chunk_length))
            return chunks.transpose(1, 2).flatten(0, 1)

        return Chunks(
            seen=cut(self.rows.seen(batch.obs)),
            actor_previous=cut(batch.preceding(batch.subtask, -1)),
            actor_hidden=cut(batch.notes[..., 1:])[:, 0],
            known=cut(known),
            critic_previous=cut(batch.preceding(critic_subtask, -1)),
            critic_hidden=cut(critic_hidden)[:, 0],
            available=cut(batch.available),
            action=cut(batch.action),
            old_log_prob=cut(batch.notes[..., 0]),
            old_value=cut(value),
            advantage=cut(advantage),
            acting=cut(batch.acting),
            valid=cut(torch.ones_like(batch.acting)),
            value_target=cut(returns),
        )

    def epochs_of_chunks(self, batch: Episodes, generator: torch.Generator) -> Iterator[Chunks]:
        with torch.no_grad():
            chunks = self.chunks(batch, generator)
        for _ in range(self.epochs):
            order = torch.randperm(len(chunks.valid), generator=generator, device=batch.obs.device)
            for part in order.tensor_split(min(self.minibatches, len(order))):
                minibatch = Chunks(*(each[part] for each in chunks))
                self.return_scale.update(minibatch.value_target[minibatch.valid])
                mean, deviation = self.return_scale()
                yield minibatch._replace(value_target=(minibatch.value_target - mean) / deviation)

    def ppo_losses(self, chunks: Chunks, generator: torch.Generator) -> Losses:
        """PPO's clipped losses (Schulman et al., 2017, Eq. 7 and 9), and each encoder's L_rec."""
        features, actor_errors = self.actor.replay(Stream(*chunks[:3]), generator)
        log_probs = self.policy(features, chunks.available)
        ratio = (value_of(log_probs, chunks.action) - chunks.old_log_prob).exp()
        clipped = ratio.clamp(1 - self.clip, 1 + self.clip)
        gain = torch.minimum(ratio * chunks.advantage, clipped * chunks.advantage)
        entropy = -(log_probs.exp() * log_probs).sum(-1)

        features, critic_errors = self.critic.replay(Stream(*chunks[3:6]), generator)
        value = self.value(features.mean(-2))[..., 0]
        held_back = chunks.old_value + (value - chunks.old_value).clamp(-self.clip, self.clip)
        errors = (
            F.huber_loss(each, chunks.value_target, reduction="none", delta=self.huber_delta)
            for each in (value, held_back)
        )
        return {
            "policy": mean_over(chunks.acting, -gain),
            "entropy": mean_over(chunks.acting, entropy, -self.entropy_weight),
            "value": mean_over(chunks.valid, torch.maximum(*errors)),
            "actor_reconstruction": mean_over(chunks.valid, actor_errors),
            "critic_reconstruction": mean_over(chunks.valid, critic_errors),
        }
