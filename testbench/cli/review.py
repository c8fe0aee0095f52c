"""`testbench review`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import testbench as tb
from testbench.cli import options
from testbench.cli.job import PipelineParts
from testbench.cli.output import INTERRUPTED_EXIT_CODE, ProgressLine, print_report
from testbench.errors import EXIT_CODES
from testbench.passes.pipeline import Pipeline


def review(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Tests, or folders of them.")],
    base: Annotated[str, Option(metavar="PROGRAM", help="The build from before the change.")],
    toolchain: Annotated[str | None, Option(metavar="PROGRAM", help="The build with the change.")] = None,
    pipeline: PipelineParts = None,
    cases: Annotated[int, Option(min=0, metavar="N", help="How many neighbours of the tests to try.")] = 2000,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="DIR", help="Save a lit test for each new fault.")
    ] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write a JUnit report.")] = None,
    markdown: Annotated[Path | None, Option(metavar="FILE", help="Write a summary for a pull request.")] = None,
    entry: options.Entry = None,
    seed: options.Seed = 0,
    trials: options.Trials = None,
    finite: options.Finite = False,
    alias: options.Alias = True,
    prove: options.Prove = True,
    allow_unchecked: options.AllowUnchecked = False,
    semantics: options.Semantics = None,
    lowering: options.Lowering = None,
    timeout: options.Timeout = 60,
    gpu: options.Gpu = None,
    workers: options.Workers = None,
    as_json: options.AsJson = False,
) -> None:
    """Say whether a change to a compiler is safe, on its tests and on programs near them."""
    with ProgressLine() as progress:
        found = tb.review(
            paths,
            Pipeline(*pipeline) if pipeline else None,
            base=base,
            toolchain=toolchain,
            cases=cases,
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
            junit=junit,
            markdown=markdown,
            timeout=timeout,
            workers=workers,
            progress=progress,
        )
    print_report(found, as_json)
    raise Exit(INTERRUPTED_EXIT_CODE if found.interrupted else EXIT_CODES[found.status])
