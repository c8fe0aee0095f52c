"""The values of sparse tensors. They are held level by level, as their encoding says, since a program can see that."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from testbench.errors import Halt, UsageError, unsupported
from testbench.interpret.constants import constant, numbers
from testbench.interpret.data import EXACT, Data, Marks, moved
from testbench.interpret.faults import Undecided, Undefined, listed, require_equal
from testbench.interpret.integers import wrap
from testbench.interpret.program import Operation
from testbench.interpret.rounding import may_be_zero
from testbench.ir.affine import Binary, Dimension
from testbench.ir.encoding import SparseEncoding, SparseLevel
from testbench.ir.types import ComplexType, TensorType, Type
from testbench.values import storage as levelwise
from testbench.values.encoding import Encoding, storage_encoding
from testbench.values.storage import Storage
from testbench.values.types import Array


class Entries(NamedTuple):
    """Elements of a tensor: an array of indices for each dimension, and their values."""

    indices: tuple[Array, ...]
    values: Data

    def picked(self, which: Array) -> "Entries":
        return Entries(tuple(column[which] for column in self.indices), self.values[which])


@dataclass(frozen=True, eq=False)
class Contents:
    """What a tensor stores. Its slices, its casts and its reinterpretations share this one object."""

    level_sizes: list[int]
    positions: list[Array | None]
    coordinates: list[Array | None]
    values: Data

    def holding(self, values: Array) -> Storage:
        """Its storage, with other values."""
        return Storage(
            level_sizes=self.level_sizes, positions=self.positions, coordinates=self.coordinates, values=values
        )


class Window(NamedTuple):
    """The part of a tensor that a slice shows."""

    offsets: tuple[int, ...]
    sizes: tuple[int, ...]
    strides: tuple[int, ...]

    def shown(self, entries: Entries) -> Entries:
        """The entries that lie in the window, with their indices in it."""
        indices, is_inside = [], np.ones(entries.values.shape, bool)
        for column, offset, size, stride in zip(entries.indices, *self, strict=True):
            steps, rest = np.divmod(column - offset, stride)
            is_inside &= (rest == 0) & (steps >= 0) & (steps < size)
            indices.append(steps)
        return Entries(tuple(indices), entries.values).picked(is_inside)


class SparseValue:
    """An immutable sparse tensor, or a slice of one."""

    def __init__(self, encoding: Encoding, contents: Contents, window: Window | None = None) -> None:
        self.encoding = encoding
        self.window = window
        self.shape = window.sizes if window else encoding.shape(contents.level_sizes)
        self.contents = contents

    @staticmethod
    def from_dense(type_: TensorType, value: Data, stored: Array) -> "SparseValue":
        """Store the elements where `stored` is true."""
        return SparseValue.from_entries(type_, value.shape, entries_where(value, stored))

    @staticmethod
    def from_entries(type_: TensorType, shape: Sequence[int], entries: Entries) -> "SparseValue":
        """Store entries that have no duplicates. They keep their order only in levels that are not ordered."""
        encoding = encoding_of(type_.encoding)
        require_equal("size-mismatch", "a sparse tensor has the wrong shape", shape, type_.shape or ())
        assert isinstance(type_.encoding, SparseEncoding)
        if not any(type_.encoding.slices):
            return SparseValue(encoding, packed(encoding, shape, entries))
        # The slice gets the smallest tensor that it could have been cut from.
        offsets = tuple(slice_[0] or 0 if slice_ else 0 for slice_ in type_.encoding.slices)
        strides = tuple(slice_[2] or 1 if slice_ else 1 for slice_ in type_.encoding.slices)
        whole = [offset + size * stride for offset, size, stride in zip(offsets, shape, strides, strict=True)]
        indices = tuple(o + column * s for o, column, s in zip(offsets, entries.indices, strides, strict=True))
        contents = packed(encoding, whole, Entries(indices, entries.values))
        return SparseValue(encoding, contents, Window(offsets, tuple(shape), strides))

    @staticmethod
    def from_storage(type_: TensorType, storage: Storage, marks: Marks = EXACT) -> "SparseValue":
        """Take storage as it is. `marks` are those of its values. It raises `Undefined` if the storage is malformed."""
        positions, coordinates = (
            [None if array is None else np.asarray(array).astype(np.int64) for array in arrays]
            for arrays in (storage["positions"], storage["coordinates"])
        )
        if any(array is not None and np.any(array < 0) for array in (*positions, *coordinates)):
            raise Undefined("invalid-operand", "a sparse tensor has a negative position or coordinate")
        contents = Contents(list(storage["level_sizes"]), positions, coordinates, Data(storage["values"], marks))
        value = SparseValue(encoding_of(type_.encoding), contents)
        require_equal("size-mismatch", "a sparse tensor has the wrong shape", value.shape, type_.shape or ())
        try:
            value.entries  # noqa: B018
        except Halt as fault:
            reason = fault.message.partition(": ")[2]
            raise Undefined("invalid-operand", f"a sparse tensor is malformed: {reason}") from None
        return value

    @property
    def level_sizes(self) -> list[int]:
        return self.encoding.level_sizes(self.shape)

    @functools.cached_property
    def places(self) -> Entries:
        """For each stored entry, in storage order, its indices and its place among the stored values."""
        numbered = self.contents.holding(np.arange(self.contents.values.shape[0]))
        columns, places = levelwise.expand(self.encoding, numbered)
        entries = Entries(levelwise.dimension_indices(self.encoding, columns), Data(places))
        return self.window.shown(entries) if self.window else entries

    @functools.cached_property
    def entries(self) -> Entries:
        """The stored entries in storage order, with the zeros that fill up dense levels."""
        return Entries(self.places.indices, self.contents.values[self.places.values.array])

    @functools.cached_property
    def unique_entries(self) -> Entries:
        """The stored entries, for a use that is unsupported if an element is stored twice."""
        last = self.encoding.levels[-1]
        may_repeat = not last.unique or not all(level.ordered for level in self.encoding.levels)
        if may_repeat and has_duplicates(self.entries.indices):
            raise unsupported("the interpreter has no meaning for an element that a sparse tensor stores twice")
        return self.entries

    def dense(self) -> Data:
        return scattered(self.shape, self.unique_entries)

    def to_storage(self) -> Storage:
        """Its storage, with the encoding's index widths. The marks of the values are in `contents.values`."""
        return levelwise.narrowed(self.contents.holding(self.contents.values.array), self.encoding)

    def buffers(self) -> list[Data]:
        """Its buffers, in the order of `Encoding.index_buffers`."""
        encoding = self.encoding
        arrays = levelwise.index_arrays(self.contents.holding(self.contents.values.array), encoding)
        indices = map(wrap, arrays, map(encoding.width_of, encoding.index_buffers))
        return [*map(Data, indices), self.contents.values]


def is_sparse(type_: Type) -> bool:
    return isinstance(type_, TensorType) and isinstance(type_.encoding, SparseEncoding)


def has_sparse_tensors(op: Operation) -> bool:
    return any(map(is_sparse, (*op.operand_types, *op.result_types)))


@functools.cache
def encoding_of(written: SparseEncoding) -> Encoding:
    """The levels of an encoding. Those of a slice are those of its source."""
    levels = tuple(map(_plain_level, written.levels))
    whole = replace(written, levels=levels, slices=(None,) * len(written.slices), implicit_value=None)
    try:
        return storage_encoding(whole)
    except Halt:
        raise unsupported(f"the interpreter has no tensors with the encoding {written}") from None


def _plain_level(level: SparseLevel) -> SparseLevel:
    """A level that stores the same entries, written in a form that `storage_encoding` takes."""
    if level.format == "batch":
        return replace(level, format="dense")
    if level.kept_of and isinstance(level.coordinate, Dimension):
        # `sparse_tensor.reinterpret_map` has made a dimension of the place within a group.
        return replace(level, coordinate=Binary("mod", level.coordinate, level.kept_of[1]))
    return level


def explicit_value(type_: TensorType) -> Data | None:
    """The value that a sparse type promises all its entries have, or None if it makes no such promise."""
    assert isinstance(type_.encoding, SparseEncoding)
    stated = type_.encoding.explicit_value
    if stated is not None and isinstance(type_.element, ComplexType):
        # It is written as `#complex.number<:f32 1.0, 0.0> : complex<f32>`.
        parts = re.split(r"[ ,]+", re.split("[<>]", str(stated))[1])[1:]
        return Data(numbers(parts, type_.element).reshape(()))
    return None if stated is None else constant(stated, type_.element, (), {})


def nonzero(value: Data) -> Array:
    """Which elements a test for zero would keep."""
    value.require_defined("decides which entries are stored")
    if value.marks.error is not None and np.any(may_be_zero(value)):
        raise Undecided
    return np.asarray(value.array != 0)


def entries_where(value: Data, stored: Array) -> Entries:
    indices = np.nonzero(stored)
    return Entries(indices, value[indices])


def joined(parts: Sequence[Entries]) -> Entries:
    indices = tuple(np.concatenate(columns) for columns in zip(*(part.indices for part in parts), strict=True))
    return Entries(indices, moved(lambda *arrays: np.concatenate(arrays), *(part.values for part in parts)))


def has_duplicates(indices: Sequence[Array]) -> bool:
    return bool(np.unique(np.stack(indices), axis=1).shape[1] < len(indices[0]))


def scattered(shape: Sequence[int], entries: Entries) -> Data:
    """The dense value that has these entries, and zeros elsewhere."""

    def scatter(values: Array) -> Array:
        array = np.zeros(shape, values.dtype)
        # With no dimensions there are no indices, and NumPy would take that for the whole array.
        if values.size:
            array[entries.indices] = values
        return array

    return moved(scatter, entries.values)


def packed(encoding: Encoding, shape: Sequence[int], entries: Entries) -> Contents:
    """Lay entries out level by level. Raises `Undefined` if the encoding cannot hold them."""
    blocks = [(shape[level.dimension], level.block) for level in encoding.levels]
    if misfits := [(size, size + -size % block) for size, block in blocks if size % block]:
        raise Undefined("size-mismatch", f"the encoding's blocks do not divide the shape {listed(shape)}", misfits)
    # The entries are numbered from 1, so that 0 stands for a zero that fills up a level.
    serials = np.arange(1, entries.values.shape[0] + 1)
    try:
        storage = levelwise.pack(encoding, shape, entries.indices, serials)
        levelwise.narrowed(storage, encoding)
    except UsageError as error:
        raise Undefined("invalid-operand", f"a sparse tensor {error}") from None
    _restore_given_order(encoding, storage, entries)
    values = moved(lambda array: np.concatenate([np.zeros(1, array.dtype), array])[storage["values"]], entries.values)
    return Contents(storage["level_sizes"], storage["positions"], storage["coordinates"], values)


def _restore_given_order(encoding: Encoding, storage: Storage, entries: Entries) -> None:
    """Undo the sorting of the innermost levels if they are not ordered, as insertion would have left them."""
    first = next((number for number, level in enumerate(encoding.levels) if not level.ordered), None)
    if first is None or encoding.run_from(first).stop < len(encoding.levels) or not storage["values"].all():
        return
    columns = [level.coordinates(entries.indices[level.dimension]) for level in encoding.levels]
    order = np.lexsort([np.arange(len(columns[0])), *reversed(columns[:first])])
    for number in encoding.run_from(first):
        storage["coordinates"][number] = columns[number][order].astype(np.int64)
    storage["values"] = order + 1
