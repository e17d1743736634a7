"""SIMD vectors: eight numbers that compiled code treats as one, to solve eight small problems at once.

The loops of one small factorisation are too short for a compiler to vectorise. Across
problems they need no loop at all.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 8


class _Lanes(types.Type):  # type: ignore[misc]
    """Numba's type for a vector of doubles."""


_LANES, _VECTOR = _Lanes("Lanes"), ir.VectorType(ir.DoubleType(), LANES)
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, kind: Any, arguments: Any) -> Any:
    array = context.make_array(kind)(context, builder, arguments[0])
    where = [arguments[1], arguments[2], context.get_constant(types.intp, 0)]
    first = cgutils.get_item_pointer(context, builder, kind, array, where)
    return builder.bitcast(first, _VECTOR.as_pointer())


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    number, vector = context.cast(builder, value, kind, types.float64), _VECTOR(ir.Undefined)
    for lane in range(LANES):
        vector = builder.insert_element(vector, number, ir.IntType(32)(lane))
    return vector


def _load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """`array[row, column, :]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, arguments), align=4)

    return _LANES(array, types.intp, types.intp), emit


def _store(_: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    """`array[row, column, :] = value`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[3], _address(context, builder, array, arguments), align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, types.intp, _LANES), emit


def _repeated(_: Any, number: Any) -> Any:
    """The same number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_lanes(context, builder, arguments[0], number)

    return _LANES(number), emit


def _root(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = f"llvm.sqrt.v{LANES}f64"
        sqrt = cgutils.get_or_insert_function(builder.module, ir.FunctionType(_VECTOR, [_VECTOR]), name)
        return builder.call(sqrt, arguments)

    return value(value), emit


def _if_above(_: Any, test: Any, floor: Any, value: Any) -> Any:
    """`value` where `test` is above `floor`, and elsewhere zero."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        above = builder.fcmp_ordered(">", arguments[0], arguments[1])
        return builder.select(above, arguments[2], _VECTOR([0.0] * LANES))

    return value(value, value, value), emit


load, store, repeated, root, if_above = map(intrinsic, (_load, _store, _repeated, _root, _if_above))


def _arithmetic(instruction: str) -> Any:
    """A function that joins lanes with lanes, or with a number. Python's operators are left as they are."""

    def typed(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            first = _as_lanes(context, builder, arguments[0], left)
            second = _as_lanes(context, builder, arguments[1], right)
            return getattr(builder, instruction)(first, second, flags=("contract",))

        return _LANES(left, right), emit

    return intrinsic(typed)


add, subtract, multiply, divide = map(_arithmetic, ("fadd", "fsub", "fmul", "fdiv"))
