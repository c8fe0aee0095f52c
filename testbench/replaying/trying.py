"""Running one pairing of a report: as it is written where that can be done, and else with listed changes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from testbench.errors import Lacking, NotLowered, Status, UsageError
from testbench.ir import chunks
from testbench.isolation.command import run_program
from testbench.judging.agreement import difference
from testbench.model.case import Case, Probes, make_case
from testbench.model.findings import InterpreterProbes
from testbench.model.outcome import Outcome
from testbench.passes.finishing import finishing_pipeline
from testbench.passes.pipeline import Pipeline, from_steps
from testbench.passes.syntax import Step, leaves, map_leaves
from testbench.replaying import safety
from testbench.replaying.judges import Attempt, executed, validated
from testbench.replaying.old_passes import upgraded_passes
from testbench.replaying.old_syntax import Rule, upgraded_syntax
from testbench.replaying.paths import file_named_in
from testbench.replaying.report import Pairing
from testbench.replaying.symptom import Symptom
from testbench.running.runner import refused, reprinted, rerun
from testbench.toolchain import builds

_UNKNOWN_OPERATION = re.compile(r"custom op '(\S+)' is unknown|for custom op '(\S+)'|unregistered operation '(\S+)'")


@dataclass
class Try:
    """What came of a pairing."""

    pairing: Pairing
    attempt: Attempt
    changes: list[str] = field(default_factory=list)
    # The changes that could hide a fault.
    caveats: list[str] = field(default_factory=list)
    # Whether the command or the user has said what the right result is.
    has_a_judge_of_its_own: bool = False

    @property
    def outcome(self) -> Outcome:
        return self.attempt.outcome


class Trying:
    def __init__(
        self, pairing: Pairing, symptom: Symptom, pipeline: Pipeline | None, options: Mapping[str, Any]
    ) -> None:
        """`pipeline` and `options` are the user's, which take the place of the command's."""
        self._pairing = pairing
        # This copy gathers the changes that are made for this try alone.
        self._command = replace(pairing.command, changes=list(pairing.command.changes))
        self._symptom = symptom
        self._given_pipeline, self._given_options = pipeline, options
        self._catalog = builds.catalog(builds.locate(options.get("toolchain")))
        self._has_stand_ins = False

    def tried(self, *, without_lacking_passes: bool = False) -> Try:
        pipeline, text = self._pipeline(without_lacking_passes), self._pairing.piece.text
        pieces = [one.text.decode() for one in chunks.split(text.encode())[0]] if self._command.splits else [text]
        passed = []
        for piece in pieces:
            attempt = self._judged(make_case(piece + "\n", pipeline, self._options(piece, is_chunk=len(pieces) > 1)))
            if attempt.outcome.status is not Status.OK:
                break
            passed.append(attempt)
        else:
            # The fault may be in any chunk, so the one of which least is known speaks for them all.
            attempt = max(passed, key=lambda one: (one.unproven is not None, not one.agrees))
        has_a_judge = any(
            options.get("reference") is not None for options in (self._command.options, self._given_options)
        )
        return Try(
            self._pairing, attempt, list(dict.fromkeys(self._command.changes)), self._command.caveats, has_a_judge
        )

    def _pipeline(self, without_lacking_passes: bool) -> Pipeline:
        if self._given_pipeline is not None:
            return self._given_pipeline
        steps, changes, self._has_stand_ins = upgraded_passes(self._command.steps, self._catalog)
        self._command.changes += changes

        def unless_lacking(step: Step) -> list[Step]:
            if step.name in self._catalog or step.payload:
                return [step]
            self._command.drop(f"left out: the pass {step.name}, which this toolchain lacks")
            return []

        return from_steps(map_leaves(steps, unless_lacking) if without_lacking_passes else steps)

    def _options(self, text: str, *, is_chunk: bool) -> dict[str, Any]:
        options = dict(self._command.options)
        if self._symptom.status is Status.MEMORY_ERROR and "entry" in options and not options.get("interpret"):
            options["sanitize"] = True
        if self._command.check_prefixes is not None:
            if (directives := _directives(text, self._command.check_prefixes)) and not is_chunk:
                options["check"] = directives
            else:
                self._command.drop(
                    f"not run: FileCheck ({'the input is split' if directives else 'the IR has no CHECK line'})"
                )
        return options | {name: value for name, value in self._given_options.items() if value is not None}

    def _judged(self, case: Case) -> Attempt:
        if found := file_named_in(case.source.text):
            reason = f"the IR names a file for the compiler to use ({found}), and a report's paths are not used"
            return Attempt(refused(case, reason))
        if not self._command.stages and self._given_pipeline is None and self._command.caveats:
            return Attempt(refused(case, self._command.caveats[0]))
        try:
            case, compiled = self._compiled_with_todays_syntax(case)
            if compiled.status is Status.OK:
                compiled = self._through_the_other_tools(case, compiled)
            if compiled.status is not Status.OK:
                return self._unless_our_own_doing(Attempt(compiled))
            return self._executed(case, compiled) if case.entry else self._without_a_runner(case, compiled)
        except Lacking as lack:
            return Attempt(refused(case, str(lack)), lacks_a_pass=True)
        except UsageError as mistake:
            if self._given_pipeline is not None and self._given_options.keys() & {"entry", "args", "expect"}:
                raise
            return Attempt(refused(case, str(mistake)))

    def _compiled_with_todays_syntax(self, case: Case) -> tuple[Case, Outcome]:
        """Run the passes, and bring the syntax up to date for as long as the parser stops at a form that we know."""
        used: set[Rule] = set()
        while (outcome := rerun(case.compile_only())).status is Status.REJECTED and outcome.phase == "parse":
            if self._symptom.status is Status.REJECTED and has_words_of(self._symptom, outcome):
                break
            line = next((diagnostic.line for diagnostic in outcome.diagnostics if diagnostic.severity == "error"), None)
            if not (upgrade := upgraded_syntax(case.source.text, line or 0, used)):
                return case, _unsupported_if_operation_unknown(outcome)
            text, rule = upgrade
            used.add(rule)
            self._command.changes.append(f"changed: {rule.change}")
            case = case.with_text(text)
        return case, outcome

    def _through_the_other_tools(self, case: Case, compiled: Outcome) -> Outcome:
        """Do what running all the passes at once leaves out: reading the IR between compilers, and translating it."""
        if len(self._command.stages) > 1 and self._given_pipeline is None and not self._command.caveats:
            staged = compiled
            for number, stage in enumerate(self._command.stages):
                source = case.with_text(staged.ir or "") if number else case
                steps = upgraded_passes(stage, self._catalog).steps
                staged = rerun(source.compile_only(pipeline=from_steps(steps)))
                if staged.status is not Status.OK:
                    return staged
            if staged.ir != compiled.ir and not self._gives_the_same(case, staged):
                self._command.drop("changed: the compilers of the pipe ran as one, and one by one they give other IR")
        return self._translated(compiled) if self._command.translates else compiled

    def _gives_the_same(self, case: Case, staged: Outcome) -> bool:
        if case.entry is None or safety.why_not_run(staged.ir or ""):
            return False
        try:
            whole, by_stages = (
                rerun(case.unchecked()),
                rerun(case.with_text(staged.ir or "", pipeline=Pipeline()).unchecked()),
            )
        except UsageError:
            return False
        return whole.status is by_stages.status is Status.OK and difference(by_stages, whole) is None

    def _translated(self, compiled: Outcome) -> Outcome:
        """Run the toolchain's own `mlir-translate` on the result. Nothing of the report's reaches its command line."""
        program = compiled.toolchain and compiled.toolchain.program("mlir-translate")
        if not (program and compiled.ir):
            self._command.drop("not run: mlir-translate (this toolchain has none)")
            return compiled
        done = run_program([program, "--mlir-to-llvmir"], compiled.ir.encode(), compiled._case.limits)
        if done.is_ok:
            self._command.changes.append("changed: the toolchain's own mlir-translate ran in place of the report's")
            return compiled
        if done.death is None and "entry" in self._command.options and "Dialect `" in done.stderr:
            # The lowering is an old one, which is completed before the code is run.
            self._command.drop("not run: mlir-translate (the report's passes no longer reach LLVM)")
            return compiled
        status, stack = (done.death.status, done.death.stack) if done.death else (Status.REJECTED, "")
        message = f"mlir-translate: {done.death.message if done.death else done.stderr[:2000].strip()}"
        return replace(compiled, status=status, phase="jit", message=message, stack=stack)

    def _without_a_runner(self, case: Case, compiled: Outcome) -> Attempt:
        """Validate a job that has no entry, unless the report's words show that its fault is the compiler's own."""
        checked = compiled if case.check is None else rerun(case)
        if checked.status is not Status.OK or (self._symptom.words and not self._symptom.claims_a_wrong_result):
            return Attempt(checked)
        if reason := safety.why_not_interpreted(case):
            return Attempt(checked, reason)
        return self._unless_our_own_doing(validated(case, checked))

    def _executed(self, case: Case, compiled: Outcome) -> Attempt:
        if case.interpret:
            # IR that we finished for the JIT could call anything.
            case = replace(case, probes=Probes(interpreter=InterpreterProbes(falls_back=False)))
            reason = safety.why_not_interpreted(case)
            return Attempt(refused(case, reason)) if reason else executed(case)
        # The IR between the passes may be run too, so what the source declares counts as well.
        source = reprinted(case)
        if reason := safety.why_not_run(f"{compiled.ir}\n{source}") or safety.why_not_interpreted(case):
            return Attempt(refused(case, reason))
        try:
            return self._unless_our_own_doing(executed(case))
        except NotLowered:
            return self._executed_with_a_completed_lowering(case, compiled)

    def _executed_with_a_completed_lowering(self, case: Case, compiled: Outcome) -> Attempt:
        finishing = finishing_pipeline(compiled.ir or "")
        how = "bufferization and lower-to-llvm" if "one-shot-bufferize" in str(finishing) else "lower-to-llvm"
        self._command.changes.append(f"changed: the passes no longer reach LLVM, so {how} follows them")
        completed = replace(case, pipeline=case.pipeline + finishing)
        lowered = rerun(completed.compile_only())
        if reason := safety.why_not_run(lowered.ir or ""):
            return Attempt(refused(case, reason))
        attempt = self._unless_our_own_doing(executed(completed))
        if not _is_failure(attempt.outcome):
            return attempt
        # A pass of the report's was given IR that its own passes had made, and not yet their final result.
        given = [
            step.ir for step in rerun(case.compile_only(probes=Probes(trace=True)))._probed.snapshots if step.changed
        ]
        return attempt if lowered.status is Status.OK and attempt.outcome.ir_before in given[:-1] else _ours(attempt)

    def _unless_our_own_doing(self, attempt: Attempt) -> Attempt:
        written = {step.name for step in leaves(self._command.steps)}
        culprits = set((attempt.outcome.culprit or "").split(", "))
        is_ours = self._has_stand_ins and attempt.outcome.phase != "parse" and not culprits <= written
        return _ours(attempt) if is_ours and _is_failure(attempt.outcome) else attempt


def has_words_of(symptom: Symptom, outcome: Outcome) -> bool:
    return "".join((symptom.words or "").split()) in "".join(outcome.message.split())


def _is_failure(outcome: Outcome) -> bool:
    """Whether a pass may be at fault. For a source that is undefined, none is."""
    is_blameless = outcome.status is Status.UNDEFINED and outcome.culprit is None
    return outcome.status not in (Status.OK, Status.UNSUPPORTED, Status.INTERNAL_ERROR) and not is_blameless


def _ours(attempt: Attempt) -> Attempt:
    outcome = attempt.outcome
    reason = f"it ends as {outcome._headline()}, which may come from a pass that we added and not from the report's"
    unblamed = replace(
        outcome, culprit=None, _probed=outcome._probed._replace(find_ir_before=None), stack="", findings=()
    )
    return Attempt(replace(unblamed, status=Status.UNSUPPORTED, message=f"{reason}:\n{outcome.message}"))


def _unsupported_if_operation_unknown(outcome: Outcome) -> Outcome:
    if not (unknown := _UNKNOWN_OPERATION.search(outcome.message)):
        return outcome
    reason = f"this toolchain has no operation {unknown[unknown.lastindex or 0]}, and we know no equivalent"
    return replace(outcome, status=Status.UNSUPPORTED, message=f"{reason}\n{outcome.message}")


def _directives(text: str, prefixes: list[str]) -> str:
    """The lines of the text that FileCheck reads for these prefixes, with the prefix CHECK."""
    directive = re.compile(
        rf"(?<![\w-])(?:{'|'.join(map(re.escape, prefixes))})((?:-[A-Z]+(?:-\d+)?)?(?:\{{LITERAL\}})?:.*)"
    )
    found = (directive.search(line) for line in text.split("\n") if "RUN:" not in line)
    return "".join(f"CHECK{one[1]}\n" for one in found if one)
