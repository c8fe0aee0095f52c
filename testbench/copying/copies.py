"""`copies`: one job for the analysis, one for the bufferization, and a reason for all that the second made."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from testbench.copying import analysis
from testbench.copying.located import Located, read_located, without_locations
from testbench.copying.made import Made, described, made_in, with_clones
from testbench.copying.reasons import Explainer
from testbench.copying.report import Copies, Explained
from testbench.errors import Failed, Status, UsageError
from testbench.ir.source import Source
from testbench.ir.tree import Op, printed_lines
from testbench.model.case import Case, PathName, Probes, make_case
from testbench.passes.pipeline import PipelineLike, from_steps, reading_in
from testbench.passes.syntax import Step, join_options, leaves, listed_options
from testbench.running.runner import rerun

_BUFFERIZE = "one-shot-bufferize"
_EXPAND_CLONES = "convert-bufferization-to-memref"
# In these dialects, allocations and copies are no longer operations of their own.
_TARGETS = ("llvm", "spirv", "emitc", "nvvm", "rocdl")
_LOWERS = re.compile(rf".*-to-(?:{'|'.join(_TARGETS)}).*|sparsifier")
_WITH_LOCATIONS = Probes(generic=True, locations=True)


class _Stages(NamedTuple):
    before: tuple[Step, ...]
    bufferize: Step
    # The passes that follow, up to the first whose name says that it lowers to a target.
    after: tuple[Step, ...]

    def is_on(self, option: str) -> bool:
        return dict(listed_options(self.bufferize.options)).get(option, "false").lower() not in ("false", "0")


def copies(
    source: object,
    pipeline: "PipelineLike | None" = None,
    *,
    allow_unregistered: bool = False,
    toolchain: PathName | None = None,
    timeout: float | None = None,
) -> Copies:
    """List each copy and allocation that bufferization and the passes after it make, with its line and its reason.

    The pipeline is `bufferize` by default. If it fails, this raises Failed, since an empty list would read as no copy.
    """
    options = {"allow_unregistered": allow_unregistered, "toolchain": toolchain, "timeout": timeout}
    case = make_case(source, pipeline or "bufferize", options)
    steps = case.pipeline._steps
    stages = _stages_of(steps)
    case = replace(case, source=_as_text(case), pipeline=from_steps([*stages.before, stages.bufferize, *stages.after]))
    plain = case.with_text(without_locations(case.source.text), pipeline=from_steps(_analysing(stages)))
    analysed = _compiled(plain, case)
    # In the second job each operation is located at its own line of this text, which tells apart those that passes
    # made from one line of the source.
    lines = list(printed_lines(analysis.without_annotations(analysed.root)))
    text = "".join(f"{line}\n" for line, _ in lines) + analysed.resources
    decisions = analysis.Analysis(analysed.root)

    @functools.cache
    def bufferized(later_passes: int) -> Located:
        pipeline = from_steps([stages.bufferize, *stages.after[:later_passes]])
        return _compiled(case.with_text(text, pipeline=pipeline), case)

    def made_after(later_passes: int) -> list[Made]:
        def source_of(op: Op) -> Op | None:
            line = bufferized(later_passes).lines[op.origin]
            return decisions.operations[lines[line - 1][1].origin] if line else None

        return list(made_in(bufferized(later_passes).root, source_of))

    # A pass may lower although its name does not say so.
    count = len(stages.after)
    while count and _lowered(bufferized(count)) - _lowered(analysed):
        count -= 1
    expanding = (at for at, step in enumerate(stages.after[:count]) if _EXPAND_CLONES in _names([step]))
    all_made = with_clones(made_after(count), [made for at in expanding for made in made_after(at)])
    skips_analysis = stages.is_on("copy-before-write") or stages.is_on("no-analysis-func-filter")
    explainer = Explainer(decisions, analysed.lines, case.source, skips_analysis)
    found: dict[str, list[Explained]] = {"copy": [], "allocation": []}
    for made in all_made:
        found[made.kind].append(_explained(made, explainer, analysed))
    end = len(stages.before) + 1 + count
    counted, left_out = str(from_steps(steps[:end])), _names(steps[end:])
    return Copies(tuple(found["copy"]), tuple(found["allocation"]), counted, left_out, case.source)


def _names(steps: Sequence[Step]) -> tuple[str, ...]:
    return tuple(step.name for step in leaves(steps))


def _lowered(ir: Located) -> Counter[str]:
    """How many operations of each target's dialect there are."""
    return Counter(dialect for op in ir.root.walk() if (dialect := op.name.partition(".")[0]) in _TARGETS)


def _stages_of(steps: tuple[Step, ...]) -> _Stages:
    positions = [position for position, step in enumerate(steps) if step.name == _BUFFERIZE]
    if len(positions) != 1:
        raise UsageError(
            f"copies needs a pipeline with one {_BUFFERIZE} at its top level, such as 'bufferize' or 'end-to-end', and "
            f"this one has {len(positions)}"
        )
    (at,) = positions
    after = itertools.takewhile(lambda step: not any(map(_LOWERS.fullmatch, _names([step]))), steps[at + 1 :])
    stages = _Stages(steps[:at], steps[at], tuple(after))
    if stages.is_on("test-analysis-only"):
        raise UsageError("with test-analysis-only nothing is bufferized, so there would be no copy to find")
    return stages


def _analysing(stages: _Stages) -> list[Step]:
    """The passes that leave the analysis's decisions in the IR. With copy-before-write there are none to leave."""
    if stages.is_on("copy-before-write"):
        return [*stages.before, *reading_in(stages.bufferize.program)._steps]
    given = [option for option in listed_options(stages.bufferize.options) if option[0] not in analysis.OPTIONS]
    return [*stages.before, replace(stages.bufferize, options=join_options([*given, *analysis.OPTIONS.items()]))]


def _as_text(case: Case) -> Source:
    """The source, or for bytecode and for a Module the text that MLIR prints."""
    if case.source.is_original_text:
        return case.source
    reprinted = rerun(replace(case, pipeline=case.pipeline._without_passes()))
    reprinted.assert_ok()
    return Source((reprinted.ir or "").encode(), f"{case.source.name}, as printed", is_original_text=True)


def _compiled(job: Case, asked: Case) -> Located:
    """The job's final IR. If it fails, the failure that is raised is that of what the user `asked` for."""
    outcome = rerun(replace(job, probes=_WITH_LOCATIONS))
    if outcome.status is Status.OK:
        return read_located(outcome.ir or "")
    rerun(asked).assert_ok()
    message = f"the pipeline runs, but not in the two halves that explaining it takes: {outcome.message}"
    raise Failed(replace(outcome, status=Status.UNSUPPORTED, message=message))


def _explained(made: Made, explainer: Explainer, analysed: Located) -> Explained:
    why = explainer.why(made)
    type_, size = described(made.type)
    return Explained(
        line=analysed.lines[made.source.origin] if made.source else None,
        reason=why.reason,
        lines=tuple(dict.fromkeys(filter(None, (analysed.lines[op.origin] for op in why.others)))),
        operation=made.source.name if made.source else None,
        type=type_,
        bytes=size,
        why=why.words,
        remedy=why.remedy,
        _buffer=(made.source and made.source.origin, (made.op.results or made.op.operands)[-1].name),
    )
