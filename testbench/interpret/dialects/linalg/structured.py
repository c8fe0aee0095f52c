"""`linalg.generic`, and every named operation that has indexing maps and a region.

Where it can, the body runs once for all the elements of the output, and again for each step of the reduction. So each
element is still computed in the loops' order and rounded after each operation.
"""

import contextlib
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from testbench.interpret import races
from testbench.interpret.data import Data, index, moved, splat
from testbench.interpret.dialects.arith.reordering import Reduction, accumulation
from testbench.interpret.dialects.linalg.loops import direct_loops, indexing_maps, inputs_and_outputs, loop_sizes
from testbench.interpret.elementwise import with_either_zero
from testbench.interpret.lanes import takes_lanes
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import View, contents_of, delivered, holding
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation, terminators
from testbench.ir.affine import AffineMap, Dimension, evaluate, linear_form
from testbench.ir.types import MemRefType, TensorType
from testbench.values.types import Array

terminators("linalg.yield")

# A structured operation offers its body a function from the number of a loop to its index, under this name.
LOOP_INDEX = "linalg.index"


class _Operand(NamedTuple):
    value: Value
    map: AffineMap
    type: Any
    # Whether the body uses its element.
    is_read: bool


@operation("linalg.index", lanes=True, steps=1)
def loop_index(machine: Machine, op: Operation) -> Value:
    return machine.offered[LOOP_INDEX](op.integer("dim"))


@operation("linalg.*", steps=15)
def structured(machine: Machine, op: Operation, *values: Value) -> list[Value]:
    if not op.regions:
        raise op.lacking()
    if op.memo is None:
        used = {name for inner in op.walk() for name in inner.operands}
        # Before LLVM 22, the body of `linalg.map` had no argument for the output.
        are_read = [*(argument in used for argument in op.regions[0][0].arguments), False]
        op.memo = indexing_maps(op), takes_lanes(op.regions[0]), are_read
    maps, has_lanes, are_read = op.memo
    operands = list(map(_Operand, values, maps, op.operand_types, are_read))
    shapes = [one.value.shape if isinstance(one.type, TensorType | MemRefType) else () for one in operands]
    sizes = loop_sizes(op, maps, shapes)
    inputs, outputs = inputs_and_outputs(op, operands)
    if 0 in sizes:
        return [output.value for output in outputs if not isinstance(output.value, View)]
    _require_outputs_apart(machine, op, operands, outputs)
    run = _on_whole_arrays if has_lanes and _are_independent(inputs, outputs) else _element_by_element
    return run(machine, op, inputs, outputs, sizes)


def _require_outputs_apart(
    machine: Machine, op: Operation, operands: Sequence[_Operand], outputs: Sequence[_Operand]
) -> None:
    """The iterations may run in any order, or many at once, so each may share with an output only its own element."""
    for output in (one for one in outputs if isinstance(one.value, View)):
        for other in operands:
            if other is output or not (isinstance(other.value, View) and other.value.overlaps(output.value)):
                continue
            is_in_place = other.map == output.map and other.value.is_same_memory(output.value)
            # Bufferization lets an input that only gives a size share any buffer.
            is_accessed = other.is_read or any(one is other for one in outputs)
            message = f"an output of {op.name} overlaps another operand"
            machine.require(is_in_place or not is_accessed, "invalid-operand", message)


def _are_independent(inputs: Sequence[_Operand], outputs: Sequence[_Operand]) -> bool:
    """Whether each element of the outputs has iterations of its own, and no other iteration reads it."""
    for output in outputs:
        dimensions = zip(output.map.results, output.value.shape, strict=True)
        is_covered = all(isinstance(result, Dimension) or (result == 0 and size == 1) for result, size in dimensions)
        if not is_covered or sorted(direct_loops(output.map)) != sorted(set(direct_loops(outputs[0].map))):
            return False
        if isinstance(output.value, View):
            if 0 in output.value.strides:
                return False
            others = (one.value for one in (*inputs, *outputs) if one is not output and isinstance(one.value, View))
            if len(direct_loops(output.map)) < output.map.dimensions and any(map(output.value.overlaps, others)):
                return False
    return bool(outputs)


def _run_body(machine: Machine, op: Operation, arguments: Sequence[Value]) -> list[Value]:
    # Before LLVM 22, the body of `linalg.map` had no argument for the output.
    return machine.run_region(op.regions[0], arguments[: len(op.regions[0][0].arguments)])


def _on_whole_arrays(
    machine: Machine, op: Operation, inputs: Sequence[_Operand], outputs: Sequence[_Operand], sizes: Sequence[int]
) -> list[Value]:
    lanes = direct_loops(outputs[0].map)
    reduced = [loop for loop in range(len(sizes)) if loop not in lanes]
    lane_shape, reduced_shape = (tuple(sizes[loop] for loop in loops) for loops in (lanes, reduced))
    body_size = len(op.regions[0][0].operations)
    machine.charge(math.prod(sizes) * body_size)
    machine.afford(math.prod(reduced_shape) * body_size)

    def by_step(operand: _Operand) -> Data:
        """The operand with an axis for each reduced loop, followed by its lanes."""
        with contextlib.nullcontext() if operand.is_read else races.unchecked():
            spread = over_loops(contents_of(operand.value), operand.map, sizes).transposed([*reduced, *lanes])
        return splat(spread, reduced_shape + spread.shape[len(reduced) :])

    def loop_indices(loop: int) -> Data:
        if loop in reduced:
            return index(step[reduced.index(loop)])
        return Data(np.arange(sizes[loop]).reshape([-1 if other == loop else 1 for other in lanes]))

    sources = [by_step(operand) for operand in inputs]
    totals = [by_step(output)[(0,) * len(reduced)] for output in outputs]
    reductions = _reductions(machine, op, totals, lane_shape) if reduced else {}
    with machine.offering(LOOP_INDEX, loop_indices):
        for step in itertools.product(*(machine.in_any_order(range(size)) for size in reduced_shape)):
            totals = _run_body(machine, op, [*(source[step] for source in sources), *totals])
            for reduction, term in reductions.values():
                reduction.take(machine.values[term])
    for number, (reduction, _) in reductions.items():
        totals[number] = reduction.with_bound(totals[number], outputs[number].type)

    results = []
    for output, total in zip(outputs, totals, strict=True):
        order = [lanes.index(loop) for loop in direct_loops(output.map)]
        result = splat(total, lane_shape).transposed(order).reshaped(output.value.shape)
        results += delivered(with_either_zero(machine, result) if reduced else result, output.value)
    return results


def _reductions(
    machine: Machine, op: Operation, starts: Sequence[Data], lane_shape: tuple[int, ...]
) -> dict[int, tuple[Reduction, str]]:
    """For each output that accumulates, by its number: what gathers its terms, and the name of the term."""
    body, found = op.regions[0][0], {}
    totals = body.arguments[-len(starts) :]
    for number, (start, total, yielded) in enumerate(zip(starts, totals, body.terminator.operands, strict=True)):
        kind, term = accumulation(body, total, yielded)
        if kind:
            found[number] = Reduction(machine, kind, splat(start, lane_shape)), term
    return found


def over_loops(value: Data, map_: AffineMap, sizes: Sequence[int]) -> Data:
    """The element that each iteration sees, with an axis for each loop, of length 1 if the loop has no effect."""
    return moved(lambda array: _over_loops(np.asarray(array), map_, sizes), value)


def _over_loops(array: Array, map_: AffineMap, sizes: Sequence[int]) -> Array:
    forms = [form for result in map_.results if (form := linear_form(result, len(sizes)))]
    if len(forms) < len(map_.results):
        indices = np.indices(sizes, sparse=True)
        return np.asarray(array[tuple(evaluate(result, indices) for result in map_.results)])
    from_first: Any = (*(slice(form.constant, None) for form in forms), ...)
    axes = list(zip(forms, array.strides, strict=True))
    strides = [sum(form.coefficients[loop] * stride for form, stride in axes) for loop in range(len(sizes))]
    shape = [size if stride else 1 for size, stride in zip(sizes, strides, strict=True)]
    return np.lib.stride_tricks.as_strided(array[from_first], shape, strides, writeable=False)


def _element_by_element(
    machine: Machine, op: Operation, inputs: Sequence[_Operand], outputs: Sequence[_Operand], sizes: Sequence[int]
) -> list[Value]:
    machine.afford(math.prod(sizes) * len(op.regions[0][0].operations))
    targets = [
        value if isinstance(value, View) else holding(value, MemRefType(value.shape, type_.element), "borrowed")
        for value, _, type_, _ in outputs
    ]
    readable = [*(operand.value for operand in inputs), *targets]
    point: tuple[int, ...]
    with machine.offering(LOOP_INDEX, lambda loop: index(point[loop])):
        for point in itertools.product(*(machine.in_any_order(range(size)) for size in sizes)):
            places = [tuple(evaluate(result, point) for result in one.map.results) for one in (*inputs, *outputs)]
            arguments = [
                value.load(place) if isinstance(value, View) else value[place] if place else value
                for value, place in zip(readable, places, strict=True)
            ]
            yielded = _run_body(machine, op, arguments)
            for target, place, element in zip(targets, places[len(inputs) :], yielded, strict=True):
                target.store(place, element)
    return [target.read() for one, target in zip(outputs, targets, strict=True) if not isinstance(one.value, View)]
