"""`reduce` beside `mlir-reduce`, on upstream's tests that crash with sparse iterators: reduce_speed.py SUITE."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import testbench as tb

PIPELINE = "builtin.module(sparsifier{sparse-emit-strategy=sparse-iterator})"
BASELINE_SECONDS = 120
toolchain = tb.run("").toolchain


def operations(ir):
    return sum(tb.trace(ir).steps[0].operations.values()) - 1


def ours(source, pipeline):
    started = time.perf_counter()
    reduced = tb.reduce(source, pipeline)
    assert reduced.signature == tb.run(source, pipeline).signature
    return operations(reduced.source), time.perf_counter() - started


def mlir_reduce(source, pipeline, message):
    """Its tester exits with 1 for what is interesting: here the same assertion, or else any signal."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.mlir").write_text(source)
        opt = shlex.join([toolchain.program("mlir-opt"), f"--pass-pipeline={pipeline}"])
        assertion = re.search(r"Assertion .*|$", message)[0] or "Stack dump"
        (tester := Path(folder, "tester")).write_text(
            f'#!/bin/sh\n! {opt} "$1" 2>&1 | grep -qF {shlex.quote(assertion)}\n'
        )
        tester.chmod(0o755)
        words = [toolchain.program("mlir-reduce"), "in.mlir", f"--reduction-tree=traversal-mode=0 test={tester}"]
        started = time.perf_counter()
        done = subprocess.run(
            ["timeout", str(BASELINE_SECONDS), *words],
            cwd=folder,
            env=os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"},
            capture_output=True,
            text=True,
            check=False,
        )
        return operations(done.stdout if done.returncode == 0 else source), time.perf_counter() - started


def buried(count):
    """One function of chained operations, with a crashing kernel in the middle of the chain."""
    lines = [f"%v{n + 1} = arith.addf %v{n}, %v{n // 2} : f64" for n in range(count)]
    sparse = "tensor<8xf64, #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>>"
    lines[count // 2] = f"""%dense = tensor.splat %v{count // 2} : tensor<8xf64>
      %empty = tensor.empty() : {sparse}
      %negated = linalg.negf ins(%dense : tensor<8xf64>) outs(%empty : {sparse}) -> {sparse}
      %entries = sparse_tensor.values %negated : {sparse} to memref<?xf64>
      %v{count // 2 + 1} = memref.load %entries[%at] : memref<?xf64>"""
    return "\n".join(["func.func @f(%v0: f64, %at: index) -> f64 {", *lines, f"return %v{count} : f64", "}"])


def compared(name, source, most_seconds):
    if (outcome := tb.run(source, PIPELINE)).status != "crash":
        return None
    (small, seconds), (other, other_seconds) = ours(source, PIPELINE), mlir_reduce(source, PIPELINE, outcome.message)
    verdict = "met" if small <= 12 and seconds <= most_seconds else "MISSED"
    print(
        f"{name:40} {operations(source):5} operations -> {small:2} in {seconds:5.1f} s ({verdict});"
        f" mlir-reduce {other:5} in {other_seconds:5.1f} s",
        flush=True,
    )
    return small, other, seconds, other_seconds


tests = sorted(Path(sys.argv[1], "run").rglob("*.mlir"))
rows = list(filter(None, (compared(test.name, test.read_text(), 30) for test in tests)))
small, other, seconds, other_seconds = map(sum, zip(*rows, strict=True))
print(f"{len(rows)} programs: {small / other:.2f} of the operations in {seconds / other_seconds:.2f} of the time")
assert compared("one long function", buried(5000), 300)
