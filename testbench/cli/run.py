"""`testbench run` and `testbench trace`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import testbench as tb
from testbench.cli.job import JobArguments, takes_job
from testbench.cli.options import AsJson
from testbench.cli.output import print_diff, print_outcome, print_outcome_json
from testbench.errors import EXIT_CODES, Halt


@takes_job()
def run(
    job: JobArguments,
    save: Annotated[Path | None, Option(metavar="OUT", help="Also write a lit test that repeats this.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a pipeline on FILE, and print the IR or what the entry point gives."""

    outcome = tb.run(job.source, job.pipeline, **job.options)
    if save:
        tb.save(outcome, save)
    if as_json:
        print_outcome_json(outcome)
    else:
        print_outcome(outcome, show_ir=job.options.keys().isdisjoint(("entry", "reference", "check")))
    raise Exit(EXIT_CODES[outcome.status])


@takes_job()
def trace(
    job: JobArguments,
    html: Annotated[
        Path | None, Option(metavar="OUT", help="Write one page to step through, in place of diffs.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show what each pass does to the IR, also inside pipelines such as sparsifier."""
    from dataclasses import asdict

    from testbench import views
    from testbench.plumbing import outputs
    from testbench.replaying.replay import case_for_triage
    from testbench.tracing import Trace, trace_case

    if html:
        outputs.check_writable(html, str(job.source), outputs.COMMENT_MARK)
    try:
        traced = trace_case(case_for_triage(job.source, job.pipeline, job.options))
    except Halt as halt:
        traced = Trace((), tb.Outcome(halt.status, "parse", halt.message))
    if html:
        outputs.write(html, views.page(traced, f"Trace of {job.source.name}").encode(errors="replace"))
    if as_json:
        steps = [asdict(step) | ({} if step.changed else {"ir": None}) for step in traced.steps]
        print_outcome_json(traced.outcome, steps=steps)
    else:
        print_diff(traced._lines(diffs=html is None))
        sys.stdout.flush()
        print_outcome(traced.outcome, show_ir=False)
    if html:
        print(f"wrote {html}: open it in a browser", file=sys.stderr)
    raise Exit(EXIT_CODES[traced.outcome.status])
