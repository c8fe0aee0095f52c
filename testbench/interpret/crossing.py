"""Between the interpreter's values and the encoded ones that `Signature` makes and reads, as the JIT takes them."""

import operator
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from testbench.errors import unsupported
from testbench.interpret.data import Data, element_of
from testbench.interpret.floats import format_named
from testbench.interpret.integers import wrap
from testbench.interpret.machine import Value
from testbench.interpret.memory import Buffer, View, contents_of, holding, row_major
from testbench.interpret.sparse import SparseValue
from testbench.ir.reader import read_type
from testbench.ir.types import OtherType, ScalarType
from testbench.values.layout import laid_out
from testbench.values.types import Array, MemRef, has_encoding, parse_parameter, parse_type


def to_value(encoded: Any, type_text: str) -> Value:
    """The interpreter's copy of an encoded value. A memref gets a borrowed buffer of its own."""
    type_ = parse_parameter(type_text)
    written: Any = read_type(type_text)
    if isinstance(type_, OtherType):
        return Path(os.fsdecode(encoded))
    if isinstance(type_, ScalarType):
        return Data(_held(np.frombuffer(encoded, type_.carrier, count=1), type_)[0])
    if has_encoding(type_):
        storage = encoded | {"values": _held(encoded["values"], type_.element)}
        return SparseValue.from_storage(written, storage)
    data = Data(_held(encoded, type_.element))
    return holding(data, written, "borrowed") if isinstance(type_, MemRef) else data


def to_encoded(value: Value, type_text: str, purpose: str = "is returned") -> Any:
    """An encoded copy of a value. A buffer may stand for a tensor, as it does after bufferization.

    Raises Undefined if an element is poison or uninitialised. `purpose` ends the sentence "a poison value ...".
    """
    type_ = parse_type(type_text)
    if has_encoding(type_):
        value.entries.values.known(purpose)
        storage = value.to_storage()
        return storage | {"values": _carried(storage["values"], type_.element)}
    array = contents_of(value).known(purpose)
    if isinstance(type_, ScalarType):
        return _carried(array, type_).tobytes()
    carried = _carried(array, type_.element)
    return laid_out(carried, type_) if isinstance(type_, MemRef) else carried


def shared_views(arrays: Mapping[int, Array], type_texts: Mapping[int, str]) -> dict[int, View]:
    """Copies of a call's memref arguments, by position, with the strides and the overlap that the arrays have."""
    groups: list[list[int]] = []
    for position, array in arrays.items():
        touched = [group for group in groups if any(np.shares_memory(array, arrays[other]) for other in group)]
        groups = [group for group in groups if group not in touched]
        groups.append([*(other for group in touched for other in group), position])
    views: dict[int, View] = {}
    for group in groups:
        shared = _views_of_one_memory([arrays[position] for position in group], [type_texts[p] for p in group])
        views.update(zip(group, shared, strict=True))
    return views


def _views_of_one_memory(arrays: list[Array], type_texts: list[str]) -> list[View]:
    types: list[Any] = [parse_type(text) for text in type_texts]
    if not arrays[0].size:
        return [to_value(arrays[0], type_texts[0])]
    element, size = element_of(read_type(type_texts[0])), arrays[0].itemsize
    bounds = [np.lib.array_utils.byte_bounds(array) for array in arrays]
    if any(type_.element != types[0].element for type_ in types) or len({low % size for low, _ in bounds}) > 1:
        raise unsupported("the interpreter cannot take memrefs that overlap, unless their elements coincide")
    # Each memref's base lies its offset before its first element. A dynamic offset is as small as it can be.
    bases = [
        low if type_.offset is None else array.ctypes.data - type_.offset * size
        for array, type_, (low, _) in zip(arrays, types, bounds, strict=True)
    ]
    if any(base > low for base, (low, _) in zip(bases, bounds, strict=True)):
        raise unsupported("the interpreter cannot take a memref whose negative strides reach before its base")
    start = min(bases)
    count = (max(high for _, high in bounds) - start) // size
    whole = Buffer(element, count, "borrowed").cells
    buffers = {base: Buffer(element, 0, "borrowed") for base in bases}
    for base, buffer in buffers.items():
        buffer.cells = whole.viewed(operator.itemgetter(slice((base - start) // size, None)))
    views = []
    for array, type_, base in zip(arrays, types, bases, strict=True):
        view = View(buffers[base], (array.ctypes.data - base) // size, array.shape, _strides(array, type_))
        view.write(Data(_held(array, type_.element)))
        view.buffer.is_written = False
        views.append(view)
    return views


def _strides(array: Array, type_: MemRef) -> tuple[int, ...]:
    """The strides that the type states, since NumPy's are arbitrary where a size is 1, and else the array's own."""
    if type_.strides is None:
        return row_major(array.shape)
    pairs = zip(array.strides, type_.strides, strict=True)
    return tuple(own // array.itemsize if stated is None else stated for own, stated in pairs)


def _held(carried: Array, element: ScalarType) -> Array:
    """A copy of an array of the element's carrier dtype, in the dtype that the interpreter holds it in."""
    if element.bits is not None:
        return np.asarray(wrap(carried.astype(np.int64), element.bits))
    return format_named("bf16").from_bits(carried) if element.text == "bf16" else np.array(carried)


def _carried(held: Any, element: ScalarType) -> Array:
    """Convert back to the carrier dtype. An integer that is narrower than that has zeros above its width."""
    if element.text == "bf16":
        held = format_named("bf16").to_bits(held)
    elif element.bits is not None and element.bits < 8 * element.carrier.itemsize:
        held = held & ((1 << element.bits) - 1)
    return np.asarray(held).astype(element.carrier, order="C")
