"""What an executor's worker does for a hunt: examine cases, and make findings of the faulty ones."""

import contextlib
import pickle
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from queue import Empty, SimpleQueue

from testbench.errors import Status
from testbench.hunting.corpus.population import Offspring
from testbench.hunting.saving import Reproducer, finding_of_difference, finding_of_job
from testbench.hunting.shrinking import reduced_compiler_failure, reduced_difference, symptom_words
from testbench.hunting.signatures import could_shrink_to
from testbench.hunting.specimen import FAMILIES, Examined, Specimen
from testbench.judging.blame import with_culprit
from testbench.judging.comparer import Comparer
from testbench.judging.reference import verdict
from testbench.model.case import INTERPRETER
from testbench.model.outcome import Outcome

_LONGEST_MESSAGE = 2000


@dataclass(frozen=True)
class Sighting:
    """The summary of one case's Outcome. It is all that a worker returns for most cases, so a long hunt stays small."""

    index: int
    status: Status
    phase: str
    # This has no `needs`, which only shrinking finds.
    signature: str | None
    message: str
    traits: frozenset[str]
    is_fault: bool
    is_unchecked: bool
    # Whether the signature tells its fault from others. If not, only the shrunk case's does.
    is_named: bool = True
    # The known signature that it has, if any.
    known: str | None = None
    # Whether the user's pipeline is known to have left the program as it was.
    is_unchanged: bool = False
    offspring: Offspring = field(default_factory=Offspring)


def examine(
    specimens: Sequence[Specimen], known: Collection[str] = (), idle: "SimpleQueue[Comparer] | None" = None
) -> list[Sighting]:
    """Run a few cases. Their comparer comes from `idle` and goes back there, since a new one costs several cases."""
    comparer = Comparer(specimens[0].template)
    with contextlib.suppress(Empty):
        comparer = idle.get_nowait() if idle else comparer
    try:
        return [_sighting(specimen, comparer, known) for specimen in specimens]
    finally:
        if idle:
            idle.put(comparer)
        else:
            comparer.close()


def _sighting(specimen: Specimen, comparer: Comparer, known: Collection[str]) -> Sighting:
    examined = specimen.run(comparer)
    outcome, signature = examined.outcome, examined.outcome.signature
    is_named = not examined.is_fault or _names_its_fault(outcome)
    if not is_named and any(could_shrink_to(signature, examined.traits, one) for one in set(known) - {signature}):
        signature = _shrunk(specimen, examined, comparer, workers=1).outcome.signature
    return Sighting(
        specimen.index,
        outcome.status,
        outcome.phase,
        outcome.signature,
        _message(outcome),
        examined.traits,
        examined.is_fault,
        examined.is_unchecked,
        is_named,
        known=next((one for one in (signature, outcome.signature) if examined.is_fault and one in known), None),
        is_unchanged=examined.is_validated and outcome.phase == "check" and outcome._verdict.is_unchanged,
        offspring=examined.offspring,
    )


def _message(outcome: Outcome) -> str:
    """A fault of our own has no saved test, so its message keeps the end of the traceback, and the program."""
    if outcome.status is Status.INTERNAL_ERROR:
        return f"{outcome.message[-_LONGEST_MESSAGE:]}\nthe program was:\n{outcome.source[:_LONGEST_MESSAGE]}"
    return outcome.message[:_LONGEST_MESSAGE]


def _names_its_fault(outcome: Outcome) -> bool:
    """A failure of the passes, an assertion or a fatal error tells a fault by itself. A wrong number does not."""
    is_fatal_error = outcome.status is Status.CRASH and bool(re.search(r"Assertion|exit\(", outcome.message))
    return outcome.phase in ("parse", "passes") or is_fatal_error


def draft(specimen: Specimen, stem: str) -> Reproducer:
    """The Reproducer for the case as it was made, to keep while it is being reduced."""
    with Comparer(specimen.template) as comparer:
        examined = specimen.run(comparer)
    if examined.is_validated and (words := symptom_words(examined.outcome)):
        # This keeps it from taking the later cases that lack these marks, which make better tests.
        examined = replace(examined, outcome=replace(examined.outcome, _needs=", ".join(words)))
    return _finding(examined, stem, None)


def settle(
    specimen: Specimen, stem: str, workers: int | None, other_toolchain: str | None, taken: Collection[str]
) -> Reproducer | str:
    """The final Reproducer for a case: reduced, and tried on `other_toolchain` if one is given.

    If the reduced case has one of the `taken` signatures, the result is only that signature.
    """
    with Comparer(specimen.template) as comparer:
        examined = _shrunk(specimen, specimen.run(comparer), comparer, workers)
    signature = examined.outcome.signature
    return signature if signature and signature in taken else _finding(examined, stem, other_toolchain)


def _shrunk(specimen: Specimen, examined: Examined, comparer: Comparer, workers: int | None) -> Examined:
    if not examined.is_fault:
        return examined
    if examined.outcome.phase in ("parse", "passes"):
        return Examined(reduced_compiler_failure(examined.outcome, workers))
    if examined.is_validated:
        return Examined(reduced_difference(examined.outcome), is_validated=True)
    return _shrunk_by_choices(specimen, examined, comparer)


def _shrunk_by_choices(specimen: Specimen, examined: Examined, comparer: Comparer) -> Examined:
    """The plainest generated program that keeps the signature, found by fixing choices one by one.

    Its traits are then what the fault needs, in the generator's own words.
    """
    assert examined.choices
    signature, before, made = examined.outcome.signature, None, examined.choices.made
    specimen = specimen.fixing(made)
    # Many choices no longer matter once others are plain, and give a program that has been tried.
    verdicts = {_digest(specimen): examined}
    while specimen != before and examined.outcome.status is not Status.TIMEOUT:
        before = specimen
        # A key has a dot for each level of nesting. The outer and the later choices remove the most for a try.
        for key in sorted(made, key=lambda key: -key.count("."))[::-1]:
            for plainer in range(min(made.get(key, 0), 2)):
                attempt = specimen.fixing({key: plainer})
                digest, choices = _digest(attempt), attempt.generate()[1]
                tried = verdicts[digest] = verdicts.get(digest) or attempt.run(comparer)
                if tried.outcome.signature == signature:
                    made = choices.made
                    specimen, examined = attempt.fixing(made), replace(tried, traits=frozenset(choices.traits))
                    break
    if _names_its_fault(examined.outcome):
        return examined
    plain = FAMILIES[specimen.family].PLAIN_TRAITS.items()
    needless = {name for name, key in plain if specimen.fixing({key: 1}).run(comparer).outcome.signature == signature}
    return Examined(replace(examined.outcome, _needs=", ".join(sorted(examined.traits - needless)) or "nothing"))


def _digest(specimen: Specimen) -> int:
    case, _ = specimen.generate()
    return hash((case.source.data, case.pipeline, pickle.dumps(case.args)))


def _finding(examined: Examined, stem: str, other_toolchain: str | None) -> Reproducer:
    outcome = examined.outcome
    if examined.is_validated and outcome.phase == "check":
        return finding_of_difference(outcome, stem, other_toolchain)
    finding = finding_of_job(outcome, stem, other_toolchain)
    if outcome._needs and not outcome.culprit:
        # The signature stays without the culprit, since finding that for every case would take too long.
        held = with_culprit(verdict(outcome._case.unchecked(reference=INTERPRETER)))
        return replace(finding, outcome=finding.outcome | {"culprit": held.culprit})
    return finding
