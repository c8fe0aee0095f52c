"""`testbench copies`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import testbench as tb
from testbench.cli.job import InputFile, PipelineParts
from testbench.cli.options import AsJson, ToolchainPath
from testbench.cli.output import print_json, print_outcome, print_outcome_json
from testbench.errors import EXIT_CODES
from testbench.model.case import OPTIONS
from testbench.passes.pipeline import Pipeline


def copies(
    file: InputFile,
    pipeline: PipelineParts = None,
    allow_unregistered: Annotated[
        bool, Option("--allow-unregistered", help=OPTIONS["allow_unregistered"].help)
    ] = False,
    timeout: Annotated[float, Option(metavar="SECONDS", help=OPTIONS["timeout"].help)] = OPTIONS["timeout"].default,
    toolchain: ToolchainPath = None,
    as_json: AsJson = False,
) -> None:
    """List each copy and allocation that bufferization makes, with its line and its reason."""

    try:
        found = tb.copies(
            Path("/dev/stdin" if file == "-" else file),
            Pipeline(*pipeline) if pipeline else None,
            allow_unregistered=allow_unregistered,
            toolchain=toolchain,
            timeout=timeout,
        )
    except tb.Failed as failure:
        if as_json:
            print_outcome_json(failure.outcome)
        else:
            print_outcome(failure.outcome, show_ir=False)
        raise Exit(EXIT_CODES[failure.outcome.status]) from None
    if as_json:
        lists = {"copies": found.copies, "allocations": found.allocations}
        table = {name: [entry._json() for entry in entries] for name, entries in lists.items()}
        print_json(table | {"left_out": found.left_out})
    else:
        print(found)
