"""Comparing results with expected values."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from testbench.errors import UsageError
from testbench.values.types import Array
from testbench.values.untyped import Untyped, is_sparse

# Wide enough for a correct sum of a few thousand terms in another order (f32, f64), or for a few roundings.
DEFAULT_RTOL = {
    "bfloat16": 2e-2,
    "float16": 3e-3,
    "float32": 3e-5,
    "complex64": 3e-5,
    "float64": 1e-11,
    "complex128": 1e-11,
}


def validate_tolerances(rtol: object, atol: object) -> None:
    for name, value in (("rtol", rtol), ("atol", atol)):
        if value is not None and not (isinstance(value, numbers.Real) and math.isfinite(value) and not value < 0):
            raise UsageError(f"{name} must be a finite number of 0 or more, not {value!r}")


def compare(
    results: Sequence[Any],
    memrefs: Sequence[Any],
    expected: Sequence[object],
    rtol: float | None,
    atol: float | None,
) -> str | None:
    """None if every value is close to the expected one, else how they differ."""
    validate_tolerances(rtol, atol)
    if not expected:
        raise UsageError("no expected value is given, so nothing would be checked")
    if len(expected) not in (len(results), len(results) + len(memrefs)):
        also = f" and {len(memrefs)} memref argument(s)" if memrefs else ""
        return f"{len(expected)} value(s) are expected, but there are {len(results)} result(s){also}"
    labels = [f"result {n}" for n in range(len(results))] + [f"memref {n}" for n in range(len(memrefs))]
    differences = [
        f"{label}: {difference}"
        for label, actual, wanted in zip(labels, [*results, *memrefs], expected, strict=False)
        if (difference := _difference(actual, _expected_array(wanted, actual), rtol, atol))
    ]
    return "\n".join(differences) or None


def wrong_places(actual: Any, expected: object, rtol: float | None, atol: float | None) -> Array:
    """The flat indices at which `compare` finds a difference. There are none if the shapes differ."""
    wanted = _expected_array(expected, actual)
    if actual.shape != wanted.shape:
        return np.empty(0, np.intp)
    got, want, places = _aligned(actual, wanted)
    wrong = np.flatnonzero(_excess(got, want, *_tolerances(actual, want, rtol, atol)))
    return wrong if places is None else places[wrong]


def _tolerances(actual: Any, want: Array, rtol: float | None, atol: float | None) -> tuple[float, float]:
    default = DEFAULT_RTOL.get(actual.dtype.name, 0.0)
    rtol = default if rtol is None else rtol
    return rtol, min(rtol, default) * _typical_magnitude(want) if atol is None else atol


def _expected_array(wanted: Any, actual: Any) -> Any:
    if isinstance(wanted, Untyped):
        wanted = wanted.matrix if actual.ndim == 2 else wanted.dense(actual.ndim)
    if is_sparse(wanted):
        return wanted
    try:
        array = np.asarray(wanted)
    except ValueError:
        raise UsageError("an expected value has rows of different lengths") from None
    if array.dtype == "V2" and actual.dtype.name == "bfloat16":
        return array.view(actual.dtype)
    if array.dtype.kind not in "biufc" and array.dtype.name != "bfloat16":
        raise UsageError(f"an expected value must be a number or an array of numbers, not {wanted!r:.80}")
    return array


def _difference(actual: Any, wanted: Any, rtol: float | None, atol: float | None) -> str | None:
    if actual.shape != wanted.shape:
        return f"its shape is {actual.shape}, and {wanted.shape} is expected"
    got, want, places = _aligned(actual, wanted)
    rtol, atol = _tolerances(actual, want, rtol, atol)
    excess = _excess(got, want, rtol, atol)
    wrong = np.count_nonzero(excess)
    if not wrong:
        return None
    worst = int(np.argmax(excess))
    index = tuple(map(int, np.unravel_index(worst if places is None else places[worst], actual.shape)))
    return (
        f"{wrong} of {math.prod(actual.shape)} elements differ (rtol={rtol:.3g}, atol={atol:.3g}); "
        f"the worst is at index {index}: got {got[worst]!s}, expected {want[worst]!s}"
    )


def _aligned(actual: Any, wanted: Any) -> tuple[Array, Array, Array | None]:
    """Both as flat arrays. Two sparse ones give only the places where either stores an entry."""
    if not (is_sparse(actual) and is_sparse(wanted)):
        got, want = (np.asarray(side.toarray() if is_sparse(side) else side).ravel() for side in (actual, wanted))
        return got, want, None
    sides = [side.tocoo() for side in (actual, wanted)]
    stored = [np.ravel_multi_index(side.coords, side.shape) for side in sides]
    places = np.union1d(*stored)
    got, want = (np.zeros(len(places), side.dtype) for side in sides)
    for flat, side, own_places in zip((got, want), sides, stored, strict=True):
        np.add.at(flat, np.searchsorted(places, own_places), side.data)
    return got, want, places


def _typical_magnitude(values: Array) -> float:
    """The lower median of the nonzero magnitudes: a maximum would let one huge element hide other errors."""
    magnitudes = np.abs(_widened(values))
    magnitudes = magnitudes[np.isfinite(magnitudes) & (magnitudes > 0)]
    return float(np.quantile(magnitudes, 0.5, method="lower")) if magnitudes.size else 0.0


def _widened(values: Array) -> Array:
    return values.astype(np.complex128 if values.dtype.kind == "c" else np.float64)


def _excess(got: Array, want: Array, rtol: float, atol: float) -> Array:
    """Zero where an element is close enough, and else its error."""
    with np.errstate(all="ignore"):
        allowed = atol + rtol * np.abs(_widened(want))
        if got.dtype.kind in "biu" and want.dtype.kind in "biuf" and np.isfinite(want).all():
            # Python's integers, because float64 cannot tell large i64 values apart.
            error = np.abs(_widened(got) - _widened(want))
            large = np.abs(_widened(want)) >= 2**53
            error[large] = [abs(int(one) - int(other)) for one, other in zip(got[large], want[large], strict=True)]
            return np.where(error > allowed, error, 0)
        got, want = _widened(got), _widened(want)
        same = _same(got.real, want.real) & _same(got.imag, want.imag)
        error = np.abs(got - want)
        close = same | (np.isfinite(error) & (error <= allowed))
        return np.where(close, 0, np.where(np.isnan(error), np.inf, error))


def _same(got: Array, want: Array) -> Array:
    return np.asarray((got == want) | (np.isnan(got) & np.isnan(want)))
