"""Between the interpreter's values and attributes, and the plain ones that a user's function takes and returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from testbench.interpret import constants
from testbench.interpret.data import dtype_of, element_of, format_of, width_of
from testbench.interpret.integers import exact, from_truth, wrap
from testbench.ir import attributes
from testbench.ir.types import ComplexType, Extents, FloatType, IndexType, IntegerType, Type
from testbench.values.types import Array


@dataclass(frozen=True)
class PlainType:
    """What a function that asks for `operand_types` or `result_types` is told of each."""

    # None stands for a dynamic size, and for the whole shape of an unranked type.
    shape: Extents | None
    dtype: np.dtype[Any] | None
    # The type as the IR has it, where the other two are those of its representation.
    text: str


def holds_numbers(type_: Type) -> bool:
    """Whether a value of this type is an array. Any other passes between the user's functions as it is."""
    return isinstance(element_of(type_), IntegerType | IndexType | FloatType | ComplexType)


def shape_of(type_: Type) -> Extents | None:
    return getattr(type_, "shape", ())


def plain_type(type_: Type, text: str) -> PlainType:
    return PlainType(shape_of(type_), natural_dtype(type_) if holds_numbers(type_) else None, text)


def natural_dtype(type_: Type) -> np.dtype[Any]:
    """NumPy's own dtype for a type's elements where it has one, so that its arithmetic wraps as MLIR's does."""
    element = element_of(type_)
    if isinstance(element, IntegerType) and element.width == 1:
        return np.dtype(bool)
    if isinstance(element, IntegerType) and element.width in (8, 16, 32, 64):
        return np.dtype(f"{'u' if element.signedness == 'u' else ''}int{element.width}")
    return dtype_of(element)


def to_plain(held: Array, type_: Type) -> Array:
    """A copy that the user's function may change."""
    element, array = element_of(type_), np.asarray(held)
    if isinstance(element, IntegerType) and element.signedness == "u":
        array = np.asarray(exact(array, element.width, unsigned=True))
    return array.astype(natural_dtype(type_))


def to_held(plain: object, type_: Type) -> Array:
    """Round or wrap what the function returned. It raises TypeError if that is of another kind of number."""
    element, array = element_of(type_), np.asarray(plain)
    is_integer = isinstance(element, IntegerType | IndexType)
    kinds = "biuO" if is_integer else "biuf" if isinstance(element, FloatType) else "biufc"
    if array.dtype.kind not in kinds or (array.dtype.hasobject and not all(type(n) is int for n in array.flat)):
        got = "None" if plain is None else f"values of the dtype {array.dtype}"
        raise TypeError(f"gives {got} for a value of type {type_}")
    if isinstance(element, FloatType):
        return np.asarray(format_of(element).round(array.astype(np.float64)))
    if not is_integer:
        return array.astype(dtype_of(element))
    if array.dtype.kind == "b" and width_of(element) == 1:
        return np.asarray(from_truth(array))
    return np.asarray(wrap(array if array.dtype.kind in "uO" else array.astype(np.int64), width_of(element)))


def plain_attribute(attribute: attributes.Attribute | None, resources: Mapping[str, str]) -> Any:
    """An attribute as a Python value. One that has no such value is given as its text, and a name alone as True."""
    match attribute:
        case None:
            return True
        case attributes.Number():
            return _plain_number(attribute, attribute.type)
        case attributes.String():
            return attribute.value
        case attributes.SymbolReference():
            return "::".join(attribute.names)
        case attributes.DenseArray():
            return [_plain_number(item, attribute.element) for item in attribute.items]
        case attributes.Array():
            return [plain_attribute(item, resources) for item in attribute.items]
        case attributes.Dictionary():
            return {name.strip('"'): plain_attribute(value, resources) for name, value in attribute.entries}
        case attributes.Elements() if holds_numbers(attribute.type):
            shape = tuple(size or 0 for size in shape_of(attribute.type) or ())
            held = constants.constant(attribute, element_of(attribute.type), shape, resources)
            return to_plain(held.array, attribute.type)
    return str(attribute)


def _plain_number(number: attributes.Number, type_: Type | None) -> bool | int | float:
    if number.literal.isalpha():
        return number.literal == "true"
    if type_ is None:
        # MLIR leaves out the type only for i64 and f64.
        type_ = IntegerType(64) if number.literal.lstrip("-").isdigit() else FloatType("f64")
    return float(constants.numbers([number.literal], type_)[0]) if isinstance(type_, FloatType) else int(number)
