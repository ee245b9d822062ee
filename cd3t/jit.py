"""The project's numba settings."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba


@functools.cache
def _digest(folder: Path) -> str:
    sources = b"".join(path.read_bytes() for path in [Path(__file__), *sorted(folder.glob("*.py"))])
    return hashlib.sha256(sources).hexdigest()[:8]


def _compile(function: Callable, **options: Any) -> Any:
    # numba's cache notices edits to a function's own file, but not to the files of the functions
    # that it calls. The cache is filed under the name, so the name covers the whole folder.
    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename).parent)
    # No `fastmath`: with it, freshly compiled code and the same code from the cache round apart.
    return numba.njit(function, cache=True, nogil=True, error_model="numpy", **options)


def kernel(function: Callable) -> Any:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    return _compile(function)


def inline_kernel(function: Callable) -> Any:
    """A kernel that makes no arrays, and so is inlined without counting references to any.

    In small functions that take several arrays, the counting costs as much as the work.
    """
    return _compile(function, forceinline=True, _nrt=False)
