"""Branches, loops and variables."""

from testbench.interpret import constants
from testbench.interpret.data import Data, element_of
from testbench.interpret.dialects.tosa.operands import operator, scalar
from testbench.interpret.faults import require_equal
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import View, allocate
from testbench.interpret.program import Operation
from testbench.interpret.registry import Trait, declare, terminators
from testbench.interpret.repetition import TRIPS_BETWEEN_LOOKS, Repetition
from testbench.ir.attributes import SymbolReference
from testbench.ir.types import IndexType, MemRefType

terminators("tosa.yield")
declare("tosa.while_loop", traits=Trait.LOOP | Trait.NOT_SPECULATABLE)
declare("tosa.variable_read", traits=Trait.NOT_SPECULATABLE)


@operator("cond_if")
def cond_if(machine: Machine, op: Operation, condition: Data, *values: Value) -> list[Value]:
    region = op.regions[0 if machine.branch(scalar(machine, op, condition)) else 1]
    return machine.run_region(region, values if region[0].arguments else ())


@operator("while_loop")
def while_loop(machine: Machine, op: Operation, *values: Value) -> list[Value]:
    carried, trips, repetition = list(values), 0, Repetition()
    while machine.branch(scalar(machine, op, machine.run_region(op.regions[0], carried)[0])):
        carried = machine.run_region(op.regions[1], carried)
        if (trips := trips + 1) % TRIPS_BETWEEN_LOOKS == 0:
            repetition.look_at(carried)
    return carried


def _variable(machine: Machine, op: Operation) -> View:
    if machine.call_external is not None:
        raise op.lacking("in a comparison, which cannot follow a variable from call to call")
    definition = op.resolve(SymbolReference((op.attribute("name").value,)))
    if definition not in machine.globals:
        written, initial = definition.attribute("var_shape"), definition.attribute("initial_value")
        shape = machine.checked_shape(constants.listed(definition, "var_shape", IndexType(), written.type.shape[0]))
        type_ = MemRefType(shape, element_of(definition.attribute("type")))
        machine.globals[definition] = view = allocate(type_, shape, "global", definition)
        if initial is not None:
            view.write(constants.constant(initial, type_.element, shape, machine.program.resources))
    return machine.globals[definition]


@operator("variable_read")
def read_variable(machine: Machine, op: Operation) -> Data:
    return _variable(machine, op).read()


@operator("variable_write")
def write_variable(machine: Machine, op: Operation, value: Data) -> list[Value]:
    view = _variable(machine, op)
    require_equal("size-mismatch", f"{op.name} writes a value of another shape", value.shape, view.shape)
    view.write(value)
    return []
