"""Random play on the simulator beside random play on the real game, as a Markdown table."""

from scipy import stats

from cd3t.data.collector import Collector
from cd3t.data.policy import RandomPolicy
from cd3t.envs import make_env
from cd3t.training.machine import single_threaded_libraries

EPISODES = 2000
# The first training episode of public PyMARL logs, which is played at random. docs/simulator.md
# credits them. Each entry is: episodes, mean return, its standard deviation, mean length.
REAL_GAME = {
    "8m": (71, 1.91, 0.52, 37.2),
    "5m_vs_6m": (42, 1.37, 0.41, 29.2),
    "2s3z": (54, 3.67, 0.89, 52.5),
    "3s5z": (47, 4.59, 0.82, 51.5),
    "3s5z_vs_3s6z": (11, 3.63, 0.66, 46.7),
    "3s_vs_5z": (5, 3.17, 0.57, 37.6),
    "2c_vs_64zg": (5, 10.19, 1.48, 33.0),
    "6h_vs_8z": (12, 5.14, 0.75, 23.5),
    "corridor": (5, 3.18, 0.64, 34.2),
    "MMM2": (12, 1.84, 0.31, 40.4),
}


def main() -> None:
    print("| Map | Real episodes | Real return | smac-sim return | Real length | smac-sim length |")
    print("|---|---|---|---|---|---|")
    for name, (count, real_return, deviation, real_length) in REAL_GAME.items():
        env = make_env("smac", name, engine="builtin")
        means = Collector(env, RandomPolicy()).score(range(EPISODES)).means()
        margin = max(0.1 * real_return, stats.t.ppf(0.995, count - 1) * deviation / count**0.5)
        return_mark = " **miss**" * bool(abs(means["return"] - real_return) > margin)
        length_mark = " **miss**" * (abs(means["length"] / real_length - 1) > 0.2)
        print(
            f"| {name} | {count} | {real_return:.2f} ± {margin:.2f} | "
            f"{means['return']:.2f}{return_mark} | "
            f"{real_length} | {means['length']:.1f}{length_mark} |"
        )


if __name__ == "__main__":
    with single_threaded_libraries():
        main()
