"""Environments whose right answers are known."""

import numpy as np

from cd3t.envs.base import LOST, RUNNING, Env, EnvSpec, Step, View


def toy_spec(agents=2, actions=3, obs_dim=3, limit=4, movement=()):
    names = tuple(map(str, range(actions)))
    return EnvSpec(agents, obs_dim, agents * obs_dim, limit, names, tuple(movement))


class Toy(Env):
    benchmark = task = "toy"

    def view(self, obs, available=True):
        view = View.blank(self.spec, len(obs))
        view.obs[:], view.available[:] = obs, available
        view.state[:] = view.obs.reshape(len(obs), -1)
        return view


class Scripted(Toy):
    """Episode `seed` pays the rewards of `scripts[seed]`, then ends with its status."""

    spec = toy_spec()

    def __init__(self, scripts):
        self.scripts = scripts

    def reset(self, seeds):
        self.playing, self.time = [self.scripts[seed] for seed in seeds], 0
        return self.view(np.zeros((len(seeds), 2, 3)))

    def step(self, slots, actions):
        self.time += 1
        scripts = [self.playing[slot] for slot in slots]
        reward = [rewards[self.time - 1] for rewards, _ in scripts]
        status = [end if self.time == len(rewards) else RUNNING for rewards, end in scripts]
        view = self.view(np.full((len(slots), 2, 3), self.time))
        return Step(view, np.array(reward, float), np.array(status, np.int8))


class Game(Toy):
    """A tree of matrix games, which both agents see whole.

    `stages[name]` gives, for each pair of actions, the last reward or the name of the next stage.
    """

    def __init__(self, stages):
        self.stages, self.names = stages, list(stages)
        self.spec = toy_spec(actions=len(stages[self.names[0]]), obs_dim=len(stages))

    def reset(self, seeds):
        self.at = np.zeros(len(seeds), int)
        return self.show(self.at)

    def show(self, at):
        return self.view(np.eye(len(self.names))[at][:, None].repeat(2, 1))

    def step(self, slots, actions):
        reward, status = np.zeros(len(slots)), np.full(len(slots), RUNNING, np.int8)
        for i, (slot, (first, second)) in enumerate(zip(slots, actions, strict=True)):
            outcome = self.stages[self.names[self.at[slot]]][first][second]
            if isinstance(outcome, str):
                self.at[slot] = self.names.index(outcome)
            else:
                reward[i], status[i] = outcome, LOST
        return Step(self.show(self.at[slots]), reward, status)


class ThreeEffects(Toy):
    """Nine actions with three effects: action a lights lamp a % 3 in the next observation.

    Each step, a cue that both agents see rules out one effect's actions. So the observation says
    something about an agent's action, and so does its teammate's action.
    """

    GROUPS = [[0, 3, 6], [1, 4, 7], [2, 5, 8]]
    spec = toy_spec(actions=9, obs_dim=6, limit=8)

    def reset(self, seeds):
        self.cues = np.array([np.random.default_rng(seed).integers(3, size=9) for seed in seeds])
        self.time = 0
        return self.show(np.arange(len(seeds)), np.zeros((len(seeds), 2, 3)))

    def show(self, slots, lamps):
        cue = self.cues[slots, self.time][:, None].repeat(2, 1)
        obs = np.concatenate([np.eye(3)[cue], 3 * lamps], -1)
        return self.view(obs, np.arange(9) % 3 != cue[..., None])

    def step(self, slots, actions):
        self.time += 1
        status = np.full(len(slots), LOST if self.time == 8 else RUNNING, np.int8)
        return Step(self.show(slots, np.eye(3)[actions % 3]), np.zeros(len(slots)), status)
