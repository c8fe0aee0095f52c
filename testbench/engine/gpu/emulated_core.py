"""The emulator's streams, events and memory."""

import ctypes
import itertools
import mmap
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from testbench.engine.context import has_body, symbol_name, top_level
from testbench.engine.gpu.backend import Backend
from testbench.engine.gpu.device_memory import DeviceMemory
from testbench.engine.gpu.streams import Streams, Touch, Work
from testbench.engine.native import libc
from testbench.engine.sanitize.checker import Checker
from testbench.engine.sanitize.editor import Editor, is_write
from testbench.engine.sanitize.ledger import BufferKind
from testbench.errors import Halt, Status, unsupported
from testbench.values.types import Array

_PROT_NONE, _READ_WRITE = 0, mmap.PROT_READ | mmap.PROT_WRITE
# How much freed memory keeps its pages for the next call.
_SPARE_BYTES, _SPARE_COUNT = 128 << 20, 64
# Handles are addresses that no buffer can have.
_FIRST_HANDLE = 1 << 60
_CHECKED_CALLS = ("malloc", "aligned_alloc", "free", "memrefCopy")
_COPY = "a copy"


def array_at(address: int, count: int, dtype: Any) -> Array:
    size = count * np.dtype(dtype).itemsize
    return np.frombuffer((ctypes.c_char * size).from_address(address), dtype) if size else np.empty(0, dtype)


def _address(pages: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(pages))


class EmulatedCore(Backend):
    def __init__(self, checker: Checker, memory: DeviceMemory) -> None:
        super().__init__()
        self._checker = checker
        # After a failed assertion, a device does no more work.
        self._has_failed = False
        self._memory = memory
        self._streams = Streams(checker.report, checker.sites.on_line, self._execute)
        self._handles = itertools.count(_FIRST_HANDLE, 8)
        self._objects: dict[int, Any] = {}
        # The device's own pages are unreadable except while its work runs.
        self._protected: dict[int, mmap.mmap] = {}
        self._switches_protection = True
        # The device's buffers that are yet to be filled with poison. Most are first overwritten whole, and never are.
        self._unfilled: set[int] = set()
        self._managed: dict[int, mmap.mmap] = {}
        self._freed: list[mmap.mmap] = []
        # The pages that the last call freed are reused. Faulting fresh ones in costs more than the copies into them.
        self._spare: list[mmap.mmap] = []

    def weave(self, editor: Editor) -> None:
        """Protect the device's pages only if the module calls a library. The checker sees every other access."""
        declared = (symbol_name(op) for op in top_level(editor.module) if op.name == "llvm.func" and not has_body(op))
        self._switches_protection = not all(name.startswith("mgpu") or name in _CHECKED_CALLS for name in declared)

    def _new_handle(self, thing: Any) -> int:
        handle = next(self._handles)
        self._objects[handle] = thing
        return handle

    def _object_of(self, handle: int) -> Any:
        if handle not in self._objects:
            message = "a use of a stream, event or library handle that was destroyed or never made"
            raise self._checker.report.fatal("use-after-free", message, self.site, None)
        return self._objects[handle]

    def _destroy(self, handle: int, _stream: int = 0) -> None:
        self._objects.pop(handle, None)

    def _enqueue(
        self, stream: int, what: str, touches: Sequence[Touch | None], run: Callable[[], object], launch: object = None
    ) -> None:
        self._require_kind(stream, "stream")
        real = [touch for touch in touches if touch]
        self._streams.enqueue(stream, Work(what, self.site, real, run, launch))
        if any(touch.on_host for touch in real):
            # From now on the host has to ask before it touches anything.
            self._checker.ledger.cache.clear()

    def _device_touch(self, address: int, size: int, *, writes: bool) -> Touch | None:
        """Check an access to memory that the device must be able to reach, and describe it. An empty one gives None."""
        buffer = self._memory.check(address, address, size, self.site + writes)
        return Touch(address, size, writes, on_host=buffer.kind is not BufferKind.DEVICE) if buffer else None

    def _host_or_device_touch(self, address: int, size: int, *, writes: bool) -> Touch | None:
        """Check one end of a copy, which may be on the host or the device, and describe it. An empty one gives None."""
        if self._memory.is_device(address):
            return self._device_touch(address, size, writes=writes)
        if size and (buffer := self._checker.ledger.find(address)):
            self._checker.judge(buffer, address, size, self.site + writes)
        return Touch(address, size, writes, on_host=True) if size else None

    def _execute(self, batch: Sequence[Work]) -> None:
        """Run work that has been waited for, with the device's pages accessible for just that long."""
        if not batch:
            return
        site = self.site
        self._protect_all(_READ_WRITE)
        for work in batch:
            self._give_a_turn(work)
            while not (work.is_done or self._has_failed):
                # The kernel may be waiting for one on another stream.
                for other in self._streams.could_run(batch):
                    self._give_a_turn(other)
        self._protect_all(_PROT_NONE)
        self.site = site

    def _give_a_turn(self, work: Work) -> None:
        if work.is_done or self._has_failed:
            return
        self.site = work.site
        for touch in (touch for touch in work.touches if touch.on_host):
            if (buffer := self._checker.ledger.find(touch.start)) and buffer.freed is not None:
                message = (
                    f"host memory is freed before {work.what}{self._checker.sites.on_line(work.site)} was waited for"
                )
                raise self._checker.report.fatal("missing-wait", message, buffer.freed, buffer)
        if work.what != _COPY:
            self._fill(list(self._unfilled))
        work.take_a_turn()

    def _fill(self, addresses: Iterable[int]) -> None:
        """Poison those of these buffers that are still fresh, so that no zeros or old results can be relied on."""
        for address in self._unfilled.intersection(addresses):
            self._unfilled.remove(address)
            ctypes.memset(address, self._checker.fill, len(self._protected[address]))

    def _protect(self, pages: mmap.mmap, protection: int) -> None:
        if self._switches_protection:
            libc.mprotect(ctypes.c_void_p(_address(pages)), ctypes.c_size_t(len(pages)), protection)

    def _protect_all(self, protection: int) -> None:
        for pages in self._protected.values():
            self._protect(pages, protection)

    def before_host_access(self, address: int, size: int, site: int) -> bool:
        buffer = self._checker.ledger.find(address)
        self._streams.check_host(Touch(address, size, is_write(site), on_host=True), site, buffer)
        return not any(touch.on_host for work in self._streams.pending for touch in work.touches)

    def finish(self) -> None:
        self._streams.check_return()
        self._checker.guard.run(self._streams.wait_for_all)

    def abandon(self) -> None:
        self._streams.pending.clear()
        self._streams.clocks.clear()
        self._spare, self._freed = self._freed, []
        self._protect_all(_PROT_NONE)

    def stream_create(self) -> int:
        return self._new_handle("stream")

    def event_create(self) -> int:
        return self._new_handle("event")

    stream_destroy = event_destroy = _destroy

    def _require_kind(self, handle: int, kind: str) -> None:
        """Raise Halt unless the handle is a live stream or event, as `kind` says. Null is the default stream."""
        if (handle or kind != "stream") and self._object_of(handle) != kind:
            raise Halt(
                Status.CRASH, f"CUDA refuses a handle{self._checker.sites.on_line(self.site)}, which is no {kind}"
            )

    def stream_synchronize(self, stream: int) -> None:
        self._require_kind(stream, "stream")
        self._streams.wait(stream)

    def event_synchronize(self, event: int) -> None:
        self._require_kind(event, "event")
        self._streams.wait(event)

    def stream_wait_event(self, stream: int, event: int) -> None:
        self._require_kind(stream, "stream")
        self._require_kind(event, "event")
        self._streams.follow(stream, event)

    def event_record(self, event: int, stream: int) -> None:
        self._require_kind(stream, "stream")
        self._require_kind(event, "event")
        self._streams.follow(event, stream)

    def set_default_device(self, device: int) -> None:
        if device:
            raise unsupported(f"the emulator has one device, and the module asks for device {device}")

    def mem_alloc(self, size: int, _stream: int, host_shared: int) -> int:
        if not size:
            return 0
        pages = self._spare_or_new_pages(size)
        self._protect(pages, _READ_WRITE if host_shared else _PROT_NONE)
        if host_shared:
            self._managed[_address(pages)] = pages
            ctypes.memset(_address(pages), self._checker.fill, size)
        else:
            self._protected[_address(pages)] = pages
            self._unfilled.add(_address(pages))
        return _address(pages)

    def _spare_or_new_pages(self, size: int) -> mmap.mmap:
        for index, pages in enumerate(self._spare):
            if len(pages) == size:
                return self._spare.pop(index)
        try:
            return mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
        except (OSError, OverflowError):
            raise Halt(Status.RESOURCE_LIMIT, f"a device allocation of {size:,} bytes was too large") from None

    def mem_free(self, address: int, _stream: int) -> None:
        # cuMemFree waits for the device, and upstream's code relies on that.
        self._streams.wait_for_all()
        pages = self._protected.pop(address, None) or self._managed.pop(address)
        self._unfilled.discard(address)
        # The addresses stay taken until the call ends, so that a stale pointer still names this buffer.
        if sum(map(len, self._freed[-_SPARE_COUNT:])) > _SPARE_BYTES or len(self._freed) > _SPARE_COUNT:
            pages.madvise(mmap.MADV_DONTNEED)
        self._freed.append(pages)

    def memcpy(self, target: int, source: int, size: int, stream: int) -> None:
        touches = [
            self._host_or_device_touch(source, size, writes=False),
            self._host_or_device_touch(target, size, writes=True),
        ]

        def run() -> None:
            ends = [self._memory.ledger.find(end) for end in (source, target)]
            if ends[1] and ends[1] is not ends[0] and size == ends[1].size:
                self._unfilled.discard(target)
            self._fill(buffer.start for buffer in ends if buffer)
            libc.memmove(*map(ctypes.c_size_t, (target, source, size)))

        self._enqueue(stream, _COPY, touches, run)

    def _memset(self, target: int, value: int, count: int, stream: int, dtype: Any) -> None:
        touch = self._device_touch(target, count * np.dtype(dtype).itemsize, writes=True)
        self._enqueue(stream, "a memset", [touch], lambda: array_at(target, count, dtype).fill(value))

    def memset16(self, target: int, value: int, count: int, stream: int) -> None:
        self._memset(target, value, count, stream, np.uint16)

    def memset32(self, target: int, value: int, count: int, stream: int) -> None:
        self._memset(target, value, count, stream, np.uint32)

    def _do_nothing(self, *_: int) -> None:
        """Do nothing, since the wrapper layer keeps the registrations and the libraries need no environment."""

    mem_host_register_mem_ref = mem_host_unregister_mem_ref = _do_nothing
    create_sparse_env = destroy_sparse_env = create_sparse_lt_env = destroy_sparse_lt_env = _do_nothing
