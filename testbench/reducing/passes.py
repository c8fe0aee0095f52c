"""Which reduction passes there are, and their order: those that remove the most for a try come first."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TypeAlias

from testbench.ir.tree import Op
from testbench.model.case import Probes
from testbench.passes.pipeline import from_steps
from testbench.passes.syntax import Step, join_options, leaves, map_leaves, split_options
from testbench.reducing import cuts, operations, types, values
from testbench.reducing.candidate import Candidate
from testbench.reducing.edits import Mender
from testbench.reducing.operations import Edit
from testbench.reducing.problem import Problem
from testbench.running.runner import reprinted, rerun
from testbench.toolchain import builds

Offer: TypeAlias = Callable[[], Candidate | None]
Pass: TypeAlias = Callable[[Candidate], Iterable[Offer]]

_TREE_PASSES = (
    values.fewer_results,
    values.unused_parameters,
    operations.inlined_calls,
    operations.hoisted_regions,
    operations.with_their_inputs,
    operations.fewer_blocks,
    values.fewer_yields,
    values.unused_linalg_inputs,
    values.merged_constants,
)
_POLISHING = (operations.emptied_regions, values.fewer_attributes, values.merged_parameters)
_TEXT_PASSES = (types.plainer_encodings, types.fixed_size_vectors, types.smaller_shapes, types.plainer_literals)


def removing(problem: Problem, best: Callable[[], Candidate]) -> Iterator[Pass]:
    """Yield the reduction passes that remove passes, lines, operations and values.

    They are made one by one, because the sizes of the chunks follow what is left.
    """
    if problem.is_judged:
        yield from _removing_from_a_wrong_result(problem, best())
    else:
        for size in _halving(len(list(leaves(best().steps)))):
            yield functools.partial(_fewer_passes, problem, size)
    if best().tree is None:
        yield from (functools.partial(_fewer_lines, size) for size in _halving(best().operations))
        return
    for depth in itertools.count():
        if not (level := operations.removable_at(best().tree or Op(""), depth)):
            break
        for size in _halving(len(level)):
            yield _on_tree(problem, functools.partial(operations.chunks, depth=depth, size=size))
    yield from (_on_tree(problem, edits) for edits in _TREE_PASSES)


def _removing_from_a_wrong_result(problem: Problem, best: Candidate) -> Iterator[Pass]:
    """Yield the first reduction passes for a program that has to run.

    Most passes that change it are needed to lower it, so taking them out in chunks would only waste tries.
    """
    assert best.tree
    for size in _halving(max((len(links) for _, links in cuts.chains(best.tree)), default=0)):
        yield _on_tree(problem, functools.partial(cuts.earlier_result, size=size))
    yield _on_tree(problem, cuts.constant_links)
    yield functools.partial(_with_seen_values, problem)
    yield functools.partial(_without_idle_passes, problem)
    yield functools.partial(_fewer_passes, problem, 1)


def _with_seen_values(problem: Problem, best: Candidate) -> Iterable[Offer]:
    """Offer the program with a loop, a call or any other operation replaced by the value that the interpreter saw."""
    return _on_tree(problem, functools.partial(cuts.seen_values, seen=problem.seen_values(best)))(best)


def polishing(problem: Problem, best: Callable[[], Candidate]) -> Iterator[Pass]:
    """Yield the reduction passes that take many tries for a small gain, and so wait until little is left."""
    yield _fewer_options
    if problem.case.entry:
        yield functools.partial(_one_conversion_to_llvm, problem)
    if best().tree is not None:
        yield functools.partial(_culprit_alone, problem)
        yield from (_on_tree(problem, edits) for edits in _POLISHING)
        yield from map(_on_text, _TEXT_PASSES)


def _halving(count: int) -> Iterator[int]:
    """Yield chunk sizes, from half of `count` down to 1."""
    while count > 1:
        yield (count := (count + 1) // 2)
    yield 1


def _on_tree(problem: Problem, edits: Callable[[Op, Mender], Iterable[Edit]]) -> Pass:
    """Make a reduction pass of a function that yields edits of the tree."""

    def offers(best: Candidate) -> Iterator[Offer]:
        assert best.tree
        for edit in edits(best.tree, Mender(adds_parameters=problem.case.entry is None)):
            yield functools.partial(lambda edit: best.with_tree(edit()), edit)

    return offers


def _on_text(texts: Callable[[str], Iterable[str]]) -> Pass:
    """Make a reduction pass of a function that yields new versions of the generic text."""
    return lambda best: (functools.partial(best.with_generic_text, text) for text in texts(best.text))


def _fewer_lines(size: int, best: Candidate) -> Iterator[Offer]:
    lines = best.text.splitlines(keepends=True)
    for end in range(len(lines), 0, -size):
        yield functools.partial(replace, best, text="".join(lines[: max(0, end - size)] + lines[end:]))


def _with_steps(best: Candidate, new: dict[int, list[Step]]) -> Offer:
    """Offer `best` with some steps of its pipeline replaced. The keys of `new` are the `id`s of those steps."""
    return functools.partial(replace, best, steps=map_leaves(best.steps, lambda step: new.get(id(step), [step])))


def _fewer_passes(problem: Problem, size: int, best: Candidate) -> Iterator[Offer]:
    # Without the deallocation, any program leaks.
    optional = [step for step in leaves(best.steps) if not (problem.first.findings and "dealloc" in step.name)][::-1]
    for start in range(0, len(optional), size):
        yield _with_steps(best, {id(step): [] for step in optional[start : start + size]})


def _without_idle_passes(problem: Problem, best: Candidate) -> Iterator[Offer]:
    """Offer the pipeline without all the passes that leave this program as it is."""
    steps = rerun(problem.case_of(best).compile_only(probes=Probes(trace=True)))._probed.snapshots
    # Passes that take turns on many functions share a step.
    busy = {name for step in steps if step.changed for name in step.name.split(", ")}
    idle = {name for step in steps for name in step.name.split(", ")} - busy
    yield _with_steps(best, {id(step): [] for step in leaves(best.steps) if step.name in idle})


def _one_conversion_to_llvm(problem: Problem, best: Candidate) -> Iterator[Offer]:
    """Offer the pipeline with `convert-to-llvm` in place of its last passes, which makes the RUN line short."""
    names = [step.name for step in leaves(best.steps)]
    conversions = [step for step in best.steps if step.name.endswith("-to-llvm") and step.name != problem.culprit]
    if len(conversions) > 1 and "convert-to-llvm" not in names:
        together = Step("convert-to-llvm", program=conversions[-1].program)
        yield _with_steps(best, {id(step): [] for step in conversions} | {id(conversions[-1]): [together]})


def _fewer_options(best: Candidate) -> Iterator[Offer]:
    for step in (step for step in leaves(best.steps) if step.payload is None):
        options = split_options(step.options)
        for name in options:
            others = join_options({key: value for key, value in options.items() if key != name})
            yield _with_steps(best, {id(step): [replace(step, options=others)]})


def _culprit_alone(problem: Problem, best: Candidate) -> Iterator[Offer]:
    """Offer the culprit as the only pass, first on the input and then on the IR that it was given.

    It keeps those options of its pipeline that it has itself.
    """
    if problem.first.phase != "passes" or problem.culprit is None:
        return
    alone = map_leaves(best.steps, lambda step: [step] if step.name == problem.culprit else [])
    narrowed = replace(best, steps=alone or _culprit_out_of_its_pipeline(problem, best, problem.culprit))

    def from_its_own_input() -> Candidate | None:
        outcome = problem.shows_the_fault(best)
        before = None if outcome is None else outcome.ir_before
        case = before and problem.case.with_text(before, pipeline=from_steps(narrowed.steps))
        generic = case and reprinted(case, generic=True)
        return narrowed.with_generic_text(generic) if generic else None

    yield lambda: narrowed
    yield from_its_own_input


def _culprit_out_of_its_pipeline(problem: Problem, best: Candidate, culprit: str) -> tuple[Step, ...]:
    """The culprit as a step, in the first of the candidate's compilers that has it."""
    given = {name: value for step in leaves(best.steps) for name, value in split_options(step.options).items()}
    for step in leaves(best.steps):
        if known := builds.catalog_for(step, problem.case.toolchain).get(culprit):
            options = join_options({name: value for name, value in given.items() if name in known.options})
            return (Step(culprit, options, program=step.program),)
    return (Step(culprit),)
