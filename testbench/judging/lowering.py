"""Comparing two sides after a lowering that the user trusts, for dialects that have no semantics."""

from dataclasses import replace
from typing import TYPE_CHECKING

from testbench.errors import Halt, Status, UsageError
from testbench.judging.failures import internal_error
from testbench.model.case import Case
from testbench.model.comparison import Compare
from testbench.model.fingerprint import first_error
from testbench.model.verdict import EarlyVerdict, Judgement, Reason, Verdict
from testbench.passes.pipeline import Pipeline, PipelineLike
from testbench.running.runner import rerun

if TYPE_CHECKING:
    from testbench.judging.comparer import Comparer

_MOST_KEPT = 8
_NOT_LOWERED = (Reason.SOURCE_LACKS, Reason.RESULT_LACKS)


def checked_lowering(lowering: "PipelineLike | None", template: Case) -> Pipeline | None:
    """The user's lowering. A mistake in it is theirs, and shows on an empty module."""
    if lowering is None:
        return None
    if not (pipeline := Pipeline(lowering))._has_passes:
        raise UsageError("the lowering has no pass")
    rerun(replace(template, pipeline=pipeline))
    return pipeline


class Lowered:
    def __init__(self, template: Case, comparer: "Comparer") -> None:
        """It needs a comparer of its own, which holds the lowered texts."""
        self._template, self.comparer = replace(template, allow_unregistered=True), comparer
        # Each function of a chunk asks for the same two texts.
        self._kept: dict[tuple[Pipeline, bytes], bytes | Halt] = {}

    def compare(self, request: Compare, lowering: Pipeline, source: bytes, result: bytes | None) -> Judgement:
        """A `result` of None stands for the source itself."""
        try:
            after = result and self._loaded("result", result, request.name, lowering)
            self._loaded("source", source, request.name, lowering)
        except EarlyVerdict as early:
            return early.judgement
        judged = self.comparer.compare(replace(request, is_changed=result is not None), after)
        if judged.reason in _NOT_LOWERED or judged.verdict is Verdict.FAILED:
            return Judgement(Reason.NOT_LOWERED, f"after the lowering, {judged.message}", detail=judged.detail)
        message = f"{judged.message}\nboth sides went through this lowering, which was trusted: {lowering}"
        return replace(judged, message=message, arguments=None)

    def _loaded(self, side: str, text: bytes, name: str, lowering: Pipeline) -> bytes:
        """Lower a text and load it. One function that the lowering fails on does not cost the others their verdicts."""
        try:
            if isinstance(lowered := self._lowered(text, lowering), Halt):
                self.comparer.load_source(text, f"<the {side}>")
                lowered = self._lowered(self.comparer.extract(name).encode(), lowering)
            if isinstance(lowered, Halt):
                raise lowered
            if name not in self.comparer.load_source(lowered, f"<the lowered {side}>").has_callers:
                raise Halt(Status.UNSUPPORTED, "it removes the function")
        except Halt as halt:
            if halt.status is Status.INTERNAL_ERROR:
                raise EarlyVerdict(Reason.INTERNAL_ERROR, internal_error(halt.message).message) from None
            message = f"the lowering fails on the {side}: {halt.status}: {halt.message}"
            raise EarlyVerdict(Reason.NOT_LOWERED, message, first_error(halt.message)) from None
        return lowered

    def _lowered(self, text: bytes, lowering: Pipeline) -> bytes | Halt:
        if (key := (lowering, text)) not in self._kept:
            if len(self._kept) == _MOST_KEPT:
                self._kept.clear()
            source = replace(self._template.source, data=text, name="<source>")
            try:
                outcome = rerun(replace(self._template, source=source, pipeline=lowering).for_the_comparer())
                is_done = outcome.status is Status.OK and outcome.ir is not None
                self._kept[key] = (outcome.ir or "").encode() if is_done else Halt(outcome.status, outcome.message)
            except UsageError as mistake:
                self._kept[key] = Halt(Status.UNSUPPORTED, str(mistake))
        return self._kept[key]
