"""Fast numerical routines that sit beneath the networks. Each has a plain PyTorch equivalent."""

from collections.abc import Iterator
from contextlib import contextmanager

fused = True


@contextmanager
def using(kernels: str) -> Iterator[None]:
    """Within this, all threads use the `fused` kernels, or `plain` PyTorch."""
    global fused
    before, fused = fused, kernels == "fused"
    try:
        yield
    finally:
        fused = before
