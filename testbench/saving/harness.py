"""The text of a function that calls an entry with constants and prints its results."""

import itertools
import json
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from testbench.ir.reader import read_type
from testbench.ir.types import ScalarType, TensorType
from testbench.values.dense import checked_array
from testbench.values.elements import from_numbers
from testbench.values.encoding import storage_encoding
from testbench.values.sparse import encode_sparse
from testbench.values.storage import interleaved
from testbench.values.types import Array, MemRef, SparseTensor, Tensor, Type, Vector, has_encoding
from testbench.values.untyped import Untyped, is_sparse

_MOST_ELEMENTS = 4096
_PRINTABLE = ("f32", "f64", "i1", "i8", "i16", "i32", "i64", "index")
_END = "end of entries"


class Inexact(Exception):
    """A value or a type that a constant or a printed number cannot stand for."""


class Harness:
    """Writes a function that calls an entry with constants and prints its results, and predicts that output.

    A sparse argument is converted from a dense one, or with `assembles` made from its buffers. A sparse result is
    converted to a dense one, or with `lists` printed entry by entry. Without `signed_zeros`, -0 is printed as 0.
    """

    def __init__(
        self, parameters: Sequence[Type], results: Sequence[Type], *, assembles: bool, lists: bool, signed_zeros: bool
    ) -> None:
        self._parameters, self._results = parameters, results
        self._assembles, self._lists, self._signed_zeros = assembles, lists, signed_zeros
        self._lines: list[str] = []
        self._numbers = itertools.count()
        takes_sparse = any(has_encoding(type_) for type_ in parameters)
        returns_sparse = any(has_encoding(type_) for type_ in results)
        if (assembles and not takes_sparse) or (lists and not returns_sparse):
            raise Inexact
        if any(
            isinstance(type_, MemRef | Vector) or _element(type_).text not in _PRINTABLE
            for type_ in (*parameters, *results)
        ):
            raise Inexact

    def function(self, name: str, entry: str, args: Sequence[Any], results: Sequence[Any] | None) -> str:
        """The text of the function `name`, which calls `entry` with `args` and prints what it returns.

        The shapes to print are taken from `results`. If that is None, the function prints nothing.
        """
        arguments = ", ".join(map(self._argument, args, self._parameters))
        names = [f"%result{n}" for n in range(len(self._results))]
        inputs, outputs = (", ".join(type_.text for type_ in side) for side in (self._parameters, self._results))
        call = f"func.call @{json.dumps(entry)}({arguments}) : ({inputs}) -> ({outputs})"
        self._lines.append(f"{', '.join(names)} = {call}" if names else call)
        for result, type_, value in zip(names, self._results, results or (), strict=False):
            self._print(result, type_, _dense(value, type_).shape)
        return "\n".join([f"func.func @{name}() {{", *self._lines, "return", "}"])

    def output(self, values: Sequence[Any], *, exactly: bool = True) -> str:
        """What the function prints if the entry returns `values`.

        With `exactly`, raise Inexact for a number that would lose digits in print.
        """
        if len(values) != len(self._results):
            raise Inexact
        lines: list[str] = []
        for value, type_ in zip(values, self._results, strict=True):
            array = _dense(value, type_)
            if exactly and array.dtype.kind == "f" and any(float(f"{x:g}") != x for x in array.ravel().tolist()):
                raise Inexact
            if array.dtype.kind == "f" and not self._signed_zeros:
                array = array + 0.0
            lines += [str(array.shape[axis]) for axis in _dynamic_axes(type_)]
            lines += (
                _expected_entries(array, type_)
                if self._lists and has_encoding(type_)
                else [_as_vector_print_shows(array.tolist())]
            )
        return "".join(f"{line}\n" for line in lines)

    def _emit(self, operation: str) -> str:
        """Add an operation to the function, and return the name of its result."""
        name = f"%h{next(self._numbers)}"
        self._lines.append(f"{name} = {operation}")
        return name

    def _constant(self, array: Array, element: str) -> tuple[str, str]:
        """Add a dense constant to the function, and return its name and its type."""
        type_ = _tensor_type(array.shape, element)
        return self._emit(f"arith.constant dense<{_literal(array.tolist()) if array.size else ''}> : {type_}"), type_

    def _argument(self, value: Any, type_: Type) -> str:
        """Add the operations that make one argument of the call, and return its name."""
        array = _dense(value, type_)
        if isinstance(type_, ScalarType):
            return self._emit(f"arith.constant {_literal(array.item())} : {type_.text}")
        if has_encoding(type_):
            static = _with_shape(type_, array.shape)
            if self._assembles:
                name = self._assembled(value, type_, static)
                return name if static == type_.text else self._emit(f"tensor.cast {name} : {static} to {type_.text}")
        name, static = self._constant(array, type_.element.text)
        operation = "sparse_tensor.convert" if has_encoding(type_) else "tensor.cast"
        return name if static == type_.text else self._emit(f"{operation} {name} : {static} to {type_.text}")

    def _assembled(self, value: Any, type_: SparseTensor, static: str) -> str:
        """Add a `sparse_tensor.assemble` of the value's buffers, with the type `static`, and return its name."""
        storage, encoding = encode_sparse(value, type_), storage_encoding(type_.encoding)
        position, coordinate = (
            f"i{width}" if width else "index" for width in (encoding.position_width, encoding.coordinate_width)
        )
        buffers = []
        for number, level in enumerate(encoding.levels):
            if (positions := storage["positions"][number]) is not None:
                buffers.append(self._constant(positions, position))
            run = encoding.run_from(number)
            if len(run) > 1 and level.format != "singleton" and not encoding.levels[run[-1]].soa:
                buffers.append(self._constant(interleaved(storage, run).reshape(-1, len(run)), coordinate))
            elif (own := storage["coordinates"][number]) is not None and (level.format != "singleton" or level.soa):
                buffers.append(self._constant(own, coordinate))
        values, values_type = self._constant(storage["values"], type_.element.text)
        names = ", ".join(name for name, _ in buffers)
        types = ", ".join(buffer_type for _, buffer_type in buffers)
        return self._emit(f"sparse_tensor.assemble ({names}), {values} : ({types}), {values_type} to {static}")

    def _print(self, name: str, type_: Type, shape: tuple[int, ...]) -> None:
        """Add the operations that print the result `name`: first its dynamic sizes, then its elements."""
        element = _element(type_).text
        zero = self._emit(f"arith.constant {'0.0' if 'f' in element else '0'} : {element}")
        for axis in _dynamic_axes(type_):
            size = self._emit(f"tensor.dim {name}, {self._emit(f'arith.constant {axis} : index')} : {type_.text}")
            self._lines.append(f"vector.print {size} : index")
        text = type_.text
        if has_encoding(type_):
            if self._lists:
                self._print_entries(name, type_, zero)
                return
            text = _tensor_type(type_.shape, element)
            name = self._emit(f"sparse_tensor.convert {name} : {type_.text} to {text}")
        shown = _tensor_type(shape, element).replace("tensor", "vector") if shape else element
        if shape:
            origin = ", ".join([self._emit("arith.constant 0 : index")] * len(shape))
            name = self._emit(f"vector.transfer_read {name}[{origin}], {zero} : {text}, {shown}")
        elif isinstance(type_, Tensor):
            name = self._emit(f"tensor.extract {name}[] : {text}")
        if "f" in element and not self._signed_zeros:
            # The sum of -0 and 0 is 0.
            zero = self._emit(f"arith.constant dense<0.0> : {shown}") if shape else zero
            name = self._emit(f"arith.addf {name}, {zero} : {shown}")
        self._lines.append(f"vector.print {name} : {shown}")

    def _print_entries(self, name: str, type_: SparseTensor, zero: str) -> None:
        """Add a loop that prints the coordinates and the value of each nonzero entry of a sparse result."""
        element, indices = type_.element.text, [f"%i{axis}" for axis in range(len(type_.shape))]
        self._lines += [
            f"sparse_tensor.foreach in {name} : {type_.text} do {{",
            f"^bb0({''.join(f'{index}: index, ' for index in indices)}%value: {element}):",
            f"%counts = {'arith.cmpf une' if 'f' in element else 'arith.cmpi ne'}, %value, {zero} : {element}",
            "scf.if %counts {",
            *(f"vector.print {index} : index punctuation <comma>" for index in indices),
            f"vector.print %value : {element}",
            "}}",
            f'vector.print str "{_END}\\n"',
        ]


def _element(type_: Type) -> ScalarType:
    return type_ if isinstance(type_, ScalarType) else type_.element


def _dynamic_axes(type_: Type) -> list[int]:
    return [] if isinstance(type_, ScalarType) else [axis for axis, size in enumerate(type_.shape) if size is None]


def _tensor_type(shape: Sequence[int | None], element: str) -> str:
    return str(TensorType(tuple(shape), read_type(element)))


def _with_shape(type_: SparseTensor, shape: tuple[int, ...]) -> str:
    written = read_type(type_.text)
    assert isinstance(written, TensorType)
    return str(replace(written, shape=shape))


def _dense(value: Any, type_: Type) -> Array:
    """The value as a dense array. Raise Inexact if it is empty or too large for a constant."""
    matrix = value.fitted(getattr(type_, "shape", ())) if isinstance(value, Untyped) else value
    if not 0 < math.prod(matrix.shape if is_sparse(matrix) else np.shape(matrix)) <= _MOST_ELEMENTS:
        raise Inexact
    if isinstance(value, Untyped) and not isinstance(type_, ScalarType):
        return checked_array(value, type_)
    return from_numbers(value.toarray() if is_sparse(value) else value, _element(type_))


def _literal(data: Any) -> str:
    if isinstance(data, list):
        return f"[{', '.join(map(_literal, data))}]"
    if isinstance(data, float) and not math.isfinite(data):
        raise Inexact
    return np.format_float_positional(data, trim="0") if isinstance(data, float) else str(int(data))


def _as_vector_print_shows(data: Any) -> str:
    """The text that `vector.print` gives for a number or for nested lists of numbers."""
    if isinstance(data, list):
        return f"( {', '.join(map(_as_vector_print_shows, data))} )"
    return f"{data:g}" if isinstance(data, float) else str(int(data))


def _expected_entries(array: Array, type_: SparseTensor) -> list[str]:
    """The lines that the loop over a sparse result prints for `array`, in the order of its storage."""
    indices = np.nonzero(array)
    order = np.lexsort(
        [level.coordinates(indices[level.dimension]) for level in reversed(storage_encoding(type_.encoding).levels)]
    )
    places = np.transpose(indices)[order]
    return [
        *(", ".join(map(_as_vector_print_shows, [*place, array[tuple(place)].item()])) for place in places.tolist()),
        _END,
    ]
