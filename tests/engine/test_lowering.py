"""`LowerToLLVM` on each dialect that it promises, against NumPy."""

import numpy as np
import pytest
import scipy.special

import testbench as tb

X = np.linspace(0.1, 0.9, 16, dtype=np.float32).reshape(4, 4)
T, M, V = "tensor<4x4xf32>", "memref<4x4xf32>", "vector<4x4xf32>"
READ = f"%v = vector.transfer_read %x[%c0, %c0], %zero : {T}, {V}\n"
WRITE = f"\n%r = vector.transfer_write %w, %e[%c0, %c0] : {V}, {T}"
MAPS = ", ".join(f"affine_map<(i, j, k) -> ({axes})>" for axes in ("i, k", "k, j", "i, j"))


def elementwise(body):
    return f"""%r = linalg.generic {{indexing_maps = [affine_map<(i, j) -> (i, j)>],
        iterator_types = ["parallel", "parallel"]}} outs(%x : {T}) {{
      ^bb0(%a: f32):
        {body}
        linalg.yield %b : f32
      }} -> {T}"""


PROGRAMS = {
    "matmul": (f"%r = linalg.matmul ins(%x, %x : {T}, {T}) outs(%x : {T}) -> {T}", X @ X + X),
    "tensor arithmetic": (f"%r = arith.addf %x, %x : {T}", X + X),
    "pad": (
        f"""%s = tensor.extract_slice %x[1, 0] [3, 2] [1, 2] : {T} to tensor<3x2xf32>
        %r = tensor.pad %s low[1, 0] high[0, 2] {{
        ^bb0(%i: index, %j: index):
          tensor.yield %zero : f32
        }} : tensor<3x2xf32> to {T}""",
        np.pad(X[1:, ::2], ((1, 0), (0, 2))),
    ),
    "forall": (
        f"""%r = scf.forall (%i) in (4) shared_outs(%o = %e) -> {T} {{
          %row = tensor.extract_slice %x[%i, 0] [1, 4] [1, 1] : {T} to tensor<4xf32>
          scf.forall.in_parallel {{
            tensor.parallel_insert_slice %row into %o[0, %i] [4, 1] [1, 1] : tensor<4xf32> into {T}
          }}
        }}""",
        X.T,
    ),
    "contract": (
        f"""{READ}%w = vector.contract {{indexing_maps = [{MAPS}],
          iterator_types = ["parallel", "parallel", "reduction"]}} %v, %v, %v : {V}, {V} into {V}{WRITE}""",
        X @ X + X,
    ),
    "multi_reduction": (
        f"""{READ}%acc = arith.constant dense<0.0> : vector<4xf32>
        %s = vector.multi_reduction <add>, %v, %acc [1] : {V} to vector<4xf32>
        %w = vector.broadcast %s : vector<4xf32> to {V}{WRITE}""",
        np.tile(X.sum(axis=1), (4, 1)),
    ),
    "transposed read": (
        f"%w = vector.transfer_read %x[%c0, %c0], %zero {{permutation_map = affine_map<(i, j) -> (j, i)>}} : {T}, {V}"
        + WRITE,
        X.T,
    ),
    "vector math": (f"{READ}%w = math.erf %v : {V}{WRITE}", scipy.special.erf(X)),
    "tan": (elementwise("%b = math.tan %a : f32"), np.tan(X)),
    "atanh": (elementwise("%b = math.atanh %a : f32"), np.arctanh(X)),
    "rsqrt": (elementwise("%b = math.rsqrt %a : f32"), X**-0.5),
    "integer powers": (
        elementwise(
            """%two = arith.constant 2 : i32
            %n = arith.fptosi %a : f32 to i32
            %m = arith.addi %n, %two : i32
            %p = math.ipowi %m, %m : i32
            %q = arith.ceildivsi %p, %m : i32
            %b = math.fpowi %a, %q : f32, i32"""
        ),
        X**2,
    ),
    "complex": (
        elementwise(
            """%z = complex.create %a, %a : complex<f32>
            %w = complex.exp %z : complex<f32>
            %p = complex.pow %w, %z : complex<f32>
            %b = complex.abs %p : complex<f32>"""
        ),
        np.abs(np.exp(X + 1j * X) ** (X + 1j * X)),
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_tensor_programs(name):
    body, expected = PROGRAMS[name]
    source = f"""func.func @f(%x: {T}) -> {T} {{
      %c0 = arith.constant 0 : index
      %zero = arith.constant 0.0 : f32
      %e = tensor.empty() : {T}
      {body}
      return %r : {T}
    }}"""
    tb.run(source, "end-to-end", entry="f", args=(X,)).assert_close(expected)


def test_affine_loops_with_vector_accesses():
    source = f"""func.func @f(%m: {M}) {{
      affine.parallel (%i) = (0) to (4) {{
        %row = affine.vector_load %m[%i, 0] : {M}, vector<4xf32>
        %square = arith.mulf %row, %row : vector<4xf32>
        affine.vector_store %square, %m[%i, 0] : {M}, vector<4xf32>
      }}
      return
    }}"""
    tb.run(source, "lower-to-llvm", entry="f", args=(X.copy(),)).assert_close(X * X)


def test_a_softmax_is_decomposed_or_named():
    source = f"""func.func @f(%x: {T}) -> {T} {{
      %r = linalg.softmax dimension(1) ins(%x : {T}) outs(%x : {T}) -> {T}
      return %r : {T}
    }}"""
    with pytest.raises(tb.UsageError, match=r"not lowered to LLVM.* left linalg\.softmax"):
        tb.run(source, "end-to-end", entry="f", args=(X,))


NARROW_TABLE = """memref.global "private" constant @table : memref<4xTYPE> = dense<[1, 2, 3, 1]>
func.func @main(%i: index) -> i32 {
  %table = memref.get_global @table : memref<4xTYPE>
  %element = memref.load %table[%i] : memref<4xTYPE>
  %wide = arith.extui %element : TYPE to i32
  return %wide : i32
}"""


@pytest.mark.parametrize("type_", ["i3", "i4"])
def test_a_global_of_narrow_integers_is_read_as_it_was_written(type_):
    with tb.jit(NARROW_TABLE.replace("TYPE", type_), "lower-to-llvm") as module:
        assert [module.main(i) for i in range(4)] == [1, 2, 3, 1]


@pytest.mark.slow
def test_a_program_that_packs_i4_gives_no_wrong_value(opt_program, toolchain):
    def status(type_):
        source = NARROW_TABLE.replace("TYPE", type_)
        return tb.run(source, "lower-to-llvm", entry="main", args=(1,), expect=2, toolchain=opt_program).status

    assert (status("i4"), status("i8")) == ("unsupported" if toolchain.has_i1_defect else "ok", "ok")
