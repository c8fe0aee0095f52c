"""The back end for a real device: upstream's libmlir_cuda_runtime.so, and NVIDIA's packages for what it lacks."""

import contextlib
import ctypes
import functools
import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from mlir import ir

from testbench.engine.context import select
from testbench.engine.gpu.backend import Backend, GpuSettings
from testbench.engine.gpu.driver import has_driver, synchronize, use_device, why_no_gpu
from testbench.engine.gpu.signatures import WRAPPERS, method_name
from testbench.engine.sanitize import runtime
from testbench.engine.sanitize.checker import Checker
from testbench.engine.sanitize.editor import Editor, after
from testbench.errors import Halt, Status, unsupported
from testbench.plumbing.streams import captured

_C_TYPES: dict[str, Any] = {
    "p": ctypes.c_uint64,
    "w": ctypes.c_uint64,
    "i": ctypes.c_uint32,
    "h": ctypes.c_uint16,
    "b": ctypes.c_bool,
}
_FROM_UPSTREAM = ("mgpuStream", "mgpuEvent", "mgpuMem", "mgpuSetDefaultDevice")
_FAILED_ASSERTION = "CUDA_ERROR_ASSERT"
_WRAPPER_BY_METHOD = {method_name(name): name for name in WRAPPERS}


class Cuda(Backend):
    reuses_addresses = True

    def __init__(self, checker: Checker, settings: GpuSettings, count: Callable[[str], None]) -> None:
        super().__init__()
        # Loading upstream's library without a driver would abort.
        if not has_driver():
            raise unsupported("there is no GPU: no CUDA driver")
        if "cuda_runtime" not in settings.libraries:
            raise unsupported("this toolchain has no libmlir_cuda_runtime.so")
        self.libraries = [settings.libraries["cuda_runtime"]]
        self._upstream = ctypes.CDLL(self.libraries[0])
        self._checker = checker
        self._count = count
        self._survives_assertions = settings.survives_assertions
        self._sparse: Any = None
        self._device = 0
        self._launching = contextlib.ExitStack()

    def start(self) -> None:
        if reason := why_no_gpu():
            raise unsupported(f"there is no GPU: {reason}")

    def set_default_device(self, device: int) -> None:
        self._device = device
        self._upstream.mgpuSetDefaultDevice(device)

    def finish(self) -> None:
        """Wait for the device. Work that nothing waited for may still be writing, and its errors show only now."""
        use_device(self._device)
        error = synchronize()
        if error and not (self._survives_assertions and error == _FAILED_ASSERTION):
            raise Halt(Status.CRASH, f"the device's last work failed with {error}")

    def __getattr__(self, method: str) -> Callable[..., int | None]:
        """Provide each wrapper's method: upstream's own function where it has one, and else ours over cuSPARSE."""
        name = _WRAPPER_BY_METHOD.get(method)
        if name is None:
            raise AttributeError(method)
        if not name.startswith(_FROM_UPSTREAM):
            return functools.partial(self._call_cusparse, method)
        function, wrapper = self._upstream[name], WRAPPERS[name]
        function.argtypes = [_C_TYPES[code] for code in wrapper.parameters]
        function.restype = _C_TYPES.get(wrapper.result)
        return self._raising_printed_errors()(function)

    def _call_cusparse(self, method: str, *arguments: int) -> int | None:
        # Upstream's wrappers leave no context current, and each call of a module runs on a new thread.
        use_device(self._device)
        if self._sparse is None:
            try:
                from testbench.engine.gpu.cusparse import Cusparse
            except ImportError as missing:
                raise unsupported(f"cuSPARSE needs the `cuda` extra in the toolchain's Python: {missing}") from None
            self._sparse = Cusparse()
        result: int | None = self._sparse.call(method, *arguments)
        return result

    def weave(self, editor: Editor) -> None:
        """Put a callback before and after each kernel launch, to count it and to catch its errors.

        The launch itself cannot be redirected, because LLVM's translation calls upstream's launch wrappers directly.
        """
        launches = select(editor.module.operation, lambda name: name == "gpu.launch_func")
        for launch in launches:
            with ir.InsertionPoint(launch):
                editor.call("before_launch")
            with after(launch):
                editor.call("after_launch")
        hooks = {"before_launch": self._before_launch, "after_launch": self._launching.close} if launches else {}
        editor.define("".join(runtime.callback(self._checker.guard, name, hook) for name, hook in hooks.items()))

    def _before_launch(self) -> None:
        self._launching.enter_context(self.lock)
        self._count("mgpuLaunchKernel")
        self._launching.enter_context(self._raising_printed_errors())

    @contextlib.contextmanager
    def _raising_printed_errors(self) -> Iterator[None]:
        """Capture standard error, and raise Halt if a CUDA failure appears: upstream's wrappers print it and go on."""
        log: list[str] = []
        with captured(2, log.append):
            yield
        (printed,) = log
        errors = set(re.findall(r"failed with:? '([^']*)", printed))
        if errors - ({_FAILED_ASSERTION} if self._survives_assertions else set()):
            raise Halt(Status.CRASH, printed.strip())
        os.write(2, printed.encode())
