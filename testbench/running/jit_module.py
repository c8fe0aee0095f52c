"""`jit`: compile once, call often."""

import os
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any, Self, Unpack

from testbench.errors import UsageError
from testbench.model.case import Case, make_case
from testbench.model.findings import GpuUse, MemoryUse
from testbench.model.keywords import JitOptions
from testbench.passes.pipeline import PipelineLike
from testbench.plumbing.displayable import shorten_interrupt
from testbench.running.session import Session
from testbench.values.signature import Signature
from testbench.values.views import copied_arguments


def jit(source: object, pipeline: "PipelineLike | None" = None, **options: Unpack[JitOptions]) -> "JitModule":
    """Compile IR to a module whose functions take and return NumPy and SciPy values.

    A compile or a call that does not end `ok` raises Failed. `timeout` holds for the compile and for each
    call. Use the module in a `with` block, or call its `close`.
    """
    options.setdefault("opt_level", 2)
    return JitModule(make_case(source, pipeline, options, for_jit=True))


class _NoSuchFunction(UsageError, AttributeError):
    """A UsageError that is also an AttributeError, so that `hasattr` works on a module."""


class JitModule:
    """A compiled module, as `jit` returns it.

    Each function is an attribute. It is also an item, which works for any name: `module["my.kernel"]`.
    """

    def __init__(self, case: Case) -> None:
        self._session = session = Session(case, repeated_calls=True)
        self._lock = threading.Lock()
        self._signatures: dict[str, Signature] = {}
        self._isolated = case.isolate
        # In this process, a finding is raised after the code has written to the caller's own memref arguments.
        self._writes_before_it_fails = not case.isolate and (case.sanitize or bool(case.gpu))
        self._why_closed = "its module is closed"
        self._finalizer = weakref.finalize(self, session.close)
        try:
            session.parse()
            session.run_passes()
            session.load()
            self.outcome = session.outcome()
        except BaseException as error:
            failure = self._error_to_raise(error)
            self._finalizer()
            raise failure from None
        _open_modules.add(self)

    @property
    def memory(self) -> MemoryUse | None:
        """What the last call allocated, if the module was compiled with `sanitize`."""
        return self._session.memory

    @property
    def gpu(self) -> GpuUse | None:
        """The GPU runtime wrappers that the last call reached, if the module was compiled with `gpu`."""
        return self._session.gpu

    def __getitem__(self, name: str) -> Callable[..., Any]:
        if name not in self._signatures:
            try:
                self._signatures[name] = self._session.signature(name)
            except Exception as error:
                raise self._error_to_raise(error) from None
        signature = self._signatures[name]
        return lambda *args: self._call(signature, args)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        try:
            if "_session" in vars(self):
                return self[name]
        except UsageError as error:
            raise _NoSuchFunction(str(error)) from None
        raise AttributeError(name)

    def __dir__(self) -> list[str]:
        return ["close", "gpu", "memory", "outcome", *self._session.functions]

    def _call(self, signature: Signature, args: tuple[object, ...]) -> Any:
        with self._lock:
            if not self._finalizer.alive:
                raise UsageError(f"cannot call @{signature.name}: {self._why_closed}")
            try:
                arguments = signature.encode(args)
                if self._writes_before_it_fails and arguments.memrefs:
                    args = copied_arguments(args, arguments.memrefs)
                if self._isolated:
                    self._session.executor.record.restart()
                results = self._session.call(signature, arguments)
            except BaseException as error:
                self._session.remember_call(signature.name, args)
                raise self._error_to_raise(error) from None
            if self._isolated:
                self._forward_output()
        if not results:
            return None
        return results[0] if len(results) == 1 else results

    def _forward_output(self) -> None:
        for text, stream in zip(self._session.executor.record.output(), (sys.stdout, sys.stderr), strict=True):
            if text:
                print(text, end="", file=stream)

    def _error_to_raise(self, error: BaseException) -> BaseException:
        """Turn an error of the job into Failed. A caller's mistake or an interrupt is returned as it is."""
        if isinstance(error, Exception) and not isinstance(error, UsageError):
            return self._session.failure(error)
        shorten_interrupt(error)
        return error

    def close(self) -> None:
        """Run the module's destructors and free it. Closing twice is harmless."""
        with self._lock:
            try:
                if self._finalizer.alive and self._isolated and self._session.executor.record.is_open():
                    self._session.executor.record.restart()
                    self._session.unload()
                    self._forward_output()
            except Exception as error:
                raise self._error_to_raise(error) from None
            finally:
                self._finalizer()

    def _after_fork(self) -> None:
        """In the child of a fork, close a module that has a part which the fork did not copy."""
        if self._isolated:
            obstacle = "its worker process belongs to the parent"
        elif self._lock.locked():
            obstacle = "another thread was calling it"
        elif self.gpu or "@mlirAsync" in (self.outcome.ir or ""):
            obstacle = "its runtime's device memory or threads belong to the parent"
        else:
            return
        self._lock = threading.Lock()
        self._why_closed = f"its module was compiled before a fork, and {obstacle}. Call jit in this process"
        if self._isolated:
            # This closes only the child's copies of the descriptors.
            self._finalizer()
        else:
            self._finalizer.detach()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


_open_modules: weakref.WeakSet[JitModule] = weakref.WeakSet()


def _after_fork_in_child() -> None:
    for module in list(_open_modules):
        if module._finalizer.alive:
            module._after_fork()


os.register_at_fork(after_in_child=_after_fork_in_child)
