"""Compiling many small sources in one worker. A fork for each would cost several times as much as its passes."""

import contextlib

from testbench.errors import Halt, Status, UsageError
from testbench.isolation.client import server_for
from testbench.isolation.forked import Forked
from testbench.model import messages
from testbench.model.case import Case
from testbench.model.outcome import Outcome
from testbench.running.compilers.bindings import parse_request, prepare_request, run_request
from testbench.running.compilers.stages import stages_of
from testbench.running.runner import rerun
from testbench.toolchain import builds

# The worker keeps every context, since destroying one takes longer than most jobs do.
_JOBS_IN_A_WORKER = 48


class Series:
    """Each source gets a context of its own, as the chunks of a file do in mlir-opt.

    Only a plain success is taken from the shared worker. Any other job runs again in a fork of its own.
    """

    def __init__(self) -> None:
        self._worker: Forked | None = None
        self._jobs = 0

    def compile(self, case: Case) -> Outcome:
        """The Outcome of a Case that only compiles. All Cases must have one toolchain and the same limits."""
        located = builds.locate(case.toolchain)
        stage, *others = stages_of(case, located)
        # A pass that is written in Python may keep state, and the emulator needs more than the result.
        if others or stage.toolchain.opt or case.gpu or case.pipeline._has_python_passes:
            return rerun(case)
        if self._worker is None:
            self._worker = Forked(server_for(builds.bindings_for(located)), case.limits, executes=False)
        self._worker.restart()
        self._jobs += 1
        parts = prepare_request(case), parse_request(case, wants_signatures=False), run_request(case, stage.toolchain)
        compiled = None
        with contextlib.suppress(Halt, UsageError):
            compiled = self._worker.request(messages.Compile(*parts))
        if self._jobs == _JOBS_IN_A_WORKER or not self._worker.is_open():
            self.close()
        if compiled is None:
            return rerun(case)
        return Outcome(Status.OK, "passes", "", *compiled, toolchain=stage.toolchain, _case=case)

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker, self._jobs = None, 0
