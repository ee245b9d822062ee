"""The project's numba settings."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba


@functools.cache
def _digest(folder: Path) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:8]


def kernel(function: Callable) -> Any:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    # numba's cache notices edits to a function's own file, but not to the files of the functions
    # that it calls. The cache is filed under the name, so the name covers the whole folder.
    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename).parent)
    return numba.njit(function, cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")
