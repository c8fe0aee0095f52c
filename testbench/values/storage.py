"""Sparse storage, level by level: built from entries, and expanded back into them."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from testbench.errors import Misfit, malformed
from testbench.values.encoding import Encoding, Level
from testbench.values.types import Array


class Storage(TypedDict):
    """One positions array and one coordinates array for each level, or None where the level has none."""

    level_sizes: list[int]
    positions: list[Array | None]
    coordinates: list[Array | None]
    values: Array


def pack(encoding: Encoding, shape: Sequence[int], indices: Sequence[Array], values: Array) -> Storage:
    """Store entries that have no duplicates, given in any order, with one index array for each dimension."""
    columns = [level.coordinates(indices[level.dimension].astype(np.int64)) for level in encoding.levels]
    order = np.lexsort(columns[::-1])
    columns = [column[order] for column in columns]
    storage = Storage(level_sizes=encoding.level_sizes(shape), positions=[], coordinates=[], values=values)
    # The levels form a tree. `node` has each entry's node in the level above, which has `node_count` of them.
    node: Array = np.zeros(len(values), np.int64)
    node_count = 1
    for number, (level, column) in enumerate(zip(encoding.levels, columns, strict=True)):
        positions = coordinates = None
        if level.format == "dense":
            size = storage["level_sizes"][number]
            node = node * size + column
            node_count *= size
        elif level.format == "singleton":
            coordinates = _singleton_coordinates(node, node_count, column)
        elif level.format == "structured":
            coordinates, node = _structured_coordinates(level, node, node_count, column)
            node_count *= level.kept
        else:
            keys = [column] if level.unique else [columns[member] for member in encoding.run_from(number)]
            starts = _differs_from_previous([node, *keys])
            positions = _positions(level, node[starts], node_count)
            coordinates, node, node_count = column[starts], np.cumsum(starts) - 1, int(starts.sum())
        storage["positions"].append(positions)
        storage["coordinates"].append(coordinates)
    storage["values"] = np.zeros(node_count, values.dtype)
    storage["values"][node] = values[order]
    return storage


def _differs_from_previous(columns: Sequence[Array]) -> Array:
    """True for the first entry and for each that differs from the one before."""
    changes = np.ones(len(columns[0]), bool)
    changes[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return changes


def _positions(level: Level, parents: Array, parent_count: int) -> Array:
    """The positions array of a compressed or loose level, given the parent of each of the level's nodes."""
    bounds = np.concatenate([[0], np.cumsum(np.bincount(parents, minlength=parent_count))])
    # A loose level keeps a start and an end for each parent.
    return np.repeat(bounds, 2)[1:] if level.format == "loose_compressed" else bounds


def _singleton_coordinates(node: Array, node_count: int, column: Array) -> Array:
    coordinates = np.zeros(node_count, np.int64)
    coordinates[node] = column
    if np.any(coordinates[node] != column):
        raise Misfit("has several entries where the encoding's singleton level holds one")
    return coordinates


def _structured_coordinates(level: Level, node: Array, node_count: int, column: Array) -> tuple[Array, Array]:
    """The coordinates array of an n:m structured level, and each entry's node in that level."""
    present = np.zeros((node_count, level.block), bool)
    present[node, column] = True
    if np.any(present.sum(axis=1) > level.kept):
        raise Misfit(f"has more than {level.kept} entries in a group of {level.block}")
    # A group with fewer entries is filled up with stored zeros.
    chosen = np.sort(np.argsort(~present, axis=1, kind="stable")[:, : level.kept], axis=1)
    return chosen.ravel(), node * level.kept + np.sum(chosen[node] < column[:, None], axis=1)


def narrowed(storage: Storage, encoding: Encoding) -> Storage:
    """The storage with the encoding's index widths. Arrays that have them already are not copied."""
    return Storage(
        level_sizes=storage["level_sizes"],
        positions=[_narrow(a, encoding.position_dtype, "position", "posWidth") for a in storage["positions"]],
        coordinates=[_narrow(a, encoding.coordinate_dtype, "coordinate", "crdWidth") for a in storage["coordinates"]],
        values=np.ascontiguousarray(storage["values"]),
    )


def _narrow(indices: Array | None, dtype: np.dtype[np.unsignedinteger], noun: str, option: str) -> Array | None:
    if indices is None:
        return None
    if indices.itemsize == dtype.itemsize:
        return np.ascontiguousarray(indices).view(dtype)
    if indices.itemsize > dtype.itemsize and (largest := int(indices.max(initial=0))) > np.iinfo(dtype).max:
        raise Misfit(f"needs the {noun} {largest}, which overflows {option} = {dtype.itemsize * 8}")
    return indices.astype(dtype)


def interleaved(storage: Storage, levels: range) -> Array:
    """The coordinates of a run of levels as an array of structures."""
    columns = [column for number in levels if (column := storage["coordinates"][number]) is not None]
    return columns[0] if len(columns) == 1 else np.stack(columns, axis=1).ravel()


def index_arrays(storage: Storage, encoding: Encoding) -> list[Array]:
    """The contents of each of the encoding's `index_buffers`."""
    return [
        np.asarray(storage["positions"][levels.start]) if kind == "positions" else interleaved(storage, levels)
        for kind, levels in encoding.index_buffers
    ]


def from_arrays(encoding: Encoding, level_sizes: Sequence[int], indices: Sequence[Array], values: Array) -> Storage:
    """The opposite of `index_arrays`."""
    absent: list[Array | None] = [None] * len(encoding.levels)
    storage = Storage(level_sizes=list(level_sizes), positions=absent, coordinates=absent.copy(), values=values)
    for (kind, levels), array in zip(encoding.index_buffers, indices, strict=True):
        for column, level in enumerate(levels):
            storage[kind][level] = array[column :: len(levels)]
    return storage


def expand(encoding: Encoding, storage: Storage) -> tuple[list[Array], Array]:
    """The level coordinates and the value of every stored entry, in storage order.

    The storage comes from the code under test, so every index is checked: SciPy would crash on a bad one.
    """
    columns: list[Array] = []
    node: Array = np.zeros(1, np.int64)
    for number, level in enumerate(encoding.levels):
        size = storage["level_sizes"][number]
        first, counts = _child_ranges(level, size, node, storage["positions"][number], storage["coordinates"][number])
        within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        node = np.repeat(first, counts) + within
        coordinates = storage["coordinates"][number]
        column = within if coordinates is None else _checked_take(coordinates, node, "coordinates")
        if column.size and column.max() >= size:
            raise malformed(f"level {number} has size {size} and holds the coordinate {column.max()}")
        columns = [*(np.repeat(earlier, counts) for earlier in columns), column.astype(np.int64)]
    _check_order(encoding, columns)
    return columns, _checked_take(storage["values"], node, "values")


def _child_ranges(
    level: Level, size: int, node: Array, positions: Array | None, coordinates: Array | None
) -> tuple[Array, Array]:
    """Two arrays with an element for each given node of the level above: its first child, and how many it has."""
    if positions is None or coordinates is None:
        width = {"dense": size, "singleton": 1, "structured": level.kept}[level.format]
        return node * width, np.full(len(node), width)
    if not coordinates.size and not positions.any():
        # An empty tensor that nothing was inserted into never gets its positions filled in.
        return node * 0, node * 0
    slot = node * 2 if level.format == "loose_compressed" else node
    first, end = _checked_take(positions, slot, "positions"), _checked_take(positions, slot + 1, "positions")
    if np.any(end < first):
        raise malformed("its positions decrease")
    if np.any(end > len(coordinates)):
        raise malformed(f"it has {len(coordinates)} coordinates and the position {end.max()}")
    return first.astype(np.int64), (end - first).astype(np.int64)


def _checked_take(array: Array, indices: Array, noun: str) -> Array:
    if indices.size and indices.max() >= len(array):
        raise malformed(f"it has {len(array)} {noun} and needs {indices.max() + 1}")
    return array[indices]


def _check_order(encoding: Encoding, columns: Sequence[Array]) -> None:
    """Raise `malformed` if the entries lack the order or the uniqueness that the encoding promises."""
    # For each pair of neighbouring entries, this says whether they are equal in all the levels checked so far.
    tied = np.ones(max(len(columns[0]) - 1, 0), bool)
    for number, (level, column) in enumerate(zip(encoding.levels, columns, strict=True)):
        if not level.ordered or level.format == "structured":
            return
        if np.any(tied & (column[1:] < column[:-1])):
            raise malformed(f"the coordinates of level {number} are out of order")
        tied &= column[1:] == column[:-1]
        if not encoding.levels[encoding.run_from(number)[-1]].unique:
            return
    if tied.any():
        raise malformed("it stores an entry twice")


def dimension_indices(encoding: Encoding, columns: Sequence[Array]) -> tuple[Array, ...]:
    """Convert one array of coordinates for each level to one array of indices for each dimension."""
    indices: list[Array] = [np.zeros_like(columns[0]) for _ in range(encoding.rank)]
    for level, column in zip(encoding.levels, columns, strict=True):
        indices[level.dimension] += column * level.block if level.split == "floordiv" else column
    return tuple(indices)
