"""An Outcome: everything that a job produced."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NoReturn

from testbench.checks.standard import Standard
from testbench.errors import Failed, Status, UsageError
from testbench.model.case import NO_CASE, Case, Probes
from testbench.model.findings import Finding, GpuUse, MemoryUse
from testbench.model.fingerprint import fingerprint
from testbench.model.journal import Severity
from testbench.model.messages import Declared, GlobalContents
from testbench.model.toolchain import Toolchain
from testbench.model.verdict import Judgement, Verdict
from testbench.plumbing.displayable import Displayable

if TYPE_CHECKING:
    from testbench.ir.source import Source
    from testbench.ir.types import ScalarType
    from testbench.passes.pipeline import Pipeline

Phase = Literal["parse", "passes", "jit", "run", "check"]

RAN_ON_JIT = "not interpreted but for its undefined behaviour: the IR is in the llvm dialect, so the JIT ran it"
_COMMENT = re.compile(rb"//[^\n]*")
# An absent sparse entry has no sign, and these fast-math flags allow either.
_LEAVES_ZEROS_UNSIGNED = re.compile(rb"sparse_tensor|fastmath<[^>]*\b(?:fast|nsz)\b")


def jit_of(toolchain: Toolchain | None) -> str:
    return f"the JIT of {toolchain}"


@dataclass(frozen=True)
class Diagnostic:
    severity: Severity
    message: str
    file: str | None = None
    line: int | None = None
    column: int | None = None
    source_line: str = ""

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}: " if self.file is not None else ""
        return f"{place}{self.severity}: {self.message}{self._excerpt()}"

    def _excerpt(self) -> str:
        if not self.source_line:
            return ""
        before = self.source_line.encode()[: (self.column or 1) - 1].decode(errors="ignore")
        # A line of weights can be megabytes long.
        start = max(0, len(before) - 160)
        shown = self.source_line[start : start + 240].replace("\t", " ")
        return f"\n  {shown}\n  {' ' * (len(before) - start)}^"


@dataclass(frozen=True)
class Snapshot:
    """The IR after one pass."""

    name: str
    ir: str = field(repr=False)
    changed: bool
    seconds: float
    # How many there are of each.
    operations: Mapping[str, int] = field(repr=False)
    # The `*-opt` program that ran it, or None for the bindings.
    program: str | None = None
    # The names of the functions that it ran on. There are none if it ran on the whole module.
    functions: tuple[str, ...] = ()

    @property
    def _title(self) -> str:
        named = [f"@{name}" for name in self.functions[:3]]
        more = f" and {len(self.functions) - len(named)} more" if len(self.functions) > len(named) else ""
        return f"{self.name} on {', '.join(named)}{more}" if named else self.name


class Probed(NamedTuple):
    """What a job gives the judge and the reducer, beyond what users see. Its Probes ask for most of it."""

    # The entry's parameter and result types.
    declared: Declared | None = None
    find_ir_before: Callable[[], str | None] | None = None
    snapshots: tuple[Snapshot, ...] = ()
    # The probes with which the job stops just before its culprit, if that failed while it ran.
    until_culprit: Probes | None = None
    # For the emulator, texts that have the final IR's kernels before they became binaries.
    kernels: tuple[str, ...] = ()
    # The results in the form in which they crossed the call, if it returned.
    returned: Sequence[Any] | None = None
    # How many steps the call took, if the interpreter ran it.
    interpreter_steps: float = 0.0
    # What the interpreter saw each operation give, if it was asked to record that.
    seen_values: Mapping[int, Sequence[str]] | None = None
    # What the public globals held after the call, if that was asked for and the executor can tell.
    globals: Mapping[str, GlobalContents | None] | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Outcome(Displayable):
    """What the compiler and the compiled code did. See docs/running.md for each field."""

    status: Status
    phase: Phase
    message: str = ""
    pipeline: str = ""
    ir: str | None = None
    values: tuple[Any, ...] = ()
    memrefs: tuple[Any, ...] = ()
    stdout: str = ""
    stderr: str = ""
    diagnostics: tuple[Diagnostic, ...] = ()
    stack: str = ""
    culprit: str | None = None
    findings: tuple[Finding, ...] = ()
    memory: MemoryUse | None = None
    gpu: GpuUse | None = None
    repairs: tuple[str, ...] = ()
    timings: Mapping[str, float] = field(default_factory=dict)
    toolchain: Toolchain | None = None
    # With `reference`: the steps before the culprit whose IR could not be run, each with why.
    steps_not_run: tuple[str, ...] = ()
    # What ran the final IR, in words. It is None if nothing did.
    executor: str | None = None
    # What was asked, so that the Outcome can be reproduced.
    _case: Case = NO_CASE
    _probed: Probed = field(default_factory=Probed)
    # What the reference gave.
    _baseline: "Outcome | None" = None
    # The judge's verdict, if that decided the status.
    _judgement: Judgement | None = None
    # What tells this fault from others with the same symptom, where a hunt has found that out.
    _needs: str = ""

    @property
    def source(self) -> str:
        """The IR that went in, or "" if that was not text."""
        return self._case.source.text

    @functools.cached_property
    def ir_before(self) -> str | None:
        """The IR as it stood before the culprit. The first use runs the passes again, up to there."""
        return self._probed.find_ir_before() if self._probed.find_ir_before else None

    @property
    def signature(self) -> str | None:
        kinds = ", ".join(sorted({finding.kind for finding in self.findings}))
        where = " after ".join(filter(None, (kinds, self.culprit))) or self.phase
        signature = fingerprint(self.status, where, self.message, self.stack)
        return f"{signature}: needs {self._needs}" if self._needs else signature

    @property
    def _source(self) -> "Source":
        return self._case.source

    @property
    def _reference(self) -> "Pipeline | str | None":
        return self._case.reference

    @property
    def _has_an_entry(self) -> bool:
        return self._case.entry is not None

    @property
    def _tolerances(self) -> Standard | None:
        """The tolerances that the user gave, if any."""
        return Standard(self._case.rtol, self._case.atol) if self._case.has_tolerances else None

    @property
    def _expected(self) -> tuple[Any, ...]:
        """The values that its own failed to match: the reference's, or else the user's."""
        if self.status is not Status.MISMATCH:
            return ()
        right = self._baseline if self._differs else None
        return (self._case.expect or ()) if right is None else (*right.values, *right.memrefs)

    @property
    def _standard_between_runs(self) -> Standard:
        """The tolerances for two runs of its program. The sign of zero counts, unless that leaves it open."""
        source = self._source
        code = _COMMENT.sub(b"", source.data) if source.is_original_text else source.data
        return Standard(self._case.rtol, self._case.atol, signed_zeros=not _LEAVES_ZEROS_UNSIGNED.search(code))

    @property
    def _verdict(self) -> Judgement:
        assert self._judgement is not None, "this Outcome did not come from the judge"
        return self._judgement

    @property
    def _has_output(self) -> bool:
        """Whether the call gave anything that could be compared."""
        return bool(self.values or self.memrefs or self.stdout)

    @property
    def _differs(self) -> bool:
        """Whether it failed because it does not agree with its reference."""
        return self._baseline is not None and self._judgement is not None and self._judgement.is_fault

    @property
    def _is_the_programs_fault(self) -> bool:
        """Whether the source was found to be undefined on the job's input."""
        return self._judgement is not None and self._judgement.verdict is Verdict.UNDEFINED

    @property
    def _is_the_source_itself(self) -> bool:
        """Whether this is a run on the interpreter with no pass before it, which says what the program means."""
        return self._case.interpret and not self._case.pipeline._has_passes and not self._was_left_to_jit

    @property
    def _was_left_to_jit(self) -> bool:
        """Whether the JIT ran a job that asked for the interpreter."""
        return any(diagnostic.message == RAN_ON_JIT for diagnostic in self.diagnostics)

    @property
    def _has_executor_of_its_own(self) -> bool:
        """Whether anything but the toolchain's own JIT ran the code, which goes without saying."""
        return self.executor is not None and self.executor != jit_of(self.toolchain)

    @property
    def _elements(self) -> "list[ScalarType]":
        """The element type of each result, and then of each memref argument."""
        from testbench.ir.types import ScalarType
        from testbench.values.types import parse_type

        parameters, results = self._probed.declared or ([], [])
        types = map(parse_type, [*results, *(text for text in parameters if text.startswith("memref<"))])
        return [type_ if isinstance(type_, ScalarType) else type_.element for type_ in types]

    @property
    def _parameters(self) -> list[str]:
        return self._probed.declared.parameters if self._probed.declared else []

    @property
    def _labelled_values(self) -> dict[str, Any]:
        """The results and then the memref arguments, each by the name that messages give it."""
        if not (self.values or self.memrefs):
            # A job that only compiles never loads NumPy.
            return {}
        from testbench.checks.numeric import value_labels

        labels = value_labels(len(self.values), len(self.memrefs), self._parameters)
        return dict(zip(labels, (*self.values, *self.memrefs), strict=True))

    def assert_ok(self) -> None:
        __tracebackhide__ = True
        if self.status is not Status.OK:
            raise Failed(self)

    def assert_filecheck(self, directives: str, *, on: Literal["ir", "stdout"] = "ir") -> None:
        """Require `ok`, then that FileCheck accepts the final IR, or what the compiled code printed."""
        from testbench.checks.filecheck import filecheck

        __tracebackhide__ = True
        self.assert_ok()
        if on not in ("ir", "stdout"):
            raise UsageError(f"on must be 'ir' or 'stdout', not {on!r}")
        text = self.ir if on == "ir" else self.stdout
        program = self.toolchain.filecheck if self.toolchain else None
        difference = filecheck(directives, text or "", subject=on, program=program)
        case = self._case.compile_only() if on == "ir" else replace(self._case, expect=None)
        self._require_no(difference, case, check=directives)

    def assert_close(self, *expected: object, rtol: float | None = None, atol: float | None = None) -> None:
        """Require `ok`, then that the results are close to `expected`, one value each.

        The final contents of the memref arguments may follow the results, for all of them or for none.
        """
        from testbench.checks.numeric import compare

        __tracebackhide__ = True
        self.assert_ok()
        types: dict[str, Any] = {"elements": self._elements, "parameters": self._parameters}
        difference = compare(self.values, self.memrefs, expected, rtol, atol, **types)
        self._require_no(difference, self._case, check=None, expect=expected, rtol=rtol, atol=atol)

    def _require_no(self, difference: str | None, case: Case, **asked: Any) -> None:
        __tracebackhide__ = True
        if difference is not None:
            case = NO_CASE if self._case is NO_CASE else replace(case, **asked)
            raise Failed(replace(self, status=Status.MISMATCH, phase="check", message=difference, _case=case))

    def __bool__(self) -> NoReturn:
        raise UsageError("an Outcome has no truth value: call assert_ok(), or compare its status")

    def __repr__(self) -> str:
        return f"<Outcome {self._headline()}{f', gpu {self.gpu.backend}' if self.gpu else ''}>"

    def __str__(self) -> str:
        lines = [self._headline(), self.message]
        lines += [RAN_ON_JIT if self._was_left_to_jit else ""]
        lines += [f"not run: {step}" for step in self.steps_not_run]
        lines += [f"pipeline: {self.pipeline}" if self.pipeline else ""]
        lines += [f"toolchain: {self.toolchain}" if self.toolchain else ""]
        lines += [f"executor: {self.executor}" if self._has_executor_of_its_own else ""]
        lines += [f"gpu: {self.gpu}" if self.gpu else ""]
        lines += [f"repair: the {name} repair was applied (see docs/toolchains.md)" for name in self.repairs]
        lines += [f"stack:\n{self.stack}" if self.stack else ""]
        return "\n".join(filter(None, lines))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        values = [f"{label} = {value!s}" for label, value in self._labelled_values.items()]
        printer.text("\n".join(filter(None, [self.stdout[:20_000].rstrip(), *values, str(self)])))

    def _headline(self) -> str:
        if self.status is Status.OK:
            return "ok"
        return f"{self.status} in phase {self.phase}" + (f" ({self.culprit})" if self.culprit else "")
