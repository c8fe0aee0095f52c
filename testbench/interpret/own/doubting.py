"""Finding the doubts of a function's results, when all that is known of the function is what it returns.

It is called again on other operands, and an element that then changes depends on what was changed.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from testbench.interpret.data import ANYTHING, EITHER_ZERO, Data, format_of
from testbench.interpret.own.converting import to_held
from testbench.interpret.rounding import LIBRARY_ULPS, distance_between, widened
from testbench.ir.types import Type
from testbench.values.types import Array

# It takes an array for each operand that holds numbers, and gives one for each such result.
Function = Callable[[Sequence[Array]], list[Array]]

# Unknown elements are given these values in turn. Floats also get NaN, which a product with zero cannot hide.
_FILLS = (0, 1, -3)
_RANDOM_DIRECTIONS = 3
# A few directions find only a part of how far a result can move.
_MARGIN = 4


def from_unknown_operands(function: Function, operands: Sequence[Data], results: Sequence[Array]) -> list[Any]:
    """For each result, the doubt of its elements that depend on a poison or an uninitialised one, or None."""
    lowest = min((float(np.min(operand.doubt)) for operand in operands if operand.doubt is not None), default=0.0)
    if lowest >= 0:
        return [None] * len(results)
    changed = [np.zeros(result.shape, bool) for result in results]
    for fill in (*_FILLS, np.nan):
        filled = [_filled(operand, fill) for operand in operands]
        for marks, distance in zip(changed, _distances(function(filled), results), strict=True):
            marks |= distance > 0
    return [np.where(marks, lowest, 0.0) for marks in changed]


def _filled(operand: Data, fill: float) -> Array:
    array = np.asarray(operand.array)
    if math.isnan(fill) and array.dtype.kind not in "fc":
        return array
    return np.where(operand.doubts < 0, np.asarray(fill).astype(array.dtype), array)


def from_rounding(
    function: Function,
    operands: Sequence[Data],
    types: Sequence[Type],
    results: Sequence[Array],
    result_types: Sequence[Type],
) -> list[Array]:
    """For each result, how far another order of the arithmetic, or the operands' own bounds, could move it."""
    centres = [widened(operand.array) for operand in operands]
    bounds = [np.where(operand.doubts > EITHER_ZERO, operand.doubts, 0.0) for operand in operands]
    if any(np.any(bound == ANYTHING) for bound in bounds):
        unknown = [Data(one.array, np.where(one.doubts == ANYTHING, -1.0, 0.0)) for one in operands]
        open_ = [np.where(doubt < 0, ANYTHING, 0.0) for doubt in from_unknown_operands(function, unknown, results)]
        bounds = [np.where(bound == ANYTHING, 0.0, bound) for bound in bounds]
    else:
        open_ = [np.zeros(result.shape) for result in results]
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
    doubts = []
    for number, (result, type_) in enumerate(zip(results, result_types, strict=True)):
        if result.dtype.kind not in "fc":
            doubts.append(np.maximum(open_[number], np.where(inherited[number] > 0, ANYTHING, 0.0)))
            continue
        # The errors of a sum grow with the root of the number of its terms.
        ulps = LIBRARY_ULPS + math.sqrt(largest / max(result.size, 1))
        bound = _MARGIN * (inherited[number] + own[number]) + ulps * format_of(type_).step_at(result)
        bound = np.where(np.isfinite(result), bound, inherited[number])
        doubts.append(
            np.maximum(open_[number], np.where(_may_overflow(of_magnitudes[number], result, centres), ANYTHING, bound))
        )
    return doubts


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
