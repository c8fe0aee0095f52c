"""Which of MLIR's types can cross a call."""

import functools
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard, cast

from numpy.typing import NDArray

from testbench.errors import unsupported
from testbench.ir.attributes import Attribute, Number, Strided
from testbench.ir.encoding import SparseEncoding
from testbench.ir.reader import read_type
from testbench.ir.types import POINTER_TYPE, Extents, MemRefType, OtherType, ScalarType, TensorType, VectorType
from testbench.values.encoding import storage_encoding

Array: TypeAlias = NDArray[Any]

# On a CPU, LLVM takes the address spaces below this for ordinary memory. x86 has segments and short pointers above it.
FIRST_SPECIAL_SPACE = 256

if TYPE_CHECKING:
    # These are the classes of `ir/types.py`. Here a type checker learns what `parse_type` has made sure of.
    class Tensor(TensorType):
        shape: Extents
        element: ScalarType

    class SparseTensor(Tensor):
        encoding: SparseEncoding

    class MemRef(MemRefType):
        shape: Extents
        element: ScalarType

    class Vector(VectorType):
        element: ScalarType

else:
    Tensor, SparseTensor, MemRef, Vector = TensorType, TensorType, MemRefType, VectorType

Shaped: TypeAlias = Tensor | MemRef | Vector
Type: TypeAlias = ScalarType | Shaped
# The one other type is a pointer, which takes the name of a file, as `sparse_tensor.new` and `out` want it.
ParameterType: TypeAlias = Type | OtherType


def has_encoding(type_: object) -> TypeGuard[SparseTensor]:
    return isinstance(type_, TensorType) and type_.encoding is not None


def parse_parameter(text: str) -> ParameterType:
    return OtherType(text) if text == POINTER_TYPE else parse_type(text)


@functools.lru_cache(maxsize=1024)
def parse_type(text: str) -> Type:
    """Read the text of a parameter's or a result's type. Raises `unsupported` if it cannot be passed or returned."""
    type_ = read_type(text)
    shaped = type_ if isinstance(type_, TensorType | MemRefType | VectorType) and type_.shape is not None else None
    element = shaped.element if shaped else type_
    if not (isinstance(element, ScalarType) and element.dtype_name):
        raise unsupported(f"a value of type {text} cannot cross a call")
    if shaped and element.bits not in (None, 1, 8, 16, 32, 64):
        # Upstream gives an i4 a byte, and the default toolchain packs two in one.
        raise unsupported(f"{text} cannot cross a call: toolchains differ in how they store {element}")
    if isinstance(type_, VectorType) and any(type_.scalable):
        raise unsupported(f"{text} cannot cross a call: its size depends on the machine")
    if isinstance(type_, MemRefType) and not (
        _is_ordinary_memory(type_.memory_space) and isinstance(type_.layout, Strided | None)
    ):
        raise unsupported(
            f"{text} cannot cross a call: it needs a strided layout, and a memory space that is a number below "
            f"{FIRST_SPECIAL_SPACE} or the default"
        )
    if has_encoding(type_):
        storage_encoding(type_.encoding)
    return cast("Type", type_)


def _is_ordinary_memory(space: Attribute | None) -> bool:
    if space is None:
        return True
    return isinstance(space, Number) and space.literal.isdigit() and int(space) < FIRST_SPECIAL_SPACE


def fits(shape: tuple[int, ...], extents: Extents) -> bool:
    """Whether the shape has the rank and every static size of `extents`, in which None is a dynamic size."""
    if len(shape) != len(extents):
        return False
    for size, extent in zip(shape, extents, strict=True):  # noqa: SIM110 (a generator slows every call)
        if extent is not None and extent != size:
            return False
    return True
