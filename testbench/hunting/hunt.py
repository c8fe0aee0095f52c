"""`hunt`: make many programs, and keep a small test for each distinct fault that they show."""

import os
import pickle
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from testbench.errors import UsageError, suggestion
from testbench.hunting import corpus as corpus_family
from testbench.hunting.campaign import Campaign, workers_for
from testbench.hunting.corpus.folding import folds
from testbench.hunting.corpus.population import Population
from testbench.hunting.corpus.survey import read_corpus, survey
from testbench.hunting.ledger import Ledger
from testbench.hunting.report import Hunt, hunt_of
from testbench.hunting.signatures import known_signatures
from testbench.hunting.specimen import FAMILIES, Specimen
from testbench.judging.chunk import Chunk
from testbench.judging.lowering import checked_lowering
from testbench.model.case import Case, PathName, make_case
from testbench.passes.pipeline import Pipeline, PipelineLike
from testbench.passes.syntax import PYTHON_PASS, leaves
from testbench.plumbing.outputs import digest
from testbench.running.runner import rerun
from testbench.toolchain import builds

_CORPUS = "corpus"


def hunt(
    family: str,
    pipeline: "PipelineLike | None" = None,
    *,
    out: PathName,
    corpus: PathName | Sequence[PathName] = (),
    seed: int = 0,
    cases: int = 1000,
    known: PathName | Sequence[PathName] = (),
    confirm: PathName | None = None,
    reduce: bool = True,
    alias: bool = False,
    prove: bool = True,
    allow_unchecked: bool = False,
    semantics: PathName | None = None,
    lowering: "PipelineLike | None" = None,
    gpu: Literal["emulated", "cuda"] | None = None,
    scheduler: str | None = None,
    timeout: float = 20,
    workers: int | None = None,
    toolchain: PathName | None = None,
    progress: Callable[[str], object] | None = None,
) -> Hunt:
    """Look for faults with programs of a family, and save a test for each in the folder `out`. See docs/hunting.md.

    Without a pipeline, a family runs its usual ones. Ctrl-C returns what has been found, and the same call resumes.
    """
    folder, report = Path(out), progress or (lambda _: None)
    _check_choices(family, pipeline, _paths(corpus), seed, cases)
    case = make_case("", pipeline, {"toolchain": toolchain, "timeout": timeout, "semantics": semantics, "gpu": gpu})
    if gpu and pipeline is None and family != "sparse":
        raise UsageError(f"the family '{family}' has no GPU pipeline of its own, so give one with -p")
    if (alias or lowering) and pipeline is None:
        raise UsageError(f"{'alias' if alias else 'lowering'} is for a hunt in your own pipeline, so give one with -p")
    located = builds.locate(toolchain)
    found = builds.probe(located)
    # Without bindings to run the cases, each would end as `unsupported`.
    builds.probe(builds.bindings_for(located))
    other = builds.probe(builds.locate(confirm)).path if confirm else None
    signatures = known_signatures(_paths(known))
    own = None if pipeline is None else case.pipeline
    if own is not None:
        _check_pipeline(case)
    template = Specimen(
        family,
        seed,
        0,
        case.limits.timeout,
        located,
        pipeline=own,
        semantics=case.semantics,
        gpu=gpu,
        alias=alias,
        prove=prove,
        lowering=checked_lowering(lowering, case),
        folds=family == _CORPUS and folds(case),
    )
    chunks = read_corpus(_paths(corpus), folder) if family == _CORPUS else []
    identity = {"family": family, "seed": seed, "toolchain": found.description} | _own_identity(template, chunks)
    identity |= {"gpu": gpu, "alias": alias or None, "prove": None if prove else False}
    with workers_for(scheduler, workers) as pool:
        generator = (corpus_family if family == _CORPUS else FAMILIES[family]).GENERATOR
        ledger = Ledger(folder, identity, generator, signatures)
        if ledger.restart_reason:
            print(ledger.restart_reason, file=sys.stderr)
        campaign = Campaign(template, ledger, other, reduce, workers, report)
        earlier_cases, interrupted = ledger.cases, False
        try:
            if family == _CORPUS and ledger.cases < cases:
                seeds = survey(chunks, template.template, template.lowering, template.folds, workers, report)
                campaign.population = Population(seeds, seed, ledger.population)
            campaign.run(pool, cases)
        except KeyboardInterrupt:
            interrupted = True
    if ledger.has_changed_nothing and not interrupted:
        advice = "add tests of its passes to the corpus" if chunks else "try another family"
        raise UsageError(
            f"the pipeline changed none of the {ledger.counts['compared']} program(s) that were compared, so the hunt "
            f"tested nothing: {advice}"
        )
    how = {"_earlier_cases": earlier_cases, "_is_emulated": gpu == "emulated", "_allows_unchecked": allow_unchecked}
    return hunt_of(ledger, folder, interrupted=interrupted, _toolchain=found, **how)


def _paths(given: PathName | Sequence[PathName]) -> list[Path]:
    return [Path(path) for path in ([given] if isinstance(given, str | os.PathLike) else given)]


def _check_choices(family: str, pipeline: object, corpus: Sequence[Path], seed: int, cases: int) -> None:
    families = [*FAMILIES, _CORPUS]
    if family not in families:
        raise UsageError(
            f"no family '{family}'{suggestion(str(family), families) or ': choose from ' + ', '.join(families)}"
        )
    if type(seed) is not int or type(cases) is not int or cases < 0:
        raise UsageError(f"seed must be an integer and cases a count, not {seed!r} and {cases!r}")
    if family == _CORPUS and not (corpus and pipeline is not None):
        raise UsageError("the family 'corpus' needs tests to mutate (--corpus), and a pipeline to try them on (-p)")
    if corpus and family != _CORPUS:
        raise UsageError(f"the family '{family}' makes its own programs: for a corpus, choose the family 'corpus'")


def _check_pipeline(case: Case) -> None:
    if not any(leaves(case.pipeline._steps)):
        raise UsageError("the pipeline has no pass, so a hunt would test nothing")
    # A mistake in the pipeline is the caller's, and shows on an empty module.
    rerun(case)


def _own_identity(template: Specimen, chunks: Sequence[Chunk]) -> dict[str, Any]:
    """What else decides the verdicts of a hunt in a user's pipeline.

    The user is at work on that compiler, and cases that an earlier build passed say nothing of this one.
    """
    if template.pipeline is None:
        return dict.fromkeys(("pipeline", "build", "corpus"))
    steps = Pipeline(template.pipeline, template.lowering or Pipeline())._steps
    # The pickle of a Python function differs from run to run, so the lines of its source stand for it.
    parts: list[object] = [
        pickle.loads(step.payload)[1] if step.name == PYTHON_PASS else step.payload for step in steps if step.payload
    ]
    names = [builds.probe(template.toolchain).opt, *(step.program for step in steps)]
    programs = [Path(path).stat() for name in names if name and (path := shutil.which(name))]
    parts += [(one.st_size, one.st_mtime_ns) for one in programs]
    parts.append(template.semantics and template.semantics.data)
    parts += [str(template.lowering)] if template.lowering else []
    texts = digest(b"\0".join(chunk.source.data.strip() for chunk in chunks)) if chunks else None
    return {"pipeline": str(template.pipeline), "build": digest(repr(parts).encode()), "corpus": texts}
