"""Sparse tensors as handles of MLIR's runtime library, through its C entry points.

Calling them directly keeps marshalling out of the compiler under test, and costs no compilation.
The constants are those of mlir/Dialect/SparseTensor/IR/Enums.h.
"""

import ctypes
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np

from testbench.engine.execute.descriptors import address_of, describe, read
from testbench.errors import malformed, unsupported
from testbench.values.encoding import Encoding, Level, storage_encoding
from testbench.values.storage import Storage, expand, interleaved
from testbench.values.types import Array, SparseTensor

_ACTION_EMPTY, _ACTION_PACK = 0, 2
_WIDTHS = (0, 64, 32, 16, 8)
_ELEMENTS = ("F64", "F32", "F16", "BF16", "I64", "I32", "I16", "I8", "C64", "C32")
_FORMATS = {"dense": 1, "compressed": 4, "singleton": 8, "loose_compressed": 16, "structured": 32}


class SparseRuntime:
    def __init__(self, path: str) -> None:
        self._library = ctypes.CDLL(path)
        self._library._mlir_ciface_newSparseTensor.restype = ctypes.c_void_p
        self._library.sparseLvlSize.restype = ctypes.c_int64

    def create(self, storage: Storage, type_: SparseTensor) -> int:
        """Build a tensor in the library and return its handle: in bulk if the format allows, else entry by entry."""
        encoding = storage_encoding(type_.encoding)
        if 0 in storage["level_sizes"]:
            raise unsupported("the sparse runtime library holds no tensor with a dimension of size 0")
        buffers = _packed_buffers(storage, encoding)
        if buffers is not None:
            table = (ctypes.c_void_p * len(buffers))(*map(address_of, buffers))
            return self._new_tensor(storage, type_, _ACTION_PACK, table)
        handle = self._new_tensor(storage, type_, _ACTION_EMPTY, None)
        insert = self._library[f"_mlir_ciface_lexInsert{_element_suffix(type_)}"]
        columns, values = expand(encoding, storage)
        for index, coordinates in enumerate(np.stack(columns, axis=1)):
            insert(ctypes.c_void_p(handle), _memref(coordinates), _memref(values[index, ...]))
        self._library.endLexInsert(ctypes.c_void_p(handle))
        return handle

    def _new_tensor(self, storage: Storage, type_: SparseTensor, action: int, buffers: Any) -> int:
        encoding = storage_encoding(type_.encoding)
        lists: list[Sequence[int]] = [
            encoding.shape(storage["level_sizes"]),
            storage["level_sizes"],
            [_level_type(level) for level in encoding.levels],
            [_dimension_to_level(level) for level in encoding.levels],
            [_level_to_dimension(encoding, dimension) for dimension in range(encoding.rank)],
        ]
        arrays = [np.array(numbers, np.uint64) for numbers in lists]
        widths = map(_WIDTHS.index, (encoding.position_width, encoding.coordinate_width))
        new = self._library._mlir_ciface_newSparseTensor
        return int(new(*map(_memref, arrays), *widths, value_type(type_), action, buffers))

    def read(self, handle: int, type_: SparseTensor) -> Storage:
        if not handle:
            raise malformed("its handle is null")
        encoding = storage_encoding(type_.encoding)
        sizes = [self._library.sparseLvlSize(*_words(handle, number)) for number in range(len(encoding.levels))]
        values = read(self._buffer_descriptor(f"Values{_element_suffix(type_)}", handle), type_.element.carrier)
        absent: list[Array | None] = [None] * len(sizes)
        storage = Storage(level_sizes=sizes, positions=absent, coordinates=absent.copy(), values=values)
        for kind, number, words in self._index_descriptors(handle, encoding):
            dtype = encoding.position_dtype if kind == "positions" else encoding.coordinate_dtype
            storage[kind][number] = read(words, dtype)
        return storage

    def owned_buffers(self, handle: int, type_: SparseTensor) -> set[int]:
        """The buffers inside a tensor. A kernel can return a view of one, which must not be freed."""
        encoding = storage_encoding(type_.encoding)
        owned = [words for _, _, words in self._index_descriptors(handle, encoding)]
        for number, level in enumerate(encoding.levels):
            if level.has_positions and len(encoding.run_from(number)) > 1:
                owned.append(self._buffer_descriptor(f"CoordinatesBuffer{encoding.coordinate_width}", handle, number))
        return {words[0] for words in (*owned, self._buffer_descriptor(f"Values{_element_suffix(type_)}", handle))}

    def _index_descriptors(
        self, handle: int, encoding: Encoding
    ) -> Iterator[tuple[Literal["positions", "coordinates"], int, list[int]]]:
        """Yield the kind, the level and the descriptor of each of a tensor's buffers but its values."""
        for n, level in enumerate(encoding.levels):
            if level.has_positions:
                yield "positions", n, self._buffer_descriptor(f"Positions{encoding.position_width}", handle, n)
            if level.has_coordinates:
                yield "coordinates", n, self._buffer_descriptor(f"Coordinates{encoding.coordinate_width}", handle, n)

    def _buffer_descriptor(self, what: str, *arguments: int) -> list[int]:
        descriptor = (ctypes.c_int64 * 5)()
        self._library[f"_mlir_ciface_sparse{what}"](descriptor, *_words(*arguments))
        return list(descriptor)

    def value_bytes(self, handle: int, value_type: int) -> int:
        """The size in bytes of a tensor's values. `value_type` is the library's code for their type."""
        element = _ELEMENTS[value_type - 1]
        return self._buffer_descriptor(f"Values{element}", handle)[3] * element_size(element)

    def release(self, handle: int) -> None:
        self._library.delSparseTensor(ctypes.c_void_p(handle))


def value_type(type_: SparseTensor) -> int:
    """The library's code for the tensor's element type."""
    return _ELEMENTS.index(_element_suffix(type_)) + 1


def element_size(suffix: str) -> int:
    """The size in bytes of the type that ends a library function's name, such as "F32", or "C64" for two f64."""
    return int(suffix.lstrip("BCFI")) // (4 if suffix.startswith("C") else 8)


def check_supported(type_: SparseTensor) -> None:
    """Raise `unsupported` unless the library has this combination of element type and index widths.

    The library is compiled for a fixed list of types, and ends the process on any other.
    """
    element = _element_suffix(type_)
    widths = {type_.encoding.position_width or 64, type_.encoding.coordinate_width or 64}
    is_complex = element.startswith("C")
    allowed = widths == {64} if is_complex else (element in ("F64", "F32") or len(widths) == 1)
    if element not in _ELEMENTS or not allowed:
        raise unsupported(
            f"the sparse runtime library has no tensor of {type_.element.text} with these index widths; "
            "use enable-runtime-library=false"
        )


def _packed_buffers(storage: Storage, encoding: Encoding) -> list[Array] | None:
    """The buffers as the library's bulk constructor takes them, or None for a format that it lacks."""
    buffers = []
    for number, level in enumerate(encoding.levels):
        positions = storage["positions"][number]
        if positions is not None:
            if level.format == "loose_compressed" and len(positions) == 1:
                # The constructor reads the end of the last parent's segment, and here there is no parent.
                return None
            # The constructor takes a trailing COO as an array of structures, whatever the encoding says.
            run = range(number, number + 1) if level.unique else encoding.run_from(number)
            buffers += [positions, interleaved(storage, run)]
            if not level.unique:
                return [*buffers, storage["values"]] if run.stop == len(encoding.levels) else None
        elif level.has_coordinates:
            return None
    return [*buffers, storage["values"]]


def _element_suffix(type_: SparseTensor) -> str:
    element = type_.element
    if element.bits:
        return f"I{element.bits}"
    return {"complex<f64>": "C64", "complex<f32>": "C32"}.get(element.text, element.text.upper())


def _level_type(level: Level) -> int:
    """The level's format and properties, packed into the bits of the library's LevelType."""
    structure = level.kept << 32 | level.block << 40 if level.format == "structured" else 0
    return _FORMATS[level.format] << 16 | (not level.unique) | (not level.ordered) << 1 | level.soa << 2 | structure


def _dimension_to_level(level: Level) -> int:
    """The library's encoding of how a level's coordinate follows from a dimension: as is, by floordiv or by mod."""
    if level.split is None:
        return level.dimension
    return (1 if level.split == "floordiv" else 2) << 60 | level.block << 20 | level.dimension


def _level_to_dimension(encoding: Encoding, dimension: int) -> int:
    """The library's encoding of how a dimension's index follows from one level, or from the two halves of a block."""
    numbers = {level.split: n for n, level in enumerate(encoding.levels) if level.dimension == dimension}
    if None in numbers:
        return numbers[None]
    return 3 << 60 | numbers["mod"] << 40 | encoding.levels[numbers["mod"]].block << 20 | numbers["floordiv"]


def _memref(array: Array) -> Any:
    words = describe(array, allocated=0)
    return (ctypes.c_int64 * len(words))(*words)


def _words(*numbers: int) -> list[ctypes.c_uint64]:
    return [ctypes.c_uint64(number) for number in numbers]
