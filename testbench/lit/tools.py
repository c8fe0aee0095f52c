"""Which programs and libraries a suite's tests get."""

import contextlib
import functools
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from testbench import toolchains
from testbench.errors import UsageError
from testbench.toolchain import Toolchain, libraries_in

RUNNERS = ("mlir-runner", "mlir-cpu-runner")
SERVED = ("mlir-opt", *RUNNERS)


@dataclass(frozen=True)
class Tools:
    description: str
    major: int
    assertions: bool
    # The real programs, by the name that tests call them.
    programs: Mapping[str, str]
    folders: Sequence[str]
    libraries: Mapping[str, str]
    # None where the programs are someone's own, and nothing of ours may stand in for them.
    toolchain: Toolchain | None = None
    python: str | None = None


def tools_for(config: Any, params: Mapping[str, str]) -> Tools:
    """The suite's own `mlir-opt` comes first: someone testing their compiler must never get a pass from ours."""
    own = _suite_program(config)
    if own is None:
        return _chosen(params.get("toolchain") or os.environ.get(toolchains.DEFAULT_VARIABLE) or None)
    return _from_program(own)


def _suite_program(config: Any) -> str | None:
    if config is None or getattr(config, "is_implied", False):
        return None
    for name in SERVED:
        for pattern, replacement in config.substitutions:
            if not pattern.startswith("%") and re.search(pattern, f" {name} "):
                return str(
                    shutil.which(str(replacement).split()[0], path=config.environment.get("PATH")) or replacement
                )
        if found := shutil.which(name, path=config.environment.get("PATH", "")):
            return found
    return None


@functools.cache
def _chosen(choice: str | None) -> Tools:
    path = Path(choice or "").expanduser()
    if choice and path.name.endswith(("-opt", *(f"-opt-{n}" for n in range(10, 99)))) and shutil.which(choice):
        return _from_program(shutil.which(choice) or choice)
    built = [folder / "mlir-opt" for folder in (path / "bin", path) if choice and (folder / "mlir-opt").is_file()]
    with contextlib.suppress(UsageError) if built else contextlib.nullcontext():
        return _from_bindings(toolchains.interpreter(choice))
    return _from_program(str(built[0]))


def _from_bindings(python: str | None) -> Tools:
    toolchain = toolchains.probe(python)
    programs = _programs_in(toolchain.programs)
    if toolchain.filecheck:
        programs["FileCheck"] = toolchain.filecheck
    major = int(re.sub(r"\D.*", "", toolchain.version) or 0)
    libraries = toolchain.runtime_libraries
    return Tools(
        str(toolchain), major, toolchain.assertions, programs, toolchain.programs, libraries, toolchain, python
    )


@functools.cache
def _from_program(program: str) -> Tools:
    try:
        banner = subprocess.run([program, "--version"], capture_output=True, text=True, timeout=60, check=False).stdout
    except (OSError, subprocess.TimeoutExpired, UnicodeDecodeError):
        banner = ""
    version = re.search(r"version (\d+)\S*", banner)
    program = os.path.abspath(program)  # noqa: PTH100 (a link's name may be what the program goes by)
    folder = Path(program).resolve().parent
    programs = _programs_in([str(folder)])
    if Path(program).name not in RUNNERS:
        programs["mlir-opt"] = program
    description = f"{program} (LLVM {version[0] if version else 'version unknown'}), run as a program"
    libraries = libraries_in([folder.parent / "lib"])
    return Tools(
        description, int(version[1]) if version else 0, "with assertions" in banner, programs, [str(folder)], libraries
    )


def _programs_in(folders: Sequence[str]) -> dict[str, str]:
    found = {name: shutil.which(name, path=os.pathsep.join(folders)) for name in (*SERVED, "FileCheck")}
    # The runner was renamed in LLVM 20, and tests use both names.
    runner = found["mlir-runner"] or found["mlir-cpu-runner"]
    return {name: path for name, path in (found | dict.fromkeys(RUNNERS, runner)).items() if path}
