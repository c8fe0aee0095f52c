"""`save`: an Outcome as a lit test that asks for the right behaviour, and so fails while a fault is there."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from testbench.checks.placement import PLACEMENT
from testbench.checks.printed import printed_difference
from testbench.checks.standard import Standard
from testbench.errors import Status, UsageError
from testbench.judging.reference import verdict
from testbench.model.case import Case
from testbench.model.findings import POISON
from testbench.model.outcome import Outcome
from testbench.running.runner import rerun
from testbench.saving.closed import closed
from testbench.saving.pinning import held_to_the_interpreter
from testbench.saving.reproduce import run_flags
from testbench.saving.seal import MARK, SavedFile, program_digest, sealed

FORMAT = 1
_HEADER = re.compile(rf"^{MARK}(\d+): (.*)$", re.MULTILINE)
_KEYWORD = re.compile(r"(?:RUN|XFAIL|REQUIRES|UNSUPPORTED|ALLOW_RETRIES|(?:RE)?DEFINE|COM|CHECK\S*|SAVED\S*) ?:|END\.")
# Stands for lit's %S while the rest of a word is escaped.
FOLDER = "\0"


@dataclass
class LitTest:
    """The lit test for an Outcome, with its side files, whose names begin with `stem`."""

    outcome: Outcome
    stem: str
    # The digests of the programs that it tests: the Outcome's, and any that this was reduced from.
    programs: set[str] = field(default_factory=set)
    side_files: dict[str, bytes] = field(default_factory=dict)
    # Each is a pipe of commands.
    commands: list[list[str]] = field(default_factory=list)
    directives: list[str] = field(default_factory=list)
    source: str = ""
    # Whether mlir-opt, mlir-runner and FileCheck are all that it needs.
    is_stock: bool = False

    def __post_init__(self) -> None:
        self.outcome = held_to_the_interpreter(self.outcome)
        case = self.outcome._case
        if case is None or self.outcome.toolchain is None:
            raise UsageError(f"this Outcome has no case to save: {self.outcome.message}")
        self.programs = self.programs | {program_digest(case.source)}
        if self.outcome.phase in ("parse", "passes") and self.outcome.status is not Status.OK:
            case = case.compile_only()
        has_own_steps = any(step.payload or step.program for step in case.pipeline._steps)
        stock_tools_miss_it = self.outcome.status in (Status.RESOURCE_LIMIT, Status.UNDEFINED)
        needs_testbench = case.gpu or case.interpret or case.signature_from or has_own_steps or stock_tools_miss_it
        needs_testbench = needs_testbench or case.budget.is_set or self._needs_poison(case)
        form = closed(self.outcome) if case.entry and not needs_testbench else None
        self.is_stock = not needs_testbench and (case.entry is None or form is not None)
        self.case = form.case if form else case
        self.source = self.case.source.text
        file = (
            "%s"
            if self.case.source.is_original_text
            else run_line_words([self._add_side_file("mlirbc", self.case.source.data)])
        )
        self._wanted = form.wanted if form else None
        filecheck = self._prepare_filecheck(self._wanted)
        if self.is_stock and self._needs_the_checker():
            # This run gets the directives too, because only the checker's poison shows a lost initialisation.
            checked = " | ".join([self._testbench_command(file, self.case.unchecked()), *filecheck])
            self.commands.append([f"%if bindings %{{ {checked} %}}"])
        pipe = (
            self._stock_pipe(file)
            if self.is_stock
            else [self._testbench_command(file, self._expecting_values(self.case))]
        )
        self.commands.append(pipe + filecheck)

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

    def _add_side_file(self, name: str, data: bytes) -> str:
        """Keep `data` as a file beside the test, and return the path by which a RUN line finds it."""
        # The name must not end in .mlir, or lit would take the file for a test.
        file = f"{self.stem}.{name.replace('.mlir', '.transform')}"
        self.side_files[file] = data
        return f"{FOLDER}/{file}"

    def _stock_pipe(self, file: str) -> list[str]:
        """The `mlir-opt` command for the job, followed by the `mlir-runner` command if it has an entry."""
        case = self.case
        limit = f"timeout {case.limits.timeout:g} " if self.outcome.status is Status.TIMEOUT else ""
        flags = [f"--pass-pipeline={self.outcome.pipeline}"]
        if case.allow_unregistered:
            flags.append("--allow-unregistered-dialect")
        pipe = [f"{limit}mlir-opt {file} {run_line_words(flags)}"]
        if case.entry:
            flags = ["-e", case.entry, "--entry-point-result=void", f"-O{case.opt_level}"]
            flags += [f"--shared-libs={library}" for library in case.shared_libs]
            libraries = "%mlir_c_runner_utils,%mlir_runner_utils"
            if "@mlirAsync" in (self.outcome.ir or ""):
                libraries += ",%mlir_async_runtime"
            if "@_mlir_apfloat_" in (self.outcome.ir or ""):
                libraries += ",%mlir_apfloat_wrappers"
            pipe.append(f"{limit}mlir-runner {run_line_words(flags)} --shared-libs={libraries}")
        return pipe

    def _testbench_command(self, file: str, case: Case) -> str:
        return f"testbench run {file} {run_line_words(run_flags(case, self.outcome, self._add_side_file))}"

    def _prepare_filecheck(self, wanted: str | None) -> list[str]:
        """Set the test's directives, and return its FileCheck command in a list, which is empty if none is needed."""
        check = self.case.check
        if check is not None and check == self.source:
            return ["FileCheck %s"]
        prefix = "SAVED" if "CHECK" in self.source else "CHECK"
        while prefix in self.source:
            prefix += "X"
        if check is not None:
            self.directives = [re.sub(r"\bCHECK", prefix, line.strip(), count=1) for line in check.strip().splitlines()]
        elif wanted and wanted.strip():
            self.directives = exact_directives(wanted, prefix)
        flag = "" if prefix == "CHECK" else f" --check-prefix={prefix}"
        return [f"FileCheck %s{flag}"] if self.directives else []

    @property
    def text(self) -> str:
        outcome, toolchain = self.outcome, self.outcome.toolchain
        assert toolchain
        about = [f"testbench case {FORMAT}: {outcome.signature or outcome.status}", f"Seen on {toolchain.description}."]
        case = outcome._case
        is_unjudged = case and case.entry and not (case.expect or case.check) and outcome._baseline is None
        if is_unjudged and outcome.status is Status.OK and (outcome.values or outcome.memrefs or outcome.stdout):
            about.append("The interpreter cannot run this, so the values are the compiler's own: read them.")
        lines = [*map(without_lit_keywords, about), ""]
        lines += ["RUN: " + " \\\n// RUN:   | ".join(pipe) for pipe in self.commands]
        if _KEYWORD.search(self.source + "".join(self.directives).replace("CHECK", "")):
            # What follows is the user's, and lit must not take its RUN lines for ours.
            lines.append("END.")
        if self.directives:
            lines += ["", *self.directives]
        text = "".join(f"// {line}".rstrip() + "\n" for line in lines) + f"\n{self.source.strip()}\n"
        return sealed(text, self.programs, self.stem, self.side_files)


def run_line_words(words: Sequence[str]) -> str:
    """Join the words for a RUN line, escaped for both the shell and lit."""
    if any("\n" in word or "%(line" in word for word in words):
        raise UsageError("a RUN line cannot hold a line break or '%(line)'")
    return shlex.join(words).replace("%", "%%").replace(FOLDER, "'%S'")


def without_lit_keywords(text: str) -> str:
    """The text on one line, with the keywords of lit and FileCheck in lower case so that they do nothing."""
    return _KEYWORD.sub(lambda keyword: keyword[0].lower(), " ".join(text.split()))


def exact_directives(output: str, prefix: str) -> list[str]:
    """FileCheck directives that accept the lines of `output` and nothing else."""
    directives = [f"{prefix}-NOT: {{{{.}}}}"]
    for number, line in enumerate(output.strip("\n").split("\n")):
        parts = (re.sub(r"\[(?=\[)|\{(?=\{)|\{$", r"{{\\\g<0>}}", part) for part in PLACEMENT.split(line.strip()))
        pattern = "{{^ *}}" + "{{.*}}".join(parts) + "{{ *$}}"
        keyword = prefix if number == 0 else f"{prefix}-NEXT"
        directives.append(f"{keyword}: {pattern}" if line else f"{prefix}-EMPTY:")
    return [*directives, directives[0]]


def save(outcome: Outcome, path: str | os.PathLike[str]) -> None:
    """Write a lit test that repeats the job, arguments included.

    It replaces only a test that `save` wrote for the same program, and that no one has edited since.
    """
    write(LitTest(outcome, Path(path).stem), Path(path), outcome._case.source.name if outcome._case else "")


def write(test: LitTest, path: Path, source_name: str) -> None:
    earlier = SavedFile.at(path, source_name)
    earlier.check_holds(test.programs)
    earlier.check_gives_way_to(test.text, test.side_files)
    earlier.replace(test.text, test.side_files)


def saved_signatures(text: str) -> list[str]:
    return [signature.strip() for _, signature in _HEADER.findall(text)]
