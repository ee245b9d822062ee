"""Wires a checked run into Lightning and sees it to its end."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.warnings import PossibleUserWarning
from torch.optim import Optimizer

from cd3t import kernels
from cd3t.algorithms.base import Algorithm
from cd3t.cli import usable_cores
from cd3t.config import TrainConfig
from cd3t.data.collector import Collector
from cd3t.data.datamodule import RolloutData
from cd3t.data.device_replay import DeviceReplay
from cd3t.envs.base import Env
from cd3t.training.callbacks import Budget, ProgressLines, Testing
from cd3t.training.checkpoints import AtomicCheckpointIO, Checkpoints, StopSignals
from cd3t.training.folder import RunFolder
from cd3t.training.machine import keep_freed_memory, single_threaded_libraries
from cd3t.training.module import Learner
from cd3t.training.record import Record
from cd3t.training.updates import ShardedUpdater, StaticUpdater, Updater

REPLAY_SHARE = 0.25  # of the GPU's free memory, so that several runs fit on one card


def fit(
    config: TrainConfig,
    folder: RunFolder,
    env: Env,
    algorithm: Algorithm,
    optimizers: dict[str, Optimizer],
    device: torch.device,
) -> None:
    keep_freed_memory()
    updater = build_updater(config, env, algorithm, optimizers, device)
    learner = Learner(algorithm, updater, config)
    collector = Collector(env, learner.actor, config.learn.bootstrap_timeouts)
    data = RolloutData(
        collector, learner.epsilon, config.learn, config.seed, algorithm.rollout_steps
    )
    record, stop = Record(folder, learner, data), StopSignals()
    # In this order, a checkpoint holds the test of its own round.
    callbacks = [
        Budget(data, config.steps),
        record,
        Testing(data, record, config),
        ProgressLines(data, record, config.steps),
        Checkpoints(folder, data, stop, config),
    ]

    status, error = "stopped", None
    with closing(updater), _library_settings(config, device), stop.caught():
        try:
            resume_from = folder.state.resolve() if folder.state.exists() else None
            _trainer(device, callbacks).fit(learner, datamodule=data, ckpt_path=resume_from)
            status = "finished" if data.steps >= config.steps else "stopped"
            record.summarise(status)
        except BaseException as failure:
            if isinstance(failure, Exception):
                status, error = "failed", f"{type(failure).__name__}: {failure}"
            if record.started:
                with suppress(OSError):  # the disk may be what failed
                    record.summarise(status, error)
            raise
        finally:
            record.mirror.finish(status, error)

    if status == "finished" and not config.checkpoint.keep_replay:
        folder.state.unlink(missing_ok=True)
    if status == "stopped":
        print(f"Saved at step {data.steps:,}. The same config on {folder.path} continues the run.")
        stop.exit()


def build_updater(
    config: TrainConfig,
    env: Env,
    algorithm: Algorithm,
    optimizers: dict[str, Optimizer],
    device: torch.device,
) -> Updater:
    learn, objectives = config.learn, algorithm.objectives()
    if device.type == "cpu":
        threads = usable_cores() if config.threads == "auto" else config.threads
        return ShardedUpdater(objectives, optimizers, learn, device, min(threads, learn.shards))
    longest, room = env.spec.episode_limit + 1, REPLAY_SHARE * torch.cuda.mem_get_info(device)[0]
    replay = DeviceReplay(device, learn.buffer_size * longest, int(room), longest)
    return StaticUpdater(objectives, optimizers, learn, replay, graphs=config.kernels == "fused")


@contextmanager
def _library_settings(config: TrainConfig, device: torch.device) -> Iterator[None]:
    # Lightning's banners and hints concern data loaders and accelerators that we choose ourselves.
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    if device.type == "cuda":
        torch.backends.cudnn.allow_tf32 = False  # its GRU would otherwise keep ten bits
    with single_threaded_libraries(), kernels.using(config.kernels), warnings.catch_warnings():
        warnings.simplefilter("ignore", PossibleUserWarning)
        warnings.filterwarnings("ignore", module="pytorch_lightning.utilities._pytree")
        warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
        yield


def _trainer(device: torch.device, callbacks: list[Callback]) -> Trainer:
    return Trainer(
        accelerator=device.type,
        devices=1 if device.type == "cpu" else [device.index],
        max_epochs=-1,
        # With no limit, Lightning would collect each round before it learns from the last.
        limit_train_batches=sys.maxsize,
        callbacks=callbacks,
        # The plain environment keeps Lightning from requeueing SLURM jobs by itself.
        plugins=[AtomicCheckpointIO(), LightningEnvironment()],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
