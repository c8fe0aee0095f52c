"""`sparse_tensor.print`, which shows a tensor's buffers in the form that MLIR's lowering of it does."""

from collections.abc import Iterable

from testbench.interpret.data import Data
from testbench.interpret.dialects.sparse_tensor import batches
from testbench.interpret.dialects.sparse_tensor.lifetime import sparse_operation
from testbench.interpret.machine import Machine
from testbench.interpret.printing import for_printing, number_text
from testbench.interpret.program import Operation
from testbench.interpret.sparse import SparseValue
from testbench.ir.types import ComplexType, IndexType, IntegerType, Type


@sparse_operation("sparse_tensor.print")
def print_tensor(machine: Machine, op: Operation, tensor: SparseValue) -> None:
    type_, encoding = op.operand_types[0], tensor.encoding
    if tensor.window:
        raise op.lacking("on a slice")
    if any(level.format == "loose_compressed" for level in encoding.levels):
        machine.require_if_strict(False, "uninitialised", "the unused position at the end of a loose level is printed")
    shape = batches.batch_shape(type_, tensor.level_sizes)
    by_batch = [SparseValue(encoding, part).buffers() for part in batches.taken_apart(tensor, shape)]
    *buffers, values = (batches.stacked(rows, shape) for rows in zip(*by_batch, strict=True))
    lines = ["---- Sparse Tensor ----", f"nse = {values.shape[-1]}"]
    lines += [f"dim = {_bracketed(tensor.shape)}", f"lvl = {_bracketed(tensor.level_sizes)}"]
    for (kind, levels), buffer in zip(encoding.index_buffers, buffers, strict=True):
        label, width = ("pos", encoding.position_width) if kind == "positions" else ("crd", encoding.coordinate_width)
        element = IntegerType(width) if width else IndexType()
        lines.append(f"{label}[{levels.start}] : {_buffer_text(machine, buffer, element)}")
    lines += [f"values : {_buffer_text(machine, values, type_.element)}", "----\n"]
    machine.write("\n".join(lines))


def _bracketed(items: Iterable[object]) -> str:
    return f"( {', '.join(map(str, items))} )"


def _buffer_text(machine: Machine, buffer: Data, element: Type) -> str:
    if len(buffer.shape) > 1:
        return f"( {''.join(_buffer_text(machine, buffer[batch], element) for batch in range(buffer.shape[0]))} )"
    buffer = for_printing(machine, buffer)
    return _bracketed(_element_text(buffer[place], element) for place in range(buffer.shape[0]))


def _element_text(value: Data, element: Type) -> str:
    if not isinstance(element, ComplexType):
        return number_text(value, element)
    parts = (value.array.real, value.array.imag)
    return _bracketed(number_text(Data(part, value.marks), element.element) for part in parts)
