"""Sixteen float32 values that numba treats as one number, and keeps in vector registers.

LLVM vectorises loops by itself only behind checks for overlap and length, which cost more than the
work on rows as short as ours. Here the vectors are explicit, and LLVM fits them to the processor.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
type Lanes = Any

_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, arguments[0])
    first = cgutils.get_item_pointer(context, builder, kind, matrix, arguments[1:3])
    return builder.bitcast(first, _VECTOR.as_pointer())


def _load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + LANES]`. The row must be contiguous, and is not checked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _lanes(matrix, types.intp, types.intp), generate


def _store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return types.none(matrix, types.intp, types.intp, _lanes), generate


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _lane_by_lane(emit: Callable[..., Any]) -> Any:
    """An operation on lanes and plain numbers, where a number stands for sixteen of itself."""

    def signature(_: Any, operands: Any) -> Any:
        def generate(context: Any, builder: Any, __: Any, arguments: Any) -> Any:
            values = cgutils.unpack_tuple(builder, arguments[0])
            singles = (
                value if kind == _lanes else context.cast(builder, value, kind, types.float32)
                for value, kind in zip(values, operands, strict=True)
            )
            return emit(builder, *(_spread(builder, single) for single in singles))

        return _lanes(operands), generate

    return intrinsic(signature)


def _multiply_add(builder: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32")
    return builder.call(function, operands)


def _nonzeros(_: Any, lanes: Any) -> Any:
    """One bit for each lane that is not zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.fcmp_unordered("!=", arguments[0], _VECTOR(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))

    return types.uint64(_lanes), generate


def _of_bits(emit: Callable[..., Any]) -> Any:
    def signature(_: Any, bits: Any) -> Any:
        return types.uint64(types.uint64), lambda _, builder, __, given: emit(builder, *given)

    return intrinsic(signature)


nonzeros: Any = intrinsic(_nonzeros)
ones = _of_bits(lambda builder, bits: builder.ctpop(bits))
trailing_zeros = _of_bits(lambda builder, bits: builder.cttz(bits, cgutils.true_bit))
load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
# These take their operands as one tuple.
spread = _lane_by_lane(lambda builder, a: a)
multiply_add = _lane_by_lane(_multiply_add)  # a × b + c, rounded once where the processor can
# x if a > b, or else y; so y where either is NaN.
if_greater = _lane_by_lane(
    lambda builder, a, b, x, y: builder.select(builder.fcmp_ordered(">", a, b), x, y)
)


def _overload(symbol: Callable, instruction: str) -> None:
    operation = _lane_by_lane(lambda builder, a, b: getattr(builder, instruction)(a, b))

    @overload(symbol, jit_options={"forceinline": True})
    def _(a, b):  # type: ignore[no-untyped-def]  # numba matches this against the lambda's
        return (lambda a, b: operation((a, b))) if _lanes in (a, b) else None


_overload(operator.add, "fadd")
_overload(operator.sub, "fsub")
_overload(operator.mul, "fmul")
_overload(operator.truediv, "fdiv")
