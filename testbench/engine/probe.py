"""Finding out what this build of MLIR is and can do, by trying it."""

import ctypes
import io
import os
import re
import shutil
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from mlir import ir, passmanager

from testbench.engine import native
from testbench.engine.compile import i1_repair
from testbench.engine.compile.instrumentation import Passes
from testbench.engine.compile.parse import parse_named
from testbench.engine.compile.progress import Progress
from testbench.engine.context import new_context
from testbench.model.journal import Journal
from testbench.model.messages import RunPasses
from testbench.model.toolchain import Toolchain, any_filecheck, libraries_in


def describe() -> Toolchain:
    trials = [_try(trial) for trial in (_break_an_invariant, _observe_passes, i1_repair.provoke_defect, _serve_tools)]
    version = _version()
    no_assertions, observes_passes, no_i1_defect, serves_tools = (os.waitpid(pid, 0)[1] == 0 for pid in trials)
    return Toolchain(
        version=version,
        assertions=not no_assertions,
        python=sys.executable,
        bindings=str(native.bindings_folder()),
        runtime_libraries=runtime_libraries(),
        filecheck=find_program("FileCheck") or any_filecheck(),
        observes_passes=observes_passes,
        serves_tools=serves_tools,
        programs=[str(folder) for folder in _program_folders() if folder.is_dir()],
        has_i1_defect=not no_i1_defect,
    )


def _try(trial: Callable[[], None]) -> int:
    """Run a trial in a new process, and return its pid. The process exits with 0 if the trial gets to its end."""
    if pid := os.fork():
        return pid
    try:
        # Without LLVM's handler, whose stack trace takes longer than all the trials.
        signal.signal(signal.SIGABRT, signal.SIG_DFL)
        trial()
        os._exit(0)
    finally:
        os._exit(1)


def _break_an_invariant() -> None:
    ir.IntegerType.get_signless(1 << 25, new_context())


def _observe_passes() -> None:
    context, progress = new_context(), Progress(Journal(), RunPasses(observe=True, repair_i1=False))
    manager = passmanager.PassManager.parse("builtin.module(cse,func.func(canonicalize))", context)
    Passes(manager).run(ir.Module.parse("func.func @f() { return }", context), progress)
    if list(progress.seconds) != ["cse", "canonicalize"] or progress.failed:
        raise RuntimeError("the instrumentation does not fit this build")


def _serve_tools() -> None:
    if not all(map(native.can, (native.SERVING, native.PASSES_OUTPUT, native.LLVM_FLAGS))):
        raise RuntimeError("this build hides a function that the served commands call")
    if "named" not in str(parse_named(b"module {}", "named", new_context()).operation.location):
        raise RuntimeError("the parser's configuration does not fit this build")


def _version() -> str:
    # Bytecode names its producer, so this works on a build that exports no symbol of LLVM.
    bytecode = io.BytesIO()
    module = ir.Module.parse("", new_context())
    module.operation.write_bytecode(bytecode)
    found = re.search(rb"MLIR(\d[^\0]*)", bytecode.getvalue())
    return found[1].decode() if found else "unknown"


def _roots() -> list[Path]:
    """Where the rest of the build may lie, nearest first."""
    folder = native.bindings_folder()
    # In order: wheels; an installed prefix; a build tree; a conda environment.
    patterns = ("python_packages/mlir_core/mlir", "tools/mlir/python_packages/mlir_core/mlir")
    roots = [folder, folder.parent / "llvm"]
    roots += [folder.parents[pattern.count("/")] for pattern in patterns if folder.match(pattern)]
    if folder.match("lib/python*/*-packages/mlir"):
        roots.append(folder.parents[3])
    return roots


def runtime_libraries() -> dict[str, str]:
    return libraries_in(root / name for root in _roots() for name in ("lib", "lib64", "_mlir_libs"))


def find_program(name: str) -> str | None:
    """A program of this build, never one that only happens to be on the PATH."""
    return shutil.which(name, path=os.pathsep.join(map(str, _program_folders())))


def _program_folders() -> list[Path]:
    return [root / folder for root in _roots() for folder in ("bin", "libexec/llvm")]


def print_help() -> None:
    """Print LLVM's `--help`, which lists the registered passes, and exit. No API lists them."""
    if native.can(native.LISTING_PASSES) and native.can(native.LLVM_FLAGS):
        parser = ctypes.create_string_buffer(4096)
        native.construct_pass_flags(parser, native.string_ref(b""), native.string_ref(b"Passes"))
        native.give_llvm_flags("testbench", "--help")
    elif program := find_program("mlir-opt"):
        os.execv(program, [program, "--help"])
