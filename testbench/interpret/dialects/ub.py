"""The `ub` dialect."""

from typing import NoReturn

from testbench.interpret.data import POISON, element_of, filled
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import Buffer, View, row_major
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation
from testbench.interpret.sparse import has_sparse_tensors
from testbench.ir.types import MemRefType, ScalarType


class _Shapeless:
    """Poison that has no elements to mark, since its sizes are poison too. A program can only hand it on."""

    def __init__(self, op: Operation) -> None:
        self._op = op

    def __getattr__(self, name: str) -> NoReturn:
        raise self._op.lacking(f"of type {self._op.type} whose result is used")


@operation("ub.poison", lanes=True)
def poison(machine: Machine, op: Operation) -> Value:
    shape = getattr(op.type, "shape", ())
    if shape is None or None in shape or has_sparse_tensors(op) or not isinstance(element_of(op.type), ScalarType):
        return _Shapeless(op)
    if isinstance(op.type, MemRefType):
        return View(Buffer(op.type.element, 0, "poison", op), 0, shape, row_major(shape))
    return filled(element_of(op.type), machine.shape_of(op.type), POISON)


@operation("ub.unreachable")
def unreachable(machine: Machine, op: Operation) -> None:
    machine.require(False, "unreachable", "ub.unreachable is reached")
