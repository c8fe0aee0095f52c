"""Turning a worker into one command."""

import os
import signal
import tempfile
import traceback
from typing import Any, NoReturn

from testbench.engine import native
from testbench.engine.tools.command import Declined, Invocation
from testbench.engine.tools.opt import Opt
from testbench.errors import Status
from testbench.model.findings import GPU_VARIABLE
from testbench.model.journal import HandedOver, Journal, Stopped
from testbench.model.messages import Become

_CANNOT_RUN = 126


def become(order: Become, context: Any, journal: Journal) -> NoReturn:
    """Run the ordered command in this process, and exit with its code.

    Events in the journal tell the caller what an exit code cannot.
    """
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    command = Invocation(order.words)
    code = _CANNOT_RUN
    try:
        try:
            if order.tool == "mlir-opt":
                code = Opt(command, context, journal, order.toolchain).run()
            else:
                from testbench.engine.tools import runner

                libraries = order.toolchain.runtime_libraries if order.swaps_libraries else {}
                code = runner.run(command, context, journal, libraries)
        except Declined as reason:
            _hand_over(command, order.real_program, f"{order.tool}: {reason}", journal)
        native.flush_output()
    except BaseException:
        journal.record(Stopped(Status.INTERNAL_ERROR, traceback.format_exc()))
    os._exit(code)


def _hand_over(command: Invocation, real: str | None, reason: str, journal: Journal) -> None:
    """Replace this process with the real program. Returns only if there is none, or it cannot serve the command."""
    journal.record(HandedOver(reason))
    if os.environ.get(GPU_VARIABLE) == "emulated" and "libmlir_cuda_runtime" in "".join(command.words):
        journal.record(Stopped(Status.UNSUPPORTED, f"the emulator cannot stand behind the real program ({reason})"))
        return
    if real is None:
        lack = f"the bindings cannot serve {reason}, and the toolchain has no program"
        journal.record(Stopped(Status.UNSUPPORTED, lack))
        return
    if command.consumed_input is not None:
        with tempfile.TemporaryFile() as replay:
            replay.write(command.consumed_input)
            replay.seek(0)
            os.dup2(replay.fileno(), 0)
    os.execv(real, [real, *command.words[1:]])
