"""The `index` dialect, with 64 bits. Its arithmetic and its comparison are with that of `arith`."""

from testbench.interpret.data import Data, index
from testbench.interpret.integers import from_truth
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation


@operation("index.constant", lanes=True)
def constant(machine: Machine, op: Operation) -> Data:
    return index(op.integer("value"))


@operation("index.bool.constant", lanes=True)
def bool_constant(machine: Machine, op: Operation) -> Data:
    return Data(from_truth(op.integer("value")))


@operation("index.sizeof", lanes=True)
def sizeof(machine: Machine, op: Operation) -> Data:
    return index(64)
