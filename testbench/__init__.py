"""Run MLIR pipelines in isolation, JIT the result, and check the IR and the numbers.

The public interface is `__all__` here and in `testbench.passes`. Every other module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from testbench.errors import Error, Failed, UsageError
from testbench.status import Status

if TYPE_CHECKING:
    from testbench.compiled import JitModule, jit
    from testbench.hunt.sweep import configurations, sweep
    from testbench.judge import run
    from testbench.outcome import Outcome
    from testbench.triage.compare import compare
    from testbench.triage.reducer.driver import reduce
    from testbench.triage.reports.replay import replay
    from testbench.triage.saved import save
    from testbench.triage.trace import trace

__all__ = [
    "Error",
    "Failed",
    "JitModule",
    "Outcome",
    "Status",
    "UsageError",
    "compare",
    "configurations",
    "jit",
    "reduce",
    "replay",
    "run",
    "save",
    "sweep",
    "trace",
]

# Loaded on first use: `testbench --help` and the fork server import this package and need none of them.
_HOMES = {
    "JitModule": "compiled",
    "Outcome": "outcome",
    "compare": "triage.compare",
    "configurations": "hunt.sweep",
    "jit": "compiled",
    "load_ipython_extension": "notebook",
    "reduce": "triage.reducer.driver",
    "replay": "triage.reports.replay",
    "run": "judge",
    "save": "triage.saved",
    "sweep": "hunt.sweep",
    "trace": "triage.trace",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'testbench' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"testbench.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__():
        return __all__
