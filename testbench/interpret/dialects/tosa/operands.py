"""What all of TOSA's operators have in common: their types, the checks of their shapes, and broadcasting."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from testbench.interpret.data import Data, element_of, format_of, splat
from testbench.interpret.faults import listed, require_equal
from testbench.interpret.floats import widened
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.registry import BUILT_IN, Function, Trait, declare, operation
from testbench.ir.types import FloatType, IndexType, IntegerType, OtherType, TensorType, Type

declare("tosa.*", traits=Trait.SPECULATABLE, steps=4)
BUILT_IN.dialect_type("!tosa.shape", lambda rank: TensorType((int(rank),), IndexType()))

# These only move elements.
_MOVING = (
    *("concat", "cond_if", "const", "gather", "identity", "pad", "reshape", "reverse", "scatter", "select", "slice"),
    *("tile", "transpose", "variable_read", "variable_write", "while_loop"),
)


def _storage_type(parameters: str) -> Type:
    """A quantized type is its storage. The operators take their scales and zero points as operands."""
    found = re.match(r"(u?)i?(\d+)", parameters)
    return IntegerType(int(found[2]), found[1]) if found else OtherType(f"!quant.uniform<{parameters}>")


BUILT_IN.dialect_type("!quant.uniform", _storage_type)


def operator(*names: str) -> Callable[[Function], Function]:
    """Register the semantics of operators, which are named without their dialect."""

    def register(function: Function) -> Function:
        def checked(machine: Machine, op: Operation, *operands: Data) -> Any:
            for operand, written in zip(operands, op.written.operands, strict=True):
                is_empty = 0 in operand.shape and not written.type.startswith("!tosa.shape")
                machine.require_if_strict(not is_empty, "size-mismatch", f"an operand of {op.name} is empty", [(0, 1)])
            may_flush = machine.settings.tracks_rounding and op.name.removeprefix("tosa.") not in _MOVING
            outcome = function(
                machine, op, *(map(_maybe_flushed, operands, op.operand_types) if may_flush else operands)
            )
            results = outcome if isinstance(outcome, list) else [outcome]
            for result, type_ in zip(results, op.result_types, strict=True):
                if isinstance(type_, TensorType) and type_.shape is not None:
                    require_equal(
                        "size-mismatch", f"the result of {op.name} has the wrong shape", result.shape, type_.shape
                    )
            return list(map(_maybe_flushed, results, op.result_types)) if may_flush else results

        operation(*(f"tosa.{name}" for name in names))(checked)
        return function

    return register


def _maybe_flushed(value: Data, type_: Type) -> Data:
    """An operator that computes may take a subnormal number for zero, and may give zero for one."""
    if not is_float(type_):
        return value
    size = np.abs(widened(value.array))
    return value.with_error_added(np.where(size < 2.0 ** (1 - format_of(type_).bias), size, 0.0))


def elementwise_operator(*names: str) -> Callable[[Function], Function]:
    """Register operators whose operands are broadcast to one shape first."""

    def register(function: Function) -> Function:
        operator(*names)(lambda machine, op, *operands: function(machine, op, *broadcast(machine, op, operands)))
        return function

    return register


def broadcast(machine: Machine, op: Operation, operands: Sequence[Data]) -> list[Data]:
    shapes = [operand.shape for operand in operands]
    for other in shapes:
        require_equal("size-mismatch", f"the operands of {op.name} differ in rank", other, [None] * len(shapes[0]))
    shape = [
        functools.reduce(lambda one, other: other if one == 1 else one, sizes) for sizes in zip(*shapes, strict=True)
    ]
    misfits = [
        (size, whole) for other in shapes for size, whole in zip(other, shape, strict=True) if size not in (1, whole)
    ]
    message = f"the operands of {op.name} cannot be broadcast: {', '.join(map(listed, shapes))}"
    machine.require(not misfits, "size-mismatch", message, misfits)
    machine.checked_shape(shape)
    return [operand if list(operand.shape) == shape else splat(operand, tuple(shape)) for operand in operands]


def is_float(type_: Type) -> bool:
    return isinstance(element_of(type_), FloatType)


def is_unsigned(type_: Type) -> bool:
    return getattr(element_of(type_), "signedness", "") == "u"


def scalar(machine: Machine, op: Operation, tensor: Data) -> Data:
    """The one element of a zero point, a shift or the like."""
    count = int(np.size(tensor.array))
    machine.require(count == 1, "size-mismatch", f"{op.name} is given {count} elements for a scalar", [(count, 1)])
    return tensor.reshaped(())


def sizes_in(machine: Machine, shape: Data) -> list[int]:
    return list(machine.concrete(shape, "decides a size").ravel().tolist())


def require(machine: Machine, op: Operation, condition: Any, what: str) -> None:
    """`what` says what the operator does where the condition does not hold."""
    machine.require(condition, "invalid-operand", f"{op.name} {what}")


def case_of(op: Operation, name: str, default: str = "") -> str:
    """The case of an enumeration. Before LLVM 22 these were strings."""
    found = re.findall(r"[A-Z_]{2,}", str(op.attribute(name) or ""))
    return found[-1] if found else default
