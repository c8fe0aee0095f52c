"""The wrapper layer: every `mgpu*` call comes here, is checked and counted, and goes to a back end."""

import ctypes
import functools
import math
from typing import Any, Literal

from mlir import ir

from testbench.engine.context import has_body, select, symbol_name, top_level
from testbench.engine.execute.descriptors import span, words_at
from testbench.engine.gpu.backend import Backend, GpuSettings
from testbench.engine.gpu.device_memory import DeviceMemory
from testbench.engine.gpu.signatures import WRAPPERS, method_name
from testbench.engine.sanitize import runtime
from testbench.engine.sanitize.checker import Checker
from testbench.engine.sanitize.editor import Editor, callee_of
from testbench.engine.sanitize.ledger import Buffer, BufferKind
from testbench.engine.sanitize.report import described
from testbench.errors import Halt, Status, unsupported
from testbench.model.findings import GpuUse


class GpuRuntime:
    def __init__(self, kind: Literal["emulated", "cuda"], checker: Checker, settings: GpuSettings) -> None:
        self._kind = kind
        self._checker = checker
        self._memory = DeviceMemory(checker)
        # Each stream, event, buffer and handle, by address. It is kept once destroyed, so that a double free is seen.
        self._resources: dict[int, Buffer] = {}
        self._calls: list[str] = []
        self._moved = {"bytes_to_device": 0, "bytes_to_host": 0}
        self.backend: Backend
        if kind == "emulated":
            from testbench.engine.gpu.emulator import Emulator

            self.backend = Emulator(checker, self._memory, settings, self._calls.append)
        else:
            from testbench.engine.gpu.cuda import Cuda

            self.backend = Cuda(checker, settings, self._calls.append)

    def weave(self, module: Any) -> None:
        """Redirect the module's calls of `mgpu*` functions to this object, and let the back end take its launches."""
        with module.context, ir.Location.unknown():
            editor = Editor(module, self._checker.sites)
            defined = {symbol_name(op) for op in top_level(module) if op.name == "llvm.func" and has_body(op)}
            for call in select(module.operation, lambda name: name == "llvm.call"):
                if (name := callee_of(call)).startswith("mgpu") and name not in defined:
                    self._redirect(editor, call, name)
            editor.define("".join(self._callback(name) for name in sorted(editor.called)))
            self.backend.weave(editor)

    def _redirect(self, editor: Editor, call: Any, name: str) -> None:
        wrapper = WRAPPERS.get(name)
        given = [[str(value.type) for value in side] for side in (call.operands, call.results)]
        if wrapper is None:
            raise unsupported(f"the module calls {name}, which the testbench does not provide")
        if given != [[runtime.TYPES[code] for code in side] for side in (wrapper.parameters, wrapper.result)]:
            raise unsupported(f"the module calls {name} with an unknown signature: {given[0]} -> {given[1]}")
        with ir.InsertionPoint(call):
            operands = [value if value.type == editor.pointer else editor.widened(value) for value in call.operands]
            result = editor.call(name, editor.site(call), *operands, result=call.results[0].type if given[1] else None)
        if result is not None:
            call.results[0].replace_all_uses_with(result)
        call.erase()

    def _callback(self, name: str) -> str:
        """The IR of the function that stands for a wrapper. It takes the site, and each integer widened to a word."""
        wrapper, serve = WRAPPERS[name], functools.partial(self._serve_in_turn, name)
        parameters = "".join("p" if code == "p" else "w" for code in wrapper.parameters)
        return runtime.callback(self._checker.guard, name, serve, f"w{parameters}", wrapper.result)

    def _serve_in_turn(self, name: str, site: int, *arguments: int) -> int | None:
        with self.backend.lock:
            return self._serve(name, site, *arguments)

    def _serve(self, name: str, site: int, *arguments: int) -> int | None:
        """Serve one call of a wrapper: pass it to the back end, and track what it creates, destroys or registers."""
        wrapper = WRAPPERS[name]
        self._calls.append(name)
        self.backend.site = site
        if wrapper.destroys and not self._may_destroy(wrapper.destroys, arguments[0], site):
            return None
        if name == "mgpuMemHostRegisterMemRef":
            _require_dense(*arguments[:2])
        if name == "mgpuMemcpy":
            self._count_copy(*arguments[:3])
        result: int | None = getattr(self.backend, method_name(name))(*arguments)
        if wrapper.destroys:
            self._resources[arguments[0]].freed = site
            self._memory.ledger.revoke(self._resources[arguments[0]])
            if self.backend.reuses_addresses:
                # The next to have this address may be a buffer of the device, of the host or of some library.
                self._memory.ledger.remove(self._resources[arguments[0]])
        elif name == "mgpuMemAlloc" and result:
            self._resources[result] = Buffer(
                BufferKind.MANAGED if arguments[2] else BufferKind.DEVICE, result, arguments[0], site
            )
            self._memory.ledger.add_with_interior(self._resources[result])
        elif wrapper.creates and name != "mgpuMemAlloc":
            handle = result or arguments[0]
            self._resources[handle] = Buffer(BufferKind.HANDLE, handle, 0, site, name=wrapper.creates)
        elif name in ("mgpuMemHostRegisterMemRef", "mgpuMemHostUnregisterMemRef"):
            self._register(*arguments, site=site, undo="Unregister" in name)
        return result

    def _may_destroy(self, kind: str, handle: int, site: int) -> bool:
        """Whether the handle is a live resource of this kind. If not, and it is not null, the bad free is reported."""
        resource, report = self._resources.get(handle), self._checker.report
        if resource is None or kind != (resource.name or WRAPPERS["mgpuMemAlloc"].creates):
            if handle:
                report.add("invalid-free", f"a free of something that is no {kind}", site, resource)
            return False
        if resource.freed is not None:
            report.add("double-free", f"a second free of {described(resource)}", site, resource)
        return resource.freed is None

    def _count_copy(self, target: int, source: int, size: int) -> None:
        if self._memory.is_device(target) != self._memory.is_device(source):
            self._moved["bytes_to_device" if self._memory.is_device(target) else "bytes_to_host"] += size

    def _register(self, rank: int, descriptor: int, element_size: int, *, site: int, undo: bool) -> None:
        """Record that the device may use the host memory of a memref, or with `undo` that it no longer may."""
        words = words_at(descriptor, rank)[:]
        low, high = span(words, element_size)
        if earlier := self._memory.ledger.find(low):
            if earlier.kind is not BufferKind.REGISTERED:
                self._memory.refuse_host(low, site)
                return
            self._memory.ledger.remove(earlier)
        if not undo:
            self._memory.ledger.add_with_interior(buffer := Buffer(BufferKind.REGISTERED, low, high - low, site))
            self._memory.ledger.add(buffer, words[1])

    def lend(self, start: int, size: int) -> None:
        """Let the device use some memory of the caller's, as if the program had registered it."""
        descriptor = (ctypes.c_int64 * 5)(start, start, 0, size, 1)
        self._serve("mgpuMemHostRegisterMemRef", 0, 1, ctypes.addressof(descriptor), 1)

    def before_host_access(self, root: int, address: int, size: int, site: int) -> bool:
        with self.backend.lock:
            self._memory.refuse_host(root, site)
            if (managed := self._memory.ledger.find(root)) and managed.kind is BufferKind.MANAGED:
                self._checker.judge(managed, address, size, site)
                self.backend.before_host_access(address, size, site)
                return False
            return self.backend.before_host_access(address, size, site)

    def after_call(self) -> None:
        self.backend.finish()

    def end_call(self, *, look_for_leaks: bool) -> None:
        self.backend.abandon()
        if look_for_leaks:
            for resource in self._resources.values():
                if resource.freed is None and resource.site:
                    self._checker.report.add("leak", f"{described(resource)} never freed", resource.site, resource)
                    # Without its site, the resource is not reported again after the next call.
                    resource.site = 0
        for handle, resource in list(self._resources.items()):
            if resource.freed is not None:
                self._memory.ledger.remove(self._resources.pop(handle))

    def take_counts(self) -> GpuUse:
        """The wrappers called and the bytes copied since this method was last called."""
        report = GpuUse(self._kind, tuple(self._calls), **self._moved)
        self._calls.clear()
        self._moved = dict.fromkeys(self._moved, 0)
        return report


def _require_dense(rank: int, descriptor: int) -> None:
    words = words_at(descriptor, rank)[3:]
    sizes, strides = words[:rank], words[rank:]
    if strides != [math.prod(sizes[axis + 1 :]) for axis in range(rank)]:
        raise Halt(
            Status.CRASH, f"MLIR's CUDA wrappers register only dense memrefs, and this has the strides {strides}"
        )
