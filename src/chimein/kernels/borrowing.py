"""A Numba type for an array that the caller keeps alive, so that the callee need not count references.

Numba counts a reference, atomically, to every array of every tuple that a function is passed or takes
apart. With tuples of 25 arrays that costs more than a short function's own work.
"""

from typing import Any

from numba import types
from numba.extending import lower_cast, models, register_model


class BorrowedArray(types.Array):  # type: ignore[misc]
    """The same bits as the array. A slice of it is an ordinary array again."""

    def __init__(self, array: Any) -> None:
        super().__init__(
            array.dtype, array.ndim, array.layout, not array.mutable, f"borrowed {array}", array.aligned
        )


@register_model(BorrowedArray)
class _BorrowedArrayModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        members = [
            ("meminfo", types.voidptr),  # The one difference from an array: Numba sees no owner to count.
            ("parent", types.pyobject),
            ("nitems", types.intp),
            ("itemsize", types.intp),
            ("data", types.CPointer(kind.dtype)),
            ("shape", types.UniTuple(types.intp, kind.ndim)),
            ("strides", types.UniTuple(types.intp, kind.ndim)),
        ]
        super().__init__(manager, kind, members)


@lower_cast(BorrowedArray, types.Array)  # type: ignore[untyped-decorator]
def _as_array(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return value


def borrowed(kind: Any) -> Any:
    """`kind` with its arrays borrowed, however deep in tuples."""
    if type(kind) is types.Array:
        return BorrowedArray(kind)
    if isinstance(kind, types.BaseTuple):
        return types.BaseTuple.from_types(
            [borrowed(item) for item in kind], getattr(kind, "instance_class", None)
        )
    return kind


def converted(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    """Numba's cast, extended to borrowing. That changes no bits, but may make a tuple's items all alike."""
    if value.type == context.get_value_type(target):
        return value
    if not isinstance(source, types.BaseTuple):
        return context.cast(builder, value, source, target)
    items = [
        converted(context, builder, builder.extract_value(value, index), *kinds)
        for index, kinds in enumerate(zip(source, target, strict=True))
    ]
    return context.make_tuple(builder, target, items)


def borrows(kind: Any) -> bool:
    """Whether a value of `kind` may hold a borrowed array."""
    if isinstance(kind, types.Optional):
        return borrows(kind.type)
    return any(map(borrows, kind)) if isinstance(kind, types.BaseTuple) else isinstance(kind, BorrowedArray)
