"""A call under the memory checker, which has to know the arguments and own the results."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from testbench.engine.execute.descriptors import BORROWED, described_bytes, strided_at
from testbench.engine.execute.function import Allocations, Function, Parameter
from testbench.engine.execute.sparse_buffers import buffer_dtypes, buffers_of
from testbench.engine.execute.sparse_runtime import value_type
from testbench.engine.sanitize.checker import Checker
from testbench.ir.types import OtherType, ScalarType
from testbench.values.types import MemRef, Shaped, Vector, has_encoding


@dataclass(frozen=True)
class CheckedFunction(Function):
    checker: Checker
    read_only: Sequence[bool]
    # This is false with the async runtime, which frees its tasks after the call has returned.
    leaks_show_at_once: bool
    # The allocated and the aligned pointer of each memref that the last call returned.
    returned_pointers: list[Sequence[int]] = field(default_factory=list)

    def call(self, arguments: Sequence[Any], frozen: Collection[int]) -> list[Any]:
        """Make the call, and raise what the checker found. `frozen` has the positions of read-only memrefs."""
        finished = False
        self.returned_pointers.clear()
        try:
            results = super().call(arguments, frozen)
            finished = True
        finally:
            self.checker.end_call(finished=finished, look_for_leaks=self.leaks_show_at_once)
        return results

    def _argument_words(self, position: int, argument: Any, allocations: Allocations) -> list[Any]:
        words = super()._argument_words(position, argument, allocations)
        parameter: Parameter = self.parameters[position]
        type_, name = parameter.type, f"argument {position + 1}"
        read_only = self.read_only[position] or position in allocations.frozen
        if isinstance(type_, ScalarType | Vector | OtherType):
            return words
        if not has_encoding(type_):
            self.checker.arguments.lend(name, words[1], described_bytes(words, argument.itemsize), read_only=read_only)
        elif self.runtime:
            self.checker.tensors.lend(words[0], value_type(type_), read_only=read_only)
            allocations.handles[words[0]] = type_
        else:
            for number, buffer in enumerate(buffers_of(argument, type_)):
                # Each buffer's descriptor is five words, which begin with the allocated and the aligned pointer.
                start = words[5 * number + 1]
                passed = strided_at(start, [buffer.nbytes], [1])
                self.checker.arguments.lend(f"{name}'s buffer", start, passed, read_only=read_only)
                words[5 * number] = BORROWED if read_only else 0
        return words

    def _invoke(self, words: Sequence[Any]) -> tuple[Any, ...]:
        returned = self.checker.guard.run(lambda: self.frame.call(words))
        if self.checker.device:
            self.checker.device.after_call()
        return returned

    def _before_reading(self, type_: Shaped, descriptors: Sequence[Sequence[int]]) -> None:
        if isinstance(type_, MemRef):
            self.returned_pointers.append(descriptors[0][:2])
        if has_encoding(type_) and self.runtime:
            self.checker.returned_tensor(descriptors[0][0])
            return
        sizes = [dtype.itemsize for dtype in (buffer_dtypes(type_) if has_encoding(type_) else [type_.element.carrier])]
        for words, size in zip(descriptors, sizes, strict=True):
            self.checker.returned(words, size)

    def _release(self, allocations: Allocations) -> None:
        live = self.checker.tensors.live
        allocations.handles = {handle: type_ for handle, type_ in allocations.handles.items() if handle in live}
        super()._release(allocations)

    def _release_handle(self, handle: int) -> None:
        self.checker.tensors.free(handle, 0)
