"""What a kernel's code and the scheduler share: three records of 64-bit words, and the requests that pass in them."""

from enum import IntEnum, auto

# The names of the helpers that kernels call start with this, after the testbench's own prefix.
SIDE = "device."
WARP_SIZE = 32


class Request(IntEnum):
    """Why a thread has stopped. Each comes with a site and up to four words, and gets one word back."""

    DONE = 0
    # It may be waiting for another thread, or the log of accesses is full.
    PAUSE = auto()
    # It is about to run an atomic that may order threads. Only the race check asks for this.
    ATOMIC = auto()
    BARRIER = auto()
    # These are for the lanes in a mask, which is their first word.
    SYNC_WARP = auto()
    SHUFFLE = auto()
    REDUCE = auto()
    VOTE = auto()
    # The scheduler answers these at once.
    PRINT = auto()
    ACCESS = auto()
    DERIVE = auto()
    # The thread never goes on after these.
    FAIL = auto()
    TRAP = auto()
    MISALIGNED = auto()


class DeviceWords:
    """The words of the record of which there is one. All but the first are for the race check."""

    THREAD, STACKS, STACKS_BYTES, LOG_SETTLED, LOG_NEXT, LOG_END, WORDS = range(7)


class Thread:
    """The words of a thread's record. Its saved registers follow at CONTEXT."""

    REQUEST, SITE, MODE, ARGUMENTS = range(4)
    ANSWER, BLOCK, X, Y, Z, LANE, WARP, WHO, POLLS = range(ARGUMENTS + 4, ARGUMENTS + 13)
    CONTEXT = 16


class BlockWords:
    """The words of a block's record. Each of SIZE, PLACE and GRID has an x, a y and a z."""

    ENTRY, SLOTS, DYNAMIC_SHARED, PHASE, WARP_SIZE, SIZE = range(6)
    PLACE, GRID, WORDS = SIZE + 3, SIZE + 6, SIZE + 9


class Logged:
    """The words of one access in the log. A longer access is logged in pieces of eight bytes."""

    ADDRESS, SIZE, SITE, WHO, PHASE, VALUE, WORDS = range(7)
