"""The `affine` dialect."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from testbench.interpret import constants
from testbench.interpret.data import POISON, Data, index
from testbench.interpret.dialects.arith import combining
from testbench.interpret.dialects.scf import grid
from testbench.interpret.elementwise import computed, with_either_zero
from testbench.interpret.faults import Undefined, require_within
from testbench.interpret.integers import exact, wrap
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import View
from testbench.interpret.program import Operation, split
from testbench.interpret.registry import operation, terminators
from testbench.ir import affine
from testbench.ir.types import IntegerType

terminators("affine.yield")

# MLIR rearranges affine expressions as if their numbers had no limit. Below this, no arrangement overflows.
_LARGEST_SAFE = 2**40


def _evaluate(
    machine: Machine, expression: affine.Expression, dimensions: Sequence[Any], symbols: Sequence[Any]
) -> Any:
    def check_divisor(divisor: Any, division: affine.Binary) -> None:
        _require_positive(machine, divisor, f"the divisor in {division}")

    return affine.evaluate(expression, dimensions, symbols, check_divisor)


def _require_positive(machine: Machine, numbers: Any, what: str) -> None:
    smallest = numbers if isinstance(numbers, int) else int(np.min(numbers))
    if smallest <= 0:
        if np.any(numbers == 0):
            raise Undefined("division-by-zero", f"{what} is zero", [(0, 1)])
        machine.questionable("invalid-operand", f"{what} is negative", [(smallest, 1)])


def _numbers(machine: Machine, operands: Sequence[Data]) -> list[Any]:
    """The operands as Python's integers, or as arrays where they are lanes."""
    numbers = [operand.array if operand.shape else int(operand.array) for operand in operands]
    for number in numbers:
        is_large = (number > _LARGEST_SAFE) | (number < -_LARGEST_SAFE)
        if is_large is not False and np.any(is_large):
            machine.questionable("overflow", "an operand of an affine expression is so large that it may overflow")
    return numbers


def _results(machine: Machine, map_: affine.AffineMap, operands: Sequence[Data]) -> list[Data]:
    numbers = _numbers(machine, operands)
    dimensions, symbols = numbers[: map_.dimensions], numbers[map_.dimensions :]
    results = []
    for expression in map_.results:
        try:
            result = Data(wrap(_evaluate(machine, expression, dimensions, symbols), 64))
        except Undefined as fault:
            # MLIR treats `affine.apply` as pure, so a pass may compute one that nothing needs.
            machine.questionable(fault.kind, fault.message, fault.misfits)
            result = index(0).marked(True, POISON)
        if any(operand.doubt is not None for operand in operands):
            result = computed(result.array, *(operands[position] for position in _used(expression, map_.dimensions)))
        results.append(result)
    return results


def _used(expression: affine.Expression, dimensions: int) -> list[int]:
    """The positions of the operands that an expression uses."""
    match expression:
        case affine.Dimension(position):
            return [position]
        case affine.Symbol(position):
            return [dimensions + position]
        case affine.Binary(_, left, right):
            return _used(left, dimensions) + _used(right, dimensions)
        case affine.Parenthesised(inner) | affine.Negation(inner):
            return _used(inner, dimensions)
    return []


def mapped_indices(machine: Machine, op: Operation, name: str, operands: Sequence[Data]) -> list[int]:
    """The results of the operation's map of this name, for use as indices or bounds."""
    return [int(result) for result in _results(machine, op.affine_map(name), operands)]


@operation("affine.apply", lanes=True)
def apply(machine: Machine, op: Operation, *operands: Data) -> Data:
    return _results(machine, op.affine_map("map"), operands)[0]


@operation("affine.min", "affine.max", lanes=True)
def extreme(machine: Machine, op: Operation, *operands: Data) -> Data:
    results = _results(machine, op.affine_map("map"), operands)
    pick: Any = np.minimum if op.name == "affine.min" else np.maximum
    return computed(functools.reduce(pick, (result.array for result in results)), *results)


@operation("affine.for")
def for_loop(machine: Machine, op: Operation, *operands: Value) -> list[Value]:
    lower_operands, upper_operands, carried = op.groups(operands)
    lower = max(mapped_indices(machine, op, "lowerBoundMap", lower_operands))
    upper = min(mapped_indices(machine, op, "upperBoundMap", upper_operands))
    if op.integer("step") <= 0:
        raise Undefined("invalid-operand", f"a loop's step is {op.integer('step')}, and must be positive")
    machine.afford((upper - lower) // op.integer("step"))
    for number in range(lower, upper, op.integer("step")):
        carried = machine.run_region(op.regions[0], [index(number), *carried])
    return list(carried)


@operation("affine.if")
def if_else(machine: Machine, op: Operation, *operands: Data) -> list[Value]:
    condition = op.attribute("condition")
    expressions = tuple(constraint.expression for constraint in condition.constraints)
    results = _results(machine, affine.AffineMap(condition.dimensions, condition.symbols, expressions), operands)
    numbers = [int(result.known("decides a branch")) for result in results]
    pairs = zip(numbers, condition.constraints, strict=True)
    holds = all(number == 0 if constraint.is_equality else number >= 0 for number, constraint in pairs)
    region = op.regions[0 if holds else 1]
    return machine.run_region(region) if region else []


@operation("affine.parallel")
def parallel(machine: Machine, op: Operation, *operands: Data) -> list[Value]:
    steps, lower_map = op.integers("steps"), op.affine_map("lowerBoundsMap")
    lower_count = lower_map.dimensions + lower_map.symbols

    def bounds(side: str, used: Sequence[Data]) -> list[Sequence[int]]:
        counts = constants.constant(op.attribute(f"{side}BoundsGroups"), IntegerType(32), (len(steps),), {})
        return split(mapped_indices(machine, op, f"{side}BoundsMap", used), counts.array.tolist())

    lowers, uppers = (
        map(max, bounds("lower", operands[:lower_count])),
        map(min, bounds("upper", operands[lower_count:])),
    )
    kinds = [combining.atomic_kind(machine, number) for number in op.integers("reductions")]
    totals = list(map(combining.identity, kinds, op.result_types))
    for point in grid(machine, list(map(range, lowers, uppers, steps))):
        parts = machine.run_region(op.regions[0], point)
        totals = list(map(functools.partial(combining.combine, machine), kinds, op.result_types, totals, parts))
    return [with_either_zero(machine, total) for total in totals]


@operation("affine.load")
def load(machine: Machine, op: Operation, view: View, *operands: Data) -> Data:
    return view.load(mapped_indices(machine, op, "map", operands))


@operation("affine.store")
def store(machine: Machine, op: Operation, value: Data, view: View, *operands: Data) -> None:
    view.store(mapped_indices(machine, op, "map", operands), value)


def _vector_at(view: View, indices: Sequence[int], shape: tuple[int, ...]) -> View:
    """The part of a view that a vector covers, which lies along its last dimensions."""
    leading = len(view.shape) - len(shape)
    last = [*indices[:leading], *(start + size - 1 for start, size in zip(indices[leading:], shape, strict=True))]
    require_within(last, view.shape)
    return View(view.buffer, view.place_of(indices), shape, view.strides[leading:])


@operation("affine.vector_load")
def vector_load(machine: Machine, op: Operation, view: View, *operands: Data) -> Data:
    return _vector_at(view, mapped_indices(machine, op, "map", operands), machine.shape_of(op.type)).read()


@operation("affine.vector_store")
def vector_store(machine: Machine, op: Operation, value: Data, view: View, *operands: Data) -> None:
    _vector_at(view, mapped_indices(machine, op, "map", operands), value.shape).write(value)


@operation("affine.prefetch")
def prefetch(machine: Machine, op: Operation, *operands: Value) -> None:
    """A hint has no effect."""


def _basis(machine: Machine, op: Operation, dynamic: Sequence[Data]) -> list[int]:
    _numbers(machine, dynamic)
    # Before the basis had a static part, all of it was operands.
    basis = op.mixed("static_basis", dynamic) if op.has("static_basis") else [int(size) for size in dynamic]
    if misfits := [(size, 1) for size in basis if size <= 0]:
        raise Undefined("invalid-operand", f"the basis of {op.name} has a size that is not positive", misfits)
    return basis


@operation("affine.delinearize_index")
def delinearize_index(machine: Machine, op: Operation, linear: Data, *dynamic: Data) -> list[Data]:
    basis, (rest,) = _basis(machine, op, dynamic), _numbers(machine, [linear])
    has_outer_bound = len(basis) == len(op.results)
    if has_outer_bound and not 0 <= rest < math.prod(basis):
        message = "the index that is delinearized lies outside its basis"
        machine.questionable("out-of-bounds", message, [(rest, min(max(rest, 0), math.prod(basis) - 1))])
    digits = []
    for size in reversed(basis[1:] if has_outer_bound else basis):
        rest, digit = divmod(rest, size)
        digits.append(digit)
    return [computed(wrap(number, 64), linear) for number in (rest, *reversed(digits))]


@operation("affine.linearize_index")
def linearize_index(machine: Machine, op: Operation, *operands: Data) -> Data:
    digits, dynamic = op.groups(operands)
    basis = _basis(machine, op, dynamic)
    sizes = basis if len(basis) == len(digits) else [_LARGEST_SAFE, *basis]
    total, are_within = 0, True
    for digit, size in zip(_numbers(machine, digits), sizes, strict=True):
        total = total * size + exact(digit, 64)
        are_within &= 0 <= digit < size
    # Unlike a unit attribute, this property is printed when it is absent too.
    is_disjoint = op.has("disjoint") and str(op.attribute("disjoint")) != "false"
    return computed(wrap(total, 64), *digits).marked(is_disjoint and not are_within, POISON)
