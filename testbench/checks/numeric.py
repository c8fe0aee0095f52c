"""The one judge of numbers, whether they were returned or printed."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from testbench.checks.standard import Standard, validate_tolerances
from testbench.checks.tolerance import EXACT, PRECISIONS, Precision, default_atol
from testbench.errors import UsageError
from testbench.ir.types import ScalarType
from testbench.values.elements import LARGEST_EXACT_FLOAT, exact_array
from testbench.values.scipy_matrices import stored_entries
from testbench.values.types import Array
from testbench.values.untyped import Untyped, is_sparse

# One array of indices for each dimension.
Places = tuple[Array, ...]
_LISTED_ELEMENTS = 6


@dataclass(frozen=True)
class Closeness:
    # For each element: zero if it agrees, and else its error.
    errors: Array
    rtol: float
    atols: Array


def judge(got: Array, want: Array, precision: Precision, standard: Standard, signless_bits: int = 0) -> Closeness:
    """Compare two flat arrays. With `signless_bits`, `got` may be read as signed or as unsigned integers that wide."""
    rtol = precision.rtol if standard.rtol is None else standard.rtol
    with np.errstate(all="ignore"):
        errors = _integer_errors(got, want, signless_bits) if precision is EXACT else _float_errors(got, want)
        magnitudes = np.abs(_as_double_precision(want))
        relative = rtol * np.where(np.isfinite(magnitudes), magnitudes, 0)
        atols = np.full(len(want), standard.atol or 0.0, float)
        # Finding the default takes a sort, which most results do not need.
        if standard.atol is None and np.any(errors > relative):
            atols = default_atol(magnitudes, precision, rtol)
        errors[np.isfinite(errors) & (errors <= atols + relative)] = 0
    if standard.signed_zeros and precision is not EXACT:
        errors[(errors == 0) & _are_opposite_zeros(got, want)] = sys.float_info.min
    return Closeness(errors, rtol, atols)


def compare(
    results: Sequence[Any],
    memrefs: Sequence[Any],
    expected: Sequence[object],
    rtol: float | None,
    atol: float | None,
    *,
    elements: Sequence[ScalarType] = (),
    parameters: Sequence[str] = (),
    signed_zeros: bool = False,
    labels: Sequence[str] = (),
) -> str | None:
    """Compare a call's values with the expected ones. Returns None if all are close, or else how they differ.

    `elements` has the element type of each result and then of each memref, where those are known, and
    `parameters` has the function's parameter types. `labels` names values that are not a call's.
    """
    validate_tolerances(rtol, atol)
    if not expected:
        raise UsageError("no expected value is given, so nothing would be checked")
    if len(expected) not in (len(results), len(results) + len(memrefs)):
        also = f" and {len(memrefs)} memref argument(s)" if memrefs else ""
        lacking = (
            f", so nothing is expected of returned value {len(expected) + 1}" if len(expected) < len(results) else ""
        )
        return f"{len(expected)} value(s) are expected, but there are {len(results)} result(s){also}{lacking}"
    labels = labels or value_labels(len(results), len(memrefs), parameters)
    standard = Standard(rtol, atol, signed_zeros)
    differences = []
    for number, (actual, wanted) in enumerate(zip([*results, *memrefs], expected, strict=False)):
        if difference := _difference(actual, wanted, standard, elements[number] if elements else None):
            differences.append(f"{labels[number]}: {difference}")
    return "\n".join(differences) or None


def value_labels(results: int, memrefs: int, parameters: Sequence[str]) -> list[str]:
    """The names by which every message and view calls a function's results, and then its memref arguments."""
    positions = [number for number, type_ in enumerate(parameters, start=1) if type_.startswith("memref<")]
    arguments = [f"argument {number}" for number in positions or range(1, memrefs + 1)]
    return [f"returned value {number}" for number in range(1, results + 1)] + arguments[:memrefs]


def wrong_places(actual: Any, expected: object, standard: Standard, element: ScalarType | None) -> Places | None:
    """The indices of the elements that `compare` finds wrong, or None for scalars and for shapes that differ."""
    wanted = _expected_array(expected, actual)
    if actual.shape != wanted.shape or not actual.shape:
        return None
    got, want, stored = _paired_elements(actual, wanted)
    return _indices_of(np.flatnonzero(_judge_by_dtype(got, want, standard, element).errors), stored, actual.shape)


def _judge_by_dtype(got: Array, want: Array, standard: Standard, element: ScalarType | None) -> Closeness:
    signless_bits = element.bits if element and element.bits and not element.signedness else 0
    return judge(got, want, PRECISIONS.get(got.dtype.name, EXACT), standard, signless_bits)


def _expected_array(wanted: Any, actual: Any) -> Any:
    """Convert an expected value to a dense or sparse array that can be compared with `actual`."""
    if isinstance(wanted, Untyped):
        wanted = (wanted.fitted if actual.ndim == wanted.matrix.ndim else wanted.dense)(actual.shape)
    if is_sparse(wanted):
        try:
            return stored_entries(wanted)
        except UsageError as complaint:
            raise UsageError(f"an expected value {complaint}") from None
    if np.ma.is_masked(wanted):
        raise UsageError("an expected value has masked elements; fill them first")
    if isinstance(wanted, np.ndarray) and wanted.dtype == "V2" and actual.dtype.name == "bfloat16":
        # A .npy file has no bfloat16, so such an array comes back from one as pairs of raw bytes.
        return wanted.view(actual.dtype)
    try:
        return exact_array(wanted)
    except ValueError:
        raise UsageError("an expected value has rows of different lengths") from None
    except TypeError:
        raise UsageError(f"an expected value must be a number or an array of numbers, not {wanted!r:.80}") from None


def _difference(actual: Any, expected: object, standard: Standard, element: ScalarType | None) -> str | None:
    wanted = _expected_array(expected, actual)
    if actual.shape != wanted.shape:
        return f"its shape is {actual.shape}, and {wanted.shape} is expected"
    got, want, stored = _paired_elements(actual, wanted)
    judgement = _judge_by_dtype(got, want, standard, element)
    wrong = np.count_nonzero(judgement.errors)
    if not wrong:
        return None
    worst = np.argmax(judgement.errors)

    def told(position: Any) -> str:
        index = tuple(map(int, _indices_of(position, stored, actual.shape)))
        return f"{index}: {_got_and_expected(got[position], want[position])}"

    tolerances = f"rtol={judgement.rtol:.3g}, atol={judgement.atols[worst]:.3g}"
    lines = [
        f"{wrong} of {math.prod(actual.shape)} elements differ ({tolerances}); the worst is at index {told(worst)}"
    ]
    if wrong > 1:
        lines += [f"  at {told(position)}" for position in np.flatnonzero(judgement.errors)[:_LISTED_ELEMENTS]]
    if wrong > _LISTED_ELEMENTS:
        lines.append(f"  and {wrong - _LISTED_ELEMENTS} more")
    return "\n".join(lines)


def _got_and_expected(got: Any, want: Any) -> str:
    """Show two numbers, with more digits if they look alike, as an f32 can look like the f64 that it is not."""
    if str(got).removesuffix(".0") == str(want).removesuffix(".0"):
        got, want = np.asarray(got).item(), np.asarray(want).item()
    return f"got {got!s}, expected {want!s}"


def _paired_elements(actual: Any, wanted: Any) -> tuple[Array, Array, Places | None]:
    """Flatten two values of one shape into arrays whose elements correspond.

    If both are sparse, the arrays hold only the places where either stores an entry, and the third result lists those
    places. Otherwise it is None.
    """
    if not (is_sparse(actual) and is_sparse(wanted)):
        got, want = (np.asarray(side.toarray() if is_sparse(side) else side).ravel() for side in (actual, wanted))
        return got, want, None
    ours, theirs = actual.tocoo(), wanted.tocoo()
    # Entries are matched by their coordinates, because flat indices overflow for a shape such as 5 by 2**62.
    coordinates = np.concatenate([np.stack(ours.coords), np.stack(theirs.coords)], axis=1)
    order = np.lexsort(coordinates[::-1])
    is_new = np.any(np.diff(coordinates[:, order], axis=1, prepend=-1) != 0, axis=0)
    slots = np.empty(len(order), np.intp)
    slots[order] = np.cumsum(is_new) - 1
    got, want = (np.zeros(np.count_nonzero(is_new), side.dtype) for side in (ours, theirs))
    np.add.at(got, slots[: len(ours.data)], ours.data)
    np.add.at(want, slots[len(ours.data) :], theirs.data)
    return got, want, tuple(coordinates[:, order[is_new]])


def _indices_of(positions: Any, stored: Places | None, shape: tuple[int, ...]) -> Places:
    """Convert positions in the flat arrays of `_paired_elements` to indices in the original shape."""
    return tuple(np.unravel_index(positions, shape) if stored is None else (axis[positions] for axis in stored))


def _as_double_precision(values: Array) -> Array:
    return values.astype(np.complex128 if values.dtype.kind == "c" else np.float64)


def _integer_errors(got: Array, want: Array, signless_bits: int) -> Array:
    """Each integer's distance from the expected number. With `signless_bits`, the nearer of its two readings counts."""
    errors = np.abs(_as_double_precision(got) - _as_double_precision(want))
    errors[np.isnan(errors)] = np.inf
    # Floats cannot tell large integers apart, so those are compared again as Python integers. So is a number that may
    # differ only in being read as signed or as unsigned.
    is_doubtful = np.abs(_as_double_precision(got)) >= LARGEST_EXACT_FLOAT
    if signless_bits:
        is_doubtful |= errors >= 2 ** (signless_bits - 1)
    is_doubtful &= np.isfinite(errors) & (_as_double_precision(want).imag == 0)
    span = 1 << signless_bits
    exact = []
    for number, wanted in zip(got[is_doubtful].tolist(), want[is_doubtful].tolist(), strict=True):
        if signless_bits:
            as_unsigned, as_signed = number % span, (number + span // 2) % span - span // 2
            readings = [as_unsigned, as_signed]
        else:
            readings = [number]
        whole = int(wanted.real)
        exact.append(min(abs(reading - whole - (wanted.real - whole)) for reading in readings))
    errors[is_doubtful] = exact
    return np.asarray(errors)


def _float_errors(got: Array, want: Array) -> Array:
    got, want = _as_double_precision(got), _as_double_precision(want)
    errors = np.abs(got - want)
    errors[np.isnan(errors)] = np.inf
    errors[_equal_or_both_nan(got.real, want.real) & _equal_or_both_nan(got.imag, want.imag)] = 0
    return np.asarray(errors)


def _equal_or_both_nan(got: Array, want: Array) -> Array:
    return np.asarray((got == want) | (np.isnan(got) & np.isnan(want)))


def _are_opposite_zeros(got: Array, want: Array) -> Array:
    got, want = _as_double_precision(got), _as_double_precision(want)
    real, imaginary = (
        (one == 0) & (other == 0) & (np.signbit(one) != np.signbit(other))
        for one, other in ((got.real, want.real), (got.imag, want.imag))
    )
    return np.asarray(real | imaginary)
