"""Wires a checked run into Lightning and sees it to its end."""

import logging
import sys
import warnings
from contextlib import closing

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.warnings import PossibleUserWarning

from cd3t.algorithms.base import Algorithm
from cd3t.config import TrainConfig
from cd3t.data.collector import Collector
from cd3t.data.datamodule import RolloutData
from cd3t.envs.base import Env
from cd3t.training.build import usable_cores
from cd3t.training.callbacks import Budget, Progress, Testing
from cd3t.training.checkpoints import AtomicCheckpointIO, Checkpoints
from cd3t.training.folder import RunFolder
from cd3t.training.gradients import ShardedGradients, single_threaded_libraries
from cd3t.training.module import Learner
from cd3t.training.record import Record
from cd3t.training.wandb_run import start_wandb


def fit(
    config: TrainConfig,
    folder: RunFolder,
    env: Env,
    algorithm: Algorithm,
    optimizers: list[torch.optim.Optimizer],
    device: torch.device,
) -> None:
    threads = usable_cores() if config.threads == "auto" else config.threads
    gradients = ShardedGradients(config.learn.shards, threads, device)
    learner = Learner(algorithm, optimizers, gradients, config)
    collector = Collector(env, algorithm, device, config.learn.bootstrap_timeouts)
    data = RolloutData(collector, learner.epsilon, config.learn, config.seed)
    labels = {"benchmark": env.benchmark, "task": env.task}
    record = Record(folder, learner, data, labels)
    checkpoints = Checkpoints(folder, algorithm, config.checkpoint.minutes)

    # Lightning's banners and hints concern data loaders and accelerators that we choose ourselves.
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    with closing(gradients), single_threaded_libraries(), warnings.catch_warnings():
        warnings.simplefilter("ignore", PossibleUserWarning)
        warnings.filterwarnings("ignore", module="pytorch_lightning.utilities._pytree")
        trainer = Trainer(
            accelerator=device.type,
            devices=1 if device.type == "cpu" else [device.index],
            max_epochs=-1,
            # With no limit, Lightning would collect each round before it learns from the last.
            limit_train_batches=sys.maxsize,
            # In this order, a checkpoint holds the test of its own round.
            callbacks=[
                Budget(data, config.steps),
                record,
                Testing(data, record, config),
                Progress(data, record, config.steps),
                checkpoints,
            ],
            # The plain environment keeps Lightning from requeueing SLURM jobs by itself.
            plugins=[AtomicCheckpointIO(), LightningEnvironment()],
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        record.mirror = start_wandb(config, folder.path, labels)
        status, details = "stopped", {}
        try:
            resume_from = folder.state.resolve() if folder.state.exists() else None
            trainer.fit(learner, datamodule=data, ckpt_path=resume_from)
            status = "finished" if data.steps >= config.steps else "stopped"
        except Exception as error:
            status, details = "failed", {"error": f"{type(error).__name__}: {error}"}
            raise
        finally:
            if record.started:
                record.summarise(status, **details)
            if record.mirror:
                record.mirror.finish(exit_code=int(status != "finished"))

    if checkpoints.stop_signal:
        print(f"Saved at step {data.steps:,}. The same config on {folder.path} continues the run.")
        raise SystemExit(128 + checkpoints.stop_signal)
