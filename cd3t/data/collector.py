"""Plays whole episodes side by side and records them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from cd3t.data.episodes import Columns
from cd3t.data.policy import Exploration, Memory, Policy, Situation
from cd3t.envs.base import CRASHED, RUNNING, TIMED_OUT, WON, Env, View
from cd3t.errors import Diverged
from cd3t.seeding import Stream, generator


class Scores(NamedTuple):
    """One entry an episode."""

    returns: np.ndarray
    lengths: np.ndarray
    won: np.ndarray

    def means(self) -> dict[str, float]:
        return {
            "return": float(self.returns.mean()),
            "win_rate": float(self.won.mean()),
            "length": float(self.lengths.mean()),
        }


class _Recording:
    """Rows as they arrive, step by step, each marked with the episode that it belongs to."""

    def __init__(self) -> None:
        self._chunks: list[Columns] = []
        self._owners: list[np.ndarray] = []

    def add(self, owners: np.ndarray, time: int, view: View, **fields: np.ndarray) -> None:
        self._owners.append(owners)
        self._chunks.append({**view._asdict(), **fields, "time": np.full(len(owners), time)})

    def drop(self, episodes: np.ndarray) -> None:
        self._owners = [np.where(np.isin(owners, episodes), -1, owners) for owners in self._owners]

    def by_episode(self) -> Columns:
        owners = np.concatenate(self._owners)
        order = np.argsort(owners, kind="stable")[np.count_nonzero(owners < 0) :]
        return {
            field: np.concatenate([chunk[field] for chunk in self._chunks])[order]
            for field in self._chunks[0]
        }


class Collector:
    def __init__(
        self, env: Env, policy: Policy, device: torch.device, bootstrap_timeouts: bool = False
    ) -> None:
        self.env, self.policy, self.device = env, policy, device
        self.bootstrap_timeouts = bootstrap_timeouts
        self.dropped = 0  # episodes lost to a crash of the environment, and played again

    def score(self, seeds: Sequence[int]) -> Scores:
        """Play one greedy episode for each seed."""
        return self._play(seeds, 0.0, None)

    def collect(self, seeds: Sequence[int], epsilon: float) -> tuple[Columns, Scores]:
        """Play and record one ε-greedy episode for each seed, in that order."""
        recording = _Recording()
        scores = self._play(seeds, epsilon, recording)
        return recording.by_episode(), scores

    def _play(self, seeds: Sequence[int], epsilon: float, recording: _Recording | None) -> Scores:
        count = len(seeds)
        scores = Scores(np.zeros(count), np.zeros(count, np.int64), np.zeros(count, bool))
        waiting = np.arange(count)
        while len(waiting):
            wave, waiting = waiting[: self.env.capacity], waiting[self.env.capacity :]
            crashed = self._play_wave(wave, [seeds[i] for i in wave], epsilon, scores, recording)
            if len(crashed):  # an environment that keeps crashing raises, so this loop ends
                self.dropped += len(crashed)
                scores.returns[crashed] = 0
                waiting = np.concatenate([crashed, waiting])
                if recording:
                    recording.drop(crashed)
        return scores

    @torch.inference_mode()
    def _play_wave(
        self,
        episodes: np.ndarray,
        seeds: list[int],
        epsilon: float,
        scores: Scores,
        recording: _Recording | None,
    ) -> np.ndarray:
        """Play `episodes` to their ends, fill in their scores, and return those that crashed."""
        streams = [generator(seed, Stream.EXPLORATION) for seed in seeds]
        view, slots, time = self.env.reset(seeds), np.arange(len(seeds)), 0
        action = np.full((len(seeds), self.env.spec.n_agents), -1)
        memory: Memory = {}
        crashed = np.zeros(len(seeds), bool)
        while len(slots):
            if time % _DRAW_AHEAD == 0:
                shape = (_DRAW_AHEAD, 2, self.env.spec.n_agents, 2)
                draws = np.stack([each.random(shape, np.float32) for each in streams], axis=2)
            obs, available, previous_action, *noise = (
                torch.from_numpy(array).to(self.device)
                for array in (
                    view.obs,
                    view.available,
                    action,
                    *draws[time % _DRAW_AHEAD][:, slots],
                )
            )
            situation = Situation(obs, available, previous_action, time)
            decision = self.policy.act(situation, memory, Exploration(epsilon, *noise))
            if not np.isfinite(decision.values.cpu().numpy()).all():
                raise Diverged("an action's value")
            action, subtask = decision.action.cpu().numpy(), decision.subtask.cpu().numpy()
            next_view, reward, status = self.env.step(slots, action)

            owners, ended = episodes[slots], status != RUNNING
            scores.returns[owners] += reward
            if recording:
                terminated = ended & (status != TIMED_OUT) if self.bootstrap_timeouts else ended
                recording.add(
                    owners, time, view, action=action, subtask=subtask, terminated=terminated,
                    reward=reward.astype(np.float32), valid=np.ones_like(ended),
                )  # fmt: skip
            view, memory, time = next_view, decision.memory, time + 1
            if not ended.any():
                continue

            scores.lengths[owners[ended]] = time
            scores.won[owners] = status == WON
            crashed[slots] = status == CRASHED
            if recording:
                never = ~ended[ended]
                recording.add(
                    owners[ended], time, _rows(view, ended), action=np.zeros_like(action[ended]),
                    subtask=subtask[ended], terminated=never, reward=never.astype(np.float32),
                    valid=never,
                )  # fmt: skip
            running = np.flatnonzero(~ended)
            view, slots, action = _rows(view, running), slots[running], action[running]
            memory = {name: tensor[running] for name, tensor in memory.items()}
        return episodes[crashed]


# Steps of exploration noise drawn at once. Each episode has a stream of its own, so that its
# course does not depend on which others run beside it.
_DRAW_AHEAD = 64


def _rows(view: View, which: np.ndarray) -> View:
    return View(*(part[which] for part in view))
