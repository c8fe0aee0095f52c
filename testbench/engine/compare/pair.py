"""A module before and after a pipeline, whose functions are compared one by one."""

import functools
from typing import Any

from testbench.engine.compile.parse import parse_quietly
from testbench.engine.compile.progress import kernel_texts
from testbench.engine.context import new_context
from testbench.engine.execute.interpreted import line_of, own_semantics, program_of
from testbench.errors import Halt, Status, unsupported
from testbench.interpret.program import Operation, Program
from testbench.ir.tree import printed
from testbench.model.comparison import AskSolver, Compare, Extract, Listed, LoadResult, LoadSource
from testbench.model.journal import OUR_CODE, Journal
from testbench.model.verdict import Judgement
from testbench.refinement import damage
from testbench.refinement.judge import Judge
from testbench.refinement.ownership import OwnershipRules
from testbench.refinement.result import Result
from testbench.refinement.source import InterpretedSource
from testbench.refinement.subject import Subject, called_functions, is_private


class Pair:
    def __init__(self, request: LoadSource, context: Any, journal: Journal, ask: AskSolver) -> None:
        self._ask = ask
        self._request = request
        self._journal = journal
        self._context = context
        # A function with an operation that nothing knows is `unsupported`, and should not cost the others theirs.
        context.allow_unregistered_dialects = True
        self._semantics = own_semantics(request.semantics)
        self._source_module = self._parsed(request.text)
        self._reprinted = b""
        if request.reprints:
            self._reprinted = self._source_module.operation.get_asm(binary=True, assume_verified=True)
            self._source_module = self._parsed(self._reprinted)
        self._source = program_of(self._source_module, self._semantics)
        self._result: Program | None = None
        self._kernels: dict[str, str] = {}
        call = request.call
        self._given = InterpretedSource(self._subject(call.name), call) if call else None

    def _subject(self, name: str) -> Subject:
        if name not in self._source.functions:
            raise unsupported(f"the interpreter cannot call @{name}")
        return Subject(self._source, self._source.functions[name])

    def _parsed(self, text: bytes) -> Any:
        module = parse_quietly(text, self._context)
        if isinstance(module, str) and b"struct<" in text:
            # A context remembers the body of each named struct, and an earlier text may have given it another.
            self._context = new_context()
            self._context.allow_unregistered_dialects = True
            module = parse_quietly(text, self._context)
        if isinstance(module, str):
            raise Halt(Status.REJECTED, module)
        return module

    def listed(self) -> Listed:
        called = called_functions(self._source)
        has_callers = {name: one in called for name, one in self._source.functions.items()}
        has_globals = bool(self._given and not all(map(is_private, self._given.subject.mutable_globals.values())))
        return Listed(has_callers, bool(damage.loose_operations(self._source)), has_globals, self._reprinted)

    def extract(self, request: Extract) -> str:
        if request.name is None:
            return printed(self._source.root.written) + self._source.resources_text
        return self._subject(request.name).text + self._source.resources_text

    def load_result(self, request: LoadResult) -> None:
        self._result = None
        modules = (self._parsed(text.encode()).operation for text in request.kernels)
        self._kernels = {name: text for module in modules for name, text in kernel_texts(module).items()}
        self._result = self._source if request.text is None else program_of(self._parsed(request.text), self._semantics)

    def compare(self, request: Compare) -> Judgement:
        assert self._result is not None
        source = self._subject(request.name)
        if request.name not in self._result.functions:
            return damage.missing_function(source.function, self._result)
        result = Subject(self._result, self._result.functions[request.name], list(source.mutable_globals))
        on_jit = functools.partial(self._on_jit, source, result)
        judge = Judge(source, result, request, on_jit, self._place_of, self._ask, self._given)
        self._journal.set_activity(OUR_CODE)
        try:
            return judge.verdict()
        finally:
            self._journal.set_activity("")

    def is_unchanged(self, name: str) -> bool | None:
        assert self._result is not None
        function = self._result.functions.get(name)
        return None if function is None else self._subject(name).is_same_as(Subject(self._result, function))

    def compare_loose_operations(self) -> Judgement | None:
        assert self._result is not None
        return damage.changed_outside_functions(self._source, self._result)

    def _on_jit(self, source: Subject, result: Subject, rules: OwnershipRules | None) -> Result:
        from testbench.engine.compare.compiled import CompiledResult

        # If the process dies while LLVM compiles the result, that is no fault of ours.
        self._journal.set_activity("")
        request = self._request
        compiled = CompiledResult(source, result, rules, self._context, request.toolchain, request.gpu, self._kernels)
        self._journal.set_activity(OUR_CODE)
        return compiled

    def _place_of(self, op: Operation | None) -> str:
        file, line = line_of(self._source_module, self._source, op) or ("", 0)
        if op is None or not line:
            return op.name if op else "a value that it takes or returns"
        # MLIR gives this name to a text that it parses from memory.
        return f"{op.name} at {self._request.file if file == '-' else file}:{line}"
