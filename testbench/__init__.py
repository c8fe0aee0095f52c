"""Run MLIR pipelines in isolation, JIT the result, and check the IR and the numbers.

The public interface is `__all__` here and in `testbench.passes`. Every other module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from testbench.errors import Error, Failed, UsageError
from testbench.status import Status

if TYPE_CHECKING:
    from testbench.compiled import JitModule, jit
    from testbench.outcome import Outcome
    from testbench.runner import run

__all__ = ["Error", "Failed", "JitModule", "Outcome", "Status", "UsageError", "jit", "run"]

# Loaded on first use: `testbench --help` and the fork server import this package and need none of them.
_HOMES = {"JitModule": "compiled", "jit": "compiled", "Outcome": "outcome", "run": "runner"}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'testbench' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"testbench.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__():
        return __all__
