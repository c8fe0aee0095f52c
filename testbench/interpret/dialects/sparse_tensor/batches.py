"""The buffers of a tensor with batch levels, which have one more dimension for each of those.

Inside the interpreter a batch level is a dense one, so the batches lie end to end in flat buffers. Here they are taken
apart and put together.
"""

import math
from collections.abc import Sequence

import numpy as np

from testbench.errors import unsupported
from testbench.interpret.data import Data, moved
from testbench.interpret.memory import Cells
from testbench.interpret.sparse import Contents, SparseValue
from testbench.ir.encoding import SparseEncoding
from testbench.ir.types import TensorType
from testbench.values.types import Array


def batch_shape(type_: TensorType, level_sizes: Sequence[int]) -> tuple[int, ...]:
    """The sizes of the batch levels, which come before all others. Most tensors have none."""
    assert isinstance(type_.encoding, SparseEncoding)
    formats = [level.format for level in type_.encoding.levels]
    shape = tuple(level_sizes[: formats.count("batch")])
    if shape and (0 in shape or "loose_compressed" in formats):
        raise unsupported("the interpreter has no buffers for zero batches, or for batches of a loose level")
    return shape


def taken_apart(tensor: SparseValue, shape: Sequence[int]) -> list[Contents]:
    """What each batch stores. Its positions count from its own start, and its batch levels have size 1."""
    whole = tensor.contents
    if not shape:
        return [whole]
    parts = []
    for batch in range(math.prod(shape)):
        # These are the batch's nodes in the level that was looked at last.
        start, end = batch, batch + 1
        positions: list[Array | None] = [None] * len(shape)
        coordinates: list[Array | None] = [None] * len(shape)
        for number, level in list(enumerate(tensor.encoding.levels))[len(shape) :]:
            bounds, indices = whole.positions[number], whole.coordinates[number]
            if bounds is not None:
                bounds, start, end = bounds[start : end + 1] - bounds[start], bounds[start], bounds[end]
            elif level.format != "singleton":
                width = level.kept or whole.level_sizes[number]
                start, end = start * width, end * width
            positions.append(bounds)
            coordinates.append(None if indices is None else indices[start:end])
        sizes = [1] * len(shape) + whole.level_sizes[len(shape) :]
        parts.append(Contents(sizes, positions, coordinates, whole.values[start:end]))
    return parts


def put_together(parts: Sequence[Contents], level_sizes: list[int]) -> Contents:
    """Lay the batches that `taken_apart` gives end to end."""
    if len(parts) == 1:
        return parts[0]
    positions: list[Array | None] = []
    for level in zip(*(part.positions for part in parts), strict=True):
        counts = [np.diff(bounds) for bounds in level if bounds is not None]
        positions.append(np.cumsum(np.concatenate([[0], *counts])) if counts else None)
    levels = zip(*(part.coordinates for part in parts), strict=True)
    coordinates = [None if level[0] is None else np.concatenate(level) for level in levels]
    values = moved(lambda *arrays: np.concatenate(arrays), *(part.values for part in parts))
    return Contents(level_sizes, positions, coordinates, values)


def stacked(rows: Sequence[Data], shape: Sequence[int]) -> Data:
    """One buffer from a row for each batch. MLIR does not say what follows a short row, so that is uninitialised."""
    length = max(row.shape[0] for row in rows)
    cells = Cells((len(rows), length), rows[0].array.dtype)
    for number, row in enumerate(rows):
        cells.write((number, slice(row.shape[0])), row)
    return cells.read().reshaped((*shape, length))
