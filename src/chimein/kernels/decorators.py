"""How hot loops are compiled. Python can call any of them, and NUMBA_DISABLE_JIT=1 compiles none."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.extending import lower_builtin, overload, type_callable

from chimein.kernels.borrowing import borrowed, borrows, converted

Function = TypeVar("Function", bound=Callable[..., Any])

# An option that is left out would be inherited from whichever caller happened to be compiled first.
_OPTIONS = {"error_model": "numpy", "fastmath": False, "forceinline": False}


def kernel(function: Function) -> Function:
    """Compile on first call, keep the machine code on disk, and release the GIL."""
    return _for_python(function)


def vector_kernel(function: Function) -> Function:
    """A `kernel` whose sums may be reordered, so that they can use SIMD instructions."""
    return _for_python(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def step(function: Function) -> Function:
    """A `kernel` that other kernels call cheaply. It borrows their arrays, so it cannot return one."""
    return _for_both(function)


def inlined(function: Function) -> Function:
    """A `step` that is copied into its callers: passing its arrays would outweigh its work."""
    return _for_both(function, forceinline=True)


def lending(function: Function) -> Function:
    """An `inlined` step that may return a tuple with arrays that it was passed.

    Nothing keeps those alive, so they must be ones that Python passed in, not ones that a kernel made.
    """
    return _for_both(function, lends=True, forceinline=True)


def _for_python(function: Function, **options: object) -> Function:
    if not numba.config.DISABLE_JIT:
        return cast(Function, numba.njit(nogil=True, cache=True, **_OPTIONS | options)(function))

    @wraps(function)
    def interpreted(*arguments: Any, **keywords: Any) -> Any:
        return function(*map(_widened, arguments), **{name: _widened(one) for name, one in keywords.items()})

    return cast(Function, interpreted)


def _widened(value: Any) -> Any:
    """A number as compiled code has it. NumPy would narrow a Python number to the other operand's type."""
    if type(value) is int or isinstance(value, np.signedinteger):
        return np.int64(value)
    return np.float64(value) if type(value) is float else value


def _for_both(function: Function, lends: bool = False, **options: object) -> Function:
    """One name for two compilations, each made when first needed: for Python, and for other kernels."""
    entry = _for_python(function)

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        return entry(*arguments, **keywords)

    # An overload gets no entry from Python, which would take longer to compile than most bodies do.
    overload(function, jit_options=_OPTIONS | options, strict=False)(lambda *_: function)
    _forward(call, function, lends)
    return cast(Function, call)


def _forward(call: Callable[..., Any], function: Callable[..., Any], lends: bool) -> None:
    """Make `call` in a kernel run the overload of `function`, with the types that `_parameter` gives."""
    compiled: dict[tuple[Any, ...], tuple[Any, Any]] = {}

    @type_callable(call)  # type: ignore[untyped-decorator]
    def _(context: Any) -> Any:
        @wraps(function)
        def result_type(*arguments: Any, **keywords: Any) -> Any:
            parameters = tuple(map(_parameter, signature(function).bind(*arguments, **keywords).args))
            if parameters not in compiled:
                callee = context.resolve_value_type(function)
                compiled[parameters] = callee, context.resolve_function_type(callee, parameters, {})
            result = compiled[parameters][1].return_type
            if borrows(result) and not lends:
                raise numba.TypingError(f"{function.__name__} returns a borrowed array; make it a @kernel")
            return result

        return result_type

    @lower_builtin(call, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
    def _(context: Any, builder: Any, given: Any, values: Any) -> Any:
        callee, wanted = compiled[tuple(map(_parameter, given.args))]
        # A parameter that is left to its default has a type and no value.
        values = [
            converted(context, builder, *one) for one in zip(values, given.args, wanted.args, strict=False)
        ]
        values += [None] * (len(wanted.args) - len(values))
        return context.get_function(callee, wanted)(builder, values)


def _parameter(kind: Any) -> Any:
    """Signed integers become int64, or Numba would compile a callee again for each width and constant."""
    kind = types.unliteral(kind)
    return types.int64 if isinstance(kind, types.Integer) and kind.signed else borrowed(kind)
