"""The `affine` dialect."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from testbench.errors import unsupported
from testbench.interpret import constants, races
from testbench.interpret.data import EXACT, POISON, Data, computed, filled, index
from testbench.interpret.dialects.arith import combining
from testbench.interpret.dialects.arith.integer import extreme
from testbench.interpret.dialects.scf import grid
from testbench.interpret.elementwise import with_either_zero
from testbench.interpret.faults import Undefined, misfits_outside, require_within
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import View
from testbench.interpret.program import Operation, split
from testbench.interpret.registry import operation, terminators
from testbench.ir import affine
from testbench.ir.types import IndexType, IntegerType

terminators("affine.yield")

# MLIR rearranges affine expressions as if their numbers had no limit. Below this, no arrangement overflows.
_LARGEST_SAFE = 2**40


def _check_divisor(machine: Machine, divisor: Any, division: affine.Binary) -> None:
    if not machine.decide(divisor > 0):
        machine.require(divisor != 0, "division-by-zero", f"the divisor in {division} is zero", [(0, 1)])
        misfit = (int(divisor.min()) if isinstance(divisor, np.ndarray) else divisor, 1)
        machine.require_if_strict(False, "invalid-operand", f"the divisor in {division} is negative", [misfit])


def _numbers(machine: Machine, operands: Sequence[Data], *, may_overflow: bool = True) -> list[Any]:
    """The operands as mathematical integers."""
    numbers = [machine.domain.to_int(operand.array) for operand in operands]
    message = "an operand of an affine expression is so large that it may overflow"
    for number in numbers if may_overflow and machine.settings.is_strict else ():
        machine.require_if_strict((number <= _LARGEST_SAFE) & (number >= -_LARGEST_SAFE), "overflow", message)
    return numbers


def _results(machine: Machine, map_: affine.AffineMap, operands: Sequence[Data]) -> list[Data]:
    numbers = _numbers(machine, operands, may_overflow=not all(map(_only_divides, map_.results)))
    check_divisor = functools.partial(_check_divisor, machine)
    dimensions, symbols = numbers[: map_.dimensions], numbers[map_.dimensions :]
    results, has_marks = [], [operand for operand in operands if operand.marks is not EXACT]
    for expression in map_.results:
        try:
            result = Data(machine.domain.from_int(affine.evaluate(expression, dimensions, symbols, check_divisor)))
        except Undefined as fault:
            # MLIR treats `affine.apply` as pure, so a pass may compute one that nothing needs.
            machine.require_if_strict(False, fault.kind, fault.message, fault.misfits)
            result = filled(IndexType(), (), POISON)
        if has_marks:
            result = computed(result.array, *(operands[position] for position in _used(expression, map_.dimensions)))
        results.append(result)
    return results


def _only_divides(expression: affine.Expression) -> bool:
    """Whether it divides an operand by a constant, which overflows in no arrangement."""
    if type(expression) is not affine.Binary or expression.operator not in affine.DIVISIONS:
        return False
    return type(expression.right) is int and isinstance(expression.left, affine.Dimension | affine.Symbol)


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
    return machine.indices(_results(machine, op.affine_map(name), operands))


@operation("affine.apply", lanes=True)
def apply(machine: Machine, op: Operation, *operands: Data) -> Data:
    return _results(machine, op.affine_map("map"), operands)[0]


@operation("affine.min", "affine.max", lanes=True)
def min_or_max(machine: Machine, op: Operation, *operands: Data) -> Data:
    pick = functools.partial(extreme, "slt" if op.name == "affine.min" else "sgt", machine, op)
    return functools.reduce(pick, _results(machine, op.affine_map("map"), operands))


@operation("affine.for")
def for_loop(machine: Machine, op: Operation, *operands: Value) -> list[Value]:
    lower_operands, upper_operands, carried = op.groups(operands)
    lower = max(mapped_indices(machine, op, "lowerBoundMap", lower_operands))
    upper = min(mapped_indices(machine, op, "upperBoundMap", upper_operands))
    step = op.integer("step")
    machine.require(step > 0, "invalid-operand", f"a loop's step is {step}, and must be positive")
    machine.afford((upper - lower) // step)
    for number in machine.paced(range(lower, upper, step), (upper - lower) // step + 1):
        carried = machine.run_region(op.regions[0], [index(number), *carried])
    return list(carried)


@operation("affine.if")
def if_else(machine: Machine, op: Operation, *operands: Data) -> list[Value]:
    condition = op.attribute("condition")
    expressions = tuple(constraint.expression for constraint in condition.constraints)
    results = _results(machine, affine.AffineMap(condition.dimensions, condition.symbols, expressions), operands)
    for result in results:
        machine.require_known(result, "decides a branch")
    pairs = zip((machine.domain.to_int(result.array) for result in results), condition.constraints, strict=True)
    holds = all(machine.decide(number == 0 if constraint.is_equality else number >= 0) for number, constraint in pairs)
    region = op.regions[0 if holds else 1]
    return machine.run_region(region) if region else []


@operation("affine.parallel")
def parallel(machine: Machine, op: Operation, *operands: Data) -> list[Value]:
    steps, lower_map = op.integers("steps"), op.affine_map("lowerBoundsMap")
    lower_count = lower_map.dimensions + lower_map.symbols

    def bounds(side: str, used: Sequence[Data]) -> list[Sequence[int]]:
        counts = constants.listed(op, f"{side}BoundsGroups", IntegerType(32), len(steps))
        return split(mapped_indices(machine, op, f"{side}BoundsMap", used), counts)

    lowers = map(max, bounds("lower", operands[:lower_count]))
    uppers = map(min, bounds("upper", operands[lower_count:]))
    kinds = [combining.atomic_kind(machine, number) for number in op.integers("reductions")]
    totals = list(map(combining.identity, kinds, op.result_types))
    with races.parallel_loop(op.name) as start_iteration:
        for point in grid(machine, list(map(range, lowers, uppers, steps))):
            start_iteration()
            parts = machine.run_region(op.regions[0], point)
            totals = list(map(functools.partial(combining.combine, machine), kinds, op.result_types, totals, parts))
    return [with_either_zero(machine, total) for total in totals]


@operation("affine.load")
def load(machine: Machine, op: Operation, view: View, *operands: Data) -> Data:
    return view.load(machine.position(_results(machine, op.affine_map("map"), operands), view))


@operation("affine.store")
def store(machine: Machine, op: Operation, value: Data, view: View, *operands: Data) -> None:
    view.store(machine.position(_results(machine, op.affine_map("map"), operands), view), value)


def _vector_at(view: View, indices: Sequence[int], shape: tuple[int, ...]) -> View:
    """The part of a view that a vector covers, which lies along its last dimensions."""
    leading = len(view.shape) - len(shape)
    if leading < 0:
        raise unsupported("the interpreter has no affine access to a vector that has more dimensions than its memref")
    require_within([at + size - 1 for at, size in zip(indices, (1,) * leading + shape, strict=True)], view.shape)
    return View(view.buffer, view.place_of(indices), shape, view.strides[leading:])


@operation("affine.vector_load")
def vector_load(machine: Machine, op: Operation, view: View, *operands: Data) -> Data:
    return _vector_at(view, mapped_indices(machine, op, "map", operands), machine.shape_of(op.type)).read()


@operation("affine.vector_store")
def vector_store(machine: Machine, op: Operation, value: Data, view: View, *operands: Data) -> None:
    _vector_at(view, mapped_indices(machine, op, "map", operands), value.shape).write(value)


def _basis(machine: Machine, op: Operation, dynamic: Sequence[Data]) -> list[int]:
    _numbers(machine, dynamic)
    # Before the basis had a static part, all of it was operands.
    return machine.mixed(op, "static_basis", dynamic) if op.has("static_basis") else machine.indices(dynamic)


@operation("affine.delinearize_index")
def delinearize_index(machine: Machine, op: Operation, linear: Data, *dynamic: Data) -> list[Data]:
    basis, (rest,) = _basis(machine, op, dynamic), _numbers(machine, [linear])
    misfits = [(size, 1) for size in basis if size <= 0]
    machine.require(not misfits, "invalid-operand", f"the basis of {op.name} has a size that is not positive", misfits)
    has_outer_bound = len(basis) == len(op.results)
    if has_outer_bound and not machine.decide((rest >= 0) & (rest < math.prod(basis))):
        message = "the index that is delinearized lies outside its basis"
        machine.require_if_strict(False, "out-of-bounds", message, misfits_outside([rest], [math.prod(basis)]))
    digits = []
    for size in reversed(basis[1:] if has_outer_bound else basis):
        rest, digit = divmod(rest, size)
        digits.append(digit)
    return [computed(machine.domain.from_int(number), linear) for number in (rest, *reversed(digits))]


@operation("affine.linearize_index")
def linearize_index(machine: Machine, op: Operation, *operands: Data) -> Data:
    digits, dynamic = op.groups(operands)
    basis = _basis(machine, op, dynamic)
    total, *others = _numbers(machine, digits)
    is_outside = False
    if len(basis) == len(digits):
        bound, *basis = basis
        # The first index may be negative, but the folders take one whose bound is 1 for zero.
        is_outside = (total >= bound) | (bound < 0) | ((total < 0) & (bound == 1 and machine.settings.is_strict))
    for digit, size in zip(others, basis, strict=True):
        total = total * size + digit
        is_outside = is_outside | (digit < 0) | (digit >= size)
        machine.require_if_strict((total < 2**63) & (total >= -(2**63)), "overflow", f"{op.name} overflows")
    # Unlike a unit attribute, this property is printed when it is absent too.
    is_disjoint = op.has("disjoint") and str(op.attribute("disjoint")) != "false"
    return computed(machine.domain.from_int(total), *digits).poisoned(is_disjoint and is_outside)
