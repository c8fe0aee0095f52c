"""What `validate` returns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from testbench.errors import Failed, Status
from testbench.model.outcome import Outcome
from testbench.model.verdict import Evidence, Judgement, Verdict
from testbench.plumbing.displayable import Displayable

# The worst comes first.
SEVERITY = (
    *(Verdict.DIFFERS, Verdict.FAILED, Verdict.INTERNAL_ERROR),
    *(Verdict.UNDEFINED, Verdict.UNSUPPORTED, Verdict.AGREES),
)


@dataclass(frozen=True)
class Validation(Displayable):
    functions: tuple[Judgement, ...]
    # How many private functions were run only through their callers.
    _through_callers: int = field(default=0, repr=False)
    _gpu: str | None = field(default=None, repr=False)
    _allows_unchecked: bool = field(default=False, repr=False)

    @property
    def status(self) -> Status:
        """The status of the worst fault or internal error. Without any it is `ok`, unless something was not checked."""
        for verdict in (Verdict.DIFFERS, Verdict.FAILED, Verdict.INTERNAL_ERROR):
            if statuses := [function.reason.status for function in self.functions if function.verdict is verdict]:
                return next((status for status in statuses if status.is_fault), statuses[0])
        is_partial = any(function.is_unchecked for function in self.functions) and not self._allows_unchecked
        has_compared = any(function.is_compared for function in self.functions)
        return Status.OK if has_compared and not is_partial else Status.UNSUPPORTED

    def assert_ok(self) -> None:
        __tracebackhide__ = True
        if self.status is not Status.OK:
            raise Failed(Outcome(self.status, "check", str(self)))

    def __str__(self) -> str:
        # The faults come last, next to the summary, where a terminal still shows them.
        # Most affine passes assume that there is no aliasing, so one example for each pass is enough.
        examples = {one.culprit: one for one in reversed(self.functions) if one.needs_aliasing}
        listed = [one for one in self.functions if one.verdict is not Verdict.AGREES and not one.needs_aliasing]
        listed += examples.values()
        return "\n".join([*map(str, sorted(listed, key=lambda one: -SEVERITY.index(one.verdict))), self._summary()])

    def _summary(self) -> str:
        lines = list(summary(self.functions, self._through_callers))
        if self._gpu:
            on_cpu = sum(function.lacks_gpu_code for function in self.functions)
            where = "emulated, not run on a device" if self._gpu == "emulated" else self._gpu
            lines.append(f"gpu: {where}; {on_cpu} function(s) were compared with no GPU code in their result")
        if unchecked := [function for function in self.functions if function.is_unchecked]:
            accepted = "was told to accept that" if self._allows_unchecked else "accepts that with --allow-unchecked"
            lines.append(f"not checked: {counted(unchecked)} that the pipeline may have changed; validate {accepted}")
        return "\n".join(lines)

    def _json(self) -> dict[str, Any]:
        keys = ("file", "name", "verdict", "culprit", "message", "reproducer", "evidence")
        return {"functions": [{key: getattr(function, key) for key in keys} for function in self.functions]}


def function_count(judgement: Judgement) -> int:
    return 1 if judgement.name is not None else len(judgement.unread_functions)


def counted(judgements: Sequence[Judgement]) -> str:
    """How many functions these verdicts are about, and how many chunks that show none."""
    counts = list(map(function_count, judgements))
    parts = {"function(s)": sum(counts), "chunk(s)": counts.count(0)}
    return " and ".join(f"{count} {unit}" for unit, count in parts.items() if count)


def summary(functions: Sequence[Judgement], through_callers: int) -> Iterator[str]:
    """Yield lines with the count of each verdict, and of each reason why something was not compared."""
    counts = Counter(function.verdict for function in functions for _ in range(function_count(function)))
    parts = {verdict: f"{counts[verdict]} {verdict}" for verdict in Verdict}
    evidence = Counter(function.evidence for function in functions)
    if counts[Verdict.AGREES]:
        parts[Verdict.AGREES] += f" ({', '.join(f'{evidence[kind]} {kind}' for kind in Evidence)})"
    if not counts[Verdict.INTERNAL_ERROR]:
        del parts[Verdict.INTERNAL_ERROR]
    yield f"{counts.total()} function(s): {', '.join(parts.values())}"
    for culprit, count in Counter(one.culprit for one in functions if one.needs_aliasing).most_common():
        after = f" after {culprit}" if culprit else ""
        yield f"{count} differ{after} only if memref arguments overlap; --no-alias, or -Dalias=0, leaves those out"
    if obstacles := Counter(one.detail for one in functions if one.evidence is Evidence.TESTED and one.detail):
        yield f"only tested: {', '.join(f'{count} because {words}' for words, count in obstacles.most_common())}"
    if through_callers:
        yield f"{through_callers} private function(s) were validated only through their callers"
    if chunks := Counter(function.verdict for function in functions if function.name is None):
        yield f"whole chunks: {', '.join(f'{count} {verdict}' for verdict, count in chunks.items())}"
    yield from _reasons([function for function in functions if not function.is_compared])
    if not any(function.is_compared for function in functions):
        yield "nothing was compared"


def _reasons(not_compared: Sequence[Judgement]) -> Iterator[str]:
    """Yield a line for each reason, the largest first. Its details follow it in the same order."""
    if not_compared:
        yield f"not compared: {counted(not_compared)}"
    reasons = Counter(one.reason for one in not_compared for _ in range(function_count(one) or 1))
    for reason, count in reasons.most_common():
        details = Counter(one.detail for one in not_compared if one.reason is reason and one.detail)
        listed = ", ".join(f"{detail} ({times})" for detail, times in details.most_common())
        yield f"  {count} because {reason.words}" + (f": {listed}" if listed else "")
