"""The `scf` dialect. Parallel iterations run one after another, and their accesses are checked for races."""

import itertools
import math
from collections.abc import Iterator, Sequence

from testbench.interpret import races
from testbench.interpret.data import Data, index, width_of
from testbench.interpret.integers import exact, fits, wrap
from testbench.interpret.machine import Machine, Value
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation, terminators
from testbench.interpret.repetition import TRIPS_BETWEEN_LOOKS, Repetition

terminators("scf.yield", "scf.condition", "scf.reduce", "scf.reduce.return", "scf.forall.in_parallel")


def trips_of(machine: Machine, lower: int, upper: int, step: int, width: int = 64, *, unsigned: bool = False) -> range:
    machine.require(step > 0, "invalid-operand", f"a loop's step is {step}, and must be positive", [(step, 1)])
    machine.afford((upper - lower) // step)
    trips = range(lower, upper, step)
    end = trips[-1] + step if trips else lower
    do_fit = fits(end, width, unsigned=unsigned) and (unsigned or fits(upper - lower, width))
    machine.require_if_strict(do_fit, "overflow", "a loop's counter, or the distance between its bounds, overflows")
    return trips


def grid(machine: Machine, axes: Sequence[range]) -> Iterator[list[Data]]:
    """The indices of each iteration of a parallel loop nest."""
    if not all(axes):
        return
    # `itertools.product` makes a list of each axis first.
    machine.charge(0, steps=sum((axis.stop - axis.start) // axis.step for axis in axes))
    in_order = (axis[::-1] if machine.settings.reverses_parallel_loops else machine.in_any_order(axis) for axis in axes)
    for point in machine.paced(itertools.product(*in_order), math.prod(map(len, axes))):
        yield [index(number) for number in point]


@operation("scf.for")
def for_loop(machine: Machine, op: Operation, *operands: Value) -> list[Value]:
    width, unsigned = width_of(op.operand_types[0]), op.has("unsignedCmp")
    bounds = (machine.concrete(bound, "bounds a loop") for bound in operands[:3])
    lower, upper, step = (exact(bound, width, unsigned=unsigned) for bound in bounds)
    carried = list(operands[3:])
    trips = trips_of(machine, lower, upper, step, width, unsigned=unsigned)
    for number in machine.paced(trips, (upper - lower) // step + 1):
        carried = machine.run_region(op.regions[0], [Data(wrap(number, width)), *carried])
    return carried


@operation("scf.while")
def while_loop(machine: Machine, op: Operation, *operands: Value) -> list[Value]:
    carried, trips, repetition = list(operands), 0, Repetition()
    while True:
        if (trips := trips + 1) % TRIPS_BETWEEN_LOOKS == 0:
            repetition.look_at(carried)
        goes_on, *forwarded = machine.run_region(op.regions[0], carried)
        if not machine.branch(goes_on):
            return forwarded
        carried = machine.run_region(op.regions[1], forwarded)


@operation("scf.if")
def if_else(machine: Machine, op: Operation, condition: Data) -> list[Value]:
    region = op.regions[0 if machine.branch(condition) else 1]
    return machine.run_region(region) if region else []


@operation("scf.index_switch")
def index_switch(machine: Machine, op: Operation, selector: Data) -> list[Value]:
    return machine.run_region(op.regions[machine.switch(selector, op.integers("cases"))])


@operation("scf.execute_region")
def execute_region(machine: Machine, op: Operation) -> list[Value]:
    return machine.run_region(op.regions[0])


@operation("scf.parallel")
def parallel(machine: Machine, op: Operation, *operands: Value) -> list[Value]:
    lowers, uppers, steps, totals = op.groups(operands)
    axes = [trips_of(machine, *machine.indices(bounds)) for bounds in zip(lowers, uppers, steps, strict=True)]
    reductions = op.regions[0][0].terminator.regions
    with races.parallel_loop(op.name) as start_iteration:
        for point in grid(machine, axes):
            start_iteration()
            parts = machine.run_region(op.regions[0], point)
            totals = [
                machine.run_region(region, pair)[0] for region, *pair in zip(reductions, totals, parts, strict=True)
            ]
    return list(totals)
