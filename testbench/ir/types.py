"""MLIR's built-in types. Each prints as MLIR does."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import numpy as np

    from testbench.ir.attributes import Attribute

# None stands for a size, a stride or an offset that is dynamic.
Extents: TypeAlias = tuple[int | None, ...]
POINTER_TYPE = "!llvm.ptr"
_DTYPES_OF_FLOATS = {
    **{"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64"},
    **{"complex<f32>": "complex64", "complex<f64>": "complex128"},
}


def extent_text(extent: int | None) -> str:
    return "?" if extent is None else str(extent)


class _BuiltIn:
    @functools.cached_property
    def text(self) -> str:
        return str(self)


class ScalarType(_BuiltIn):
    signedness = ""

    @functools.cached_property
    def bits(self) -> int | None:
        """The width of an integer or an index. It is None for any other number."""
        return self.width if isinstance(self, IntegerType) else 64 if isinstance(self, IndexType) else None

    @functools.cached_property
    def dtype_name(self) -> str | None:
        """The name of the NumPy dtype in which a user gives and gets such numbers, or None if there is none."""
        if self.bits is None or not 1 <= self.bits <= 64:
            return _DTYPES_OF_FLOATS.get(self.text)
        stored_bits = next(width for width in (8, 16, 32, 64) if width >= self.bits)
        return "bool" if self.bits == 1 else f"{'u' if self.signedness == 'u' else ''}int{stored_bits}"

    @functools.cached_property
    def carrier(self) -> "np.dtype[Any]":
        """The dtype that holds the bits in a worker, whose NumPy may know nothing of bfloat16."""
        import numpy as np

        assert self.dtype_name
        return np.dtype({"bfloat16": "uint16", "bool": "uint8"}.get(self.dtype_name, self.dtype_name))


@dataclass(frozen=True)
class IntegerType(ScalarType):
    width: int
    # "s", "u", or "" for signless.
    signedness: str = ""

    def __str__(self) -> str:
        return f"{self.signedness}i{self.width}"


@dataclass(frozen=True)
class IndexType(ScalarType):
    def __str__(self) -> str:
        return "index"


@dataclass(frozen=True)
class FloatType(ScalarType):
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class ComplexType(ScalarType):
    element: "Type"

    def __str__(self) -> str:
        return f"complex<{self.element}>"


def _shaped_text(kind: str, shape: Extents | None, element: "Type", *attributes: "Attribute | None") -> str:
    sizes = "*x" if shape is None else "".join(f"{extent_text(size)}x" for size in shape)
    return f"{kind}<{sizes}{', '.join(str(part) for part in (element, *attributes) if part is not None)}>"


@dataclass(frozen=True)
class TensorType(_BuiltIn):
    # None if it is unranked.
    shape: Extents | None
    element: "Type"
    encoding: "Attribute | None" = None

    def __str__(self) -> str:
        return _shaped_text("tensor", self.shape, self.element, self.encoding)


@dataclass(frozen=True)
class MemRefType(_BuiltIn):
    shape: Extents | None
    element: "Type"
    # None for the identity.
    layout: "Attribute | None" = None
    memory_space: "Attribute | None" = None

    @functools.cached_property
    def strides(self) -> Extents | None:
        """Those of a strided layout. It is None for any other."""
        return getattr(self.layout, "strides", None)

    @functools.cached_property
    def offset(self) -> int | None:
        return getattr(self.layout, "offset", 0)

    def __str__(self) -> str:
        return _shaped_text("memref", self.shape, self.element, self.layout, self.memory_space)


@dataclass(frozen=True)
class VectorType(_BuiltIn):
    shape: tuple[int, ...]
    element: "Type"
    # For each dimension, whether its size is multiplied by vscale.
    scalable: tuple[bool, ...]

    def __str__(self) -> str:
        sizes = (f"[{size}]" if scales else size for size, scales in zip(self.shape, self.scalable, strict=True))
        return f"vector<{''.join(f'{size}x' for size in sizes)}{self.element}>"


@dataclass(frozen=True)
class FunctionType(_BuiltIn):
    inputs: tuple["Type", ...]
    results: tuple["Type", ...]

    def __str__(self) -> str:
        inputs, results = (", ".join(map(str, side)) for side in (self.inputs, self.results))
        is_bare = len(self.results) == 1 and not isinstance(self.results[0], FunctionType)
        return f"({inputs}) -> {results if is_bare else f'({results})'}"


@dataclass(frozen=True)
class OtherType:
    """A dialect's own type, or a built-in one that nothing here looks into."""

    text: str

    def __str__(self) -> str:
        return self.text


Type: TypeAlias = ScalarType | TensorType | MemRefType | VectorType | FunctionType | OtherType
