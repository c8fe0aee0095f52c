"""The `testbench` command: parse, call, show. Each command imports what it needs when it runs."""

import os
import sys
import traceback
from typing import NoReturn

import typer

from testbench.cli import doctor, listings, lit, run
from testbench.cli.output import EXIT_CODES, USAGE_EXIT_CODE, print_error
from testbench.errors import Halt, UsageError
from testbench.status import Status

app = typer.Typer(
    help="Run MLIR pipelines in isolation, JIT the result, and check the IR and the numbers.",
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (run.run, listings.pipelines, listings.passes, doctor.doctor):
    app.command()(command)
app.command(context_settings=lit.PASS_THROUGH)(lit.lit)


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(_exit_code(sys.argv[1:] or ["--help"]))


def _exit_code(arguments: list[str]) -> int:
    as_json = "--json" in arguments
    try:
        code = app(arguments, prog_name="testbench", standalone_mode=False)
        sys.stdout.flush()
        return int(code or 0)
    except UsageError as mistake:
        print_error("usage-error", str(mistake), as_json)
        return USAGE_EXIT_CODE
    except typer.TyperException as mistake:
        print_error("usage-error", mistake.format_message(), as_json)
        return USAGE_EXIT_CODE
    except Halt as halt:
        print_error(halt.status, halt.message, as_json)
        return EXIT_CODES[halt.status]
    except BrokenPipeError:
        # Otherwise Python complains again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 1
    except Exception:
        print_error(Status.INTERNAL_ERROR, traceback.format_exc(), as_json)
        return EXIT_CODES[Status.INTERNAL_ERROR]
