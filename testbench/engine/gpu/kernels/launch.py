"""One launch of a kernel: its blocks, their shared memory, and what its threads ask for."""

import array
import ctypes
import itertools
import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from testbench.engine.gpu.device_memory import DeviceMemory
from testbench.engine.gpu.kernels.block import ThreadBlock
from testbench.engine.gpu.kernels.fibers import Fiber, Fibers
from testbench.engine.gpu.kernels.kernel import MOST_THREADS
from testbench.engine.gpu.kernels.printing import device_printf
from testbench.engine.gpu.kernels.protocol import WARP_SIZE, BlockWords, Request, Thread
from testbench.engine.gpu.races.check import RaceCheck, Watched
from testbench.engine.gpu.races.order import Race
from testbench.engine.gpu.races.turns import Turns
from testbench.engine.gpu.streams import Touch
from testbench.engine.sanitize.checker import Checker
from testbench.engine.sanitize.editor import is_write
from testbench.engine.sanitize.ledger import Buffer, BufferKind
from testbench.engine.sanitize.report import described
from testbench.errors import Halt, Status

_DYNAMIC_SHARED_ALIGNMENT = 1024


@dataclass
class Device:
    """What all launches share."""

    checker: Checker
    memory: DeviceMemory
    fibers: Fibers
    races: RaceCheck | None
    # The blocks of all launches are numbered in one sequence, so that a number names a thread for the race check.
    blocks_launched: int = 0
    # The block whose contents the globals in shared memory hold, with its launch.
    owner: "tuple[Launch, ThreadBlock] | None" = None


@dataclass(eq=False)
class Launch:
    device: Device
    site: int
    grid: Sequence[int]
    size: Sequence[int]
    # The address of the function that enters the kernel, and the slots from which that takes the arguments.
    entry: int
    slots: "ctypes.Array[ctypes.c_char]"
    static_shared: Sequence[Buffer]
    dynamic_bytes: int
    touches: Sequence[Touch]
    # The launches that use its memory and have no order with it.
    rivals: list["Launch"] = field(default_factory=list)
    # What a device prints for each thread whose assertion fails.
    failures: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._first_block = self.device.blocks_launched
        self.device.blocks_launched += math.prod(self.grid)
        self.races = self.device.races
        self.undefined_bits = int.from_bytes([self.device.checker.fill] * 4)
        places = itertools.product(*map(range, reversed(self.size)))
        self.thread_registers = [
            array.array("Q", [x, y, z, number % WARP_SIZE, number // WARP_SIZE])
            for number, (z, y, x) in enumerate(places)
        ]
        self._dynamic_pages = ctypes.create_string_buffer(self.dynamic_bytes + 2 * _DYNAMIC_SHARED_ALIGNMENT)
        start = ctypes.addressof(self._dynamic_pages)
        self._dynamic = Buffer(
            BufferKind.SHARED, start + -start % _DYNAMIC_SHARED_ALIGNMENT, self.dynamic_bytes, self.site
        )
        self._shared = [*self.static_shared, self._dynamic]
        self._watched: Watched | None = None
        self.turns: Turns[tuple[ThreadBlock, Fiber]] = Turns()

    def run(self) -> Iterator[None]:
        """Run the blocks one after another. If one pauses, it may be waiting, so others start beside it.

        This yields each time that a block has paused, for the sake of kernels on other streams.
        """
        self.device.memory.ledger.add_with_interior(self._dynamic)
        self._watched = self.races.watch(self._shared, self._read_only()) if self.races else None
        unstarted, started = iter(range(math.prod(self.grid))), deque[ThreadBlock]()
        try:
            while True:
                can_start = self.device.fibers.available >= len(self.thread_registers) + (
                    MOST_THREADS if started else 0
                )
                if can_start and not self.turns.is_crowded and (number := next(unstarted, None)) is not None:
                    started.append(ThreadBlock(self, number))
                    if self._has_ended(started[-1]):
                        started.pop()
                        if not started:
                            continue
                elif can_start and not started:
                    break
                else:
                    self._let_go(started)
                while started and self._has_ended(started[0]):
                    started.popleft()
                started.rotate(-1)
                self._check_for_races()
                yield
            self._check_for_races(is_over=True)
        finally:
            for block in started:
                block.abandon()
            self.device.memory.ledger.remove(self._dynamic)

    def holds(self, block: ThreadBlock, fiber: Fiber) -> bool:
        """Hold back a thread that is about to run an atomic, if the race check still wants that."""
        site = fiber.words[Thread.SITE]
        if not self.races or site in self.turns.sites_given_up:
            return False
        self.turns.hold((block, fiber), site, self.races.stake_of(fiber.words[Thread.WHO], site))
        return True

    def _let_go(self, started: deque[ThreadBlock]) -> None:
        for block, threads in itertools.groupby(self.turns.let_go(), key=lambda held: held[0]):
            block.wake([fiber for _, fiber in threads])
            if self._has_ended(block):
                started.remove(block)

    def _has_ended(self, block: ThreadBlock) -> bool:
        """Give a block the shared memory, and run it as far as it goes."""
        owner = self.device.owner
        if owner is None or owner[1] is not block:
            if owner:
                owner[1].set_aside = [ctypes.string_at(one.start, one.size) for one in owner[0]._shared]
            for number, buffer in enumerate(self._shared):
                if block.set_aside:
                    ctypes.memmove(buffer.start, block.set_aside[number], buffer.size)
                else:
                    ctypes.memset(buffer.start, self.device.checker.fill, buffer.size)
        has_ended = block.run()
        self.device.owner = None if has_ended else (self, block)
        if has_ended and self.races and self._watched:
            self._report(self.races.end_block(self._watched, self.who(block.number, 0)))
        return has_ended

    def who(self, block: int, thread: int) -> int:
        return (self._first_block + block) * MOST_THREADS + thread

    def block_record(self, number: int) -> "ctypes.Array[ctypes.c_uint64]":
        phase = self.races.start_block(self.who(number, 0)) if self.races else 0
        words = [self.entry, ctypes.addressof(self.slots), self._dynamic.start, phase, WARP_SIZE]
        return (ctypes.c_uint64 * BlockWords.WORDS)(*words, *self.size, *_place(number, self.grid), *self.grid)

    def answer(self, request: int, fiber: Fiber) -> None:
        first, second, third, _ = fiber.words[Thread.ARGUMENTS : Thread.ANSWER]
        memory, site = self.device.memory, self._located(fiber.words[Thread.SITE])
        if request == Request.PRINT:
            arguments = ctypes.string_at(second, third - second) if third > second else b""
            device_printf(ctypes.string_at(first), arguments, lambda address: self._string_at(address, site))
        elif request == Request.DERIVE:
            memory.ledger.derive(first, second, may_cache=True)
        elif (buffer := memory.check(first, second, third, site)) and buffer.kind is not BufferKind.STACK:
            memory.ledger.admit(buffer, first)

    def _string_at(self, address: int, site: int) -> bytes:
        buffer = self.device.memory.check(address, address, 1, site)
        assert buffer is not None
        return ctypes.string_at(address, buffer.end - address).partition(b"\0")[0]

    def fail(self, request: int, block: int, fiber: Fiber) -> None:
        if request == Request.TRAP:
            raise Halt(Status.CRASH, f"{self._thread_name(self.who(block, fiber.number))} runs into a trap")
        if request == Request.MISALIGNED:
            raise self._misaligned(block, fiber)
        message, file, line, function = fiber.words[Thread.ARGUMENTS : Thread.ANSWER]
        said, where, within = (ctypes.string_at(text).decode(errors="replace") for text in (message, file, function))
        thread = f"block: {_text(_place(block, self.grid))}, thread: {self.thread_place(fiber.number)}"
        self.failures.append(f"{where}:{line}: {within}: {thread} Assertion `{said}` failed.")

    def _misaligned(self, block: int, fiber: Fiber) -> Halt:
        address, alignment, _, _ = fiber.words[Thread.ARGUMENTS : Thread.ANSWER]
        site, thread = self._located(fiber.words[Thread.SITE]), self._thread_name(self.who(block, fiber.number))
        action = "writes" if is_write(site) else "reads"
        message = f"{thread} {action} at an address that is {address % alignment} past a multiple of {alignment}"
        return self.device.checker.report.fatal("misaligned", message, site, self.device.memory.ledger.find(address))

    def divergence(
        self, block: int, fiber: Fiber, action: str, other: Fiber | None = None, its_place: str = ""
    ) -> Halt:
        """Report a thread that waits for others in vain. `other` is one of those, which waits at `its_place`."""
        site, on_line = self._located(fiber.words[Thread.SITE]), self.device.checker.sites.on_line
        message = f"{self._thread_name(self.who(block, fiber.number))}{on_line(site)} {action}"
        other_site = self._located(other.words[Thread.SITE]) if other else 0
        if other:
            message += f", and thread {self.thread_place(other.number)}{on_line(other_site)} {its_place}"
        self.device.checker.report.add("divergent-barrier", message, site, None, other=other_site)
        return Halt(Status.MEMORY_ERROR, message)

    def digest_a_full_log(self) -> None:
        if self.races and self._watched and self.races.is_full:
            self._report(self.races.digest(self._watched))

    def _check_for_races(self, *, is_over: bool = False) -> None:
        if not (self.races and self._watched):
            return
        self._report(self.races.digest(self._watched))
        if is_over:
            others = [rival._watched for rival in self.rivals if rival._watched and rival._watched.is_over]
            self._report(self.races.end_launch(self._watched, others, is_alone=not self.rivals))

    def _read_only(self) -> list[Touch]:
        """The buffers that neither this kernel nor one beside it may write, in which there can be no race."""
        written = {touch.start for launch in (self, *self.rivals) for touch in launch.touches if touch.writes}
        return [touch for touch in self.touches if touch.start not in written]

    def _report(self, race: Race | None) -> None:
        if race is None:
            return
        phrases, sites, on_line = [], [], self.device.checker.sites.on_line
        for access in (race.later, race.earlier):
            launch = next(one for one in (self, *self.rivals) if one._has(access.who))
            sites.append(site := launch._located(access.site))
            action = f"{'an atomic' if access.is_atomic else 'a'} {'write' if is_write(site) else 'read'}"
            kernel = "" if launch is self else ", in a kernel on another stream"
            phrases.append(f"{action}{on_line(site)} by {launch._thread_name(access.who)}{kernel}")
        buffer = self.device.memory.ledger.find(race.address)
        where = f", at offset {race.address - buffer.start} of {described(buffer)}" if buffer else ""
        message = f"nothing orders {phrases[0]} and {phrases[1]}{where}"
        self.device.checker.report.add("data-race", message, sites[0], buffer, other=sites[1])

    def _has(self, who: int) -> bool:
        return 0 <= who // MOST_THREADS - self._first_block < math.prod(self.grid)

    def _thread_name(self, who: int) -> str:
        block, thread = divmod(who, MOST_THREADS)
        return f"thread {self.thread_place(thread)} of block {_text(_place(block - self._first_block, self.grid))}"

    def thread_place(self, number: int) -> str:
        return _text(_place(number, self.size))

    def _located(self, site: int) -> int:
        """The site if it has a line, and else the launch's. Some pipelines strip the locations from kernels."""
        return site if self.device.checker.sites.line(site) else self.site + is_write(site)


def _place(number: int, sizes: Sequence[int]) -> tuple[int, int, int]:
    return number % sizes[0], number // sizes[0] % sizes[1], number // (sizes[0] * sizes[1])


def _text(place: Sequence[int]) -> str:
    return f"[{','.join(map(str, place))}]"
