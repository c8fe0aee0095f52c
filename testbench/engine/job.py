"""One job inside MLIR: it answers the requests of `model/messages.py`."""

import functools
import gc
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any, cast

from testbench.engine import native, probe
from testbench.engine.compile.diagnostics import record_diagnostics
from testbench.engine.compile.parse import parse_module, parse_quietly
from testbench.engine.compile.pipeline import RunnableStage, build
from testbench.engine.compile.progress import Progress, kernel_texts
from testbench.engine.context import has_body, new_context, select, symbol_name, top_level
from testbench.engine.native import libc
from testbench.errors import Halt, Status
from testbench.model import comparison, messages
from testbench.model.journal import Diagnosed, Journal, LeftToJit, Repaired
from testbench.model.messages import Declared, Reply, Request
from testbench.passes.syntax import RefusedStep, parse

if TYPE_CHECKING:
    from testbench.engine.compare.pair import Pair
    from testbench.engine.execute.interpreted import Interpreted, Rehearsal
    from testbench.engine.execute.program import LoadedModule

_FUNCTIONS = ("func.func", "llvm.func")
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


class Job:
    def __init__(
        self, journal: Journal, *, in_caller: bool, context: Any = None, ask: comparison.AskSolver | None = None
    ) -> None:
        self._ask = ask
        self._journal = journal
        self._in_caller = in_caller
        self._context = context or new_context()
        self._handler = record_diagnostics(self._context, journal)
        self._stages: list[RunnableStage] = []
        self._module: Any = None
        self._signatures: dict[str, Declared] = {}
        # With the memory checker: for each function, which parameters it must not write.
        self._read_only: dict[str, list[bool]] | None = None
        self._kernels: dict[str, str] = {}
        self._program: LoadedModule | None = None
        self._interpreted: Interpreted | None = None
        self._rehearsal: Rehearsal | None = None
        self._pair: Pair | None = None
        self._finished: list[Job] = []

    def answer(self, request: Request[Reply]) -> Reply:
        handlers: dict[type, Callable[[Any], object]] = {
            messages.Probe: lambda _: probe.describe(),
            messages.PrintHelp: lambda _: probe.print_help(),
            messages.Prepare: self._prepare,
            messages.Parse: self._parse,
            messages.Adopt: self._adopt,
            messages.AdoptKernels: self._adopt_kernels,
            messages.Describe: self._describe,
            messages.RunPasses: self._run_passes,
            messages.Compile: self._compile,
            messages.Print: lambda request: self._printed(request.printing),
            messages.Load: self._load,
            messages.Interpret: self._interpret,
            messages.Call: self._call_on_copies,
            messages.KernelSeconds: self._kernel_seconds,
            messages.TakeReport: lambda _: self._take_report(),
            messages.Unload: lambda _: self.close(),
            comparison.LoadSource: self._load_source,
            comparison.LoadResult: lambda request: self._loaded_pair.load_result(request),
            comparison.CompareLooseOperations: lambda _: self._loaded_pair.compare_loose_operations(),
            comparison.IsUnchanged: lambda request: self._loaded_pair.is_unchanged(request.name),
            comparison.Extract: lambda request: self._loaded_pair.extract(request),
            comparison.Compare: lambda request: self._loaded_pair.compare(request),
        }
        return cast("Reply", handlers[type(request)](request))

    @property
    def _loaded(self) -> "LoadedModule":
        assert self._program is not None
        return self._program

    @property
    def _loaded_pair(self) -> "Pair":
        assert self._pair is not None
        return self._pair

    def _load_source(self, request: comparison.LoadSource) -> comparison.Listed:
        from testbench.engine.compare.pair import Pair

        assert self._ask, "only a worker compares"
        if self._pair is None:
            native.keep_freed_memory()
            # The interpreter makes many small objects, and hardly any cycles.
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        self._pair = Pair(request, self._context, self._journal, self._ask)
        return self._pair.listed()

    def _prepare(self, request: messages.Prepare) -> str | messages.Refusal:
        try:
            self._stages, text = build(parse(request.pipeline), request.payloads, self._context, request.verifies)
        except RefusedStep as refusal:
            return messages.Refusal(refusal.step.name, refusal.reason)
        return text

    def _parse(self, request: messages.Parse) -> dict[str, Declared]:
        self._context.allow_unregistered_dialects = request.allow_unregistered
        self._module = parse_module(request.source, self._context)
        if self._module is None:
            raise Halt(Status.REJECTED, "the source does not parse")
        if request.wants_signatures:
            self._note_interface(sanitize=request.sanitize)
        return self._signatures

    def _adopt(self, request: messages.Adopt) -> str | None:
        self._context.allow_unregistered_dialects = request.allow_unregistered
        module = parse_quietly(request.text, self._context)
        if isinstance(module, str):
            return module
        # This dialect takes operations that it does not know, such as those of a later version.
        is_registered = functools.cache(self._context.is_registered_operation)
        if unknown := select(module.operation, lambda name: name.startswith("llvm.") and not is_registered(name)):
            return f"it has no operation {unknown[0].name}"
        self._module = module
        self._note_interface(sanitize=request.sanitize)
        return None

    def _note_interface(self, *, sanitize: bool) -> None:
        self._signatures, read_only = _interface_of(self._module, with_read_only=sanitize)
        self._read_only = read_only if sanitize else None

    def _adopt_kernels(self, request: messages.AdoptKernels) -> str | None:
        module = parse_quietly(request.text, self._context)
        if isinstance(module, str):
            return module
        self._kernels |= kernel_texts(module.operation)
        return None

    def _describe(self, request: messages.Describe) -> messages.Interface | str:
        self._context.allow_unregistered_dialects = True
        module = parse_quietly(request.text, self._context)
        return module if isinstance(module, str) else _interface_of(module, with_read_only=True)

    def _run_passes(self, request: messages.RunPasses) -> messages.Transformed:
        progress = self._progress_for(request)
        for stage in self._stages:
            if not stage.run(self._module, progress if request.observe else None):
                return messages.Transformed(None, progress.failed, progress.seconds)
        self._kernels |= progress.kernels
        return messages.Transformed(self._printed(request.printing), None, progress.seconds, [*self._kernels.values()])

    def _compile(self, request: messages.Compile) -> tuple[str, str] | None:
        self._finished.append(job := Job(journal := Journal(), in_caller=False))
        pipeline = job.answer(request.prepare)
        if isinstance(pipeline, messages.Refusal):
            return None
        job.answer(request.parse)
        ir = job.answer(request.run).ir
        has_errors = any(event.severity == "error" for event in journal.events(Diagnosed))
        return None if ir is None or has_errors or journal.events(Repaired) else (pipeline, ir)

    def _printed(self, printing: messages.Printing) -> str:
        generic, locations = printing
        text: bytes = self._module.operation.get_asm(
            binary=True, assume_verified=True, print_generic_op_form=generic, enable_debug_info=locations
        )
        return text.decode(errors="replace")

    def _progress_for(self, request: messages.RunPasses) -> Progress:
        if not request.trace:
            return Progress(self._journal, request)
        from testbench.engine.compile.tracer import Tracer

        return Tracer(self._module, self._journal, request)

    def _load(self, request: messages.Load) -> None:
        from testbench.engine.execute.program import LoadedModule

        self._signatures |= request.signatures or {}
        if self._read_only is not None:
            marks = self._read_only if request.read_only is None else request.read_only
            # If passes have changed the parameters, the marks on them are no longer those of the arguments.
            self._read_only = {
                name: marks[name]
                for name, declared in self._signatures.items()
                if name in marks and len(marks[name]) == len(declared.parameters)
            }
        self._program = LoadedModule(
            self._module, self._signatures, self._journal, in_caller=self._in_caller, read_only=self._read_only
        )
        self._program.load(request, self._kernels)

    def _interpret(self, request: messages.Interpret) -> str | None:
        from testbench.engine.execute.interpreted import Interpreted, Rehearsal

        self._signatures |= request.signatures
        if lowered := select(self._module.operation, lambda name: name.startswith("llvm.")):
            if request.probes.falls_back:
                self._journal.record(LeftToJit())
                modules = self._module.operation.clone(), parse_quietly(request.source, self._context)
                readable = (module for module in modules if not isinstance(module, str))
                self._rehearsal = Rehearsal(
                    [Interpreted(one, self._signatures, self._journal, request) for one in readable]
                )
                # This turns the memory checker on.
                self._read_only = {}
            return str(lowered[0].name)
        self._interpreted = Interpreted(self._module, self._signatures, self._journal, request)
        return None

    def call(self, name: str, arguments: list[Any], frozen: Collection[int]) -> list[Any]:
        """Call a function on the arrays themselves, as a job in the caller's own process can."""
        if self._interpreted:
            return self._interpreted.call(name, arguments)
        if self._rehearsal:
            self._rehearsal.call(name, arguments)
        return self._loaded.function(name).call(arguments, frozen)

    def _take_report(self) -> messages.MemoryReport:
        report = (self._interpreted or self._loaded).take_report()
        if self._rehearsal:
            report.findings += self._rehearsal.take_findings()
        return report

    def _call_on_copies(self, request: messages.Call) -> messages.Returned:
        return messages.Returned(self.call(request.name, request.joined_arguments(), request.frozen), request.regions)

    def _kernel_seconds(self, request: messages.KernelSeconds) -> float:
        return (self._interpreted or self._loaded.function(request.name).frame).seconds

    def close(self) -> None:
        if self._program:
            self._program.close()
        if self._handler.attached:
            self._handler.detach()
        libc.fflush(None)


def _interface_of(module: Any, *, with_read_only: bool) -> messages.Interface:
    from testbench.engine.execute.abi import declared_types
    from testbench.engine.sanitize.borrowing import read_only_parameters

    functions = {symbol_name(op): op for op in top_level(module) if op.name in _FUNCTIONS and has_body(op)}
    read_only = {name: read_only_parameters(functions, name) for name in functions} if with_read_only else {}
    return messages.Interface({name: declared_types(function) for name, function in functions.items()}, read_only)
