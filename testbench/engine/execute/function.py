"""Calling one compiled function: arrays in, copies of its results out, and its allocations freed once."""

import ctypes
import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from testbench.engine.execute.descriptors import BORROWED, NOT_OURS_TO_FREE, describe, describe_strided, read
from testbench.engine.execute.frame import Frame
from testbench.engine.execute.sparse_buffers import buffer_dtypes, buffers_of, describe_buffers, read_buffers
from testbench.engine.execute.sparse_runtime import SparseRuntime
from testbench.engine.execute.vectors import pack_vector, unpack_vector
from testbench.errors import malformed
from testbench.ir.types import OtherType, ScalarType
from testbench.model.journal import OUR_CODE, Journal
from testbench.values.types import MemRef, ParameterType, Shaped, SparseTensor, Tensor, Type, Vector, fits, has_encoding


@dataclass(frozen=True)
class Parameter:
    type: ParameterType
    # For each buffer, whether the code gets a copy because it may write to the caller's data.
    copied: Sequence[bool]
    # Whether the code may release the sparse tensor's handle itself.
    consumed: bool


class Allocations:
    """What one call leaves to be freed. Results can alias each other and the arguments, hence sets."""

    def __init__(self, frozen: Collection[int]) -> None:
        self.frozen = frozen
        self.arrays: list[Any] = []
        self.buffers: set[int] = set()
        self.handles: dict[int, SparseTensor] = {}


@dataclass(frozen=True)
class Function:
    frame: Frame
    parameters: Sequence[Parameter]
    results: Sequence[Type]
    runtime: SparseRuntime | None
    free: Callable[[int], None]
    journal: Journal

    def call(self, arguments: Sequence[Any], frozen: Collection[int]) -> list[Any]:
        """Call the function and return copies of its results. `frozen` has the positions of read-only memrefs."""
        allocations = Allocations(frozen)
        words: list[Any] = []
        try:
            for position, argument in enumerate(arguments):
                words += self._argument_words(position, argument, allocations)
            returned = iter(self._invoke(words))
            results = [self._read_result(type_, returned, allocations) for type_ in self.results]
        except BaseException:
            # A malformed result may hold wild pointers. Leaking them keeps the report about the result.
            allocations.buffers.clear()
            raise
        finally:
            self._release(allocations)
        return results

    def _invoke(self, words: Sequence[Any]) -> tuple[Any, ...]:
        return self.frame.call(words)

    def _before_reading(self, type_: Shaped, descriptors: Sequence[Sequence[int]]) -> None:
        """A hook through which the memory checker sees each result first.

        A handle counts as a descriptor of one word.
        """

    def _release_handle(self, handle: int) -> None:
        assert self.runtime is not None
        self.runtime.release(handle)

    def _argument_words(self, position: int, argument: Any, allocations: Allocations) -> list[Any]:
        """The values that the lowered function takes for one argument. What this allocates goes in `allocations`."""
        parameter = self.parameters[position]
        type_ = parameter.type
        if isinstance(type_, MemRef):
            if type_.strides is None:
                return describe(argument, BORROWED)
            return describe_strided(argument, type_.strides, type_.offset)
        if isinstance(type_, Tensor) and not type_.encoding:
            if parameter.copied[0]:
                argument = argument.copy()
                allocations.arrays.append(argument)
            return describe(argument, BORROWED)
        if isinstance(type_, ScalarType):
            return [argument]
        if isinstance(type_, OtherType):
            allocations.arrays.append(name := ctypes.create_string_buffer(argument))
            return [ctypes.addressof(name)]
        if isinstance(type_, Vector):
            return [pack_vector(argument, type_)]
        assert has_encoding(type_)
        if self.runtime:
            self.journal.set_activity(OUR_CODE)
            handle = self.runtime.create(argument, type_)
            self.journal.set_activity("")
            if not parameter.consumed:
                allocations.handles[handle] = type_
            return [handle]
        buffers = zip(buffers_of(argument, type_), parameter.copied, strict=True)
        passed = [buffer.copy() if copied else buffer for buffer, copied in buffers]
        allocations.arrays += passed
        return describe_buffers(passed, argument["level_sizes"])

    def _read_result(self, type_: Type, returned: Iterator[Any], allocations: Allocations) -> Any:
        """Take one result's words from `returned` and copy its data. What is left to free goes in `allocations`."""
        if isinstance(type_, ScalarType):
            return next(returned)
        if isinstance(type_, Vector):
            return unpack_vector(next(returned), type_)
        if not has_encoding(type_):
            words = _next_words(returned, 3 + 2 * len(type_.shape))
            if not fits(shape := words[3 : 3 + len(type_.shape)], type_.shape):
                raise malformed(f"its shape is {shape}, and its type is {type_.text}")
            self._before_reading(type_, [words])
            allocations.buffers.add(words[0])
            return read(words, type_.element.carrier)
        if self.runtime:
            handle = next(returned)
            self._before_reading(type_, [[handle]])
            storage = self.runtime.read(handle, type_)
            allocations.handles[handle] = type_
            return storage
        descriptors = [_next_words(returned, 5) for _ in buffer_dtypes(type_)]
        self._before_reading(type_, descriptors)
        allocations.buffers.update(words[0] for words in descriptors)
        level_count = len(type_.encoding.levels)
        return read_buffers(descriptors, _next_words(returned, level_count + len(descriptors)), type_)

    def _release(self, allocations: Allocations) -> None:
        buffers = allocations.buffers - NOT_OURS_TO_FREE
        if self.runtime:
            for handle, type_ in allocations.handles.items():
                if buffers:
                    buffers -= self.runtime.owned_buffers(handle, type_)
                self._release_handle(handle)
        for buffer in buffers:
            self.free(buffer)


def _next_words(words: Iterator[Any], count: int) -> tuple[int, ...]:
    return tuple(itertools.islice(words, count))
