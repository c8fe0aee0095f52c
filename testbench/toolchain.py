"""What a build of MLIR is and what it can do."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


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
    # The folders of mlir-opt and the other programs.
    programs: Sequence[str]
    observes_passes: bool
    serves_tools: bool
    has_i1_defect: bool

    def __str__(self) -> str:
        assertions = "with assertions" if self.assertions else "no assertions"
        patched = ", patched" if self.has_i1_defect else ""
        return f"LLVM {self.version} ({assertions}{patched}) at {self.bindings}"


def libraries_in(folders: Iterable[Path]) -> dict[str, str]:
    """MLIR's runtime libraries by short name. The first folder that has one wins."""
    found: dict[str, str] = {}
    for folder in folders:
        for path in sorted(folder.glob("libmlir_*.so*")):
            found.setdefault(path.name.removeprefix("libmlir_").partition(".")[0], str(path))
    return found
