"""The values of constant attributes."""

import math
import re
from collections.abc import Mapping

import numpy as np

from testbench.errors import unsupported
from testbench.interpret.data import Data, dtype_of, format_of, width_of
from testbench.interpret.integers import wrap
from testbench.interpret.program import Operation
from testbench.ir.attributes import Attribute, Elements, Number
from testbench.ir.brackets import split_list
from testbench.ir.types import ComplexType, FloatType, IndexType, IntegerType, Type
from testbench.values.types import Array

_LITERAL = re.compile(r"[^\s\[\](),]+")
# A resource's bytes follow four that give their alignment.
_RESOURCE_HEADER = 4


def constant(attribute: Attribute | None, element: Type, shape: tuple[int, ...], resources: Mapping[str, str]) -> Data:
    """The value of a number or of `dense`, `sparse` or `dense_resource` elements, with this type and shape."""
    if isinstance(attribute, Number):
        return Data(numbers([attribute.literal], element).reshape(()))
    if not isinstance(attribute, Elements):
        raise unsupported(f"the interpreter cannot read the constant {str(attribute)[:60]}")
    if attribute.kind == "sparse":
        return Data(_sparse(attribute.literal, element, shape))
    if attribute.kind == "dense":
        flat = _dense(attribute.literal, element, math.prod(shape))
    elif attribute.literal in resources:
        raw = bytes.fromhex(resources[attribute.literal].removeprefix("0x"))
        flat = from_bytes(raw[_RESOURCE_HEADER:], element)
    else:
        raise unsupported(f"the file does not have the contents of dense_resource<{attribute.literal}>")
    if flat.size not in (1, math.prod(shape)):
        raise unsupported(f"a constant has {flat.size} elements, and its type has {math.prod(shape)}")
    return Data(np.broadcast_to(flat.reshape(()), shape) if flat.size == 1 else flat.reshape(shape))


def listed(op: Operation, name: str, element: Type, count: int) -> list[int]:
    """The integers of a `dense` attribute, which may be absent if there are none."""
    return list(constant(op.attribute(name), element, (count,), {}).array.tolist()) if count else []


def numbers(literals: list[str], element: Type) -> Array:
    """Read literals as a flat array. A complex number takes two of them."""
    dtype = dtype_of(element)
    if isinstance(element, ComplexType):
        return numbers(literals, element.element).view(dtype)
    if isinstance(element, FloatType):
        format_ = format_of(element)
        read = [format_.from_bits(int(text, 16)) if text.startswith("0x") else float(text) for text in literals]
        return format_.round(np.array(read, np.float64))
    return wrap(np.array([int(Number(text)) for text in literals], object), width_of(element))


def from_bytes(raw: bytes, element: Type) -> Array:
    """Read little-endian elements, each of which takes a whole number of bytes."""
    dtype = dtype_of(element)
    if isinstance(element, ComplexType):
        return np.frombuffer(raw, dtype)
    size = -(-width_of(element) // 8)
    if size in (1, 2, 4, 8):
        bits = np.frombuffer(raw, f"<i{size}").astype(np.int64)
    else:
        bits = np.array([int.from_bytes(raw[at : at + size], "little") for at in range(0, len(raw), size)], object)
    if isinstance(element, IntegerType | IndexType):
        return wrap(bits, width_of(element))
    return format_of(element).from_bits(bits)


def _dense(literal: str, element: Type, count: int) -> Array:
    if not literal.startswith('"'):
        return numbers(_LITERAL.findall(literal), element)
    raw = bytes.fromhex(literal[3:-1])
    if width_of(element) == 1 and len(raw) < count:
        # Eight booleans share a byte.
        return wrap(np.unpackbits(np.frombuffer(raw, np.uint8), bitorder="little")[:count].astype(np.int64), 1)
    return from_bytes(raw, element)


def _sparse(literal: str, element: Type, shape: tuple[int, ...]) -> Array:
    array = np.zeros(shape, dtype_of(element))
    if literal:
        places, values = split_list(literal)
        flat = _dense(places, IntegerType(64), 0)
        # If all the coordinates are the same number, MLIR prints it once.
        coordinates = np.full((1, len(shape)), flat[0]) if flat.size == 1 else flat.reshape(-1, len(shape))
        array[tuple(coordinates.T)] = _dense(values, element, len(coordinates))
    return array
