"""Operations that the compiler knows nothing about. Like a call of a declared function, each is an event."""

from testbench.errors import Halt
from testbench.interpret.data import dtype_of, element_of
from testbench.interpret.machine import Machine, Value
from testbench.interpret.program import Operation
from testbench.interpret.registry import Semantics
from testbench.interpret.sparse import has_sparse_tensors


def can_be_an_event(op: Operation) -> bool:
    """One that ends a block may be a terminator, and one that names a symbol may run it or write to it."""
    if op.written.regions or op.written.successors or op.is_last or "@" in label_of(op) or has_sparse_tensors(op):
        return False
    try:
        for type_ in (*op.operand_types, *op.result_types):
            dtype_of(element_of(type_))
    except Halt:
        return False
    return True


def label_of(op: Operation) -> str:
    """All that says what the operation does. Passes leave notes for each other in attributes that start with `__`."""
    entries = [entry for entry in (*op.written.properties, *op.written.attributes) if not entry.startswith("__")]
    types = [[value.type for value in side] for side in (op.written.operands, op.written.results)]
    return f"{op.name} {entries} {types}"


def _execute(machine: Machine, op: Operation, *operands: Value) -> list[Value]:
    if machine.call_external is None:
        raise op.lacking()
    return machine.call_external(machine, op, operands)


EVENT = Semantics(_execute, takes_lanes=False, steps=4)
