"""A hunt's finding, and the lit test that shows it."""

import itertools
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from testbench.errors import Status, UsageError
from testbench.hunting.exhibit import Exhibit, exhibit
from testbench.hunting.lowering import with_lowering
from testbench.hunting.validated import Validated
from testbench.model.case import Case
from testbench.model.outcome import Outcome
from testbench.model.serialize import outcome_json
from testbench.model.verdict import Verdict
from testbench.passes.pipeline import Pipeline
from testbench.passes.syntax import PYTHON_PASS, ROOT, Step, nest
from testbench.running.runner import refused, rerun
from testbench.saving.saved import FOLDER, FORMAT, LitTest, exact_directives, run_line_words, without_lit_keywords
from testbench.saving.seal import program_digest, sealed
from testbench.toolchain import builds
from testbench.validating.saving import validating_test

_RUNNER = "--entry-point-result=void -O0 --shared-libs=%mlir_c_runner_utils,%mlir_runner_utils"


@dataclass(frozen=True)
class Finding:
    outcome: dict[str, Any]
    test: str
    side_files: dict[str, bytes]
    # Whether it came again, and without our marshalling of its arguments.
    is_confirmed: bool
    elsewhere: dict[str, Any] | None = None


def finding_of_job(outcome: Outcome, stem: str, other_toolchain: str | None) -> Finding:
    """The Finding for a job that fails by itself."""
    case = outcome._case
    assert case
    if _has_a_python_pass(case):
        return _finding_in_python(outcome, stem)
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
    return Finding(outcome_json(outcome), text, side_files, is_stock and _has_failed(outcome), elsewhere)


def _finding_in_python(outcome: Outcome, stem: str) -> Finding:
    """No RUN line can start a Python function, so the test only keeps the program."""
    assert outcome._case
    lines = [*_heading(outcome), "Its pipeline has a Python pass, which only `testbench.run` can repeat."]
    text = _commented([*map(without_lit_keywords, lines), "", "UNSUPPORTED: true", "RUN: false", "END."])
    test = sealed(f"{text}\n{outcome.source.strip()}\n", [program_digest(outcome._case.source)], stem, {})
    return Finding(outcome_json(outcome), test, {}, is_confirmed=_has_failed(outcome))


def finding_of_difference(found: Validated, stem: str, other_toolchain: str | None) -> Finding:
    """The Finding for a function that differs. Its test runs `testbench validate` only if no stock one can be made."""
    outcome, case = found.outcome, found.outcome._case
    assert case and outcome.toolchain
    # Stock tools run GPU code only on a device.
    shown = None if case.gpu else exhibit(found)
    if shown is None or _has_a_python_pass(case):
        # The seed is the hunt's, and validate's usual effort goes through the hunt's inputs first.
        flags, signature = [f"--seed={found.effort.seed}"], outcome.signature
        flags += [f"--gpu={case.gpu}"] if case.gpu else []
        test = validating_test(found.checked, case.source, flags, case.semantics, outcome.toolchain, stem, signature)
    else:
        test = _stock_test(outcome, shown, stem)
    elsewhere = _repeated_on(other_toolchain, case, shown) if other_toolchain and shown else None
    # Damage can be seen in the result's text, with no run.
    is_confirmed = shown is not None or found.reason.verdict is Verdict.FAILED
    return Finding(outcome_json(outcome), *test, is_confirmed, elsewhere)


def _has_failed(outcome: Outcome) -> bool:
    """Whether a finding came again when its case was run once more. Only invalid IR gets here as `rejected`."""
    return outcome.status.is_fault or outcome.status is Status.REJECTED


def _has_a_python_pass(case: Case) -> bool:
    return any(step.name == PYTHON_PASS for step in case.pipeline._steps)


def _repeated_on(toolchain: str, case: Case, shown: Exhibit) -> dict[str, Any]:
    job = case.with_text(shown.source, entry=shown.entry, toolchain=toolchain)
    directives = "\n".join(_directives(shown, "CHECK"))
    try:
        there = rerun(with_lowering(replace(job, check=directives or None), shown.lowering))
        # The Outcome names the bindings that finished the lowering.
        return _elsewhere(replace(there, toolchain=builds.probe(builds.locate(toolchain))))
    except UsageError as mistake:
        return _elsewhere(refused(job, str(mistake)))


def _elsewhere(there: Outcome) -> dict[str, Any]:
    return {"toolchain": there.toolchain and there.toolchain.description, "status": there.status}


def _heading(outcome: Outcome) -> list[str]:
    assert outcome.toolchain
    return [f"testbench case {FORMAT}: {outcome.signature}", f"Seen on {outcome.toolchain.description}."]


def _commented(lines: list[str]) -> str:
    return "".join(f"// {line}".rstrip() + "\n" for line in lines)


def _directives(shown: Exhibit, prefix: str) -> list[str]:
    if not shown.wanted.strip():
        return []
    return [line.replace("nan", "{{-?}}nan") for line in exact_directives(shown.wanted, prefix)]


def _stock_test(outcome: Outcome, shown: Exhibit | None, stem: str) -> tuple[str, dict[str, bytes]]:
    """The text and the side files of the test of a wrong result, or without an Exhibit of a crash in the passes."""
    case = outcome._case
    assert case and outcome.toolchain
    side_files: dict[str, bytes] = {}
    pipe = _accused_commands(case.pipeline, outcome.toolchain.opt, stem, side_files)
    pipe[0] = pipe[0].replace(" '--pass-pipeline", " %s '--pass-pipeline", 1)
    about, directives, source = _heading(outcome), [], outcome.source
    if shown:
        about += _description(outcome, shown)
        source = shown.source
        prefix = next(word for word in (f"CHECK{'X' * count}" for count in itertools.count()) if word not in source)
        pipe.append(f"mlir-opt {run_line_words([f'--pass-pipeline={shown.lowering}'])}")
        pipe.append(f"mlir-runner -e {shown.entry} {_RUNNER}")
        if directives := _directives(shown, prefix):
            pipe.append("FileCheck %s" if prefix == "CHECK" else f"FileCheck %s --check-prefix={prefix}")
    lines = [*map(without_lit_keywords, about), "", "RUN: " + " \\\n// RUN:   | ".join(pipe), "END."]
    text = f"{_commented([*lines, '', *directives] if directives else lines)}\n{source.strip()}\n"
    return sealed(text, [program_digest(case.source)], stem, side_files), side_files


def _description(outcome: Outcome, shown: Exhibit) -> Iterator[str]:
    yield from outcome.message.splitlines()
    if shown.shown:
        yield f"@{shown.entry} ends by printing {shown.shown}."
    yield "The last mlir-opt only finishes the lowering."
    if not shown.passes_without_the_culprit:
        yield "No lowering does without the accused pass, so only the interpreter vouches for the values."


def _accused_commands(
    pipeline: Pipeline, own_program: str | None, stem: str, side_files: dict[str, bytes]
) -> list[str]:
    """A command for each program of the pipeline. Each transform script is added to `side_files`."""

    def as_text(step: Step) -> list[Step]:
        if not step.payload:
            return [step]
        # The name must not end in .mlir, or lit would take the file for a test.
        file = f"{stem}.{len(side_files)}.transform"
        side_files[file] = step.payload
        return [
            Step("transform-preload-library", f"transform-library-paths={FOLDER}/{file}"),
            Step("transform-interpreter"),
        ]

    commands = []
    # Two scripts cannot share a process, because both would define the same entry point.
    groups = itertools.groupby(pipeline._steps, key=lambda step: (step.program or own_program, step.payload))
    for (program, _), steps in groups:
        passes = nest(ROOT, [written for step in steps for written in as_text(step)])
        commands.append(run_line_words([_command_name(program), f"--pass-pipeline={passes}"]))
    return commands


def _command_name(program: str | None) -> str:
    """A program goes by its bare name if lit's `mlir-opt` or the PATH stands for it, so that the test can move."""
    name = Path(program or "mlir-opt").name
    return name if program is None or name == "mlir-opt" or shutil.which(name) == program else program
