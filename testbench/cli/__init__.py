"""The `testbench` command: parse, call, show. Each command imports what it needs when it runs."""

import errno
import gc
import os
import sys
import traceback
from typing import NoReturn

from testbench.cli.output import USAGE_EXIT_CODE, print_error
from testbench.errors import EXIT_CODES, Halt, Status, UsageError
from testbench.toolchain import TOOLCHAIN_VARIABLE

_COMMANDS_WITH_JOBS = ("run", "validate", "trace", "copies", "reduce", "replay", "sweep")


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = exit_code(sys.argv[1:] or ["--help"])
    # Python would otherwise search every object for garbage once more as it exits.
    gc.freeze()
    sys.exit(code)


def exit_code(arguments: list[str]) -> int:
    """Run a command, turn whatever it raises into a message, and return the code to exit with."""
    as_json = "--json" in arguments
    try:
        code = _dispatch(arguments)
        sys.stdout.flush()
        return code
    except UsageError as mistake:
        print_error("usage-error", str(mistake), as_json)
        return USAGE_EXIT_CODE
    except Halt as halt:
        print_error(halt.status, halt.message, as_json)
        return EXIT_CODES[halt.status]
    except BrokenPipeError:
        # Otherwise Python complains again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 1
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            print_error("usage-error", f"cannot write {error.filename or 'the output'}: {error.strerror}", False)
            return USAGE_EXIT_CODE
        print_error(Status.INTERNAL_ERROR, traceback.format_exc(), as_json)
        return EXIT_CODES[Status.INTERNAL_ERROR]


def _dispatch(arguments: list[str]) -> int:
    if arguments[0] == "lit":
        from testbench.lit.main import main

        return main(arguments[1:])
    if arguments[0] in _COMMANDS_WITH_JOBS and _uses_our_own_server(arguments):
        from testbench.isolation.client import server_for

        # The server loads MLIR on another core while this process loads the rest of itself.
        server_for(None)
    from testbench.cli.app import dispatch

    return dispatch(arguments)


def _uses_our_own_server(arguments: list[str]) -> bool:
    """Guess, before the flags are parsed, whether the job needs this Python's server. A wrong guess costs only time."""
    says_otherwise = any(word.startswith(("--toolchain", "--no-isolate", "--help")) for word in arguments)
    return not says_otherwise and not os.environ.get(TOOLCHAIN_VARIABLE)
