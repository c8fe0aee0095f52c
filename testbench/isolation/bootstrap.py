"""The script that becomes a fork server, under any toolchain's interpreter.

It loads our package by its location: putting the caller's site-packages on another interpreter's path would
shadow that interpreter's NumPy and MLIR.
"""

import importlib.util
import json
import sys
from pathlib import Path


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
    try:
        importlib.import_module("mlir.ir")
    except ImportError as error:
        sys.exit(f"cannot import MLIR's bindings: {error}")
    importlib.import_module("testbench.isolation.server").serve(control)


if __name__ == "__main__":
    main()
