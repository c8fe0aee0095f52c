"""What `hunt` returns."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from testbench.errors import Failed, Status
from testbench.hunting.ledger import Ledger
from testbench.hunting.signatures import could_shrink_to
from testbench.model.outcome import Outcome
from testbench.model.toolchain import Toolchain


@dataclass(frozen=True)
class Fault:
    signature: str
    status: Status
    culprit: str | None
    message: str
    # The path of the saved test.
    reproducer: Path
    # The index of its first case, and how many cases showed it.
    case: int
    count: int
    _entry: Mapping[str, Any] = field(repr=False, compare=False)


@dataclass(frozen=True)
class Hunt:
    cases: int
    counts: Mapping[str, int]
    faults: tuple[Fault, ...]
    # Findings that stock tools do not repeat.
    unconfirmed: tuple[Fault, ...]
    # How many cases each known fault took.
    known: Mapping[str, int]
    internal_errors: tuple[Mapping[str, Any], ...]
    # Whether Ctrl-C ended it early.
    interrupted: bool
    _toolchain: Toolchain = field(repr=False)
    _reasons: Counter[str] = field(repr=False)
    # How many of the cases an earlier run did.
    _earlier_cases: int = field(repr=False)
    _is_emulated: bool = field(repr=False)
    _allows_unchecked: bool = field(repr=False)

    @property
    def status(self) -> Status:
        """The status of the first finding. Without any it is `ok`, unless something was not checked."""
        if findings := (*self.faults, *self.unconfirmed):
            status = findings[0].status
            return status if status.is_fault or status is Status.REJECTED else Status.MISMATCH
        if self.internal_errors:
            return Status.INTERNAL_ERROR
        is_empty = not (self.counts.get("compared") or self.counts.get("known"))
        is_partial = self.interrupted or (self.counts.get("unchecked") and not self._allows_unchecked)
        return Status.UNSUPPORTED if is_empty or is_partial else Status.OK

    def assert_ok(self) -> None:
        if self.status is not Status.OK:
            raise Failed(Outcome(self.status, "check", str(self)))

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        findings = (*self.faults, *self.unconfirmed)
        for fault in findings:
            yield f"{fault.signature}\n  {fault.reproducer} ({'; '.join(_notes(fault, findings))})"
        for error in self.internal_errors:
            yield f"case {error['case']} met a fault of the testbench, not of the compiler:\n{error['message']}"
        yield from (f"known: {name} took {count} case(s)" for name, count in self.known.items())
        yield from (f"{count} case(s) {reason}" for reason, count in self._reasons.most_common())
        counts = ", ".join(f"{count} {kind}" for kind, count in self.counts.items())
        yield f"{self.cases} cases on {self._toolchain.description}: {counts}"
        if self._is_emulated:
            yield "GPU code was emulated, and not run on a device"
        if self._earlier_cases:
            yield f"{self._earlier_cases} of them are from an earlier run, and were not run again"
        if not self.counts.get("compared"):
            yield "nothing was compared"
        elif self.counts.get("unchecked") and not self._allows_unchecked:
            yield f"the results of {self.counts['unchecked']} case(s) were not checked; --allow-unchecked accepts that"
        yield f"{len(self.faults)} distinct fault(s)" + (
            f", {len(self.unconfirmed)} unconfirmed" if self.unconfirmed else ""
        )
        if self._toolchain.has_i1_defect and any(fault._entry["elsewhere"] is None for fault in self.faults):
            yield "This build is patched: before you call a fault upstream's, see it on another with --confirm."
        if self.interrupted:
            yield "Interrupted: the same command resumes."

    def _json(self) -> dict[str, Any]:
        def listed(faults: tuple[Fault, ...]) -> list[dict[str, Any]]:
            return [{key: value for key, value in one._entry.items() if key != "parents"} for one in faults]

        found = {"faults": listed(self.faults), "unconfirmed": listed(self.unconfirmed), "known": dict(self.known)}
        return {"cases": self.cases, "counts": dict(self.counts), **found, "internal_errors": self.internal_errors}


def _notes(fault: Fault, findings: tuple[Fault, ...]) -> Iterator[str]:
    yield f"{fault.count} case(s)"
    if fault.culprit and fault.culprit not in fault.signature:
        yield f"wrong after {fault.culprit}"
    if not fault._entry["reduced"]:
        yield "not reduced"
    if not fault._entry["confirmed"]:
        yield "unconfirmed: no stock form repeats it, so it may be the testbench's"
    if elsewhere := fault._entry["elsewhere"]:
        yield f"{elsewhere['status']} on {elsewhere['toolchain']}"
    symptom, _, needs = fault.signature.partition(": needs ")
    plainer = (one for one in findings if one is not fault and ": needs " in one.signature)
    if twin := next(
        (one for one in plainer if could_shrink_to(symptom, frozenset(needs.split(", ")), one.signature)), None
    ):
        yield f"it needs all that case {twin.case} does, and may have the same cause"


def hunt_of(ledger: Ledger, folder: Path, **about: Any) -> Hunt:
    """`about` has the fields that the ledger does not know."""

    def faults(*, confirmed: bool) -> tuple[Fault, ...]:
        return tuple(_fault(entry, folder) for entry in ledger.findings if entry["confirmed"] is confirmed)

    counts = {str(kind): count for kind, count in ledger.counts.items() if count or kind == "compared"}
    found = faults(confirmed=True), faults(confirmed=False), dict(ledger.known.most_common())
    return Hunt(ledger.cases, counts, *found, tuple(ledger.internal_errors), _reasons=ledger.reasons, **about)


def _fault(entry: Mapping[str, Any], folder: Path) -> Fault:
    about = entry["signature"] or entry["status"], Status(entry["status"]), entry["culprit"], entry["message"]
    return Fault(*about, folder / entry["reproducer"], entry["case"], entry["count"], entry)
