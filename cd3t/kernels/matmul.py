"""A product of thin float32 matrices, for use inside numba kernels.

Our matrices are a few dozen columns wide and already sit in cache. BLAS first copies both into a
layout made for large ones, which costs a third of its time here.
"""

import numpy as np

from cd3t.jit import inline_kernel, kernel
from cd3t.kernels.lanes import LANES, Lanes, load, multiply_add, store

HEIGHT = 6  # a tile of 6 x 16 sums fills 12 of AVX2's 16 registers


@inline_kernel
def _first(start: np.ndarray, row: int, column: int) -> Lanes:
    return load(start, row if len(start) > 1 else 0, column)


@kernel
def product_plus(a: np.ndarray, b: np.ndarray, start: np.ndarray, out: np.ndarray) -> None:
    """out = a @ b + start, where `start` is one row, or all rows, such as `out` itself.

    The rows of all but `a` are contiguous and a multiple of LANES wide.
    """
    last = len(out) - 1
    for column in range(0, out.shape[1], LANES):
        for r0 in range(0, len(out), HEIGHT):
            # A tile that hangs over the edge computes the last row several times.
            r1, r2, r3 = min(r0 + 1, last), min(r0 + 2, last), min(r0 + 3, last)
            r4, r5 = min(r0 + 4, last), min(r0 + 5, last)
            s0, s1 = _first(start, r0, column), _first(start, r1, column)
            s2, s3 = _first(start, r2, column), _first(start, r3, column)
            s4, s5 = _first(start, r4, column), _first(start, r5, column)
            for inner in range(len(b)):
                k, from_b = np.uintp(inner), load(b, inner, column)  # unsigned: no check for -1
                s0 = multiply_add((a[np.uintp(r0), k], from_b, s0))
                s1 = multiply_add((a[np.uintp(r1), k], from_b, s1))
                s2 = multiply_add((a[np.uintp(r2), k], from_b, s2))
                s3 = multiply_add((a[np.uintp(r3), k], from_b, s3))
                s4 = multiply_add((a[np.uintp(r4), k], from_b, s4))
                s5 = multiply_add((a[np.uintp(r5), k], from_b, s5))
            store(out, r0, column, s0)
            store(out, r1, column, s1)
            store(out, r2, column, s2)
            store(out, r3, column, s3)
            store(out, r4, column, s4)
            store(out, r5, column, s5)
