"""One block of threads, which take turns until each has ended or waits for others."""

import ctypes
from collections import defaultdict
from typing import TYPE_CHECKING

from testbench.engine.gpu.kernels import warps
from testbench.engine.gpu.kernels.fibers import Fiber
from testbench.engine.gpu.kernels.protocol import WARP_SIZE, BlockWords, Request, Thread

if TYPE_CHECKING:
    from testbench.engine.gpu.kernels.launch import Launch

_OF_A_WARP = frozenset({Request.SYNC_WARP, Request.SHUFFLE, Request.REDUCE, Request.VOTE})
_ANSWERED_AT_ONCE = frozenset({Request.PRINT, Request.ACCESS, Request.DERIVE})


class ThreadBlock:
    def __init__(self, launch: "Launch", number: int) -> None:
        self._launch = launch
        self._fibers = launch.device.fibers
        self.number = number
        self.record = launch.block_record(number)
        self._has_started = False
        # The threads that have started and not ended, by their place in the block.
        self._live: dict[int, Fiber] = {}
        self._ready: list[Fiber] = []
        self._paused: list[Fiber] = []
        # How many of its threads the race check holds back.
        self._held = 0
        self._at_barrier: list[Fiber] = []
        # By warp, request, mode and mask, the lanes that wait for the rest of that mask.
        self._in_warps: defaultdict[tuple[int, int, int, int], dict[int, Fiber]] = defaultdict(dict)
        # Its shared memory, while another block has that.
        self.set_aside: list[bytes] | None = None

    def run(self) -> bool:
        """Run until all threads have ended, which gives True, or until some pause and no other can go on."""
        if not self._has_started:
            self._has_started = True
            self._start_threads()
        self._ready, self._paused = self._paused + self._ready, []
        while True:
            ready, self._ready = self._ready, []
            for fiber in ready:
                self._advance(fiber)
            self._release_warps()
            self._release_barrier()
            if not self._ready:
                break
        if self._live and not (self._paused or self._held):
            self._report_deadlock()
        return not self._live

    def wake(self, fibers: list[Fiber]) -> None:
        """Let threads that were held go on in the next run."""
        self._held -= len(fibers)
        self._ready += fibers

    def abandon(self) -> None:
        for fiber in self._live.values():
            self._fibers.give_back(fiber, is_done=False)
        self._live.clear()

    def _start_threads(self) -> None:
        """Run each thread until it first waits. One that never does hands its fiber straight on to the next."""
        record, first = ctypes.addressof(self.record), self._launch.who(self.number, 0)
        for number, registers in enumerate(self._launch.thread_registers):
            fiber = self._live[number] = self._fibers.take()
            fiber.number, words = number, fiber.words
            words[Thread.X : Thread.WHO] = registers
            words[Thread.BLOCK], words[Thread.WHO] = record, first + number
            self._advance(fiber)

    def _advance(self, fiber: Fiber) -> None:
        while True:
            request = self._fibers.resume(fiber)
            if request in _ANSWERED_AT_ONCE:
                self._launch.answer(request, fiber)
            elif request != Request.ATOMIC or self._launch.holds(self, fiber):
                break
        if request == Request.DONE:
            self._fibers.give_back(self._live.pop(fiber.number), is_done=True)
        elif request == Request.BARRIER:
            self._at_barrier.append(fiber)
        elif request in _OF_A_WARP:
            self._join_warp(request, fiber)
        elif request == Request.ATOMIC:
            self._held += 1
        elif request == Request.PAUSE:
            self._paused.append(fiber)
            self._launch.turns.count_pause()
            self._launch.digest_a_full_log()
        else:
            self._launch.fail(request, self.number, fiber)
            self._fibers.give_back(self._live.pop(fiber.number), is_done=False)

    def _join_warp(self, request: int, fiber: Fiber) -> None:
        (warp, lane), mask = divmod(fiber.number, WARP_SIZE), fiber.words[Thread.ARGUMENTS]
        if not mask >> lane & 1:
            complaint = f"runs an operation of its warp whose mask, {mask:#010x}, leaves it out"
            raise self._launch.divergence(self.number, fiber, complaint)
        self._in_warps[warp, request, fiber.words[Thread.MODE], mask][lane] = fiber

    def _release_warps(self) -> None:
        """Finish each operation of a warp that every lane in its mask has reached, but for those that have ended."""
        for key, lanes in list(self._in_warps.items()):
            warp, request, mode, mask = key
            absent = (lane for lane in range(WARP_SIZE) if mask >> lane & 1 and lane not in lanes)
            if len(lanes) < mask.bit_count() and any(warp * WARP_SIZE + lane in self._live for lane in absent):
                continue
            del self._in_warps[key]
            operands = {lane: one.words[Thread.ARGUMENTS + 1 : Thread.ANSWER].tolist() for lane, one in lanes.items()}
            for lane, answer in warps.answers(request, mode, operands, self._launch.undefined_bits).items():
                lanes[lane].words[Thread.ANSWER] = answer
            self._ready += (lanes[lane] for lane in sorted(lanes))
            if races := self._launch.races:
                races.threads_meet([fiber.words[Thread.WHO] for fiber in lanes.values()])

    def _release_barrier(self) -> None:
        waiting = self._at_barrier
        if not waiting or len(waiting) < len(self._live):
            return
        launch = self._launch
        waiting.sort(key=lambda fiber: fiber.number)
        if not launch.failures:
            site = waiting[0].words[Thread.SITE]
            if other := next((fiber for fiber in waiting if fiber.words[Thread.SITE] != site), None):
                raise launch.divergence(self.number, waiting[0], "waits at a barrier", other, "at another")
            # A device lets the rest go on when a thread has ended, but MLIR's gpu.barrier needs all or none.
            if launch.races and len(waiting) < len(launch.thread_registers):
                ended = next(number for number in range(len(waiting) + 1) if number not in self._live)
                complaint = f"waits at a barrier that thread {launch.thread_place(ended)} ended without reaching"
                raise launch.divergence(self.number, waiting[0], complaint)
        self._ready, self._at_barrier = waiting, []
        if launch.races:
            self.record[BlockWords.PHASE] = launch.races.pass_barrier(waiting[0].words[Thread.WHO])

    def _report_deadlock(self) -> None:
        """Raise the finding for lanes of one warp that wait for different things."""
        (warp, _, _, mask), lanes = next(iter(self._in_warps.items()))
        in_mask = (warp * WARP_SIZE + lane for lane in range(WARP_SIZE) if mask >> lane & 1 and lane not in lanes)
        other = next(self._live[number] for number in in_mask if number in self._live)
        raise self._launch.divergence(self.number, lanes[min(lanes)], "waits for its warp", other, "for something else")
