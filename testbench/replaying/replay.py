"""`replay`: run what a bug report holds, and say whether its fault is still there."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

from testbench.errors import Halt, Status, UsageError
from testbench.ir.source import Source, read_source
from testbench.model.case import NO_CASE, Case, make_case
from testbench.model.keywords import RunOptions
from testbench.model.outcome import Outcome
from testbench.passes.pipeline import Pipeline, PipelineLike
from testbench.plumbing.displayable import Displayable
from testbench.replaying import pasted, verdicts
from testbench.replaying.command import Command, NotRun
from testbench.replaying.report import Pairing, Report
from testbench.replaying.trying import Trying
from testbench.replaying.verdicts import Decision, Verdict
from testbench.running.runner import rerun
from testbench.toolchain import builds

REPORT_LIMIT = 16 << 20
MOST_TRIES = 24


@dataclass(frozen=True, eq=False)
class Replay(Displayable):
    outcome: Outcome
    # The fault as the report tells it, or None if it shows none.
    reported: str | None
    verdict: Verdict
    # Whatever was brought up to date or left out.
    changes: tuple[str, ...]
    # Why the verdict is what it is.
    reason: str = ""
    # The command and the piece of IR that gave the Outcome.
    decided_by: str | None = None
    # A Case that has the fault, in the form that is best to reduce.
    _case: Case = field(default=NO_CASE, repr=False)

    @property
    def _status(self) -> Status:
        """The status that gives the exit code, and the colour."""
        is_undecided = self.verdict == "cannot tell" and self.outcome.status is not Status.INTERNAL_ERROR
        if self.verdict == "still there" and self.outcome.status is Status.OK:
            return Status.MISMATCH
        return Status.UNSUPPORTED if is_undecided else self.outcome.status

    def _about(self) -> list[str]:
        lines = [f"reported: {self.reported or 'no crash, error or wrong result that we recognise'}"]
        lines += [f"decided by: {self.decided_by}"] if self.decided_by else []
        return [*lines, f"because: {self.reason}"] if self.reason else lines

    def __str__(self) -> str:
        return "\n".join([*self.changes, str(self.outcome), *self._about(), f"verdict: {self.verdict}"])


def replay(
    report: str | os.PathLike[str], pipeline: "PipelineLike | None" = None, **options: Unpack[RunOptions]
) -> Replay:
    """Run the IR and the commands in a bug report, and say whether its fault is still there.

    `report` is the report's text or its Path. `pipeline` and the options take the place of those in its commands.
    """
    return replay_source(read_source(report, REPORT_LIMIT), pipeline, options)


def replay_source(source: Source, pipeline: "PipelineLike | None", options: Mapping[str, Any]) -> Replay:
    report, given = Report(source), None if pipeline is None else Pipeline(pipeline)
    _require_ir(report, has_pipeline=given is not None)
    try:
        located = builds.locate(options.get("toolchain"))
        builds.probe(located)
    except Halt as halt:
        return Replay(Outcome(halt.status, "parse", halt.message), None, "cannot tell", (), halt.message)
    if given is None:
        mentioned, strays = report.unread(builds.catalog(located))
        commands = report.commands + report.guessed_commands(mentioned)
        unread = [f"the report speaks of {name}, which is in no command that we found" for name in mentioned]
        unread += [f"this line belongs to no command that we found: {line}" for line in strays]
        if report.symptom.compares_runs and len(commands) == 1 and not report.symptom.outputs:
            unread.append("the report compares two runs, and we found one command, which may be the good one")
    else:
        # A mistake in the user's own pipeline is theirs, whatever the report holds.
        rerun(make_case("", given, {"toolchain": options.get("toolchain")}))
        commands, unread = _with_other_passes(report.commands), []
    if not commands:
        raise UsageError(f"{report.name} holds IR but no command: give the pipeline with -p")
    pairings = report.pairings(commands)
    if len(pairings) > MOST_TRIES:
        unread.append(f"only the likeliest {MOST_TRIES} of its {len(pairings)} pairings of a command and IR were tried")
    decisions: list[Decision] = []
    for pairing in pairings[:MOST_TRIES]:
        decisions.append(_decided(pairing, report, given, options))
        if decisions[-1].verdict == "still there":
            break
    verdict, reason, tried = verdicts.on_all(decisions, report, unread)
    case = tried.attempt.to_reduce or tried.outcome._case
    return Replay(
        tried.outcome, str(report.symptom) or None, verdict, tuple(tried.changes), reason, str(tried.pairing), case
    )


def _require_ir(report: Report, *, has_pipeline: bool) -> None:
    if pasted.is_patch(report.text) and not (report.pieces and (report.commands or has_pipeline)):
        raise UsageError(
            f"{report.name} holds only patches and talk about them: there is no command with its IR to run"
        )
    if not report.pieces:
        raise UsageError(f"{report.name} holds no MLIR, so there is nothing to run")


def _with_other_passes(commands: list[Command]) -> list[Command]:
    """What is left of the commands when the user gives the passes: the different ways in which they run the result."""
    left: dict[str, Command] = {}
    for command in commands or [Command("")]:
        how = (command.options, command.splits, command.translates, command.check_prefixes)
        changes = ["changed: -p takes the place of the report's passes"] if commands else []
        changes += [change for change in command.changes if isinstance(change, NotRun)]
        text = "the pipeline of -p" + (f" in place of {command.text}" if command.text else "")
        left.setdefault(repr(how), replace(command, text=text, stages=[], changes=changes))
    return list(left.values())


def _decided(pairing: Pairing, report: Report, pipeline: Pipeline | None, options: Mapping[str, Any]) -> Decision:
    symptom = report.symptom
    decision = verdicts.on_one(Trying(pairing, symptom, pipeline, options).tried(), symptom)
    if decision.by.attempt.lacks_a_pass and symptom.status:
        # A test pass of the reporter's build is often in the command by chance, and the fault does not need it.
        without = verdicts.on_one(
            Trying(pairing, symptom, pipeline, options).tried(without_lacking_passes=True), symptom
        )
        decision = without if without.verdict == "still there" else decision
    if pairing.is_long_shot and decision.verdict == "still there" and not symptom.status:
        return decision._replace(verdict="cannot tell")
    return decision


def is_report(case: Case, *, has_pipeline: bool) -> bool:
    """Whether a command that takes IR was given a report or a test instead, whose own commands say what to run."""
    source = case.source
    if len(source.data) > REPORT_LIMIT or (has_pipeline and source.name.endswith(".mlir")):
        return False
    report = Report(source)
    return report.has_command and bool(report.pieces) and (report.has_prose or not has_pipeline)


def case_for_triage(source: object, pipeline: "PipelineLike | None", options: Mapping[str, Any]) -> Case:
    """The Case of IR and a pipeline, or that of the pairing which decides a report."""
    plain = make_case(source, pipeline, {name: options[name] for name in options.keys() & {"source_limit"}})
    if not is_report(plain, has_pipeline=pipeline is not None):
        return make_case(plain.source, pipeline, options)
    replayed = replay_source(plain.source, pipeline, options)
    if replayed.outcome.status in (Status.UNSUPPORTED, Status.INTERNAL_ERROR):
        raise Halt(replayed.outcome.status, replayed.outcome.message)
    return replayed._case
