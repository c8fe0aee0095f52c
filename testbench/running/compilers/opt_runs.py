"""The runs of an `*-opt` program on one input: the one that compiles it, and those that look inside that."""

import contextlib
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from testbench.isolation.command import Done, Started, cannot_start, run_program
from testbench.model.case import Case
from testbench.model.messages import PassRun, Printing
from testbench.passes.syntax import TRANSFORM
from testbench.running.compilers import dumps
from testbench.running.compilers.opt_output import module_and_rest

GENERIC_FORM = "--mlir-print-op-generic"
WHOLE_MODULE = "--mlir-print-ir-module-scope"
NAMES_ONLY = (*dumps.AROUND_EACH_PASS, "--mlir-print-skip-regions")
WITHOUT_WEIGHTS = ("--mlir-elide-elementsattrs-if-larger=64", "--mlir-elide-resource-strings-if-larger=64")

# A run that has used this share of its time limit may be hanging.
_SUSPECT_SHARE = 0.1
# Dumps are our own doing, and many times the size of what the user's limit on output is for.
_DUMP_LIMIT = 1 << 30


def printing_flags(printing: Printing) -> list[str]:
    flags = {GENERIC_FORM: printing.generic, "--mlir-print-debuginfo": printing.locations}
    return [flag for flag, is_wanted in flags.items() if is_wanted]


class Compilation(NamedTuple):
    """A run of the pipeline, with what it takes to explain a failure."""

    done: Done
    # These are None after a success. The first only parsed the input, and the second named each pass as it began.
    parsed: Done | None = None
    named: Done | None = None


class Runs:
    def __init__(self, program: str, case: Case, pipeline: str) -> None:
        """`pipeline` is the text of the Case's own, as the program accepts it. A Transform must be its only step."""
        self._program = program
        self._case = case
        self._pipeline = pipeline
        self._script = next((step.payload for step in case.pipeline._steps if step.name == TRANSFORM), None)

    def start_reading(self, text: bytes, *flags: str) -> Started:
        """Start the program with no pass."""
        return Started(self._command(*flags), text, self._case.limits)

    def read(self, text: bytes, *flags: str) -> Done:
        return run_program(self._command(*flags), text, self._case.limits)

    def reprint(self, text: bytes, *flags: str) -> str | None:
        """The module as the program prints it with no pass, or None if it cannot."""
        done = self.read(text, *flags)
        return module_and_rest(done, partial(self.read, text, *flags))[0] if has_succeeded(done) else None

    def compile(self, text: bytes, printing: Printing) -> Compilation:
        """Run the pipeline. Once it has failed, or has been slow for long, start the runs that would explain why.

        Those run beside it, so that a hang costs one time limit and not two.
        """
        with contextlib.ExitStack() as running:
            main = running.enter_context(self._started(text, *printing_flags(printing), has_dumps=False))
            suspect_from = time.monotonic() + _SUSPECT_SHARE * self._case.limits.timeout
            while not main.has_ended() and time.monotonic() < suspect_from:
                pass
            if main.has_ended() and has_succeeded(done := main.wait()):
                return Compilation(done)
            parsing = running.enter_context(self.start_reading(text, *WITHOUT_WEIGHTS))
            naming = running.enter_context(self._started(text, *NAMES_ONLY))
            done = main.wait()
            if done.did_not_start:
                raise cannot_start(self._program, done)
            if has_succeeded(done):
                return Compilation(done)
            finish = Started.stop if done.has_timed_out else Started.wait
            attempt = Compilation(done, parsed := finish(parsing), finish(naming))
        has_failed_without_a_word = not (parsed.is_ok or done.has_timed_out or dumps.ERROR.search(parsed.stderr))
        if has_failed_without_a_word and not (on_nothing := self.read(b"")).is_ok:
            raise cannot_start(self._program, on_nothing)
        return attempt

    def dumped(self, text: bytes, *flags: str) -> Done:
        """Run the pipeline for what these flags make it print."""
        with self._started(text, *flags) as started:
            return started.wait()

    def ir_before(self, text: bytes, run: PassRun) -> str | None:
        """The IR that this run of a pass is given. The program is stopped there, since that pass may hang."""

        def dump_in(printed: str) -> str | None:
            found = list(dumps.read(printed))
            return found[run.number - 1].ir if len(found) >= run.number else None

        with self._started(text, f"--mlir-print-ir-before={run.name}", WHOLE_MODULE) as started:
            printed = ""
            while not started.has_ended():
                earlier, printed = printed, started.stderr_so_far()
                if printed == earlier and printed.endswith("\n\n") and dump_in(printed):
                    break
            return dump_in(started.stop().stderr)

    def _command(self, *flags: str) -> list[str]:
        unregistered = ["--allow-unregistered-dialect"] if self._case.allow_unregistered else []
        unverified = [] if self._case.probes.verifies else ["--verify-each=false"]
        return [self._program, "--mlir-disable-threading", *unregistered, *unverified, *flags]

    @contextlib.contextmanager
    def _started(self, text: bytes, *flags: str, has_dumps: bool = True) -> Iterator[Started]:
        limits = replace(self._case.limits, output_limit=_DUMP_LIMIT) if has_dumps else self._case.limits
        with contextlib.ExitStack() as resources:
            pipeline = self._pipeline
            if self._script is not None:
                script = resources.enter_context(tempfile.NamedTemporaryFile(suffix=".mlir", buffering=0))
                script.write(self._script)
                pipeline = transform_pipeline(script.name)
            yield resources.enter_context(Started(self._command(f"--pass-pipeline={pipeline}", *flags), text, limits))


def transform_pipeline(script: str) -> str:
    """The passes with which a program applies the transform script in this file."""
    return f"builtin.module(transform-preload-library{{transform-library-paths={{{script}}}}},transform-interpreter)"


def has_succeeded(done: Done) -> bool:
    # A pass can report an error and still claim success, and a script can lose the exit code of a crash.
    return done.is_ok and bool(done.stdout.strip()) and not dumps.ERROR.search(done.stderr)
