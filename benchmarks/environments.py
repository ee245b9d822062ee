"""Steps a second of the simulator on one core, and of worker processes around a slow game."""

import time

import numpy as np

from cd3t.envs import make_env
from cd3t.envs.base import RUNNING, TIMED_OUT, Env, EnvSpec
from cd3t.envs.games import Frame, Game
from cd3t.envs.workers import WorkerGames

SLOW_SPEC = EnvSpec(5, 80, 120, 50, tuple("abcdefghijk"), ())  # the sizes of 2s3z


class SlowGame(Game):
    """Waits 10 ms a step, as for a game in another process."""

    def reset(self, seed: int) -> Frame:
        self.steps = 0
        self.frame = Frame(np.zeros((5, 80)), np.zeros(120), np.ones((5, 11)))
        return self.frame

    def step(self, actions: np.ndarray) -> Frame:
        time.sleep(0.01)
        self.steps += 1
        return self.frame._replace(status=RUNNING if self.steps < 50 else TIMED_OUT)

    def versions(self) -> dict[str, str]:
        return {"slow": "1"}


def stepping_rate(env: Env, episodes: int, rounds: int) -> float:
    """Time inside `step`, observations included, over whole random episodes. Round 0 warms up."""
    rng, steps, seconds = np.random.default_rng(0), 0, 0.0
    for number in range(rounds + 1):
        slots = np.arange(episodes)
        available = env.reset((number * episodes + slots).tolist()).available
        while len(slots):
            actions = (rng.random(available.shape) * available).argmax(-1)
            start = time.perf_counter()
            view, _, status = env.step(slots, actions)
            if number:
                steps, seconds = steps + len(slots), seconds + time.perf_counter() - start
            slots, available = slots[status == RUNNING], view.available[status == RUNNING]
    return steps / seconds


def main() -> None:
    for name in ("2s3z", "6h_vs_8z", "corridor", "2c_vs_64zg", "27m_vs_30m"):
        rate = stepping_rate(make_env("smac", name, engine="builtin"), episodes=256, rounds=8)
        print(f"smac-sim {name}, 256 episodes at once: {rate:,.0f} steps/s")
    for workers in (1, 16):
        with WorkerGames(SlowGame, SLOW_SPEC, "stand-in", "slow", workers, timeout=60) as env:
            print(
                f"10 ms stand-in, workers={workers}: {stepping_rate(env, workers, 4):,.0f} steps/s"
            )


if __name__ == "__main__":
    from environments import main  # workers must be able to import SlowGame, and not as __main__

    main()
