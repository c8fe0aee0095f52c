"""Estimate which results of a user's function depend on poison, and their error bounds, by calling it again.

An element that changes when the function gets other operands depends on what was changed.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from testbench.interpret.data import ANYTHING, EITHER_ZERO, Data, Marks, format_of
from testbench.interpret.floats import widened
from testbench.interpret.own.converting import to_held
from testbench.interpret.rounding import LIBRARY_ULPS, distance_between
from testbench.ir.types import Type
from testbench.values.types import Array

# It takes an array for each operand that holds numbers, and gives one for each such result.
Function = Callable[[Sequence[Array]], list[Array]]

# Unknown elements are given these values in turn. Floats also get NaN, which a product with zero cannot hide.
_FILLS = (0, 1, -3)
_RANDOM_DIRECTIONS = 3
# A few directions find only a part of how far a result can move.
_MARGIN = 4


def from_unknown_operands(function: Function, operands: Sequence[Data], results: Sequence[Array]) -> list[Marks]:
    """For each result, marks on the elements that depend on a poison or an uninitialised one."""
    changed = _depending_on(function, operands, [operand.is_unknown for operand in operands], results)
    if any(operand.marks.uninitialised is not None for operand in operands):
        return [Marks(uninitialised=np.where(where, -1, 0)) for where in changed]
    return [Marks(poison=where) for where in changed]


def _depending_on(
    function: Function, operands: Sequence[Data], places: Sequence[Array], results: Sequence[Array]
) -> list[Array]:
    """For each result, which elements depend on those of the operands at these places."""
    changed = [np.zeros(result.shape, bool) for result in results]
    for fill in (*_FILLS, np.nan) if any(map(np.any, places)) else ():
        filled = [_filled(np.asarray(one.array), where, fill) for one, where in zip(operands, places, strict=True)]
        for where, distance in zip(changed, _distances(function(filled), results), strict=True):
            where |= distance > 0
    return changed


def _filled(array: Array, where: Array, fill: float) -> Array:
    if math.isnan(fill) and array.dtype.kind not in "fc":
        return array
    return np.where(where, np.asarray(fill).astype(array.dtype), array)


def from_rounding(
    function: Function, operands: list[Data], types: list[Type], results: list[Array], result_types: list[Type]
) -> list[Array]:
    """For each result, how far another order of the arithmetic, or the operands' own bounds, could move it."""
    centres = [widened(operand.array) for operand in operands]
    bounds = [np.where(operand.is_unknown, 0.0, operand.error_bounds) for operand in operands]
    are_open = _depending_on(function, operands, [bound == ANYTHING for bound in bounds], results)
    bounds = [np.where((bound > EITHER_ZERO) & (bound < ANYTHING), bound, 0.0) for bound in bounds]
    steps = [_one_ulp(centre, type_) for centre, type_ in zip(centres, types, strict=True)]

    def in_own_types(arrays: Sequence[Array]) -> list[Array]:
        pairs = zip(arrays, types, strict=True)
        return function([to_held(array, type_) if array.dtype.kind in "fc" else array for array, type_ in pairs])

    # The function takes only numbers of its operands' types, in which a smaller move than one ulp would be lost.
    bounds = [np.where(bound > 0, np.maximum(bound, step), 0.0) for bound, step in zip(bounds, steps, strict=True)]
    inherited = _sensitivity(in_own_types, centres, bounds, results, np.maximum)
    # Where the function jumps, as a comparison does, only one side moves. That is no matter of rounding.
    own = _sensitivity(in_own_types, centres, steps, results, np.minimum)
    of_magnitudes = function([np.abs(one.array) if one.array.dtype.kind == "f" else one.array for one in operands])
    largest = max((centre.size for centre in centres), default=1)
    errors = []
    for number, (result, type_) in enumerate(zip(results, result_types, strict=True)):
        if result.dtype.kind not in "fc":
            errors.append(np.where(are_open[number] | (inherited[number] > 0), ANYTHING, 0.0))
            continue
        # The errors of a sum grow with the root of the number of its terms.
        ulps = LIBRARY_ULPS + math.sqrt(largest / max(result.size, 1))
        # The sign of a zero counts, but a sum may start from either zero.
        is_rounded = (result != 0) | (largest > result.size)
        bound = _MARGIN * (inherited[number] + own[number]) + is_rounded * ulps * format_of(type_).step_at(result)
        bound = np.where(np.isfinite(result), bound, inherited[number])
        is_unbounded = are_open[number] | _may_overflow(of_magnitudes[number], result, centres)
        errors.append(np.where(is_unbounded, ANYTHING, bound))
    return errors


def _one_ulp(centre: Array, type_: Type) -> Array:
    if centre.dtype.kind not in "fc":
        return np.zeros(centre.shape)
    return np.where(np.isfinite(centre) & (centre != 0), format_of(type_).step_at(centre), 0.0)


def _may_overflow(of_magnitudes: Array, result: Array, centres: Sequence[Array]) -> Any:
    """Where finite operands could overflow in another order, as terms do that cancel in this one."""
    are_finite = all(np.all(np.isfinite(centre)) for centre in centres if centre.dtype.kind in "fc")
    return are_finite and of_magnitudes.shape == result.shape and np.isinf(of_magnitudes) & np.isfinite(result)


def _sensitivity(
    function: Function, centres: Sequence[Array], radii: Sequence[Array], results: Sequence[Array], either: Any
) -> list[Array]:
    """How far each result moves when the operands move by `radii`. `either` joins the moves in opposite directions."""
    farthest = [np.zeros(result.shape) for result in results]
    if not any(np.any(radius) for radius in radii):
        return farthest
    generator = np.random.default_rng(0)
    for attempt in range(1 + _RANDOM_DIRECTIONS):
        moves = [radius * (generator.choice([-1, 1], radius.shape) if attempt else 1) for radius in radii]
        sides = [_distances(function(_moved(centres, moves, sign)), results) for sign in (1, -1)]
        farthest = [np.maximum(far, either(*both)) for far, *both in zip(farthest, *sides, strict=True)]
    return farthest


def _moved(centres: Sequence[Array], moves: Sequence[Array], sign: int) -> list[Array]:
    pairs = zip(centres, moves, strict=True)
    return [np.where(move != 0, one + sign * move, one) if one.dtype.kind in "fc" else one for one, move in pairs]


def _distances(others: Sequence[Array], results: Sequence[Array]) -> list[Array]:
    return [
        distance_between(other, result) if other.shape == result.shape else np.full(result.shape, ANYTHING)
        for other, result in zip(others, results, strict=True)
    ]
