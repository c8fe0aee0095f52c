"""How far each element of a result may lie from its expected value. docs/checks.md has the rules and their limits.

A sum whose terms cancel comes out small, but has the rounding error of its neighbours, so an element borrows its
absolute tolerance from them. It must not borrow from values that have nothing to do with it, such as sentinels.
"""

from dataclasses import dataclass

import numpy as np

from testbench.values.types import Array


@dataclass(frozen=True)
class Precision:
    # Wide enough for a correct sum of a few thousand terms in another order (f32, f64), or for a few roundings.
    rtol: float
    # Values this many times smaller than the rest, or this unlikely to be so small by chance, are judged apart.
    odds: float
    # The distance between the type's smallest numbers. No result can be more accurate than that.
    smallest_step: float
    # What is left when terms cancel exactly, but for rounding, has at most this many significant bits. They must be far
    # fewer than the type has, or every number would look like such a residue.
    residue_bits: int = 8


EXACT = Precision(0.0, 1.0, 0.0)
SINGLE = Precision(3e-5, 1e3, 2.0**-149)
_DOUBLE = Precision(1e-11, 1e6, 2.0**-1074)
PRECISIONS = {
    "bfloat16": Precision(2e-2, 1e2, 2.0**-133, residue_bits=3),
    "float16": Precision(3e-3, 1e2, 2.0**-24, residue_bits=5),
    "float32": SINGLE,
    "complex64": SINGLE,
    "float64": _DOUBLE,
    "complex128": _DOUBLE,
}

# Real results are not spread quite evenly near zero, so small values may be this much more common than chance.
_UNEVENNESS = 10.0
# A group is taken for the results of sums if it has this many values, and some below this share of its median.
_FEWEST_SUMS, _LOW_TAIL = 16, 0.2
# Beside such a group, a value must be this much smaller still to be judged apart.
_BENEFIT_OF_DOUBT = 30.0
# Values of this size or more are taken for sentinels, unless they are spread like sums.
_HUGE = 1e4


def default_atol(magnitudes: Array, precision: Precision, rtol: float) -> Array:
    """One absolute tolerance for each of the expected `magnitudes`. A larger `rtol` does not widen it."""
    rtol = min(rtol, precision.rtol)
    if not rtol:
        return np.zeros(len(magnitudes))
    is_number = np.isfinite(magnitudes) & (magnitudes > 0)
    noise = rtol * _scale_for_zero(np.unique(magnitudes[is_number]))
    has_size = is_number & ~((magnitudes <= noise) & _is_residue(magnitudes, precision))
    # Each magnitude counts once, so that a sentinel gains no weight by filling most of an array.
    distinct, positions = np.unique(magnitudes[has_size], return_inverse=True)
    medians, lowest_group = np.empty(len(distinct)), distinct
    end = len(distinct)
    while end:
        start = _start_of_top_group(distinct[:end], precision.odds)
        lowest_group = distinct[start:end]
        medians[start:end] = _lower_median(distinct[:end])
        end = start
    scales = np.full(len(magnitudes), _scale_for_zero(lowest_group))
    scales[has_size] = medians[positions]
    return np.asarray(np.maximum(rtol * scales, np.nextafter(precision.smallest_step, 0)))


def _lower_median(ascending: Array) -> float:
    return float(ascending[(len(ascending) - 1) // 2])


def _start_of_top_group(ascending: Array, odds: float) -> int:
    """How many of the smallest magnitudes are too small to be sums like the median that happened to cancel."""
    count = (len(ascending) - 1) // 2
    below_median, next_larger = ascending[:count], ascending[1 : count + 1]
    # Sums are spread evenly near zero, so the one of rank k lies at about k / n of their scale. The fewer there are
    # below it, the further chance can take it from there.
    rank = np.arange(1, count + 1)
    benefit = _BENEFIT_OF_DOUBT if _are_spread_like_sums(ascending) else 1.0
    by_chance = benefit * np.maximum(odds ** (1 / rank), _UNEVENNESS)
    are_too_many = below_median < _lower_median(ascending) * (rank / len(ascending)) / by_chance
    stands_apart = below_median < next_larger / (benefit * odds)
    cuts = np.flatnonzero(are_too_many | stands_apart)
    return int(cuts[-1]) + 1 if len(cuts) else 0


def _are_spread_like_sums(ascending: Array) -> bool:
    """Whether the magnitudes are many and reach down towards zero. Sentinels are few, or all of one size."""
    tail = _LOW_TAIL * _lower_median(ascending)
    return len(ascending) >= _FEWEST_SUMS and bool(np.any((ascending < tail) & (ascending > _LOW_TAIL * tail)))


def _scale_for_zero(ascending: Array) -> float:
    """The scale that a group of magnitudes gives the tolerance of an expected zero, which has no size of its own."""
    if not len(ascending):
        return 0.0
    median = _lower_median(ascending)
    if _are_spread_like_sums(ascending):
        return median
    return min(median, 1.0) if median < _HUGE else 0.0


def _is_residue(magnitudes: Array, precision: Precision) -> Array:
    """For each magnitude, whether it looks like the rounding error that is left when terms cancel.

    Such an error is a few units in the last place of a larger number, so it has few significant bits. The test allows
    for printed numbers having only six digits.
    """
    units = np.frexp(magnitudes)[0] * 2**precision.residue_bits
    return np.asarray(np.abs(units - np.round(units)) <= 5e-6 * units)
