"""One pipeline in both builds, and a quick look at which programs they treat alike."""

import contextlib
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from testbench.errors import UsageError
from testbench.ir.chunks import DEFAULT_MARKER
from testbench.isolation.command import run_program
from testbench.model.case import Case
from testbench.passes.pipeline import Pipeline
from testbench.passes.syntax import RefusedStep
from testbench.running.compilers.opt_pipeline import checked_pipeline
from testbench.running.runner import rerun
from testbench.toolchain import builds, programs

_FLAGS = ("--allow-unregistered-dialect", "--mlir-print-op-generic", "--mlir-disable-threading")


class Look(Enum):
    """What a quick look has shown of a program, unless it is the new build's result, which the base does not give."""

    SAME = auto()
    # Neither build takes it.
    REFUSED = auto()
    UNKNOWN = auto()


@dataclass(frozen=True, eq=False)
class Change:
    base: Case
    new: Case
    # The flags with which an `*-opt` program runs the pipeline, if a test has them.
    flags: tuple[str, ...] | None = None

    @functools.cached_property
    def runnable(self) -> "Change":
        """If the base lacks a pass or an option, all that the pipeline does is new, as if the base ran no pass.

        It raises UsageError if the new build does not take the pipeline.
        """
        rerun(self.new)
        try:
            rerun(self.base)
        except UsageError:
            return replace(self, base=replace(self.new, pipeline=Pipeline()))
        return self

    def looks_at(self, texts: Sequence[bytes]) -> list[Look | bytes]:
        """Give all the texts to one run of each build. That takes two programs; bindings have no start to save."""
        if not all(builds.is_program(builds.locate(case.toolchain)) for case in (self.base, self.new)):
            return [Look.UNKNOWN] * len(texts)
        new = self._outputs(self.new, texts)
        base = new and self._outputs(self.base, texts)
        if new is None or base is None:
            return [Look.UNKNOWN] * len(texts)
        return [
            (Look.SAME if after else Look.REFUSED) if before == after else after.encode() or Look.UNKNOWN
            for before, after in zip(base, new, strict=True)
        ]

    def _outputs(self, case: Case, texts: Sequence[bytes]) -> list[str] | None:
        """An output is empty after an error. There are none after a crash, or if the program refuses its flags."""
        program = str(builds.locate(case.toolchain))
        if (flags := self._flags_for(program, case.pipeline)) is None:
            return None
        splitting = ["--split-input-file"] * (len(texts) > 1)
        joined = f"\n{DEFAULT_MARKER}\n".encode().join(b"\n" + text.lstrip(b"\n") for text in texts)
        done = run_program([program, *flags, *_FLAGS, *splitting], joined if splitting else texts[0], case.limits)
        outputs = [output.strip() for output in done.stdout.split(f"{DEFAULT_MARKER}\n")]
        has_run = any(outputs) or re.search(r"<stdin>.*:\d+: error: ", done.stderr)
        return outputs if len(outputs) == len(texts) and has_run and not done.death else None

    def _flags_for(self, program: str, pipeline: Pipeline) -> Sequence[str] | None:
        if not pipeline._has_passes:
            return ()
        if self.flags is None and not any(step.payload or step.program for step in pipeline._steps):
            with contextlib.suppress(RefusedStep):
                return [f"--pass-pipeline={checked_pipeline(programs.version_of(program), str(pipeline))}"]
        return self.flags
