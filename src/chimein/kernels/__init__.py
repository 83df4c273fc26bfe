"""What every hot loop shares: how it is compiled, its array types, random numbers and a small hash table."""

from chimein.kernels.arrays import Bytes, Doubles, Flags, Floats, Ints, Longs, Records, record
from chimein.kernels.decorators import inlined, kernel, lending, step, vector_kernel
from chimein.kernels.lookup import EMPTY, claim, clear, contains, look_up, positions_in, slot_of
from chimein.kernels.streams import stream, uniform

__all__ = [
    "EMPTY",
    "Bytes",
    "Doubles",
    "Flags",
    "Floats",
    "Ints",
    "Longs",
    "Records",
    "claim",
    "clear",
    "contains",
    "inlined",
    "kernel",
    "lending",
    "look_up",
    "positions_in",
    "record",
    "slot_of",
    "step",
    "stream",
    "uniform",
    "vector_kernel",
]
