import numpy as np
import pytest
import scipy.special
from interpret.snippets import (
    IS_RECENT,
    assert_as_compiled,
    assert_gives,
    assert_undefined,
    assert_unsupported,
    recent,
    values,
)

T, V = "tensor<?x?xf32>", "tensor<?xf32>"
TILING = "linalg" if IS_RECENT else "tensor"
MATMUL = f"%r = linalg.matmul ins(%a, %b : {T}, {T}) outs(%c : {T}) -> {T} // here\nreturn %r : {T}"
THREE_MATRICES = f"%a: {T}, %b: {T}, %c: {T}"


def numbers(*shape, dtype=np.float32):
    return np.random.default_rng(sum(shape)).integers(-9, 10, shape).astype(dtype)


def generic(maps, kinds):
    listed = ", ".join(f"affine_map<{one}>" for one in maps)
    return f"linalg.generic {{indexing_maps = [{listed}], iterator_types = {kinds}}}".replace("'", '"')


@pytest.mark.parametrize("inner", [0, 1, 5])
def test_matmul_adds_to_its_output(inner):
    a, b, c = numbers(3, inner), numbers(inner, 4), numbers(3, 4)
    assert_gives([a @ b + c], MATMUL, a, b, c, takes=THREE_MATRICES)


def test_a_reduction_rounds_after_each_step_in_the_order_of_the_loop():
    a = np.float32([[1e8, 1, -1e8, 1]])
    assert_gives([[[1]]], MATMUL, a, np.ones((4, 1), np.float32), np.zeros((1, 1), np.float32), takes=THREE_MATRICES)


def test_named_operations_are_the_jits():
    image, out = "tensor<1x7x7x2xi8>", "tensor<1x3x3x2xi32>"
    window = "{strides = dense<2> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}"
    body = f"""%e = tensor.empty() : {out}
      %init = linalg.fill ins(%i1 : i32) outs(%e : {out}) -> {out}
      %conv = linalg.conv_2d_nhwc_hwcf_q {window} ins(%x, %w, %i1, %i2 : {image}, tensor<2x2x2x2xi8>, i32, i32)
        outs(%init : {out}) -> {out}
      %size = tensor.empty() : tensor<3x2xi8>
      %pool = linalg.pooling_nhwc_max_unsigned {window} ins(%x, %size : {image}, tensor<3x2xi8>)
        outs(%init : {out}) -> {out}
      %turned = linalg.transpose ins(%conv : {out}) outs(%e : {out}) permutation = [0, 2, 1, 3]
      %mixed = linalg.map {{ arith.xori }} ins(%turned, %pool : {out}, {out}) outs(%e : {out})
      %start = arith.constant dense<3> : tensor<1x3xi32>
      %sums = linalg.reduce {{ arith.addi }} ins(%mixed : {out}) outs(%start : tensor<1x3xi32>) dimensions = [1, 3]
      %wide = linalg.broadcast ins(%sums : tensor<1x3xi32>) outs(%e : {out}) dimensions = [2, 3]
      %less = linalg.sub ins(%wide, %mixed : {out}, {out}) outs(%e : {out}) -> {out}
      return %less : {out}"""
    arguments = numbers(1, 7, 7, 2, dtype=np.int8), numbers(2, 2, 2, 2, dtype=np.int8)
    assert_as_compiled(body, *arguments, takes=f"%x: {image}, %w: tensor<2x2x2x2xi8>")


# A branch keeps the body from running on whole arrays.
CHOICES = {
    "whole-arrays": "%at = arith.select %is_new, %j, %where : index",
    "element-by-element": "%at = scf.if %is_new -> index { scf.yield %j : index } else { scf.yield %where : index }",
}


@pytest.mark.parametrize("choice", CHOICES)
def test_a_generic_with_two_outputs_and_an_index(choice):
    body = f"""%low = arith.constant dense<-99.0> : tensor<3xf32> %none = tensor.empty() : tensor<3xindex>
      %r:2 = {generic(["(i, j) -> (i, j)", "(i, j) -> (i)", "(i, j) -> (i)"], ["parallel", "reduction"])}
        ins(%a : {T}) outs(%low, %none : tensor<3xf32>, tensor<3xindex>) {{
        ^bb0(%x: f32, %best: f32, %where: index):
          %j = linalg.index 1 : index
          %is_new = arith.cmpf ogt, %x, %best : f32
          {CHOICES[choice]}
          %most = arith.maximumf %x, %best : f32
          linalg.yield %most, %at : f32, index
        }} -> (tensor<3xf32>, tensor<3xindex>)
      return %r#0, %r#1 : tensor<3xf32>, tensor<3xindex>"""
    a = numbers(3, 8)
    assert_gives([a.max(axis=1), a.argmax(axis=1)], body, a, takes=f"%a: {T}")


def test_an_output_that_overlaps_an_input_is_undefined():
    later = "memref<4xf32, strided<[1], offset: 1>>"
    body = f"""%later = memref.subview %m[1] [4] [1] : memref<5xf32> to {later}
      %earlier = memref.subview %m[0] [4] [1] : memref<5xf32> to memref<4xf32, strided<[1]>>
      {generic(["(i) -> (i)"] * 2, ["reduction"])} ins(%earlier : memref<4xf32, strided<[1]>>) outs(%later : {later}) {{
        ^bb0(%x: f32, %y: f32): %sum = arith.addf %x, %y : f32 linalg.yield %sum : f32 }}"""
    assert_undefined("invalid-operand", body.replace("\n", " "), numbers(5), takes="%m: memref<5xf32>")


def test_softmax():
    body = f"%r = linalg.softmax dimension(0) ins(%a : {T}) outs(%a : {T}) -> {T}\nreturn %r : {T}"
    a = numbers(3, 4) * 20
    np.testing.assert_allclose(values(body, a, takes=f"%a: {T}")[0], scipy.special.softmax(a, 0), 1e-5, 1e-30)


def test_pack_and_unpack():
    plain, tiled = "tensor<5x4xf32>", "tensor<2x2x2x3xf32>"
    layout = "outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [2, 3]"
    body = f"""%e = tensor.empty() : {tiled} %back = tensor.empty() : {plain}
      %p = {TILING}.pack %a padding_value(%f2 : f32) {layout} into %e : {plain} -> {tiled}
      %u = {TILING}.unpack %p {layout} into %back : {tiled} -> {plain}
      return %p, %u : {tiled}, {plain}"""
    a = numbers(5, 4)
    tiles = np.pad(a, ((0, 1), (0, 0)), constant_values=2).reshape(2, 3, 2, 2).transpose(2, 0, 3, 1)
    assert_gives([tiles, a], body, a, takes=f"%a: {plain}")


def gathering(index):
    return (
        f"%r = {generic([f'(i) -> ({index})', '(i) -> (i)'], ['parallel'])} ins(%a : {V}) outs(%a : {V}) {{ // here\n"
        f"^bb0(%x: f32, %y: f32): linalg.yield %x : f32 }} -> {V}\nreturn %r : {V}"
    )


def test_an_indexing_map_may_divide():
    a = numbers(5)
    assert_gives([a[np.arange(5) // 2]], gathering("i floordiv 2"), a, takes=f"%a: {V}")


@pytest.mark.parametrize("index", ["i mod 0", "i floordiv 0", "(i ceildiv 0) mod 2"])
def test_an_indexing_map_that_divides_by_zero_is_undefined(index):
    assert_undefined("division-by-zero", gathering(index), numbers(5), takes=f"%a: {V}")


def test_an_indexing_map_with_a_negative_divisor_is_not_guessed():
    assert_unsupported("is negative", gathering("i mod -1"), numbers(5), takes=f"%a: {V}")


def test_sizes_that_disagree_are_undefined():
    assert_undefined("size-mismatch", MATMUL, numbers(3, 2), numbers(5, 4), numbers(3, 4), takes=THREE_MATRICES)


@pytest.mark.parametrize(
    "kind, body",
    [
        ("out-of-bounds", f"%r = linalg.conv_1d ins(%a, %a : {V}, {V}) outs(%a : {V}) -> {V}"),
        (
            "uninitialised",
            f"%e = tensor.empty() : tensor<f32> %r = linalg.dot ins(%a, %a : {V}, {V}) outs(%e : tensor<f32>) "
            "-> tensor<f32>\nreturn %r : tensor<f32>",
        ),
        (
            "out-of-bounds",
            f"%r = {generic(['(i) -> (i)'], ['parallel'])} outs(%a : {V}) {{ ^bb0(%x: f32):\n"
            "%i = linalg.index 0 : index %next = arith.addi %i, %c1 : index\n"
            f"%v = tensor.extract %a[%next] : {V} // here\nlinalg.yield %v : f32 }} -> {V}",
        ),
        (
            "size-mismatch",
            "%e = tensor.empty(%c2) : tensor<?x2xf32>\n"
            f"%r = {TILING}.pack %a inner_dims_pos = [0] inner_tiles = [2] into %e : {V} -> tensor<?x2xf32>",
        ),
    ],
)
def test_undefined(kind, body):
    assert_undefined(kind, body, numbers(3), takes=f"%a: {V}")


@recent
def test_a_generic_without_operands_has_no_sizes_for_its_loops():
    body = """
      "linalg.generic"() <{indexing_maps = [], iterator_types = [], operandSegmentSizes = array<i32: 0, 0>}> ({
        linalg.yield
      }) : () -> ()"""
    assert_unsupported("do not follow from its operands", body)
