"""The emulated back end: the library, and kernels that run on the host."""

import ctypes
import math
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from mlir import ir

from testbench.engine import native
from testbench.engine.context import select, symbols_of
from testbench.engine.execute.effects import sinks
from testbench.engine.gpu.backend import GpuSettings
from testbench.engine.gpu.device_memory import DeviceMemory
from testbench.engine.gpu.kernels.fibers import Fibers
from testbench.engine.gpu.kernels.intrinsics import Intrinsics, global_of, is_emulated
from testbench.engine.gpu.kernels.kernel import MOST_THREADS, Kernel
from testbench.engine.gpu.kernels.launch import Device, Launch
from testbench.engine.gpu.kernels.protocol import SIDE
from testbench.engine.gpu.kernels.support import LAUNCH_PARAMETERS, Support, launcher_text
from testbench.engine.gpu.kernels.text import KERNEL_PREFIX, SHARED_MARK, chip_of, host_text
from testbench.engine.gpu.races.check import RaceCheck
from testbench.engine.gpu.races.traits import KernelSites
from testbench.engine.gpu.streams import Touch
from testbench.engine.sanitize import runtime
from testbench.engine.sanitize.checker import Checker
from testbench.engine.sanitize.editor import Editor, callee_of, stored_size
from testbench.engine.sanitize.ledger import Buffer, BufferKind
from testbench.engine.sanitize.weave import Side, weave
from testbench.errors import Halt, Status, unsupported

try:
    from testbench.engine.gpu.emulated_library import EmulatedLibrary
except ImportError as missing:
    raise unsupported(f"the GPU emulator needs SciPy in the toolchain's Python: {missing}") from None

# Each argument of a launch is stored in a slot of this size.
_SLOT_BYTES = 128
_FAILURES_SHOWN = 8
_MOST_THREADS_MARK = "was.nvvm.maxntid"


class Emulator(EmulatedLibrary):
    def __init__(
        self, checker: Checker, memory: DeviceMemory, settings: GpuSettings, count: Callable[[str], None]
    ) -> None:
        super().__init__(checker, memory)
        self._settings = settings
        self._count = count
        self._device: Device | None = None
        self._kernels: list[Kernel] = []
        # By name, each global that is in shared memory. Where it lies is known once the code is compiled.
        self._shared: dict[str, Buffer | None] = {}

    def weave(self, editor: Editor) -> None:
        """Add the kernels to the module as checked host functions, and make each launch call the emulator."""
        super().weave(editor)
        module = editor.module
        launches = select(module.operation, lambda name: name == "gpu.launch_func")
        names = [[part.lstrip("@") for part in str(launch.attributes["kernel"]).split("::")] for launch in launches]
        for name in dict.fromkeys(name for name, _ in names):
            if name not in self._settings.kernels:
                raise unsupported(
                    f"the emulator needs to see @{name} before gpu-module-to-binary, in the same pipeline"
                )
            editor.define(host_text(name, self._settings.kernels[name], is_emulated))
        symbols = symbols_of(module, "llvm.func", "llvm.mlir.global")
        self._shared = {name: None for name, op in symbols.items() if SHARED_MARK in op.attributes}
        self._kernels = [self._kernel(holder, name, symbols) for holder, name in names]
        if launches:
            self._weave_kernels(module, symbols)
            editor.define(runtime.callback(self._checker.guard, "launch", self._launch, LAUNCH_PARAMETERS))
        for number, launch in enumerate(launches):
            self._replace_launch(editor, launch, number)
        for binary in symbols_of(module, "gpu.binary").values():
            binary.erase()

    def _kernel(self, module_name: str, own_name: str, symbols: Mapping[str, Any]) -> Kernel:
        name = f"{KERNEL_PREFIX}{module_name}.{own_name}"
        function, parameters = symbols[name], symbols[name].regions[0].blocks[0].arguments
        used = [n for n, value in enumerate(parameters) if str(value.type) == runtime.POINTER and list(value.uses)]
        marks = function.attributes
        bound = math.prod(ir.DenseI32ArrayAttr(marks[_MOST_THREADS_MARK])) if _MOST_THREADS_MARK in marks else math.inf
        return Kernel(
            name,
            len(parameters),
            parameter_bytes=sum(stored_size(str(value.type)) for value in parameters),
            pointers={n: bool(sinks(symbols, name, n)) for n in used},
            shared=[one for one in _reached_from(name, symbols) if one in self._shared],
            chip=chip_of(self._settings.kernels[module_name]),
            most_threads=int(min(bound, MOST_THREADS)),
        )

    def _weave_kernels(self, module: Any, symbols: Mapping[str, Any]) -> None:
        fibers = Fibers()
        races = RaceCheck(fibers.device) if self._settings.finds_races else None
        self._device = Device(self._checker, self._memory, fibers, races)
        own = [symbol for name, symbol in symbols.items() if _is_kernel_code(name)]
        operations = [op for symbol in own for op in select(symbol, lambda _name: True)]
        sites = KernelSites(self._checker.sites, operations)
        # Shared memory without a size is that which the launch asks for.
        dynamic = {name for name in self._shared if not stored_size(str(symbols[name].attributes["global_type"]))}
        intrinsics = Intrinsics(Editor(module, sites, runtime.PREFIX + SIDE), dynamic.__contains__)
        for op in sites.ordering_atomics(operations) if races else ():
            intrinsics.announce_atomic(op)
        for op in operations:
            intrinsics.replace(op)

        def add_global(start: int, end: int, site: int) -> None:
            name = sites.globals[site]
            buffer = Buffer(
                BufferKind.SHARED if name in self._shared else BufferKind.DEVICE_GLOBAL, start, end - start, site
            )
            self._memory.ledger.add_with_interior(buffer)
            if name in self._shared:
                self._shared[name] = buffer

        support = Support(ctypes.addressof(fibers.device), fibers.scheduler).text(logs_accesses=bool(races))
        weave(
            module,
            sites,
            self._memory.ledger.cache.address,
            {"global": (add_global, "ppw", "")},
            self._checker.guard,
            fill=self._checker.fill,
            side=Side(SIDE, _is_kernel_code, support, observes=bool(races), needs_alignment=True),
        )
        if races:
            races.describe_sites(sites.traits, self._checker.sites.count)

    def _replace_launch(self, editor: Editor, launch: Any, number: int) -> None:
        counts = list(ir.DenseI32ArrayAttr(launch.attributes["operandSegmentSizes"]))
        operands = iter(launch.operands)
        tokens, *dimensions, cluster, _, _, shared, values, stream = (
            [next(operands) for _ in range(n)] for n in counts
        )
        if tokens or cluster:
            raise unsupported(f"the emulator cannot launch a kernel with {'clusters' if cluster else 'async tokens'}")
        if large := [value.type for value in values if stored_size(str(value.type)) > _SLOT_BYTES // 2]:
            raise unsupported(f"the emulator cannot pass a kernel a parameter as large as {large[0]}")
        types, thread_main = [str(value.type) for value in values], f"{runtime.PREFIX}{SIDE}thread_main"
        editor.define(launcher_text(number, self._kernels[number].name, types, _SLOT_BYTES, thread_main))
        with ir.InsertionPoint(launch):
            sizes = [editor.widened(size[0]) if size else editor.number(0) for size in (*dimensions, shared)]
            queue = stream[0] if stream else editor.create("llvm.mlir.zero", editor.pointer)
            editor.call(f"launch{number}", editor.site(launch), *sizes, queue, *values)
        launch.erase()

    def _launch(self, number: int, site: int, *rest: int) -> None:
        """Put a kernel on its stream. Compiled code calls this in place of the launch.

        `rest` is the three sizes of the grid, the three of a block, the bytes of dynamic shared memory, the stream, and
        the addresses of the function that enters the kernel, of the arguments' slots and of what each fiber runs.
        """
        assert self._device is not None
        *sizes, dynamic, stream, entry, slots, self._device.fibers.thread_main = rest
        kernel, grid, block = self._kernels[number], sizes[:3], sizes[3:]
        shared = [buffer for name in kernel.shared if (buffer := self._shared[name])]
        with self.lock:
            self.site = site
            self._count("mgpuLaunchKernel")
            kernel.require_launchable(grid, block, sum(buffer.size for buffer in shared), dynamic)
            arguments = ctypes.create_string_buffer(ctypes.string_at(slots, kernel.parameters * _SLOT_BYTES))
            touches = list(self._touches(kernel, arguments))
            launch = Launch(self._device, site, grid, block, entry, arguments, shared, dynamic, touches)
            for work in self._streams.not_before(stream) if self._device.races else ():
                if work.launch and any(one.overlaps_with_a_write(other) for one in touches for other in work.touches):
                    launch.rivals.append(work.launch)
                    work.launch.rivals.append(launch)
            self._enqueue(stream, "a kernel", touches, lambda: self._run(launch), launch)
            if not stream:
                self._streams.wait(stream)

    def _touches(self, kernel: Kernel, arguments: "ctypes.Array[ctypes.c_char]") -> Iterator[Touch]:
        for position, writes in kernel.pointers.items():
            if buffer := self._memory.ledger.find(ctypes.c_size_t.from_buffer(arguments, position * _SLOT_BYTES).value):
                yield Touch(buffer.start, buffer.size, writes, buffer.kind is not BufferKind.DEVICE, is_exact=False)

    def _run(self, launch: Launch) -> Iterator[None]:
        yield from launch.run()
        failures = launch.failures
        if failures and not self._settings.survives_assertions:
            more = [f"and {len(failures) - _FAILURES_SHOWN} more threads"] if len(failures) > _FAILURES_SHOWN else []
            raise Halt(
                Status.CRASH, "\n".join(["an assertion failed in a kernel:", *failures[:_FAILURES_SHOWN], *more])
            )
        if failures:
            native.flush_output()
            os.write(2, "".join(f"{failure}\n" for failure in failures).encode())
            self._has_failed = True

    def abandon(self) -> None:
        super().abandon()
        if self._device:
            self._device.owner = None
            if self._device.races:
                self._device.races.forget()


def _is_kernel_code(name: str) -> bool:
    return name.startswith(KERNEL_PREFIX)


def _reached_from(function: str, symbols: Mapping[str, Any]) -> set[str]:
    """The names of the functions and globals that a function uses, directly or not."""
    reached, pending = {function}, [function]
    while pending:
        uses = select(symbols[pending.pop()], lambda name: name in ("llvm.call", "llvm.mlir.addressof"))
        names = {callee_of(use) if use.name == "llvm.call" else global_of(use) for use in uses} & symbols.keys()
        pending += names - reached
        reached |= names
    return reached
