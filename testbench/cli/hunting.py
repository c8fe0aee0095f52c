"""`testbench sweep` and `testbench hunt`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Exit, Option

import testbench as tb
from testbench.cli.job import JobArguments, PipelineParts, takes_job
from testbench.cli.options import AllowUnchecked, AsJson, Gpu, Lowering, Prove, Semantics, ToolchainPath, Workers
from testbench.cli.output import INTERRUPTED_EXIT_CODE, ProgressLine, print_json, print_report
from testbench.errors import EXIT_CODES
from testbench.passes.pipeline import Pipeline


@takes_job()
def sweep(
    job: JobArguments,
    alias: Annotated[str | None, Option(metavar="NAME", help="The encoding to vary, as CSR for #CSR.")] = None,
    vary: Annotated[
        list[str] | None,
        Option(metavar="NAME[=A,B]", help="encoding, width, gpu or a pass's option. Repeat for more."),
    ] = None,
    pairwise: Annotated[bool, Option("--pairwise", help="Only enough that any two values meet.")] = False,
    time: Annotated[bool, Option("--time", help="Time the kernel in each correct configuration.")] = False,
    allow_unchecked: Annotated[
        bool, Option("--allow-unchecked", help="Exit 0 although some configurations were not checked.")
    ] = False,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Run FILE across sparse encodings and pipeline options (of sparsifier, without -p), and group what fails."""
    from testbench.ir.brackets import split_list
    from testbench.model.serialize import outcome_json

    axes = {name: split_list(values) or None for name, _, values in (text.partition("=") for text in vary or ())}
    if len({name.replace("_", "-") for name in axes}) < len(vary or ()):
        raise tb.UsageError("--vary names an axis twice: list all its values at once, as in --vary vl=0,4")
    options: dict[str, Any] = {"alias": alias, "vary": axes, "pairwise": pairwise, "time": time, "workers": workers}
    options["allow_unchecked"] = allow_unchecked
    with ProgressLine() as progress:
        swept = tb.sweep(job.source, job.pipeline or "sparsifier", progress=progress, **options, **job.options)
    if as_json:
        results = [vars(one) | {"outcome": outcome_json(one.outcome, with_ir=False)} for one in swept.results]
        groups = [{"signature": one.signature, "count": len(one.results), "needs": one.needs} for one in swept.groups]
        print_json({"judged_by": swept.judged_by, "results": results, "groups": groups})
    else:
        print(swept)
    raise Exit(EXIT_CODES[swept._worst().status])


def hunt(
    family: Annotated[Literal["sparse", "bufferize", "dealloc", "corpus"], Option(help="Which programs to make.")],
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="For the reproducers. A hunt resumes from it.")],
    pipeline: PipelineParts = None,
    corpus: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Tests for the family 'corpus' to mutate. Repeat for more.")
    ] = None,
    seed: Annotated[int, Option(help="It fixes the cases.")] = 0,
    cases: Annotated[int, Option(min=0, help="How many, those of earlier runs included.")] = 1000,
    known: Annotated[
        list[Path] | None, Option(metavar="PATH", help="Faults not to report: saved tests, or a signature to a line.")
    ] = None,
    confirm: Annotated[str | None, Option(metavar="PATH", help="A second toolchain to try each fault on.")] = None,
    reduce: Annotated[bool, Option(help="--no-reduce keeps each symptom's first case as it is.")] = True,
    alias: Annotated[bool, Option("--alias", help="Also try memref arguments that overlap.")] = False,
    prove: Prove = True,
    allow_unchecked: AllowUnchecked = False,
    semantics: Semantics = None,
    lowering: Lowering = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run the cases on this Dask cluster.")] = None,
    timeout: Annotated[float, Option(metavar="SECONDS", help="The time limit of each case.")] = 20,
    gpu: Gpu = None,
    workers: Workers = None,
    toolchain: ToolchainPath = None,
    as_json: AsJson = False,
) -> None:
    """Try many programs on a pipeline, or on a family's usual ones, and write a reduced lit test for each fault."""
    with ProgressLine() as progress:
        found = tb.hunt(
            family,
            Pipeline(*pipeline) if pipeline else None,
            out=out,
            corpus=corpus or (),
            seed=seed,
            cases=cases,
            known=known or (),
            confirm=confirm,
            reduce=reduce,
            alias=alias,
            prove=prove,
            allow_unchecked=allow_unchecked,
            semantics=semantics,
            lowering=Pipeline(*lowering) if lowering else None,
            gpu=gpu,
            scheduler=scheduler,
            timeout=timeout,
            workers=workers,
            toolchain=toolchain,
            progress=progress,
        )
    print_report(found, as_json)
    raise Exit(INTERRUPTED_EXIT_CODE if found.interrupted else EXIT_CODES[found.status])
