"""Messages between a caller and its worker: a pickle, followed by the raw bytes of the arrays that it refers to.

Arrays stay out of the pickle, which saves a copy, and because the two sides may have different versions of NumPy.
An array of Python's own integers, which are for types wider than 64 bits, has no raw bytes and is pickled.
"""

import io
import math
import pickle
import socket
import struct
import sys
from collections.abc import Callable
from typing import Any

_HEADER = struct.Struct("=Q")
# The newest that every Python which we support can read.
_PROTOCOL = 5

# It is called whenever the channel has a timeout and that passes.
Wait = Callable[[], None] | None


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, _PROTOCOL)
        self.arrays: list[Any] = []

    def persistent_id(self, value: Any) -> tuple[str, tuple[int, ...]] | None:
        # A job that only compiles never loads NumPy.
        numpy = sys.modules.get("numpy")
        if numpy is None or not isinstance(value, numpy.ndarray) or value.dtype.hasobject:
            return None
        self.arrays.append(value.ravel().view("uint8"))
        return value.dtype.str, value.shape


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytearray, fill: Callable[[memoryview], None]) -> None:
        super().__init__(io.BytesIO(data))
        self._fill = fill

    def persistent_load(self, reference: tuple[str, tuple[int, ...]]) -> Any:
        import numpy as np

        from testbench.values.views import aligned_bytes

        dtype, shape = reference
        memory = aligned_bytes(math.prod(shape) * np.dtype(dtype).itemsize)
        self._fill(memory.data)
        return np.ndarray(shape, dtype, memory)


def send(channel: socket.socket, message: object, wait: Wait = None) -> None:
    pickler = _Pickler(pickled := io.BytesIO())
    pickler.dump(message)
    for part in (_HEADER.pack(pickled.tell()) + pickled.getvalue(), *pickler.arrays):
        _transfer(channel.send, memoryview(part), wait)


def receive(channel: socket.socket, wait: Wait = None) -> Any:
    """Wait for the next message. It raises ConnectionError if the other side has gone."""

    def fill(buffer: memoryview) -> None:
        _transfer(channel.recv_into, buffer, wait)

    fill(memoryview(header := bytearray(_HEADER.size)))
    fill(memoryview(pickled := bytearray(_HEADER.unpack(header)[0])))
    return _Unpickler(pickled, fill).load()


def _transfer(move: Callable[[memoryview], int], rest: memoryview, wait: Wait) -> None:
    while rest:
        try:
            moved = move(rest)
        except TimeoutError:
            if wait:
                wait()
            continue
        if not moved:
            raise ConnectionResetError
        rest = rest[moved:]
