"""Making masks, and running an operation under one. A maskable operation finds its mask with `mask_around`."""

from collections.abc import Sequence

import numpy as np

from testbench.errors import unsupported
from testbench.interpret.data import Data, computed
from testbench.interpret.dialects.vector.transfers import LARGEST_INDEX, in_vector_order
from testbench.interpret.elementwise import selected
from testbench.interpret.integers import from_truth
from testbench.interpret.machine import Machine, Value
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation, terminators
from testbench.values.types import Array

terminators("vector.yield")

_MASKABLE = (
    *("vector.contract", "vector.multi_reduction", "vector.outerproduct", "vector.reduction"),
    *("vector.gather", "vector.transfer_read", "vector.transfer_write"),
)


def _corner(shape: tuple[int, ...], sizes: Sequence[int]) -> Array:
    """A mask that is set where each index is below its size. A mask without dimensions has one size too."""
    truth = np.ones(shape or (1,), bool)
    for axis, size in zip(np.indices(truth.shape, sparse=True), sizes, strict=True):
        truth &= axis < size
    return from_truth(truth).reshape(shape)


@operation("vector.create_mask")
def create_mask(machine: Machine, op: Operation, *sizes: Data) -> Data:
    numbers = machine.indices(Data(size.array) for size in sizes)
    machine.has_made_a_huge_mask |= any(abs(number) > LARGEST_INDEX for number in numbers)
    array = _corner(machine.shape_of(op.type), numbers)
    if any(number > lanes for number, lanes in zip(numbers, array.shape, strict=False)):
        # A transform script may have promised that no size is larger than its vector.
        machine.flagged.add(op)
    return computed(array, *sizes)


@operation("vector.constant_mask")
def constant_mask(machine: Machine, op: Operation) -> Data:
    scales = [machine.settings.vscale if is_scalable else 1 for is_scalable in op.type.scalable or [False]]
    sizes = [size * scale for size, scale in zip(op.integers("mask_dim_sizes"), scales, strict=True)]
    return Data(_corner(machine.shape_of(op.type), sizes))


@operation("vector.mask")
def masked(machine: Machine, op: Operation, mask: Data, passthru: Data | None = None) -> list[Value]:
    (region,) = op.regions
    for inner in region[0].body:
        if inner.name not in _MASKABLE:
            raise inner.lacking("under vector.mask")
    with machine.offering("vector.mask", mask):
        results = machine.run_region(region)
    if passthru is None:
        return results
    name = region[0].operations[0].name
    if name == "vector.transfer_read":
        # A mask has at least one dimension, even where the slice has none.
        mask = in_vector_order(region[0].operations[0], mask) if mask.array.size > 1 else mask
    elif name not in ("vector.gather", "vector.outerproduct", "vector.yield") or mask.shape != passthru.shape:
        raise unsupported(f"the interpreter has no operation {name} under vector.mask with a passthru value")
    return [selected(machine, mask, results[0], passthru)]
