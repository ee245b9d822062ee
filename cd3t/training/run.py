"""One training run, from a config to a finished folder."""

from pathlib import Path
from typing import Any

from cd3t.config import TrainConfig
from cd3t.envs import resolve_engine
from cd3t.envs.base import Env
from cd3t.envs.starcraft.scenario import read_scenario
from cd3t.errors import UserError
from cd3t.training.folder import RunFolder


def train(config: TrainConfig, path: Path) -> dict[str, Any]:
    """Start or continue the run in `path`, and return its summary.

    Everything that can refuse the config does so before the folder is written to.
    """
    folder = RunFolder(path)
    config = _settled(config, folder)
    folder.accept(config)
    if not _is_finished(folder, config):
        _train(config, folder)
    return folder.read_summary()


def _is_finished(folder: RunFolder, config: TrainConfig) -> bool:
    summary = folder.read_summary()
    if summary.get("status") != "finished":
        return False
    if summary["steps"] >= config.steps:
        print(f"{folder.path} has finished.")
        return True
    if not folder.state.exists():
        raise UserError(
            f"{folder.path} cannot be extended: a finished run drops its replay unless it had "
            f"checkpoint.keep_replay=true. init_from={folder.path} starts anew from its policy."
        )
    return False


def _train(config: TrainConfig, folder: RunFolder) -> None:
    # PyTorch and Lightning take seconds to import, which a finished or refused run is spared.
    from cd3t.training import build
    from cd3t.training.machine import find_device
    from cd3t.training.memory import check_memory
    from cd3t.training.tensor_files import load_weights

    device = find_device(config.device)
    with build.build_env(config) as env:
        _check_same_simulator(folder, env)
        algorithm = build.build_algorithm(config, env.spec)
        if config.init_from is not None and not folder.state.exists():
            load_weights(algorithm, RunFolder(Path(config.init_from)).policy)
        optimizers = build.build_optimizers(config, algorithm.to(device))
        check_memory(config, env, algorithm)
        with folder.claim(config):
            if _is_finished(folder, config):  # another process was quicker
                return
            ablation = f" ({config.ablation.name})" if config.ablation.of else ""
            print(
                f"{config.algo.name}{ablation} on {env.benchmark} {env.task}, seed {config.seed}, "
                f"{config.steps:,} steps, {device}, in {folder.path}",
                flush=True,
            )
            last = algorithm.phases()[-1]
            if algorithm.phase.name != last.name and config.steps <= last.starts_at:
                print(
                    f"Warning: steps={config.steps} is too short to get past clustering, where "
                    f"{last.name} begins (step {last.starts_at}). Raise `steps` or lower "
                    "`cluster_at`.",
                    flush=True,
                )
            from cd3t.training.fit import fit

            fit(config, folder, env, algorithm, optimizers, device)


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


def _check_same_simulator(folder: RunFolder, env: Env) -> None:
    stored = folder.read_summary().get("versions", {}).get("simulator")
    if stored and stored != (now := env.versions()["simulator"]):
        raise UserError(
            f"{folder.path} was trained on version {stored} of the simulator, and this is {now}. "
            f"init_from={folder.path} starts a new run from its policy."
        )
