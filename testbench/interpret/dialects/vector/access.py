"""Reading and writing chosen elements of a memref or a tensor, for the lanes of a vector."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from testbench.interpret.data import Data
from testbench.interpret.faults import Undefined, listed
from testbench.interpret.machine import Machine
from testbench.interpret.memory import Cells, View, row_major
from testbench.values.types import Array

# Finding and checking a place for each lane takes about as long as this many simple operations.
STEPS_TO_FIND_PLACES = 8


def mask_around(machine: Machine) -> Data | None:
    """The mask of the `vector.mask` whose region is running, if there is one."""
    return machine.offered.get("vector.mask")


def set_lanes(machine: Machine, mask: Data) -> Array:
    """Where a mask is true, for an access that it decides."""
    return np.asarray(machine.concrete(mask, "decides which elements are accessed") != 0)


def outside(coordinates: Sequence[Any], shape: Sequence[int]) -> Undefined | None:
    """The fault of an access at these coordinates, if any lies outside the shape. Each is a number or an array."""
    lowest, highest = ([int(extreme(axis)) for axis in coordinates] for extreme in (np.min, np.max))
    misfits = [(first, 0) for first in lowest if first < 0]
    misfits += [(last, size - 1) for last, size in zip(highest, shape, strict=True) if last >= size]
    if not misfits:
        return None
    message = f"a vector's lanes from {listed(lowest)} to {listed(highest)} reach outside the shape {listed(shape)}"
    return Undefined("out-of-bounds", message, misfits)


def places_in(base: View | Data, coordinates: Sequence[Any], count: int) -> Array:
    """The positions of `count` lanes in a memref's buffer, or in a tensor's elements in row-major order."""
    # Where a tensor's elements are vectors, its array has more dimensions than it has coordinates.
    offset, strides = 0, row_major(base.shape[: len(coordinates)])
    if isinstance(base, View):
        offset, strides = base.offset, base.strides
    places = np.full(count, offset, np.int64)
    for axis, stride in zip(coordinates, strides, strict=True):
        places += np.asarray(axis, np.int64) * stride
    return places


def _cells(view: View, places: Array) -> Cells:
    """The cells of a view's buffer, which must have these places."""
    view.buffer.require_alive()
    view.buffer.require_inside(int(places.min()), int(places.max()), "a vector")
    return view.buffer.cells


def _in_tensor(tensor: Data, rank: int, places: Array) -> tuple[Any, ...]:
    """What selects these places from `tensor[None]`. The added axis lets it work without dimensions too."""
    return np.unravel_index(places, (1, *tensor.shape[:rank]))


def read(base: View | Data, rank: int, places: Array, lanes: Array, others: Data) -> Data:
    """A copy of `others` in which the true `lanes` have the elements at these places."""
    if not places.size:
        return others
    found = _cells(base, places).read(places) if isinstance(base, View) else base[None][_in_tensor(base, rank, places)]
    return others[None].with_part(lanes[None], found)[0]


def write(machine: Machine, base: View | Data, rank: int, places: Array, lanes: Array, vector: Data) -> Data | None:
    """Put the true `lanes` of a vector at these places. For a tensor, the result is the new tensor."""
    if not places.size:
        return base if isinstance(base, Data) else None
    machine.checked_shape(vector.shape)
    elements = vector[None][lanes[None]]
    if isinstance(base, Data):
        machine.charge(base.array.size)
        return base[None].with_part(_in_tensor(base, rank, places), elements)[0]
    cells = _cells(base, places)
    base.buffer.require_writable()
    cells.write(places, elements)
    return None
