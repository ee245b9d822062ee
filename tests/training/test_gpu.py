"""The GPU path. Its batches and steps are tested on any machine, and its graphs only on a GPU."""

import copy

import pytest
import torch

from cd3t import kernels
from cd3t.algorithms.base import Progress
from cd3t.data.collector import Collector
from cd3t.data.device_replay import DeviceReplay
from cd3t.data.episodes import COLUMNS, Episodes, split
from cd3t.data.replay import Replay
from cd3t.kernels.graphs import bucket
from cd3t.training.build import build_optimizers
from cd3t.training.run import train
from cd3t.training.updates import ShardedUpdater, StaticUpdater
from tests.support.runs import SMOKE, built, configure, every_method

pytestmark = pytest.mark.gpu
needs_a_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
CPU = torch.device("cpu")


def blocks(env, policy, count):
    replay = Replay(100)
    for first in range(0, 4 * count, 4):
        replay.add(block := Collector(env, policy).collect(range(first, first + 4), 0.5)[0])
        yield block


def test_there_are_few_buckets_and_they_waste_little():
    assert all(rows <= bucket(rows) <= max(1.125 * rows, rows + 8) for rows in range(1, 20_000))
    assert len({bucket(rows) for rows in range(1000, 4000)}) <= 17


@pytest.mark.parametrize("most_bytes", [1, 100_000, 10**9])  # nothing fits, a few do, all do
def test_a_batch_is_the_same_from_the_device_and_from_the_host(most_bytes):
    env, algorithm = built("algo=vdn")
    replay, episodes = DeviceReplay(CPU, 10_000, most_bytes, longest=61), []
    for block in blocks(env, algorithm, 5):
        replay.add(block)
        episodes += split(block)
        for sample in (episodes[-3:], episodes[::-3]):
            found, expected = replay.batch(sample), Episodes.join(sample)
            assert torch.equal(found.lengths, expected.lengths)
            for field in COLUMNS:
                real, padding = getattr(found, field).tensor_split([len(expected.time)])
                assert torch.equal(real, getattr(expected, field))
                assert not padding.any()


def figures_of_updates(algorithm, method, device, static, graphs=False):
    """Three updates on one batch, so that a graph is warmed up, captured and replayed."""
    config, algorithm = configure(method, "experiment=smoke"), copy.deepcopy(algorithm)
    (block,) = blocks(built()[0], algorithm, 1)
    parts = algorithm.to(device).objectives(), build_optimizers(config, algorithm), config.learn
    if static:
        updater = StaticUpdater(*parts, DeviceReplay(device, 1000, 10**9, 61), graphs)
    else:
        updater = ShardedUpdater(*parts, device, threads=1)
    updater.prepare()
    updater.remember(block)
    return [
        {name: figure.item() for name, figure in step.items()}
        for seed in range(3)
        for objective in parts[0].values()
        for step in updater(objective, split(block), Progress(0, 300, seed, None))
    ]


@pytest.mark.parametrize(
    "method", ["algo=qmix", "ablation=no_diffusion", "algo=cds", "algo=gomarl"]
)
def test_padded_whole_batches_learn_as_shards_do(method):
    algorithm = built(method)[1]
    with kernels.using("plain"):
        found = figures_of_updates(algorithm, method, CPU, static=True)
    expected = figures_of_updates(algorithm, method, CPU, static=False)
    assert found == [pytest.approx(step, rel=5e-3) for step in expected]


@needs_a_gpu
@every_method
def test_graphs_and_triton_agree_with_plain_pytorch(method, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    algorithm, gpu = built(method, "experiment=smoke")[1], torch.device("cuda", 0)
    with kernels.using("plain"):
        expected = figures_of_updates(algorithm, method, gpu, static=True)
    found = figures_of_updates(algorithm, method, gpu, static=True, graphs=True)
    assert found == [pytest.approx(step, rel=1e-2, abs=1e-4) for step in expected]


@needs_a_gpu
@pytest.mark.parametrize("method", ["algo=cd3t", "algo=acorm"])
def test_a_run_moves_between_a_gpu_and_a_cpu(method, tmp_path):
    for steps, device in ((800, "cuda"), (1200, "cpu"), (1600, "cuda")):
        settings = (f"steps={steps}", f"device={device}", "checkpoint.keep_replay=true")
        assert train(configure(*SMOKE, method, *settings), tmp_path)["steps"] >= steps
