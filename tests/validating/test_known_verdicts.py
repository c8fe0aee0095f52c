"""Each file in `cases/judge` states its right verdict, and why."""

import re
from pathlib import Path

import pytest
from programs import CASES

import testbench as tb

DEBIAN = Path("/usr/lib/llvm-22/bin/mlir-opt")
FILES = sorted(file for file in (CASES / "judge").glob("*.mlir") if not file.name.endswith(".tgt.mlir"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_it_gets_its_verdict(file, toolchain):
    header = dict(re.findall(r"(?m)^// (\w+): (.*)", file.read_text()))
    flags = header.get("flags", "")
    options = {"entry": header.get("entry"), "finite": "--finite" in flags, "alias": "--no-alias" not in flags}
    if not toolchain.version.startswith("22.") or ("--toolchain" in flags and not DEBIAN.exists()):
        pytest.skip("written for LLVM 22, and some for Debian's build of it")
    if header["pipeline"] == "-":
        options["against"] = file.with_suffix(".tgt.mlir")
    else:
        options["pipeline"] = header["pipeline"]
    (function,) = tb.validate(file, toolchain=DEBIAN if "--toolchain" in flags else None, **options).functions
    assert function.verdict == header["expect"], function
