"""One case of a hunt, and how it is run."""

import functools
import itertools
import random
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from testbench.errors import Lacking, NotLowered, Status, UsageError
from testbench.hunting.corpus.effects import own_effects
from testbench.hunting.corpus.folding import only_folding
from testbench.hunting.corpus.mutants import mutants
from testbench.hunting.corpus.population import Offspring
from testbench.hunting.corpus.survey import Program
from testbench.hunting.generators import bufferize, dealloc, sparse
from testbench.hunting.generators.choices import Choices
from testbench.hunting.shrinking import traits_of
from testbench.hunting.validated import HUNTING_EFFORT, validated
from testbench.ir.source import Source
from testbench.judging.comparer import Comparer
from testbench.judging.failures import left_invalid_ir
from testbench.judging.reference import verdict
from testbench.model.case import INTERPRETER, Case, make_case
from testbench.model.comparison import Effort
from testbench.model.outcome import Outcome
from testbench.model.verdict import Reason
from testbench.passes.pipeline import Pipeline
from testbench.running.runner import refused

FAMILIES = {"sparse": sparse, "bufferize": bufferize, "dealloc": dealloc}
_ENTRY = "kernel"
_MUTANTS_FOR_A_CASE = 40
_LOOP = re.compile(r'"(?:affine|scf)\.(?:for|forall|parallel|while)"')
# Few generated programs have the very form of a library call, so kernels get most of the cases.
_GPU_PIPELINES = ("gpu-kernels", "gpu-kernels", "gpu-kernels", "gpu-libgen")


@dataclass(frozen=True)
class Examined:
    """What came of running a case."""

    outcome: Outcome
    # These words say what the case has that its fault may need.
    traits: frozenset[str] = frozenset()
    # A generated program's choices.
    choices: Choices | None = None
    # Whether the Outcome is validation's verdict on a function, and not that of a call.
    is_validated: bool = False
    offspring: Offspring = field(default_factory=Offspring)

    @functools.cached_property
    def is_fault(self) -> bool:
        """A pass that reports an error has declined the program. One that makes it invalid has a fault."""
        if self.is_validated and self.outcome.status is Status.REJECTED:
            return self.outcome._verdict.reason is Reason.INVALID_IR
        return self.outcome.status.is_fault or left_invalid_ir(self.outcome)

    @property
    def is_unchecked(self) -> bool:
        """Whether the pipeline was given a program that we can run, and we cannot judge what came of it."""
        if self.is_validated:
            return self.outcome._verdict.is_unchecked and self.outcome.phase != "parse"
        return self.outcome.status is Status.UNSUPPORTED


@dataclass(frozen=True)
class Specimen:
    """What it takes to make one case again."""

    family: str
    seed: int
    index: int
    timeout: float
    toolchain: str | None
    # These override some of a generator's random choices.
    fixed: Mapping[str, int] = field(default_factory=dict)
    # The user's own pipeline. Without one, a generator draws one of its usual pipelines.
    pipeline: Pipeline | None = None
    semantics: Source | None = None
    # For the family `corpus`, the program to mutate and another to take parts from.
    parents: tuple[Program, Program] | None = None
    gpu: Literal["emulated", "cuda"] | None = None
    alias: bool = False
    prove: bool = True
    lowering: Pipeline | None = None
    # Whether the user's pipeline folds on the side.
    folds: bool = False

    def generate(self) -> tuple[Case, Choices]:
        """A generated program as a job of its usual pipeline."""
        choices = Choices(self._name, self.fixed)
        made = FAMILIES[self.family].generate(choices)
        options: Any = {"entry": _ENTRY, "args": made.args, "expect": made.expect, "sanitize": made.sanitize}
        options |= {"timeout": self.timeout, "toolchain": self.toolchain, "gpu": self.gpu}
        options["reference"] = INTERPRETER if made.expect is None else None
        pipeline = choices.pick("gpu", _GPU_PIPELINES) if self.gpu else made.pipeline
        return make_case(made.source, pipeline, options), choices

    @property
    def template(self) -> Case:
        """A job of the user's pipeline that has no source yet."""
        case = make_case("", self.pipeline, {"timeout": self.timeout, "toolchain": self.toolchain, "gpu": self.gpu})
        return replace(case, semantics=self.semantics, allow_unregistered=self.family == "corpus")

    def fixing(self, changes: Mapping[str, int]) -> "Specimen":
        """This specimen with more of its choices fixed."""
        return replace(self, fixed={**self.fixed, **changes})

    def run(self, comparer: Comparer) -> Examined:
        if self.pipeline is None:
            return self._run_as_usual()
        return self._run_a_mutant(comparer, *self.parents) if self.parents else self._run_generated(comparer)

    @property
    def _name(self) -> str:
        return f"{self.family}/{self.seed}/{self.index}"

    @property
    def _effort(self) -> Effort:
        seed = random.Random(f"{self._name}/inputs").getrandbits(20)
        return HUNTING_EFFORT._replace(seed=seed, alias=self.alias, lowering=self.lowering).proving(self.prove)

    def _run_as_usual(self) -> Examined:
        case, choices = self.generate()
        try:
            outcome = verdict(case)
        except Lacking as lack:
            outcome = refused(case, str(lack))
        except UsageError as mistake:
            # An operation that the passes left behind is the compiler's doing. Any other mistake is the generator's.
            status = Status.REJECTED if isinstance(mistake, NotLowered) else Status.INTERNAL_ERROR
            outcome = replace(refused(case, str(mistake)), status=status)
        # The runtime library declines with a message and `exit`, as it has no other way to.
        if outcome.phase == "run" and "unsupported combination of types" in outcome.message:
            outcome = replace(outcome, status=Status.REJECTED)
        return Examined(outcome, frozenset(choices.traits), choices)

    def _run_generated(self, comparer: Comparer) -> Examined:
        return self._validated(self.generate()[0].source.text, _ENTRY, comparer)

    def _run_a_mutant(self, comparer: Comparer, parent: Program, donor: Program) -> Examined:
        """Try mutants until one verifies and is defined, since only such a one counts as a case."""
        for mutant in itertools.islice(mutants(parent, donor, random.Random(self._name)), _MUTANTS_FOR_A_CASE):
            # Without a loop, a program takes little time however it goes wrong.
            looks_first = self.lowering is None and bool(_LOOP.search(mutant.text))
            examined = self._validated(mutant.text, mutant.entry, comparer, looks_first=looks_first)
            if examined.outcome.phase != "parse" and examined.outcome.status is not Status.UNDEFINED:
                break
        function = examined.outcome._verdict
        if examined.outcome.status is not Status.OK or function.is_unchanged or function.origin is None:
            return examined
        text = comparer.extract(None)
        folded = comparer.compiler.compile(only_folding(function.origin.case)).ir if self.folds else None
        effects = own_effects(text, function.origin.result.decode(), folded)
        return replace(examined, offspring=Offspring(mutant._replace(text=text), effects)) if effects else examined

    def _validated(self, text: str, entry: str, comparer: Comparer, *, looks_first: bool = False) -> Examined:
        case = self.template.with_text(text)
        found = validated(case, entry, self._effort, comparer, looks_first=looks_first)
        differs = found.status.is_fault and found.phase == "check"
        traits = traits_of(found, comparer.extract(None)) if differs else frozenset()
        return Examined(found, traits, is_validated=True)
