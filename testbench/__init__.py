"""Run MLIR pipelines in isolation, JIT the result, and check the IR and the numbers.

The public interface is `__all__` here, in `testbench.passes` and in `testbench.semantics`.
Every other module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from testbench.errors import Error, Failed, Status, UsageError
from testbench.plumbing.displayable import Displayable

if TYPE_CHECKING:
    from testbench.comparing import compare
    from testbench.copying.copies import copies
    from testbench.hunting.hunt import hunt
    from testbench.judging.run import run
    from testbench.model.outcome import Outcome
    from testbench.reducing.driver import reduce
    from testbench.replaying.replay import replay
    from testbench.reviewing.review import review
    from testbench.running.jit_module import JitModule, jit
    from testbench.saving.saved import save
    from testbench.sweeping.sweep import configurations, sweep
    from testbench.tracing import trace
    from testbench.validating.validate import validate

__all__ = [
    "Error",
    "Failed",
    "JitModule",
    "Outcome",
    "Status",
    "UsageError",
    "compare",
    "configurations",
    "copies",
    "hunt",
    "jit",
    "reduce",
    "replay",
    "review",
    "run",
    "save",
    "sweep",
    "trace",
    "validate",
]

# Loaded on first use: `testbench --help` and the fork server import this package and need none of them.
_MODULES = {
    "JitModule": "running.jit_module",
    "Outcome": "model.outcome",
    "compare": "comparing",
    "configurations": "sweeping.sweep",
    "copies": "copying.copies",
    "hunt": "hunting.hunt",
    "jit": "running.jit_module",
    "load_ipython_extension": "notebook",
    "reduce": "reducing.driver",
    "replay": "replaying.replay",
    "review": "reviewing.review",
    "run": "judging.run",
    "save": "saving.saved",
    "sweep": "sweeping.sweep",
    "trace": "tracing",
    "validate": "validating.validate",
}


def _as_html(value: object) -> str:
    # Most programs never show a value in a notebook, and so never load the views.
    from testbench.views import fragment

    return fragment(value)


Displayable.html_view = _as_html

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'testbench' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"testbench.{_MODULES[name]}"), name)
        return globals()[name]

    def __dir__():
        return __all__
