"""Opening the process in which the bindings do a job's work."""

from testbench.isolation.client import server_for
from testbench.isolation.forked import Forked
from testbench.isolation.protocol import Transport
from testbench.model.case import Case


def open_worker(case: Case, python: str | None, *, executes: bool) -> Transport:
    """Open a job's worker. `python` is the one that has the bindings, or None for the caller's own."""
    if case.isolate:
        return Forked(server_for(python), case.limits, executes=executes, interprets=case.interpret)
    from testbench.isolation.direct import Direct

    # A module from `jit` has no entry, and prints straight to the caller's output.
    return Direct(capture_calls=case.entry is not None)
