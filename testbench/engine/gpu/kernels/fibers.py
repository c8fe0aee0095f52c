"""A stack and a set of registers for each GPU thread that is under way, all on the scheduler's own thread."""

import ctypes
import mmap

from testbench.engine.gpu.kernels.protocol import DeviceWords, Thread
from testbench.engine.native import libc

# Threads beyond this many start only once others have ended, as on a device that is full.
MOST_FIBERS = 8192
# CUDA gives a thread at most 512 KB of local memory. The rest is for unoptimised frames.
_FIBER_BYTES = 640 << 10
# This holds a thread's record and a ucontext_t of any processor.
_RECORD_BYTES = 8192
_NO_RESERVE = 0x4000
# The words of a ucontext_t that give its stack.
_STACK_START, _STACK_SIZE = 2, 4

_swap = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_size_t, ctypes.c_size_t)(("swapcontext", libc))


class Fiber:
    __slots__ = ("address", "context", "number", "start", "words")

    def __init__(self, start: int) -> None:
        self.start = start
        self.address = start + _FIBER_BYTES - _RECORD_BYTES
        self.context = self.address + 8 * Thread.CONTEXT
        self.words = memoryview((ctypes.c_char * _RECORD_BYTES).from_address(self.address)).cast("B").cast("Q")
        # The place in its block of the thread that it runs.
        self.number = 0


class Fibers:
    def __init__(self) -> None:
        self._pages = mmap.mmap(-1, MOST_FIBERS * _FIBER_BYTES, flags=mmap.MAP_PRIVATE | _NO_RESERVE)
        self._start = ctypes.addressof(ctypes.c_char.from_buffer(self._pages))
        self._scheduler = ctypes.create_string_buffer(_RECORD_BYTES)
        self.scheduler = ctypes.addressof(self._scheduler)
        self.device = (ctypes.c_uint64 * DeviceWords.WORDS)()
        self.device[DeviceWords.STACKS], self.device[DeviceWords.STACKS_BYTES] = self._start, len(self._pages)
        self._made = 0
        self._idle: list[Fiber] = []
        # The address of the function that every fiber runs, which is known only once the code is compiled.
        self.thread_main = 0

    @property
    def available(self) -> int:
        """How many more threads can be under way."""
        return MOST_FIBERS - self._made + len(self._idle)

    def take(self) -> Fiber:
        if self._idle:
            return self._idle.pop()
        fiber = Fiber(self._start + self._made * _FIBER_BYTES)
        self._made += 1
        # A stack that overflows then faults, and spoils no other.
        libc.mprotect(ctypes.c_void_p(fiber.start), ctypes.c_size_t(mmap.PAGESIZE), 0)
        self._rewind(fiber)
        return fiber

    def give_back(self, fiber: Fiber, *, is_done: bool) -> None:
        if not is_done:
            self._rewind(fiber)
        self._idle.append(fiber)

    def _rewind(self, fiber: Fiber) -> None:
        libc.getcontext(ctypes.c_void_p(fiber.context))
        fiber.words[Thread.CONTEXT + _STACK_START] = fiber.start
        fiber.words[Thread.CONTEXT + _STACK_SIZE] = _FIBER_BYTES - _RECORD_BYTES
        libc.makecontext(ctypes.c_void_p(fiber.context), ctypes.c_void_p(self.thread_main), 0)

    def resume(self, fiber: Fiber) -> int:
        """Run a fiber up to its next request, and return that."""
        self.device[DeviceWords.THREAD] = fiber.address
        _swap(self.scheduler, fiber.context)
        return fiber.words[Thread.REQUEST]
