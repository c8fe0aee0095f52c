"""Judging a sweep's numbers when nobody says what they should be, and the interpreter cannot tell."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from testbench.errors import Status
from testbench.judging.agreement import difference
from testbench.model.outcome import Outcome

_PRINTS_STORAGE = "---- Sparse Tensor ----"


def by_majority(outcomes: Sequence[Outcome], encodings: Sequence[str | None]) -> list[Outcome]:
    """The Outcomes, with each that differs from the majority turned into a mismatch.

    A majority is more than half of those that are `ok`. If they disagree and there is none, all become mismatches. One
    that has passed a reference has a vote, and cannot lose.
    """
    outvoted = {id(old): new for group in _peers(outcomes, encodings) for old, new in _outvoted(group)}
    return [outcome if outcome._reference else outvoted.get(id(outcome), outcome) for outcome in outcomes]


def without_a_rival(outcomes: Sequence[Outcome], encodings: Sequence[str | None]) -> list[Outcome]:
    """The Outcomes that no different code was compared with. The same code would agree even if it were wrong."""
    groups = (group for group in _peers(outcomes, encodings) if len({one.ir for one in group}) == 1)
    return [one for group in groups for one in group if not one._reference]


def _peers(outcomes: Sequence[Outcome], encodings: Sequence[str | None]) -> list[list[Outcome]]:
    """The Outcomes that are `ok`, in groups that should agree."""
    peers: defaultdict[str | None, list[Outcome]] = defaultdict(list)
    for outcome, encoding in zip(outcomes, encodings, strict=True):
        if outcome.status is Status.OK:
            # What sparse_tensor.print shows is rightly different for each encoding.
            peers[encoding if _PRINTS_STORAGE in outcome.stdout else None].append(outcome)
    return list(peers.values())


def _outvoted(group: list[Outcome]) -> list[tuple[Outcome, Outcome]]:
    """Each Outcome of the group that loses the vote, paired with the mismatch that replaces it."""
    camps: list[list[Outcome]] = []
    for outcome in group:
        for camp in camps:
            if difference(outcome, camp[0]) is None:
                camp.append(outcome)
                break
        else:
            camps.append([outcome])
    largest, *smaller = sorted(camps, key=len, reverse=True)
    has_majority = 2 * len(largest) > len(group)
    changed = []
    for camp in smaller if has_majority else camps:
        rival = smaller[0] if camp is largest else largest
        against = f"against {len(rival)} of {len(group)} configurations"
        if not has_majority:
            against += ", with no majority"
        for outcome in camp:
            message = f"{against}, {difference(outcome, rival[0])}"
            changed.append((outcome, replace(outcome, status=Status.MISMATCH, phase="check", message=message)))
    return changed
