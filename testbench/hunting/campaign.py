"""A hunt: cases go to an executor, and their verdicts are taken in order, so that a seed fixes the result."""

import contextlib
import functools
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from queue import SimpleQueue
from typing import Any, NamedTuple

from testbench.errors import Status, UsageError, unsupported
from testbench.hunting.corpus.population import CASES_IN_A_ROUND, Population
from testbench.hunting.corpus.survey import Program
from testbench.hunting.ledger import Ledger
from testbench.hunting.signatures import could_shrink_to
from testbench.hunting.specimen import Specimen
from testbench.hunting.tasks import Sighting, draft, examine, settle
from testbench.judging.comparer import Comparer
from testbench.running.pool import Pool, in_order

_SAVE_SECONDS = 2.0
# This many tasks are queued for each worker, so that one slow case does not leave the other workers idle.
_AHEAD_PER_WORKER = 8
# The cases of a user's pipeline are quick, and go to a worker this many at a time. It divides a corpus hunt's round.
_CASES_IN_A_TASK = 5
# A corpus hunt gives up if the pipeline has changed none of this many mutants.
_CASES_WITHOUT_A_CHANGE = 2000
_SHARE_OF_A_RARE_FINDING = 0.005


class Workers(NamedTuple):
    executor: Executor
    # How many jobs it runs at a time.
    slots: int
    # The comparers that wait for a task. They cannot be sent to a cluster.
    idle: "SimpleQueue[Comparer] | None" = None


@contextlib.contextmanager
def workers_for(scheduler: str | None, workers: int | None) -> Iterator[Workers]:
    """Give the workers for a hunt's jobs, local or on a Dask scheduler."""
    if scheduler is None:
        idle: SimpleQueue[Comparer] = SimpleQueue()
        try:
            with Pool(workers) as pool:
                yield Workers(pool, pool.size, idle)
        finally:
            while not idle.empty():
                idle.get().close()
        return
    try:
        from distributed import Client
    except ImportError:
        raise unsupported("--scheduler needs Dask: install the `cluster` extra, here and on the workers") from None
    try:
        client: Any = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot reach the Dask scheduler at {scheduler}: {error}") from None
    with client:
        yield Workers(client.get_executor(pure=False), max(1, sum(client.nthreads().values())))


@dataclass
class Campaign:
    # This is any one of the hunt's cases, which differ only in their index.
    template: Specimen
    ledger: Ledger
    confirm_on: str | None
    reduces: bool
    workers: int | None
    progress: Callable[[str], object]
    # For the family `corpus`.
    population: Population | None = None

    def run(self, workers: Workers, cases: int) -> None:
        self._executor, self._total = workers.executor, cases
        try:
            for entry in self.ledger.unreduced():
                parents = tuple(Program(*program) for program in entry.get("parents", ())) or None
                self._reduce(entry, replace(self.template, index=entry["case"], parents=parents))  # type: ignore[arg-type]
            while (start := self.ledger.cases) < cases:
                if start >= _CASES_WITHOUT_A_CHANGE and self.ledger.has_changed_nothing:
                    break
                end_of_round = start - start % CASES_IN_A_ROUND + CASES_IN_A_ROUND
                self._examine(range(start, min(cases, end_of_round) if self.population else cases), workers)
        finally:
            self.ledger.save()

    def _specimen(self, index: int) -> Specimen:
        return replace(self.template, index=index, parents=self.population.parents(index) if self.population else None)

    def _examine(self, indices: range, workers: Workers) -> None:
        size = 1 if self.template.pipeline is None else _CASES_IN_A_TASK
        tasks = (list(map(self._specimen, indices[start : start + size])) for start in range(0, len(indices), size))
        work, saved = (
            functools.partial(examine, known=frozenset(self.ledger.excused), idle=workers.idle),
            time.monotonic(),
        )
        with contextlib.closing(in_order(self._executor, work, tasks, _AHEAD_PER_WORKER * workers.slots)) as results:
            for sighting in (sighting for sightings in results for sighting in sightings):
                self._record(sighting)
                self._report()
                if time.monotonic() > saved + _SAVE_SECONDS:
                    self.ledger.save()
                    saved = time.monotonic()

    def _record(self, sighting: Sighting) -> None:
        """Count one case's result. A fault that may be new is also saved and reduced."""
        if sighting.known or not sighting.is_fault:
            self._count(sighting, sighting.known)
            return
        findings = self.ledger.findings
        alike = [
            one for one in findings if could_shrink_to(sighting.signature, sighting.traits, one["signature"] or "")
        ]
        alike.sort(key=lambda one: -(one["signature"] or "").count(", "))
        if alike and (sighting.is_named or not self.reduces or not is_due_for_a_check(alike[0], sighting.index)):
            alike[0]["count"] += 1
            self._count(sighting)
            return
        specimen, stem = self._specimen(sighting.index), self.ledger.stem_for(sighting)
        entry: dict[str, Any] = {"reproducer": f"{stem}.mlir", "case": sighting.index, "count": 1}
        if not alike:
            # Reducing takes a while, and an interruption must not lose what may be a new fault.
            finding = self._executor.submit(draft, specimen, stem).result()
            self._count(sighting)
            self.ledger.keep(entry, finding, is_reduced=False, parents=specimen.parents)
        self._reduce(entry, specimen, uncounted=sighting if alike else None)

    def _count(self, sighting: Sighting, known_as: str | None = None) -> None:
        self.ledger.count(sighting, known_as)
        if self.population:
            self.population.record(sighting.index, sighting.offspring, has_failed=sighting.status is not Status.OK)

    def _reduce(self, entry: dict[str, Any], specimen: Specimen, uncounted: Sighting | None = None) -> None:
        """Reduce a finding and save the result, or drop it if it turns out to be a duplicate or a known fault."""
        if not self.reduces:
            return
        self._report(f"; reducing case {entry['case']}")
        others = {other["signature"]: other for other in self.ledger.findings if other is not entry}
        stem, taken = entry["reproducer"].removesuffix(".mlir"), frozenset([*others, *self.ledger.excused])
        settled = self._executor.submit(settle, specimen, stem, self.workers, self.confirm_on, taken).result()
        known_as = settled if isinstance(settled, str) and settled in self.ledger.excused else None
        if uncounted:
            self._count(uncounted, known_as)
        elif known_as:
            self.ledger.recount_as_known(entry, known_as)
        if isinstance(settled, str):
            self.ledger.merge(entry, {"count": 0} if known_as else others[settled])
        else:
            self.ledger.keep(entry, settled, is_reduced=True)

    def _report(self, suffix: str = "") -> None:
        self.progress(
            f"{self.ledger.cases} of {self._total} cases, {len(self.ledger.findings)} distinct finding(s){suffix}"
        )


def is_due_for_a_check(finding: dict[str, Any], cases: int) -> bool:
    """Whether to shrink a case that looks like this finding, to see if it has another cause.

    All are shrunk while the finding is rare among the `cases` so far. Of a common one, which could otherwise take all
    of a hunt's time, the first few are, and then ever fewer.
    """
    count: int = finding["count"]
    return count <= _SHARE_OF_A_RARE_FINDING * cases or math.isqrt(count) ** 2 == count
