"""The buffers that one call's arguments lend to the compiled code, and which of their bytes it must not write."""

import numpy as np

from testbench.engine.sanitize.ledger import Buffer, BufferKind, Ledger
from testbench.values.types import Array


class LentArguments:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._buffers: list[Buffer] = []
        # Each read-only argument with its elements, which may lie between those of a writable one.
        self._read_only: list[tuple[Buffer, Array]] = []

    def lend(self, name: str, root: int, array: Array, *, read_only: bool) -> None:
        """Enter an argument's memory in the ledger. `array` stands for its bytes, and `root` is the code's pointer."""
        low, high = np.lib.array_utils.byte_bounds(array) if array.size else (root, root)
        buffer = Buffer(BufferKind.ARGUMENT, low, high - low, read_only=read_only, name=name)
        if read_only:
            self._read_only.append((buffer, array))
        if (other := self._ledger.at(root)) and other in self._buffers:
            # Two views that start at one address cannot be told apart.
            buffer = buffer.joined_with(other)
        self._buffers.append(buffer)
        self._ledger.add(buffer, root)
        self._watch_aliases()

    def _watch_aliases(self) -> None:
        """Have Python judge every write to a writable argument that overlaps a read-only one."""
        for protected, _ in self._read_only:
            for buffer in self._buffers:
                if not buffer.read_only and not buffer.has_read_only_alias and buffer.overlaps(protected):
                    buffer.has_read_only_alias = True
                    self._ledger.revoke(buffer)

    def read_only_among(self, written: Array) -> Buffer | None:
        """The first read-only argument that shares a byte with `written`, or None."""
        return next((buffer for buffer, array in self._read_only if np.shares_memory(array, written)), None)

    def take_back(self) -> None:
        self._read_only.clear()
        while self._buffers:
            self._ledger.remove(self._buffers.pop())
