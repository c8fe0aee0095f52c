"""A module on the interpreter, which takes and gives the same encoded values as the JIT."""

import math
import os
import time
from collections.abc import Mapping, Sequence
from typing import Any

from testbench.engine.compile.diagnostics import file_places
from testbench.engine.context import select
from testbench.engine.execute.atomic_kinds import atomic_kinds
from testbench.errors import Halt, Status, UsageError, unsupported
from testbench.interpret.crossing import shared_views, to_encoded, to_value
from testbench.interpret.dialects.cf import FailedAssertion
from testbench.interpret.faults import Endless, Exhausted, Undefined
from testbench.interpret.machine import Machine, Settings
from testbench.interpret.memory import View
from testbench.interpret.program import Operation, Program
from testbench.interpret.recording import RecordingMachine
from testbench.interpret.registry import BUILT_IN, Registry
from testbench.ir.reader import read_type
from testbench.ir.source import Source
from testbench.model.findings import Line, RawFinding
from testbench.model.journal import OUR_CODE, Journal
from testbench.model.messages import Declared, Interpret, MemoryReport
from testbench.refinement.damage import stands_for
from testbench.refinement.inputs import as_tensor


def own_semantics(semantics: Source | None) -> Registry:
    if semantics is None:
        return BUILT_IN
    from testbench.interpret.own.loading import load

    return load(semantics)


def program_of(module: Any, semantics: Registry = BUILT_IN) -> Program:
    """The interpreter's copy of a module as it stands now. `semantics` may add a user's own."""
    text = module.operation.get_asm(binary=True, assume_verified=True, print_generic_op_form=True)
    program = Program(text.decode(errors="replace"), semantics)
    program.enumerations["AtomicRMWKind"] = atomic_kinds
    program.is_registered = module.context.is_registered_operation
    return program


def line_of(module: Any, program: Program, op: Operation | None) -> Line | None:
    """Where an operation of the program came from. The module must not have changed since `program_of`."""
    if op is None:
        return None
    operation = select(module.operation, lambda _name: True)[program.position_of(op)]
    return next(((place.file, place.line) for place in file_places(str(operation.location))), None)


class Interpreted:
    def __init__(self, module: Any, signatures: Mapping[str, Declared], journal: Journal, request: Interpret) -> None:
        self._module = module
        self._signatures = signatures
        self._journal = journal
        probes = request.probes
        self._settings = Settings(is_strict=probes.is_strict, most_steps=probes.most_steps)
        self._program = program_of(module, own_semantics(request.semantics))
        # Globals keep their contents from one call to the next.
        self._globals: dict[Operation, View] = {}
        self._findings: list[RawFinding] = []
        self._steps = 0.0
        self._records_values = probes.records_values
        self._seen_values: dict[int, list[str]] | None = None
        self.seconds = 0.0

    def call(self, name: str, arguments: Sequence[Any], *, has_effects: bool = True) -> list[Any]:
        """Call a function and return its results. With `has_effects` it prints, and writes its memref arguments."""
        function = self._function(name)
        machine = (RecordingMachine if self._records_values else Machine)(self._program, self._settings)
        machine.globals, machine.write = self._globals, _print if has_effects else len
        self._journal.set_activity(OUR_CODE)
        try:
            results, written = self._call(machine, function, self._signatures[name], arguments)
            for position, contents in written.items() if has_effects else ():
                arguments[position][...] = contents
            return results
        except Undefined as fault:
            places = (fault.at or _return_taken(machine, function), fault.allocated_by, fault.freed_by)
            lines = (line_of(self._module, self._program, op) for op in places)
            self._findings = [RawFinding(fault.kind, fault.message, None, *lines)]
            raise Halt(Status.UNDEFINED, fault.message) from None
        except FailedAssertion as failed:
            line = line_of(self._module, self._program, failed.at)
            raise Halt(failed.status, failed.message + (f"\n  on line {line[1]}" if line else "")) from None
        except Exhausted as limit:
            # Without a limit on its steps, such a run would have gone on until its time was up.
            would_time_out = isinstance(limit, Endless) and self._settings.most_steps == math.inf
            status = Status.TIMEOUT if would_time_out else Status.RESOURCE_LIMIT
            raise Halt(status, f"the interpreter stopped, because {limit}") from None
        finally:
            self._steps = machine.steps
            self._seen_values = machine.seen_values() if isinstance(machine, RecordingMachine) else None
            self._journal.set_activity("")

    def _call(
        self, machine: Machine, function: Operation, declared: Declared, arguments: Sequence[Any]
    ) -> tuple[list[Any], dict[int, Any]]:
        """The encoded results, and by position the new contents of each memref argument that was written."""
        types = {position: str(type_) for position, type_ in enumerate(function.function_type.inputs)}
        # Bufferization makes memrefs of tensors too, but those are the function's own copies.
        memrefs = {n: arguments[n] for n, text in enumerate(declared.parameters) if text.startswith("memref<")}
        views = shared_views(memrefs, dict(enumerate(declared.parameters)))
        values = [views[n] if n in views else to_value(argument, types[n]) for n, argument in enumerate(arguments)]
        started = time.perf_counter()
        results = machine.run(function, values)
        self.seconds = time.perf_counter() - started
        # Only the elements of a memref come back from a call, and some layouts could not hold a copy of them.
        encoded = list(map(to_encoded, results, map(as_tensor, map(read_type, declared.results))))
        written = {}
        for position, view in views.items():
            if view.buffer.is_written:
                type_text = as_tensor(read_type(declared.parameters[position]))
                written[position] = to_encoded(view, type_text, f"is left in argument {position + 1}")
        return encoded, written

    def _function(self, name: str) -> Operation:
        function = self._program.functions.get(name)
        if function is None:
            raise UsageError(f"the pipeline removed or renamed @{name}; is it private?")
        now, declared = function.function_type, self._signatures[name]
        for types, texts in ((now.inputs, declared.parameters), (now.results, declared.results)):
            if len(types) != len(texts) or not all(map(stands_for, types, map(read_type, texts))):
                raise unsupported(
                    f"the pipeline gave @{name} a signature that the interpreter cannot match with the one in the "
                    f"source: {now}"
                )
        return function

    def take_report(self) -> MemoryReport:
        findings, self._findings = self._findings, []
        return MemoryReport(findings, None, None, self._steps, self._seen_values)


class Rehearsal:
    """Looks for the undefined behaviour of calls that were to be interpreted, and that the JIT has to make."""

    def __init__(self, programs: Sequence[Interpreted]) -> None:
        """The first of these forms of the program that the interpreter can run is the one that counts."""
        self._programs = list(programs)
        self._findings: list[RawFinding] = []

    def call(self, name: str, arguments: Sequence[Any]) -> None:
        """Raise a Halt unless the call runs to its end. It leaves no trace."""
        program = self._programs[0]
        try:
            program.call(name, arguments, has_effects=False)
        except Halt as halt:
            self._findings = program.take_report().findings
            if halt.status is not Status.UNSUPPORTED or len(self._programs) == 1:
                raise
            del self._programs[0]
            self.call(name, arguments)

    def take_findings(self) -> list[RawFinding]:
        findings, self._findings = self._findings, []
        return findings


def _return_taken(machine: Machine, function: Operation) -> Operation:
    """The operation to name for a fault in what a function gave back: its return, if only one has run."""
    terminators = (block.terminator for block in function.regions[0])
    returns = [op for op in terminators if op in machine.reached and not op.written.successors]
    return returns[0] if len(returns) == 1 else function


def _print(text: str) -> None:
    """Write to the descriptor at once, so that the text counts against the limit and outlives a timeout."""
    unwritten = text.encode(errors="surrogateescape")
    while unwritten:
        unwritten = unwritten[os.write(1, unwritten) :]
