"""The worker that compares functions. If one function ends it, the next gets a new one."""

import itertools
from dataclasses import replace
from typing import Self

from testbench.errors import Halt
from testbench.isolation.client import server_for
from testbench.isolation.forked import Forked
from testbench.judging.failures import stopped, unreadable_result
from testbench.judging.lowering import Lowered
from testbench.judging.steps import read_for_the_bindings
from testbench.model.case import Case
from testbench.model.comparison import (
    Compare,
    CompareLooseOperations,
    Extract,
    IsUnchanged,
    Listed,
    LoadResult,
    LoadSource,
)
from testbench.model.messages import Call, Reply, Request
from testbench.model.verdict import Judgement, Reason, Verdict
from testbench.running.series import Series
from testbench.toolchain import builds, programs

# A context keeps every type and attribute that it has parsed.
_SOURCES_IN_A_WORKER = 256


class Comparer:
    def __init__(self, template: Case) -> None:
        """`template` has the toolchain, the limits, the semantics and the GPU."""
        self._python = builds.bindings_for(builds.locate(template.toolchain))
        self._template = template
        self._worker: Forked | None = None
        # What a new worker must be told again.
        self._loaded: list[Request[object]] = []
        self._source = b""
        self._lowered: Lowered | None = None
        self._sources = 0
        # The passes never run in the worker that judges them.
        self.compiler = Series()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._end_worker()
        self.compiler.close()
        if self._lowered:
            self._lowered.comparer.close()

    def _end_worker(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None

    def load_source(self, text: bytes, file: str, *, reprints: bool = False, call: Call | None = None) -> Listed:
        """Raises a Halt if the text does not parse."""
        self._loaded, self._sources = [], self._sources + 1
        if self._sources % _SOURCES_IN_A_WORKER == 0:
            self._end_worker()
        request = LoadSource(
            text, file, builds.probe(self._python), self._template.semantics, reprints, self._template.gpu, call
        )
        listed = self._request(request)
        self._source = listed.reprinted or text
        self._loaded = [request]  # type: ignore[list-item]
        return listed

    def load_source_of(self, case: Case, call: Call | None = None) -> Listed:
        """Load a Case's source. One in a dialect that only a program knows is read by that program, and handed over."""
        try:
            return self.load_source(case.source.data, case.source.name, call=call)
        except Halt:
            if not (case.pipeline._first_program or builds.is_program(builds.locate(case.toolchain))):
                raise
        read = read_for_the_bindings(case)
        if read.ir is None:
            raise Halt(read.status, read.message.partition("\n")[0])
        return self.load_source(read.ir.encode(), case.source.name, call=call)

    def extract(self, name: str | None) -> str:
        return self._request(Extract(name))

    def compare(self, request: Compare, result: bytes | None, kernels: tuple[str, ...] = ()) -> Judgement:
        """Compare a function of the source with the one of that name in `result`, or for None with itself.

        It agrees with itself if the interpreter can run it, and finds an input on which it is defined.
        """
        lowering, request = request.effort.lowering, replace(request, effort=request.effort._replace(lowering=None))
        is_unchanged = self.is_unchanged(request.name, result) if lowering else None
        if lowering and is_unchanged is not None:
            self._lowered = self._lowered or Lowered(self._template, Comparer(self._template))
            judged = self._lowered.compare(request, lowering, self._source, None if is_unchanged else result)
            return replace(judged, is_unchanged=is_unchanged)
        judged = self._answer(request, result, kernels)
        for name, program in itertools.product(judged.unknown_operations, request.compilers):
            if judged.verdict not in (Verdict.FAILED, Verdict.INTERNAL_ERROR) and programs.knows(program, name):
                lack = Judgement(Reason.SOURCE_LACKS, f"the interpreter has no operation {name}", detail=name)
                return replace(lack, is_unchanged=judged.is_unchanged)
        return judged

    def is_unchanged(self, name: str, result: bytes | None) -> bool | None:
        """It is None if the result cannot be read, or lacks the function."""
        answer = self._answer(IsUnchanged(name), result, ())
        return answer if isinstance(answer, bool) else None

    def compare_loose_operations(self, result: bytes, kernels: tuple[str, ...] = ()) -> Judgement | None:
        return self._answer(CompareLooseOperations(), result, kernels)

    def reads(self, result: bytes) -> bool:
        try:
            self._load_result(result, ())
        except Halt:
            return False
        return True

    def _answer(self, request: Request[Reply], result: bytes | None, kernels: tuple[str, ...]) -> Reply | Judgement:
        try:
            self._load_result(result, kernels)
        except Halt as halt:
            return unreadable_result(halt)
        try:
            return self._request(request)
        except Halt as halt:
            return stopped(halt)

    def _load_result(self, text: bytes | None, kernels: tuple[str, ...]) -> None:
        last = self._loaded[-1]
        if not (isinstance(last, LoadResult) and (last.text, last.kernels) == (text, kernels)):
            del self._loaded[1:]
            self._request(request := LoadResult(text, kernels))
            self._loaded.append(request)  # type: ignore[arg-type]

    def _request(self, request: Request[Reply]) -> Reply:
        if self._worker is None or not self._worker.is_open():
            self._end_worker()
            self._worker = Forked(server_for(self._python), self._template.limits, executes=True, interprets=True)
            for earlier in self._loaded:
                self._worker.request(earlier)
        self._worker.restart()
        return self._worker.request(request)
