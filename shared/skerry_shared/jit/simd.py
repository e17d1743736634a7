"""Eight numbers that compiled code treats as one, so that eight small problems are solved side by side.

The loops of one small factorisation or transform are too short for a compiler to vectorise. Across
problems they need no loop at all.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 8


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Lanes({element})")

    @property
    def vector(self) -> Any:
        return ir.VectorType(ir.DoubleType() if self.element == types.float64 else ir.FloatType(), LANES)


register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _address(context: Any, builder: Any, kind: Any, arguments: Any) -> Any:
    array = context.make_array(kind)(context, builder, arguments[0])
    where = [arguments[1], arguments[2], context.get_constant(types.intp, 0)]
    first = cgutils.get_item_pointer(context, builder, kind, array, where)
    return builder.bitcast(first, _Lanes(kind.dtype).vector.as_pointer())


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, wanted: _Lanes) -> Any:
    if kind == wanted:
        return value
    number, vector = context.cast(builder, value, kind, wanted.element), wanted.vector(ir.Undefined)
    for lane in range(LANES):
        vector = builder.insert_element(vector, number, ir.IntType(32)(lane))
    return vector


def _load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """`array[row, column, :]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, arguments), align=4)

    return _Lanes(array.dtype)(array, types.intp, types.intp), emit


def _store(_: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    """`array[row, column, :] = value`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[3], _address(context, builder, array, arguments), align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, types.intp, _Lanes(array.dtype)), emit


def _repeated(_: Any, number: Any) -> Any:
    """The same number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_lanes(context, builder, arguments[0], number, signature.return_type)

    return _Lanes(types.float64)(number), emit


def _root(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = f"llvm.sqrt.v{LANES}f{value.element.bitwidth}"
        sqrt = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(value.vector, [value.vector]), name
        )
        return builder.call(sqrt, arguments)

    return value(value), emit


def _if_above(_: Any, test: Any, floor: Any, value: Any) -> Any:
    """`value` where `test` is above `floor`, and elsewhere zero."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        above = builder.fcmp_ordered(">", arguments[0], arguments[1])
        return builder.select(above, arguments[2], value.vector([0.0] * LANES))

    return value(value, value, value), emit


load, store, repeated, root, if_above = map(intrinsic, (_load, _store, _repeated, _root, _if_above))


def _teach(instruction: str, *operators: Any) -> None:
    """Let these operators join lanes with lanes, or with a number."""

    def typed(_: Any, left: Any, right: Any) -> Any:
        lanes = left if isinstance(left, _Lanes) else right

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            first = _as_lanes(context, builder, arguments[0], left, lanes)
            second = _as_lanes(context, builder, arguments[1], right, lanes)
            return getattr(builder, instruction)(first, second, flags=("contract",))

        return lanes(left, right), emit

    operation = intrinsic(typed)

    def chosen(left, right):  # type: ignore[no-untyped-def]  # Numba compares the two signatures
        has_lanes = isinstance(left, _Lanes) or isinstance(right, _Lanes)
        return (lambda left, right: operation(left, right)) if has_lanes else None

    for symbol in operators:
        overload(symbol)(chosen)


_teach("fadd", operator.add, operator.iadd)
_teach("fsub", operator.sub)
_teach("fmul", operator.mul)
_teach("fdiv", operator.truediv)
