"""The script that becomes a fork server, under any toolchain's interpreter.

It loads our package by its location: putting the caller's site-packages on another interpreter's path would
shadow that interpreter's NumPy and MLIR.
"""

import gc
import importlib.util
import json
import sys
from pathlib import Path
from types import ModuleType


class _NumpyOnFirstUse(ModuleType):
    """Stands in for NumPy, which `mlir.ir` imports for a few builders, and which is as slow to load as MLIR."""

    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        self.step_aside()
        return getattr(importlib.import_module("numpy"), name)

    def step_aside(self) -> None:
        if sys.modules.get("numpy") is self:
            del sys.modules["numpy"]


def _import_bindings() -> None:
    stand_in = _NumpyOnFirstUse("numpy")
    sys.modules.setdefault("numpy", stand_in)
    try:
        importlib.import_module("mlir.ir")
    except ImportError as error:
        sys.exit(f"cannot import MLIR's bindings: {error}")
    stand_in.step_aside()


def main() -> None:
    if sys.version_info[:2] < (3, 11):  # noqa: UP036 (a toolchain's interpreter can be any version)
        sys.exit("a toolchain's Python must be 3.11 or newer")
    control, search_path = int(sys.argv[1]), json.loads(sys.argv[2])
    here = Path(__file__).resolve().parent
    sys.path[:] = search_path or [entry for entry in sys.path if Path(entry).resolve() != here]
    spec = importlib.util.spec_from_file_location("testbench", here.parent / "__init__.py")
    assert spec and spec.loader
    sys.modules["testbench"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["testbench"])
    # Importing makes many objects and no garbage, so looking for some would only take time.
    gc.disable()
    _import_bindings()
    server = importlib.import_module("testbench.isolation.server")
    gc.freeze()
    gc.enable()
    server.serve(control)


if __name__ == "__main__":
    main()
