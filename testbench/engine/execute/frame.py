"""The memory through which one compiled function takes its arguments and gives its results."""

import ctypes
import struct
import time
from collections.abc import Sequence
from typing import Any

from testbench.engine.execute.abi import WORD, Field

_Packed = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


class Frame:
    """Calls one compiled function through the packed wrapper that the ExecutionEngine gives it.

    The wrapper takes an array of pointers: one to each argument, then one to the result. Calling it needs nothing added
    to the user's module.
    """

    def __init__(self, address: int, parameters: Sequence[Field], results: Sequence[Field]) -> None:
        self._arguments, offsets = _laid_out(parameters)
        self._results, _ = _laid_out(results)
        # The wrapper reads and writes a vector with instructions that fault unless it is aligned to its own size.
        alignment = max(field.alignment for field in [*parameters, *results, WORD])
        self._result_offset = self._arguments.size + -self._arguments.size % alignment
        size = self._result_offset + self._results.size + alignment
        unaligned = ctypes.create_string_buffer(size + alignment)
        self._memory = (ctypes.c_char * size).from_buffer(unaligned, -ctypes.addressof(unaligned) % alignment)
        base = ctypes.addressof(self._memory)
        offsets.append(self._result_offset)
        self._table = (ctypes.c_void_p * len(offsets))(*(base + offset for offset in offsets))
        self._function = _Packed(address)
        self.seconds = 0.0

    def call(self, words: Sequence[Any]) -> tuple[Any, ...]:
        self._arguments.pack_into(self._memory, 0, *words)
        started = time.perf_counter()
        self._function(self._table)
        self.seconds = time.perf_counter() - started
        return self._results.unpack_from(self._memory, self._result_offset)


def _laid_out(fields: Sequence[Field]) -> tuple[struct.Struct, list[int]]:
    """The C struct of these fields, and the offset of each."""
    layout, offsets, end = "=", [], 0
    for field in fields:
        padding = -end % field.alignment
        layout += f"{padding}x" + (f"{field.size}s" if field.is_bytes else f"{field.size // 8}q")
        offsets.append(end + padding)
        end += padding + field.size
    return struct.Struct(layout), offsets
