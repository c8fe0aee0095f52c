"""The table from an operation's name to the function that executes it.

Such a function takes the machine, the operation and the values of its operands. It returns the value of its one
result, a list for any other number of results, or None. A branch returns the label to go to and its arguments.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from testbench.errors import unsupported
from testbench.interpret.program import Operation
from testbench.ir.types import TensorType, Type, VectorType

Function = TypeVar("Function", bound=Callable[..., Any])

# An operation of these dialects looks inside its tensors, so for sparse ones it needs a meaning of its own.
_LOOKS_INSIDE_TENSORS = ("arith.", "bufferization.", "complex.", "linalg.", "math.", "tensor.", "vector.")

# A step is about the time of one scalar addition. These take longer, which a limit on steps has to know.
_SLOW_OPERATIONS = {
    ("linalg.yield", "linalg.index", "sparse_tensor.yield"): 1,
    ("linalg.", "vector.contract", "vector.multi_reduction"): 15,
    ("vector.transfer_", "vector.masked", "vector.gather", "vector.scatter", "sparse_tensor."): 8,
    ("func.call", "memref.subview", "memref.copy", "tensor.extract_slice", "tensor.insert", "tensor.pad"): 4,
}


class Meaning(NamedTuple):
    execute: Callable[..., Any]
    # Whether it gives the right result when each scalar operand is an array of lanes, as `Data` describes.
    takes_lanes: bool = False


_MEANINGS: dict[str, Meaning] = {}
_SPARSE_MEANINGS: dict[str, Meaning] = {}


def operation(*names: str, lanes: bool = False, sparse: bool = False) -> Callable[[Function], Function]:
    """Register a function as the meaning of these operations.

    With `sparse`, it is their meaning where an operand or a result is a sparse tensor. A name such as "linalg.*" stands
    for each operation of the dialect that has no entry of its own.
    """

    def register(function: Function) -> Function:
        for name in names:
            (_SPARSE_MEANINGS if sparse else _MEANINGS)[name] = Meaning(function, lanes)
        return function

    return register


def terminators(*names: str) -> None:
    """Register terminators that only hand their operands to the operation around them."""
    operation(*names, lanes=True)(lambda _machine, _op, *operands: list(operands))


def semantics_of(op: Operation) -> Meaning:
    """Raises `unsupported` if the interpreter lacks the operation."""
    if op.name in op.own_semantics:
        return Meaning(op.own_semantics[op.name])
    if op.name.startswith(("tensor.", "linalg.")) and any(map(_is_tensor_of_vectors, op.operand_types)):
        raise unsupported(f"the interpreter has no operation {op.name} on tensors of vectors")
    if op.name.startswith("arith.index_cast") and op.written.operands[0].type.startswith("memref<"):
        raise unsupported(f"the interpreter has no operation {op.name} on memrefs")
    return _looked_up(op, is_sparse=op.name.startswith(_LOOKS_INSIDE_TENSORS) and op.has_sparse_tensors)


def _is_tensor_of_vectors(type_: Type) -> bool:
    return isinstance(type_, TensorType) and isinstance(type_.element, VectorType)


def steps_for(op: Operation) -> int:
    """How many steps an operation counts as, apart from the elements that it goes through."""
    return next((steps for prefixes, steps in _SLOW_OPERATIONS.items() if op.name.startswith(prefixes)), 1)


def dense_meaning_of(op: Operation) -> Callable[..., Any]:
    """The function that would execute the operation if its tensors were dense."""
    return _looked_up(op, is_sparse=False).execute


def _looked_up(op: Operation, *, is_sparse: bool) -> Meaning:
    table = _SPARSE_MEANINGS if is_sparse else _MEANINGS
    meaning = table.get(op.name) or table.get(f"{op.name.partition('.')[0]}.*")
    if meaning is None:
        raise unsupported(f"the interpreter has no operation {op.name}{' on sparse tensors' if is_sparse else ''}")
    return meaning
