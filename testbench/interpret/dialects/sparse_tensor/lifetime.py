"""What one run has done with each sparse tensor: which buffers it has asked for, and whether it has released it.

The tensors themselves never change, because the same argument goes to several runs.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from testbench.interpret.dialects.sparse_tensor.growing import Growing
from testbench.interpret.faults import Undefined
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import View
from testbench.interpret.program import Operation
from testbench.interpret.registry import BUILT_IN, Function, declare
from testbench.interpret.sparse import Contents, SparseValue, has_sparse_tensors

declare("sparse_tensor.*", steps=8)
# The operations of these dialects look inside their tensors, so for sparse ones they need semantics of their own.
_ON_SPARSE_TENSORS = BUILT_IN.variant(
    "on sparse tensors",
    ("arith.", "bufferization.", "complex.", "linalg.", "math.", "tensor.", "vector."),
    has_sparse_tensors,
)


@dataclass
class Record:
    # The keys are such as ("values", 0) and ("positions", 1), where the number is a level.
    views: dict[tuple[str, int], View] = field(default_factory=dict)
    released_by: Operation | None = None


_RECORDS: WeakKeyDictionary[Machine, WeakKeyDictionary[Contents, Record]] = WeakKeyDictionary()


def record_of(machine: Machine, tensor: SparseValue) -> Record:
    if machine not in _RECORDS:
        _RECORDS[machine] = WeakKeyDictionary()
    return _RECORDS[machine].setdefault(tensor.contents, Record())


def sparse_operation(*names: str) -> Callable[[Function], Function]:
    """Register the semantics of operations on sparse tensors, none of which may have been released."""

    def register(function: Function) -> Function:
        def on_live_tensors(machine: Machine, op: Operation, *operands: Value) -> Any:
            for operand in operands:
                if isinstance(operand, SparseValue) and not isinstance(operand, Growing):
                    _require_alive(op, record_of(machine, operand))
            return function(machine, op, *operands)

        for name in names:
            (BUILT_IN if name.startswith("sparse_tensor.") else _ON_SPARSE_TENSORS).operation(name)(on_live_tensors)
        return function

    return register


def run_dense(machine: Machine, op: Operation, *operands: Value) -> Any:
    """Execute an operation as if its tensors were dense."""
    return BUILT_IN.semantics_of(op, with_variants=False).execute(machine, op, *operands)


def _require_alive(op: Operation, record: Record) -> None:
    if record.released_by is None:
        return
    if op.name == record.released_by.name:
        fault = Undefined("double-free", "a sparse tensor is released twice")
    else:
        fault = Undefined("use-after-free", "a sparse tensor is used after it was released")
    fault.freed_by = record.released_by
    raise fault


@sparse_operation("bufferization.dealloc_tensor")
def dealloc_tensor(machine: Machine, op: Operation, tensor: SparseValue) -> None:
    record = record_of(machine, tensor)
    record.released_by = op
    for view in record.views.values():
        view.buffer.freed_by = op
