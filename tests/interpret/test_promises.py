"""What a program promises about its memory, and what a pass may assume of an operation."""

import numpy as np
import pytest
from interpret.snippets import assert_gives, assert_questionable, functions, program, recent, values

import testbench as tb
from testbench.interpret.data import index
from testbench.interpret.faults import Endless, Exhausted

M, T = "memref<8xi32>", "tensor<8xi32>"
TAKES = f"%m: {M}, %n: index, %d: i32"


def verdict(source, result=None, pipeline=None):
    options = {"against": program(result, TAKES)} if result else {"pipeline": pipeline}
    return tb.validate(program(source, TAKES), trials=24, **options).functions[0].verdict


def loading(start="", at="%c4", stated=None, name="%m"):
    alignment = f"{{alignment = {stated}}}" if stated else ""
    return f"{start} %x = memref.load {name}[{at}] {alignment} : {M}\nreturn %x : i32"


def allocated(alignment):
    return f"%h = memref.alloca() {{alignment = {alignment}}} : {M} memref.copy %m, %h : {M} to {M}"


ASSUMED = f"%a = memref.assume_alignment %m, 16 : {M}"
ALIGNMENTS = {
    "an element's own": (loading(), loading(stated=4), "agrees"),
    "invented": (loading(), loading(stated=16), "differs"),
    "invented as an assumption": (loading(), loading(ASSUMED, name="%a"), "differs"),
    "kept": (loading(stated=16), loading(stated=8), "agrees"),
    "assumed": (loading(ASSUMED, name="%a"), loading(stated=16), "agrees"),
    "more than assumed": (loading(ASSUMED, "%c0", name="%a"), loading("", "%c0", 32), "differs"),
    "at another offset": (loading(ASSUMED, "%c2", name="%a"), loading("", "%c2", 16), "differs"),
    "allocated": (loading(), loading(allocated(16), stated=16, name="%h"), "agrees"),
    "no longer allocated": (
        loading(allocated(16), stated=16, name="%h"),
        loading(allocated(4), stated=16, name="%h"),
        "differs",
    ),
    "false in the source": (loading(at="%c1", stated=16), loading(), "undefined"),
}


@recent
@pytest.mark.parametrize("name", ALIGNMENTS)
def test_a_result_states_only_an_alignment_that_follows_from_the_source(name):
    source, result, expected = ALIGNMENTS[name]
    assert verdict(source, result) == expected


CLONE = f"%h = memref.alloc() : {M} %copy = bufferization.clone %h : {M} to {M}\n"


@pytest.mark.parametrize("written", ["%h", "%copy"])
def test_neither_side_of_a_clone_may_be_written(written):
    assert_questionable("input-written", f"{CLONE} memref.store %i1, {written}[%c0] : {M}")


def test_a_clone_may_be_written_as_deallocation_leaves_it():
    write = f"memref.store %i1, %copy[%c0] : {M}"
    values(f"{CLONE} memref.dealloc %h : {M} {write}", strict=True)
    before = f"func.func private @make() -> {M} {{ {CLONE} return %copy : {M} }}"
    values(f"%copy = func.call @make() : () -> {M} {write}", before=before, strict=True)


@recent
@pytest.mark.parametrize(
    ("flags", "tensor", "expected"),
    [("writable", "%u", "agrees"), ("", "%u", "differs"), ("writable", "%t", "differs")],
)
def test_a_buffer_may_change_only_if_it_is_writable_and_its_tensor_is_a_destination(flags, tensor, expected):
    insert = f"%u = tensor.insert %d into %t[%c0] : {T}" * (tensor == "%u")
    start = f"%t = bufferization.to_tensor %m restrict {flags} : {M} to {T} {insert}"
    start += f" %x = tensor.extract {tensor}[%c1] : {T}"
    assert verdict(f"{start}\nreturn %x : i32", f"{start} memref.store %d, %m[%c0] : {M}\nreturn %x : i32") == expected


def test_a_view_of_a_shifted_view_has_no_offset_and_the_same_bytes():
    body = """%bytes = memref.alloca() : memref<32xi8>
      %tail = memref.view %bytes[%c8][] : memref<32xi8> to memref<16xi8>
      %one = memref.view %tail[%c4][] : memref<16xi8> to memref<2xi32>
      %other = memref.view %bytes[%c8][] : memref<32xi8> to memref<2xi32>
      memref.store %i2, %one[%c0] : memref<2xi32>
      %x = memref.load %other[%c1] : memref<2xi32>
      %all:4 = memref.extract_strided_metadata %one : memref<2xi32> -> memref<i32>, index, index, index
      %y = memref.load %all#0[] : memref<i32>
      return %x, %y, %all#1 : i32, i32, index"""
    assert_gives([2, 2, 0], body, strict=True)


BAD_ELEMENT = f"%t = arith.constant dense<1> : {T} %e = tensor.extract %t[%c9] : {T}"
HOISTED = {
    "a sum of a bad element": (f"{BAD_ELEMENT} %q = arith.addi %e, %d : i32", "agrees"),
    "a division by a constant": (f"{BAD_ELEMENT} %q = arith.divsi %e, %i2 : i32", "agrees"),
    "a branch on a bad element": (
        f"{BAD_ELEMENT} %p = arith.trunci %e : i32 to i1 "
        "%q = scf.if %p -> i32 { scf.yield %i1 : i32 } else { scf.yield %i2 : i32 }",
        "agrees",
    ),
    "a division": ("%q = arith.divui %i1, %d : i32", "differs"),
    "a remainder": ("%q = arith.remsi %i1, %d : i32", "differs"),
    "a division in a branch": (
        "%q = scf.if %yes -> i32 { %z = arith.divui %i1, %d : i32 scf.yield %z : i32 } else { scf.yield %d : i32 }",
        "differs",
    ),
    "a load": (f"%q = memref.load %m[%c9] : {M}", "differs"),
}


@pytest.mark.parametrize("name", HOISTED)
def test_only_what_may_be_speculated_may_be_hoisted(name):
    hoisted, expected = HOISTED[name]
    use = f"memref.store %q, %m[%c0] : {M}"
    assert verdict(f"scf.if %no {{ {hoisted} {use} }}", f"{hoisted} scf.if %no {{ {use} }}") == expected


@recent
@pytest.mark.parametrize(("digits", "expected"), [("%minus1, %c3", "agrees"), ("%c0, %minus1", "differs")])
def test_only_the_first_index_of_a_disjoint_linearization_may_be_negative(digits, expected):
    result = f"%r = affine.linearize_index disjoint [{digits}] by (2, 4) : index\nreturn %r : index"
    assert verdict("return %minus1 : index", result) == expected


def toggling(form, effect=""):
    step = f"%next = arith.xori %x, %c1 : index %more = arith.cmpi ne, %next, %c7 : index {effect}"
    if form == "cf":
        return f"cf.br ^again(%n : index) ^again(%x: index): {step} cf.cond_br %more, ^again(%next : index), ^end ^end:"
    return f"""%r = scf.while (%x = %n) : (index) -> index {{ {step} scf.condition(%more) %next : index }}
      do {{ ^bb0(%y: index): scf.yield %y : index }}"""


@pytest.mark.parametrize("form", ["cf", "scf"])
def test_a_loop_that_repeats_a_state_is_endless_unless_it_writes(form):
    def call(body):
        functions(program(body, "%n: index"), most_steps=2000)("main", index(0))

    with pytest.raises(Endless):
        call(toggling(form))
    counting = toggling(form).replace("xori", "subi")
    writing = f"%h = memref.alloca() : {M} " + toggling(form, f"memref.store %i1, %h[%c0] : {M}")
    for body in (counting, writing):
        with pytest.raises(Exhausted) as limit:
            call(body)
        assert not isinstance(limit.value, Endless)


def test_bufferization_may_put_an_input_that_is_never_read_in_the_output():
    square = "tensor<2x2xi32>"
    body = f"""%e = tensor.empty() : {square}
      %r = linalg.generic {{indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>],
          iterator_types = ["parallel", "parallel"]}} ins(%e : {square}) outs(%e : {square}) {{
        ^bb0(%x: i32, %y: i32): linalg.yield %d : i32 }} -> {square}
      return %r : {square}"""
    assert verdict(body, pipeline="one-shot-bufferize") == "agrees"


def test_an_output_may_be_an_input_only_element_for_element():
    square = "memref<2x2xi32>"
    add = f"linalg.add ins(%m, %m : {square}, {square}) outs(%m : {square})"
    values(add, np.ones((2, 2), np.int32), takes=f"%m: {square}")
    for body in (
        add.replace("add", "matmul"),
        f"linalg.transpose ins(%m : {square}) outs(%m : {square}) permutation = [1, 0]",
    ):
        assert tb.validate(program(body, f"%m: {square}"), "cse").functions[0].verdict == "undefined"
