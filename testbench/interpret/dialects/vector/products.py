"""Products of vectors, which may be added to an accumulator."""

import numpy as np

from testbench.interpret.data import POISON, Data, computed, element_of, filled, format_of, moved, splat, width_of
from testbench.interpret.dialects.arith import combining
from testbench.interpret.dialects.linalg.loops import direct_loops
from testbench.interpret.dialects.linalg.structured import over_loops
from testbench.interpret.dialects.vector.access import mask_around
from testbench.interpret.dialects.vector.reductions import kind_for, kind_of, reduced
from testbench.interpret.elementwise import elementwise, selected
from testbench.interpret.faults import require_equal
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.real_functions import FUNCTIONS
from testbench.interpret.registry import operation
from testbench.ir.types import FloatType, Type


def _product(machine: Machine, op: Operation, left: Data, right: Data) -> Data:
    """Multiply in the type of the operation's result."""
    element = element_of(op.type)
    factors = [_promoted(machine, op, value, element_of(op.operand_types[0]), element) for value in (left, right)]
    return combining.combine(machine, kind_for("mul", element), element, *factors)


def _promoted(machine: Machine, op: Operation, value: Data, source: Type, target: Type) -> Data:
    if source == target:
        return value
    if isinstance(source, FloatType) != isinstance(target, FloatType) or width_of(source) >= width_of(target):
        raise op.lacking(f"from {source} to {target}")
    if isinstance(target, FloatType):
        return computed(machine.domain.round(value.array, format_of(target)), value)
    return computed(machine.domain.resize(value.array, width_of(source), width_of(target)), value)


fma = elementwise("vector.fma")(FUNCTIONS["fma"].apply)


@operation("vector.outerproduct")
def outerproduct(machine: Machine, op: Operation, left: Data, right: Data, accumulator: Data | None = None) -> Data:
    shape, element = machine.shape_of(op.type), op.type.element
    column = left[:, None] if right.shape else left
    if accumulator is None:
        result = _product(machine, op, column, right)
    elif kind_of(op) == "addf":
        result = fma(machine, op, column, right, accumulator)
    else:
        result = combining.combine(machine, kind_of(op), element, accumulator, _product(machine, op, column, right))
    if (mask := mask_around(machine)) is None:
        return result
    return selected(machine, mask, result, filled(element, shape, POISON) if accumulator is None else accumulator)


@operation("vector.contract", steps=15)
def contract(machine: Machine, op: Operation, left: Data, right: Data, accumulator: Data) -> Data:
    maps = op.attribute("indexing_maps").items
    count = maps[0].dimensions
    left_loops, right_loops, kept = map(direct_loops, maps)
    sizes = dict(zip(left_loops + right_loops, left.shape + right.shape, strict=True))
    for value, loops in ((left, left_loops), (accumulator, kept)):
        # The verifier lets a scalable dimension meet a fixed one.
        wanted = [sizes[loop] for loop in loops]
        require_equal("size-mismatch", "the operands of vector.contract differ in size", value.shape, wanted)
    shape = machine.checked_shape([sizes[loop] for loop in range(count)])
    products = _product(machine, op, over_loops(left, maps[0], shape), over_loops(right, maps[1], shape))
    order = np.argsort(kept)
    summed = [loop for loop in range(count) if loop not in kept]
    total = reduced(machine, op, splat(products, shape), summed, accumulator.transposed(order))
    return total.transposed(np.argsort(order))


@operation("vector.matrix_multiply")
def matrix_multiply(machine: Machine, op: Operation, left: Data, right: Data) -> Data:
    """Multiply matrices that are stored column by column, as they are by default for LLVM's intrinsic."""
    rows, inner, columns = (op.integer(name) for name in ("lhs_rows", "lhs_columns", "rhs_columns"))
    machine.checked_shape((columns, inner, rows))
    left, right = left.reshaped((1, inner, rows)), right.reshaped((columns, inner, 1))
    zeros = splat(combining.identity(kind_of(op), op.type.element), (columns, rows))
    return moved(np.ravel, reduced(machine, op, _product(machine, op, left, right), [1], zeros))
