"""Plays whole episodes side by side and records them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from cd3t.data.episodes import Columns
from cd3t.data.policy import Decision, Exploration, Memory, Policy, Situation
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

    def add_step(
        self,
        owners: np.ndarray,
        view: View,
        decision: Decision,
        reward: np.ndarray,
        terminated: np.ndarray,
    ) -> None:
        action, _, _, subtask, notes = decision
        self._owners.append(owners)
        self._chunks.append(
            {
                **view._asdict(),
                "action": action.numpy(),
                "subtask": np.zeros(action.shape, np.int64) if subtask is None else subtask.numpy(),
                "notes": np.empty((*action.shape, 0), np.float32)
                if notes is None
                else notes.numpy(),
                "reward": reward.astype(np.float32),
                "terminated": terminated,
                "valid": np.ones(len(owners), bool),
            }
        )

    def add_ends(self, ended: np.ndarray, view: View) -> None:
        """Close the episodes that `ended` in the last step, with what they showed after it."""
        step = self._chunks[-1]
        ends = {field: np.zeros_like(column[ended]) for field, column in step.items()}
        ends |= _rows(view, ended)._asdict() | {"subtask": step["subtask"][ended]}
        self._owners.append(self._owners[-1][ended])
        self._chunks.append(ends)

    def drop(self, episodes: np.ndarray) -> None:
        self._owners = [np.where(np.isin(owners, episodes), -1, owners) for owners in self._owners]

    def by_episode(self) -> Columns:
        owners = np.concatenate(self._owners)
        order = np.argsort(owners, kind="stable")[np.count_nonzero(owners < 0) :]
        columns = {
            field: np.concatenate([chunk[field] for chunk in self._chunks])[order]
            for field in self._chunks[0]
        }
        owners = owners[order]
        return columns | {"time": np.arange(len(owners)) - np.searchsorted(owners, owners)}


class Collector:
    """Acts on the host: a step's few rows would not repay a trip to a GPU."""

    def __init__(self, env: Env, policy: Policy, bootstrap_timeouts: bool = False) -> None:
        self.env, self.policy = env, policy
        self.bootstrap_timeouts = bootstrap_timeouts
        self.dropped = 0  # episodes lost to a crash of the environment, and played again

    def score(self, seeds: Sequence[int]) -> Scores:
        """Play one greedy episode for each seed."""
        return self._play(seeds, None, None)

    def collect(self, seeds: Sequence[int], epsilon: float | None) -> tuple[Columns, Scores]:
        """Play and record one episode for each seed, in order. Without an ε, as in a test."""
        recording = _Recording()
        scores = self._play(seeds, epsilon, recording)
        return recording.by_episode(), scores

    def _play(
        self, seeds: Sequence[int], epsilon: float | None, recording: _Recording | None
    ) -> Scores:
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
        epsilon: float | None,
        scores: Scores,
        recording: _Recording | None,
    ) -> np.ndarray:
        """Play `episodes` to their ends, fill in their scores, and return those that crashed."""
        noise = _noise(seeds, (self.env.spec.n_agents, self.policy.noise_width))
        view, slots, time = self.env.reset(seeds), np.arange(len(seeds)), 0
        action = np.full((len(seeds), self.env.spec.n_agents), -1)
        memory: Memory = {}
        crashed = np.zeros(len(seeds), bool)
        while len(slots):
            given = map(torch.from_numpy, (view.obs, view.available, action, next(noise)[slots]))
            obs, available, previous_action, draws = given
            decision = self.policy.act(
                Situation(obs, available, previous_action, time),
                memory,
                Exploration(epsilon or 0.0, draws, testing=epsilon is None),
            )
            if not np.isfinite(decision.values.numpy()).all():
                raise Diverged("an action's value")
            action = decision.action.numpy()
            next_view, reward, status = self.env.step(slots, action)

            owners, ended = episodes[slots], status != RUNNING
            scores.returns[owners] += reward
            if recording:
                terminated = ended & (status != TIMED_OUT) if self.bootstrap_timeouts else ended
                recording.add_step(owners, view, decision, reward, terminated)
            view, memory, time = next_view, decision.memory, time + 1
            if not ended.any():
                continue

            scores.lengths[owners[ended]] = time
            scores.won[owners] = status == WON
            crashed[slots] = status == CRASHED
            if recording:
                recording.add_ends(ended, view)
            running = np.flatnonzero(~ended)
            view, slots, action = _rows(view, running), slots[running], action[running]
            memory = {
                name: torch.from_numpy(part.numpy()[running]) for name, part in memory.items()
            }
        return episodes[crashed]


def _noise(seeds: Sequence[int], shape: tuple[int, int]) -> Iterator[np.ndarray]:
    """Each step's uniform draws, as [episodes, *shape].

    Each episode has a stream of its own, so its course does not depend on which others run too.
    """
    streams = [generator(seed, Stream.EXPLORATION) for seed in seeds]
    while True:
        yield from np.stack([each.random((64, *shape), np.float32) for each in streams], axis=1)


def _rows(view: View, which: np.ndarray) -> View:
    return View(*(part[which] for part in view))
