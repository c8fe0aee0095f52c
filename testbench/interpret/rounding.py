"""How far a legal change of rounding could move a float.

A run that tracks rounding gives each float a bound on its distance from what it would be if the operations that have
a liberty (see `liberties.py`) were done in real arithmetic. Two programs that differ only in the order of such sums, or
in which of their products they fuse, both lie within their bounds of that one number. Exact arithmetic adds nothing to
a bound, so where the inputs allow it no tolerance applies at all.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from testbench.interpret.data import ANYTHING, EITHER_ZERO, Data
from testbench.interpret.floats import Format, widened
from testbench.values.types import Array

# The bound for a function that libraries compute inexactly, such as `math.exp` or `complex.div`.
LIBRARY_ULPS = 8
# Two numbers of this many significant bits have a product that float64 holds.
_HALF_OF_FLOAT64 = 26


class Accuracy(NamedTuple):
    # How far a legal implementation may be from the rounded result. It is 0 if that is fixed to the last bit.
    ulps: float = 0
    # It takes the result and the operands in float64, and says where nothing was rounded, so `ulps` does not apply.
    # An operation that has this is fixed to the last bit too, unless it has a liberty.
    is_exact: Callable[..., Any] | None = None
    # Whether the function jumps or grows without limit near zero, where the ends of a bound tell nothing.
    has_pole: bool = False


TO_THE_BIT, AS_A_LIBRARY = Accuracy(), Accuracy(LIBRARY_ULPS)


def error_of(result: Array, operands: Sequence[Data], inherited: Array, format_: Format, accuracy: Accuracy) -> Any:
    """The error bound of a result: what it inherits from its operands, and what its own rounding adds."""
    wide, (ulps, is_exact, _) = [widened(operand.array) for operand in operands], accuracy
    allowed = ulps if is_exact is None else np.where(is_exact(widened(result), *wide), 0, ulps)
    # Other operands round in another way, even where these happen to need no rounding.
    allowed = np.where(inherited > EITHER_ZERO, max(ulps, 1), allowed)
    are_finite = functools.reduce(np.logical_and, (np.isfinite(one) for one in wide if one.dtype.kind in "fc"))
    # An overflow may not happen in another order, or in a fused operation.
    overflow = np.where(are_finite & (allowed > 0) & np.isinf(result), ANYTHING, 0.0)
    return inherited + np.where(np.isfinite(result), allowed * format_.step_at(result), overflow)


def spread(function: Callable[..., Any], operands: Sequence[Data], *, has_pole: bool = False) -> Array:
    """How far the function's result moves when its operands move to the ends of their error bounds."""
    centre = np.asarray(function(*(widened(operand.array) for operand in operands)))
    distance = np.zeros(centre.shape)
    if all(operand.marks.error is None for operand in operands):
        return distance
    for corner in itertools.product(*map(_ends, operands)):
        distance = np.maximum(distance, distance_between(np.asarray(function(*corner)), centre))
    for operand in operands:
        is_unbounded = (operand.error_bounds == ANYTHING) | (has_pole and may_be_zero(operand))
        distance = np.where(is_unbounded, ANYTHING, distance)
    return distance


def _ends(operand: Data) -> list[Array]:
    centre, bound = widened(operand.array), operand.marks.error
    if bound is None or centre.dtype.kind not in "fc":
        return [centre]
    radius = np.where(np.isfinite(bound) & (bound > EITHER_ZERO), bound, 0.0)
    directions = (1, -1, 1j, -1j) if centre.dtype.kind == "c" else (1, -1)
    ends = [np.where(radius > 0, centre + direction * radius, centre) for direction in directions]
    return [*ends, np.where((bound > 0) & (centre == 0), -centre, centre)]


def is_open(value: Data) -> Any:
    """Whether an element could have other bits."""
    return value.error_bounds > np.where(value.array == 0, 0.0, EITHER_ZERO)


def may_be_zero(value: Data) -> Any:
    """Whether rounding leaves it open that an element is zero."""
    return (value.error_bounds > EITHER_ZERO) & (value.error_bounds >= np.abs(value.array))


def may_meet(left: Data, right: Data, scale: float = 1) -> Any:
    """Whether two inexact numbers can be equal somewhere within `scale` times their bounds."""
    reach = left.error_bounds + right.error_bounds
    return (reach > 2 * EITHER_ZERO) & (np.abs(left.array - right.array) <= scale * reach)


def distance_between(one: Array, other: Array) -> Array:
    """The error bound that would let one number stand for the other. All NaNs are the same, and two zeros are not."""
    if one.dtype.kind == "c":
        return np.maximum(distance_between(one.real, other.real), distance_between(one.imag, other.imag))
    if one.dtype.kind != "f":
        return np.where(one == other, 0.0, ANYTHING)
    one, other = widened(one), widened(other)
    apart, have_one_sign = np.asarray(np.abs(one - other)), np.signbit(one) == np.signbit(other)
    if have_one_sign.all() and np.isfinite(apart).all():
        return apart
    apart = np.where(np.isfinite(one) & np.isfinite(other), apart, ANYTHING)
    by_sign = np.where(have_one_sign, 0.0, EITHER_ZERO)
    return np.where(np.isnan(one) & np.isnan(other), 0.0, np.where(one == other, by_sign, apart))


def is_exact_sum(total: Array, left: Array, right: Array) -> Any:
    # Taking the larger term from a rounded sum is exact, so one of the two tests shows what was lost.
    return (total - left == right) & (total - right == left)


def is_exact_difference(difference: Array, minuend: Array, subtrahend: Array) -> Any:
    return is_exact_sum(difference, minuend, -subtrahend)


def is_exact_product(product: Array, left: Array, right: Array) -> Any:
    return (product == left * right) & _is_short(left) & _is_short(right)


def is_exact_quotient(quotient: Array, dividend: Array, divisor: Array) -> Any:
    return is_exact_product(dividend, quotient, divisor) | (divisor == 0) | np.isinf(divisor)


def is_exact_root(root: Array, square: Array) -> Any:
    return is_exact_product(square, root, root)


def _is_short(numbers: Array) -> Any:
    scaled = np.ldexp(np.frexp(numbers)[0], _HALF_OF_FLOAT64)
    return scaled == np.rint(scaled)
