"""A hunt's folder: its reproducers, and `hunt.json`, from which it resumes. docs/formats.md describes that."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from testbench.errors import Status, UsageError
from testbench.hunting.saving import Reproducer
from testbench.hunting.tasks import Sighting
from testbench.model.fingerprint import first_error
from testbench.plumbing import outputs
from testbench.saving.seal import SavedFile

SCHEMA = 1
# The generator of a record that names none.
_FIRST_GENERATOR = 1
_INTERNAL_ERRORS_KEPT = 5
_REASONS_KEPT = 50


class Ledger:
    def __init__(self, folder: Path, identity: dict[str, Any], generator: int, excused: Mapping[str, str]) -> None:
        """Open the hunt in `folder`, or begin one there.

        `identity` and the `generator`'s version decide the cases and their verdicts, so a folder serves only one hunt.
        `excused` has the name of the known fault that each signature stands for.
        """
        self._folder, self._file, self._identity = folder, folder / "hunt.json", identity
        self._generator, self.excused = generator, excused
        # Why the hunt starts again from its first case, if it does.
        self.restart_reason: str | None = None
        try:
            folder.mkdir(parents=True, exist_ok=True)
            wanted: dict[str, Any] = {"schema": SCHEMA, **identity}
            stored: dict[str, Any] = wanted | {"generator": generator}
            if self._file.exists():
                stored = json.loads(self._file.read_text("utf-8-sig"))
            for key, value in wanted.items():
                found = stored.get(key)
                if found != value:
                    raise UsageError(f"{folder} holds a hunt with another {key} ({found}): choose another folder")
            self.cases = int(stored.get("cases", 0))
            self.counts: Counter[str] = Counter(stored.get("counts", {}))
            # A record without this count does not say which of its unsupported cases the pipeline changed.
            self.counts.setdefault("unchecked", self.counts[Status.UNSUPPORTED])
            self.findings: list[dict[str, Any]] = list(stored.get("findings", []))
            self.internal_errors: list[dict[str, Any]] = list(stored.get("internal_errors", []))
            # How many cases each known fault took, and how many were not compared for each reason.
            self.known: Counter[str] = Counter(stored.get("known", {}))
            self.reasons: Counter[str] = Counter(stored.get("reasons", {}))
            # A record without the signatures of its known faults has only their names.
            by_name = [signature for signature, name in excused.items() if name in self.known]
            self._passed_over = set(stored.get("known_signatures", by_name))
            # What a corpus hunt has learnt.
            self.population: dict[str, Any] = dict(stored.get("population", {}))
            self._earlier: list[dict[str, Any]] = list(stored.get("earlier", []))
            stored_generator = int(stored.get("generator", _FIRST_GENERATOR))
            for entry in self.findings:
                entry.setdefault("generator", stored_generator)
        except OSError as error:
            raise UsageError(f"cannot use {folder}: {error.strerror}") from None
        except (ValueError, AttributeError, TypeError) as error:
            raise UsageError(f"{self._file} is not a hunt's record ({error}): choose another folder") from None
        if stored_generator > generator:
            raise UsageError(
                f"{folder} holds a hunt of a later release of testbench: upgrade, or choose another folder"
            )
        if stored_generator < generator:
            self._start_again(stored_generator)
        withdrawn = self._passed_over - excused.keys()
        if "known_signatures" not in stored:
            withdrawn = self.known.keys() - excused.values()
        if withdrawn or (self.counts["known"] and not excused):
            raise UsageError(
                f"{folder} holds a hunt that passed over a known fault ({min(withdrawn, default='without a name')}) "
                "which --known does not name now: give it again, or choose another folder to have it reported"
            )

    def _start_again(self, old_generator: int) -> None:
        """Keep the findings, but not the count of cases: the same indices now stand for programs that were not run."""
        self.restart_reason = (
            f"{self._folder} holds {self.cases} cases of generator {old_generator}, and this release has generator "
            f"{self._generator}, which makes other programs from the same seed. The hunt starts again from its first "
            f"case, and keeps its {len(self.findings)} finding(s)."
        )
        done = {"cases": self.cases, "counts": self.counts, "internal_errors": self.internal_errors}
        self.known, self.reasons, self.population = Counter(), Counter(), {}
        self._passed_over = set()
        self._earlier.append({"generator": old_generator, **done})
        self.cases, self.counts, self.internal_errors = 0, Counter(), []

    def unreduced(self) -> list[dict[str, Any]]:
        """The findings that are still to be reduced.

        That excludes those of an earlier generator, whose cases are gone, and those whose tests someone has edited.
        """
        ours = (entry for entry in self.findings if not entry["reduced"] and entry["generator"] == self._generator)
        return [entry for entry in ours if not self._test_of(entry).is_edited()]

    def count(self, sighting: Sighting, known_as: str | None) -> None:
        """`known_as` is the known signature that takes the case, if one does."""
        self.cases = sighting.index + 1
        if known_as:
            kind = "known"
            self._pass_over(known_as, 1)
        elif sighting.status is Status.REJECTED and not sighting.is_fault:
            kind = "invalid" if sighting.phase == "parse" else "declined"
        else:
            kind = sighting.status
        self.counts[kind] += 1
        # Adding 0 still makes the key, so the record always has it.
        self.counts["compared"] += 1 if sighting.phase == "check" else 0
        self.counts["unchecked"] += sighting.is_unchecked
        if sighting.is_unchanged:
            self.counts["unchanged"] += 1
        if kind in ("declined", Status.UNSUPPORTED) or sighting.is_unchecked:
            reason = f"{kind}: {first_error(sighting.message)}"
            is_kept = reason in self.reasons or len(self.reasons) < _REASONS_KEPT
            self.reasons[reason if is_kept else f"{kind}: for other reasons"] += 1
        if sighting.status is Status.INTERNAL_ERROR and len(self.internal_errors) < _INTERNAL_ERRORS_KEPT:
            self.internal_errors.append({"case": sighting.index, "message": sighting.message})

    @property
    def has_changed_nothing(self) -> bool:
        """Whether the user's pipeline has left every program that was compared as it was, and has had no fault."""
        return not (self.findings or self.known) and 0 < self.counts["unchanged"] == self.counts["compared"]

    def recount_as_known(self, entry: dict[str, Any], known_as: str) -> None:
        """Move the cases of a finding that has turned out to be a known fault."""
        self.counts[entry["status"]] -= min(entry["count"], self.counts[entry["status"]])
        self.counts["known"] += entry["count"]
        self._pass_over(known_as, entry["count"])

    def _pass_over(self, signature: str, cases: int) -> None:
        self.known[self.excused[signature]] += cases
        self._passed_over.add(signature)

    def stem_for(self, sighting: Sighting) -> str:
        """The file name, without its suffix, for the reproducer of this sighting."""
        words = re.findall(r"[a-z][a-z-]+", (sighting.signature or "").lower())[:2]
        # An earlier generator's case of the same index may have a reproducer here.
        generator = [f"g{self._generator}"] if self._earlier else []
        return "-".join(
            [self._identity["family"], *generator, str(self._identity["seed"]), str(sighting.index), *words]
        )

    def keep(
        self, entry: dict[str, Any], finding: Reproducer, *, is_reduced: bool, parents: Sequence[Any] | None = None
    ) -> None:
        """Write a finding's files, and bring its entry up to date. A mutant needs its `parents` until it is reduced."""
        earlier = self._test_of(entry)
        earlier.check_unedited()
        earlier.replace(finding.test, finding.side_files)
        about = {"reduced": is_reduced, "confirmed": finding.is_confirmed, "elsewhere": finding.elsewhere}
        entry |= finding.outcome | about | {"generator": self._generator}
        entry.pop("parents", None)
        if parents:
            entry["parents"] = [list(parent) for parent in parents]
        if not any(entry is other for other in self.findings):
            self.findings.append(entry)
        self.save()

    def merge(self, entry: dict[str, Any], twin: dict[str, Any]) -> None:
        """Add the count of `entry` to `twin`, and remove `entry` with its test, unless someone has edited the test."""
        twin["count"] += entry["count"]
        self.findings = [other for other in self.findings if other is not entry]
        self.save()
        if not (test := self._test_of(entry)).is_edited():
            test.remove()

    def _test_of(self, entry: dict[str, Any]) -> SavedFile:
        return SavedFile.at(self._folder / entry["reproducer"])

    def save(self) -> None:
        record = {
            "schema": SCHEMA,
            **self._identity,
            "generator": self._generator,
            "earlier": self._earlier,
            "cases": self.cases,
            "counts": self.counts,
            "findings": self.findings,
            "internal_errors": self.internal_errors,
            "known": self.known,
            "known_signatures": sorted(self._passed_over),
            "reasons": self.reasons,
            "population": self.population,
        }
        outputs.write(self._file, json.dumps(record, indent=1).encode())
