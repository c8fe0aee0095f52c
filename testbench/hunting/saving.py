"""A hunt's finding, and the lit test that shows it."""

import itertools
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from testbench.errors import Status, UsageError
from testbench.hunting.exhibit import Exhibit, exhibit
from testbench.hunting.lowering import with_lowering
from testbench.model.case import Case
from testbench.model.outcome import Outcome
from testbench.model.serialize import outcome_json
from testbench.model.verdict import Verdict
from testbench.passes.pipeline import Pipeline
from testbench.passes.syntax import ROOT, Step, nest
from testbench.running.runner import refused, rerun
from testbench.saving.function_test import function_test
from testbench.saving.lit_file import LitFile, exact_directives, run_line_words, runner_command
from testbench.saving.saved import LitTest
from testbench.saving.seal import program_digest
from testbench.toolchain import builds


@dataclass(frozen=True)
class Reproducer:
    outcome: dict[str, Any]
    test: str
    side_files: dict[str, bytes]
    # Whether it came again, and without our marshalling of its arguments.
    is_confirmed: bool
    elsewhere: dict[str, Any] | None = None


def finding_of_job(outcome: Outcome, stem: str, other_toolchain: str | None) -> Reproducer:
    """The Reproducer for a job that fails by itself."""
    case = outcome._case
    if case.pipeline._has_python_passes:
        # No RUN line can start a Python function, so the test only keeps the program.
        note = "Its pipeline has a Python pass, which only `testbench.run` can repeat."
        return Reproducer(
            outcome_json(outcome), _text(LitFile(case.source, stem), outcome, [note]), {}, _has_failed(outcome)
        )
    test, elsewhere = LitTest(outcome, stem), None
    text, side_files, is_stock = test.text, test.side_files, test.is_stock
    if not is_stock and outcome.phase == "passes" and outcome.status in (Status.CRASH, Status.REJECTED):
        # It has a transform script or a program, and an `*-opt` command can run either.
        (text, side_files), is_stock = _stock_test(outcome, None, stem), True
    if other_toolchain:
        try:
            there = test.repeated_on(other_toolchain)
        except UsageError as mistake:
            there = refused(replace(case, toolchain=other_toolchain), str(mistake))
        elsewhere = _elsewhere(there)
    return Reproducer(outcome_json(outcome), text, side_files, is_stock and _has_failed(outcome), elsewhere)


def finding_of_difference(outcome: Outcome, stem: str, other_toolchain: str | None) -> Reproducer:
    """For a function that differs. Its test runs `testbench validate` only if no stock one can be made."""
    case, function = outcome._case, outcome._verdict
    # Stock tools run GPU code only on a device.
    shown = None if case.gpu else exhibit(outcome)
    if shown is None or case.pipeline._has_python_passes:
        assert function.origin
        # The seed is the hunt's, and validate's usual effort goes through the hunt's inputs first.
        test = function_test(function, case.source, function.origin.effort.flags, str(outcome.signature), stem)
    else:
        test = _stock_test(outcome, shown, stem)
    elsewhere = _repeated_on(other_toolchain, case, shown) if other_toolchain and shown else None
    # Damage can be seen in the result's text, with no run.
    is_confirmed = shown is not None or function.verdict is Verdict.FAILED
    return Reproducer(outcome_json(outcome), *test, is_confirmed, elsewhere)


def _has_failed(outcome: Outcome) -> bool:
    """Whether a finding came again when its case was run once more. Only invalid IR gets here as `rejected`."""
    return outcome.status.is_fault or outcome.status is Status.REJECTED


def _repeated_on(toolchain: str, case: Case, shown: Exhibit) -> dict[str, Any]:
    job = case.with_text(shown.source, entry=shown.entry, toolchain=toolchain)
    try:
        there = rerun(with_lowering(replace(job, check=_directives(shown) or None), shown.lowering))
        # The Outcome names the bindings that finished the lowering.
        return _elsewhere(replace(there, toolchain=builds.probe(builds.locate(toolchain))))
    except UsageError as mistake:
        return _elsewhere(refused(job, str(mistake)))


def _elsewhere(there: Outcome) -> dict[str, Any]:
    return {"toolchain": there.toolchain and there.toolchain.description, "status": there.status}


def _text(test: LitFile, outcome: Outcome, notes: Iterable[str]) -> str:
    assert outcome.toolchain
    return test.text(str(outcome.signature), outcome.toolchain, notes, [program_digest(outcome._source)])


def _directives(shown: Exhibit) -> str:
    return exact_directives(shown.wanted).replace("nan", "{{-?}}nan")


def _stock_test(outcome: Outcome, shown: Exhibit | None, stem: str) -> tuple[str, dict[str, bytes]]:
    """The text and the side files of the test of a wrong result, or without an Exhibit of a crash in the passes."""
    case = outcome._case.with_text(shown.source) if shown else outcome._case
    test = LitFile(case.source, stem)
    pipe = _accused_commands(case.pipeline, outcome.toolchain.opt if outcome.toolchain else None, test)
    if shown:
        pipe += [f"mlir-opt {run_line_words([f'--pass-pipeline={shown.lowering}'])}", runner_command(shown.entry)]
        pipe += test.filecheck(_directives(shown))
    test.commands.append(pipe)
    return _text(test, outcome, _description(outcome, shown) if shown else ()), test.side_files


def _description(outcome: Outcome, shown: Exhibit) -> Iterator[str]:
    yield from outcome.message.splitlines()
    if shown.shown:
        yield f"@{shown.entry} ends by printing {shown.shown}."
    yield "The last mlir-opt only finishes the lowering."
    if not shown.passes_without_the_culprit:
        yield "No lowering does without the accused pass, so only the interpreter vouches for the values."


def _accused_commands(pipeline: Pipeline, own_program: str | None, test: LitFile) -> list[str]:
    """A command for each program of the pipeline. Each transform script becomes a side file of the test."""

    def as_text(step: Step) -> list[Step]:
        if not step.payload:
            return [step]
        script = test.keep(f"{len(test.side_files)}.transform", step.payload)
        return [Step("transform-preload-library", f"transform-library-paths={script}"), Step("transform-interpreter")]

    commands: list[str] = []
    # Two scripts cannot share a process, because both would define the same entry point.
    groups = itertools.groupby(pipeline._steps, key=lambda step: (step.program or own_program, step.payload))
    for (program, _), steps in groups:
        passes = nest(ROOT, [written for step in steps for written in as_text(step)])
        words = [run_line_words([_command_name(program)]), run_line_words([f"--pass-pipeline={passes}"])]
        commands.append(" ".join(words) if commands else f" {test.file} ".join(words))
    return commands


def _command_name(program: str | None) -> str:
    """A program goes by its bare name if lit's `mlir-opt` or the PATH stands for it, so that the test can move."""
    name = Path(program or "mlir-opt").name
    return name if program is None or name == "mlir-opt" or shutil.which(name) == program else program
