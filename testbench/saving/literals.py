"""Numbers and arrays as the constants of a program."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from testbench.ir.types import ComplexType, FloatType, MemRefType, Type

# The width and the bits of an infinity, for the types in which a constant may have to be one.
_INFINITIES = {"f16": (16, 0x7C00), "bf16": (16, 0x7F80), "f32": (32, 0x7F800000), "f64": (64, 0x7FF << 52)}


def strided_layout(type_: MemRefType, shape: tuple[int, ...]) -> tuple[list[int], int] | None:
    """Strides and an offset that suit the type, or None if it has no strided layout."""
    if type_.strides is None:
        return None
    strides: list[int] = []
    reach = 1
    for size, stride in zip(shape[::-1], type_.strides[::-1], strict=True):
        strides.insert(0, reach if stride is None else stride)
        reach = max(reach, abs(strides[0]) * size)
    return strides, type_.offset or 0


def flat_array(array: Any, strides: Sequence[int], offset: int) -> Any:
    """A flat array that has the elements where these strides and this offset put them."""
    places = offset + np.tensordot(np.array(strides, int), np.indices(array.shape), 1)
    flat = np.zeros(int(np.max(places, initial=0)) + 1, array.dtype)
    flat[places] = array
    return flat


def dense_literal(array: Any, element: Type) -> str:
    def nested(part: Any) -> str:
        return f"[{', '.join(map(nested, part))}]" if np.ndim(part) else literal(part, element)

    return f"dense<{nested(array) if array.size else ''}>"


def literal(number: Any, type_: Type) -> str:
    if isinstance(type_, ComplexType):
        return f"({literal(number.real, type_.element)}, {literal(number.imag, type_.element)})"
    if not isinstance(type_, FloatType):
        return str(int(number))
    value = float(number)
    if math.isfinite(value) or type_.name not in _INFINITIES:
        return np.format_float_scientific(value, trim="0")
    width, infinity = _INFINITIES[type_.name]
    # The first bit after the exponent makes a quiet NaN.
    bits = infinity | (infinity >> 1) if math.isnan(value) else infinity | (int(value < 0) << (width - 1))
    return f"0x{bits:0{width // 4}X}"
