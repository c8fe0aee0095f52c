"""The sparse runtime library's tensors, and the buffers inside them."""

from collections import defaultdict
from collections.abc import Callable

from testbench.engine.execute.sparse_runtime import SparseRuntime
from testbench.engine.sanitize.heap import Heap
from testbench.engine.sanitize.ledger import Buffer, BufferKind, Ledger
from testbench.engine.sanitize.report import Findings


class Tensors:
    def __init__(self, ledger: Ledger, heap: Heap, report: Findings, runtime: Callable[[], SparseRuntime]) -> None:
        self._ledger, self._heap, self._report, self._runtime = ledger, heap, report, runtime
        self._buffers_inside: defaultdict[int, list[Buffer]] = defaultdict(list)
        # For each live handle: the tensor, and the library's code for its element type.
        self.live: dict[int, tuple[Buffer, int]] = {}

    def created(self, handle: int, value_type: int, site: int) -> None:
        """Start tracking a tensor that the compiled code has got from the library."""
        # Sorting in place returns the handle that it was given.
        if handle not in self.live:
            self._heap.allocations += 1
            self._enter(Buffer(BufferKind.SPARSE_TENSOR, handle, 1, site), value_type)

    def lend(self, handle: int, value_type: int, *, read_only: bool) -> None:
        """Start tracking a tensor that the caller passes as an argument."""
        self._enter(Buffer(BufferKind.SPARSE_TENSOR, handle, 1, read_only=read_only), value_type)

    def _enter(self, tensor: Buffer, value_type: int) -> None:
        self.live[tensor.start] = tensor, value_type
        self._ledger.add(tensor, tensor.start)

    def exposed(self, handle: int, data: int, count: int, element_size: int) -> None:
        """Start tracking a buffer inside a tensor, which the compiled code has just asked the library for."""
        if data and handle in self.live:
            tensor = self.live[handle][0]
            known = self._ledger.at(data)
            if not (known and known in self._buffers_inside[handle] and known.size == count * element_size):
                buffer = Buffer(
                    BufferKind.OF_A_SPARSE_TENSOR, data, count * element_size, tensor.site, tensor.read_only
                )
                self._buffers_inside[handle].append(buffer)
                self._ledger.add(buffer, data)

    def size(self, handle: int) -> int:
        """The size in bytes of a live tensor's values, without its positions and coordinates."""
        return self._runtime().value_bytes(handle, self.live[handle][1])

    def free(self, handle: int, site: int) -> None:
        tensor = self._ledger.at(handle)
        if tensor is None:
            self._runtime().release(handle)
        elif handle not in self.live:
            self._report.add("double-free", "a second free of a sparse tensor", site, tensor)
        elif site and tensor.read_only:
            self._report.add("invalid-free", "a free of a sparse argument, which belongs to the caller", site, None)
        else:
            tensor.size = self.size(handle)
            del self.live[handle]
            for buffer in self._buffers_inside.get(handle, ()):
                buffer.freed = site
                self._ledger.revoke(buffer)
            self._heap.retire(tensor, site, tensor.size, self._release)

    def _release(self, handle: int) -> None:
        for buffer in self._buffers_inside.pop(handle, ()):
            self._ledger.remove(buffer)
        self._runtime().release(handle)
