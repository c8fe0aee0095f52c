"""`testbench run`."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

from testbench.cli.options import AsJson, ToolchainPath, parse_size
from testbench.cli.output import EXIT_CODES, print_json, print_outcome

_VALUE = "a literal, or a .npy, .npz or .mtx file"


def run(
    file: Annotated[str, Argument(metavar="FILE", help="MLIR text or bytecode; - for standard input.")],
    pipeline: Annotated[
        list[str] | None,
        Option("--pipeline", "-p", help="A named pipeline, pipeline text or a .toml file. Repeat to compose."),
    ] = None,
    entry: Annotated[str | None, Option(metavar="NAME", help="JIT-compile the result and call this.")] = None,
    arg: Annotated[list[str] | None, Option(metavar="VALUE", help=f"The next argument: {_VALUE}.")] = None,
    expect: Annotated[list[str] | None, Option(metavar="VALUE", help=f"The next result: {_VALUE}.")] = None,
    check: Annotated[
        bool, Option("--check", help="Run FILE's CHECK lines on what the entry printed, or else on the IR.")
    ] = False,
    rtol: Annotated[float | None, Option(help="Relative tolerance for --expect.")] = None,
    atol: Annotated[float | None, Option(help="Absolute tolerance for --expect.")] = None,
    opt_level: Annotated[int, Option("--opt-level", "-O", help="The JIT's optimisation level, 0 to 3.")] = 0,
    shared_libs: Annotated[
        list[str] | None, Option(metavar="PATH", help="A library for the compiled code. Repeat for more.")
    ] = None,
    sanitize: Annotated[bool, Option("--sanitize", help="Check every access, allocation and free.")] = False,
    gpu: Annotated[Literal["emulated", "cuda"] | None, Option(help="Where GPU code runs.")] = None,
    timing: Annotated[bool, Option("--timing", help="Show the time of each pass and phase.")] = False,
    timeout: Annotated[float, Option(metavar="SECONDS", help="The time limit.")] = 60,
    memory_limit: Annotated[str, Option(metavar="SIZE", help="The limit on the job's memory.")] = "4GB",
    source_limit: Annotated[str, Option(metavar="SIZE", help="The limit on FILE's size.")] = "1GB",
    output_limit: Annotated[str, Option(metavar="SIZE", help="The limit on printed output.")] = "256MB",
    isolate: Annotated[bool, Option(help="--no-isolate runs in this process, for a debugger.")] = True,
    toolchain: ToolchainPath = None,
    as_json: AsJson = False,
) -> None:
    """Run a pipeline on FILE, and print the IR or what the entry point gives."""
    from testbench import runner
    from testbench.findings import GPU_VARIABLE, SANITIZE_VARIABLE
    from testbench.passes import Pipeline
    from testbench.serialize import outcome_json
    from testbench.values.files import read_value

    suite_gpu: Any = os.environ.get(GPU_VARIABLE)
    outcome = runner.run(
        Path("/dev/stdin" if file == "-" else file),
        Pipeline(*pipeline or ()),
        entry=entry,
        args=[read_value(text) for text in arg or ()],
        expect=[read_value(text) for text in expect] if expect else None,
        check=check,
        rtol=rtol,
        atol=atol,
        opt_level=opt_level,
        shared_libs=shared_libs or (),
        sanitize=sanitize or (entry is not None and bool(os.environ.get(SANITIZE_VARIABLE))),
        gpu=gpu or suite_gpu,
        timing=timing,
        timeout=timeout,
        memory_limit=parse_size(memory_limit),
        source_limit=parse_size(source_limit),
        output_limit=parse_size(output_limit),
        isolate=isolate,
        toolchain=toolchain,
    )
    if as_json:
        print_json(outcome_json(outcome))
    else:
        print_outcome(outcome, show_ir=entry is None and not check)
    raise Exit(EXIT_CODES[outcome.status])
