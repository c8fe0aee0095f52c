"""The four sparse kernels through the library path, against SciPy. The `cuda` variants need a device."""

from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from programs import encoding, spmv

import testbench as tb
from testbench.engine.gpu.driver import describe_gpu
from testbench.passes import SparseGpuLibgen

SDDMM = (Path(__file__).parents[3] / "examples" / "sddmm.mlir").read_text().split("\n", 2)[2]
SQUARE_BLOCKS = "i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense"
elements = pytest.mark.parametrize(("element", "dtype"), [("f32", np.float32), ("f64", np.float64)])
formats = pytest.mark.parametrize(
    ("levels", "widths", "runtime"),
    [
        ("csr", "", True),
        ("csr", ", posWidth = 32, crdWidth = 32", False),
        ("csc", "", False),
        ("csc", "", True),
        ("coo-aos", "", True),
        ("coo-soa", "", True),
    ],
)


def random(dtype, *shape, density=1.0):
    generator = np.random.default_rng(shape)
    return (generator.random(shape) * (generator.random(shape) < density)).astype(dtype)


def through_the_library(source, wrapper, *args, gpu, runtime=True, **options):
    pipeline = SparseGpuLibgen(enable_runtime_library=runtime)
    outcome = tb.run(source, pipeline, entry="f", args=args, gpu=gpu, sanitize=True, **options)
    outcome.assert_ok()
    assert wrapper in outcome.gpu.calls
    assert ("emulated, not run on a device" in str(outcome)) == (gpu == "emulated")
    return outcome


def matmul(a, b, c):
    return f"""func.func @f(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
      %r = linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
      return %r : {c}
    }}"""


@elements
@formats
def test_spmv(levels, widths, runtime, element, dtype, gpu):
    a, x, y = sp.csr_array(random(dtype, 9, 7, density=0.4)), random(dtype, 7), random(dtype, 9)
    source = spmv(levels, widths, element).replace("@spmv", "@f")
    outcome = through_the_library(source, "mgpuSpMV", a, x, y, gpu=gpu, runtime=runtime)
    outcome.assert_close(a @ x + y)
    assert outcome.gpu.bytes_to_host == y.nbytes
    assert outcome.gpu.bytes_to_device > a.data.nbytes + x.nbytes + y.nbytes


@pytest.mark.slow
@elements
@formats
def test_spmm(levels, widths, runtime, element, dtype, gpu):
    a, b, c = sp.csr_array(random(dtype, 9, 7, density=0.4)), random(dtype, 7, 3), random(dtype, 9, 3)
    source = matmul(f"tensor<?x?x{element}, {encoding(levels, widths)}>", *[f"tensor<?x?x{element}>"] * 2)
    through_the_library(source, "mgpuSpMM", a, b, c, gpu=gpu, runtime=runtime).assert_close(a @ b + c)


@pytest.mark.slow
@elements
@pytest.mark.parametrize("runtime", [True, False])
@pytest.mark.parametrize(("levels", "block"), [("csr", (1, 1)), (SQUARE_BLOCKS, (2, 2))])
def test_sddmm(levels, block, runtime, element, dtype, gpu):
    s = sp.bsr_array(random(dtype, 8, 6, density=0.2), blocksize=block)
    a, b = random(dtype, 8, 5), random(dtype, 5, 6)
    pattern = sp.bsr_array((np.ones_like(s.data), s.indices, s.indptr), s.shape).toarray()
    source = f"#CSR = {encoding(levels)}\n" + SDDMM.replace("f64", element).replace("@sddmm", "@f")
    outcome = through_the_library(source, "mgpuSDDMM", s, a, b, gpu=gpu, runtime=runtime)
    outcome.assert_close(s.toarray() + pattern * (a @ b))


@pytest.mark.slow
@elements
@pytest.mark.parametrize("runtime", [True, False])
@pytest.mark.parametrize("density", [0.3, 0])
def test_spgemm(density, runtime, element, dtype, gpu):
    a, b = (sp.csr_array(random(dtype, *shape, density=density)) for shape in ((6, 5), (5, 4)))
    types = [
        f"tensor<{shape}x{element}, {encoding('csr', ', posWidth = 32, crdWidth = 32')}>"
        for shape in ("6x5", "5x4", "6x4")
    ]
    source = matmul(*types).replace(f", %c: {types[2]})", ")").replace("%r =", f"%c = tensor.empty() : {types[2]} %r =")
    options = {"entry": "f", "args": (a, b), "gpu": gpu}
    outcome = tb.run(source, SparseGpuLibgen(enable_runtime_library=runtime), **options)
    outcome.assert_close(a @ b)
    assert "mgpuSpGEMMCompute" in outcome.gpu.calls


def test_each_call_of_a_module_is_counted_afresh(gpu, isolate):
    with tb.jit(spmv(), "gpu-libgen", gpu=gpu, isolate=isolate) as module:
        for size in (2, 3):
            assert module.spmv(sp.eye_array(size), [2] * size, [1] * size).tolist() == [3] * size
            assert (module.gpu.calls.count("mgpuSpMV"), module.gpu.bytes_to_host) == (1, 8 * size)


def test_nothing_falls_back_to_the_emulator():
    options = {"entry": "spmv", "args": (np.eye(2), [1, 1], [1, 1])}
    assert "choose a GPU back end" in tb.run(spmv(), "gpu-libgen", **options).message
    if describe_gpu().startswith("none"):
        outcome = tb.run(spmv(), "gpu-libgen", gpu="cuda", **options)
        assert (outcome.status, outcome.gpu.calls) == ("unsupported", ())
        assert "there is no GPU" in outcome.message


def test_the_emulator_needs_scipy_in_the_toolchain(other_python):
    options = {"entry": "spmv", "args": (np.eye(2), [1, 1], [1, 1]), "toolchain": other_python}
    outcome = tb.run(spmv(), "gpu-libgen", gpu="emulated", **options)
    assert outcome.status == "unsupported"
    assert "SciPy" in outcome.message


@pytest.mark.parametrize(
    ("widths", "element", "words"),
    [
        (", posWidth = 16, crdWidth = 16", "f32", "SpMV takes indices of int32 or int64, not uint16"),
        (", posWidth = 64, crdWidth = 32", "f32", "must be of one width"),
        ("", "f16", "does not take float16 times float16 into float16, computed in float16"),
        ("", "i32", "does not take int32 times int32"),
    ],
)
def test_what_cusparse_refuses_of_an_spmv(widths, element, words):
    call = {"entry": "spmv", "args": ([[1, 0], [0, 1]], [1, 2], [0, 0]), "gpu": "emulated"}
    outcome = tb.run(spmv("csr", widths, element), SparseGpuLibgen(enable_runtime_library=False), **call)
    assert (outcome.status, words in outcome.message) == ("crash", True), outcome


def test_what_cusparse_refuses_of_the_other_products():
    matrix = f"tensor<2x2xf32, {encoding('csr')}>"
    outcome = tb.run(matmul(*[matrix] * 3), "gpu-libgen", entry="f", args=[[[1, 0], [0, 1]]] * 3, gpu="emulated")
    assert "SpGEMM takes indices of int32, not int64" in outcome.message
    source = f"#CSR = {encoding(SQUARE_BLOCKS.replace('2', '3'))}\n{SDDMM}"
    outcome = tb.run(source, "gpu-libgen", entry="sddmm", args=[np.eye(3)] * 3, gpu="emulated")
    assert "SDDMM takes blocks whose size is one of" in outcome.message


def test_a_two_out_of_four_product(gpu):
    levels = "i : dense, j floordiv 4 : dense, j mod 4 : structured[2, 4]"
    dense, sparse = "tensor<16x16xf16>", f"tensor<16x16xf16, {encoding(levels)}>"
    source = matmul(dense, dense, dense).replace(f"(%a, %b : {dense}", f"(%s, %b : {sparse}")
    source = source.replace("%r =", f"%s = sparse_tensor.convert %a : {dense} to {sparse} %r =")
    a, b = np.tile(np.float16([1, 0, 2, 0]), (16, 4)), np.arange(256, dtype=np.float16).reshape(16, 16) % 7
    outcome = tb.run(source, SparseGpuLibgen(), entry="f", args=(a, b, b), gpu=gpu, expect=a @ b + b)
    outcome.assert_ok()
    assert "mgpuCuSparseLtSpMM" in outcome.gpu.calls
