"""The loop nest that a structured operation stands for: its operands, its indexing maps and its sizes."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from testbench.errors import unsupported
from testbench.interpret.faults import Undefined, listed, misfits_outside
from testbench.interpret.memory import reach
from testbench.interpret.program import Operation
from testbench.ir.affine import AffineMap, Dimension, Expression, evaluate, linear_form
from testbench.ir.types import MemRefType, TensorType

Item = TypeVar("Item")

# These have no maps in their text, because theirs follow from the ranks: each is the identity.
_ELEMENTWISE = (
    *("abs", "add", "ceil", "copy", "div", "div_unsigned", "elemwise_binary", "elemwise_unary", "erf", "exp", "fill"),
    *("fill_rng_2d", "floor", "log", "map", "max", "min", "mul", "negf", "powf", "reciprocal", "round", "rsqrt"),
    *("select", "sqrt", "square", "sub", "tanh"),
)


def inputs_and_outputs(op: Operation, operands: Sequence[Item]) -> tuple[Sequence[Item], Sequence[Item]]:
    if op.has("operandSegmentSizes"):
        inputs, outputs = op.groups(operands)
        return inputs, outputs
    count = len(operands) // 2 if op.name == "linalg.reduce" else len(operands) - 1
    return operands[:count], operands[count:]


def indexing_maps(op: Operation) -> list[AffineMap]:
    """One map for each operand, from the loops' indices to the operand's."""
    if stated := op.attribute("indexing_maps") or op.attribute("linalg.memoized_indexing_maps"):
        return list(stated.items)
    ranks = [len(t.shape or ()) if isinstance(t, TensorType | MemRefType) else 0 for t in op.operand_types]
    loops = max(ranks)

    def onto(dimensions: Iterable[int]) -> AffineMap:
        return AffineMap(loops, 0, tuple(map(Dimension, dimensions)))

    whole = onto(range(loops))
    narrowed = onto(loop for loop in range(loops) if loop not in op.integers("dimensions"))
    if op.name.removeprefix("linalg.") in _ELEMENTWISE:
        return [onto(range(rank)) for rank in ranks]
    if op.name == "linalg.reduce":
        inputs, outputs = inputs_and_outputs(op, ranks)
        return [whole] * len(inputs) + [narrowed] * len(outputs)
    if op.name == "linalg.broadcast":
        return [narrowed, whole]
    if op.name == "linalg.transpose":
        return [onto(op.integers("permutation").index(axis) for axis in range(loops)), whole]
    raise op.lacking()


def direct_loops(map_: AffineMap) -> list[int]:
    """The loops that index an operand directly, in the order of its dimensions."""
    return [result.position for result in map_.results if isinstance(result, Dimension)]


def loop_sizes(op: Operation, maps: Sequence[AffineMap], shapes: Sequence[Sequence[int]]) -> list[int]:
    """The size of each loop. All operands that a loop indexes directly must agree on it, and the others must fit."""
    found: dict[int, int] = {}
    indirect: list[tuple[Expression, int]] = []
    misfits = []
    for map_, shape in zip(maps, shapes, strict=True):
        for expression, size in zip(map_.results, shape, strict=True):
            if not isinstance(expression, Dimension):
                indirect.append((expression, size))
            elif found.setdefault(expression.position, size) != size:
                misfits.append((size, found[expression.position]))
    if misfits:
        message = f"the operands of {op.name} have shapes that disagree: {', '.join(map(listed, shapes))}"
        raise Undefined("size-mismatch", message, misfits)
    if not maps or len(found) < maps[0].dimensions or any(map_.symbols for map_ in maps):
        raise unsupported(f"the sizes of the loops of {op.name} do not follow from its operands")
    sizes = [found[loop] for loop in range(len(found))]
    if 0 not in sizes:
        for expression, size in indirect:
            misfits += misfits_outside(_range(expression, sizes), (size, size))
    if misfits:
        message = f"{op.name} reaches the index {misfits[0][0]} in operands of shapes {', '.join(map(listed, shapes))}"
        raise Undefined("out-of-bounds", message, misfits)
    return sizes


def _require_positive(divisor: int, expression: Expression) -> None:
    """Refuse an index that is not defined. MLIR's verifier accepts it, and NumPy would make up a number for it."""
    if divisor == 0:
        raise Undefined("division-by-zero", f"the divisor in {expression} is zero")
    if divisor < 0:
        raise unsupported(f"the divisor in {expression} is negative, which MLIR does not define")


def _range(expression: Expression, sizes: Sequence[int]) -> tuple[int, int]:
    """The lowest and the highest index that an expression reaches."""
    if form := linear_form(expression, len(sizes)):
        lowest, highest = reach(tuple(sizes), form.coefficients)
        return form.constant + lowest, form.constant + highest
    iterations = np.indices(sizes, sparse=True)
    indices = evaluate(expression, iterations, check_divisor=lambda divisor, _: _require_positive(divisor, expression))
    return int(np.min(indices)), int(np.max(indices))
