"""A function's signature, which checks and converts the values of each call."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from testbench.errors import UsageError
from testbench.ir.types import OtherType, ScalarType
from testbench.values.dense import as_carrier, checked_array, contiguous
from testbench.values.elements import decode_array, decode_scalar, encode_scalar
from testbench.values.files import Word
from testbench.values.layout import laid_out
from testbench.values.sparse import decode_sparse, encode_sparse
from testbench.values.types import Array, MemRef, Type, has_encoding, parse_parameter, parse_type

_MAY_BE_LOWERED = "If the function is lowered already, give the source that has its signature with --signature-from"


class Arguments:
    """The arguments of one call: bytes for a scalar or a name, an array for dense data, and Storage for sparse."""

    def __init__(self) -> None:
        self.encoded: list[Any] = []
        # By position: each memref argument as the caller holds it, and a copy where one had to stand in.
        self.memrefs: dict[int, Array] = {}
        self.stand_ins: dict[int, Array] = {}
        # The positions of the stand-ins whose originals are read-only.
        self.frozen: list[int] = []


class Signature:
    def __init__(
        self, name: str, parameters: Sequence[str], results: Sequence[str], names: Callable[[], list[str]]
    ) -> None:
        self.name = name
        self._parameters = [parse_parameter(text) for text in parameters]
        self._results = [parse_type(text) for text in results]
        self._names = names

    def with_words_read(self, values: Sequence[object]) -> tuple[object, ...]:
        """The values, with each word of a command line read, unless it is for a parameter that takes a file's name."""
        named = {position for position, type_ in enumerate(self._parameters) if isinstance(type_, OtherType)}
        return tuple(
            value.value if isinstance(value, Word) and position not in named else value
            for position, value in enumerate(values)
        )

    def encode(self, values: Sequence[object]) -> Arguments:
        if len(values) != len(self._parameters):
            raise self._count_error(len(values))
        arguments = Arguments()
        for position, value in enumerate(values):
            try:
                arguments.encoded.append(self._encode(value, position, arguments))
            except UsageError as error:
                raise self._argument_error(position, str(error), type(error)) from None
        for position in arguments.stand_ins:
            self._check_unshared(position, arguments.memrefs)
        return arguments

    def _encode(self, value: object, position: int, arguments: Arguments) -> Any:
        type_ = self._parameters[position]
        if isinstance(type_, OtherType):
            return _encode_file_name(value)
        if isinstance(type_, MemRef):
            array = arguments.memrefs[position] = checked_array(value, type_)
            passed = laid_out(array, type_)
            if passed is not array:
                arguments.stand_ins[position] = passed
                if not array.flags.writeable:
                    arguments.frozen.append(position)
            return as_carrier(passed, type_)
        if isinstance(type_, ScalarType):
            return encode_scalar(value, type_)
        if has_encoding(type_):
            return encode_sparse(value, type_)
        return as_carrier(contiguous(checked_array(value, type_)), type_)

    def _check_unshared(self, position: int, memrefs: dict[int, Array]) -> None:
        array = memrefs[position]
        for other_position, other in memrefs.items():
            writable = array.flags.writeable or other.flags.writeable
            if other_position != position and writable and np.shares_memory(array, other):
                raise self._argument_error(position, "needs a copy for its layout, but overlaps another argument")

    def decode(self, results: Sequence[Any], arguments: Arguments) -> tuple[Any, ...]:
        """Finish a call: write the stand-ins back to the caller's arrays, and convert the results."""
        for position, stand_in in arguments.stand_ins.items():
            array = arguments.memrefs[position]
            if array.flags.writeable:
                array[...] = stand_in
            elif stand_in.tobytes() != array.astype(stand_in.dtype).tobytes():
                raise self._argument_error(position, "is read-only, and the compiled code wrote to it")
        return tuple(map(_decode, results, self._results))

    def _count_error(self, given: int) -> UsageError:
        types = ", ".join(parameter.text for parameter in self._parameters)
        message = f"@{self.name} takes {len(self._parameters)} argument(s), not {given}: ({types})"
        if given < len(self._parameters):
            message += f"\n  nothing is given for {self._label(given)}, a {self._parameters[given].text}"
        if any(isinstance(type_, OtherType) for type_ in self._parameters):
            message += f"\n  {_MAY_BE_LOWERED}"
        return UsageError(message)

    def _argument_error(self, position: int, complaint: str, kind: type[UsageError] = UsageError) -> UsageError:
        return kind(
            f"{self._label(position)} to @{self.name} {complaint}\n  its type is {self._parameters[position].text}"
        )

    def _label(self, position: int) -> str:
        names = self._names()
        name = f" ({names[position]})" if position < len(names) else ""
        return f"argument {position + 1} of {len(self._parameters)}{name}"


def _encode_file_name(value: object) -> bytes:
    if not isinstance(value, str | os.PathLike):
        raise UsageError(f"must be a file's name, not {type(value).__name__}. {_MAY_BE_LOWERED}")
    if b"\0" in (name := os.fsencode(value)):
        raise UsageError("has a NUL, which no file's name can")
    return name


def _decode(result: Any, type_: Type) -> Any:
    if isinstance(type_, ScalarType):
        return decode_scalar(result, type_)
    if has_encoding(type_):
        return decode_sparse(result, type_)
    return decode_array(result, type_.element)
