"""`testbench reduce`, `replay` and `compare`."""

import itertools
import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import testbench as tb
from testbench.cli.job import JobArguments, takes_job
from testbench.cli.options import AsJson, Workers
from testbench.cli.output import ProgressLine, print_diff, print_json, print_outcome_json
from testbench.errors import EXIT_CODES, Status, UsageError


@takes_job()
def reduce(
    job: JobArguments,
    out: Annotated[Path, Option("--out", "-o", metavar="OUT", help="The lit test to write.")],
    report: Annotated[bool, Option("--report", help="Also write Markdown for LLVM's tracker, as OUT's .md.")] = False,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Shrink the IR and the pipeline while the fault stays the same. Ctrl-C keeps the best so far."""
    from testbench.ir.source import DEFAULT_SOURCE_LIMIT, read_source
    from testbench.plumbing import outputs
    from testbench.reducing.driver import reduce as reduced
    from testbench.replaying import markdown
    from testbench.saving import saved
    from testbench.saving.seal import SavedFile, program_digest

    source = read_source(job.source, job.options.get("source_limit", DEFAULT_SOURCE_LIMIT))
    programs = {program_digest(source)}
    # Before the reduction too, which may take hours.
    SavedFile.at(out, str(job.source)).check_holds(programs)
    if report:
        _check_report(out, str(job.source))
    with ProgressLine() as progress:
        outcome = reduced(source, job.pipeline, workers=workers, progress=progress, **job.options)
    has_result = outcome.status not in (Status.UNSUPPORTED, Status.INTERNAL_ERROR)
    if has_result:
        test = saved.LitTest(outcome, out.stem, programs)
        try:
            saved.write(test, out, str(job.source))
        except UsageError as refusal:
            out = _free_name_beside(out)
            print(f"{refusal}; the result goes to {out} instead", file=sys.stderr)
            saved.write(test := saved.LitTest(outcome, out.stem, programs), out, str(job.source))
        if report:
            _check_report(out, str(job.source))
            outputs.write(_report_file(out), outputs.sealed(markdown.tracker_report(test, out.name)).encode())
    if as_json:
        print_outcome_json(outcome)
    else:
        print(outcome, file=sys.stderr)
        written = f"{out} and {_report_file(out)}" if report else out
        print(f"wrote {written}" if has_result else "nothing was written")
    raise Exit(0 if has_result else EXIT_CODES[outcome.status])


def _report_file(test: Path) -> Path:
    return test.with_name(f"{test.stem if test.suffix != '.md' else test.name}.md")


def _check_report(test: Path, source: str) -> None:
    from testbench.plumbing import outputs

    file = _report_file(test)
    outputs.check_unedited(file, outputs.check_writable(file, source, outputs.COMMENT_MARK))


def _free_name_beside(test: Path) -> Path:
    names = (test.with_stem(f"{test.stem}-{number}") for number in itertools.count(2))
    return next(name for name in names if not name.exists() and not _report_file(name).exists())


@takes_job()
def replay(
    job: JobArguments,
    save: Annotated[Path | None, Option(metavar="OUT", help="Also write the case as a lit test.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run what a bug report or a crash reproducer holds, and say whether its fault is still there."""

    replayed = tb.replay(job.source, job.pipeline, **job.options)
    if save:
        tb.save(replayed.outcome, save)
    if as_json:
        about = {"reported": replayed.reported, "verdict": replayed.verdict, "changes": replayed.changes}
        about |= {"reason": replayed.reason, "decided_by": replayed.decided_by}
        print_outcome_json(replayed.outcome, **about)
    else:
        print(replayed.outcome.stdout + str(replayed))
    raise Exit(EXIT_CODES[replayed._status])


@takes_job("toolchain")
def compare(
    job: JobArguments,
    toolchain: Annotated[
        list[str], Option(metavar="PATH", help="Repeat it. One alone is compared with the default toolchain.")
    ],
    as_json: AsJson = False,
) -> None:
    """Run FILE on several toolchains, and show the results side by side."""
    from testbench.model.serialize import outcome_json

    toolchains = [None, *toolchain] if len(toolchain) == 1 else toolchain
    compared = tb.compare(job.source, job.pipeline, toolchains=toolchains, **job.options)
    if as_json:
        outcomes = [outcome_json(outcome) for outcome in compared.outcomes]
        verdict = {"agree": compared.agree, "differences": compared.differences, "changes": compared.changes}
        print_json(verdict | {"outcomes": outcomes})
    else:
        print_diff(str(compared).splitlines())
    undecided = [EXIT_CODES[outcome.status] for outcome in compared.outcomes if EXIT_CODES[outcome.status] > 1]
    raise Exit(min(undecided, default=0 if compared.agree else 1))
