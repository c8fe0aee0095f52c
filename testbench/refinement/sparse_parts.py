"""Sparse tensors as the sparsifier hands them over without its runtime library: buffers, and then a specifier."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from testbench.interpret.data import UNINITIALISED, Data, filled, index
from testbench.interpret.dialects.sparse_tensor.buffers import SpecifierType, length_fields
from testbench.interpret.faults import Undefined
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import holding
from testbench.interpret.program import split
from testbench.interpret.sparse import SparseValue, encoding_of, is_sparse
from testbench.ir.types import IndexType, MemRefType, Type
from testbench.model.verdict import EarlyVerdict, Reason
from testbench.values.storage import from_arrays


class Parts:
    """A function's parameters or results, in which several may together stand for one sparse tensor of the source."""

    def __init__(self, new: Sequence[Type], old: Sequence[Type]) -> None:
        self._new = new
        # The types with each such group as the sparse tensor that it stands for, and how many are in each group.
        self.joined = tuple(new)
        self._counts = [1] * len(new)
        if any(isinstance(type_, SpecifierType) for type_ in new):
            self._counts = [len(encoding_of(t.encoding).index_buffers) + 2 if is_sparse(t) else 1 for t in old]  # type: ignore[union-attr]
            if sum(self._counts) != len(new) or not all(map(_is_plain_group, self._groups(new), old)):
                message = "the result's sparse buffers cannot be matched with the source's tensors"
                raise EarlyVerdict(Reason.CHANGED_SIGNATURE, message)
            self.joined = tuple(
                group[0] if len(group) == 1 else one for group, one in zip(self._groups(new), old, strict=True)
            )

    def _groups(self, items: Sequence[Any]) -> Iterator[Sequence[Any]]:
        return iter(split(items, self._counts))

    def taken_apart(self, values: Sequence[Value]) -> list[Value]:
        pairs = zip(values, self._groups(self._new), strict=True)
        return [part for value, types in pairs for part in (_parts_of(value, types) if len(types) > 1 else [value])]

    def put_together(self, machine: Machine, values: Sequence[Value]) -> list[Value]:
        """Raises `Undefined` if some parts make no tensor."""
        pairs = zip(self._groups(values), self.joined, strict=True)
        return [_tensor_of(machine, parts, type_) if len(parts) > 1 else parts[0] for parts, type_ in pairs]


def _is_plain_group(types: Sequence[Type], old: Any) -> bool:
    """Slices and batches have other parts."""
    if len(types) == 1:
        return True
    are_flat = all(isinstance(type_, MemRefType) and type_.shape == (None,) for type_ in types[:-1])
    return are_flat and isinstance(types[-1], SpecifierType) and not any(old.encoding.slices)


def _parts_of(tensor: SparseValue, types: Sequence[Any]) -> list[Value]:
    buffers = tensor.buffers()
    specifier = {("lvl_sz", level): index(size) for level, size in enumerate(tensor.level_sizes)}
    specifier |= {
        field: index(one.shape[0]) for field, one in zip(length_fields(tensor.encoding), buffers, strict=True)
    }
    # A kernel that inserts into its argument frees the buffers that it outgrows.
    return [*(holding(one, type_, "heap") for one, type_ in zip(buffers, types[:-1], strict=True)), specifier]


def _number(machine: Machine, field: Data | None) -> int:
    """The number in a field of a specifier. One that was never set is uninitialised."""
    return machine.index(field or filled(IndexType(), (), UNINITIALISED))


def _tensor_of(machine: Machine, parts: Sequence[Value], type_: Any) -> SparseValue:
    *views, specifier = parts
    encoding = encoding_of(type_.encoding)
    used = []
    for view, field in zip(views, length_fields(encoding), strict=True):
        if not 0 <= (length := _number(machine, specifier[field])) <= view.shape[0]:
            raise Undefined("out-of-bounds", f"a sparse tensor claims {length} elements in a buffer of {view.shape[0]}")
        used.append(view.read()[:length])
    indices = []
    for width, buffer in zip(map(encoding.width_of, encoding.index_buffers), used, strict=False):
        numbers = np.asarray(machine.concrete(buffer, "is an index of a sparse tensor"))
        indices.append(numbers if width == 64 else numbers & (1 << width) - 1)
    sizes = [_number(machine, specifier.get(("lvl_sz", level))) for level in range(len(encoding.levels))]
    storage = from_arrays(encoding, sizes, indices, used[-1].array)
    return SparseValue.from_storage(type_, storage, used[-1].marks)
