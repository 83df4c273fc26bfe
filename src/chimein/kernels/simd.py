"""SIMD vectors: sixteen float32 numbers that a kernel treats as one value, held in registers.

The models' rows are 10 to 128 numbers long. On loops that short the compiler's own vectoriser spends
longer choosing a code path than computing. Each operation here has a NumPy body, which Python runs, and
plain LLVM vector instructions, which kernels run on any processor. `+ - * /` also apply to vectors.
"""

import operator
from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from chimein.kernels.arrays import Bytes, Floats

WIDTH = 16
DOT_WIDTH = 128
Vector = NDArray[Any]

_FRACTION_BITS, _EXPONENT_BIAS = 23, 127
_FRACTION_MASK = (1 << _FRACTION_BITS) - 1


def padded(rows: int, columns: int) -> Floats:
    """Zeros, with the columns rounded up to whole vectors, and each vector within one cache line."""
    columns = -(-columns // WIDTH) * WIDTH
    memory = np.zeros(rows * columns + WIDTH, np.float32)
    start = -memory.__array_interface__["data"][0] // memory.itemsize % WIDTH
    return memory[start : start + rows * columns].reshape(rows, columns)


def pad(table: Any) -> Floats:
    """A copy of a matrix, with zeros added to make whole vectors."""
    copy = padded(*table.shape)
    copy[:, : table.shape[1]] = table
    return copy


def load(table: Floats, row: int | np.integer, column: int) -> Vector:
    """Sixteen numbers of a C-contiguous table. Kernels check no bounds, and take no negative index."""
    return table[row, column : column + WIDTH].copy()


def load_bytes(table: Bytes, row: int | np.integer, column: int) -> Vector:
    """`load`, from a table of small whole numbers."""
    return table[row, column : column + WIDTH].astype(np.float32)


def dot(left: Bytes, i: int, right: Bytes, j: int, column: int) -> int:
    """The exact dot product of two rows, over `DOT_WIDTH` columns from `column`."""
    span = slice(column, column + DOT_WIDTH)
    return int(left[i, span].astype(np.int32) @ right[j, span])


def bit_count(bits: np.uint64) -> int:
    return int(bits).bit_count()


def store(table: Floats, row: int, column: int, vector: Vector) -> None:
    table[row, column : column + WIDTH] = vector


def repeat(number: float | np.floating) -> Vector:
    """One number in every place."""
    return np.full(WIDTH, number, np.float32)


def total(vector: Vector) -> float:
    """The float32 sum, taken by halves so that it rounds as it does in kernels."""
    while (half := len(vector) // 2) > 0:
        vector = vector[:half] + vector[half:]
    return cast(float, vector[0])


def largest(vector: Vector) -> float:
    return cast(float, vector.max())


def larger(left: Vector, right: Vector) -> Vector:
    return np.where(left > right, left, right)


def exponent(vector: Vector) -> Vector:
    """e, where a positive number is m·2^e with m in [1, 2)."""
    return ((vector.view(np.uint32) >> _FRACTION_BITS).astype(np.int32) - _EXPONENT_BIAS).astype(np.float32)


def mantissa(vector: Vector) -> Vector:
    """m, where a positive number is m·2^e with m in [1, 2)."""
    return (vector.view(np.int32) & _FRACTION_MASK | _EXPONENT_BIAS << _FRACTION_BITS).view(np.float32)


def two_to(vector: Vector) -> Vector:
    """2^e, for whole numbers e from -126 to 127."""
    return (vector.astype(np.int32) + _EXPONENT_BIAS << _FRACTION_BITS).view(np.float32)


Emit = Callable[..., Any]

_INT = ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(_INT, WIDTH)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(f"float32x{WIDTH}")


_VECTOR = _VectorType()
_TABLE = types.Array(types.float32, 2, "C", readonly=True)
_BYTE_TABLE = types.Array(types.int8, 2, "C", readonly=True)
_WRITABLE_TABLE = types.Array(types.float32, 2, "C")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _instructions(operation: Callable[..., Any], result: Any, *parameters: Any) -> Callable[[Emit], Emit]:
    """In kernels, replace `operation` by what the decorated function emits into its `builder`."""

    def typing(context: Any) -> Any:
        @wraps(operation)
        def result_type(*given: Any) -> Any:
            return result if all(map(context.can_convert, given, parameters)) else None

        return result_type

    def register(emit: Emit) -> Emit:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = (
                context.make_array(kind)(context, builder, value)
                if isinstance(kind, types.Array)
                else context.cast(builder, value, kind, parameter)
                for value, kind, parameter in zip(values, signature.args, parameters, strict=True)
            )
            return emit(builder, *operands)

        type_callable(operation)(typing)
        lower_builtin(operation, types.VarArg(types.Any))(lower)
        return emit

    return register


def _define_arithmetic(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda left, right: _VECTOR if left == right == _VECTOR else None)
    lower_builtin(operation, _VECTOR, _VECTOR)(
        lambda _, builder, __, values: getattr(builder, instruction)(*values, flags=["contract"])
    )


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_arithmetic(getattr(operator, _name), _instruction)
    _define_arithmetic(getattr(operator, "i" + _name), _instruction)


def _address(builder: Any, table: Any, row: Any, column: Any, kind: Any = _FLOATS) -> Any:
    start = builder.mul(row, builder.extract_value(table.shape, 1))
    return builder.bitcast(builder.gep(table.data, [builder.add(start, column)]), kind.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT, len(order)), order))


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while (count := vector.type.count) > 1:
        order = list(range(count))
        halves = order[: count // 2], order[count // 2 :]
        vector = combine(*(_shuffle(builder, vector, half) for half in halves))
    return builder.extract_element(vector, _INT(0))


@_instructions(load, _VECTOR, _TABLE, types.intp, types.intp)
def _load(builder: Any, table: Any, row: Any, column: Any) -> Any:
    return builder.load(_address(builder, table, row, column), align=4)


def _bytes_at(builder: Any, table: Any, row: Any, column: Any, count: int) -> Any:
    address = _address(builder, table, row, column, ir.VectorType(ir.IntType(8), count))
    return builder.sext(builder.load(address, align=1), ir.VectorType(_INT, count))


@_instructions(load_bytes, _VECTOR, _BYTE_TABLE, types.intp, types.intp)
def _load_bytes(builder: Any, table: Any, row: Any, column: Any) -> Any:
    return builder.sitofp(_bytes_at(builder, table, row, column, WIDTH), _FLOATS)


@_instructions(dot, types.int32, _BYTE_TABLE, types.intp, _BYTE_TABLE, types.intp, types.intp)
def _dot(builder: Any, left: Any, i: Any, right: Any, j: Any, column: Any) -> Any:
    products = builder.mul(*(_bytes_at(builder, *row, column, DOT_WIDTH) for row in ((left, i), (right, j))))
    kind, name = ir.FunctionType(_INT, [products.type]), f"llvm.vector.reduce.add.v{DOT_WIDTH}i32"
    return builder.call(builder.module.declare_intrinsic(name, fnty=kind), [products])


@_instructions(bit_count, types.int64, types.uint64)
def _bit_count(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@_instructions(store, types.none, _WRITABLE_TABLE, types.intp, types.intp, _VECTOR)
def _store(builder: Any, table: Any, row: Any, column: Any, vector: Any) -> None:
    builder.store(vector, _address(builder, table, row, column), align=4)


@_instructions(repeat, _VECTOR, types.float32)
def _repeat(builder: Any, number: Any) -> Any:
    return _shuffle(builder, builder.insert_element(_FLOATS(None), number, _INT(0)), [0] * WIDTH)


@_instructions(total, types.float32, _VECTOR)
def _total(builder: Any, vector: Any) -> Any:
    return _fold(builder, vector, builder.fadd)


@_instructions(larger, _VECTOR, _VECTOR, _VECTOR)
def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@_instructions(largest, types.float32, _VECTOR)
def _largest(builder: Any, vector: Any) -> Any:
    return _fold(builder, vector, lambda left, right: _larger(builder, left, right))


@_instructions(exponent, _VECTOR, _VECTOR)
def _exponent(builder: Any, vector: Any) -> Any:
    biased = builder.lshr(builder.bitcast(vector, _INTS), _INTS(_FRACTION_BITS))
    return builder.sitofp(builder.sub(biased, _INTS(_EXPONENT_BIAS)), _FLOATS)


@_instructions(mantissa, _VECTOR, _VECTOR)
def _mantissa(builder: Any, vector: Any) -> Any:
    fraction = builder.and_(builder.bitcast(vector, _INTS), _INTS(_FRACTION_MASK))
    return builder.bitcast(builder.or_(fraction, _INTS(_EXPONENT_BIAS << _FRACTION_BITS)), _FLOATS)


@_instructions(two_to, _VECTOR, _VECTOR)
def _two_to(builder: Any, vector: Any) -> Any:
    biased = builder.add(builder.fptosi(vector, _INTS), _INTS(_EXPONENT_BIAS))
    return builder.bitcast(builder.shl(biased, _INTS(_FRACTION_BITS)), _FLOATS)
