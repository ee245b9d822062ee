"""A product of small float32 matrices, for use inside numba kernels.

A recurrence multiplies matrices that already sit in cache, thousands of times. BLAS first copies
both into a layout made for large ones, which costs a third of its time here, and numba's binding
to it cannot add to its output.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from cd3t.jit import kernel

# A tile of 6 x 16 sums fills 12 of AVX2's 16 registers. LLVM fits the width to other processors.
LANES = 16


def _tile(_: Any, a: Any, b: Any, total: Any, row: Any, column: Any, height: Any) -> Any:
    """Add `a @ b` to the tile of `total` that starts at (row, column), keeping it in registers."""
    if not isinstance(height, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes, index = ir.VectorType(ir.FloatType(), LANES), context.get_value_type(types.intp)
        first_lane = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(lanes, [lanes] * 3), f"llvm.fmuladd.v{LANES}f32"
        )
        kinds = signature.args[:3]
        arrays = [context.make_array(kinds[i])(context, builder, arguments[i]) for i in range(3)]

        def address(which: int, *indices: Any) -> Any:
            return cgutils.get_item_pointer(context, builder, kinds[which], arrays[which], indices)

        def lanes_at(which: int, i: Any) -> Any:
            return builder.bitcast(address(which, i, arguments[4]), lanes.as_pointer())

        rows = [builder.add(arguments[3], index(i)) for i in range(height.literal_value)]
        sums = [
            cgutils.alloca_once_value(builder, builder.load(lanes_at(2, i), align=4)) for i in rows
        ]
        with cgutils.for_range(builder, builder.extract_value(arrays[1].shape, 0)) as loop:
            from_b = builder.load(lanes_at(1, loop.index), align=4)
            for i, running in zip(rows, sums, strict=True):
                from_a = builder.load(address(0, i, loop.index))
                spread = builder.insert_element(lanes(None), from_a, index(0))
                spread = builder.shuffle_vector(spread, spread, first_lane)
                updated = builder.call(multiply_add, [spread, from_b, builder.load(running)])
                builder.store(updated, running)
        for i, running in zip(rows, sums, strict=True):
            builder.store(builder.load(running), lanes_at(2, i), align=4)

    return types.none(a, b, total, types.intp, types.intp, height), generate


_add_tile: Any = intrinsic(prefer_literal=True)(_tile)


@kernel
def add_product(a: np.ndarray, b: np.ndarray, total: np.ndarray) -> None:
    """total += a @ b. The rows of `b` and `total` are contiguous, and a multiple of LANES wide."""
    for column in range(0, total.shape[1], LANES):
        row = 0
        while row + 6 <= len(total):
            _add_tile(a, b, total, row, column, 6)
            row += 6
        while row + 2 <= len(total):
            _add_tile(a, b, total, row, column, 2)
            row += 2
        if row < len(total):
            _add_tile(a, b, total, row, column, 1)
