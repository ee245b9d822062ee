"""The gradient of one batch, computed in shards on several cores.

These networks are too small for a library to split one product well, so each thread takes whole
episodes through the whole network instead. The shards are fixed by the config and summed in order,
so the result is the same on any number of cores.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from cd3t.algorithms.base import Losses, Phase
from cd3t.data.episodes import Columns, Episodes

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """Threads inside a product would fight the shards for cores, and could change its rounding."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(before)


def deal(episodes: Sequence[Columns], shards: int) -> list[list[Columns]]:
    """Split into at most `shards` parts with nearly equal numbers of rows."""
    parts: list[list[Columns]] = [[] for _ in range(min(shards, len(episodes)))]
    rows = [0] * len(parts)
    for episode in sorted(episodes, key=lambda each: -len(each["time"])):
        lightest = rows.index(min(rows))
        parts[lightest].append(episode)
        rows[lightest] += len(episode["time"])
    return parts


class ShardedGradients:
    def __init__(self, shards: int, threads: int, device: torch.device) -> None:
        self.shards = shards if device.type == "cpu" else 1
        self.device = device
        helpers = min(threads, self.shards) - 1
        self._pool = (
            ThreadPoolExecutor(helpers, initializer=torch.set_num_threads, initargs=(1,))
            if helpers
            else None
        )

    def __call__(self, phase: Phase, sample: Sequence[Columns], seed: int) -> dict[str, Tensor]:
        """Set the gradients of the phase's parameters, and return the mean of each loss term."""
        parameters, parts = phase.parameters(), deal(sample, self.shards)

        def forward(shard: int) -> Losses:
            generator = torch.Generator(self.device).manual_seed(seed + shard)
            return phase.losses(Episodes.join(parts[shard], self.device), generator)

        shard_losses = self._map(forward, range(len(parts)))
        counts = {
            name: sum(each[name].samples for each in shard_losses) for name in shard_losses[0]
        }

        def backward(losses: Losses) -> tuple[Tensor, ...]:
            totals = [loss.total for loss in losses.values()]
            scales = [torch.as_tensor(loss.weight / counts[name]) for name, loss in losses.items()]
            return torch.autograd.grad(totals, parameters, scales)

        gradients, *others = self._map(backward, shard_losses)
        for other in others:
            torch._foreach_add_(gradients, other)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient
        return {
            name: torch.stack([each[name].total.detach() for each in shard_losses]).sum() / count
            for name, count in counts.items()
        }

    def _map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """This thread takes the first item rather than wait."""
        if self._pool is None:
            return [function(item) for item in items]
        later = self._pool.map(function, items[1:])
        return [function(items[0]), *later]

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
