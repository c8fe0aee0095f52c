"""Finding the functions on which two builds differ, and telling whose each fault is."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

from testbench.errors import Halt, Status
from testbench.judging.chunk import Chunk, ChunkCheck
from testbench.judging.comparer import Comparer
from testbench.model.comparison import Effort
from testbench.model.outcome import Outcome
from testbench.model.verdict import Judgement, Reason, Verdict
from testbench.reviewing.change import Change

# A function that is wrong in both builds may also be wrong in a new way, on another input.
_SEEDS_FOR_AN_OLD_FAULT = 4


class Kind(StrEnum):
    NEW = "new"
    FIXED = "fixed"
    OLD = "old"
    UNCHECKED = "unchecked"
    SAFE = "safe"


@dataclass(frozen=True)
class Finding:
    """What became of a function on which the builds differ."""

    kind: Kind
    # It is the base's verdict for a fault that is fixed, and else the new build's.
    judgement: Judgement
    change: Change
    chunk: Chunk
    # Whether the chunk is no longer the test's own.
    is_neighbour: bool = False
    is_reduced: bool = False


def is_broken(judgement: Judgement) -> bool:
    """A pass that reports an error has declined the function, which is its right."""
    return judgement.is_fault and judgement.reason is not Reason.DECLINED


class Sorter:
    """It has a worker for each build, and serves one thread."""

    def __init__(self, change: Change) -> None:
        self.change = change
        self.base, self.new = Comparer(change.base), Comparer(change.new)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.base.__exit__()
        self.new.__exit__()

    def findings(self, chunk: Chunk, effort: Effort, entry: str | None) -> Iterator[Finding]:
        """Yield one for each function on which the builds differ, and for the chunk if the rest of it does."""
        base, new = self.checks(chunk, effort)
        before, after = base.compile(), new.compile()
        is_compiled = before.status is after.status is Status.OK
        if is_compiled and before.ir == after.ir:
            return
        unread = new.load(self.new)
        names = [] if unread else [name for name in new.entries if entry in (None, name)]
        if is_compiled:
            names, loose = self._differing(names, before, after)
            yield from [Finding(Kind.UNCHECKED, new.placed(None, loose), self.change, chunk)] if loose else []
        elif len(names) > 1:
            # A function that a build fails on does not cost the others their verdicts.
            names = self._differing_alone(chunk, names, effort)
        elif _fail_alike(before, after):
            return
        new.load(self.new)
        found = [self._sorted(base, new, name, effort) for name in names]
        yield from (Finding(kind, judgement, self.change, chunk) for kind, judgement in found)
        if not (_fail_alike(before, after) or (is_compiled and not unread)) and (
            whole := _of_whole(base, new, found, unread)
        ):
            yield Finding(*whole, self.change, chunk)

    def checks(self, chunk: Chunk, effort: Effort) -> tuple[ChunkCheck, ChunkCheck]:
        return ChunkCheck(chunk, self.change.base, effort), ChunkCheck(chunk, self.change.new, effort)

    def _differing(self, names: list[str], before: Outcome, after: Outcome) -> tuple[list[str], Judgement | None]:
        """The functions whose results differ, and a verdict if anything outside them does."""
        old, new = (str(outcome.ir).encode() for outcome in (before, after))
        try:
            remaining = self.new.load_source(new, "<the new result>").has_callers
            earlier = self.new.load_source(old, "<the base's result>").has_callers
        except Halt:
            return names, None
        differing = [
            name
            for name in names
            if (self.new.is_unchanged(name, new) is not True if name in earlier else name in remaining)
        ]
        return differing, self.new.compare_loose_operations(new)

    def _differing_alone(self, chunk: Chunk, names: list[str], effort: Effort) -> list[str]:
        def differs(name: str) -> bool:
            alone = Chunk(replace(chunk.source, data=self.new.extract(name).encode()))
            before, after = (check.compile() for check in self.checks(alone, effort))
            return (
                before.ir != after.ir if before.status is after.status is Status.OK else not _fail_alike(before, after)
            )

        return list(filter(differs, names))

    def _sorted(self, base: ChunkCheck, new: ChunkCheck, name: str, effort: Effort) -> tuple[Kind, Judgement]:
        now = new.loaded_function(self.new, name)
        if is_broken(now):
            kind, now = self.whose(base, now)
            for seed in range(1, _SEEDS_FOR_AN_OLD_FAULT) if kind is Kind.OLD and now.witness else ():
                other = new.loaded_function(self.new, name, effort=effort._replace(seed=effort.seed + seed))
                if is_broken(other) and self.whose(base, other)[0] is Kind.NEW:
                    return Kind.NEW, other
            return kind, now
        if now.is_unchecked or now.verdict is Verdict.INTERNAL_ERROR:
            return Kind.UNCHECKED, now
        if now.reason is Reason.DECLINED:
            return Kind.SAFE if _expects_errors(new.chunk) else Kind.UNCHECKED, now
        earlier = base.load(self.base) or base.loaded_function(self.base, name)
        if not is_broken(earlier):
            return Kind.SAFE, now
        again = new.loaded_function(self.new, name, only=earlier.witness) if earlier.witness else now
        if is_broken(again):
            return Kind.OLD, again
        return (
            (Kind.FIXED, earlier) if again.verdict is Verdict.AGREES or not earlier.witness else (Kind.UNCHECKED, again)
        )

    def whose(self, base: ChunkCheck, fault: Judgement) -> tuple[Kind, Judgement]:
        """Ask the base about a fault of the new build, on the input that shows it."""
        if (unread := base.load(self.base)) and unread.reason is Reason.UNREADABLE_SOURCE:
            return Kind.NEW, fault
        earlier = unread or base.loaded_function(self.base, str(fault.name), only=fault.witness, names_culprit=False)
        if fault.verdict is Verdict.FAILED:
            return Kind.OLD if earlier.reason is fault.reason else Kind.NEW, fault
        if earlier.verdict is Verdict.DIFFERS:
            return Kind.OLD, fault
        if earlier.verdict in (Verdict.AGREES, Verdict.FAILED) or earlier.reason is Reason.UNREADABLE_SOURCE:
            return Kind.NEW, fault
        message = f"{fault.message}\nbut whether the base is right on that input is not known: {earlier.headline}"
        reason = earlier.reason if earlier.verdict is Verdict.INTERNAL_ERROR else Reason.INCONCLUSIVE
        return Kind.UNCHECKED, replace(fault, reason=reason, message=message)


def _fail_alike(before: Outcome, after: Outcome) -> bool:
    """Versions word their errors in other ways. What could not be run at all is not known to be alike."""
    is_known = after.status not in (Status.OK, Status.UNSUPPORTED, Status.INTERNAL_ERROR)
    return is_known and (before.status, before.phase, before.culprit) == (after.status, after.phase, after.culprit)


def _expects_errors(chunk: Chunk) -> bool:
    return b"expected-error" in chunk.source.data


def _of_whole(
    base: ChunkCheck, new: ChunkCheck, found: list[tuple[Kind, Judgement]], unread: Judgement | None
) -> tuple[Kind, Judgement] | None:
    """The finding on a chunk that a build fails on, if none of its functions explains that."""
    if any(judgement.verdict is Verdict.FAILED for _, judgement in found):
        return None
    now = new.failure() or unread
    if now is None:
        earlier = base.failure()
        return (Kind.FIXED, earlier) if earlier and is_broken(earlier) else None
    if is_broken(now):
        return Kind.NEW, now
    return (
        None
        if _expects_errors(new.chunk) or any(kind is Kind.UNCHECKED for kind, _ in found)
        else (Kind.UNCHECKED, now)
    )
