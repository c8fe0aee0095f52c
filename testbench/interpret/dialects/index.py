"""The `index` dialect, with 64 bits. Its arithmetic is with that of `arith`."""

from testbench.interpret.data import Data, index
from testbench.interpret.dialects.arith.integer import PREDICATES, compare
from testbench.interpret.elementwise import computed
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


@operation("index.cmp", lanes=True)
def cmp(machine: Machine, op: Operation, left: Data, right: Data) -> Data:
    (predicate,) = op.keywords("pred").intersection(PREDICATES)
    return computed(from_truth(compare(predicate, left.array, right.array, 64)), left, right)
