"""Finding a toolchain, and asking it what it is and which passes it has."""

import contextlib
import functools
import os
import shlex
import shutil
import sys
from pathlib import Path

from testbench.errors import Halt, UsageError, unsupported
from testbench.isolation.client import server_for
from testbench.isolation.forked import Forked
from testbench.isolation.process import ServerLost
from testbench.limits import Limits
from testbench.passes.catalog import PassInfo, parse_help
from testbench.toolchain import Toolchain

DEFAULT_VARIABLE = "TESTBENCH_TOOLCHAIN"


def interpreter(toolchain: str | os.PathLike[str] | None) -> str | None:
    """The Python that a `toolchain` option names, or None for the caller's own."""
    toolchain = os.environ.get(DEFAULT_VARIABLE) or None if toolchain is None else toolchain
    if toolchain is None:
        return None
    if not isinstance(toolchain, str | os.PathLike):
        raise UsageError(f"toolchain must be the path of a Python interpreter, not {toolchain!r}")
    path = Path(toolchain).expanduser()
    found = shutil.which(path / "bin" / "python" if path.is_dir() else path if path.exists() else toolchain)
    if found is None:
        raise UsageError(f"no toolchain at {toolchain}: give a Python that has MLIR's bindings, or its prefix")
    # Symbolic links stay as they are: a virtual environment's Python is one.
    python = os.path.abspath(found)  # noqa: PTH100
    return None if python == sys.executable else python


@functools.cache
def probe(python: str | None) -> Toolchain:
    try:
        with contextlib.closing(Forked(server_for(python), Limits(), executes=False)) as worker:
            return Toolchain(**worker.request("probe"))
    except ServerLost as lost:
        if python:
            reason = lost.log.splitlines()[-1][:300] if lost.log else "it is not a Python interpreter"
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


@functools.cache
def catalog(python: str | None) -> dict[str, PassInfo]:
    """Empty if the toolchain has no way to list its passes."""
    with contextlib.closing(Forked(server_for(python), Limits(), executes=False)) as worker:
        with contextlib.suppress(Halt):
            worker.request("print_help")
        return parse_help(worker.output()[0])
