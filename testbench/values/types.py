"""The types that can cross a call, parsed from the text that MLIR prints for them."""

import functools
import re
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from testbench.errors import unsupported
from testbench.values.encoding import Encoding, parse_encoding

Array: TypeAlias = NDArray[Any]
Extents: TypeAlias = tuple[int | None, ...]

_NON_INTEGERS = {
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
}
_INTEGER = re.compile(r"([su]?)i(\d+)")
_SHAPED = re.compile(r"(tensor|memref)<((?:(?:\d+|\?)x)*)(complex<\w+>|\w+)(?:, (.+))?>")
_STRIDED = re.compile(r"strided<\[([-\d?, ]*)\](?:, offset: (-?\d+|\?))?>")


@dataclass(frozen=True)
class Scalar:
    text: str
    dtype_name: str
    # For integers: the width, and "s", "u" or "" for signed, unsigned or signless.
    bits: int | None = None
    signedness: str = ""

    @functools.cached_property
    def carrier(self) -> np.dtype[Any]:
        """The dtype that holds the bits in a worker, whose NumPy may know nothing of bfloat16."""
        return np.dtype({"bfloat16": "uint16", "bool": "uint8"}.get(self.dtype_name, self.dtype_name))


@dataclass(frozen=True)
class Shaped:
    text: str
    element: Scalar
    shape: Extents


@dataclass(frozen=True)
class Tensor(Shaped):
    pass


@dataclass(frozen=True)
class MemRef(Shaped):
    # None for the identity layout.
    strides: Extents | None = None
    offset: int | None = 0


@dataclass(frozen=True)
class SparseTensor(Shaped):
    encoding: Encoding


Type: TypeAlias = Scalar | Tensor | MemRef | SparseTensor


@functools.lru_cache(maxsize=1024)
def parse_type(text: str) -> Type:
    """Raises `unsupported` for a type that cannot be passed or returned."""
    shaped = _SHAPED.fullmatch(text)
    if not shaped:
        return _scalar(text, within=text)
    kind, extents, element_text, attribute = shaped.groups()
    element, shape = _scalar(element_text, within=text), _extents(extents)
    if element.bits not in (None, 1, 8, 16, 32, 64):
        # Upstream gives an i4 a byte, and the default toolchain packs two in one.
        raise unsupported(f"{text} cannot cross a call: toolchains differ in how they store {element_text}")
    if attribute is None:
        return (Tensor if kind == "tensor" else MemRef)(text, element, shape)
    if kind == "tensor":
        return SparseTensor(text, element, shape, parse_encoding(attribute))
    strided = _STRIDED.fullmatch(attribute)
    if not strided:
        raise unsupported(f"{text} cannot cross a call: it needs a strided layout and the default memory space")
    return MemRef(text, element, shape, _extents(strided[1]), _extents(strided[2] or "0")[0])


def _extents(text: str) -> Extents:
    return tuple(None if extent == "?" else int(extent) for extent in re.findall(r"-?\d+|\?", text))


def _scalar(text: str, within: str) -> Scalar:
    if text in _NON_INTEGERS:
        return Scalar(text, _NON_INTEGERS[text])
    if text == "index":
        return Scalar(text, "int64", 64)
    integer = _INTEGER.fullmatch(text)
    if not integer or not 1 <= int(integer[2]) <= 64:
        raise unsupported(f"a value of type {within} cannot cross a call")
    signedness, bits = integer[1], int(integer[2])
    stored_bits = next(width for width in (8, 16, 32, 64) if width >= bits)
    name = "bool" if bits == 1 else f"{'u' if signedness == 'u' else ''}int{stored_bits}"
    return Scalar(text, name, bits, signedness)


def fits(shape: tuple[int, ...], extents: Extents) -> bool:
    if len(shape) != len(extents):
        return False
    for size, extent in zip(shape, extents, strict=True):  # noqa: SIM110 (a generator slows every call)
        if extent is not None and extent != size:
            return False
    return True
