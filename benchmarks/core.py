"""`run` and `jit` beside what they replace. Each line is our time over the baseline's, in the same run."""

import ctypes
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from mlir import ir, runtime
from mlir.execution_engine import ExecutionEngine
from mlir.passmanager import PassManager
from timing import medians, report

import testbench as tb
from testbench.engine.context import new_context
from testbench.engine.probe import find_program
from testbench.isolation.client import server_for
from testbench.passes import Pipeline

EXAMPLES = Path(__file__).parent.parent / "examples"
TOOLCHAIN = tb.run("").toolchain
MAIN = """
func.func @main() attributes {llvm.emit_c_interface} {
  %dense = arith.constant dense<[[1.0, 0.0, 2.0], [0.0, 0.0, 0.0], [0.0, 3.0, 0.0]]> : tensor<3x3xf64>
  %ones = arith.constant dense<1.0> : tensor<3xf64>
  %a = sparse_tensor.convert %dense : tensor<3x3xf64> to tensor<?x?xf64, #CSR>
  %x = tensor.cast %ones : tensor<3xf64> to tensor<?xf64>
  %y = call @spmv(%a, %x, %x) : (tensor<?x?xf64, #CSR>, tensor<?xf64>, tensor<?xf64>) -> tensor<?xf64>
  %zero = arith.constant 0 : index
  %pad = arith.constant 0.0 : f64
  %v = vector.transfer_read %y[%zero], %pad : tensor<?xf64>, vector<3xf64>
  vector.print %v : vector<3xf64>
  return
}
// CHECK: ( 4, 1, 4 )
"""
ADD = """
func.func @add(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>) attributes {llvm.emit_c_interface} {
  linalg.add ins(%a, %b : memref<?xf32>, memref<?xf32>) outs(%c : memref<?xf32>)
  return
}"""
BARE_SCRIPT = """
import sys
from mlir import ir, passmanager
with ir.Context():
    module = ir.Module.parse(open(sys.argv[1]).read())
    passmanager.PassManager.parse(sys.argv[2]).run(module.operation)
    print(module)
"""
CRASH = "func.func @f() { cf.br ^end\n^dead: %m = memref.alloc() : memref<1xi8>\n cf.br ^end\n^end: return }"


def pipe(*commands):
    processes = []
    for command in commands:
        source = processes[-1].stdout if processes else None
        processes.append(subprocess.Popen(command, stdin=source, stdout=subprocess.PIPE))
    for process in processes:
        assert process.wait() == 0
        process.stdout.close()


def opt(file, pipeline):
    return [find_program("mlir-opt"), file, f"--pass-pipeline={pipeline}"]


def bare(file, pipeline, libraries=None):
    """A job with nothing of ours in it: the bindings in this process, and then FileCheck."""
    with new_context():
        module = ir.Module.parse(file.read_text())
        PassManager.parse(str(pipeline)).run(module.operation)
        if libraries is None:
            output = str(module).encode()
        else:
            # The function's code lives only as long as its engine.
            engine = ExecutionEngine(module, opt_level=0, shared_libs=libraries)
            output = printed_by(engine.lookup("main"))
    subprocess.run([TOOLCHAIN.filecheck, file], input=output, check=True)


def printed_by(function):
    with tempfile.TemporaryFile() as output:
        ours = os.dup(1)
        os.dup2(output.fileno(), 1)
        function(None)
        ctypes.CDLL(None).fflush(None)
        os.dup2(ours, 1)
        os.close(ours)
        output.seek(0)
        return output.read()


def cold_start():
    file, pipeline = EXAMPLES / "chain.mlir", Pipeline("bufferize")

    def printed(*command):
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def bufferizes(*command):
        assert "memref<" in printed(*command)

    ours, baseline, limit = medians(
        lambda: bufferizes(Path(sys.executable).with_name("testbench"), "run", file, "-p", "bufferize"),
        lambda: printed(sys.executable, "-c", "import mlir.ir; mlir.ir.Context()"),
        lambda: bufferizes(sys.executable, "-c", BARE_SCRIPT, file, str(pipeline)),
        rounds=20,
    )
    report("a cold testbench run", ours, baseline, limit=limit)


def small_pipeline():
    file, pipeline = EXAMPLES / "chain.mlir", Pipeline("bufferize,dealloc")
    ours, piped, limit = medians(
        lambda: tb.run(file, pipeline, check=True).assert_ok(),
        lambda: pipe(opt(file, pipeline), [TOOLCHAIN.filecheck, file]),
        lambda: bare(file, pipeline),
        rounds=40,
    )
    report("small pipeline and FileCheck", ours, piped, at_most=1 / 2.5, limit=limit)


def sparse_jit():
    pipeline = Pipeline("sparse-runtime")
    libraries = [TOOLCHAIN.runtime_libraries[name] for name in ("c_runner_utils", "runner_utils")]
    runner = [find_program("mlir-runner") or find_program("mlir-cpu-runner"), "-entry-point-result=void"]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "spmv.mlir")
        file.write_text((EXAMPLES / "spmv.mlir").read_text() + MAIN)
        commands = [opt(file, pipeline), [*runner, f"-shared-libs={','.join(libraries)}"], [TOOLCHAIN.filecheck, file]]
        ours, piped, limit = medians(
            lambda: tb.run(file, pipeline, entry="main", check=True).assert_ok(),
            lambda: pipe(*commands),
            lambda: bare(file, pipeline, libraries),
            rounds=30,
        )
    report("sparse compile, JIT and FileCheck", ours, piped, limit=limit)


def own_compiler():
    """The pipe gets the same kernel with its arguments written into a `@main`, since a runner can pass none."""
    pipeline = Pipeline("sparse-runtime")
    libraries = ",".join(TOOLCHAIN.runtime_libraries[name] for name in ("c_runner_utils", "runner_utils"))
    runner = [find_program("mlir-runner") or find_program("mlir-cpu-runner"), "-entry-point-result=void"]
    matrix = sp.csr_array([[1.0, 0, 2], [0, 0, 0], [0, 3, 0]])
    call = {"entry": "spmv", "args": (matrix, np.ones(3), np.ones(3)), "expect": [[4, 1, 4]]}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "spmv.mlir")
        file.write_text((EXAMPLES / "spmv.mlir").read_text() + MAIN)
        times = medians(
            lambda: tb.run(file, pipeline, toolchain=find_program("mlir-opt"), **call).assert_ok(),
            lambda: pipe(opt(file, pipeline), [*runner, f"-shared-libs={libraries}"]),
            rounds=30,
        )
    report("arguments through an *-opt program", *times, at_most=1.3)


def repeated_call():
    arrays = [np.ones(8, np.float32) for _ in range(3)]
    with tb.jit(ADD, "lower-to-llvm", isolate=False) as module, ir.Context():
        engine = ExecutionEngine(ir.Module.parse(module.outcome.ir))

        def usual():
            descriptors = map(runtime.get_ranked_memref_descriptor, arrays)
            engine.invoke("add", *(ctypes.pointer(ctypes.pointer(descriptor)) for descriptor in descriptors))

        report("repeated call", *medians(lambda: module.add(*arrays), usual, rounds=15, calls=500), at_most=0.1)


def large_spmv(rows=1_000_000, per_row=10):
    generator = np.random.default_rng(0)
    columns = generator.integers(0, rows, rows * per_row, np.int32)
    pointers = np.arange(0, rows * per_row + 1, per_row, dtype=np.int32)
    a = sp.csr_array((generator.random(rows * per_row), columns, pointers), shape=(rows, rows))
    a.sum_duplicates()
    x, y = generator.random(rows), np.zeros(rows)
    for isolate, label, target in ((False, "in process", 1.5), (True, "isolated", None)):
        with tb.jit(EXAMPLES / "spmv.mlir", "sparse-codegen", isolate=isolate) as module:
            np.testing.assert_allclose(module.spmv(a, x, y), a @ x)
            times = medians(lambda module=module: module.spmv(a, x, y), lambda: a @ x, rounds=15)
        report(f"SpMV on 10M entries, {label}", *times, at_most=target)


def endurance(jobs=5000):
    def usage():
        time.sleep(0.2)  # For the server to reap the last worker.
        folders = [Path("/proc/self"), Path(f"/proc/{server_for(None).pid}")]
        pages = sum(int((folder / "statm").read_text().split()[1]) for folder in folders)
        return np.array([pages * 4096 / 2**20, sum(len(list((folder / "fd").iterdir())) for folder in folders)])

    def is_right(number):
        if number % 10 == 0:
            return tb.run(CRASH, "buffer-loop-hoisting").status == "crash"
        return f"@job{number}(" in tb.run(f"func.func @job{number}() {{ return }}", "canonicalize").ir

    assert is_right(0)
    before = usage()
    lost = sum(not is_right(number) for number in range(jobs))
    growth, descriptors = usage() - before
    verdict = "met" if not lost and growth < 20 and descriptors <= 0 else "MISSED"
    print(f"{jobs} jobs, a tenth crashing: {lost} lost, {growth:.1f} MB, {descriptors:+.0f} descriptors: {verdict}")


if __name__ == "__main__":
    print(TOOLCHAIN)
    for benchmark in (cold_start, small_pipeline, sparse_jit, own_compiler, endurance, large_spmv, repeated_call):
        benchmark()
