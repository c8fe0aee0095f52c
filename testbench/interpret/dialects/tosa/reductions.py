"""Reductions along an axis, and products of matrices."""

import functools

import numpy as np

from testbench.interpret.data import ANYTHING, Data, computed, moved, splat
from testbench.interpret.dialects.arith.reordering import Reduction
from testbench.interpret.dialects.tosa import numbers
from testbench.interpret.dialects.tosa.conversions import unscaled
from testbench.interpret.dialects.tosa.layout import axis_of
from testbench.interpret.dialects.tosa.operands import case_of, is_float, is_unsigned, operator, require
from testbench.interpret.faults import require_equal
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation


def _slices(machine: Machine, op: Operation, value: Data) -> list[Data]:
    """The operand at each place along the axis, which stays with a size of 1."""
    axis = axis_of(machine, op, value)
    require(machine, op, value.shape[axis] > 0, "has nothing to reduce")
    machine.charge(value.array.size, steps=value.shape[axis])
    return [value[(slice(None),) * axis + (slice(place, place + 1),)] for place in range(value.shape[axis])]


@operator("reduce_sum")
def reduce_sum(machine: Machine, op: Operation, value: Data) -> Data:
    terms = _slices(machine, op, value)
    return numbers.summed(machine, op, op.type, terms[0].shape, terms)


@operator("reduce_product", "reduce_prod")
def reduce_product(machine: Machine, op: Operation, value: Data) -> Data:
    first, *others = _slices(machine, op, value)
    total, in_any_order = first, Reduction(machine, "mulf" if is_float(op.type) else None, first)
    for factor in others:
        total = numbers.product(machine, op.type, total, factor)
        in_any_order.take(factor)
    return in_any_order.with_bound(total, op.type)


@operator("reduce_all", "reduce_any")
def reduce_truths(machine: Machine, op: Operation, value: Data) -> Data:
    combine = functools.partial(numbers.applied, machine, "andi" if op.name.endswith("all") else "ori", op.type)
    return functools.reduce(combine, _slices(machine, op, value))


@operator("reduce_max", "reduce_min")
def reduce_extreme(machine: Machine, op: Operation, value: Data) -> Data:
    return functools.reduce(
        functools.partial(numbers.extreme, machine, op, op.name[-3:], op.type), _slices(machine, op, value)
    )


@operator("argmax")
def argmax(machine: Machine, op: Operation, value: Data) -> Data:
    """The first place of the largest number. A NaN is larger than any, or with IGNORE smaller."""
    domain, own = machine.domain, op.operand_types[0]
    best, *others = terms = _slices(machine, op, value)
    largest, places = best.array, domain.typed(splat(numbers.number(0, op.type), best.shape).array, op.type)
    for place, term in enumerate(others, start=1):
        if is_float(own):
            is_nan, was_nan = map(domain.floating("fp.isNaN"), (term.array, largest))
            by_nan = was_nan & ~is_nan if case_of(op, "nan_mode") == "IGNORE" else is_nan & ~was_nan
            is_larger = domain.floating("fp.gt")(term.array, largest) | by_nan
        else:
            is_larger = numbers.holds(machine, "ugt" if is_unsigned(own) else "sgt", own, term, Data(largest))
        largest = domain.ite(is_larger, domain.typed(term.array, own), largest)
        places = domain.ite(is_larger, domain.typed(numbers.number(place, op.type).array, op.type), places)
    result = computed(places, *terms)
    if result.marks.error is not None:
        result = result.with_error(result.error_bounds > 0, ANYTHING)
    return moved(lambda array: np.squeeze(array, op.integer("axis")), result)


def _matrix_product(machine: Machine, op: Operation, left: Data, right: Data) -> Data:
    (batches, rows, inner), columns = left.shape, right.shape[2]
    require_equal("size-mismatch", f"the operands of {op.name} do not fit", right.shape, (batches, inner, None))
    terms = (numbers.product(machine, op.type, left[:, :, k, None], right[:, None, k]) for k in range(inner))
    return numbers.summed(machine, op, op.type, (batches, rows, columns), terms)


@operator("matmul")
def matmul(machine: Machine, op: Operation, *operands: Data) -> Data:
    if len(operands) != 4:
        raise op.lacking("without its zero points")
    factors = (numbers.centred(machine, op, operands[n], operands[n + 2], op.operand_types[n], op.type) for n in (0, 1))
    return _matrix_product(machine, op, *factors)


@operator("matmul_t_block_scaled")
def matmul_in_blocks(machine: Machine, op: Operation, *operands: Data) -> Data:
    left, right = (unscaled(machine, op, operands[n], operands[n + 1], op.operand_types[n], op.type) for n in (0, 2))
    right = splat(right, (left.shape[0], *right.shape[1:])) if right.shape[0] == 1 else right
    return _matrix_product(machine, op, left, right.transposed((0, 2, 1)))
