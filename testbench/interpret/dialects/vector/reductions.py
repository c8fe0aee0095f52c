"""Combining a vector's elements. They are taken in order, and each step rounds and adds to the rounding bound."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from testbench.interpret.data import ANYTHING, Data, element_of, moved, splat
from testbench.interpret.dialects.arith import combining
from testbench.interpret.dialects.arith.reordering import Reduction
from testbench.interpret.dialects.vector.access import mask_around
from testbench.interpret.elementwise import float_result, selected, with_either_zero
from testbench.interpret.liberties import fast_math
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation
from testbench.ir.types import FloatType, Type


def kind_for(kind: str, element: Type) -> str:
    """The operation of `arith` for one of the dialect's kinds, such as "addf" for "add" on floats."""
    suffix = "f" if isinstance(element, FloatType) else "i"
    return kind.removesuffix(suffix) + suffix


def kind_of(op: Operation) -> str:
    (kind,) = op.keywords("kind") or ("add",)
    return kind_for(kind, element_of(op.type))


def reduced(
    machine: Machine, op: Operation, terms: Data, axes: Sequence[int], start: Data, kind: str | None = None
) -> Data:
    """Combine `start` with the terms along these axes. Terms that a `vector.mask` leaves out have no effect."""
    kind, element = kind or kind_of(op), element_of(op.type)
    count = math.prod(terms.shape[axis] for axis in axes)
    machine.charge(terms.array.size, steps=count)

    def by_step(value: Data) -> Data:
        return moved(lambda array: np.moveaxis(array, axes, range(len(axes))).reshape(count, *start.shape), value)

    steps, mask = by_step(terms), None if (mask := mask_around(machine)) is None else by_step(mask)
    total, in_any_order = start, Reduction(machine, kind, start)
    for step in range(count):
        combined = combining.combine(machine, kind, element, total, steps[step])
        total = combined if mask is None else selected(machine, mask[step], combined, total)
        is_taken: Any = ... if mask is None else np.asarray(mask[step].array != 0)
        in_any_order.take(steps[step, ...][is_taken], is_taken)
    total = in_any_order.with_bound(total, element)
    return with_either_zero(machine, total) if kind == "addf" else total


def _under_flags(machine: Machine, op: Operation, value: Data) -> Data:
    return float_result(machine, op, np.asarray, value) if fast_math(op) else value


@operation("vector.reduction")
def reduction(machine: Machine, op: Operation, vector: Data, accumulator: Data | None = None) -> Data:
    kind, terms = kind_of(op), _under_flags(machine, op, vector.reshaped(vector.shape or (1,)))
    is_float_extreme = isinstance(op.type, FloatType) and kind not in ("addf", "mulf")
    if accumulator is not None:
        start = _under_flags(machine, op, accumulator)
    elif is_float_extreme and ((mask := mask_around(machine)) is None or mask.array.any()):
        # Not every float type has an infinity to start from, and taking a term twice does not change an extreme.
        start = terms[0 if mask is None else int(np.flatnonzero(mask.array)[0])]
    else:
        start = combining.identity(kind, op.type)
        if is_float_extreme and machine.settings.tracks_rounding:
            # Nothing says what the extreme of no floats is.
            start = start.with_error(True, ANYTHING)
    return _under_flags(machine, op, reduced(machine, op, terms, [0], start))


@operation("vector.multi_reduction", steps=15)
def multi_reduction(machine: Machine, op: Operation, vector: Data, accumulator: Data) -> Data:
    return reduced(machine, op, vector, sorted(op.integers("reduction_dims")), accumulator)


@operation("vector.scan")
def scan(machine: Machine, op: Operation, vector: Data, initial: Data) -> list[Data]:
    """Give the running totals, and the last of them. Only an exclusive scan starts from the initial value."""
    kind, axis = kind_of(op), op.integer("reduction_dim")
    count = vector.shape[axis]
    machine.charge(vector.array.size, steps=count)
    rows = moved(lambda array: np.moveaxis(array, axis, 0), vector)
    terms = [rows[step] for step in range(count)]
    if not op.integer("inclusive"):
        terms = [initial, *terms[:-1]]
    totals = terms[:1]
    for term in terms[1:]:
        totals.append(combining.combine(machine, kind, op.type.element, totals[-1], term))
    if kind == "addf":
        totals = [with_either_zero(machine, total) for total in totals]
    return [moved(lambda *arrays: np.stack(arrays, axis), *totals), splat(totals[-1], initial.shape)]
