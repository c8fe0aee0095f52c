"""The log of accesses that kernels write, and the search for a race in it.

Two accesses are in a race unless something orders them, whichever of them ran first.
"""

import bisect
import heapq
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from testbench.engine.gpu.kernels.kernel import MOST_THREADS
from testbench.engine.gpu.kernels.protocol import DeviceWords, Logged
from testbench.engine.gpu.races import accesses
from testbench.engine.gpu.races.accesses import ADDRESS, NONE, PHASE, SITE, TIME, VALUE, WHO
from testbench.engine.gpu.races.order import Access, Atomic, Barrier, Event, Meeting, Place, Race, first_race
from testbench.engine.gpu.races.traits import Trait
from testbench.engine.gpu.races.turns import Stake
from testbench.engine.gpu.streams import Touch
from testbench.engine.sanitize.editor import is_write
from testbench.engine.sanitize.ledger import Buffer
from testbench.values.types import Array

_LOG_ROWS = 1 << 20
# The log is digested at the end of a block once it has this many rows, which still fit the processor's cache.
_ROWS_TO_DIGEST = 1 << 15
# A thread's stake is counted in this many of the latest accesses.
_ROWS_AT_STAKE = 64
_ROW_BYTES = 8 * Logged.WORDS


@dataclass
class Watched:
    """What is kept of one launch."""

    # Each of these has the starts and the ends of some buffers, in order.
    shared: Array
    read_only: Array
    # The accesses to shared memory since each block's last barrier, and all those to global memory.
    in_shared: Array = field(default_factory=lambda: NONE)
    in_global: list[Array] = field(default_factory=list)
    rows_in_global: int = 0
    rows_to_compact: int = _LOG_ROWS
    is_over: bool = False
    # One race often brings a million more, so the search ends at the first.
    has_race: bool = False


class RaceCheck:
    def __init__(self, device: Any) -> None:
        """`device` is the record through which kernels find the log."""
        self._device = device
        self._log = np.empty((_LOG_ROWS, Logged.WORDS), np.uint64)
        self._start = self._log.ctypes.data
        self._traits: Array = np.zeros(0, np.uint8)
        self._has_acquires = False
        self._digested = 0
        self._phases = itertools.count(1)
        # By block that is under way, the number of its stretch between two barriers.
        self._phase_of: dict[int, int] = {}
        self._meetings: list[Barrier | Meeting] = []
        self._atomics: list[Atomic] = []
        self.forget()

    def describe_sites(self, traits: Mapping[int, Trait], count: int) -> None:
        self._traits = np.zeros(count, np.uint8)
        self._traits[list(traits)] = list(traits.values())
        self._has_acquires = any(one & Trait.ACQUIRES for one in traits.values())

    def forget(self) -> None:
        self._meetings, self._atomics, self._phase_of = [], [], {}
        self._empty_the_log()

    def _empty_the_log(self) -> None:
        self._device[DeviceWords.LOG_SETTLED] = self._device[DeviceWords.LOG_NEXT] = self._start
        self._device[DeviceWords.LOG_END] = self._start + self._log.nbytes

    @property
    def _rows(self) -> int:
        return int(self._device[DeviceWords.LOG_NEXT] - self._start) // _ROW_BYTES

    @property
    def is_full(self) -> bool:
        return self._rows == _LOG_ROWS

    def watch(self, shared: Sequence[Buffer | Touch], read_only: Sequence[Buffer | Touch]) -> Watched:
        return Watched(_bounds(shared), _bounds(read_only))

    def start_block(self, who: int) -> int:
        """Returns the phase that the block of this thread is now in, as `pass_barrier` does."""
        phase = self._phase_of[who // MOST_THREADS] = next(self._phases)
        return phase

    def pass_barrier(self, who: int) -> int:
        self._meetings.append(Barrier(self._digested + self._rows, who // MOST_THREADS))
        return self.start_block(who)

    def threads_meet(self, threads: Sequence[int]) -> None:
        self._meetings.append(Meeting(self._digested + self._rows, threads))

    def stake_of(self, who: int, site: int) -> Stake:
        """What the thread that has just stopped before the atomic at `site` has done since it last released."""
        are_writes = []
        for thread, earlier in self._log[max(0, self._rows - _ROWS_AT_STAKE) : self._rows, [WHO, SITE]][::-1].tolist():
            traits = int(self._traits[earlier])
            if thread != who or traits & Trait.RELEASES:
                break
            if not traits & Trait.ATOMIC:
                are_writes.append(is_write(earlier))
        return Stake(not self._traits[site] & Trait.ACQUIRES, are_writes.count(True), are_writes.count(False))

    def end_block(self, launch: Watched, who: int) -> Race | None:
        del self._phase_of[who // MOST_THREADS]
        return self.digest(launch) if self._rows >= _ROWS_TO_DIGEST else None

    def digest(self, launch: Watched) -> Race | None:
        """Empty the log, which holds only this launch's accesses, and look for a race in shared memory."""
        log, first = self._log[: self._rows], self._digested
        self._digested += len(log)
        self._empty_the_log()
        if launch.has_race:
            return None

        def rows(wanted: Array) -> Array:
            places = np.flatnonzero(wanted)
            return np.column_stack([log[places], (places + first).astype(np.uint64)])

        is_shared = _is_within(log[:, ADDRESS], launch.shared)
        if self._has_acquires:
            self._note_atomics(rows(self._traits[log[:, SITE]] & (Trait.ACQUIRES | Trait.RELEASES)), launch)
        in_shared = np.concatenate([launch.in_shared, rows(is_shared)])
        open_ = in_shared[np.isin(in_shared[:, PHASE], list(self._phase_of.values()))] if self._phase_of else NONE
        launch.in_shared = accesses.without_repeats(open_) if len(open_) >= _LOG_ROWS else open_
        launch.in_global.append(rows(~is_shared & ~_is_within(log[:, ADDRESS], launch.read_only)))
        launch.rows_in_global += len(launch.in_global[-1])
        return self._search(launch, in_shared, is_shared=True) or self._compact(launch)

    def _note_atomics(self, rows: Array, launch: Watched) -> None:
        are_shared = _is_within(rows[:, ADDRESS], launch.shared).tolist()
        for (time, who, address, site), is_shared in zip(
            rows[:, [TIME, WHO, ADDRESS, SITE]].tolist(), are_shared, strict=True
        ):
            self._atomics.append(Atomic(time, who, int(self._traits[site]), _place(address, who, is_shared)))

    def _compact(self, launch: Watched) -> Race | None:
        """Keep a long kernel's memory in bounds. It is searched first, so that a race shows even if it never ends."""
        if launch.rows_in_global < launch.rows_to_compact:
            return None
        rows = np.concatenate(launch.in_global)
        launch.in_global = [accesses.without_repeats(rows)]
        launch.rows_in_global = len(launch.in_global[0])
        launch.rows_to_compact = 2 * launch.rows_in_global + _LOG_ROWS
        return self._search(launch, rows, is_shared=False)

    def end_launch(self, launch: Watched, rivals: Iterable[Watched], *, is_alone: bool) -> Race | None:
        """Look for a race in global memory, within the launch or with one that ran beside it."""
        launch.is_over = True
        race = self._search(launch, np.concatenate([NONE, *launch.in_global]), is_shared=False)
        for rival in rivals:
            if not rival.has_race:
                race = race or self._search(
                    launch, np.concatenate([*rival.in_global, *launch.in_global]), is_shared=False
                )
        if is_alone and not self._phase_of:
            self.forget()
        return race

    def _search(self, launch: Watched, rows: Array, *, is_shared: bool) -> Race | None:
        if launch.has_race or not len(rows):
            return None
        rows = accesses.suspects(accesses.in_cells(rows), self._traits, across_blocks=not is_shared)
        if not len(rows):
            return None
        rows = rows[np.argsort(rows[:, TIME], kind="stable")]
        suspects = (
            Access(time, who, site, value, int(self._traits[site]), _place(address, who, is_shared))
            for piece in np.array_split(rows, 1 + len(rows) // _ROWS_TO_DIGEST)
            for time, who, site, value, address in piece[:, [TIME, WHO, SITE, VALUE, ADDRESS]].tolist()
        )
        race = first_race(suspects, self._events_between(int(rows[0, TIME]), int(rows[-1, TIME])))
        launch.has_race = race is not None
        return race

    def _events_between(self, first: int, last: int) -> Iterable[Event]:
        def between(events: Sequence[Event]) -> Sequence[Event]:
            start, stop = (bisect.bisect_left(events, time, key=lambda one: one.time) for time in (first, last + 1))
            return events[start:stop]

        return heapq.merge(between(self._meetings), between(self._atomics), key=lambda event: event.time)


def _place(address: int, who: int, is_shared: bool) -> Place:
    return address, who // MOST_THREADS if is_shared else None


def _bounds(spans: Sequence[Buffer | Touch]) -> Array:
    return np.array(
        sorted(edge for start, size in {(one.start, one.size) for one in spans} for edge in (start, start + size)),
        np.uint64,
    )


def _is_within(addresses: Array, bounds: Array) -> Array:
    return (np.searchsorted(bounds, addresses, side="right") & 1).astype(bool)
