"""Scalars, and the element types of arrays."""

import numbers
from typing import Any

import numpy as np

from testbench.errors import UsageError
from testbench.ir.types import ScalarType
from testbench.values.types import Array

# Above this, float64 skips integers.
LARGEST_EXACT_FLOAT = 2**53


def dtype_of(element: ScalarType) -> np.dtype[Any]:
    if element.dtype_name == "bfloat16":
        import ml_dtypes

        bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
        return bfloat16
    return np.dtype(element.dtype_name)


def check_dtype(dtype: np.dtype[Any], element: ScalarType) -> None:
    """Raise UsageError unless the dtype is the element's. A signless integer accepts the unsigned dtype too."""
    wanted = dtype_of(element)
    same_bits = dtype.kind in "iu" and wanted.kind == "i" and dtype.itemsize == wanted.itemsize
    if dtype.newbyteorder("=") != wanted and not (same_bits and not element.signedness):
        raise UsageError(f"has dtype {dtype}, not {wanted}; convert it with .astype")


def exact_array(data: object) -> Array:
    """Convert numbers to an array without losing any digit of an integer.

    Integers that `np.asarray` would round or refuse stay Python's, in an array of objects. Raises ValueError for rows
    of different lengths, and TypeError for anything but numbers.
    """
    array = np.asarray(data)
    may_be_rounded = (
        array.dtype == np.float64 and not isinstance(data, np.ndarray) and np.any(np.abs(array) >= LARGEST_EXACT_FLOAT)
    )
    if may_be_rounded or array.dtype.hasobject:
        array = np.array(data, object)
        items = [item.item() if isinstance(item, np.generic | np.ndarray) else item for item in array.flat]
        if not all(isinstance(item, float) or (isinstance(item, int) and abs(item) < 2**1023) for item in items):
            raise TypeError
        return np.array(items, object).reshape(array.shape)
    if array.dtype.kind not in "biufc" and array.dtype.name != "bfloat16":
        raise TypeError
    return array


def from_numbers(data: object, element: ScalarType) -> Array:
    """Convert numbers that have no dtype of their own to an array of the element type.

    Floats are rounded. Any other change of value raises UsageError.
    """
    try:
        given = exact_array(data)
    except ValueError:
        raise UsageError("has rows of different lengths") from None
    except TypeError:
        raise UsageError(f"is not made of numbers that {element.text} holds") from None
    wanted = dtype_of(element)
    if given.dtype.kind == "c" and wanted.kind != "c":
        raise UsageError("holds complex numbers")
    if element.bits is not None:
        return _as_integers(given, element)
    if given.dtype.hasobject:
        given = given.astype(np.float64)
    with np.errstate(over="ignore"):
        converted = given.astype(wanted)
    if np.any(np.isinf(converted) & ~np.isinf(given)):
        raise UsageError(f"holds a number that overflows {element.text}")
    return converted


def _as_integers(given: Array, element: ScalarType) -> Array:
    is_integer_dtype = given.dtype.kind in "biu"
    if not is_integer_dtype:
        rounded = given.astype(np.float64)
        if not np.all(np.isfinite(rounded) & (rounded == np.round(rounded))):
            raise UsageError("holds a number that is not an integer")
    if given.size:
        _check_range(int(given.min()), element)
        _check_range(int(given.max()), element)
    if not is_integer_dtype:
        # No one dtype holds both the negative numbers and the unsigned ones, but their bits fit.
        given = np.array([int(number) % 2**64 for number in given.flat], np.uint64).reshape(given.shape)
    return given.astype(dtype_of(element))


def _check_range(number: int, element: ScalarType) -> None:
    span = 1 << (element.bits or 0)
    lowest = 0 if element.signedness == "u" else -span // 2
    end = span // 2 if element.signedness == "s" else span
    if not lowest <= number < end:
        raise UsageError(f"holds {number}, which overflows {element.text}")


def encode_scalar(value: Any, type_: ScalarType) -> bytes:
    """The bytes that compiled code takes for this number. Raises UsageError if the type cannot hold it."""
    if type(value) is float and type_.text in ("f32", "f64") and abs(value) < 3e38:
        return bytes(type_.carrier.type(value).data)
    if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
        value = value.item()
    if type_.bits is not None and isinstance(value, numbers.Integral):
        _check_range(int(value), type_)
        return (int(value) % (1 << type_.bits)).to_bytes(type_.carrier.itemsize, "little")
    if type_.bits is None and isinstance(value, numbers.Complex):
        return from_numbers(value, type_).tobytes()
    raise UsageError(f"must be {'an integer' if type_.bits else 'a number'}, not {type(value).__name__}")


def decode_scalar(raw: bytes, type_: ScalarType) -> Any:
    if type_.bits is None:
        return np.frombuffer(raw, dtype_of(type_))[0]
    # The bits above the type's width are undefined.
    number = int.from_bytes(raw, "little") % (1 << type_.bits)
    if type_.signedness != "u" and number >> (type_.bits - 1):
        number -= 1 << type_.bits
    return dtype_of(type_).type(number)


def decode_array(carried: Array, element: ScalarType) -> Array:
    """Turn an array of the element's carrier dtype, as a worker sends it, into one of the element's own dtype."""
    if element.bits == 1:
        return np.asarray(carried & 1, bool)
    return carried.view(dtype_of(element)) if element.dtype_name == "bfloat16" else carried
