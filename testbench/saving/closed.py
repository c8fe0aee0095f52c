"""Writing a call's arguments and results into the program, so that stock `mlir-runner` can repeat it."""

import contextlib
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from testbench.checks.placement import PLACEMENT
from testbench.errors import Halt, Status, UsageError
from testbench.ir.generic import parse_generic
from testbench.ir.types import ScalarType
from testbench.model.case import Case
from testbench.model.outcome import Outcome
from testbench.running.runner import reprinted, rerun
from testbench.saving.driver import END_OF_ENTRIES, Driver, dynamic_axes, element_type
from testbench.values.dense import checked_array
from testbench.values.elements import from_numbers
from testbench.values.encoding import storage_encoding
from testbench.values.sparse import encode_sparse
from testbench.values.types import Array, SparseTensor, Tensor, Type, has_encoding, parse_type
from testbench.values.untyped import Untyped, is_sparse

_MOST_ELEMENTS = 4096
_PRINTABLE = ("f32", "f64", "i1", "i8", "i16", "i32", "i64", "index")


@dataclass(frozen=True)
class Closed:
    """A job whose entry takes and returns nothing, because its arguments and results are in the program."""

    case: Case
    # What it must print, if that is known.
    wanted: str | None


class _Inexact(Exception):
    """A value that a constant or a printed number cannot stand for."""


class _Style(NamedTuple):
    # Whether a sparse argument is made from its buffers, and not converted from a dense one.
    assembles: bool
    # These are as for `Driver.printing_results`.
    lists_entries: bool
    signed_zeros: bool


def closed(outcome: Outcome) -> Closed | None:
    """The Outcome's job as a program that makes its own arguments and prints its results.

    Return None if no such program does just what the Outcome records: a driver can hide a fault, or meet another.
    """
    case, declared, right = outcome._case, outcome._probed.declared, _correct_outcome(outcome)
    if declared == ([], []):
        # FileCheck knows no tolerance, and would fail a job whose last digits are rightly not the reference's.
        is_only_close = right is not None and outcome.status is Status.OK and not _prints_the_same(outcome, right)
        return None if is_only_close else Closed(case, None if right is None else right.stdout)
    if declared is None or case.check is not None or case.has_tolerances:
        return None
    try:
        parameters, results = ([parse_type(text) for text in side] for side in declared)
    except Halt:
        return None
    if not all(map(_is_printable, (*parameters, *results))) or not (generic := reprinted(case, generic=True)):
        return None
    signed_zeros = case.reference is not None and case.expect is None and outcome._standard_between_runs.signed_zeros
    choices = (dict.fromkeys((False, any(map(has_encoding, side)))) for side in (parameters, results))
    for assembles, lists_entries in itertools.product(*choices):
        style = _Style(assembles, lists_entries, signed_zeros)
        with contextlib.suppress(_Inexact, UsageError, Halt, RecursionError):
            if form := _closed_if_faithful(outcome, generic, parameters, results, style):
                return form
    return None


def _is_printable(type_: Type) -> bool:
    return isinstance(type_, ScalarType | Tensor) and element_type(type_).text in _PRINTABLE


def _correct_outcome(outcome: Outcome) -> Outcome | None:
    """The run that shows the right behaviour: its reference run if it has one, or else this one if it is `ok`."""
    return outcome if outcome.status is Status.OK and outcome._baseline is None else outcome._baseline


def _prints_the_same(one: Outcome, other: Outcome) -> bool:
    return PLACEMENT.sub("", one.stdout) == PLACEMENT.sub("", other.stdout)


def _closed_if_faithful(
    outcome: Outcome, generic: str, parameters: Sequence[Type], results: Sequence[Type], style: _Style
) -> Closed | None:
    """Add a driver to the module and run it. Return that job if it ends as `outcome` did, and None if not."""
    case, right = outcome._case, _correct_outcome(outcome)
    expected = case.expect or (None if right is None else right.values)
    module, resources = parse_generic(generic)
    typed = enumerate(zip(case.args, parameters, strict=True))
    storages = {
        n: encode_sparse(value, type_) for n, (value, type_) in typed if style.assembles and has_encoding(type_)
    }
    driver = Driver(module, str(case.entry), list(map(_dense, case.args, parameters)), storages)
    shapes = [array.shape for array in map(_dense, outcome.values or expected or (), results)]
    with_driver = driver.printing_results(shapes, lists_entries=style.lists_entries, signed_zeros=style.signed_zeros)
    if (text := reprinted(case.with_text(with_driver + resources))) is None:
        return None
    wanted = None
    if expected is not None:
        wanted = (outcome if right is None else right).stdout + _output(expected, results, style, exactly=True)
    form = Closed(case.with_text(text, entry=driver.name, args=(), expect=None), wanted)
    got = rerun(form.case)
    if outcome.status is Status.OK or outcome.phase == "check":
        same = got.status is Status.OK and got.stdout == outcome.stdout + _output(outcome.values, results, style)
        return form if same and (got.stdout == wanted) == (outcome.status is Status.OK) else None
    if outcome.status is Status.MISMATCH:
        # A malformed result, which has no values to compare.
        return form if got.phase == "run" and wanted is not None and got.stdout != wanted else None
    same_findings = [finding.kind for finding in got.findings] == [finding.kind for finding in outcome.findings]
    return form if got.status == outcome.status and got.phase == outcome.phase and same_findings else None


def _dense(value: Any, type_: Type) -> Array:
    """The value as a dense array. Raise _Inexact if it is empty or too large for a constant."""
    matrix = value.fitted(getattr(type_, "shape", ())) if isinstance(value, Untyped) else value
    if not 0 < math.prod(matrix.shape if is_sparse(matrix) else np.shape(matrix)) <= _MOST_ELEMENTS:
        raise _Inexact
    if isinstance(type_, ScalarType):
        return from_numbers(value, type_)
    if isinstance(value, Untyped):
        return checked_array(value, type_)
    return from_numbers(value.toarray() if is_sparse(value) else value, type_.element)


def _output(values: Sequence[Any], types: Sequence[Type], style: _Style, *, exactly: bool = False) -> str:
    """What the driver prints for these results. With `exactly`, raise _Inexact for a number that would lose digits."""
    if len(values) != len(types):
        raise _Inexact
    lines: list[str] = []
    for array, type_ in zip(map(_dense, values, types), types, strict=True):
        if exactly and array.dtype.kind == "f" and any(float(f"{x:g}") != x for x in array.ravel().tolist()):
            raise _Inexact
        if array.dtype.kind == "f" and not style.signed_zeros:
            array = array + 0.0
        lines += [str(array.shape[axis]) for axis in dynamic_axes(type_)]
        lines += _entries(array, type_) if style.lists_entries and has_encoding(type_) else [_printed(array.tolist())]
    return "".join(f"{line}\n" for line in lines)


def _printed(data: Any) -> str:
    """The text that `vector.print` gives for a number or for nested lists of numbers."""
    if isinstance(data, list):
        return f"( {', '.join(map(_printed, data))} )"
    return f"{data:g}" if isinstance(data, float) else str(int(data))


def _entries(array: Array, type_: SparseTensor) -> list[str]:
    """The lines that the loop over a sparse result prints for `array`, in the order of its storage."""
    indices, levels = np.nonzero(array), storage_encoding(type_.encoding).levels
    order = np.lexsort([level.coordinates(indices[level.dimension]) for level in reversed(levels)])
    places = np.transpose(indices)[order].tolist()
    return [*(", ".join(map(_printed, [*place, array[tuple(place)].item()])) for place in places), END_OF_ENTRIES]
