"""One training run, from a config to a finished folder."""

from pathlib import Path
from typing import Any

from cd3t.algorithms.base import Algorithm
from cd3t.config import TrainConfig
from cd3t.envs import resolve_engine
from cd3t.envs.starcraft.scenario import read_scenario
from cd3t.errors import UserError
from cd3t.training.build import build_algorithm, build_device, build_env, build_optimizers
from cd3t.training.folder import RunFolder


def train(config: TrainConfig, path: Path) -> dict[str, Any]:
    """Start or continue the run in `path`, and return its summary.

    Everything that can refuse the config does so before the folder is written to.
    """
    folder = RunFolder(path)
    device = build_device(config.device)
    config = _settled(config, folder)
    with build_env(config) as env:
        algorithm = build_algorithm(config, env.spec).to(device)
        optimizers = build_optimizers(config, algorithm)
        with folder.claim(config):
            ablation = f" ({config.ablation.name})" if config.ablation.of else ""
            print(
                f"{config.algo.name}{ablation} on {env.benchmark} {env.task}, seed {config.seed}, "
                f"{config.steps:,} steps, {device}, in {path}",
                flush=True,
            )
            summary = folder.read_summary()
            if summary.get("status") == "finished" and summary["steps"] >= config.steps:
                print("This run has finished. Raise `steps` to continue it.")
                return summary
            if summary.get("status") == "finished" and not folder.state.exists():
                raise UserError(f"{path} cannot be continued, because {folder.state} is missing.")
            _warn_if_too_short(config, algorithm)
            from cd3t.training.fit import fit  # imports Lightning, which takes seconds

            fit(config, folder, env, algorithm, optimizers, device)
    return folder.read_summary()


def _settled(config: TrainConfig, folder: RunFolder) -> TrainConfig:
    """Fill in what depends on this machine, so that the stored config stands by itself."""
    if config.engine == "auto" and folder.config.exists():
        engine: str = folder.read_config().engine
    else:
        engine = resolve_engine(config.env.name, config.engine)
    env = config.env
    if isinstance(file := env.options.get("scenario"), str):
        env = env.model_copy(update={"scenario": read_scenario(Path(file)).model_dump(mode="json")})
    return config.model_copy(update={"engine": engine, "env": env})


def _warn_if_too_short(config: TrainConfig, algorithm: Algorithm) -> None:
    last = algorithm.phases()[-1]
    if config.steps <= last.starts_at:
        print(
            f"Warning: steps={config.steps} is too short to get past clustering, where "
            f"{last.name} begins (step {last.starts_at}), so no policy will be learned. "
            "Raise `steps` or lower `cluster_at`.",
            flush=True,
        )
