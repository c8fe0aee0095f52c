"""Finding a toolchain, and asking it what it is and which passes it has."""

import contextlib
import functools
import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import TypeGuard

from testbench.errors import Halt, Lacking, UsageError, unsupported
from testbench.isolation.client import server_for
from testbench.isolation.command import run_program
from testbench.isolation.forked import Forked
from testbench.isolation.process import ServerLost
from testbench.model.limits import Limits
from testbench.model.messages import PrintHelp, Probe
from testbench.model.toolchain import Toolchain
from testbench.passes.catalog import PassInfo, parse_help
from testbench.passes.syntax import Step
from testbench.toolchain import TOOLCHAIN_VARIABLE, programs

_NAMED_LIKE_A_PYTHON = re.compile(r"python[\d.]*")


def locate(toolchain: str | os.PathLike[str] | None) -> str | None:
    """The Python or the `*-opt` program that a `toolchain` option names, or None for the caller's own Python."""
    toolchain = os.environ.get(TOOLCHAIN_VARIABLE) or None if toolchain is None else toolchain
    if toolchain is None:
        return None
    if not isinstance(toolchain, str | os.PathLike):
        raise UsageError(f"toolchain must be a path, not {toolchain!r}")
    path = Path(toolchain).expanduser()
    found = _in_folder(path) if path.is_dir() else shutil.which(path.absolute() if path.exists() else toolchain)
    if found is None:
        raise UsageError(
            f"no toolchain at {toolchain}: give a Python that has MLIR's bindings, its prefix, "
            "a build folder or an *-opt program"
        )
    return _absolute(found)


def _absolute(program: str) -> str | None:
    # Symbolic links stay as they are: a virtual environment's Python is one.
    program = os.path.abspath(program)  # noqa: PTH100
    return None if program == sys.executable else program


def _in_folder(folder: Path) -> str | None:
    python = shutil.which(folder / "bin" / "python")
    opts = [
        str(path) for place in (folder / "bin", folder) for path in sorted(place.glob("*-opt")) if shutil.which(path)
    ]
    if python:
        with contextlib.suppress(UsageError) if opts else contextlib.nullcontext():
            probe(_absolute(python))
            return python
    stock = [opt for opt in opts if Path(opt).name == "mlir-opt"]
    if len(opts) > 1 and not stock:
        raise UsageError(f"{folder} has several *-opt programs, so name one: {', '.join(opts)}")
    return next(iter(stock or opts), None)


def locate_program(name: str) -> str:
    """The path of the program that a step of a pipeline names."""
    found = shutil.which(name)
    if found is None:
        raise Lacking(f"the pipeline names the program {name}, and there is none that can be run")
    return os.path.abspath(found)  # noqa: PTH100


def is_program(located: str | None) -> TypeGuard[str]:
    """Whether a toolchain is an `*-opt` program and not a Python. If its name does not tell, it is asked."""
    if located is None or _NAMED_LIKE_A_PYTHON.fullmatch(Path(located).name):
        return False
    return programs.is_named_like_a_compiler(located) or _answers_like_a_compiler(programs.version_of(located))


@functools.cache
def _answers_like_a_compiler(version: programs.Version) -> bool:
    try:
        banner = programs.banner_of(version.path)
    except UsageError as error:
        raise UsageError(f"{version.path} does not work as a toolchain: {error}") from None
    if banner.startswith("Python "):
        return False
    return "LLVM" in banner or "module" in run_program([version.path]).stdout


def bindings_for(located: str | None) -> str | None:
    """The Python whose bindings work beside a toolchain. For an `*-opt` program it is the caller's own."""
    return None if is_program(located) else located


def probe(located: str | None) -> Toolchain:
    return programs.probe_program(located) if is_program(located) else _probe_bindings(located)


def default_bindings() -> Toolchain | None:
    """The toolchain of the caller's own Python, or None if that has no bindings that work."""
    try:
        return probe(None)
    except Halt:
        return None


@functools.cache
def _probe_bindings(python: str | None) -> Toolchain:
    try:
        with contextlib.closing(Forked(server_for(python), Limits(), executes=False)) as worker:
            return worker.request(Probe())
    except ServerLost as lost:
        if python:
            reason = lost.log.splitlines()[-1][:300] if lost.log else "it is not a Python interpreter or an *-opt"
            raise UsageError(f"{python} does not work as a toolchain: {reason}") from None
        if "cannot import MLIR" in lost.log:
            raise unsupported(f"{lost.log}\nInstall the default build with:\n  {_install_command()}") from None
        raise
    except OSError as error:
        if python:
            raise UsageError(f"{python} does not work as a toolchain: {error.strerror}") from None
        raise


def _install_command() -> str:
    from importlib import metadata

    try:
        requirements = metadata.requires("mlir-testbench") or []
    except metadata.PackageNotFoundError:
        requirements = []
    pins = [line.partition(";")[0].strip() for line in requirements if line.endswith('extra == "llvm"')]
    return shlex.join([sys.executable, "-m", "pip", "install", *(pins or [".[llvm]"])])


def catalog(located: str | None) -> dict[str, PassInfo]:
    """Describe the toolchain's passes, by name. The result is empty if it has no way to list them."""
    return programs.catalog_of(located) if is_program(located) else _catalog_of_bindings(located)


def catalog_for(step: Step, toolchain: str | os.PathLike[str] | None) -> dict[str, PassInfo]:
    """Describe the passes of whatever runs this step, in a job with this `toolchain` option."""
    return programs.catalog_of(locate_program(step.program)) if step.program else catalog(locate(toolchain))


@functools.cache
def _catalog_of_bindings(located: str | None) -> dict[str, PassInfo]:
    with contextlib.closing(Forked(server_for(located), Limits(), executes=False)) as worker:
        with contextlib.suppress(Halt):
            worker.request(PrintHelp())
        return parse_help(worker.output()[0])
