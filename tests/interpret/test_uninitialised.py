"""Uninitialised bits, which spoil only the bits that are computed from them."""

import itertools
import operator

import numpy as np
import pytest
from interpret.snippets import assert_gives, assert_undefined, functions

from testbench.interpret.data import Data, Marks

WIDTH = 3
NUMBERS = range(-4, 4)
DEFINITIONS = {
    **{"andi": operator.and_, "ori": operator.or_, "xori": operator.xor},
    **{"addi": operator.add, "subi": operator.sub, "muli": operator.mul, "maxsi": max},
    **{"shli": operator.lshift, "shrsi": operator.rshift, "shrui": lambda a, b: a % 2**WIDTH >> b},
}


def possible(number, mask):
    return [other for other in NUMBERS if (other ^ number) & ~mask == 0]


@pytest.mark.parametrize("name", DEFINITIONS)
def test_a_bit_that_can_vary_is_uninitialised(name):
    t = f"tensor<?xi{WIDTH}>"
    call = functions(f"func.func @f(%a: {t}, %b: {t}) -> {t} {{ %r = arith.{name} %a, %b : {t}\n return %r : {t} }}")
    rights = itertools.product(range(WIDTH), [0]) if name.startswith("sh") else itertools.product(NUMBERS, repeat=2)
    cases = [(*left, *right) for right in rights for left in itertools.product(NUMBERS, repeat=2)]
    left, left_mask, right, right_mask = np.int64(cases).T
    (result,) = call("f", Data(left, Marks(uninitialised=left_mask)), Data(right, Marks(uninitialised=right_mask)))
    for case, number, mask in zip(cases, result.array, result.uninitialised_bits, strict=True):
        varying = 0
        for pair in itertools.product(possible(*case[:2]), possible(*case[2:])):
            varying |= (DEFINITIONS[name](*pair) ^ number) % 2**WIDTH
        assert varying & ~mask == 0, case
        if name not in ("addi", "subi", "muli", "maxsi"):
            assert varying == mask % 2**WIDTH, case


def half_set(width):
    """It stores %x in the low half of a fresh integer, as the emulation of narrow types does, and loads %whole."""
    half, whole = f"i{width // 2}", f"i{width}"
    return f"""%m = memref.alloca() : memref<{whole}>
      %high = arith.constant {-(2 ** (width // 2))} : {whole}
      %x = arith.trunci %y : i64 to {half}
      %low = arith.extui %x : {half} to {whole}
      %old = memref.atomic_rmw andi %high, %m[] : ({whole}, memref<{whole}>) -> {whole}
      %cleared = memref.atomic_rmw ori %low, %m[] : ({whole}, memref<{whole}>) -> {whole}
      %whole = memref.load %m[] : memref<{whole}>
    """


@pytest.mark.parametrize("width", [8, 64, 100])
def test_a_masked_update_defines_only_its_own_bits(width):
    def read(bits):
        cut = f"%cut = arith.trunci %whole : i{width} to i{bits}"
        return f"{half_set(width)}{cut} %r = arith.extui %cut : i{bits} to i64\nreturn %r : i64"

    assert_gives([5], read(width // 2), 5, takes="%y: i64")
    assert_undefined("uninitialised", read(width // 2 + 1), 5, takes="%y: i64")


def test_bits_stay_defined_through_casts_to_vectors_and_floats():
    body = f"""{half_set(32)}%f = arith.bitcast %whole : i32 to f32
      %one = vector.broadcast %f : f32 to vector<1xf32>
      %two = vector.bitcast %one : vector<1xf32> to vector<2xi16>
      %r = vector.extract %two[LANE] : i16 from vector<2xi16>
      return %r : i16"""
    assert_gives([77], body.replace("LANE", "0"), 77, takes="%y: i64")
    assert_undefined("uninitialised", body.replace("LANE", "1"), 77, takes="%y: i64")


def test_a_view_of_bytes_keeps_those_that_were_set():
    body = """%bytes = memref.alloca() : memref<4xi8>
      %seven = arith.constant 7 : i8
      memref.store %seven, %bytes[%c0] : memref<4xi8>
      %words = memref.view %bytes[%c0][] : memref<4xi8> to memref<1xi32>
      %word = memref.load %words[%c0] : memref<1xi32>
      %r = arith.trunci %word : i32 to TYPE
      return %r : TYPE"""
    assert_gives([7], body.replace("TYPE", "i8"))
    assert_undefined("uninitialised", body.replace("TYPE", "i16"))


def test_a_mask_clears_uninitialised_bits_and_not_poison():
    ending = "%r = arith.andi %v, %i0 : i32\nreturn %r : i32"
    assert_gives([0], f"%t = tensor.empty() : tensor<i32> %v = tensor.extract %t[] : tensor<i32>\n{ending}")
    assert_undefined("poison", f"%v = ub.poison : i32\n{ending}")
