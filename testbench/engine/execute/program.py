"""A lowered module, loaded into the ExecutionEngine."""

import ctypes
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mlir.execution_engine import ExecutionEngine

from testbench.engine.context import has_body, select, symbols_of, top_level
from testbench.engine.execute import abi
from testbench.engine.execute.checked_function import CheckedFunction
from testbench.engine.execute.effects import sinks
from testbench.engine.execute.frame import Frame
from testbench.engine.execute.function import Function, Parameter
from testbench.engine.execute.globals import add_address_functions, contents_at, public_variables
from testbench.engine.execute.sparse_runtime import SparseRuntime, check_supported
from testbench.engine.gpu.backend import GpuSettings
from testbench.engine.gpu.runtime import GpuRuntime
from testbench.engine.native import libc
from testbench.engine.sanitize.checker import Checker
from testbench.engine.sanitize.poison import poison_fresh_memory
from testbench.engine.sanitize.weave import ANNOUNCE_GLOBALS
from testbench.errors import NOT_LOWERED, Halt, Status, UsageError, unsupported
from testbench.model.journal import OUR_CODE, Journal, LeftOver
from testbench.model.messages import Declared, GlobalContents, Load, MemoryReport
from testbench.passes.lowering import needed_libraries
from testbench.values.types import MemRef, ParameterType, has_encoding, parse_parameter, parse_type

_TRANSLATED = ("llvm.", "omp.", "nvvm.", "rocdl.", "builtin.module", "gpu.binary", "gpu.launch_func")
_WITH_DESTRUCTORS = ("llvm.mlir.global_dtors", "gpu.binary")
_NEVER_DESTROYED: list[object] = []


class LoadedModule:
    def __init__(
        self,
        module: Any,
        signatures: Mapping[str, Declared],
        journal: Journal,
        *,
        in_caller: bool,
        read_only: Mapping[str, Sequence[bool]] | None = None,
    ) -> None:
        """Passing `read_only`, which flags each function's read-only parameters, turns the memory checker on."""
        self._read_only = read_only
        self.checker: Checker | None = None
        self.gpu: GpuRuntime | None = None
        self._module = module
        self._signatures = signatures
        self._journal = journal
        self._in_caller = in_caller
        self._lowered = symbols_of(module, "llvm.func")
        self._is_async = bool(self._first_external("mlirAsync"))
        self._functions: dict[str, Function] = {}
        self._engine: Any = None
        self._runtime: Mapping[str, str] = {}
        self._global_announcers: list[str] = []
        # If the globals are to be reported: the type of each, and the function that gives its address.
        self._watched_globals: dict[str, tuple[str, str]] | None = None
        self._libraries: list[str] = []
        self._user_libraries: list[ctypes.CDLL] = []

    def load(self, request: Load, kernels: Mapping[str, str], *, starts: bool = True) -> None:
        """Add the checks that the request asks for, link the libraries and compile the module.

        `kernels` has the text of each `gpu.module` before it became a binary, for the emulator. Without `starts`, the
        caller must call `start`, which it may do in a fork.
        """
        if any(op.name == "func.func" for op in top_level(self._module)):
            self._require_lowered()
        self._runtime = request.runtime_libraries
        self._user_libraries = [_open_library(path) for path in request.shared_libs]
        if not request.gpu:
            self._require_no_gpu()
        self._libraries = self._libraries_to_link(request.shared_libs)
        if request.memory.reads_globals:
            types = public_variables(self._module)
            functions = add_address_functions(self._module, list(types))
            self._watched_globals = {name: (type_, functions[name]) for name, type_ in types.items()}
        if self._read_only is not None or request.gpu:
            try:
                self._weave_checks(request, kernels)
            finally:
                self._journal.set_activity("")
        elif request.memory.fill is not None:
            self._require_lowered()
            self._journal.set_activity(OUR_CODE)
            poison_fresh_memory(self._module, request.memory.fill)
            self._journal.set_activity("")
        self._compile(request.entry, request.opt_level)
        if starts:
            self.start()
        if request.entry:
            self.function(request.entry)

    def _require_no_gpu(self) -> None:
        launches = any(op.name == "gpu.binary" for op in top_level(self._module))
        wrapper = self._first_external("mgpu") or ("mgpuLaunchKernel" if launches else None)
        if wrapper and not any(hasattr(library, wrapper) for library in self._user_libraries):
            raise unsupported(f"the module calls {wrapper}: choose a GPU back end, 'emulated' or 'cuda'")

    def _libraries_to_link(self, shared_libs: Sequence[str]) -> list[str]:
        paths = [*shared_libs, *needed_libraries(self._first_external, self._runtime)]
        # The ExecutionEngine aborts when it is given one library twice, as when the user names one that we add.
        return list({os.path.realpath(path): path for path in paths}.values())

    def _compile(self, entry: str | None, opt_level: int) -> None:
        try:
            self._engine = ExecutionEngine(self._module, opt_level=opt_level, shared_libs=self._libraries)
        except RuntimeError:
            self._require_lowered()
            raise Halt(Status.REJECTED, "the module does not translate to LLVM IR") from None
        # The first lookup generates the code for the whole module.
        defined = [name for name in self._signatures if name in self._lowered]
        if entry or defined:
            self._address(entry or defined[0])

    def start(self) -> None:
        """Run the module's constructors. CUDA starts with them, and does not survive a fork."""
        if self.gpu:
            self.gpu.backend.start()
        for name in self._global_announcers:
            assert self.checker is not None
            self.checker.guard.run(functools.partial(Frame(self._engine.raw_lookup(name), [], []).call, []))
        if hasattr(self._engine, "initialize"):
            self._engine.initialize()

    def _weave_checks(self, request: Load, kernels: Mapping[str, str]) -> None:
        self._require_lowered()
        self._journal.set_activity(OUR_CODE)
        sparse_runtime = functools.cache(lambda: self._sparse_runtime([]))
        ignores_leaks = self._read_only is None or request.memory.ignores_leaks
        self.checker = Checker(sparse_runtime, replace(request.memory, ignores_leaks=ignores_leaks))
        if request.gpu:
            settings = GpuSettings(kernels, self._runtime, self._read_only is not None, request.survives_assertions)
            self.checker.device = self.gpu = GpuRuntime(request.gpu, self.checker, settings)
            self.gpu.weave(self._module)
            self._libraries += self.gpu.backend.libraries
        self.checker.weave(self._module)
        names = symbols_of(self._module, "llvm.func")
        self._global_announcers = [name for name in names if name.endswith(f".{ANNOUNCE_GLOBALS}")]

    def _first_external(self, prefix: str) -> str | None:
        """The first function with this prefix that the module declares but does not define, or None."""
        declared = (name for name, op in self._lowered.items() if name.startswith(prefix) and not has_body(op))
        return next(declared, None)

    def _require_lowered(self) -> None:
        # The JIT passes over a nested module, in which tests often keep their transform script.
        code = [op for op in top_level(self._module) if "transform.with_named_sequence" not in op.attributes]
        if left := [one for op in code for one in select(op, lambda name: not name.startswith(_TRANSLATED))]:
            names = list(dict.fromkeys(op.name for op in left))
            has_tensors = any(str(value.type).startswith("tensor<") for op in left for value in op.operands)
            # The caller knows the whole pipeline, and so adds which step is missing.
            self._journal.record(LeftOver(names, has_tensors))
            raise UsageError(f"{NOT_LOWERED}: the pipeline left {', '.join(names)}")

    def _address(self, name: str) -> int:
        if name not in self._lowered or not has_body(self._lowered[name]):
            self._require_lowered()
            raise UsageError(f"the pipeline removed or renamed @{name}; is it private?")
        address = self._engine.raw_lookup(name)
        if address:
            return int(address)
        if "c_runner_utils" not in self._runtime:
            raise unsupported("the module does not link, and this toolchain has no libmlir_c_runner_utils.so")
        raise Halt(Status.REJECTED, f"the JIT cannot link @{name}")

    def function(self, name: str) -> Function:
        if name not in self._functions:
            self._functions[name] = self._bind(name)
        return self._functions[name]

    def _bind(self, name: str) -> Function:
        address = self._address(name)
        declared = self._signatures[name]
        parameters, results = list(map(parse_parameter, declared.parameters)), list(map(parse_type, declared.results))
        handles = abi.uses_handles(name, self._lowered[name], parameters, results)
        taken = [field for type_ in parameters for field in abi.parameter_fields(type_, handles)]
        frame = Frame(address, taken, [field for type_ in results for field in abi.result_fields(type_, handles)])
        runtime = self._sparse_runtime([*parameters, *results]) if handles else None
        parts = (frame, self._plan_parameters(name, parameters, handles), results, runtime)
        if checker := self.checker:
            read_only = (self._read_only or {}).get(name) or [False] * len(parameters)
            free = functools.partial(checker.heap.free, site=0)
            return CheckedFunction(*parts, free, self._journal, checker, read_only, not self._is_async)
        return Function(*parts, self._deallocator(), self._journal)

    def _plan_parameters(self, name: str, types: Sequence[ParameterType], handles: bool) -> list[Parameter]:
        """Decide for each parameter which buffers must be copied, and whether the code may release its handle."""
        # A memref argument may share memory with a tensor argument, whose value must not change under it.
        has_memref = any(isinstance(type_, MemRef) for type_ in types)
        plan, first = [], 0
        for type_ in types:
            fields = abi.parameter_fields(type_, handles)
            pointers = [first + index for index, field in enumerate(fields) if field == abi.POINTER]
            first += len(fields)
            if handles and has_encoding(type_):
                plan.append(Parameter(type_, (), "delSparseTensor" in sinks(self._lowered, name, pointers[0])))
                continue
            # A memref is never copied. The pointers of each other buffer come in pairs: allocated, then aligned.
            aligned = [] if isinstance(type_, MemRef) else pointers[1::2]
            # Only a call in the caller's process needs copies, since a worker's arguments are copies already.
            copied = [self._in_caller and (has_memref or bool(sinks(self._lowered, name, p))) for p in aligned]
            plan.append(Parameter(type_, copied, consumed=False))
        return plan

    def _sparse_runtime(self, types: Sequence[ParameterType]) -> SparseRuntime:
        for type_ in types:
            if has_encoding(type_):
                check_supported(type_)
        own = (lib._name for lib in self._user_libraries if hasattr(lib, "_mlir_ciface_newSparseTensor"))
        path = next(own, self._runtime.get("c_runner_utils"))
        if path is None:
            raise unsupported("this toolchain has no libmlir_c_runner_utils.so, which holds the sparse runtime")
        return SparseRuntime(path)

    def _deallocator(self) -> Callable[[int], None]:
        """The function that frees a buffer which the compiled code has allocated."""
        if not any(name.startswith("_mlir_memref_to_llvm_") for name in self._lowered):
            return libc.free
        # With use-generic-functions, buffers come from an allocator that the user supplies.
        for library in self._user_libraries:
            if hasattr(library, "_mlir_memref_to_llvm_free"):
                return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(("_mlir_memref_to_llvm_free", library))
        return lambda _buffer: None

    def take_report(self) -> MemoryReport:
        if self.checker is None:
            return MemoryReport([], None, None, globals=self._globals())
        gpu = self.gpu.take_counts() if self.gpu else None
        return MemoryReport(self.checker.report.take(), self.checker.take_counts(), gpu, globals=self._globals())

    def _globals(self) -> dict[str, GlobalContents | None] | None:
        if self._watched_globals is None or self._engine is None:
            return None
        return {
            name: contents_at(Frame(self._engine.raw_lookup(function), [], [abi.WORD]).call([])[0], type_)
            for name, (type_, function) in self._watched_globals.items()
        }

    def close(self) -> None:
        self._functions.clear()
        try:
            if self.checker and self._engine and self._is_async and not self.checker.guard.has_parked:
                self._finish_async_tasks(self.checker)
        finally:
            self._unload()

    def _finish_async_tasks(self, checker: Checker) -> None:
        """Wait for the async runtime's tasks, and then look for leaks.

        Destroying the engine would also wait for them, but with the GIL held, which their callbacks need.
        """
        for path in self._libraries:
            if "async_runtime" in path:
                checker.guard.run(ctypes.CDLL(path)["__mlir_execution_engine_destroy"])
        checker.find_leaks()

    def _unload(self) -> None:
        if self.checker and self.checker.guard.has_parked:
            # A parked thread is still inside the engine's code, and the async runtime would wait for it.
            _NEVER_DESTROYED.append((self._engine, self.checker))
        # Taking an engine down is slow, and a worker is about to exit: it needs only the visible effects.
        has_destructors = any(op.name in _WITH_DESTRUCTORS for op in top_level(self._module))
        if self._in_caller or has_destructors or self._user_libraries or self._is_async:
            self._engine = None
        if self.checker and self._in_caller:
            self.checker.heap.drain()


def _open_library(path: str) -> ctypes.CDLL:
    # We open it before LLVM does, because on a failure LLVM would only print the reason, or abort.
    try:
        return ctypes.CDLL(path)
    except OSError as error:
        raise UsageError(f"cannot load the shared library {error}") from None
