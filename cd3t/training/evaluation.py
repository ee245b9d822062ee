"""Scores a policy on episodes that neither training nor its tests have used."""

from pathlib import Path
from typing import Any

from cd3t.algorithms.base import Algorithm
from cd3t.config import EvaluateConfig, TaskConfig, TrainConfig
from cd3t.data.collector import Collector
from cd3t.data.policy import Policy, RandomPolicy
from cd3t.envs.base import EnvSpec
from cd3t.envs.starcraft.installation import FAMILIES
from cd3t.errors import UserError
from cd3t.seeding import Stream, derive
from cd3t.training.build import build_algorithm, build_device, build_env
from cd3t.training.folder import RunFolder, load_tensors
from cd3t.training.gradients import single_threaded_libraries


def evaluate(config: EvaluateConfig) -> dict[str, Any]:
    device = build_device(config.device)
    task: TaskConfig = config
    if config.run is not None:
        folder = RunFolder(Path(config.run))
        trained = folder.read_config()
        engine = trained.engine if config.engine == "auto" else config.engine
        task = trained.model_copy(update={"engine": engine, "workers": config.workers})
    elif config.policy == "trained":
        raise UserError("Give run=FOLDER, or policy=random or policy=heuristic.")
    if config.policy == "heuristic" and task.env.name not in FAMILIES:
        raise UserError(f"policy=heuristic is SMAC's script, which env={task.env.name} lacks.")

    script = {"heuristic": True} if config.policy == "heuristic" else {}
    with build_env(task, **script) as env, single_threaded_libraries():
        policy: Policy = RandomPolicy()
        if config.policy == "trained":
            policy = _load_algorithm(folder, trained, env.spec).to(device)
        seeds = [derive(config.seed, Stream.EVALUATION_EPISODE, i) for i in range(config.episodes)]
        scores = Collector(env, policy, device).score(seeds)
        labels = {"benchmark": env.benchmark, "task": env.task, "policy": config.policy}
    return {**labels, "episodes": config.episodes, **scores.means()}


def _load_algorithm(folder: RunFolder, config: TrainConfig, spec: EnvSpec) -> Algorithm:
    if not folder.policy.exists():
        raise UserError(f"{folder.path} has not saved a policy yet.")
    algorithm = build_algorithm(config, spec)
    try:
        algorithm.load_state_dict(load_tensors(folder.policy)["weights"])
    except RuntimeError as error:
        raise UserError(f"{folder.policy} does not fit {folder.config}: {error}") from error
    if algorithm.phase.random_play:
        print(f"Warning: this run stopped during {algorithm.phase.name}, so it plays at random.")
    return algorithm
