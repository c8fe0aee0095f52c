"""`testbench lit` beside stock lit on the same build, start-up included: lit_speed.py SUITE."""

import os
import re
import shlex
import statistics
import sys
import tempfile
from pathlib import Path

import suites
from timing import report

import testbench as tb

TOOLCHAIN = tb.run("").toolchain
CORES = os.cpu_count()


def stock(folder, *flags, programs=TOOLCHAIN.programs):
    return suites.stock(folder, folder.parent, programs, TOOLCHAIN.runtime_libraries, *flags)


def overhead(folder, *flags):
    """The processor time of stock lit when each MLIR program starts and does nothing, and FileCheck is not run."""
    idle = {"FileCheck": "exit 0"}
    for name in ("mlir-opt", "mlir-runner", "mlir-cpu-runner"):
        if program := TOOLCHAIN.program(name):
            idle[name] = f"exec {shlex.quote(program)} --version >/dev/null"
    with tempfile.TemporaryDirectory() as programs:
        for name, line in idle.items():
            Path(programs, name).write_text(f"#!/bin/sh\n{line}\n")
            Path(programs, name).chmod(0o755)
        return stock(folder, *flags, programs=[programs, *TOOLCHAIN.programs]).cpu_seconds


def measure(folder, target=None):
    # Stock lit stops early in the tests that hit the default build's i1 defect, which is less work.
    verdicts = stock(folder).verdicts
    failing = "|".join(re.escape(test) for test, verdict in verdicts.items() if verdict != "PASS")
    flags = [f"-j{CORES}", f"--filter-out={failing or '^$'}"]
    rounds = []
    for _ in range(3):
        ours = suites.ours(folder, folder.parent, *flags).all_passed("testbench lit")
        theirs = stock(folder, *flags).all_passed("stock lit")
        assert ours.verdicts == theirs.verdicts
        rounds.append((ours.seconds, theirs.seconds, (theirs.cpu_seconds - overhead(folder, *flags)) / CORES))
    our_time, their_time, limit = map(statistics.median, zip(*rounds, strict=True))
    work = f"lit on {len(ours.verdicts)} tests of {folder.name}/, -j{CORES}"
    report(work, our_time, their_time, at_most=target, limit=limit)


if __name__ == "__main__":
    measure(Path(sys.argv[1]).resolve() / "ir", target=0.5)
    measure(Path(sys.argv[1]).resolve() / "run")
