"""Runs an update as a CUDA graph: one launch in place of hundreds."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import torch
from torch import Tensor

Figures = dict[str, Tensor]


def bucket(rows: int) -> int:
    """The next of a few sizes, at most an eighth larger. A graph serves one size."""
    step = 1 << max(rows.bit_length() - 4, 3)
    return -(-rows // step) * step


class _Captured(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: Any
    outputs: Figures


class Graphs:
    """Calls a function on a named tuple of tensors: directly the first time, and then as a graph.

    The function must not read values back to the host, and may draw only from `generator`.
    """

    def __init__(self, device: torch.device, generator: torch.Generator) -> None:
        self._device, self._generator = device, generator
        self._stream = torch.cuda.Stream(device)
        # All graphs share one pool, which is safe as outputs are copied before the next replay.
        self._pool = torch.cuda.graph_pool_handle()
        self._graphs: dict[Hashable, _Captured | None] = {}

    def __call__(self, name: str, function: Callable[[Any], Figures], inputs: Any) -> Figures:
        key = (name, *(each.shape if isinstance(each, Tensor) else each for each in inputs))
        if key not in self._graphs:
            self._graphs[key] = None
            return self._warm_up(function, inputs)
        captured = self._graphs[key] = self._graphs[key] or self._capture(function, inputs)
        for static, fresh in zip(captured.inputs, inputs, strict=True):
            if isinstance(static, Tensor):
                static.copy_(fresh)
        captured.graph.replay()
        return {name: figure.clone() for name, figure in captured.outputs.items()}

    def _warm_up(self, function: Callable[[Any], Figures], inputs: Any) -> Figures:
        """Compiles kernels and creates the optimiser's state, neither of which a capture may do."""
        torch.cuda.synchronize(self._device)
        with torch.cuda.stream(self._stream):
            figures = function(inputs)
        torch.cuda.synchronize(self._device)
        return figures

    def _capture(self, function: Callable[[Any], Figures], inputs: Any) -> _Captured:
        static = inputs._make(each.clone() if isinstance(each, Tensor) else each for each in inputs)
        graph = torch.cuda.CUDAGraph()
        graph.register_generator_state(self._generator)
        with torch.cuda.graph(graph, pool=self._pool, stream=self._stream):
            return _Captured(graph, static, function(static))
