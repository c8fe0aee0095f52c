"""Finding the functions of a corpus that the interpreter can run, and what the pipeline does to each."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from testbench.errors import Halt, Status, UsageError
from testbench.hunting.corpus.effects import own_effects
from testbench.hunting.corpus.folding import only_folding
from testbench.hunting.corpus.seeds import runnable_forms, without_the_test_dialect
from testbench.hunting.validated import FIRST_LOOK
from testbench.ir.generic import parse_generic
from testbench.ir.tree import Op, printed
from testbench.judging.chunk import Chunk, ChunkCheck
from testbench.judging.comparer import Comparer
from testbench.judging.failures import left_invalid_ir
from testbench.model.case import Case
from testbench.model.comparison import Compare, Effort
from testbench.model.verdict import Reason, Verdict
from testbench.passes.pipeline import Pipeline
from testbench.running.pool import Pool, in_order
from testbench.validating.files import chunks_in

# Larger functions are slow to try and to shrink, and the mutators would seldom touch the part that matters.
_MOST_LINES = 250
_LARGEST_TEXT = 100_000
_CHUNKS_IN_A_BATCH = 24
_SCRIPT = re.compile(r'^"transform\.named_sequence"', re.MULTILINE)


class Program(NamedTuple):
    """A module in generic form, and the function in it that is validated."""

    text: str
    entry: str


@dataclass(frozen=True)
class Seed:
    program: Program
    # It is None if the pipeline leaves the function as it is, only folds it or refuses it.
    effects: frozenset[int] | None


def read_corpus(paths: Sequence[Path], out: Path) -> list[Chunk]:
    chunks = (chunk for chunk in chunks_in(list(paths), out) if isinstance(chunk, Chunk))
    return [Chunk(replace(one.part, data=without_the_test_dialect(one.part.data)), one.first_line) for one in chunks]


def survey(
    chunks: Sequence[Chunk],
    template: Case,
    lowering: Pipeline | None,
    folds: bool,
    workers: int | None,
    progress: Callable[[str], object],
) -> list[Seed]:
    """The usable functions, in the order of the chunks. Raise UsageError if there is none.

    `folds` says whether the pipeline folds on the side.
    """
    effort = FIRST_LOOK._replace(lowering=lowering)
    batches = [chunks[start : start + _CHUNKS_IN_A_BATCH] for start in range(0, len(chunks), _CHUNKS_IN_A_BATCH)]

    def look_at(batch: Sequence[Chunk]) -> list[Seed | str]:
        with Comparer(template) as comparer:
            return [found for chunk in batch for found in _seeds_in(chunk, template, effort, comparer, folds)]

    found: list[Seed | str] = []
    with Pool(workers) as pool:
        for done, batch in enumerate(in_order(pool, look_at, batches, 4 * pool.size), start=1):
            found += batch
            progress(f"reading the corpus: {min(done * _CHUNKS_IN_A_BATCH, len(chunks))} of {len(chunks)} chunks")
    seeds = list({one.program: one for one in found if isinstance(one, Seed)}.values())
    if not seeds:
        reasons = Counter(one for one in found if isinstance(one, str)).most_common(3)
        listed = "".join(f"\n  {count} time(s): {reason}" for reason, count in reasons)
        raise UsageError(f"the corpus has no function that the interpreter can run{listed}")
    return seeds


def _seeds_in(
    chunk: Chunk, template: Case, effort: Effort, comparer: Comparer, folds: bool, *, adapts: bool = True
) -> Iterator[Seed | str]:
    """Yield a Seed for each usable function, and for each other the reason why it is not.

    With `adapts`, a function may give a second Seed, which is better suited to being run.
    """
    check = ChunkCheck(chunk, template, effort)
    try:
        listed = comparer.load_source_of(replace(template, source=chunk.source))
        names = [name for name, has_callers in listed.has_callers.items() if not has_callers]
        texts = {name: _function_text(comparer, name) for name in names}
        programs = _programs(comparer, texts, template.pipeline)
    except Halt as halt:
        yield f"it does not parse: {halt.message.partition(': ')[2] or halt.message}"
        return
    usable, forms = {}, []
    for name, text in texts.items():
        if name not in programs:
            yield f"it has more than {_MOST_LINES} operations, or large constants"
            continue
        judged = comparer.compare(Compare(name, effort, compilers=check.compilers), None)
        if judged.verdict is Verdict.AGREES:
            usable[name] = text
        else:
            yield f"it is {judged.verdict}: {judged.message.splitlines()[0]}"
        if adapts and (judged.verdict is Verdict.AGREES or judged.reason is Reason.TOO_LARGE):
            forms.append(runnable_forms(*programs[name], judged.unknown_operations))
    results = _results(check, comparer, list(usable)) if usable else {}
    changed = [name for name, text in usable.items() if folds and results.get(name, text) != text]
    folded = _results(ChunkCheck(chunk, only_folding(template), effort), comparer, changed) if changed else {}
    for name, text in usable.items():
        yield Seed(programs[name], own_effects(text, results.get(name, text), folded.get(name)))
    for texts_of_one in forms:
        chunks = (Chunk(replace(chunk.part, data=text.encode())) for text in texts_of_one)
        found = (one for each in chunks for one in _seeds_in(each, template, effort, comparer, folds, adapts=False))
        yield from itertools.islice((one for one in found if isinstance(one, Seed)), 1)


def programs_of(comparer: Comparer, names: Sequence[str], pipeline: Pipeline) -> dict[str, Program]:
    """Each of these functions of the comparer's source as a program to mutate, unless it is too large."""
    return _programs(comparer, {name: _function_text(comparer, name) for name in names}, pipeline)


def _programs(comparer: Comparer, texts: Mapping[str, str], pipeline: Pipeline) -> dict[str, Program]:
    scripts = _scripts_in(comparer.extract(None)) if "transform-interpreter" in str(pipeline) else []
    return {
        name: _program(text, scripts)
        for name, text in texts.items()
        if text.count("\n") <= _MOST_LINES and len(text) <= _LARGEST_TEXT and "dense_resource<" not in text
    }


def _function_text(comparer: Comparer, name: str) -> str:
    """The function and what it reaches, without the resources that other functions of its module have."""
    return comparer.extract(name).partition("\n{-#\n")[0]


def _results(check: ChunkCheck, comparer: Comparer, names: Sequence[str]) -> dict[str, str]:
    """What the pipeline makes of these functions. One that it crashes on or removes has an empty text."""
    compiled = check.compile(comparer)
    if compiled.status is not Status.OK or compiled.ir is None:
        return dict.fromkeys(names, "") if compiled.status.is_fault or left_invalid_ir(compiled) else {}
    try:
        remaining = comparer.load_source(compiled.ir.encode(), "<result>").has_callers
        return {name: _function_text(comparer, name) if name in remaining else "" for name in names}
    except Halt:
        return {}


def _scripts_in(whole: str) -> list[Op]:
    """The transform scripts that a test has beside its functions, which `transform-interpreter` will look for."""
    if not _SCRIPT.search(whole):
        return []
    root, _ = parse_generic(whole)
    holder = root.with_body(op for op in root.walk() if op.name == "transform.named_sequence")
    return [Op("builtin.module", attributes=("transform.with_named_sequence",), regions=holder.regions)]


def _program(text: str, scripts: Sequence[Op]) -> Program:
    """Make the function public, so that no pass may drop it or change how it is called."""
    root, _ = parse_generic(text)
    function, *others = root.body
    properties = tuple(entry for entry in function.properties if not entry.startswith("sym_visibility"))
    public = replace(function, properties=properties)
    return Program(printed(root.with_body([public, *others, *scripts])), function.symbol)
