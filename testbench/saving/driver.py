"""The one writer of a `@main`: a function that calls another on constants, and prints what a caller can see."""

import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from testbench.ir.reader import read_type
from testbench.ir.tree import Op, printed
from testbench.ir.types import ComplexType, FloatType, IndexType, IntegerType, MemRefType, TensorType, Type, VectorType
from testbench.saving.literals import dense_literal, flat_array, literal, strided_layout
from testbench.values.encoding import storage_encoding
from testbench.values.storage import Storage, index_arrays
from testbench.values.types import has_encoding

END_OF_ENTRIES = "end of entries"
_SHAPED = TensorType | MemRefType | VectorType


class Element(NamedTuple):
    # Which of the driver's `seen` values it is in.
    value: int
    indices: tuple[int, ...]


class Seen(NamedTuple):
    """A result, a memref argument or a global."""

    name: str
    type: Type
    description: str


class Driver:
    """It does not check that it can write each type. The text for one that it cannot does not verify."""

    def __init__(
        self, module: Op, entry: str, arguments: Sequence[Any], storages: Mapping[int, Storage] | None = None
    ) -> None:
        """A sparse argument is converted from its dense array, unless `storages` has its buffers, by position."""
        self._module = module
        self._symbols = {op.symbol: op for op in module.blocks[0].operations if op.get("sym_name")}
        self.name = next(name for name in ("main", "drive", "drive_again") if name not in self._symbols)
        self._numbers = itertools.count()
        self._globals: list[str] = []
        self._lines: list[str] = []
        self.seen: list[Seen] = []
        self._call(entry, arguments, storages or {})

    def see_globals(self) -> None:
        for name, op in self._symbols.items():
            if op.name == "memref.global" and op.get("constant") is None:
                buffer = self._emit(f"memref.get_global @{json.dumps(name)} : {op.get('type')}")
                self.seen.append(Seen(buffer, read_type(str(op.get("type"))), f"@{name}"))

    def printing_elements(self, elements: Sequence[Element], *, as_bits: bool = False) -> str:
        """The module with a driver that prints each dynamic size, and then these elements, one to a line.

        `as_bits` prints a float as an integer, for a difference that six digits do not show.
        """
        call = len(self._lines)
        for seen in self.seen:
            self._print_sizes(seen)
        dense = {number: self._as_dense(self.seen[number]) for number in sorted({one.value for one in elements})}
        for element in elements:
            seen = dense[element.value]
            self._print_number(self._extracted(seen, element.indices), element_type(seen.type), as_bits)
        return self._taken_text(call)

    def printing_results(self, shapes: Sequence[tuple[int, ...]], *, lists_entries: bool, signed_zeros: bool) -> str:
        """The module with a driver that prints each result's dynamic sizes, and then its elements as one vector.

        With `lists_entries`, a sparse result is printed entry by entry. Without `signed_zeros`, -0 is printed as 0.
        """
        call = len(self._lines)
        for seen, shape in zip(self.seen, shapes, strict=False):
            zero = self._constant(np.array(0), element_type(seen.type))
            self._print_sizes(seen)
            if lists_entries and has_encoding(seen.type):
                self._print_entries(seen, zero)
            else:
                self._print_whole(self._as_dense(seen), shape, zero, signed_zeros)
        return self._taken_text(call)

    def _taken_text(self, call_length: int) -> str:
        """The module with the driver as it stands. Only the lines of the call remain for the next text."""
        lines, self._lines = self._lines, self._lines[:call_length]
        *body, end = printed(self._module).splitlines()
        return "\n".join([*body, *self._globals, f"func.func @{self.name}() {{", *lines, "return", "}", end, ""])

    def elements(self, output_without_elements: str) -> Iterator[Element]:
        """Every element that there is to see, given what `printing_elements([])` printed."""
        dynamic = [(seen, axis) for seen in self.seen for axis in dynamic_axes(seen.type)]
        last_lines = output_without_elements.splitlines()[-len(dynamic) :]
        sizes = {(seen.name, axis): int(line) for (seen, axis), line in zip(dynamic, last_lines, strict=False)}
        for number, seen in enumerate(self.seen):
            shape = seen.type.shape if isinstance(seen.type, _SHAPED) else ()
            if shape is not None:
                known = [sizes[seen.name, axis] if size is None else size for axis, size in enumerate(shape)]
                yield from (Element(number, index) for index in np.ndindex(*known))

    def description(self, element: Element) -> str:
        name = self.seen[element.value].description
        return f"{name} at {list(element.indices)}" if element.indices else name

    def line_count(self, element: Element) -> int:
        return 2 if isinstance(element_type(self.seen[element.value].type), ComplexType) else 1

    def _emit(self, operation: str) -> str:
        """Add an operation with one result, and return that result's name."""
        name = f"%driver{next(self._numbers)}"
        self._lines.append(f"{name} = {operation}")
        return name

    def _index(self, number: int) -> str:
        return self._emit(f"arith.constant {number} : index")

    def _call(self, entry: str, arguments: Sequence[Any], storages: Mapping[int, Storage]) -> None:
        parameters, results = self._symbols[entry].signature
        types = [read_type(text) for text in parameters]
        typed = enumerate(zip(map(np.asarray, arguments), types, strict=True))
        passed = [self._argument(array, type_, storages.get(position)) for position, (array, type_) in typed]
        names = [f"%returned{number}" for number in range(len(results))]
        signature = f"({', '.join(parameters)}) -> ({', '.join(results)})"
        call = f"func.call @{json.dumps(entry)}({', '.join(passed)}) : {signature}"
        self._lines.append(f"{', '.join(names)} = {call}" if names else call)
        self.seen += [Seen(names[n], read_type(text), f"returned value {n + 1}") for n, text in enumerate(results)]
        self.seen += [
            Seen(passed[n], type_, f"argument {n + 1}")
            for n, type_ in enumerate(types)
            if isinstance(type_, MemRefType)
        ]

    def _constant(self, array: Any, type_: Type) -> str:
        value = dense_literal(array, type_.element) if isinstance(type_, _SHAPED) else literal(array, type_)
        return self._emit(f"arith.constant {value} : {type_}")

    def _argument(self, array: Any, type_: Type, storage: Storage | None) -> str:
        if isinstance(type_, MemRefType):
            return self._buffer(array, type_)
        if isinstance(type_, ComplexType):
            parts = (f"{literal(part, type_.element)} : {type_.element}" for part in (array.real, array.imag))
            return self._emit(f"complex.constant [{', '.join(parts)}] : {type_}")
        if not isinstance(type_, TensorType):
            return self._constant(array, type_)
        static = TensorType(array.shape, type_.element, type_.encoding if storage else None)
        name = self._assembled(storage, static) if storage else self._constant(array, static)
        conversion = "tensor.cast" if static.encoding == type_.encoding else "sparse_tensor.convert"
        return name if static == type_ else self._emit(f"{conversion} {name} : {static} to {type_}")

    def _assembled(self, storage: Storage, type_: Any) -> str:
        encoding, buffers = storage_encoding(type_.encoding), []
        for (kind, levels), array in zip(encoding.index_buffers, index_arrays(storage, encoding), strict=True):
            width = encoding.position_width if kind == "positions" else encoding.coordinate_width
            rows = array.reshape(-1, len(levels)) if len(levels) > 1 else array
            buffers.append((rows, TensorType(rows.shape, IntegerType(width) if width else IndexType())))
        buffers.append((storage["values"], TensorType(storage["values"].shape, type_.element)))
        *names, values = itertools.starmap(self._constant, buffers)
        *types, values_type = (str(buffer_type) for _, buffer_type in buffers)
        operands = f"({', '.join(names)}), {values} : ({', '.join(types)}), {values_type}"
        return self._emit(f"sparse_tensor.assemble {operands} to {type_}")

    def _buffer(self, array: Any, type_: MemRefType) -> str:
        """A global that holds the array, seen as a memref of this type."""
        layout = strided_layout(type_, array.shape)
        contents = array if layout is None else flat_array(array, *layout)
        whole, symbol = replace(type_, shape=contents.shape, layout=None), f"@argument{len(self._globals)}"
        self._globals.append(f'memref.global "private" {symbol} : {whole} = {dense_literal(contents, type_.element)}')
        name = self._emit(f"memref.get_global {symbol} : {whole}")
        if layout is None:
            return name if whole == type_ else self._emit(f"memref.cast {name} : {whole} to {type_}")
        strides, offset = layout
        view = replace(type_, shape=array.shape, layout=f"strided<{strides}, offset: {offset}>")  # type: ignore[arg-type]
        window = f"offset: [{offset}], sizes: {list(array.shape)}, strides: {strides}"
        name = self._emit(f"memref.reinterpret_cast {name} to {window} : {whole} to {view}")
        return self._emit(f"memref.cast {name} : {view} to {type_}")

    def _as_dense(self, seen: Seen) -> Seen:
        if not (isinstance(seen.type, TensorType) and seen.type.encoding):
            return seen
        dense = replace(seen.type, encoding=None)
        return seen._replace(name=self._emit(f"sparse_tensor.convert {seen.name} : {seen.type} to {dense}"), type=dense)

    def _extracted(self, seen: Seen, index: tuple[int, ...]) -> str:
        if isinstance(seen.type, VectorType):
            return self._emit(f"vector.extract {seen.name}{list(index)} : {seen.type.element} from {seen.type}")
        if not isinstance(seen.type, TensorType | MemRefType):
            return seen.name
        read = "tensor.extract" if isinstance(seen.type, TensorType) else "memref.load"
        return self._emit(f"{read} {seen.name}[{', '.join(map(self._index, index))}] : {seen.type}")

    def _print_sizes(self, seen: Seen) -> None:
        dialect = "tensor" if isinstance(seen.type, TensorType) else "memref"
        for axis in dynamic_axes(seen.type):
            self._print(self._emit(f"{dialect}.dim {seen.name}, {self._index(axis)} : {seen.type}"), "index")

    def _print_whole(self, seen: Seen, shape: tuple[int, ...], zero: str, signed_zeros: bool) -> None:
        element = element_type(seen.type)
        shown = VectorType(shape, element, (False,) * len(shape)) if shape else element
        if shape:
            origin = ", ".join([self._index(0)] * len(shape))
            name = self._emit(f"vector.transfer_read {seen.name}[{origin}], {zero} : {seen.type}, {shown}")
        else:
            name = self._extracted(seen, ())
        if isinstance(element, FloatType) and not signed_zeros:
            # The sum of -0 and 0 is 0.
            name = self._emit(
                f"arith.addf {name}, {self._constant(np.zeros(shape), shown) if shape else zero} : {shown}"
            )
        self._print(name, str(shown))

    def _print_entries(self, seen: Seen, zero: str) -> None:
        """Add a loop that prints the coordinates and the value of each nonzero entry of a sparse tensor."""
        assert has_encoding(seen.type)
        element, indices = seen.type.element, [f"%i{axis}" for axis in range(len(seen.type.shape))]
        is_nonzero = "arith.cmpf une" if isinstance(element, FloatType) else "arith.cmpi ne"
        self._lines += [
            f"sparse_tensor.foreach in {seen.name} : {seen.type} do {{",
            f"^bb0({''.join(f'{index}: index, ' for index in indices)}%value: {element}):",
            f"%counts = {is_nonzero}, %value, {zero} : {element}",
            "scf.if %counts {",
            *(f"vector.print {index} : index punctuation <comma>" for index in indices),
            f"vector.print %value : {element}",
            "}}",
            f'vector.print str "{END_OF_ENTRIES}\\n"',
        ]

    def _print_number(self, name: str, type_: Type, as_bits: bool) -> None:
        if isinstance(type_, ComplexType):
            for part in ("re", "im"):
                self._print_number(self._emit(f"complex.{part} {name} : {type_}"), type_.element, as_bits)
            return
        text = str(type_)
        if isinstance(type_, FloatType) and text not in ("f32", "f64"):
            name, text = self._emit(f"arith.extf {name} : {text} to f32"), "f32"
        if isinstance(type_, FloatType) and as_bits:
            name, text = self._emit(f"arith.bitcast {name} : {text} to i{text[1:]}"), f"i{text[1:]}"
        self._print(name, text)

    def _print(self, name: str, type_text: str) -> None:
        self._lines.append(f"vector.print {name} : {type_text}")


def element_type(type_: Type) -> Type:
    return type_.element if isinstance(type_, _SHAPED) else type_


def dynamic_axes(type_: Type) -> list[int]:
    shape = type_.shape if isinstance(type_, _SHAPED) else ()
    return [axis for axis, size in enumerate(shape or ()) if size is None]
