"""The compiler that is an `*-opt` program."""

import contextlib
import os
import re
from collections.abc import Collection
from functools import partial

from testbench.errors import Halt, Status, unsupported
from testbench.ir.generic import parse_generic
from testbench.ir.tree import split_function_type
from testbench.isolation.command import Done
from testbench.isolation.protocol import Transcript
from testbench.model.case import Case
from testbench.model.journal import Diagnosed, PassedStep, Place
from testbench.model.messages import Declared, Printing, Refusal, Transformed
from testbench.model.toolchain import Toolchain
from testbench.passes.syntax import RefusedStep
from testbench.running.compilers import dumps, opt_trace
from testbench.running.compilers.opt_output import module_and_rest
from testbench.running.compilers.opt_pipeline import checked_pipeline
from testbench.running.compilers.opt_runs import (
    GENERIC_FORM,
    WHOLE_MODULE,
    WITHOUT_WEIGHTS,
    Compilation,
    Runs,
    has_succeeded,
    printing_flags,
    transform_pipeline,
)
from testbench.toolchain.programs import version_of

_DIAGNOSTIC = re.compile(r"^(?:(.*?):(\d+):(\d+)|<unknown>:0): (error|warning|note|remark): (.*)$", re.MULTILINE)
# Lowered code has memory of i4, and loads whole bytes. See engine/compile/i1_repair.py.
_SIGNS_OF_PACKED_I4 = re.compile(r"llvm\.getelementptr.*[,=x] i4\b"), re.compile(r"llvm\.load.* -> i8\b")


class ProgramCompiler:
    def __init__(self, case: Case, toolchain: Toolchain) -> None:
        assert toolchain.opt
        self.record = Transcript()
        self.toolchain = toolchain
        self._case = case
        self._program = toolchain.opt
        self._input = case.source.data
        self._printing = Printing(case.probes.generic, case.probes.locations)
        self._module = ""
        self._results: dict[Printing, str | None] = {}

    def prepare(self) -> str | Refusal:
        text = str(self._case.pipeline)
        try:
            if any(step.payload for step in self._case.pipeline._steps):
                checked_pipeline(version_of(self._program), transform_pipeline(os.devnull))
            else:
                text = checked_pipeline(version_of(self._program), text)
        except RefusedStep as refusal:
            return Refusal(refusal.step.name, refusal.reason)
        self._runs = Runs(self._program, self._case, text)
        return text

    def parse(self, *, wants_signatures: bool) -> dict[str, Declared]:
        with contextlib.ExitStack() as running:
            if wants_signatures:
                reading = running.enter_context(self._runs.start_reading(self._input, GENERIC_FORM, *WITHOUT_WEIGHTS))
            if (parsed := self._compile()) is not None:
                self._note_diagnostics(parsed)
                has_hung = self._attempt.done.has_timed_out
                death = self._attempt.done.death if has_hung else parsed.death
                raise death or Halt(Status.REJECTED, "the source does not parse")
            if not wants_signatures:
                return {}
            again = partial(self._runs.read, self._input, GENERIC_FORM, *WITHOUT_WEIGHTS)
            return _signatures(module_and_rest(reading.wait(), again)[0])

    def adopt(self, text: bytes) -> str | None:
        self._input = text
        parsed = self._compile()
        if parsed is None:
            return None
        error = _DIAGNOSTIC.search(parsed.stderr)
        return error[5] if error else parsed.as_crash().message

    def _compile(self) -> Done | None:
        """Run the pipeline on the input. If the parser fails, return the run that shows that."""
        if self._case.probes.stop_before:
            # The job ran before and got that far, so the input's form is all that can be wrong.
            self._attempt = Compilation(parsed := self._runs.read(self._input, *WITHOUT_WEIGHTS))
            return None if parsed.is_ok else parsed
        self._attempt = attempt = self._runs.compile(self._input, self._printing)
        return None if attempt.parsed is None or attempt.parsed.is_ok else attempt.parsed

    def run_passes(self) -> Transformed:
        probes, (done, _, named) = self._case.probes, self._attempt
        if probes.stop_before:
            if ir := self._runs.ir_before(self._input, probes.stop_before):
                self.record.journal.record(PassedStep(probes.stop_before.name, ir, program=self._program))
            return Transformed(None, None, {})
        self._note_diagnostics(done)
        if probes.trace and not done.has_timed_out:
            how = {"measures": probes.measures, "has_failed": named is not None}
            for step in opt_trace.traced_steps(self._runs, self._input, self._program, **how):
                self.record.journal.record(step)
        if named is None:
            self._module, printed = self._split(done, self._printing)
            if self.toolchain.has_i1_defect and all(sign.search(self._module) for sign in _SIGNS_OF_PACKED_I4):
                raise unsupported("this patched build lowers i4 wrongly, and the repair needs its Python bindings")
            self.record.printed[1].append(printed)
            self._results[self._printing] = _as_ours(self._module)
            return Transformed(self._results[self._printing], None, self._seconds_by_pass(), self._kernels())
        if self.toolchain.has_i1_defect and "getWidth() >= 8" in done.stderr:
            raise unsupported("this patched build cannot lower i1, and the repair needs its Python bindings")
        # If the program claimed success, the culprit is the pass that was running at the first error.
        culprit = dumps.culprit(dumps.ERROR.split(named.stderr, maxsplit=1)[0] if done.is_ok else named.stderr)
        if done.death:
            if culprit:
                self.record.journal.set_activity(*culprit)
            raise done.death
        return Transformed(None, culprit, {})

    def _split(self, done: Done, printing: Printing) -> tuple[str, str]:
        """The module that a run of the pipeline gave, and what its passes printed."""
        return module_and_rest(done, partial(self._runs.dumped, self._input, *printing_flags(printing)))

    def _seconds_by_pass(self) -> dict[str, float]:
        totals: dict[str, float] = {}
        for name, seconds in opt_trace.timings(self._runs, self._input) if self._case.timing else ():
            totals[name] = totals.get(name, 0.0) + seconds
        return totals

    def _kernels(self) -> list[str]:
        if self._case.gpu != "emulated" or "gpu.binary" not in self._module:
            return []
        flags = ["--mlir-print-ir-before=gpu-module-to-binary", WHOLE_MODULE, *printing_flags(Printing(locations=True))]
        return [_as_ours(dump.ir) for dump in dumps.read(self._runs.dumped(self._input, *flags).stderr) if dump.ir]

    def later_signatures(self, names: Collection[str]) -> dict[str, Declared]:
        found: dict[str, Declared] = {}
        for _, ir in opt_trace.generic_steps(self._runs, self._input):
            now = _signatures(ir, skips_lowered=True)
            found = {name: now[name] for name in names if name in now and now[name].has_only_builtin_types} | found
            if len(found) == len(names):
                break
        return found

    def result(self, printing: Printing) -> str | None:
        if printing not in self._results:
            module = self._runs.reprint(self._module.encode(), *printing_flags(printing))
            # A dialect's parser may not read what its printer wrote.
            if module is None and has_succeeded(done := self._runs.dumped(self._input, *printing_flags(printing))):
                module = self._split(done, printing)[0]
            self._results[printing] = module and _as_ours(module)
        return self._results[printing]

    def reprinted(self, text: bytes, generic: bool) -> bytes | None:
        module = self._runs.reprint(text, *printing_flags(Printing(generic, locations=True)))
        return _as_ours(module).encode() if module else None

    def _note_diagnostics(self, done: Done) -> None:
        if done.death or not _DIAGNOSTIC.search(done.stderr):
            self.record.printed[2].append(done.stderr)
        for file, line, column, severity, message in _DIAGNOSTIC.findall(done.stderr):
            place = Place(file.replace("<stdin>", "-"), int(line), int(column)) if line else None
            self.record.journal.record(Diagnosed(severity, message, place))


def _as_ours(printed: str) -> str:
    """A program's output as the bindings would give it: they call the source "-", and print no empty last line."""
    return printed.replace('"<stdin>":', '"-":').rstrip("\n") + "\n"


def _signatures(generic_ir: str, *, skips_lowered: bool = False) -> dict[str, Declared]:
    """The types of the functions with a body, of any dialect. `skips_lowered` leaves out those of `llvm`."""
    try:
        module = parse_generic(generic_ir)[0]
    except (ValueError, KeyError, RecursionError, StopIteration):
        raise unsupported("the program does not print the source in the generic form, which has its types") from None
    signatures = {}
    for function in module.body:
        type_ = function.get("function_type")
        if not (type_ and function.blocks and function.get("sym_name")):
            continue
        if function.name == "llvm.func" and not skips_lowered:
            signatures[function.symbol] = Declared(*function.signature)
        elif type_.startswith("("):
            signatures[function.symbol] = Declared(*split_function_type(type_))
    return signatures
