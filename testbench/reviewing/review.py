"""`review`: find what a change to a compiler does to its tests, judge that, and hunt around it."""

import contextlib
import functools
import os
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from testbench.errors import Halt, UsageError
from testbench.hunting.corpus.survey import programs_of
from testbench.ir.source import Source
from testbench.judging.chunk import Chunk
from testbench.judging.lowering import checked_lowering
from testbench.model.case import Case, PathName, make_case
from testbench.model.comparison import Effort
from testbench.model.fingerprint import first_error
from testbench.model.verdict import Judgement, Reason, Verdict
from testbench.passes.pipeline import PipelineLike
from testbench.plumbing import outputs
from testbench.reviewing.change import Change, Look
from testbench.reviewing.neighbours import Family, Neighbourhood
from testbench.reviewing.report import Review
from testbench.reviewing.run_lines import Command, commands_in
from testbench.reviewing.shrinking import reduced, saved
from testbench.reviewing.sorting import Finding, Kind, Sorter
from testbench.running.pool import Pool, in_order
from testbench.running.runner import rerun
from testbench.toolchain import builds
from testbench.validating.files import Unreadable, sources_in, split

_TESTS_AHEAD = 64
# One cause can break many functions, and reducing each would take long.
_MOST_REDUCED = 8
_MOST_LINES_SHOWN = 40


def review(
    tests: object,
    pipeline: "PipelineLike | None" = None,
    *,
    base: PathName,
    toolchain: PathName | None = None,
    cases: int = 2000,
    entry: str | None = None,
    seed: int = 0,
    trials: int | None = None,
    finite: bool = False,
    alias: bool = True,
    prove: bool = True,
    allow_unchecked: bool = False,
    semantics: PathName | None = None,
    lowering: "PipelineLike | None" = None,
    gpu: Literal["emulated", "cuda"] | None = None,
    out: PathName | None = None,
    junit: PathName | None = None,
    markdown: PathName | None = None,
    timeout: float | None = None,
    workers: int | None = None,
    progress: Callable[[str], object] | None = None,
) -> Review:
    """Find the faults that the build `toolchain` has and the build `base` has not. See docs/review.md.

    `tests` is IR, a Path to a file or a folder, or a list of those. Ctrl-C returns what has been found.
    """
    if type(cases) is not int or cases < 0:
        raise UsageError(f"cases must be a count, not {cases!r}")
    options = {"timeout": timeout, "semantics": semantics, "gpu": gpu, "allow_unregistered": True}
    old, new = (make_case("", pipeline, options | {"toolchain": one}) for one in _two_builds(base, toolchain))
    effort = Effort.chosen(seed, trials)._replace(finite=finite, alias=alias).proving(prove)
    effort = effort._replace(lowering=checked_lowering(lowering, new))
    reports = {Path(path): write for path, write in ((junit, Review._junit), (markdown, Review._markdown)) if path}
    for path in reports:
        outputs.check_writable(path, "", outputs.COMMENT_MARK)
    folder = None if out is None else Path(out)
    listed = list(_tests(sources_in(tests, folder), old, new, has_pipeline=pipeline is not None))
    if not any(isinstance(one, _Test) for one in listed):
        raise UsageError("no test has a RUN line that gives the test to an *-opt with passes: name a pipeline with -p")
    if folder:
        outputs.make_folder(folder)
    run = _Run(effort, entry, progress or (lambda _: None))
    try:
        with Pool(workers) as pool:
            run.go(pool, listed, cases)
    except KeyboardInterrupt:
        run.interrupted = True
    found = run.as_review(folder, allow_unchecked)
    outputs.write_all({path: write(found).encode(errors="replace") for path, write in reports.items()})
    return found


def _two_builds(base: PathName, toolchain: PathName | None) -> list[str]:
    located = [builds.locate(one) for one in (base, toolchain)]
    probed = [builds.probe(one) for one in located]
    programs = [one.opt for one in probed if one.opt]
    if located[0] == located[1] or (len(programs) == 2 and os.path.samefile(*programs)):  # noqa: PTH121
        raise UsageError(
            f"--base and --toolchain are the same build, {probed[0].path}: give one from before the change"
        )
    return [one or sys.executable for one in located]


class _Test(NamedTuple):
    change: Change
    chunks: Sequence[Chunk]


def _tests(
    sources: Iterator[Source | Unreadable], old: Case, new: Case, *, has_pipeline: bool
) -> Iterator[_Test | Judgement]:
    """Yield each file with each of its pipelines, or the verdict on one that cannot be read."""

    @functools.cache
    def change_of(command: Command) -> Change:
        return Change(replace(old, pipeline=command.pipeline), replace(new, pipeline=command.pipeline), command.flags)

    # A mistake in the user's own pipeline shows on an empty module.
    rerun(new)
    for source in sources:
        if isinstance(source, Unreadable):
            yield source.verdict
            continue
        for one in [Command(new.pipeline)] if has_pipeline else commands_in(source):
            if isinstance(one, Unreadable):
                yield one.verdict
            else:
                yield _Test(change_of(one), split(source) if one.splits else [Chunk(source)])


class _Run:
    """What has been found so far, which is kept if the review is interrupted."""

    def __init__(self, effort: Effort, entry: str | None, progress: Callable[[str], object]) -> None:
        self._effort, self._entry, self._progress = effort, entry, progress
        self._findings: list[Finding] = []
        self._not_run: list[Judgement] = []
        self._neighbourhood = Neighbourhood([], effort)
        self._files: set[str] = set()
        self.interrupted = False

    def go(self, pool: Pool, listed: Sequence[_Test | Judgement], cases: int) -> None:
        tests, families = [one for one in listed if isinstance(one, _Test)], []
        self._not_run += [one for one in listed if isinstance(one, Judgement)]
        doubtful: list[tuple[Change, Chunk]] = []
        for done, (test, looked) in enumerate(zip(tests, in_order(pool, _look, tests, _TESTS_AHEAD), strict=True), 1):
            self._files.add(test.chunks[0].source.name)
            if isinstance(looked, Judgement):
                self._not_run.append(looked)
            else:
                doubtful += [(looked.change, chunk) for chunk in looked.chunks]
            self._progress(f"{done} of {len(tests)} commands were run by both builds")
        for done, (findings, found) in enumerate(in_order(pool, self._judged, doubtful, _TESTS_AHEAD), start=1):
            self._findings += findings
            families += found
            self._progress(f"{done} of {len(doubtful)} chunks were judged")
        self._neighbourhood = Neighbourhood(families, self._effort)
        for finding in self._neighbourhood.findings(pool, cases, self._progress):
            if not any(_have_one_error(finding, earlier) for earlier in self._findings):
                self._findings.append(finding)
        places = [place for place, one in enumerate(self._findings) if one.kind is Kind.NEW][:_MOST_REDUCED]
        smaller = in_order(pool, lambda place: reduced(self._findings[place], self._effort), places, pool.size)
        for done, (place, finding) in enumerate(zip(places, smaller, strict=True), start=1):
            self._findings[place] = finding
            self._progress(f"{done} of {len(places)} new faults were reduced")

    def _judged(self, task: tuple[Change, Chunk]) -> tuple[list[Finding], list[Family]]:
        """The findings on a chunk, and its functions that are worth mutating."""
        change, chunk = task
        with Sorter(change) as sorter:
            findings = list(sorter.findings(chunk, self._effort, self._entry))
            parents = {one.judgement.name: one for one in findings if _is_worth_mutating(one)}
            if not parents:
                return findings, []
            with contextlib.suppress(Halt):
                sorter.new.load_source_of(replace(change.new, source=chunk.source))
                programs = programs_of(sorter.new, list(map(str, parents)), change.new.pipeline)
                return findings, [Family(parents[name], [program]) for name, program in programs.items()]
        return findings, []

    def as_review(self, folder: Path | None, allows_unchecked: bool) -> Review:
        by_kind: dict[Kind, list[Judgement]] = {kind: [] for kind in Kind}
        for finding in _distinct(self._findings):
            judgement = finding.judgement
            if folder and finding.kind is Kind.NEW:
                judgement = saved(finding, self._effort, folder)
            by_kind[finding.kind].append(replace(judgement, message=_message(finding, judgement), origin=None))
        new, fixed, old, unchecked, safe = map(tuple, by_kind.values())
        counts = len(self._files), self._neighbourhood.counts
        return Review(new, fixed, old, (*self._not_run, *unchecked), self.interrupted, safe, *counts, allows_unchecked)


def _look(test: _Test) -> _Test | Judgement:
    """The test with only the chunks that the builds may not treat alike."""
    looks = test.change.looks_at([chunk.source.data for chunk in test.chunks])
    chunks = [chunk for chunk, look in zip(test.chunks, looks, strict=True) if look not in (Look.SAME, Look.REFUSED)]
    try:
        return _Test(test.change.runnable, chunks) if chunks else test._replace(chunks=[])
    except UsageError as error:
        return Judgement(Reason.CANNOT_RUN, f"the new build cannot run it: {error}", test.chunks[0].source.name)


def _is_worth_mutating(finding: Finding) -> bool:
    can_run = finding.kind in (Kind.SAFE, Kind.FIXED) or finding.judgement.reason is Reason.UNDEFINED_SOURCE
    return can_run and finding.judgement.name is not None


def _have_one_error(one: Finding, other: Finding) -> bool:
    """Whether the compiler fails on both in one pass and with one error. A wrong number does not tell its cause."""
    symptoms = {(each.kind, each.judgement.culprit, first_error(each.judgement.message)) for each in (one, other)}
    return one.judgement.verdict is Verdict.FAILED and len(symptoms) == 1


def _distinct(findings: Sequence[Finding]) -> list[Finding]:
    """Neighbours of several functions often shrink to one program, which is reported once."""
    kept: dict[object, Finding] = {}
    for place, one in enumerate(findings):
        text = one.chunk.source.text.replace(f"@{one.judgement.name}(", "@(")
        kept.setdefault((one.change, text) if one.is_neighbour and one.is_reduced else place, one)
    return list(kept.values())


def _message(finding: Finding, judgement: Judgement) -> str:
    if finding.kind is Kind.SAFE:
        return judgement.message
    lines = [judgement.message, f"pipeline: {finding.change.new.pipeline}"]
    if finding.is_neighbour or finding.is_reduced:
        program = finding.chunk.source.text.strip().splitlines()
        lines += ["on this neighbour of the function:" if finding.is_neighbour else "reduced to:"]
        lines += [textwrap.indent("\n".join(program[:_MOST_LINES_SHOWN]), "  ")]
        lines += ["  ..."] if program[_MOST_LINES_SHOWN:] else []
    return "\n".join(lines)
