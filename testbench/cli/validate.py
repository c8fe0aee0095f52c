"""`testbench validate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import testbench as tb
from testbench.cli.job import PipelineParts
from testbench.cli.options import AllowUnchecked, AsJson, Gpu, Lowering, Prove, ToolchainPath, Workers
from testbench.cli.output import ProgressLine, print_json
from testbench.errors import EXIT_CODES
from testbench.model.case import SEMANTICS_HELP
from testbench.passes.pipeline import Pipeline


def validate(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Files, or folders of them; - for standard input.")],
    pipeline: PipelineParts = None,
    against: Annotated[Path | None, Option(metavar="FILE", help="Compare with this file, and run no pass.")] = None,
    entry: Annotated[str | None, Option(metavar="NAME", help="Validate only this function.")] = None,
    seed: Annotated[int, Option(metavar="N", help="It fixes the inputs.")] = 0,
    trials: Annotated[
        int | None, Option(metavar="N", help="Inputs for each function.", show_default="100, or fewer if they are slow")
    ] = None,
    finite: Annotated[bool, Option("--finite", help="Leave infinities and NaN out of the inputs.")] = False,
    alias: Annotated[bool, Option(help="--no-alias leaves out inputs whose memref arguments overlap.")] = True,
    prove: Prove = True,
    allow_unchecked: AllowUnchecked = False,
    semantics: Annotated[Path | None, Option(metavar="FILE.py", help=SEMANTICS_HELP)] = None,
    lowering: Lowering = None,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="DIR", help="Save a lit test for each function that differs.")
    ] = None,
    timeout: Annotated[float, Option(metavar="SECONDS", help="The time limit of each pipeline and function.")] = 60,
    gpu: Gpu = None,
    workers: Workers = None,
    toolchain: ToolchainPath = None,
    as_json: AsJson = False,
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
    if as_json:
        print_json(validation._json())
    else:
        print(validation)
    raise Exit(EXIT_CODES[validation.status])
