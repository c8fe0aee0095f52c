"""The dialects `func`, `cf`, `scf` and `affine`."""

import numpy as np
import pytest
from interpret.snippets import (
    assert_as_compiled,
    assert_gives,
    assert_questionable,
    assert_undefined,
    assert_unsupported,
    functions,
    recent,
    run,
)

from testbench.interpret.faults import Exhausted

UNSET = "%cell = memref.alloca() : memref<i1> %unset = memref.load %cell[] : memref<i1>\n"


def test_recursion_through_an_indirect_call():
    factorial = """func.func @factorial(%n: i32) -> i32 {
        %one = arith.constant 1 : i32
        %is_last = arith.cmpi sle, %n, %one : i32
        cf.cond_br %is_last, ^done(%one : i32), ^more
      ^more:
        %less = arith.subi %n, %one : i32
        %self = func.constant @factorial : (i32) -> i32
        %rest = func.call_indirect %self(%less) : (i32) -> i32
        %product = arith.muli %n, %rest : i32
        cf.br ^done(%product : i32)
      ^done(%r: i32):
        return %r : i32
      }"""
    assert_gives(
        [720], "%r = call @factorial(%n) : (i32) -> i32\nreturn %r : i32", 6, takes="%n: i32", before=factorial
    )


@pytest.mark.parametrize("flag, expected", [(-5, [1, 4]), (7, [2, 3]), (0, [0, 4])])
def test_switches(flag, expected):
    body = """%i = arith.index_cast %flag : i32 to index
      %s = scf.index_switch %i -> index case 7 { scf.yield %c3 : index } default { scf.yield %c4 : index }
      cf.switch %flag : i32, [default: ^end(%i0 : i32), -5: ^end(%i1 : i32), 7: ^end(%i2 : i32)]
      ^end(%r: i32):
      return %r, %s : i32, index"""
    assert_gives(expected, body, flag, takes="%flag: i32")


def test_a_failed_assertion_is_a_crash_with_its_message():
    outcome = run('cf.assert %yes, "first"\ncf.assert %no, "second"')
    assert outcome.status == "crash" and "second" in outcome.message


def test_scf_loops():
    body = """%sum = scf.for %i = %minus1 to %c9 step %c3 iter_args(%s = %c0) -> index {
        %next = arith.addi %s, %i : index
        scf.yield %next : index }
      %none = scf.for %i = %c5 to %c2 step %c1 iter_args(%s = %c7) -> index { scf.yield %i : index }
      %power = scf.while (%p = %c1) : (index) -> index {
        %small = arith.cmpi slt, %p, %c9 : index
        scf.condition(%small) %p : index
      } do { ^bb0(%p: index):
        %next = arith.muli %p, %c3 : index
        scf.yield %next : index }
      %total = scf.parallel (%i, %j) = (%c1, %c0) to (%c4, %c5) step (%c1, %c2) init(%c1) -> index {
        %part = arith.muli %i, %j : index
        scf.reduce(%part : index) { ^bb0(%a: index, %b: index):
          %c = arith.addi %a, %b : index
          scf.reduce.return %c : index } }
      return %sum, %none, %power, %total : index, index, index, index"""
    assert_gives([sum(range(-1, 9, 3)), 7, 9, 1 + sum(i * j for i in range(1, 4) for j in range(0, 5, 2))], body)


def test_forall_inserts_into_its_shared_output():
    body = """%r = scf.forall (%i) = (0) to (4) step (2) shared_outs(%out = %a) -> tensor<5xf32> {
        %part = tensor.extract_slice %a[%i] [2] [1] : tensor<5xf32> to tensor<2xf32>
        %negated = arith.negf %part : tensor<2xf32>
        scf.forall.in_parallel {
          tensor.parallel_insert_slice %negated into %out[%i] [2] [1] : tensor<2xf32> into tensor<5xf32> } }
      return %r : tensor<5xf32>"""
    assert_gives([[-1, -2, -3, -4, 5]], body, np.float32([1, 2, 3, 4, 5]), takes="%a: tensor<5xf32>")


def test_affine_operations_are_the_jits():
    body = """%down = affine.apply affine_map<(d)[s] -> (d floordiv 4 + (d mod s) * 100)>(%n)[%c3]
      %up = affine.max affine_map<(d) -> (d ceildiv 2, d)>(%n)
      %m = memref.alloca() : memref<8xindex>
      affine.for %i = 0 to 8 { affine.store %i, %m[7 - %i] : memref<8xindex> }
      %sum = affine.for %i = max affine_map<()[s] -> (s, 1)>()[%n] to min affine_map<()[s] -> (s, 8)>()[%c9] step 2
          iter_args(%s = %c0) -> index {
        %v = affine.if affine_set<(d) : (d - 2 >= 0, (d + 1) mod 4 == 0)>(%i) -> index {
          %loaded = affine.load %m[%i - 1] : memref<8xindex>
          affine.yield %loaded : index
        } else { affine.yield %c9 : index }
        %next = arith.addi %s, %v : index
        affine.yield %next : index }
      %total, %product = affine.parallel (%i, %j) = (1, 0) to (4, 3) step (2, 1) reduce ("addi", "muli") -> (i32, i32) {
        %k = affine.apply affine_map<(i, j) -> (j - i * 3)>(%i, %j)
        %v = arith.index_cast %k : index to i32
        affine.yield %v, %v : i32, i32 }
      return %down, %up, %sum, %total, %product : index, index, index, i32, i32"""
    assert_as_compiled(body, -7, takes="%n: index")


def test_affine_vectors_and_delinearization():
    body = """%v = affine.vector_load %m[1, 1] : memref<2x3xi32>, vector<2xi32>
      affine.vector_store %v, %m[0, 0] : memref<2x3xi32>, vector<2xi32>
      %r:3 = affine.delinearize_index %n into (%c2, %c3, %c4) : index, index, index
      return %r#0, %r#1, %r#2 : index, index, index"""
    matrix = np.arange(6, dtype=np.int32).reshape(2, 3)
    assert_gives(np.unravel_index(19, (2, 3, 4)), body, matrix, 19, takes="%m: memref<2x3xi32>, %n: index")
    assert matrix.tolist() == [[4, 5, 2], [3, 4, 5]]


def test_an_affine_vector_with_more_dimensions_than_its_memref_has_no_meaning():
    body = "%m = memref.alloca() : memref<i32> %v = affine.vector_load %m[] : memref<i32>, vector<1xi32>"
    assert_unsupported("more dimensions", body)


@recent
def test_linearization():
    body = "%r = affine.linearize_index {} [%c1, %c5] by (2, 3) : index\nreturn %r : index"
    assert_gives([8], body.format(""))
    assert_undefined("poison", body.format("disjoint"))


@pytest.mark.parametrize(
    "kind, body",
    [
        ("invalid-operand", "%s = arith.subi %c1, %c1 : index\nscf.for %i = %c0 to %c2 step %s { }"),
        ("uninitialised", UNSET + "scf.if %unset { }"),
        ("uninitialised", UNSET + "cf.cond_br %unset, ^next, ^next // here\n^next:"),
        ("uninitialised", UNSET + "%n = arith.index_cast %unset : i1 to index\nscf.for %i = %c0 to %n step %c1 { }"),
        ("poison", "%r = affine.apply affine_map<()[s] -> (7 mod s)>()[%c0]\nvector.print %r : index // here"),
        (
            "out-of-bounds",
            "%m = memref.alloca() : memref<4xf32> affine.for %i = 0 to 4 {\n"
            "affine.store %f0, %m[%i + 1] : memref<4xf32> // here\n}",
        ),
        (
            "out-of-bounds",
            "%m = memref.alloca() : memref<2x3xf32>\n%v = affine.vector_load %m[0, 2] : memref<2x3xf32>, vector<2xf32>",
        ),
        pytest.param("unreachable", "ub.unreachable // here\n^next:", marks=recent),
    ],
)
def test_undefined(kind, body):
    assert_undefined(kind, body)


def test_a_counter_that_overflows_is_questionable():
    bounds = "%from = arith.constant 0 : i8 %to = arith.constant 127 : i8 %by = arith.constant 100 : i8\n"
    assert_questionable("overflow", bounds + "scf.for %i = %from to %to step %by : i8 { }")


def test_a_function_that_is_only_declared_is_unsupported():
    assert_unsupported("@elsewhere", "call @elsewhere() : () -> ()", before="func.func private @elsewhere()")


def test_a_cast_without_a_meaning_is_unsupported_only_if_it_is_used():
    cast = "%r = builtin.unrealized_conversion_cast %i1 : i32 to f64\n"
    assert_gives([1], cast + "return %i1 : i32")
    assert_unsupported("unrealized_conversion_cast", cast + "scf.if %yes { vector.print %r : f64 }")


@pytest.mark.parametrize("body", ["cf.br ^again\n^again: cf.br ^again", "call @f() : () -> ()\nreturn"])
def test_an_endless_program_is_stopped(body):
    with pytest.raises(Exhausted):
        functions(f"func.func @f() {{ {body} }}", most_steps=1000)("f")
