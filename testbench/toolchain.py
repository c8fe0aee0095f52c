"""What a build of MLIR is and what it can do."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Toolchain:
    version: str
    assertions: bool
    # The interpreter that runs the jobs, and the `mlir` folder that it imports.
    python: str
    bindings: str
    # Paths by short name, such as "c_runner_utils".
    runtime_libraries: Mapping[str, str]
    # LLVM's own program, or None where the `filecheck` package stands in.
    filecheck: str | None
    observes_passes: bool
    has_i1_defect: bool

    def __str__(self) -> str:
        assertions = "with assertions" if self.assertions else "no assertions"
        patched = ", patched" if self.has_i1_defect else ""
        return f"LLVM {self.version} ({assertions}{patched}) at {self.bindings}"
