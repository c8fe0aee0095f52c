"""`testbench validate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import testbench as tb
from testbench.cli import options
from testbench.cli.job import PipelineParts
from testbench.cli.output import ProgressLine, print_report
from testbench.errors import EXIT_CODES
from testbench.passes.pipeline import Pipeline


def validate(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Files, or folders of them; - for standard input.")],
    pipeline: PipelineParts = None,
    against: Annotated[Path | None, Option(metavar="FILE", help="Compare with this file, and run no pass.")] = None,
    entry: options.Entry = None,
    seed: options.Seed = 0,
    trials: options.Trials = None,
    finite: options.Finite = False,
    alias: options.Alias = True,
    prove: options.Prove = True,
    allow_unchecked: options.AllowUnchecked = False,
    semantics: options.Semantics = None,
    lowering: options.Lowering = None,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="DIR", help="Save a lit test for each function that differs.")
    ] = None,
    timeout: options.Timeout = 60,
    gpu: options.Gpu = None,
    workers: options.Workers = None,
    toolchain: options.ToolchainPath = None,
    as_json: options.AsJson = False,
) -> None:
    """Run each function before and after a pipeline, on inputs that are made up, and say which ones differ."""
    with ProgressLine() as progress:
        validation = tb.validate(
            [Path("/dev/stdin" if path == "-" else path) for path in paths],
            Pipeline(*pipeline) if pipeline else None,
            against=against,
            entry=entry,
            seed=seed,
            trials=trials,
            finite=finite,
            alias=alias,
            prove=prove,
            allow_unchecked=allow_unchecked,
            semantics=semantics,
            lowering=Pipeline(*lowering) if lowering else None,
            gpu=gpu,
            out=out,
            toolchain=toolchain,
            timeout=timeout,
            workers=workers,
            progress=progress,
        )
    print_report(validation, as_json)
    raise Exit(EXIT_CODES[validation.status])
