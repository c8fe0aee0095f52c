"""`testbench reduce`, `replay` and `compare`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import testbench as tb
from testbench.cli.job import Job, takes_job
from testbench.cli.options import AsJson, Workers
from testbench.cli.output import EXIT_CODES, ProgressLine, print_diff, print_json
from testbench.status import Status


@takes_job()
def reduce(
    job: Job,
    out: Annotated[Path, Option("--out", "-o", metavar="OUT", help="The lit test to write.")],
    report: Annotated[bool, Option("--report", help="Also write Markdown for LLVM's tracker, as OUT's .md.")] = False,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Shrink the IR and the pipeline while the fault stays the same. Ctrl-C keeps the best so far."""
    from testbench import outputs
    from testbench.serialize import outcome_json
    from testbench.triage import saved
    from testbench.triage.reports import markdown

    report_file = out.with_name(f"{out.stem if out.suffix != '.md' else out.name}.md")
    outputs.check_writable(out, str(job.source), saved.MARK)
    if report:
        outputs.check_writable(report_file, str(job.source), outputs.COMMENT_MARK)
    with ProgressLine() as progress:
        outcome = tb.reduce(job.source, job.pipeline, workers=workers, progress=progress, **job.options)
    has_result = outcome.status not in (Status.UNSUPPORTED, Status.INTERNAL_ERROR)
    if has_result:
        test = saved.LitTest(outcome, out.stem)
        saved.write(test, out)
        if report:
            outputs.write(report_file, markdown.tracker_report(test, out.name).encode())
    if as_json:
        print_json(outcome_json(outcome))
    else:
        print(outcome, file=sys.stderr)
        print(f"wrote {out}" + f" and {report_file}" * report if has_result else "nothing was written")
    raise Exit(0 if has_result else EXIT_CODES[outcome.status])


@takes_job()
def replay(
    job: Job,
    save: Annotated[Path | None, Option(metavar="OUT", help="Also write the case as a lit test.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run what a bug report or a crash reproducer holds, and say whether its fault is still there."""
    from testbench.serialize import outcome_json

    replayed = tb.replay(job.source, job.pipeline, **job.options)
    if save:
        tb.save(replayed.outcome, save)
    if as_json:
        about = {"reported": replayed.reported, "verdict": replayed.verdict, "changes": replayed.changes}
        print_json(outcome_json(replayed.outcome) | about)
    else:
        print(replayed.outcome.stdout + str(replayed))
    raise Exit(EXIT_CODES[replayed.outcome.status])


@takes_job("toolchain")
def compare(
    job: Job,
    toolchain: Annotated[
        list[str], Option(metavar="PATH", help="Repeat it. One alone is compared with the default toolchain.")
    ],
    as_json: AsJson = False,
) -> None:
    """Run FILE on several toolchains, and show the results side by side."""
    from testbench.serialize import outcome_json

    toolchains = [None, *toolchain] if len(toolchain) == 1 else toolchain
    compared = tb.compare(job.source, job.pipeline, toolchains=toolchains, **job.options)
    if as_json:
        outcomes = [outcome_json(outcome) for outcome in compared.outcomes]
        print_json(
            {
                "agree": compared.agree,
                "differences": compared.differences,
                "changes": compared.changes,
                "outcomes": outcomes,
            }
        )
    else:
        print_diff(str(compared).splitlines())
    undecided = [EXIT_CODES[outcome.status] for outcome in compared.outcomes if EXIT_CODES[outcome.status] > 1]
    raise Exit(min(undecided, default=0 if compared.agree else 1))
