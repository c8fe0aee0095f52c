"""Validating the functions of one chunk."""

import contextlib
import functools
import itertools
import re
import threading
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, replace

from testbench.errors import Halt, Status, UsageError
from testbench.ir.headers import function_names
from testbench.ir.source import Source
from testbench.judging.comparer import Comparer
from testbench.judging.culprit import culprit_of, only_pass
from testbench.judging.failures import internal_error, not_compiled, unreadable_result
from testbench.judging.late_start import judged_from_a_later_step
from testbench.judging.steps import Steps, readable
from testbench.model.case import Case
from testbench.model.comparison import Compare, Effort, Trial
from testbench.model.outcome import Outcome
from testbench.model.verdict import Evidence, Judgement, Origin, Reason, Verdict
from testbench.passes.freeing import Freeing, freeing_after
from testbench.passes.syntax import leaves
from testbench.running.runner import rerun
from testbench.toolchain import builds, programs

_GIVES_VECTOR_SIZES = re.compile(rb"transform\.structured\.vectorize\s[^:]*\bvector_sizes\b")
_STEPS_TO_TRY = 3
# Each function of a large chunk asks for its result, and the comparer knows the very same bytes without reading them.
_encoded = functools.lru_cache(maxsize=16)(str.encode)


@dataclass(frozen=True)
class Chunk:
    part: Source
    first_line: int = 1

    @property
    def source(self) -> Source:
        """Its text, after blank lines that keep each line at its number. Storing those would fill memory."""
        return replace(self.part, data=b"\n" * (self.first_line - 1) + self.part.data)


class ChunkCheck:
    """Several threads can each take a share of its functions. The pipeline runs once."""

    def __init__(
        self,
        chunk: Chunk,
        template: Case,
        effort: Effort,
        result: bytes | None = None,
        *,
        printed_by: str | None = None,
    ) -> None:
        """`template` has the pipeline, the toolchain and the limits.

        If `result` is given, the pipeline is not run. `printed_by` is the program that gave it, if one did.
        """
        self.chunk = chunk
        self._case = replace(template, source=chunk.source).for_the_comparer()
        scripts = [chunk.part.data, *(step.payload or b"" for step in template.pipeline._steps)]
        self._effort = effort._replace(sizes_fit_vectors=any(map(_GIVES_VECTOR_SIZES.search, scripts)))
        self._result = result
        self._printed_by = printed_by
        self._compiled: Outcome | None = None
        self._compiling = threading.Lock()
        self._steps: Steps | None = None
        # Each function of the chunk, with whether it is validated only through its callers.
        self.functions: dict[str, bool] = {}
        self._has_failed_alone = self._has_loose_operations = False

    @functools.cached_property
    def compilers(self) -> tuple[str, ...]:
        """The programs among the compilers."""
        named = {builds.locate_program(step.program) for step in self._case.pipeline._steps if step.program}
        toolchain = builds.locate(self._case.toolchain)
        return tuple(named | ({toolchain} if builds.is_program(toolchain) else set()))

    def verdicts(self, comparer: Comparer, entry: str | None, share: int = 0, shares: int = 1) -> Iterator[Judgement]:
        """Yield the verdicts on every `shares`-th function. Share 0 also gives that on the rest of the chunk."""
        if unread := self.load(comparer):
            yield from [unread] if share == 0 else []
            return
        names = [name for name in self.entries if entry in (None, name)]
        for name in names[share::shares]:
            yield self.loaded_function(comparer, name)
        if share == 0 and entry is None and self._has_loose_operations and (loose := self._loose_operations(comparer)):
            yield self.placed(None, loose)

    def load(self, comparer: Comparer) -> Judgement | None:
        """Make the chunk the comparer's source. If it cannot be read, give the verdict on it."""
        try:
            listed = comparer.load_source_of(self._case)
        except Halt as halt:
            self._has_failed_alone = True
            return self.placed(None, self._unparsed(halt))
        self.functions, self._has_loose_operations = dict(listed.has_callers), listed.has_loose_operations
        return None

    @property
    def entries(self) -> list[str]:
        """The functions that are validated in their own right."""
        return [name for name, has_callers in self.functions.items() if not has_callers]

    def failure(self) -> Judgement | None:
        """The verdict on the chunk, if the compiler fails on it."""
        compiled = self.compile()
        return None if compiled.status is Status.OK else self.placed(None, not_compiled(compiled))

    def failure_of_whole(self) -> Judgement | None:
        """The verdict on a chunk that the compiler fails on, if it fails on none of its functions by itself."""
        if self._result is not None or self._has_failed_alone:
            return None
        compiled = self.compile()
        is_unread = (compiled.status, compiled.phase) == (Status.REJECTED, "parse") and self.functions
        return None if is_unread else self.failure()

    def compile(self, comparer: Comparer | None = None) -> Outcome:
        """Run the pipeline, unless another thread has."""
        with self._compiling:
            if self._compiled is None:
                self._compiled = comparer.compiler.compile(self._case) if comparer else rerun(self._case)
            return self._compiled

    def loaded_function(
        self,
        comparer: Comparer,
        name: str,
        *,
        effort: Effort | None = None,
        only: Trial | None = None,
        names_culprit: bool = True,
    ) -> Judgement:
        """The verdict on one function, or on one input of it. The comparer must hold the chunk as its source."""
        effort = (effort or self._effort)._replace(sizes_fit_vectors=self._effort.sizes_fit_vectors)
        try:
            return self.placed(name, self._function(comparer, Compare(name, effort, only), names_culprit))
        except UsageError:
            raise
        except Exception:
            return self.placed(name, internal_error(traceback.format_exc()))

    def _function(self, comparer: Comparer, request: Compare, names_culprit: bool) -> Judgement:
        case, name, kernels = self._case, request.name, tuple[str, ...]()
        try:
            result = self._given_result(comparer)
        except Halt as halt:
            return unreadable_result(halt)
        if result is None:
            compiled = whole = self.compile(comparer)
            if compiled.status is not Status.OK and len(self.entries) > 1:
                # One function that the compiler fails on should not cost the others their verdicts.
                case = case.with_text(comparer.extract(name))
                compiled = comparer.compiler.compile(case)
            if compiled.ir is None or compiled.status is not Status.OK:
                self._has_failed_alone = True
                # Only the run on the whole chunk has the user's own lines in its message.
                return not_compiled(whole if compiled.signature == whole.signature else compiled)
            result, kernels = _encoded(compiled.ir), compiled._probed.kernels
        freeing = freeing_after(leaves(case.pipeline._steps))
        request = replace(request, freeing=freeing, compilers=self.compilers)
        judged = comparer.compare(request, result, kernels)
        if case.pipeline._has_passes and (names_culprit or judged.verdict is not Verdict.DIFFERS):
            judged = self._with_the_steps_looked_at(comparer, case, request, judged, result)
        if case.gpu and judged.is_compared:
            judged = _with_where_it_ran(judged, case.gpu, result)
        return replace(judged, origin=Origin(case, result, request.effort))

    def _with_the_steps_looked_at(
        self, comparer: Comparer, case: Case, request: Compare, judged: Judgement, result: bytes
    ) -> Judgement:
        if judged.reason is Reason.LOST_SYMBOL and _was_made_private(case, self._steps_of(case), request, result):
            return Judgement(Reason.MOVED, "the pipeline made it private, and then removed it")
        if judged.is_fault:
            culprit = culprit_of(comparer, self._steps_of(case), request, judged)
            return replace(judged, culprit=culprit or only_pass(case.pipeline))
        if judged.reason is Reason.SOURCE_LACKS and not _still_has(result, judged.detail):
            return judged_from_a_later_step(case, self._steps_of(case), request, judged, result)
        if judged.ran_on_jit and judged.evidence is Evidence.TESTED and request.effort.proves_steps:
            return _with_how_far_it_is_proved(comparer, self._steps_of(case), request, judged)
        return judged

    def _loose_operations(self, comparer: Comparer) -> Judgement | None:
        """The verdict on what the chunk has outside its functions. There is none if it is unchanged."""
        try:
            result = self._given_result(comparer)
        except Halt as halt:
            return unreadable_result(halt)
        if result is None and (ir := self.compile(comparer).ir) is not None:
            result = ir.encode()
        return None if result is None else comparer.compare_loose_operations(result)

    def _given_result(self, comparer: Comparer) -> bytes | None:
        """The result in a form that the bindings read. Only the program that printed it can say that it is invalid."""
        with self._compiling:
            if self._result is not None and (program := self._printed_by):
                bindings = builds.probe(builds.bindings_for(builds.locate(self._case.toolchain)))
                if programs.probe_program(program).major != bindings.major or not comparer.reads(self._result):
                    self._result = readable(self._result, program, self._case)
                self._printed_by = None
            return self._result

    def _steps_of(self, case: Case) -> Steps:
        """The whole chunk is traced once for all its functions."""
        if case is not self._case:
            return Steps(case)
        with self._compiling:
            self._steps = self._steps or Steps(case)
            return self._steps

    def placed(self, name: str | None, judged: Judgement) -> Judgement:
        return replace(judged, file=self.chunk.part.name, name=name)

    def _unparsed(self, halt: Halt) -> Judgement:
        where, source = f"the chunk at line {self.chunk.first_line}", self.chunk.source
        if halt.status is Status.INTERNAL_ERROR:
            return internal_error(halt.message)
        if halt.status is Status.CRASH:
            return Judgement(Reason.CRASH, f"{where} crashes the parser: {halt.message}")
        how = "is meant not to parse" if b"expected-error" in source.data else "does not parse"
        message = f"{where} {how if halt.status is Status.REJECTED else 'cannot be read'}: {halt.message}"
        if names := function_names(source.text):
            message += f"\nnot compared: {', '.join(f'@{name}' for name in names)}"
        return Judgement(Reason.UNREADABLE_SOURCE, message, unread_functions=names)


def _was_made_private(case: Case, steps: Steps, request: Compare, result: bytes) -> bool:
    """Whether a function that the result lacks was private in the last step that has it. A pass may then remove it."""
    with Comparer(case) as comparer:
        for position in reversed(range(len(steps.changing) - 1)):
            with contextlib.suppress(Halt):
                if request.name in comparer.load_source(steps.text(position), "<step>").has_callers:
                    return comparer.compare(request, result).reason is Reason.DEAD_CODE
    return False


def _with_how_far_it_is_proved(comparer: Comparer, steps: Steps, request: Compare, judged: Judgement) -> Judgement:
    """Add what is proved of the last step before the `llvm` dialect. The evidence is for the whole, and stays."""
    last = len(list(itertools.takewhile(lambda step: "llvm." not in step.ir, steps.changing))) - 1
    brief = replace(request, effort=request.effort._replace(trials=1, large_input_steps=0), freeing=Freeing.LEFT)
    for position in range(last, max(last - _STEPS_TO_TRY, -1), -1):
        step = steps.judged(position, functools.partial(comparer.compare, brief))
        if step.evidence in (Evidence.PROVED, Evidence.BOUNDED):
            claim = f"as far as {steps.changing[position].name} it is {step.message.partition(';')[0]}"
            return replace(judged, message=f"{judged.message}\n{claim}")
        if step.is_compared and not step.ran_on_jit:
            break
    return judged


def _still_has(result: bytes, lacking: str) -> bool:
    """Whether the operation that the interpreter lacks outlasts the pipeline, so that no step is worth a try."""
    return re.search(rf"(?<![\w.]){re.escape(lacking)}(?![\w.])".encode(), result) is not None


def _with_where_it_ran(judged: Judgement, gpu: str, result: bytes) -> Judgement:
    if b"mgpu" not in result and b"gpu.launch_func" not in result:
        return replace(judged, message=f"{judged.message}\nthe pipeline made no GPU code", lacks_gpu_code=True)
    where = "was emulated, and not run on a device" if gpu == "emulated" else "ran on CUDA"
    return replace(judged, message=f"{judged.message}\nits GPU code {where}")
