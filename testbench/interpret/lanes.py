"""Running a region on many elements at once, with an array of lanes in the place of each scalar."""

from collections.abc import Sequence

import numpy as np

from testbench.interpret.data import Data, element_of, filled, index, moved, splat
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation, Region
from testbench.interpret.registry import semantics_of
from testbench.ir.types import Type
from testbench.values.types import Array


def computes_lanes(op: Operation) -> bool:
    """Whether an operation gives only scalars, and can do so for lanes."""
    return all(element_of(type_) is type_ for type_ in op.result_types) and semantics_of(op).takes_lanes


def takes_lanes(region: Region) -> bool:
    block, *other_blocks = region
    takes_scalars = all(element_of(type_) is type_ for type_ in block.argument_types)
    return not other_blocks and takes_scalars and all(map(computes_lanes, block.operations))


def generated(machine: Machine, region: Region, indices: Sequence[Array], count: int, element: Type) -> Data:
    """The `count` elements that a region yields for these indices, of which there is an array for each dimension."""
    if count == 0:
        return filled(element, (0,))
    if takes_lanes(region):
        machine.charge(count * len(region[0].operations))
        return splat(machine.run_region(region, [Data(axis) for axis in indices])[0], (count,))
    elements = [machine.run_region(region, [index(axis[number]) for axis in indices])[0] for number in range(count)]
    return moved(lambda *arrays: np.stack(arrays), *elements)
