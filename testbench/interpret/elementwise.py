"""What operations that work element by element have in common: shapes, poison, fast-math flags and rounding."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from testbench.interpret import rounding
from testbench.interpret.data import ANYTHING, EITHER_ZERO, Data, computed, moved
from testbench.interpret.faults import require_equal
from testbench.interpret.floats import Format
from testbench.interpret.liberties import REGROUPING, Liberty, fast_math
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.registry import Function, operation
from testbench.interpret.rounding import TO_THE_BIT, Accuracy
from testbench.ir.types import TensorType, VectorType

_SHAPED = TensorType, VectorType
# `afn` allows an approximation, and says nothing of how good. We allow the loss of half the digits.
_SHARE_OF_DIGITS_UNDER_AFN = 0.5


def elementwise(*names: str) -> Callable[[Function], Function]:
    """Register semantics that work on scalars, vectors, tensors and lanes alike, through NumPy's broadcasting."""

    def register(function: Function) -> Function:
        def on_any_shape(machine: Machine, op: Operation, *operands: Data) -> Any:
            if isinstance(op.type, _SHAPED):
                _require_one_shape(machine, op, operands)
            return function(machine, op, *operands)

        operation(*names, lanes=True)(on_any_shape)
        return function

    return register


def _require_one_shape(machine: Machine, op: Operation, operands: Sequence[Data]) -> None:
    typed = zip(operands, op.operand_types, strict=True)
    first, *others = (operand.shape for operand, type_ in typed if isinstance(type_, _SHAPED))
    for shape in others:
        require_equal("size-mismatch", f"the operands of {op.name} differ in shape", shape, first)
    if isinstance(op.type, TensorType) and op.type.shape is not None:
        require_equal("size-mismatch", f"the result of {op.name} has the wrong shape", first, op.type.shape)
    machine.checked_shape(first)


def selected(machine: Machine, condition: Data, chosen: Data, other: Data) -> Data:
    """For each element, `chosen` where the `i1` is true. Poison in the element that is not taken does no harm."""
    is_false = machine.domain.equal(condition.array, 0)
    result = moved(functools.partial(machine.domain.ite, is_false), other, chosen)
    return computed(result.array, result, condition, bits=np.bitwise_or)


def float_result(
    machine: Machine,
    op: Operation,
    function: Callable[..., Any],
    *operands: Data,
    accuracy: Accuracy = TO_THE_BIT,
    format_: Format | None = None,
) -> Data:
    """Apply a function that gives a float or a complex number, and round it to `format_` or the operation's type."""
    format_, flags = format_ or op.format, fast_math(op)
    result = computed(machine.domain.round(function(*[operand.array for operand in operands]), format_), *operands)
    machine.note_floats(op, result.array)
    if machine.settings.tracks_rounding:
        accuracy, taken = _allowed(machine, op, accuracy, format_)
        machine.liberties |= taken
        inherited = rounding.spread(function, operands, has_pole=accuracy.has_pole)
        error = rounding.error_of(result.array, operands, inherited, format_, accuracy)
        least = EITHER_ZERO if taken & REGROUPING else np.minimum(result.error_bounds, EITHER_ZERO)
        result = Data(result.array, result.marks._replace(error=np.maximum(error, least)))
    return _under_flags(machine, result, operands, flags) if flags else result


def _allowed(machine: Machine, op: Operation, accuracy: Accuracy, format_: Format) -> tuple[Accuracy, Liberty]:
    """How accurate this operation must be, and the liberty from which that follows."""
    if not accuracy.ulps:
        return accuracy, Liberty.NONE
    if accuracy.is_exact is not None:
        taken = machine.settings.liberty_of(op)
        return accuracy if taken else TO_THE_BIT, taken
    if "afn" in fast_math(op):
        approximate = 2 ** (format_.fraction_bits * _SHARE_OF_DIGITS_UNDER_AFN)
        accuracy = accuracy._replace(ulps=max(accuracy.ulps, approximate))
    return accuracy, Liberty.FORMULAS


def integer_result(machine: Machine, op: Operation, function: Callable[..., Any], *operands: Data) -> Data:
    """Apply a function from floats to integers. Where rounding could change its answer, that may be anything."""
    result = computed(function(*[operand.array for operand in operands]), *operands)
    if result.marks.error is not None:
        result = Data(result.array, result.marks._replace(error=rounding.spread(function, operands)))
    return _under_flags(machine, result, operands, fast_math(op))


def _under_flags(machine: Machine, result: Data, operands: Sequence[Data], flags: frozenset[str]) -> Data:
    for flag, test in (("nnan", "fp.isNaN"), ("ninf", "fp.isInfinite")):
        for value in (result, *operands) if flag in flags else ():
            result = result.poisoned(machine.domain.floating(test)(value.array))
    if machine.settings.tracks_rounding and "nsz" in flags and result.array.dtype.kind in "fc":
        result = with_either_zero(machine, result)
        for operand in operands:
            # The sign of an infinity or a multiple of pi can come from that of a zero.
            result = result.with_error((operand.array == 0) & np.isinf(result.array), ANYTHING)
    return result


def with_either_zero(machine: Machine, value: Data) -> Data:
    """Leave the sign of each zero open, as it is in a sum that may be split into parts which start from zero."""
    if not machine.settings.tracks_rounding or value.array.dtype.kind not in "fc":
        return value
    has_zero = value.array.real == 0
    return value.with_error(has_zero | (np.iscomplexobj(value.array) and value.array.imag == 0), EITHER_ZERO)
