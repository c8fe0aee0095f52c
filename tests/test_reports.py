"""Regressions for five public bug reports and reviews, each in a program of our own."""

from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from programs import LOWER, command, spmv

import testbench as tb
from testbench.passes import LowerToLLVM, OneShotBufferize, OwnershipDealloc, Sparsifier

EXAMPLES = Path(__file__).parent.parent / "examples"


def major(toolchain):
    return int(toolchain.version.partition(".")[0])


def test_gpu_libgen_with_zero_copy_and_timing(tmp_path):
    """llvm-project issue 64491: the combination aborted. The option has since been removed."""
    file = tmp_path / "spmv.mlir"
    file.write_text(spmv())
    options = "enable-gpu-libgen enable-runtime-library parallelization-strategy=dense-outer-loop enable-arm-neon"
    options += " enable-index-optimizations gpu-triple=nvptx64-nvidia-cuda gpu-chip=sm_80 gpu-format=isa"
    refused = command("run", file, "-p", f"sparse-compiler{{{options} gpu-data-transfer-strategy=zero-copy}}")
    assert refused.returncode == 2
    assert "'gpu-data-transfer-strategy' no longer exists" in refused.stderr
    with pytest.raises(tb.UsageError, match="no longer exists"):
        Sparsifier(gpu_data_transfer_strategy="zero-copy")
    timed = command("run", file, "-p", f"sparse-compiler{{{options}}}", "--timing")
    assert timed.returncode == 0
    assert "@mgpuSpMV" in timed.stdout
    assert "ms  sparse-gpu-codegen" in timed.stderr


def test_a_call_with_an_offset_slice_under_the_identity_layout(toolchain):
    """llvm-project issue 105916: the slice cannot be cast to the callee's layout, so it has to be copied."""
    source = """
    func.func private @twice(%t: tensor<4xf32>) -> tensor<4xf32> {
      %r = linalg.add ins(%t, %t : tensor<4xf32>, tensor<4xf32>) outs(%t : tensor<4xf32>) -> tensor<4xf32>
      return %r : tensor<4xf32>
    }
    func.func @tail(%t: tensor<7xf32>) -> tensor<4xf32> {
      %slice = tensor.extract_slice %t[3] [4] [1] : tensor<7xf32> to tensor<4xf32>
      %r = call @twice(%slice) : (tensor<4xf32>) -> tensor<4xf32>
      return %r : tensor<4xf32>
    }"""
    x = np.arange(7, dtype=np.float32)
    pipeline = OneShotBufferize(function_boundary_type_conversion="identity-layout-map") + LowerToLLVM()
    outcome = tb.run(source, pipeline, entry="tail", args=(x,))
    if major(toolchain) == 19:
        assert (outcome.status, outcome.culprit) == ("rejected", "one-shot-bufferize")
    else:
        outcome.assert_close(2 * x[3:])


def test_deallocation_of_a_returned_buffer_that_came_from_a_tensor(toolchain):
    """llvm-project issue 68948: such a buffer had no entry in the ownership map."""
    to_buffer = "to_memref %t :" if major(toolchain) == 19 else "to_buffer %t : tensor<3xi32> to"
    source = f"""func.func @make(%v: i32) -> memref<3xi32> {{
      %t = tensor.from_elements %v, %v, %v : tensor<3xi32>
      %m = bufferization.{to_buffer} memref<3xi32>
      return %m : memref<3xi32>
    }}"""
    # The function does not own the buffer, so it has to return a copy.
    tb.run(source, "ownership-based-buffer-deallocation").assert_filecheck(
        "CHECK: bufferization.to_\nCHECK: bufferization.clone\nCHECK: return"
    )
    tb.run(source, OneShotBufferize() + OwnershipDealloc() + LOWER, entry="make", args=(4,)).assert_close([4] * 3)


@pytest.mark.parametrize("pipeline", ["sparse-runtime", "sparse-codegen"])
def test_sddmm_keeps_the_pattern_and_adds_to_its_values(pipeline):
    """The form that the review of the SDDMM library path settled on, here on the CPU."""
    generator = np.random.default_rng(7)
    s = sp.csr_array(generator.random((9, 7)) * (generator.random((9, 7)) < 0.3))
    s.data[0] = 0  # A stored zero is part of the pattern.
    a, b = generator.random((9, 5)), generator.random((5, 7))
    pattern = sp.csr_array((np.ones(s.nnz), s.indices, s.indptr), s.shape).toarray()
    outcome = tb.run(EXAMPLES / "sddmm.mlir", pipeline, entry="sddmm", args=(s, a, b))
    outcome.assert_close(s.toarray() + pattern * (a @ b))
    assert np.array_equal(outcome.values[0].indices, s.indices)
    assert np.array_equal(outcome.values[0].indptr, s.indptr)


def test_a_module_that_compiles_and_then_segfaults():
    """As with TVM's DecorateDeviceScope: the code takes a host buffer for one in another address range."""
    source = """func.func @read(%m: memref<4xi32>) -> i32 {
      %device = memref.reinterpret_cast %m to offset: [1152921504606846976], sizes: [4], strides: [1]
          : memref<4xi32> to memref<4xi32, strided<[1], offset: 1152921504606846976>>
      %zero = arith.constant 0 : index
      %v = memref.load %device[%zero] : memref<4xi32, strided<[1], offset: 1152921504606846976>>
      return %v : i32
    }"""
    tb.run(source, LOWER).assert_ok()
    outcome = tb.run(source, LOWER, entry="read", args=([1, 2, 3, 4],))
    assert (outcome.status, outcome.phase) == ("crash", "run")
