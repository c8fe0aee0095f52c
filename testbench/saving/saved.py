"""`save`: an Outcome as a lit test that asks for the right behaviour, and so fails while a fault is there."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from testbench.checks.printed import printed_difference
from testbench.checks.standard import Standard
from testbench.errors import Status, UsageError
from testbench.judging.reference import verdict
from testbench.model.case import NO_CASE, Case
from testbench.model.findings import POISON
from testbench.model.outcome import Outcome
from testbench.running.runner import rerun
from testbench.saving.closed import closed
from testbench.saving.lit_file import LitFile, exact_directives, run_line_words, runner_command
from testbench.saving.pinning import held_to_the_interpreter
from testbench.saving.reproduce import run_flags
from testbench.saving.seal import SavedFile, program_digest


class LitTest:
    """The lit test for an Outcome, with its side files, whose names begin with `stem`."""

    def __init__(self, outcome: Outcome, stem: str, programs: Collection[str] = ()) -> None:
        """`programs` has the digests of any programs that the Outcome's was reduced from."""
        if outcome._case is NO_CASE or outcome.toolchain is None:
            raise UsageError(f"this Outcome has no case to save: {outcome.message}")
        self.outcome = held_to_the_interpreter(outcome)
        case = self.outcome._case
        self.programs = {*programs, program_digest(case.source)}
        if self.outcome.phase in ("parse", "passes") and self.outcome.status is not Status.OK:
            case = case.compile_only()
        needs_testbench = self._needs_testbench(case)
        form = closed(self.outcome) if case.entry and not needs_testbench else None
        # Whether mlir-opt, mlir-runner and FileCheck are all that it needs.
        self.is_stock = not needs_testbench and (case.entry is None or form is not None)
        self.case, self._wanted = (form.case, form.wanted) if form else (case, None)
        self._file = LitFile(self.case.source, stem)
        self.side_files, self.commands = self._file.side_files, self._file.commands
        self._add_commands()

    def _needs_testbench(self, case: Case) -> bool:
        has_own_steps = any(step.payload or step.program for step in case.pipeline._steps)
        has_own_options = case.gpu or case.interpret or case.signature_from or case.budget.is_set
        stock_tools_miss_it = self.outcome.status in (Status.RESOURCE_LIMIT, Status.UNDEFINED)
        return bool(has_own_steps or has_own_options or stock_tools_miss_it or self._needs_poison(case))

    def _add_commands(self) -> None:
        check = self.case.check
        filecheck = self._file.filecheck(exact_directives(self._wanted or "") if check is None else check)
        if not self.is_stock:
            self.commands.append([self._testbench_command(self._expecting_values(self.case)), *filecheck])
            return
        if self._needs_the_checker():
            # This run gets the directives too, because only the checker's poison shows a lost initialisation.
            checked = " | ".join([self._testbench_command(self.case.unchecked()), *filecheck])
            self.commands.append([f"%if bindings %{{ {checked} %}}"])
        self.commands.append(self._stock_pipe() + filecheck)

    def repeated_on(self, toolchain: str) -> Outcome:
        """The Outcome that the test's commands would have on another toolchain."""
        return self._rerun_with(toolchain=toolchain)

    def _needs_poison(self, case: Case) -> bool:
        """Whether the fault depends on what fresh memory holds, which stock tools leave to chance."""
        if self.outcome.status is not Status.MISMATCH or not (case.sanitize or case.reference is not None):
            return False
        return any(verdict(case.with_memory(fill=fill)).status is Status.OK for fill in (0, POISON))

    def _needs_the_checker(self) -> bool:
        """Whether the test must also run under the memory checker to show what the Outcome records."""
        if self.outcome.status in (Status.OK, Status.MEMORY_ERROR):
            return self.case.sanitize
        return self.case.sanitize and self._rerun_with(sanitize=False).status is Status.OK

    def _rerun_with(self, **changes: Any) -> Outcome:
        """Run the test's Case with these fields changed. Output other than the wanted one is a mismatch."""
        outcome = rerun(replace(self.case, reference=None, **changes))
        if (
            outcome.status is Status.OK
            and self._wanted
            and printed_difference(outcome.stdout, self._wanted, Standard(signed_zeros=True))
        ):
            return replace(outcome, status=Status.MISMATCH, phase="check")
        return outcome

    def _expecting_values(self, case: Case) -> Case:
        """If the job went well and expected nothing, make the Case expect what its reference gave, or else itself."""
        right = self.outcome if self.outcome._baseline is None else self.outcome._baseline
        values = (*right.values, *right.memrefs)
        return replace(case, expect=values) if self.outcome.status is Status.OK and values and not case.expect else case

    def _stock_pipe(self) -> list[str]:
        """The `mlir-opt` command for the job, followed by the `mlir-runner` command if it has an entry."""
        case = self.case
        flags = [f"--pass-pipeline={self.outcome.pipeline}"]
        flags += ["--allow-unregistered-dialect"] if case.allow_unregistered else []
        pipe = [f"mlir-opt {self._file.file} {run_line_words(flags)}"]
        if case.entry:
            pipe.append(runner_command(case.entry, case.opt_level, case.shared_libs, self.outcome.ir or ""))
        limit = f"timeout {case.limits.timeout:g} " if self.outcome.status is Status.TIMEOUT else ""
        return [limit + command for command in pipe]

    def _testbench_command(self, case: Case) -> str:
        return f"testbench run {self._file.file} {run_line_words(run_flags(case, self.outcome, self._file.keep))}"

    @property
    def text(self) -> str:
        outcome, case, notes = self.outcome, self.outcome._case, []
        assert outcome.toolchain
        is_unjudged = case.entry and not (case.expect or case.check) and outcome._baseline is None
        if is_unjudged and outcome.status is Status.OK and outcome._has_output:
            notes.append("The interpreter cannot run this, so the values are the compiler's own: read them.")
        return self._file.text(outcome.signature or outcome.status, outcome.toolchain, notes, self.programs)


def save(outcome: Outcome, path: str | os.PathLike[str]) -> None:
    """Write a lit test that repeats the job, arguments included.

    It replaces only a test that `save` wrote for the same program, and that no one has edited since.
    """
    write(LitTest(outcome, Path(path).stem), Path(path), outcome._source.name)


def write(test: LitTest, path: Path, source_name: str) -> None:
    earlier = SavedFile.at(path, source_name)
    earlier.check_holds(test.programs)
    earlier.check_gives_way_to(test.text, test.side_files)
    earlier.replace(test.text, test.side_files)
