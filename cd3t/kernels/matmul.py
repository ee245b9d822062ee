"""A product of thin float32 matrices, for use inside numba kernels.

Our matrices are a few dozen columns wide and already sit in cache. BLAS first copies both into a
layout made for large ones, which costs a third of its time here.
"""

import numpy as np

from cd3t.jit import inline_kernel, kernel
from cd3t.kernels.lanes import (
    LANES,
    Lanes,
    load,
    multiply_add,
    nonzeros,
    ones,
    store,
    trailing_zeros,
)

HEIGHT = 6  # a tile of 6 x 16 sums fills 12 of AVX2's 16 registers
DENSE = 0.6  # with more nonzeros than this share, tiles are faster than skipping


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


@kernel
def sparse_product_plus(a: np.ndarray, b: np.ndarray, start: np.ndarray, out: np.ndarray) -> None:
    """The same to the last bit for a finite `b`, but skipping the zeros in the rows of `a`.

    Those must be contiguous. Half of an observation is zero, and half of what leaves a ReLU.
    """
    present, count = np.zeros((len(a), -(-len(b) // 64)), np.uint64), 0
    whole = len(b) - len(b) % LANES
    for row in range(len(a)):
        for k in range(0, whole, LANES):
            bits = nonzeros(load(a, row, k))
            present[row, k // 64] |= bits << np.uint64(k % 64)
            count += ones(bits)
        for k in range(whole, len(b)):
            present[row, k // 64] |= np.uint64(a[row, k] != 0) << np.uint64(k % 64)
    if out.shape[1] % (4 * LANES) or count > DENSE * len(a) * whole:
        product_plus(a, b, start, out)
        return
    for c0 in range(0, out.shape[1], 4 * LANES):
        c1, c2, c3 = c0 + LANES, c0 + 2 * LANES, c0 + 3 * LANES
        for row in range(len(a)):
            s0, s1 = _first(start, row, c0), _first(start, row, c1)
            s2, s3 = _first(start, row, c2), _first(start, row, c3)
            for word in range(present.shape[1]):
                left = present[row, word]
                while left:
                    k = np.uintp(64 * word) + trailing_zeros(left)
                    value, left = a[np.uintp(row), k], left & (left - np.uint64(1))
                    s0 = multiply_add((value, load(b, k, c0), s0))
                    s1 = multiply_add((value, load(b, k, c1), s1))
                    s2 = multiply_add((value, load(b, k, c2), s2))
                    s3 = multiply_add((value, load(b, k, c3), s3))
            store(out, row, c0, s0)
            store(out, row, c1, s1)
            store(out, row, c2, s2)
            store(out, row, c3, s3)
