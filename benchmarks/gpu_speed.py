"""SpMV and SpMM on a million entries through the GPU library path: gpu_speed.py emulated|cuda [--probe].

The emulator is held against SciPy plus the copies that the program asks for, and a device against the CPU pipeline.
"""

import sys

import numpy as np
import scipy.sparse as sp
from timing import medians, report

import testbench as tb
from testbench.passes import SparseGpuLibgen

MATRIX = (
    "tensor<?x?xf64, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed),"
    " posWidth = 32, crdWidth = 32 }>>"
)
backend, rows, generator = sys.argv[1], 100_000, np.random.default_rng(0)
a = sp.csr_array((generator.random(10 * rows), generator.integers(0, rows, 10 * rows), np.arange(rows + 1) * 10))
a.sum_duplicates()
a.indices, a.indptr = a.indices.astype(np.int32), a.indptr.astype(np.int32)

for operation, dense, columns in (("matvec", "tensor<?xf64>", ()), ("matmul", "tensor<?x?xf64>", (16,))):
    source = f"""func.func @f(%a: {MATRIX}, %x: {dense}, %y: {dense}) -> {dense} {{
      %r = linalg.{operation} ins(%a, %x : {MATRIX}, {dense}) outs(%y : {dense}) -> {dense}
      return %r : {dense}
    }}"""
    x, y = generator.random((a.shape[1], *columns)), np.zeros((rows, *columns))
    try:
        module = tb.jit(source, SparseGpuLibgen(enable_runtime_library=False), gpu=backend, isolate=False)
    except tb.Failed as failure:
        sys.exit(failure.outcome.message)
    if "--probe" in sys.argv:
        break
    np.testing.assert_allclose(module.f(a, x, y), a @ x)
    copied = [a.indptr, a.indices, a.data, x, y, y]
    assert sum(array.nbytes for array in copied) == module.gpu.bytes_to_device + module.gpu.bytes_to_host
    with module, tb.jit(source, "sparse-codegen", isolate=False) as cpu:
        baselines = {
            "emulated": lambda x=x, copied=copied: (a @ x, [array.copy() for array in copied]),
            "cuda": lambda x=x, y=y: cpu.f(a, x, y),
        }
        times = medians(lambda x=x, y=y, module=module: module.f(a, x, y), baselines[backend], rounds=21)
    report(f"{operation}, {backend}", *times, at_most=3 if backend == "emulated" else None)
