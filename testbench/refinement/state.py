"""Which globals a caller can see and set, directly or through the other functions of the module."""

from collections.abc import Iterator

from testbench.interpret.program import Operation
from testbench.refinement.subject import Subject, is_private

_LOADS = ("memref.load", "affine.load")
# These write their second operand, and do not read it.
_STORES = ("memref.store", "affine.store", "memref.copy", "vector.store", "linalg.fill")


def visible_globals(subject: Subject) -> list[str]:
    """Those whose final contents count. Any other counts only through the function's own later calls."""
    return [
        name
        for name, definition in subject.mutable_globals.items()
        if not is_private(definition)
        or any(op.name not in _STORES or position != 1 for op, position in _uses_elsewhere(subject, name))
    ]


def settable_globals(subject: Subject) -> list[str]:
    """Those that may hold anything when the function is called."""
    declared = [
        name for name, op in subject.symbols.items() if op.name == "memref.global" and not op.has("initial_value")
    ]
    return declared + [
        name
        for name, definition in subject.mutable_globals.items()
        if name not in declared
        and (not is_private(definition) or any(op.name not in _LOADS for op, _ in _uses_elsewhere(subject, name)))
    ]


def _uses_elsewhere(subject: Subject, name: str) -> Iterator[tuple[Operation, int]]:
    """Each operation that another public function reaches and that has this global as an operand, with its position."""
    for function in subject.program.functions.values():
        if function.parent is subject.module and function is not subject.function and not is_private(function):
            operations = Subject(subject.program, function).operations
            getters = (op for op in operations if op.name == "memref.get_global")
            values = {op.results[0] for op in getters if op.attribute("name").names == (name,)}
            for op in operations if values else ():
                yield from ((op, position) for position, operand in enumerate(op.operands) if operand in values)
