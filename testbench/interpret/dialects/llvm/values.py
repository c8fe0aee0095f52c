"""Constants, vectors and aggregates. An array of vectors is a vector of more dimensions, and a struct is a tuple."""

from dataclasses import dataclass

import numpy as np

from testbench.interpret import constants
from testbench.interpret.bits import reinterpreted
from testbench.interpret.data import EXACT, POISON, UNINITIALISED, Data, Marks, element_of, filled, splat
from testbench.interpret.dialects.vector import elements, rearranging
from testbench.interpret.dialects.vector.reductions import reduced
from testbench.interpret.elementwise import float_result
from testbench.interpret.integers import wrap
from testbench.interpret.machine import Machine, Value
from testbench.interpret.program import Operation
from testbench.interpret.registry import BUILT_IN, operation
from testbench.ir.brackets import split_list
from testbench.ir.reader import read_type
from testbench.ir.types import FloatType, OtherType, Type, VectorType

_REDUCTIONS = {
    **{name: f"{name}i" for name in ("add", "mul", "and", "or", "xor")},
    **{f"{sign}{name}": f"{name}{sign}i" for sign in "su" for name in ("max", "min")},
    **{
        "fadd": "addf",
        "fmul": "mulf",
        "fmax": "maxnumf",
        "fmin": "minnumf",
        "fmaximum": "maximumf",
        "fminimum": "minimumf",
    },
}


@dataclass(frozen=True)
class StructType(OtherType):
    fields: tuple[Type, ...]


def inner_type(text: str) -> Type:
    """Read a type inside one of the dialect's, where its own have no prefix."""
    is_own = text.startswith(
        ("array", "struct", "ptr", "func", "void", "vec<", "target", "token", "x86", "ppc", "metadata")
    )
    return BUILT_IN.represented(read_type(f"!llvm.{text}" if is_own else text))


def _array_type(parameters: str) -> Type:
    count, _, rest = parameters.partition(" x ")
    if isinstance(row := inner_type(rest), VectorType):
        return VectorType((int(count), *row.shape), row.element, (False, *row.scalable))
    return OtherType(f"!llvm.array<{parameters}>")


def _struct_type(parameters: str) -> Type:
    text = f"!llvm.struct<{parameters}>"
    return (
        StructType(text, tuple(map(inner_type, split_list(parameters[1:-1]))))
        if parameters[:1] == "("
        else OtherType(text)
    )


BUILT_IN.dialect_type("!llvm.array", _array_type)
BUILT_IN.dialect_type("!llvm.struct", _struct_type)
BUILT_IN.alias("llvm.intr.vscale", "vector.vscale")
BUILT_IN.variant("of this type", ("llvm.",), lambda op: any(map(_is_opaque, (*op.operand_types, *op.result_types))))


def _is_opaque(type_: Type) -> bool:
    if isinstance(type_, StructType):
        return any(map(_is_opaque, type_.fields))
    return isinstance(element_of(type_), OtherType)


@operation("llvm.mlir.constant", lanes=True)
def constant(machine: Machine, op: Operation) -> Data:
    attribute, element = op.attribute("value"), element_of(op.type)
    # A float that LLVM lacks is written in its own type, and has the type of an integer.
    written = element_of(getattr(attribute, "type", None) or element)
    is_as_bits = isinstance(written, FloatType) and written != element
    if is_as_bits and isinstance(element, FloatType):
        raise op.lacking(f"of {written} as {element}")
    shape = machine.shape_of(op.type)
    value = constants.constant(attribute, written if is_as_bits else element, shape, machine.program.resources)
    return reinterpreted(machine, value, written, element, shape) if is_as_bits else value


def _filled(machine: Machine, type_: Type, marks: Marks) -> Value:
    if isinstance(type_, StructType):
        return tuple(_filled(machine, field, marks) for field in type_.fields)
    return filled(element_of(type_), machine.shape_of(type_), marks)


@operation("llvm.mlir.poison", "llvm.mlir.undef", "llvm.mlir.zero")
def placeholder(machine: Machine, op: Operation) -> Value:
    return _filled(machine, op.type, {"llvm.mlir.poison": POISON, "llvm.mlir.undef": UNINITIALISED}.get(op.name, EXACT))


@operation("llvm.extractvalue")
def extractvalue(machine: Machine, op: Operation, aggregate: Value) -> Value:
    for place in op.integers("position"):
        aggregate = aggregate[place]
    return aggregate


@operation("llvm.insertvalue")
def insertvalue(machine: Machine, op: Operation, aggregate: Value, part: Value) -> Value:
    def inserted(whole: Value, position: list[int]) -> Value:
        if not position:
            return part
        if isinstance(whole, Data):
            machine.charge(whole.array.size)
            return whole.with_part(tuple(position), part)
        return (*whole[: position[0]], inserted(whole[position[0]], position[1:]), *whole[position[0] + 1 :])

    return inserted(aggregate, op.integers("position"))


operation("llvm.extractelement")(elements.extract)


@operation("llvm.insertelement")
def insertelement(machine: Machine, op: Operation, vector: Data, element: Data, position: Data) -> Data:
    return elements.insert(machine, op, element, vector, position)


@operation("llvm.shufflevector")
def shufflevector(machine: Machine, op: Operation, first: Data, second: Data) -> Data:
    if not any(op.type.scalable):
        return rearranging.shuffle(machine, op, first, second)
    # The mask of a scalable vector is all zeros or all poison.
    return splat(first[0], machine.shape_of(op.type)).poisoned(op.integers("mask")[0] == elements.POISON_POSITION)


operation("llvm.bitcast")(rearranging.bitcast)


@operation("llvm.intr.stepvector")
def stepvector(machine: Machine, op: Operation) -> Data:
    return Data(wrap(np.arange(machine.shape_of(op.type)[0]), op.width))


@operation(*(f"llvm.intr.vector.reduce.{name}" for name in _REDUCTIONS))
def reduce(machine: Machine, op: Operation, *operands: Data) -> Data:
    """A sum or a product of floats has a start. Any other reduction starts from its first element."""
    is_float = isinstance(op.type, FloatType)
    *start, vector = (float_result(machine, op, np.asarray, one) if is_float else one for one in operands)
    first, terms = (start[0], vector) if start else (vector[0], vector[1:])
    total = reduced(machine, op, terms, [0], first, _REDUCTIONS[op.name.rpartition(".")[2]])
    return float_result(machine, op, np.asarray, total) if is_float else total
