"""A run that cannot end within its limit is given up early, and no other is."""

import pytest

import testbench as tb
from testbench.interpret.faults import Exhausted
from testbench.interpret.machine import Machine, Settings
from testbench.interpret.program import Program
from testbench.model.case import make_case
from testbench.running.runner import reprinted

LIMIT = 6000


def steps_taken(body):
    """The steps of a strict run, and whether it ended."""
    program = Program(reprinted(make_case(f"func.func @f() {{ {body} return }}", None, {}), generic=True))
    machine = Machine(program, Settings(is_strict=True, most_steps=LIMIT))
    try:
        machine.run(program.functions["f"], [])
    except Exhausted:
        return machine.steps, False
    return machine.steps, True


def nest(trips, inner="affine.for %j = 0 to 300 {}"):
    return f"affine.for %i = 0 to {trips} {{ {inner} }}"


@pytest.mark.parametrize("body", [nest(40), "func.call @f() : () -> ()"], ids=["even trips", "recursion"])
def test_it_is_given_up_long_before_the_limit(body):
    steps, has_ended = steps_taken(body)
    assert not has_ended
    assert steps < LIMIT / 4


@pytest.mark.parametrize(
    "body",
    [
        nest(15),
        nest(40, "affine.if affine_set<(i) : (3 - i >= 0)>(%i) { affine.for %j = 0 to 300 {} }"),
        nest(40, "affine.for %j = 0 to affine_map<(i) -> (300 - 20 * i)>(%i) {}"),
    ],
    ids=["just inside", "only the first trips are long", "ever shorter trips"],
)
def test_a_run_that_fits_is_not(body):
    assert steps_taken(body)[1]


def test_recursion_that_ends_is_followed_to_its_end():
    source = """
    func.func @f(%n: i32) -> i32 {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %is_last = arith.cmpi eq, %n, %zero : i32
      cf.cond_br %is_last, ^end(%zero : i32), ^again
    ^again:
      %less = arith.subi %n, %one : i32
      %rest = func.call @f(%less) : (i32) -> i32
      %sum = arith.addi %rest, %n : i32
      cf.br ^end(%sum : i32)
    ^end(%total: i32):
      return %total : i32
    }"""
    assert tb.run(source, None, entry="f", args=[100], interpret=True).values[0] == sum(range(101))


def test_an_empty_view_with_huge_sizes_is_too_large_to_compare():
    source = """
    func.func @f(%m: memref<f32>) -> memref<0x?xf32, strided<[1, 1]>> {
      %huge = arith.constant 9223372036854775807 : index
      %view = memref.reinterpret_cast %m to offset: [0], sizes: [0, %huge], strides: [1, 1]
        : memref<f32> to memref<0x?xf32, strided<[1, 1]>>
      return %view : memref<0x?xf32, strided<[1, 1]>>
    }"""
    (function,) = tb.validate(source, "cse").functions
    assert (function.verdict, "too large" in function.message) == ("unsupported", True)
