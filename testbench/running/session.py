"""One Case on its way through a compiler and an executor, gathering what will become its Outcome."""

from __future__ import annotations

import contextlib
import functools
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from testbench.errors import Failed, Halt, NotLowered, Status, UsageError, as_halt, suggestion
from testbench.model.case import Case, Probes
from testbench.model.findings import Finding, GpuUse, MemoryUse, finding_from
from testbench.model.journal import INPUT_STEP, Diagnosed, Kind, LeftOver, LeftToJit, PassedStep, Repaired
from testbench.model.messages import Declared, GlobalContents, PassRun
from testbench.model.outcome import RAN_ON_JIT, Diagnostic, Outcome, Phase, Probed, Snapshot
from testbench.passes.advice import left_over
from testbench.running import explain
from testbench.running.compilers.chain import Chain
from testbench.toolchain import builds

if TYPE_CHECKING:
    from testbench.ir.source import Source
    from testbench.isolation.protocol import Record
    from testbench.model.toolchain import Toolchain
    from testbench.running.executors import Executor
    from testbench.values.signature import Arguments, Signature

# The name that MLIR gives a source that it parses from memory.
_IN_MEMORY = "-"


class Session:
    """Takes a Case through `parse`, `run_passes`, `load`, any `call`s, and `unload`. Each step may raise a Halt."""

    def __init__(self, case: Case, *, repeated_calls: bool = False) -> None:
        """`repeated_calls` is for `jit`, which calls any function of the module, any number of times."""
        self._case = case
        self._executes = repeated_calls or case.entry is not None
        self._located = builds.locate(case.toolchain)
        if self._located and not case.isolate:
            raise UsageError("isolate=False runs in this process, so it cannot use another toolchain")
        self._chain: Chain | None = None
        self._executor: Executor | None = None
        self._has_loaded = False
        self._read_only: Mapping[str, list[bool]] | None = None
        self._toolchain: Toolchain | None = None
        self._phase: Phase = "parse"
        self._pipeline = str(case.pipeline)
        self._ir: str | None = None
        self._failed_pass: PassRun | None = None
        self._declared = case.probes.declared
        self._timings: dict[str, float] = {}
        self._findings: tuple[Finding, ...] = ()
        self._returned: list[Any] | None = None
        self._interpreted: tuple[float, Mapping[int, Sequence[str]] | None] = (0.0, None)
        self._globals: Mapping[str, GlobalContents | None] | None = None
        self.memory: MemoryUse | None = None
        self.gpu = GpuUse(case.gpu) if case.gpu else None
        self.functions: dict[str, Declared] = {}

    @property
    def _compilers(self) -> Chain:
        assert self._chain is not None
        return self._chain

    @property
    def executor(self) -> Executor:
        """The job's executor. It is chosen on first use, since the choice can depend on the entry's types."""
        if self._executor is None:
            from testbench.running.executors.choice import executor_for

            entry = self.functions.get(self._case.entry or "")
            self._executor = executor_for(self._case, self._located, self._compilers, entry)
        return self._executor

    @property
    def _records(self) -> list[Record]:
        """Each compiler's record and then the executor's, which may be the last compiler's too."""
        records = self._chain.records if self._chain else []
        return list(dict.fromkeys([*records, *([self._executor.record] if self._executor else [])]))

    def parse(self) -> None:
        self._toolchain = builds.probe(self._located)
        self._chain = Chain(self._case, self._located, executes=self._executes)
        self._phase = "passes"
        self._pipeline = self._chain.prepare()
        with self._in_phase("parse"):
            self.functions = self._chain.parse(wants_signatures=self._executes)
        if self._case.signature_from:
            self._take_signatures_from(self._case.signature_from)
        if self._case.probes.declared and self._case.entry in self.functions:
            self.functions[self._case.entry] = self._case.probes.declared

    def _take_signatures_from(self, source: Source) -> None:
        from testbench.running.interfaces import interface_in

        entry = self._case.entry
        names = [entry] if entry else list(self.functions)
        functions, self._read_only = interface_in(source, names, self._case, builds.bindings_for(self._located))
        if entry and entry not in functions:
            raise UsageError(f"{source.name} defines no function '{entry}'{suggestion(entry, functions)}")
        self.functions |= {name: declared for name, declared in functions.items() if name in self.functions}

    def signature(self, name: str) -> Signature:
        from testbench.values.signature import Signature

        if name not in self.functions:
            hint = suggestion(name, self.functions) or f"; it defines: {', '.join(list(self.functions)[:20]) or 'none'}"
            raise UsageError(f"{self._case.source.name} defines no function '{name}'{hint}")
        explain.check_not_lowered(name, self.functions[name], self._case.signature_from or self._case.source)
        if self.functions[name].has_dialect_types:
            # A failure of the passes comes first, since it may be why the types are never lowered.
            self.run_passes()
        self._declared = self.functions[name]
        return Signature(name, *self._declared, names=lambda: self._case.source.parameter_names(name))

    def run_passes(self) -> None:
        """Run the passes, unless they have been run."""
        self._phase = "passes"
        while not self._compilers.is_done:
            self._run_stage()

    def _run_stage(self) -> None:
        transformed = self._compilers.run_stage()
        for name, seconds in transformed.seconds_by_pass.items():
            # A program parses and compiles in one run, so only its own report has the time of parsing.
            earlier = 0.0 if name == "parse" and not self._compilers.position else self._timings.get(name, 0.0)
            self._timings[name] = earlier + seconds
        # A pass can report an error and still claim success.
        errors = [event for event in self._events(Diagnosed) if event.severity == "error"]
        if transformed.ir is None or errors:
            self._failed_pass = transformed.failed_pass or (errors[0].running_pass if errors else None)
            explain.check_scheduled(self._diagnostics())
            raise Halt(Status.REJECTED, "a pass failed without saying why")
        if self._compilers.is_done:
            self._ir = transformed.ir
            called = [self._case.entry] if self._case.entry else self.functions
            foreign = [name for name in called if self.functions[name].has_dialect_types]
            self.functions |= self._compilers.later_signatures(foreign)

    def load(self) -> None:
        from testbench.running.executors import Compiled

        assert self._ir is not None
        with self._in_phase("jit"):
            executor, chain = self.executor, self._compilers
            has_seen_the_source = chain.is_single and chain.last.record is executor.record
            if self._case.sanitize and self._read_only is None and not has_seen_the_source:
                from testbench.running.interfaces import read_only_in_source

                self._read_only = read_only_in_source(chain, self._case, builds.bindings_for(self._located))
            self._has_loaded = True
            try:
                executor.load(Compiled(self._ir, chain, self.functions, self._read_only))
            except UsageError:
                for left in self._events(LeftOver):
                    message = left_over(left.operations, self._case.pipeline, has_tensors=left.has_tensors)
                    raise NotLowered(message) from None
                raise

    def call(self, signature: Signature, arguments: Arguments) -> tuple[Any, ...]:
        self._phase = "run"
        started = time.perf_counter()
        self._findings, self.memory = (), None
        try:
            results = self._returned = self.executor.call(signature.name, arguments)
        finally:
            if self._case.wants_a_report:
                self._take_report(with_counts=True)
        self._timings["run"] = time.perf_counter() - started
        return signature.decode(results, arguments)

    def time_kernel(self, signature: Signature, args: Sequence[object]) -> None:
        """Record the best and the middle time of several calls, each with its own copy of the arguments."""
        from testbench.values.views import copied_arguments

        seconds = []
        memrefs = signature.encode(args).memrefs
        for _ in range(self._case.probes.repeats):
            self.call(signature, signature.encode(copied_arguments(args, memrefs)))
            seconds.append(self.executor.kernel_seconds(signature.name))
        self._timings |= {"kernel": min(seconds), "usual kernel": sorted(seconds)[len(seconds) // 2]}

    def remember_call(self, entry: str, args: Sequence[object]) -> None:
        """Make this the call that a later Outcome is about."""
        self._case = replace(self._case, entry=entry, args=tuple(args))

    def unload(self) -> None:
        try:
            self.executor.unload()
        except Halt as halt:
            if halt.status is Status.MEMORY_ERROR:
                self._take_report(with_counts=False)
            raise

    def _take_report(self, *, with_counts: bool) -> None:
        report = self.executor.take_report()
        if report is None:
            return
        self._findings = tuple(finding_from(raw, self._locate) for raw in report.findings)
        if with_counts:
            self.memory = report.memory if self._case.sanitize else None
            self.gpu, self._globals = report.gpu, report.globals
            self._interpreted = report.interpreter_steps, report.seen_values

    def close(self) -> None:
        for record in self._records:
            record.close()

    @contextlib.contextmanager
    def _in_phase(self, phase: Phase) -> Iterator[None]:
        self._phase = phase
        started = time.perf_counter()
        yield
        self._timings[phase] = time.perf_counter() - started

    def failure(self, error: Exception) -> Failed:
        """Whatever went wrong, other than the caller's mistakes, as an Outcome."""
        return Failed(self.outcome(halt=as_halt(error)))

    def printed(self) -> tuple[str, str]:
        """The job's standard output and its standard error so far."""
        printed = [record.output() for record in self._records]
        return "".join(out for out, _ in printed), "".join(err for _, err in printed)

    def outcome(self, values: Sequence[Any] = (), memrefs: Sequence[Any] = (), halt: Halt | None = None) -> Outcome:
        stdout, stderr = self.printed()
        diagnostics = self._diagnostics()
        culprit = self._culprit() if halt else None
        until_culprit = Probes(stop_before=culprit, stop_stage=self._compilers.position) if culprit else None
        ran_on_jit = self._phase == "run" or not halt
        notes = tuple(Diagnostic("note", RAN_ON_JIT) for _ in self._events(LeftToJit) if ran_on_jit)
        return Outcome(
            status=halt.status if halt else Status.OK,
            phase=self._phase,
            message=self._message(halt, diagnostics, stderr),
            pipeline=self._pipeline,
            ir=self._ir,
            values=tuple(values),
            memrefs=tuple(memrefs),
            stdout=stdout,
            stderr=stderr,
            diagnostics=diagnostics + notes,
            stack=halt.stack if halt else "",
            culprit=culprit.name if culprit else None,
            findings=self._findings,
            memory=self.memory,
            gpu=self.gpu,
            repairs=tuple(dict.fromkeys(event.name for event in self._events(Repaired))),
            timings=dict(self._timings) if self._case.timing or self._case.probes.repeats else {},
            toolchain=self._toolchain,
            executor=self.executor.description if self._has_loaded else None,
            _case=self._case,
            _probed=self._probed(until_culprit, has_returned=halt is None),
        )

    def _probed(self, until_culprit: Probes | None, *, has_returned: bool) -> Probed:
        kernels, returned = self._chain.kernels if self._chain else (), self._returned if has_returned else None
        find_ir_before = functools.partial(_ir_before, self._case, until_culprit) if until_culprit else None
        return Probed(
            self._declared,
            find_ir_before,
            tuple(self._snapshots()),
            until_culprit,
            kernels,
            returned,
            *self._interpreted,
            self._globals,
        )

    def _message(self, halt: Halt | None, diagnostics: Sequence[Diagnostic], stderr: str) -> str:
        errors = explain.rejection(diagnostics) if halt else ""
        if halt and halt.status is Status.REJECTED:
            advice = explain.missing_step(diagnostics, self._case.pipeline)
            return f"{errors}\n{advice}".strip() or f"{halt.message}\n{stderr[-2000:]}".strip()
        if self._findings:
            return "\n".join(map(str, self._findings))
        if halt and errors:
            return f"{halt.message}\nbefore that:\n{errors}"
        return halt.message if halt else ""

    def _culprit(self) -> PassRun | None:
        records = self._chain.records[self._chain.position :] if self._chain else []
        return self._failed_pass or (records[0].journal.running_pass() if records else None)

    def _snapshots(self) -> Iterator[Snapshot]:
        ir = ""
        operations: Mapping[str, int] = {}
        for step in self._events(PassedStep):
            name = step.name
            if name == INPUT_STEP and ir:
                # A later stage's input is a step only if its compiler prints the same IR in another way.
                if step.ir == ir:
                    continue
                name = f"handed to {Path(step.program).name if step.program else 'the bindings'}"
            # The journal has no text for a step that changed nothing.
            if step.ir is not None:
                ir, operations = step.ir, step.operations or {}
            yield Snapshot(name, ir, step.ir is not None, step.seconds, operations, step.program, tuple(step.ran_on))

    def _events(self, kind: type[Kind]) -> list[Kind]:
        return [event for record in self._records for event in record.journal.events(kind)]

    def _diagnostics(self) -> tuple[Diagnostic, ...]:
        return tuple(map(self._diagnostic, self._events(Diagnosed)))

    def _diagnostic(self, event: Diagnosed) -> Diagnostic:
        if event.place is None:
            return Diagnostic(event.severity, event.message)
        file, text = self._locate(event.place.file, event.place.line)
        return Diagnostic(event.severity, event.message, file, event.place.line, event.place.column, text)

    def _locate(self, file: str, line: int) -> tuple[str, str]:
        """The name to show for a location's file, and the text of its line."""
        return (self._case.source.name, self._case.source.line(line)) if file == _IN_MEMORY else (file, "")


def _ir_before(case: Case, until_culprit: Probes) -> str | None:
    """Run the job again up to the culprit, so that a job that succeeds pays nothing for this."""
    again = case.compile_only(isolate=True, probes=until_culprit)
    with contextlib.closing(Session(again)) as session:
        with contextlib.suppress(Halt):
            session.parse()
            session.run_passes()
        return next((snapshot.ir for snapshot in session._snapshots()), None)
