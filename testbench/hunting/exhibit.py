"""Turning a function that differs into a program with which stock tools show the fault."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from testbench.checks.printed import printed_difference
from testbench.checks.standard import Standard
from testbench.errors import Status, UsageError
from testbench.hunting.lowering import lowerings, with_lowering, without
from testbench.ir.building import rewritten
from testbench.ir.generic import parse_generic
from testbench.ir.tree import Op
from testbench.judging.reference import went_wrong_at_run_time
from testbench.model.case import Case
from testbench.model.outcome import Outcome
from testbench.passes.pipeline import Pipeline, from_steps
from testbench.passes.syntax import leaves
from testbench.running.interpreting import AFFORDABLE_STEPS, interpreted
from testbench.running.runner import reprinted, rerun
from testbench.saving.driver import Driver, Element

_MOST_ELEMENTS_TRIED = 1024
_MOST_ELEMENTS_SHOWN = 3
_NAN = re.compile(r"-nan\b")


@dataclass(frozen=True)
class Exhibit:
    """A program that prints the wrong thing after the accused pipeline and the lowering."""

    source: str
    entry: str
    lowering: Pipeline
    # What it should print, by the interpreter.
    wanted: str
    # Which elements it prints, in words.
    shown: str
    # Whether it prints the right thing without the accused pass. Where no other pass does that work, it cannot.
    passes_without_the_culprit: bool


def exhibit(found: Outcome) -> Exhibit | None:
    """None if the JIT does not show the difference, as it may not where the result has undefined behaviour."""
    case, function = found._case, found._verdict
    generic = reprinted(case, generic=True)
    if function.arguments is None or function.origin is None or generic is None:
        return None
    module, resources = parse_generic(generic)
    driver = Driver(rewritten(module, _as_a_private_script), str(function.name), function.arguments)
    driver.see_globals()
    stage = _Stage(case, driver, resources, found.culprit or "")
    texts = generic + function.origin.result.decode()
    sizes = stage.interpreted([], as_bits=False)
    if sizes is None:
        return None
    elements = list(itertools.islice(stage.driver.elements(sizes), _MOST_ELEMENTS_TRIED))
    second_best = None
    for lowering, as_bits in itertools.product(lowerings(texts, stage.accused), (0, 1)):
        shown = stage.exhibit(elements, lowering, as_bits=bool(as_bits))
        if shown and shown.passes_without_the_culprit:
            return shown
        # Otherwise the test could be failing for a fault of the lowering, unless that has the accused pass too.
        if shown and (stage.is_inside_a_pipeline or without(lowering, stage.accused) != lowering):
            second_best = second_best or shown
    return second_best


def _as_a_private_script(op: Op) -> list[Op] | None:
    """A module of transform scripts must be gone before the JIT, and `symbol-dce` removes only a private one."""
    if op.name != "builtin.module" or op.get("transform.with_named_sequence") is None:
        return None
    return [op.with_property("sym_name", '"scripts"').with_property("sym_visibility", '"private"')]


class _Stage:
    """Runs the driver on the interpreter, and on the JIT with the accused pass or without it."""

    def __init__(self, case: Case, driver: Driver, resources: str, culprit: str) -> None:
        self._case, self.driver, self._resources = case, driver, resources
        self.accused = culprit.split(", ")
        steps = case.pipeline._steps
        self.is_inside_a_pipeline = not any(step.name in self.accused or step.payload for step in leaves(steps))
        innocent = without(from_steps(step for step in steps if not step.payload), self.accused)
        self._innocent = case.pipeline._without_passes() + (Pipeline() if self.is_inside_a_pipeline else innocent)
        self._standard = Standard(signed_zeros="sparse_tensor" not in case.source.text)

    def _job(self, elements: Sequence[Element], as_bits: bool) -> Case:
        text = self.driver.printing_elements(elements, as_bits=as_bits) + self._resources
        return self._case.with_text(text, entry=self.driver.name)

    def interpreted(self, elements: Sequence[Element], *, as_bits: bool) -> str | None:
        outcome = interpreted(self._job(elements, as_bits), is_strict=True, most_steps=AFFORDABLE_STEPS)
        return _output(outcome) if outcome.status is Status.OK else None

    def _compiled(self, job: Case, lowering: Pipeline, *, is_accused: bool) -> Outcome | None:
        """None unless the code ran. Fresh memory holds zeros, so a fault that needs other contents does not count."""
        chosen = job if is_accused else job.unchecked(pipeline=self._innocent)
        try:
            outcome = rerun(with_lowering(chosen, lowering).with_memory(fill=0))
        except UsageError:
            return None
        return outcome if outcome.status is Status.OK or went_wrong_at_run_time(outcome) else None

    def exhibit(self, elements: Sequence[Element], lowering: Pipeline, *, as_bits: bool) -> Exhibit | None:
        shown = self._telling(elements, lowering, as_bits)
        if shown is None or (wanted := self.interpreted(shown, as_bits=as_bits)) is None:
            return None
        job = self._job(shown, as_bits)
        source = reprinted(job)
        if source is None:
            return None
        job = job.with_text(source)
        wrong = self._compiled(job, lowering, is_accused=True)
        if wrong is None or (wrong.status is Status.OK and not self._differ(_output(wrong), wanted)):
            return None
        right = self._compiled(job, lowering, is_accused=False)
        is_right = right is not None and right.status is Status.OK and _output(right) == wanted
        words = ", ".join(self.driver.description(one) for one in shown)
        return Exhibit(
            source, self.driver.name, lowering, wanted, f"the bits of {words}" if as_bits else words, is_right
        )

    def _telling(self, elements: Sequence[Element], lowering: Pipeline, as_bits: bool) -> list[Element] | None:
        """A few elements that come out wrong. The others may be uninitialised, or be rounded in another way."""
        job = self._job(elements, as_bits)
        wrong = self._compiled(job, lowering, is_accused=True)
        if wrong is None:
            return None
        right = self.interpreted(elements, as_bits=as_bits)
        if wrong.status is not Status.OK:
            return [] if right is None else list(elements[:_MOST_ELEMENTS_SHOWN])
        if right is None:
            innocent = self._compiled(job, lowering, is_accused=False)
            right = "" if innocent is None else _output(innocent)
        pairs = zip(elements, self._texts(elements, _output(wrong)), self._texts(elements, right), strict=True)
        differing = [element for element, got, wanted in pairs if self._differ(got, wanted)]
        defined = (one for one in differing[: 4 * _MOST_ELEMENTS_SHOWN] if self.interpreted([one], as_bits=as_bits))
        return list(itertools.islice(defined, _MOST_ELEMENTS_SHOWN))

    def _texts(self, elements: Sequence[Element], output: str) -> list[str]:
        """What was printed for each element. Their lines come last, after whatever the function itself prints."""
        counts = [self.driver.line_count(element) for element in elements]
        lines = iter(output.splitlines()[-sum(counts) :])
        return ["\n".join(itertools.islice(lines, count)) for count in counts]

    def _differ(self, got: str, wanted: str) -> bool:
        return printed_difference(got, wanted, self._standard) is not None


def _output(outcome: Outcome) -> str:
    """The sign of a NaN means nothing, and is left out."""
    return _NAN.sub("nan", outcome.stdout)
