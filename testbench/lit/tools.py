"""Which programs and libraries a suite's tests get."""

import functools
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from testbench.errors import UsageError
from testbench.model.toolchain import Toolchain
from testbench.toolchain import TOOLCHAIN_VARIABLE, builds, programs

RUNNERS = ("mlir-runner", "mlir-cpu-runner")
SERVED = ("mlir-opt", *RUNNERS)
# Every test asks, and each probe that fails starts a server.
_default_bindings = functools.cache(builds.default_bindings)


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
    # The bindings that can run code and the interpreter. Beside someone's own programs they are the default ones.
    executor: Toolchain | None = None

    @property
    def compiler(self) -> str | None:
        """The toolchain of the suite's `testbench` commands, whose passes must run where those of `mlir-opt` do."""
        return self.toolchain.path if self.toolchain else self.programs.get("mlir-opt")


def tools_for(config: Any, params: Mapping[str, str]) -> Tools:
    """Choose the programs for a suite.

    Its own `mlir-opt` comes first: someone who tests their compiler must never get a pass from ours.
    """
    own = _suite_program(config)
    if own is None:
        return _chosen(params.get("toolchain") or os.environ.get(TOOLCHAIN_VARIABLE) or None)
    # A link's name may be what the program goes by.
    own = os.path.abspath(own)  # noqa: PTH100
    try:
        return _tools(programs.probe_program(own))
    except UsageError:
        # It may need the suite's environment. If it does not start there either, each test shows why.
        return _tools(programs.described(own))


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
    located = builds.locate(choice)
    return _tools(builds.probe(located), located)


def _tools(toolchain: Toolchain, python: str | None = None) -> Tools:
    opt = toolchain.opt if toolchain.opt and Path(toolchain.opt).name not in RUNNERS else toolchain.program("mlir-opt")
    # The runner was renamed in LLVM 20, and tests use both names.
    found = dict.fromkeys(RUNNERS, toolchain.program(*RUNNERS)) | {"mlir-opt": opt, "FileCheck": toolchain.filecheck}
    executor = _default_bindings() if toolchain.opt else toolchain
    found["FileCheck"] = found["FileCheck"] or (executor.filecheck if executor else None)
    # Where a program has no runner beside it, ours runs the code, with its own libraries.
    runs_code = toolchain if found["mlir-runner"] or executor is None else executor
    return Tools(
        f"{toolchain.opt} (LLVM {toolchain.version}), run as a program" if toolchain.opt else str(toolchain),
        toolchain.major,
        toolchain.assertions,
        {name: path for name, path in found.items() if path},
        toolchain.programs,
        runs_code.runtime_libraries,
        None if toolchain.opt else toolchain,
        None if toolchain.opt else python,
        executor,
    )
