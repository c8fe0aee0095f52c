"""Making a worker leave evidence when it dies: its buffered output, `errno` and a native stack."""

import ctypes

from testbench.engine import native
from testbench.engine.native import libc

_FULLY_BUFFERED, _UNBUFFERED = 0, 2
_ERRNO_LABEL = ctypes.c_char_p(b"testbench-errno")


def leave_evidence() -> None:
    add_handler = native.symbol("_ZN4llvm3sys16AddSignalHandlerEPFvPvES1_")
    print_stack = native.symbol("_ZN4llvm3sys28PrintStackTraceOnErrorSignalENS_9StringRefEb")
    stdout = ctypes.c_void_p.in_dll(libc, "stdout")
    if not (add_handler and print_stack):
        libc.setvbuf(stdout, None, _UNBUFFERED, 0)
        return
    libc.setvbuf(stdout, None, _FULLY_BUFFERED, 1 << 16)
    # C functions, because no Python code can run in a signal handler while compiled code holds the thread.
    add_handler(libc.perror, _ERRNO_LABEL)
    # The signal may come while printf is taking the stream's lock, and fflush would then wait for ever.
    add_handler(libc.fflush_unlocked, stdout)
    print_stack(native.string_ref(b"testbench"), False)


def skip_destructors_on_exit() -> None:
    """Make `exit(n)` flush and end with n. The bindings' destructors would abort, and hide the exit."""
    libc.on_exit(libc._exit, None)
    libc["__cxa_atexit"](libc.fflush, None, None)
