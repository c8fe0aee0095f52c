"""Sparse tensors in files: Matrix Market, and FROSTT that starts with its sizes."""

import os
from pathlib import Path

import numpy as np

from testbench.errors import unsupported
from testbench.interpret.data import Data, dtype_of, format_of, width_of
from testbench.interpret.dialects.sparse_tensor.conversion import tensor_of
from testbench.interpret.dialects.sparse_tensor.lifetime import sparse_operation
from testbench.interpret.integers import wrap
from testbench.interpret.machine import Machine, Value
from testbench.interpret.printing import for_printing, number_text
from testbench.interpret.program import Operation
from testbench.interpret.runner_utilities import UTILITIES
from testbench.interpret.sparse import Entries, SparseValue, has_duplicates
from testbench.ir.types import ComplexType, FloatType, IntegerType, Type
from testbench.values.types import Array

_NUMBERS_IN_A_VALUE = {"pattern": 0, "real": 1, "integer": 1, "complex": 2}


def _path(op: Operation, name: Value) -> Path:
    if not isinstance(name, Path):
        raise op.lacking("for a name that is neither an argument nor from getTensorFilename")
    return name


def _tensor_filename(machine: Machine, declaration: Operation, number: Data) -> list[Value]:
    variable = f"TENSOR{machine.index(number)}"
    if variable not in os.environ:
        raise unsupported(
            f"the program reads the file that the environment variable {variable} names, which is not set"
        )
    return [Path(os.environ[variable])]


UTILITIES["getTensorFilename"] = _tensor_filename


@sparse_operation("sparse_tensor.new")
def new(machine: Machine, op: Operation, source: Value) -> Value:
    source = _path(op, source)
    try:
        shape, table = _read(source)
    except (OSError, ValueError) as error:
        raise unsupported(f"the interpreter cannot read {source}: {error}") from None
    indices = table[:, : len(shape)].astype(np.int64) - 1
    machine.require((indices >= 0) & (indices < shape), "out-of-bounds", f"{source} has an entry outside its own shape")
    message = f"{source} has {len(shape)} dimensions, and its type has {len(op.type.shape)}"
    machine.require(len(shape) == len(op.type.shape), "size-mismatch", message)
    if has_duplicates(tuple(indices.T)):
        raise unsupported(f"the interpreter has no meaning for an element that {source} lists twice")
    values = _values(table[:, len(shape) :], op.type.element)
    return tensor_of(machine, op.type, shape, Entries(tuple(indices.T), Data(values)))


def _read(path: Path) -> tuple[list[int], Array]:
    """Read the shape, and a row for each entry with its indices and then the numbers of its value.

    Of a symmetric matrix only the listed triangle is stored, as the dialect says.
    """
    lines = path.read_text().lower().splitlines()
    rows = [line.split() for line in lines if line.strip() and not line.startswith(("%", "#"))]
    if path.suffix == ".mtx":
        match lines[0].split() if lines else []:
            case ["%%matrixmarket", "matrix", "coordinate", field, "general" | "symmetric"] if (
                field in _NUMBERS_IN_A_VALUE
            ):
                (*shape, count), *rows = rows
            case _:
                raise ValueError("it is not a general or symmetric matrix in the coordinate layout")
        width = len(shape) + _NUMBERS_IN_A_VALUE[field]
    elif path.suffix == ".tns":
        (_rank, count), shape, *rows = rows
        width = len(rows[0]) if rows else len(shape) + 1
    else:
        raise ValueError("its name ends in neither .mtx nor .tns")
    if len(rows) < int(count):
        raise ValueError(f"it announces {count} entries, and {len(rows)} follow")
    return [int(size) for size in shape], np.array(rows[: int(count)], np.float64).reshape(int(count), width)


def _values(numbers: Array, element: Type) -> Array:
    """The values of entries, each given as a row of one or two numbers. An entry of a pattern has none, and is 1."""
    if isinstance(element, ComplexType) and numbers.shape[1] == 2:
        return np.ascontiguousarray(numbers).view(np.complex128)[:, 0].astype(dtype_of(element))
    if not isinstance(element, ComplexType) and numbers.shape[1] < 2:
        real = numbers[:, 0] if numbers.shape[1] else np.ones(len(numbers))
        if isinstance(element, FloatType):
            return format_of(element).round(real)
        if np.all(np.abs(real) < 2**53):
            return wrap(real.astype(np.int64), width_of(element))
    raise unsupported(f"the interpreter cannot read the values of this file as {element}")


@sparse_operation("sparse_tensor.out")
def out(machine: Machine, op: Operation, tensor: SparseValue, destination: Value) -> None:
    element, destination = op.operand_types[0].element, _path(op, destination)
    if machine.settings.tracks_rounding:
        raise unsupported("the file that sparse_tensor.out writes cannot be compared")
    if isinstance(element, IntegerType) and element.width <= 8:
        # The runtime library writes each of these as a character.
        raise unsupported(f"the interpreter has no sparse_tensor.out of {element}")
    indices, values = tensor.entries.indices, for_printing(machine, tensor.entries.values)
    rows: list[list[object]] = [[len(tensor.shape), values.shape[0]], list(tensor.shape)]
    for place in range(values.shape[0]):
        rows.append([*(column[place] + 1 for column in indices), number_text(values[place], element)])
    text = "# extended FROSTT format\n" + "".join(" ".join(map(str, row)) + "\n" for row in rows)
    # The runtime library takes an empty name for the standard output.
    if destination == Path():
        machine.write(text)
        return
    try:
        destination.write_text(text)
    except OSError as error:
        raise unsupported(f"the interpreter cannot write {destination}: {error.strerror}") from None
