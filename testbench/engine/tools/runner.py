"""`mlir-runner`, after mlir/lib/ExecutionEngine/JitRunner.cpp."""

import ctypes
import os
import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, cast

from testbench.engine import native
from testbench.engine.compile.parse import parse_named
from testbench.engine.context import has_body, symbols_of
from testbench.engine.execute.abi import declared_types
from testbench.engine.execute.program import LoadedModule
from testbench.engine.tools.command import Declined, Invocation, kernels_in, write_output
from testbench.engine.tools.reporter import Printer
from testbench.errors import Halt, Status, UsageError
from testbench.ir.source import BYTECODE_MAGIC
from testbench.model.findings import (
    EXPECTS_ASSERTION_VARIABLE,
    GPU_VARIABLE,
    SANITIZE_VARIABLE,
    MemoryProbes,
    finding_from,
)
from testbench.model.journal import Journal, Stopped
from testbench.model.messages import Declared, Load
from testbench.model.toolchain import short_name

_RESULTS = {"void": "", "f32": "f", "i32": "i", "i64": "q"}
_SYSTEM_LIBRARIES = ("libc.so.6", "libm.so.6")


@dataclass
class _Flags:
    entry: str = "main"
    result: str = "f32"
    levels: list[int] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)


def run(command: Invocation, context: Any, journal: Journal, own_libraries: Mapping[str, str]) -> int:
    """Do what the command line asks, and return the exit code.

    Each of `own_libraries` is taken for the library of its short name, since another LLVM cannot share this process.
    """
    flags, sanitize = _read_flags(command), bool(os.environ.get(SANITIZE_VARIABLE))
    flags.libraries = [own_libraries.get(short_name(Path(path)), path) for path in flags.libraries]
    name, data = command.read()
    if data.startswith(BYTECODE_MAGIC):
        raise Declined("bytecode as input")
    # Whatever is wrong with the input, the real program says it best.
    context.emit_error_diagnostics = True
    context.attach_diagnostic_handler(lambda _: True)
    module = parse_named(data, name, context)
    signature = Declared([], [] if flags.result == "void" else [flags.result])
    entry = None if module is None else symbols_of(module, "llvm.func").get(flags.entry)
    if entry is None or not has_body(entry) or declared_types(entry) != signature:
        raise Declined(f"the input is no lowered module with @{flags.entry}() -> {flags.result}")
    program = LoadedModule(
        module, {flags.entry: signature}, journal, in_caller=False, read_only={} if sanitize else None
    )
    # With a back end, the wrapper layer stands in for this library.
    wrappers = [path for path in flags.libraries if "libmlir_cuda_runtime" in path and os.environ.get(GPU_VARIABLE)]
    gpu = cast('Literal["emulated", "cuda"]', os.environ[GPU_VARIABLE]) if wrappers else None
    others = [path for path in flags.libraries if path not in wrappers]
    runtime = {"cuda_runtime": wrappers[0]} if wrappers and Path(wrappers[0]).exists() else {}
    if symbol := _unprovided_symbol(module, data, others, serves_wrappers=gpu is not None):
        raise Declined(f"{symbol} is in none of its libraries")
    try:
        level = min(flags.levels, default=0)
        survives = bool(os.environ.get(EXPECTS_ASSERTION_VARIABLE))
        load = Load(flags.entry, level, others, runtime, MemoryProbes(), gpu, survives_assertions=survives)
        program.load(load, kernels_in(data))
    except (Halt, UsageError) as error:
        if not gpu:
            raise Declined(str(error)) from None
        refusal = error if isinstance(error, Halt) else Halt(Status.REJECTED, str(error))
        return _report_halt(refusal, program, name, data, journal)
    try:
        results = program.function(flags.entry).call([], ())
        program.close()
    except Halt as halt:
        return _report_halt(halt, program, name, data, journal)
    for raw in results:
        (number,) = struct.unpack(_RESULTS[flags.result], raw)
        write_output(f"{_as_llvm_prints(number)}\n".encode())
    return 0


def _as_llvm_prints(number: float) -> str:
    return f"{number:e}".replace("inf", "INF") if isinstance(number, float) else str(number)


def _unprovided_symbol(module: Any, text: bytes, libraries: list[str], *, serves_wrappers: bool) -> str | None:
    """The first symbol that the module uses and neither its libraries nor the system's export, or None.

    The real runner might not find such a symbol, while here it could come from a library that Python has loaded.
    """
    try:
        providers = [ctypes.CDLL(path) for path in (*libraries, *_SYSTEM_LIBRARIES)]
    except OSError as error:
        raise Declined(str(error)) from None
    for name, symbol in symbols_of(module, "llvm.func", "llvm.mlir.global").items():
        if has_body(symbol) or "value" in symbol.attributes or "<external>" not in str(symbol.attributes["linkage"]):
            continue
        if name.startswith("llvm.") or (serves_wrappers and name.startswith("mgpu")):
            continue
        # The declaration is its first mention.
        mention = rb'[@"]' + re.escape(name.encode()) + rb"(?![\w$.])"
        if not any(_exports(library, name) for library in providers) and len(re.findall(mention, text)) > 1:
            return name
    return None


def _exports(library: ctypes.CDLL, name: str) -> bool:
    try:
        # `hasattr` will not do, because it never finds a name that begins and ends with two underscores.
        return library[name] is not None
    except AttributeError:
        return False


def _report_halt(halt: Halt, program: LoadedModule, name: str, data: bytes, journal: Journal) -> int:
    """Print the memory checker's findings, or else the reason for the halt, and return the exit code."""
    native.flush_output()
    printer = Printer()
    printer.texts[name] = data
    found = program.checker.report.take() if program.checker else []
    shown = [finding_from(raw, lambda file, line: (file, printer.line(file, line))) for raw in found]
    os.write(2, (("\n".join(map(str, shown)) or halt.message) + "\n").encode(errors="replace"))
    journal.record(Stopped(halt.status, halt.message))
    return 1


def _read_flags(command: Invocation) -> _Flags:
    flags = _Flags()
    for name, value, _ in command.flags():
        if name == "e" and value:
            flags.entry = value
        elif name == "entry-point-result" and value in _RESULTS:
            flags.result = value
        elif name == "shared-libs" and value:
            flags.libraries += [os.fspath(Path(path).absolute()) for path in value.split(",")]
        elif name in ("O0", "O1", "O2", "O3") and value is None:
            flags.levels.append(int(name[1]))
        else:
            raise Declined(f"--{name}")
    return flags
