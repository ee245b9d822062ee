"""What this machine offers a run, and the process-wide settings that training needs."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
import torch
from threadpoolctl import threadpool_limits

from cd3t.errors import UserError

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3  # from glibc's malloc.h
_CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


def usable_memory() -> int:
    """In bytes: the machine's, or less where SLURM or a container sets a limit."""
    limits = [psutil.virtual_memory().total]
    if megabytes := int(os.environ.get("SLURM_MEM_PER_NODE", 0)):
        limits.append(megabytes << 20)
    if _CGROUP_LIMIT.exists() and (limit := _CGROUP_LIMIT.read_text().strip()).isdigit():
        limits.append(int(limit))
    return min(limits)


def find_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu":
        return torch.device("cpu")
    index, count = torch.device(name).index or 0, torch.cuda.device_count()
    if index >= count:
        raise UserError(
            f"device={name} needs a GPU, but PyTorch {torch.__version__} finds {count or 'none'}. "
            "Use device=cpu, or check the driver and that PyTorch is a CUDA build."
        )
    return torch.device("cuda", index)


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


def keep_freed_memory() -> None:
    """By default glibc hands large tensors back to the system, and each update faults them in."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)  # the most that it accepts
        mallopt(_M_TRIM_THRESHOLD, 512 << 20)
        mallopt(_M_TOP_PAD, 64 << 20)
