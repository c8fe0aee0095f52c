"""The allocator that checked code calls in place of `malloc` and `free`."""

import ctypes
import math
from collections import deque
from collections.abc import Callable

from testbench.engine.execute.descriptors import BORROWED, GLOBAL
from testbench.engine.native import libc
from testbench.engine.sanitize.ledger import SLACK, Buffer, BufferKind, Ledger
from testbench.engine.sanitize.report import Findings, described
from testbench.errors import Halt, Status

# Freed memory is held back, so that a stale pointer still names its buffer and not a newer one.
QUARANTINE_BYTES = 256 << 20
QUARANTINE_COUNT = 200_000
_MALLOC_ALIGNMENT = 16

# These are called with the GIL held, which also keeps the ledger whole when the async runtime's threads allocate.
_malloc = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.c_size_t)(("malloc", libc))
_realloc = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.c_size_t, ctypes.c_size_t)(("realloc", libc))
_free = ctypes.PYFUNCTYPE(None, ctypes.c_size_t)(("free", libc))


class Heap:
    def __init__(self, ledger: Ledger, report: Findings, fill: int) -> None:
        self._ledger = ledger
        self._report = report
        self._quarantine: deque[tuple[Buffer, int, Callable[[int], None]]] = deque()
        self._quarantined_bytes = 0
        # For each buffer whose start was moved up to align it, the pointer that malloc returned.
        self._bases: dict[int, int] = {}
        self._fill = fill
        self.live: dict[int, Buffer] = {}
        self.reset_counts()

    def reset_counts(self) -> None:
        self.allocations = self.total_bytes = self.peak_bytes = self._live_bytes = 0

    def allocate(self, size: int, alignment: int, site: int) -> int:
        # The code gets a pointer that is aligned already, so its own rounding leaves no padding.
        step = math.lcm(alignment, _MALLOC_ALIGNMENT)
        base = _malloc(size + step + SLACK) if size < 1 << 62 else 0
        if not base:
            raise Halt(Status.RESOURCE_LIMIT, f"an allocation of {size:,} bytes was too large for this machine")
        start = base + -base % step
        if start != base:
            self._bases[start] = base
        ctypes.memset(start, self._fill, size)
        buffer = self.live[start] = Buffer(BufferKind.HEAP, start, size, site)
        self._ledger.add_with_interior(buffer)
        self.allocations += 1
        self.total_bytes += size
        self._live_bytes += size
        self.peak_bytes = max(self.peak_bytes, self._live_bytes)
        return start

    def allocate_zeros(self, count: int, size: int, site: int) -> int:
        start = self.allocate(count * size, 1, site)
        ctypes.memset(start, 0, count * size)
        return start

    def free(self, pointer: int, site: int) -> None:
        if buffer := self.live.pop(pointer, None):
            self._live_bytes -= buffer.size
            self.retire(buffer, site, buffer.size, self._release)
        elif pointer:
            self._free_unknown_pointer(pointer, site)

    def _release(self, start: int) -> None:
        _free(self._bases.pop(start, start))

    def reallocate(self, pointer: int, size: int, site: int) -> int:
        old = self.live.get(pointer)
        if pointer and not old and not self._ledger.find(pointer):
            return int(_realloc(pointer, size))
        start = self.allocate(size, 1, site)
        ctypes.memmove(start, pointer, min(size, old.size) if old else 0)
        self.free(pointer, site)
        return start

    def retire(self, buffer: Buffer, site: int, weight: int, release: Callable[[int], None]) -> None:
        """Mark a buffer as freed and quarantine it, counting `weight` bytes. `release` is called when it leaves."""
        buffer.freed = site
        self._ledger.revoke(buffer)
        self._quarantine.append((buffer, weight, release))
        self._quarantined_bytes += weight
        while len(self._quarantine) > 1 and (
            self._quarantined_bytes - weight > QUARANTINE_BYTES or len(self._quarantine) > QUARANTINE_COUNT
        ):
            self._release_oldest()

    def _release_oldest(self) -> None:
        buffer, weight, release = self._quarantine.popleft()
        self._quarantined_bytes -= weight
        self._ledger.remove(buffer)
        release(buffer.start)

    def drain(self) -> None:
        while self._quarantine:
            self._release_oldest()

    def _free_unknown_pointer(self, pointer: int, site: int) -> None:
        """Deal with a free of a pointer that is not the start of a live heap buffer of ours."""
        if pointer in (BORROWED, GLOBAL):
            what = "an argument, which belongs to the caller" if pointer == BORROWED else "a global"
            self._report.add("invalid-free", f"a free of {what}", site, None)
        elif not (buffer := self._ledger.find(pointer)):
            # The pointer is from an allocator that we do not watch, such as a user's library.
            _free(pointer)
        elif buffer.kind is BufferKind.HEAP and pointer == buffer.start:
            self._report.add("double-free", f"a second free of {described(buffer)}", site, buffer)
        else:
            inside = f"a pointer {pointer - buffer.start} bytes into " if pointer != buffer.start else ""
            self._report.add("invalid-free", f"a free of {inside}{described(buffer)}", site, buffer)
