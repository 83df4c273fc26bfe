"""Sixteen float32 numbers that a kernel treats as one value, held in vector registers.

The model's rows are 10 to 60 numbers long. On loops that short the compiler's own vectoriser spends
longer choosing a code path than computing. These few operations are plain LLVM vector instructions, so
they compile for any processor. They work inside kernels only, where `+ - * /` also apply to lanes.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_model, type_callable

from chimein.kernels import Floats

WIDTH = 16
Lanes = Any

_FLOATS, _INTS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)
_FRACTION_BITS, _EXPONENT_BIAS = 23, 127


def padded(rows: int, columns: int) -> Floats:
    """Zeros, with the columns rounded up to whole lanes, and each lane within one cache line."""
    columns = -(-columns // WIDTH) * WIDTH
    memory = np.zeros(rows * columns + WIDTH, np.float32)
    start = -memory.__array_interface__["data"][0] // memory.itemsize % WIDTH
    return memory[start : start + rows * columns].reshape(rows, columns)


def pad(table: Any) -> Floats:
    """A copy of a matrix, with zeros added to make whole lanes."""
    copy = padded(*table.shape)
    copy[:, : table.shape[1]] = table
    return copy


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _primitive(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make a function that emits instructions callable from kernels, which leave out its `builder`."""

    def register(emit: Callable[..., Any]) -> Callable[..., Any]:
        def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value) if kind is _TABLE else value
                for kind, value in zip(parameters, values, strict=True)
            ]
            return emit(builder, *values)

        typing = {"key": emit, "generic": lambda *_: signature(result, *parameters)}
        infer_global(emit, types.Function(type(emit.__name__, (AbstractTemplate,), typing)))
        lower_builtin(emit, *parameters)(lower)
        return emit

    return register


def _define_arithmetic(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda left, right: _LANES if left == right == _LANES else None)
    lower_builtin(operation, _LANES, _LANES)(
        lambda _, builder, __, values: getattr(builder, instruction)(*values, flags=["contract"])
    )


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_arithmetic(getattr(operator, _name), _instruction)
    _define_arithmetic(getattr(operator, "i" + _name), _instruction)

_TABLE = types.Array(types.float32, 2, "C")


def _address(builder: Any, table: Any, row: Any, column: Any) -> Any:
    start = builder.mul(row, builder.extract_value(table.shape, 1))
    return builder.bitcast(builder.gep(table.data, [builder.add(start, column)]), _FLOATS.as_pointer())


def _shuffle(builder: Any, lanes: Any, order: Any) -> Any:
    return builder.shuffle_vector(lanes, lanes, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order))


def _fold(builder: Any, lanes: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while (count := lanes.type.count) > 1:
        order = list(range(count))
        halves = order[: count // 2], order[count // 2 :]
        lanes = combine(*(_shuffle(builder, lanes, half) for half in halves))
    return builder.extract_element(lanes, cgutils.int32_t(0))


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@_primitive(_LANES, _TABLE, types.intp, types.intp)
def load(builder: Any, table: Any, row: Any, column: Any) -> Any:
    """`table[row, column : column + WIDTH]`, unchecked."""
    return builder.load(_address(builder, table, row, column), align=4)


@_primitive(types.none, _TABLE, types.intp, types.intp, _LANES)
def store(builder: Any, table: Any, row: Any, column: Any, lanes: Any) -> None:
    builder.store(lanes, _address(builder, table, row, column), align=4)


@_primitive(_LANES, types.float32)
def repeat(builder: Any, number: Any) -> Any:
    """One number in every lane."""
    return _shuffle(builder, builder.insert_element(_FLOATS(None), number, cgutils.int32_t(0)), [0] * WIDTH)


@_primitive(types.float32, _LANES)
def total(builder: Any, lanes: Any) -> Any:
    return _fold(builder, lanes, builder.fadd)


@_primitive(types.float32, _LANES)
def largest(builder: Any, lanes: Any) -> Any:
    return _fold(builder, lanes, lambda left, right: _larger(builder, left, right))


@_primitive(_LANES, _LANES, _LANES)
def larger(builder: Any, left: Any, right: Any) -> Any:
    return _larger(builder, left, right)


@_primitive(_LANES, _LANES)
def exponent(builder: Any, lanes: Any) -> Any:
    """e, where a positive number is m·2^e with m in [1, 2)."""
    biased = builder.lshr(builder.bitcast(lanes, _INTS), _INTS(_FRACTION_BITS))
    return builder.sitofp(builder.sub(biased, _INTS(_EXPONENT_BIAS)), _FLOATS)


@_primitive(_LANES, _LANES)
def mantissa(builder: Any, lanes: Any) -> Any:
    """m, where a positive number is m·2^e with m in [1, 2)."""
    fraction = builder.and_(builder.bitcast(lanes, _INTS), _INTS((1 << _FRACTION_BITS) - 1))
    return builder.bitcast(builder.or_(fraction, _INTS(_EXPONENT_BIAS << _FRACTION_BITS)), _FLOATS)


@_primitive(_LANES, _LANES)
def two_to(builder: Any, lanes: Any) -> Any:
    """2^e, for whole numbers e from -126 to 127."""
    biased = builder.add(builder.fptosi(lanes, _INTS), _INTS(_EXPONENT_BIAS))
    return builder.bitcast(builder.shl(biased, _INTS(_FRACTION_BITS)), _FLOATS)
