"""Integers of any width. They are held sign-extended: in int64 up to 64 bits, and as Python's own above that.

So the `i1` true is -1, and the `ui8` 255 is -1 too. An operation that takes its operands as unsigned says so.
"""

from typing import Any

import numpy as np

from testbench.values.types import Array

# The product of two numbers of this many bits, signed or not, still fits int64.
_WIDEST_IN_INT64 = 31
_INT64 = np.dtype(np.int64)


def wrap(numbers: Any, width: int) -> Array:
    """Keep the low `width` bits of integers of any kind, in the form in which that width is held."""
    is_int = isinstance(numbers, int)
    if not is_int and getattr(numbers, "dtype", None) is _INT64 and width <= 64:
        spare = 64 - width
        return (numbers << spare) >> spare if spare else numbers  # type: ignore[no-any-return]
    half = 1 << (width - 1)
    wrapped = ((numbers if is_int else np.asarray(numbers).astype(object)) + half) % (2 * half) - half
    # NumPy computes faster with its scalars than with arrays that have no dimensions.
    return np.int64(wrapped) if width <= 64 else np.asarray(wrapped, object)  # type: ignore[return-value]


def exact(held: Any, width: int, *, unsigned: bool = False) -> Any:
    """The numbers that these integers stand for, in a form in which no single operation on them can overflow."""
    numbers = held
    if not getattr(held, "ndim", 0):
        numbers = int(held)
    elif width > _WIDEST_IN_INT64:
        numbers = held.astype(object)
    return numbers & ((1 << width) - 1) if unsigned else numbers


def fits(number: int, width: int, *, unsigned: bool = False) -> bool:
    lowest = 0 if unsigned else -(1 << (width - 1))
    return lowest <= number < lowest + (1 << width)


def from_truth(truth: Any) -> Array:
    """The `i1` values of NumPy's booleans."""
    if type(truth) is np.bool_:
        return np.int64(-1 if truth else 0)  # type: ignore[return-value]
    return -np.asarray(truth, bool).astype(np.int64)
