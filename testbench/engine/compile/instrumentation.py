"""Running a PassManager, with callbacks around each pass, also inside registered pipelines such as `sparsifier`.

The bindings do not expose `mlir::PassInstrumentation`, so this file lays one out by hand, following the
Itanium C++ ABI. It is used only on toolchains where the probe has seen it work in a throw-away process.
"""

import ctypes
from collections.abc import Callable
from typing import Any

from mlir import ir

from testbench.engine import native
from testbench.engine.compile.progress import Progress

_Hook = ctypes.PYFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
# In the virtual table of mlir::Pass, getArgument follows two destructors, getName and getDependentDialects.
_GET_ARGUMENT_SLOT = 4
_WORD = ctypes.sizeof(ctypes.c_void_p)
# This C function stands in for the methods that we ignore, because it reads no argument and changes nothing.
_IGNORE = ctypes.cast(native.libc.getpagesize, ctypes.c_void_p).value


class _StringRef(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("length", ctypes.c_size_t))


_GetArgument = ctypes.PYFUNCTYPE(_StringRef, ctypes.c_void_p)


class Passes:
    """A PassManager, with the instrumentation that has to outlive it, since its destructor calls into that."""

    def __init__(self, manager: Any) -> None:
        self.manager = manager
        self._names: dict[int, str] = {}
        # What a hook raised, which ctypes would print and forget.
        self._error: BaseException | None = None

    def run(self, module: Any, progress: Progress | None) -> bool:
        """Run the passes and return whether all succeeded. The reasons for a failure are among the diagnostics."""
        if progress:
            self._report_to(progress)
        try:
            with module.context:
                self.manager.run(module.operation)
        except ir.MLIRError:
            return False
        finally:
            self.manager = None
            if self._error is not None:
                raise self._error
        return True

    def _report_to(self, progress: Progress) -> None:
        def before(name: str, operation: int) -> None:
            progress.before(name, lambda: native.wrap(ir.Operation, operation, b"mlir.ir.Operation._CAPIPtr"))

        self._hooks = [
            self._hook(before, progress.before_nested),
            self._hook(lambda name, _: progress.after(name, failed=False), progress.after_nested),
            self._hook(lambda name, _: progress.after(name, failed=True), progress.after_nested),
        ]
        hooks = [ctypes.cast(hook, ctypes.c_void_p).value for hook in self._hooks]
        # The virtual table has two destructors and two pipeline hooks, then our three hooks (before a pass, after it
        # and after a failed one), and then two analysis hooks.
        self._table = (ctypes.c_void_p * 9)(*[_IGNORE] * 4, *hooks, *[_IGNORE] * 2)
        self._instance = ctypes.c_void_p(ctypes.addressof(self._table))
        owner = ctypes.c_void_p(ctypes.addressof(self._instance))
        native.add_instrumentation(native.address_of(self.manager), ctypes.byref(owner))

    def _hook(self, method: Callable[[str, int], None], for_adaptor: Callable[[], None]) -> Any:
        """Make a hook that calls `method` for a named pass and `for_adaptor` otherwise, and saves what they raise."""

        def hook(_instance: int, pass_: int, operation: int) -> None:
            try:
                # The adaptors that run nested passes have no name.
                if name := self._name_of(pass_):
                    method(name, operation)
                else:
                    for_adaptor()
            except BaseException as error:
                self._error = self._error or error

        return _Hook(hook)

    def _name_of(self, pass_: int) -> str:
        """The command-line name of the pass at this address, or an empty string if it has none."""
        table = ctypes.c_size_t.from_address(pass_).value
        if table not in self._names:
            name = _GetArgument(ctypes.c_size_t.from_address(table + _GET_ARGUMENT_SLOT * _WORD).value)(pass_)
            self._names[table] = ctypes.string_at(name.data, name.length).decode() if name.length else ""
        return self._names[table]
