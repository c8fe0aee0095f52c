"""A review of ir/, without neighbours, of a change that touches one test, beside stock lit: review_speed.py SUITE."""

import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import suites
from timing import report

import testbench as tb

suite, toolchain = Path(sys.argv[1]).resolve(), tb.run("").toolchain
stock = suites.stock(suite / "ir", suite, toolchain.programs, toolchain.runtime_libraries)
with tempfile.TemporaryDirectory() as folder:
    base, changed = toolchain.program("mlir-opt"), Path(folder, "changed-opt")
    # Only one test runs this pass, which now does another's work.
    changed.write_text(f'#!/bin/bash\nexec {shlex.quote(base)} "${{@/expand-realloc/canonicalize}}"\n')
    changed.chmod(0o755)
    started = time.monotonic()
    words = ["review", suite / "ir", "--base", base, "--toolchain", changed, "--cases=0"]
    done = subprocess.run([sys.executable, "-m", "testbench", *words], capture_output=True, text=True, check=False)
    seconds = time.monotonic() - started
if "changed function(s) agree" not in done.stdout:
    sys.exit(done.stdout + done.stderr)
print(*done.stdout.splitlines()[-4:], sep="\n")
report("review of ir/ over stock lit", seconds, stock.seconds, at_most=2.5)
