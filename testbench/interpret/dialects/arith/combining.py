"""Applying an operation that the program only implies, such as the addition in an atomic update."""

import functools

from testbench.errors import unsupported
from testbench.interpret import constants
from testbench.interpret.data import Data, width_of
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.registry import semantics_of
from testbench.ir import tree
from testbench.ir.types import Type

# A kind of reduction is named after its operation in `arith`, and starts from zero unless it is here.
_IDENTITIES = {"mulf": "1.0", "maximumf": "-inf", "minimumf": "inf", "maxnumf": "nan", "minnumf": "nan"}


def apply(machine: Machine, name: str, element: Type, *operands: Data) -> Data:
    """Run an operation whose operands and result have this scalar type. The operands may be lanes."""
    op = _implied(name, str(element), len(operands))
    return semantics_of(op).execute(machine, op, *operands)  # type: ignore[no-any-return]


@functools.cache
def _implied(name: str, type_text: str, operand_count: int) -> Operation:
    value = tree.Value("%implied", type_text)
    return Operation(tree.Op(name, (value,), (value,) * operand_count), None)


def atomic_kind(machine: Machine, number: int) -> str:
    kind = machine.program.enumerations.get("AtomicRMWKind", dict)().get(number)
    if kind is None:
        raise unsupported(f"the interpreter does not know the kind of reduction that has the number {number}")
    return f"{kind}i" if kind in ("maxs", "maxu", "mins", "minu") else kind


def combine(machine: Machine, kind: str, element: Type, old: Data, new: Data) -> Data:
    """Update a value in one of the ways that `memref.atomic_rmw` and `affine.parallel` name."""
    return new if kind == "assign" else apply(machine, f"arith.{kind}", element, old, new)


def identity(kind: str, element: Type) -> Data:
    """The value from which a reduction of this kind starts."""
    half = 1 << (width_of(element) - 1)
    integers = {"muli": 1, "andi": -1, "minui": -1, "maxsi": -half, "minsi": half - 1}
    literal = _IDENTITIES.get(kind, str(integers.get(kind, 0)))
    return Data(constants.numbers([literal], element).reshape(()))
