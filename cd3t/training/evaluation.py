"""Scores a policy on episodes that neither training nor its tests have used."""

from pathlib import Path
from typing import Any

from cd3t.config import EvaluateConfig, TaskConfig
from cd3t.data.collector import Collector
from cd3t.data.policy import Policy, RandomPolicy
from cd3t.envs.starcraft.installation import FAMILIES
from cd3t.errors import UserError
from cd3t.seeding import Stream, derive
from cd3t.training.build import build_env
from cd3t.training.folder import RunFolder
from cd3t.training.machine import single_threaded_libraries
from cd3t.training.trained import load_algorithm
from cd3t.training.watching import watch


def evaluate(config: EvaluateConfig) -> dict[str, Any]:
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
    if config.video and task.env.name == "lbf":
        task = task.model_copy(update={"engine": "builtin"})  # the same episodes, and it can draw

    script = {"heuristic": True} if config.policy == "heuristic" else {}
    with build_env(task, **script) as env, single_threaded_libraries():
        policy: Policy = RandomPolicy()
        if config.policy == "trained":
            policy = load_algorithm(folder, env.spec, config.checkpoint)
        seeds = [derive(config.seed, Stream.EVALUATION_EPISODE, i) for i in range(config.episodes)]
        labels = {"benchmark": env.benchmark, "task": env.task, "policy": config.policy}
        if config.video:  # first, as the real game's replay holds every episode since its launch
            from cd3t.analysis.replay import draw_episode

            out = Path(config.out or Path(config.run or ".", "replay"))
            out.mkdir(parents=True, exist_ok=True)
            draw_episode(watch(env, policy, seeds[0]), out)
            env.save_replay(out.resolve())
            print(f"The first episode is in {out}")
        scores = Collector(env, policy).score(seeds)
    return {**labels, "episodes": config.episodes, **scores.means()}
