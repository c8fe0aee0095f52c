"""`-Dvalidate=1`: each function that a test's compilers transform is run before and after."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from lit import Test

from testbench.errors import UsageError
from testbench.ir.source import Source
from testbench.judging.chunk import Chunk, ChunkCheck
from testbench.judging.comparer import Comparer
from testbench.lit.coverage import UNCHECKED, Coverage, allows_unchecked
from testbench.lit.own_compilers import Rewrite
from testbench.lit.parameters import is_on
from testbench.lit.shell import Shell
from testbench.lit.workspace import Workspace
from testbench.model.case import Case, make_case
from testbench.model.comparison import Effort
from testbench.model.journal import Rewrote
from testbench.model.verdict import Judgement, Verdict
from testbench.passes.pipeline import OptProgram, Pipeline, from_steps
from testbench.passes.syntax import parse
from testbench.validating.report import function_count, summary

# A whole suite has to stay quick, so each function gets less work than `testbench validate` gives it.
LIT_EFFORT = Effort(
    trials=24,
    total_steps=2_000,
    steps_in_a_run=15_000,
    steps_as_a_last_resort=64_000,
    large_input_steps=3_000,
    proof_steps=20_000,
)
_WAIVER = re.compile(r"//[ \t]*MAY-DIFFER:(.*)")
# A name may end a sentence, so a full stop counts only inside it. The `@` of an address follows a letter.
_WAIVED_NAME = re.compile(r"""(?<!\w)@(?:"([^"]*)"|([\w$]+(?:(?:[.-]+|::)[\w$]+)*))""")


class Tally(NamedTuple):
    """What validation did in one test."""

    functions: list[Judgement]
    through_callers: int
    waived: int
    # How many commands of a compiler did work that we could not see.
    unseen_commands: int


def validate_test(test: Any, result: Any, shell: Shell, workspace: Workspace, params: Mapping[str, str]) -> Coverage:
    """Validate what the test's commands did. lit's result stays a pass only if all that they changed agrees."""
    waivers = _waivers(Path(test.getSourcePath()).read_text("utf-8-sig", errors="replace"))
    rewrites, unseen_commands = _rewrites(shell, workspace)
    options = {"toolchain": workspace.tools.python or sys.executable, "semantics": params.get("semantics")}
    template = make_case("", None, options | {"allow_unregistered": True})
    switches = {"alias": "1", "prove": "1"} | dict(params)
    effort = LIT_EFFORT._replace(alias=is_on(switches, "alias")).proving(is_on(switches, "prove"))
    effort = effort._replace(lowering=Pipeline(params["lowering"]) if params.get("lowering") else None)
    functions, unwaived, through_callers = [], [], 0
    for check, pipeline, found in _checked(rewrites, template, effort):
        through_callers += sum(check.functions.values())
        functions += found
        for function in (function for function in found if function.verdict is not Verdict.AGREES):
            result.output += f"\n{function}\n  pipeline: {pipeline}\n"
            reason = waivers.get(function.name) or waivers.get(None)
            if reason and function.verdict is not Verdict.INTERNAL_ERROR:
                result.output += f"  waived: {reason}\n"
                continue
            unwaived.append(function)
            if function.is_fault and function.name:
                result.output += f"  If it is meant to, write in the test: // MAY-DIFFER: @{function.name} REASON\n"
    if unseen_commands:
        result.output += f"\n{_unseen(unseen_commands)}\n"
    has_gap = bool(unseen_commands) or any(function.is_unchecked for function in unwaived)
    if any(function.is_fault for function in unwaived):
        result.code = Test.FAIL
    elif any(function.verdict is Verdict.INTERNAL_ERROR for function in unwaived):
        result.code, has_gap = Test.UNRESOLVED, True
    elif has_gap and not (result.code.isFailure or allows_unchecked(params)):
        result.code = UNCHECKED
    waived = sum(function.is_fault for function in functions) - sum(function.is_fault for function in unwaived)
    # The summary needs only the counts, and a large suite's messages would fill its memory.
    counted = [replace(function, message="", arguments=None, origin=None) for function in functions]
    has_checked = any(function.is_compared or function.is_fault for function in functions)
    return Coverage("validate", has_checked, has_gap, Tally(counted, through_callers, waived, unseen_commands))


def _rewrites(shell: Shell, workspace: Workspace) -> tuple[list[Rewrite], int]:
    """What the test's compilers did, and for how many of their commands that is not known."""
    served = shell.events(Rewrote)
    rewrites = [Rewrite(one.file, one.source, one.result, one.pipeline, _pipeline(one)) for one in served]
    unseen = shell.unseen_compilations()
    for command, process in shell.own_commands:
        found = list(command.rewrites(workspace.folder))
        rewrites += filter(None, found)
        # A test may expect errors. Without that, the command has done something that we could not repeat.
        expects_errors = process.returncode != 0 or any(flag.name == "verify-diagnostics" for flag in command.flags)
        unseen += None in found and not expects_errors
    return rewrites, unseen


def _checked(
    rewrites: Sequence[Rewrite], template: Case, effort: Effort
) -> Iterator[tuple[ChunkCheck, str, list[Judgement]]]:
    # A suite often runs the same command twice, for two sets of CHECK lines.
    distinct = {(one.source, one.result): one for one in rewrites}
    with Comparer(template) as comparer:
        for rewrite in distinct.values():
            chunk = Chunk(Source(rewrite.source, rewrite.file, is_original_text=True))
            case, program = replace(template, pipeline=rewrite.pipeline), rewrite.pipeline._first_program
            check = ChunkCheck(chunk, case, _lowering_in(program, effort), rewrite.result, printed_by=program)
            yield check, rewrite.written, list(check.verdicts(comparer, entry=None))


def _lowering_in(program: str | None, effort: Effort) -> Effort:
    """A lowering that names no program runs in the test's own compiler."""
    if not (program and effort.lowering) or any(step.program for step in effort.lowering._steps):
        return effort
    return effort._replace(lowering=OptProgram(program, effort.lowering))


def _pipeline(rewrite: Rewrote) -> Pipeline:
    """The command's passes, which are run again only to find a culprit. It has none if we cannot read their text."""
    try:
        return from_steps(parse(rewrite.pipeline))
    except UsageError:
        return Pipeline()


def _waivers(text: str) -> dict[str | None, str]:
    """The reason why each function may differ. The key None stands for every function of the test."""
    waivers: dict[str | None, str] = {}
    for rest in _WAIVER.findall(text):
        if not re.search(r"\w", _WAIVED_NAME.sub("", rest)):
            raise UsageError("a MAY-DIFFER comment needs a reason: // MAY-DIFFER: @name why the meaning changes")
        names = [quoted or bare for quoted, bare in _WAIVED_NAME.findall(rest)]
        if "@" in rest and not names:
            raise UsageError(f"this MAY-DIFFER comment has an @ and no function's name: {rest.strip()}")
        waivers |= dict.fromkeys(names or [None], rest.strip())
    return waivers


def _unseen(commands: int) -> str:
    return f"{commands} command(s) of a compiler could not be followed, and were not validated"


def run_summary(tallies: Sequence[Tally]) -> str:
    functions = [function for tally in tallies for function in tally.functions]
    total, compared = sum(map(function_count, functions)), sum(function.is_compared for function in functions)
    lines = [f"Validation: {compared} function(s) compared, and {total - compared} not"]
    lines += summary(functions, sum(tally.through_callers for tally in tallies))
    if waived := sum(tally.waived for tally in tallies):
        lines.append(f"{waived} of those that differ are waived")
    if unseen := sum(tally.unseen_commands for tally in tallies):
        lines.append(_unseen(unseen))
    if total > compared:
        lines.append("lit's -a lists each function that was not compared, with its reason")
    return "\n  ".join(lines)
