"""The `index` dialect, with 64 bits. Its arithmetic and its comparison are with that of `arith`."""

from testbench.interpret.data import Data, index
from testbench.interpret.integers import wrap
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation


@operation("index.constant", "index.bool.constant", lanes=True)
def constant(machine: Machine, op: Operation) -> Data:
    return Data(wrap(op.integer("value"), op.width))


@operation("index.sizeof", lanes=True)
def sizeof(machine: Machine, op: Operation) -> Data:
    return index(64)
