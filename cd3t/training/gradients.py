"""The gradient of one batch, computed in shards on several cores.

These networks are too small for a library to split one product well, so each thread takes whole
episodes through the whole network instead. The shards are fixed by the config and summed in order,
so the result is the same on any number of cores.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor, nn

from cd3t.algorithms.base import Losses
from cd3t.data.episodes import Columns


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
    def __init__(self, threads: int) -> None:
        self._pool = (
            ThreadPoolExecutor(threads - 1, initializer=torch.set_num_threads, initargs=(1,))
            if threads > 1
            else None
        )

    def __call__(
        self, forward: Callable[[int], Losses], shards: int, parameters: Sequence[nn.Parameter]
    ) -> dict[str, Tensor]:
        """Set the gradients of `parameters`, and return the mean of each loss term."""
        shard_losses = self._map(forward, range(shards))
        counts = {
            name: torch.stack([each[name].samples for each in shard_losses]).sum().clamp(min=1)
            for name in shard_losses[0]
        }
        scales = [loss.weight / counts[name] for name, loss in shard_losses[0].items()]

        def backward(losses: Losses) -> tuple[Tensor, ...]:
            return torch.autograd.grad([loss.total for loss in losses.values()], parameters, scales)

        gradients, *others = self._map(backward, shard_losses)
        for other in others:
            torch._foreach_add_(gradients, other)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient.contiguous()  # fused optimisers assume the parameter's layout
        return {
            name: torch.stack([each[name].total.detach() for each in shard_losses]).sum() / count
            for name, count in counts.items()
        }

    def _map[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """This thread takes the first item rather than wait."""
        if self._pool is None:
            return [function(item) for item in items]
        later = self._pool.map(function, items[1:])
        return [function(items[0]), *later]

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
