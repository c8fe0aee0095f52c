"""How the lowering to LLVM passes each type, and checking that a lowered function does just that."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mlir import ir

from testbench.engine.execute.vectors import row_bytes, row_length
from testbench.errors import unsupported
from testbench.ir.tree import llvm_results
from testbench.ir.types import OtherType, ScalarType
from testbench.model.messages import Declared
from testbench.values.encoding import Encoding, storage_encoding
from testbench.values.types import ParameterType, Type, Vector, has_encoding


@dataclass(frozen=True)
class Field:
    """An LLVM type, with its C layout."""

    text: str
    size: int
    alignment: int
    # A scalar or a vector crosses as its bytes. Anything else crosses as 64-bit words.
    is_bytes: bool = False


WORD = Field("i64", 8, 8)
POINTER = Field("ptr", 8, 8)
# The dialect's prefix, and the address spaces that `parse_type` takes for ordinary memory, change no layout.
_IRRELEVANT = re.compile(r"!llvm\.|(?<=ptr)<(?:1?\d?\d|2[0-4]\d|25[0-5])>")


def scalar_field(type_: ScalarType) -> Field:
    size = type_.carrier.itemsize
    if type_.carrier.kind == "c":
        return Field(f"struct<(f{size * 4}, f{size * 4})>", size, size // 2, is_bytes=True)
    return Field(f"i{type_.bits}" if type_.bits else type_.text, size, size, is_bytes=True)


def _vector_field(type_: Vector) -> Field:
    text = f"vector<{row_length(type_)}x{scalar_field(type_.element).text}>"
    for size in reversed(type_.shape[:-1]):
        text = f"array<{size} x {text}>"
    return Field(text, math.prod(type_.shape[:-1]) * row_bytes(type_), row_bytes(type_), is_bytes=True)


def _descriptor_field(rank: int) -> Field:
    extents = f", array<{rank} x i64>" * 2 if rank else ""
    return Field(f"struct<(ptr, ptr, i64{extents})>", 8 * (3 + 2 * rank), 8)


def _storage_specifier_field(encoding: Encoding) -> Field:
    levels, buffers = len(encoding.levels), len(encoding.index_buffers) + 1
    return Field(f"struct<(array<{levels} x i64>, array<{buffers} x i64>)>", 8 * (levels + buffers), 8)


def result_fields(type_: Type, handles: bool) -> list[Field]:
    """The LLVM values that stand for a result of this type. With `handles`, a sparse tensor is one pointer."""
    if isinstance(type_, ScalarType):
        return [scalar_field(type_)]
    if isinstance(type_, Vector):
        return [_vector_field(type_)]
    if not has_encoding(type_):
        return [_descriptor_field(len(type_.shape))]
    encoding = storage_encoding(type_.encoding)
    buffers = [_descriptor_field(1)] * (len(encoding.index_buffers) + 1)
    return [POINTER] if handles else [*buffers, _storage_specifier_field(encoding)]


def parameter_fields(type_: ParameterType, handles: bool) -> list[Field]:
    """The LLVM values that stand for a parameter of this type.

    They are the same as for a result, except that each memref descriptor is spread over separate parameters.
    """
    if isinstance(type_, OtherType):
        return [POINTER]
    fields = []
    for field in result_fields(type_, handles):
        is_descriptor = field.text.startswith("struct<(ptr")
        fields += [POINTER, POINTER] + [WORD] * (field.size // 8 - 2) if is_descriptor else [field]
    return fields


def declared_types(function: Any) -> Declared:
    """The parameter and result types of a `func.func` or an `llvm.func`, as text."""
    type_ = ir.TypeAttr(function.attributes["function_type"]).value
    parameters = [str(argument.type) for argument in function.regions[0].blocks[0].arguments]
    if function.name == "func.func":
        return Declared(parameters, [str(result) for result in ir.FunctionType(type_).results])
    return Declared(parameters, llvm_results(str(type_)))


def uses_handles(name: str, function: Any, parameters: Sequence[ParameterType], results: Sequence[Type]) -> bool:
    """Whether sparse tensors cross as handles of the runtime library. Any unknown signature is refused."""
    lowered = tuple([_IRRELEVANT.sub("", text) for text in side] for side in declared_types(function))
    for handles in (False, True):
        taken = [field.text for type_ in parameters for field in parameter_fields(type_, handles)]
        returned = [field.text for type_ in results for field in result_fields(type_, handles)]
        if lowered == (taken, [f"struct<({', '.join(returned)})>"] if len(returned) > 1 else returned):
            return handles
    raise unsupported(
        f"the pipeline gave @{name} a signature that does not follow from the one in the source, so it is "
        f"not safe to call: ({', '.join(lowered[0])}) -> ({', '.join(lowered[1])})"
    )
