"""Whether what the result did is allowed by what the source did."""

import itertools
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from testbench.checks.placement import PLACEMENT
from testbench.interpret.data import ANYTHING, EITHER_ZERO, Data, element_of, format_of, moved
from testbench.interpret.rounding import distance_between
from testbench.interpret.sparse import Entries, SparseValue, scattered
from testbench.ir.types import FloatType, Type
from testbench.refinement.behaviour import Behaviour
from testbench.refinement.inputs import Contents, as_dense
from testbench.refinement.showing import shown, shown_element
from testbench.refinement.subject import Subject
from testbench.values.types import Array

# On small positive numbers, a legal change of rounding makes a result's bound at most this many times the source's,
# plus this many ulps. A larger one comes from arithmetic that the source does not have.
_LARGEST_GROWTH_OF_A_BOUND = 4
_SPARE_ULPS = 64
# A difference that is more than this share of the values is no evidence that the result is right, whatever the bounds.
_LARGEST_SHARE_OF_ROUNDING = 1 / 16
_F64 = FloatType("f64")
# Six digits are printed, so two neighbouring numbers can print this far apart.
_PRINTED_PRECISION = 1e-5
_PRINTED_NUMBER = re.compile(r"(?<![\w.])(-?(?:\d+\.?\d*(?:e[-+]\d+)?|nan|inf))(?:±([\d.e+-]+|inf))?(?![\w.])")


class Allowance(NamedTuple):
    """What the result may get away with, beyond the bounds of the source's own floats."""

    signed_zeros: bool
    # Whether the result's floats carry bounds. If not, they are taken to have the source's.
    result_has_bounds: bool
    # Whether the input had only small positive numbers.
    is_tame: bool
    # If this is set, the bounds count only as far as they are small beside it, or beside the values themselves.
    scale_of_input: float | None = None


def difference(subject: Subject, source: Behaviour, result: Behaviour, allowance: Allowance) -> str | None:
    """Describe the first thing in which the result does not refine the source, or return None."""
    for number, pair in enumerate(zip([source, *source.later], [result, *result.later], strict=True), start=1):
        if found := _difference_in_a_call(subject, *pair, allowance):
            return found if number == 1 else f"in call {number} of several in a row, {found}"
    return printed_difference(source, result, allowance)


def printed_difference(source: Behaviour, result: Behaviour, allowance: Allowance) -> str | None:
    return _difference_in_text(source.printed, result.printed, allowance) or _unprinted_digits(
        source, result, allowance
    )


def _unprinted_digits(source: Behaviour, result: Behaviour, allowance: Allowance) -> str | None:
    """Compare the printed floats in the digits that their text leaves out."""
    if not (source.printed_floats and result.printed_floats):
        return None
    expected, got = (
        moved(lambda *arrays: np.concatenate(arrays), *side.printed_floats or ()) for side in (source, result)
    )
    if expected.shape != got.shape or not (wrong := _wrong_elements(_F64, expected, got, allowance)).any():
        return None
    first = int(np.argmax(wrong))
    return f"printed float {first + 1} is {got.array[first]}, and {expected.array[first]} in the source"


def _difference_in_a_call(subject: Subject, source: Behaviour, result: Behaviour, allowance: Allowance) -> str | None:
    if len(result.calls) < len(source.calls):
        name = source.calls[len(result.calls)].callee.name
        return f"the result does not make external call {len(result.calls) + 1}, to {name}"
    for what, type_, expected, got in observations(subject, source, result):
        if expected is None:
            continue
        if got is None:
            return f"the result frees {what}, and the source does not"
        if found := _contents_difference(type_, expected, got, allowance):
            return f"{what} {found}"
    return None


def observations(
    subject: Subject, source: Behaviour, result: Behaviour
) -> Iterator[tuple[str, Type, Contents | None, Contents | None]]:
    """Yield each value that can be seen: its name, its type, and its contents after the source and the result."""
    for number, (expected, got) in enumerate(zip(source.calls, result.calls, strict=True), start=1):
        for position, type_ in enumerate(expected.callee.signature.inputs):
            what = f"argument {position + 1} of external call {number}, to {expected.callee.name},"
            yield what, type_, expected.arguments[position], got.arguments[position]
        for name, seen in got.globals.items():
            what = f"the global @{name} at external call {number}, to {expected.callee.name},"
            yield what, subject.module.symbols[name].attribute("type"), expected.globals[name], seen
    signature = subject.function.function_type
    for number, type_ in enumerate(signature.results):
        yield f"returned value {number + 1}", type_, source.results[number], result.results[number]
    for position, contents in source.memrefs.items():
        yield f"argument {position + 1}", signature.inputs[position], contents, result.memrefs[position]
    for name, contents in result.globals.items():
        yield f"the global @{name}", subject.module.symbols[name].attribute("type"), source.globals[name], contents


def _contents_difference(type_: Type, in_source: Contents, in_result: Contents, allowance: Allowance) -> str | None:
    if in_source.shape != in_result.shape:
        return f"has the shape {list(in_result.shape)}, and {list(in_source.shape)} in the source"
    expected, got, places = paired(in_source, in_result)
    wrong = _wrong_elements(type_, expected, got, allowance)
    if not wrong.any():
        return None
    first = tuple(int(axis) for axis in np.argwhere(wrong)[0])
    values = f"is {shown_element(got[first], type_)}, and {shown_element(expected[first], type_)} in the source"
    if not first:
        return values
    place = list(first) if places is None else places[first].tolist()
    count = f"{np.count_nonzero(wrong)} of {math.prod(in_source.shape)} elements differ"
    return f"at {place} {values} ({count})\nsource: {shown(in_source, type_)}\nresult: {shown(in_result, type_)}"


def paired(one: Contents, other: Contents) -> tuple[Data, Data, Array | None]:
    """The elements to compare. For sparse tensors those are the ones that either stores, whose indices come third.

    Which zeros a sparse tensor stores is up to the compiler.
    """
    if not (isinstance(one, SparseValue) and isinstance(other, SparseValue)):
        return as_dense(one), as_dense(other), None
    sides = one.unique_entries, other.unique_entries
    stored = [np.stack(side.indices, axis=1) for side in sides]
    if np.array_equal(stored[0], stored[1]):
        return sides[0].values, sides[1].values, stored[0]
    places, slots = np.unique(np.concatenate(stored), axis=0, return_inverse=True)
    own_slots = np.split(slots.ravel(), [len(sides[0].indices[0])])
    expected, got = (
        scattered((len(places),), Entries((own,), side.values)) for own, side in zip(own_slots, sides, strict=True)
    )
    return expected, got, places


def _wrong_elements(type_: Type, expected: Data, got: Data, allowance: Allowance) -> Array:
    wanted, actual = np.asarray(expected.array), np.asarray(got.array)
    if got.is_exact and not wanted.dtype.hasobject and wanted.tobytes() == actual.tobytes():
        return np.zeros((), bool)
    with np.errstate(all="ignore"):
        bound = expected.error_bounds
        other_bound = got.error_bounds if allowance.result_has_bounds else bound
        # The result cannot give itself room. It can only show that rounding decides a comparison or a conversion.
        other_bound = np.where((bound > 0) | (other_bound == ANYTHING), other_bound, 0.0)
        if allowance.is_tame:
            other_bound = np.minimum(other_bound, _LARGEST_GROWTH_OF_A_BOUND * bound + _spare(type_, wanted))
        allowed = np.maximum(bound + other_bound, 0.0 if allowance.signed_zeros else EITHER_ZERO)
        if allowance.scale_of_input is not None:
            allowed = np.minimum(allowed, _small_beside(allowance.scale_of_input, largest_finite(wanted)))
        is_wrong = got.is_unknown | (distance_between(wanted, actual) > allowed)
    # Where the source gives poison or uninitialised contents, the result may give anything.
    return np.asarray(is_wrong & ~expected.is_unknown)


def largest_finite(numbers: Array) -> float:
    """The largest magnitude among the finite floats. Integers count as zero, since they are not rounded."""
    if numbers.dtype.kind not in "fc":
        return 0.0
    return float(np.max(np.abs(numbers), where=np.isfinite(numbers), initial=0.0))


def _small_beside(*magnitudes: float) -> float:
    return max(_LARGEST_SHARE_OF_ROUNDING * max(magnitudes), EITHER_ZERO)


def _spare(type_: Type, wanted: Array) -> Array | float:
    if wanted.dtype.kind not in "fc":
        return 0.0
    magnitude = np.where(np.isfinite(wanted), np.maximum(np.abs(wanted), 1.0), 1.0)
    return _SPARE_ULPS * format_of(element_of(type_)).step_at(magnitude)


def _difference_in_text(expected: str, got: str, allowance: Allowance) -> str | None:
    """Compare two outputs. Where rounding is tracked, an inexact number is followed by `±` and its bound."""
    if expected == got:
        return None
    if allowance.scale_of_input is not None:
        numbers = np.array([float(number) for number, _ in _PRINTED_NUMBER.findall(PLACEMENT.sub("", expected))])
        allowance = allowance._replace(scale_of_input=max(allowance.scale_of_input, largest_finite(numbers)))
    lines = itertools.zip_longest(*(PLACEMENT.sub("", text).splitlines() for text in (expected, got)))
    for number, (wanted, actual) in enumerate(lines, start=1):
        if wanted is None or actual is None or not _is_same_line(wanted, actual, allowance):
            texts = (
                "missing" if line is None else repr(re.sub("±[^ ,)\\]]*", "", line)[:300]) for line in (actual, wanted)
            )
            return "line {} of the output is {}, and {} in the source".format(number, *texts)
    return None


def _is_same_line(expected: str, got: str, allowance: Allowance) -> bool:
    wanted, actual = _PRINTED_NUMBER.split(expected), _PRINTED_NUMBER.split(got)
    if wanted[::3] != actual[::3]:
        return False
    for one, bound_text, other, other_bound_text in zip(
        wanted[1::3], wanted[2::3], actual[1::3], actual[2::3], strict=True
    ):
        bound = float(bound_text or 0)
        bound += float(other_bound_text or 0) if allowance.result_has_bounds else bound
        if allowance.scale_of_input is not None:
            bound = min(bound, _small_beside(allowance.scale_of_input))
        if one == other or (one.endswith("nan") and other.endswith("nan")) or bound == ANYTHING:
            continue
        if float(one) == float(other) == 0:
            if allowance.signed_zeros and not bound:
                return False
        elif bound <= 2 * EITHER_ZERO or not abs(float(one) - float(other)) <= bound + _PRINTED_PRECISION * abs(
            float(one)
        ):
            return False
    return True
