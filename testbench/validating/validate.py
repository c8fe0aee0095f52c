"""`validate`: check that a pipeline keeps the meaning of each function."""

import itertools
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from testbench.errors import UsageError, suggestion
from testbench.ir.source import read_source
from testbench.judging.chunk import Chunk, ChunkCheck
from testbench.judging.comparer import Comparer
from testbench.judging.lowering import checked_lowering
from testbench.model.case import Case, make_case
from testbench.model.comparison import Effort
from testbench.model.verdict import Judgement, Verdict
from testbench.passes.pipeline import PipelineLike
from testbench.plumbing import outputs
from testbench.running.pool import Pool, in_order
from testbench.running.runner import rerun
from testbench.saving.function_test import with_its_test
from testbench.toolchain import builds
from testbench.validating.files import Unreadable, chunks_in, split
from testbench.validating.report import Validation

# A chunk, with which of how many parts of its functions to take.
_Share = tuple[ChunkCheck, int, int]

_FUNCTIONS_IN_A_SHARE, _LARGEST_BATCH = 8, 48
# A slow chunk holds up the report, and this keeps the other cores busy meanwhile.
_BATCHES_AHEAD = 16
_BAR_WIDTH = 24


def validate(
    source: object,
    pipeline: "PipelineLike | None" = None,
    *,
    against: object = None,
    entry: str | None = None,
    seed: int = 0,
    trials: int | None = None,
    finite: bool = False,
    alias: bool = True,
    prove: bool = True,
    allow_unchecked: bool = False,
    semantics: str | os.PathLike[str] | None = None,
    lowering: "PipelineLike | None" = None,
    gpu: Literal["emulated", "cuda"] | None = None,
    out: str | os.PathLike[str] | None = None,
    toolchain: str | os.PathLike[str] | None = None,
    timeout: float | None = None,
    workers: int | None = None,
    progress: Callable[[str], object] | None = None,
) -> Validation:
    """Run each function before and after the pipeline on inputs that are made up, and compare. See docs/validate.md.

    `source` is IR, a Path to a file or a folder, or a list of those. With `against`, that IR stands in for the result.
    """
    if (pipeline is None) == (against is None):
        raise UsageError("validate needs either a pipeline (-p) or a result to compare with (--against), and not both")
    effort = Effort.chosen(seed, trials)._replace(finite=finite, alias=alias, proves_steps=prove).proving(prove)
    options = {"toolchain": toolchain, "timeout": timeout, "semantics": semantics, "allow_unregistered": True}
    template = make_case("", pipeline, options | {"gpu": gpu})
    effort = effort._replace(lowering=checked_lowering(lowering, template))
    folder = None if out is None else Path(out)
    found = list(chunks_in(source, folder))
    chunks = [one for one in found if isinstance(one, Chunk)]
    checks = _checks(chunks, template, effort, against)
    if folder:
        outputs.make_folder(folder)
    functions = [one.verdict for one in found if isinstance(one, Unreadable)]
    listed: list[tuple[str, bool]] = []
    for done, (check, verdicts) in enumerate(_run(checks, len(chunks), template, entry, workers), start=1):
        for function in verdicts:
            if folder and function.verdict is Verdict.DIFFERS:
                function = with_its_test(function, check.chunk.source, effort.flags, folder)
            # The results of a large suite would fill the memory.
            functions.append(replace(function, origin=None))
        listed += check.functions.items()
        if progress:
            filled = _BAR_WIDTH * done // len(chunks)
            progress(f"[{'#' * filled}{'.' * (_BAR_WIDTH - filled)}] {done} of {len(chunks)} chunks")
    if entry is None:
        return Validation(tuple(functions), sum(has_callers for _, has_callers in listed), gpu, allow_unchecked)
    _require_entry(entry, listed, functions)
    functions = [one for one in functions if one.name or not one.is_unchecked or entry in one.unread_functions]
    return Validation(tuple(functions), 0, gpu, allow_unchecked)


def _checks(chunks: Sequence[Chunk], template: Case, effort: Effort, against: object) -> Iterator[ChunkCheck]:
    """Each is made when its turn comes, and is dropped with its result afterwards."""
    if against is None:
        # A mistake in the pipeline is the caller's, and shows even if no chunk parses.
        rerun(template)
        return (ChunkCheck(chunk, template, effort) for chunk in chunks)
    if len({chunk.part.name for chunk in chunks}) != 1:
        raise UsageError("--against compares one file with another, so it takes a single source")
    results = split(read_source(against))
    if len(results) != len(chunks):
        counts = f"{len(chunks)} chunk(s), and {results[0].source.name} has {len(results)}"
        raise UsageError(f"the files cannot be paired: {chunks[0].source.name} has {counts}")
    program = builds.probe(builds.locate(template.toolchain)).opt
    pairs = zip(chunks, results, strict=True)
    return (ChunkCheck(chunk, template, effort, one.source.data, printed_by=program) for chunk, one in pairs)


def _run(
    checks: Iterator[ChunkCheck], count: int, template: Case, entry: str | None, workers: int | None
) -> Iterator[tuple[ChunkCheck, list[Judgement]]]:
    """Yield each of the `count` chunks with its verdicts, in the order of the chunks and their functions."""

    def work(batch: Sequence[_Share]) -> list[tuple[ChunkCheck, list[Judgement]]]:
        """If a function ends one of the comparer's workers, the next gets a new one."""
        with Comparer(template) as comparer:
            return [(share[0], _verdicts(*share, comparer, entry)) for share in batch]

    with Pool(workers) as pool:
        shares = (share for check in checks for share in _shares(check, pool.size))
        batches = _batches(shares, min(_LARGEST_BATCH, count // (4 * pool.size)))
        results = itertools.chain.from_iterable(in_order(pool, work, batches, _BATCHES_AHEAD * pool.size))
        for check, parts in itertools.groupby(results, key=lambda result: result[0]):
            verdicts = [function for _, part in parts for function in part]
            order = {name: number for number, name in enumerate(check.functions)}
            verdicts.sort(key=lambda function: order.get(function.name or "", -1))
            if (entry is None or entry in order) and (failure := check.failure_of_whole()):
                verdicts.append(failure)
            yield check, verdicts


def _batches(shares: Iterable[_Share], largest: int) -> Iterator[list[_Share]]:
    """The shares of one chunk go to different batches, so that they run side by side."""
    batch: list[_Share] = []
    for share in shares:
        if batch and (len(batch) >= largest or share[0] is batch[-1][0]):
            yield batch
            batch = []
        batch.append(share)
    yield batch


def _verdicts(check: ChunkCheck, share: int, shares: int, comparer: Comparer, entry: str | None) -> list[Judgement]:
    verdicts = list(check.verdicts(comparer, entry, share, shares))
    if entry is None and not check.functions:
        # No function asked for the pipeline's result, and the compiler may fail on the chunk all the same.
        check.compile(comparer)
    return verdicts


def _shares(check: ChunkCheck, cores: int) -> list[_Share]:
    """The parts into which a chunk's functions are split. Each part parses the chunk again, so there are few."""
    count = max(1, min(cores, math.ceil(check.chunk.part.data.count(b"func.func") / _FUNCTIONS_IN_A_SHARE)))
    return [(check, share, count) for share in range(count)]


def _require_entry(entry: str, listed: Sequence[tuple[str, bool]], functions: Sequence[Judgement]) -> None:
    if (entry, False) in listed or any(function.verdict is Verdict.INTERNAL_ERROR for function in functions):
        return
    if (entry, True) in listed:
        raise UsageError(
            f"@{entry} is private and has callers, so it is validated only through them: name one of those"
        )
    unparsed = "".join(f"\n{function}" for function in functions[:1])
    raise UsageError(f"no chunk defines a function '{entry}'{suggestion(entry, dict(listed))}{unparsed}")
