"""Races between parallel iterations are found from their accesses."""

import numpy as np
import pytest
from interpret.snippets import assert_undefined, assert_unsupported, program, run, values

import testbench as tb

M, T, ONE = "memref<8xi32>", "tensor<4xi32>", "tensor<1xi32>"
PAIR = "memref<2xi32, strided<[1], offset: ?>>"
LOOPS = {
    "scf.parallel": "scf.parallel (%i) = (%c0) to (%c3) step (%c1)",
    "scf.forall": "scf.forall (%i) in (3)",
    "affine.parallel": "affine.parallel (%i) = (0) to (3)",
}
BEFORE = f"""memref.global "private" constant @table : {M} = dense<1>
func.func private @put(%m: {M}, %at: index, %x: i32) {{ memref.store %x, %m[%at] : {M} return }}"""
PLACES = "%next = arith.addi %i, %c1 : index %even = arith.muli %i, %c2 : index"


def load(at):
    return f"%x = memref.load %m[{at}] : {M}"


def store(at, to="%m"):
    return f"memref.store %i1, {to}[{at}] : {M}"


def atomic(at):
    return f"%old = memref.atomic_rmw addi %i1, %m[{at}] : (i32, {M}) -> i32"


def pair(at, use):
    return f"%pair = memref.subview %m[{at}] [2] [1] : {M} to {PAIR} {use}"


def inner(body):
    return f"scf.forall (%j) in (2) {{ %both = arith.addi %even, %j : index {body} }}"


FILL = f"linalg.fill ins(%i1 : i32) outs(%pair : {PAIR})"
COPY = f"%last = memref.subview %m[%c6] [2] [1] : {M} to {PAIR} memref.copy %last, %pair : {PAIR} to {PAIR}"
VECTOR = f"%v = vector.broadcast %i1 : i32 to vector<2xi32> vector.store %v, %m[AT] : {M}, vector<2xi32>"
CALL = f"func.call @put(%m, AT, %i1) : ({M}, index, i32) -> ()"
BYTES = f"%bytes = memref.alloca() : memref<64xi8> %view = memref.view %bytes[%c4][] : memref<64xi8> to {M}"
SHIFTED = f"%by = arith.muli AT, %c4 : index %again = memref.view %bytes[%by][] : memref<64xi8> to {M}"

# Each has a body that races, and one like it that does not.
BODIES = {
    "two writes": (store("%c0"), store("%i")),
    "a read of what was written": (f"{load('%i')} {store('%next')}", f"{load('%i')} {store('%i')}"),
    "a write of what was read": (f"{load('%next')} {store('%i')}", f"{load('%c7')} {store('%i')}"),
    "a write in the last of the readers": (f"{load('%c2')} {store('%i')}", f"{load('%c3')} {store('%i')}"),
    "a plain read beside atomics": (f"{atomic('%c0')} {load('%c0')}", f"{atomic('%c0')} {load('%c1')}"),
    "a call": (CALL.replace("AT", "%c0"), CALL.replace("AT", "%i")),
    "vectors": (VECTOR.replace("AT", "%i"), VECTOR.replace("AT", "%even")),
    "linalg": (pair("%i", FILL), pair("%even", FILL)),
    "a copy": (pair("%i", COPY), pair("%even", COPY)),
    "the outer of two loops": (inner(store("%j")), inner(store("%both"))),
    "the inner of two loops": (inner(store("%i")), f"{store('%even')} {inner(load('%even'))} {store('%even')}"),
    "scratch memory": (store("%c0", "%view"), f"%own = memref.alloca() : {M} {store('%c0', '%own')}"),
    "views of bytes": (
        f"{SHIFTED.replace('AT', '%i')} {store('%c0', '%again')} {store('%i', '%view')}",
        f"{SHIFTED.replace('AT', '%next')} {store('%c0', '%again')} {store('%i', '%view')}",
    ),
    "a global": (store("%c0"), f"%g = memref.get_global @table : {M} %x = memref.load %g[%c0] : {M}"),
}


def kinds(loop, body):
    outcome = run(f"{BYTES} {loop} {{ {PLACES} {body} }}", np.zeros(8, np.int32), takes=f"%m: {M}", before=BEFORE)
    assert outcome.status in ("ok", "undefined"), str(outcome)
    return [finding.kind for finding in outcome.findings]


@pytest.mark.parametrize("name", BODIES)
def test_each_kind_of_access_is_checked(name):
    assert [kinds(LOOPS["scf.parallel"], body) for body in BODIES[name]] == [["data-race"], []]


@pytest.mark.parametrize("name", LOOPS)
def test_each_parallel_loop_is_checked(name):
    assert [kinds(LOOPS[name], body) for body in BODIES["two writes"]] == [["data-race"], []]


def test_one_loop_does_not_race_with_the_next():
    loop = LOOPS["scf.forall"]
    assert not kinds(f"{loop} {{ {store('%i')} }} {loop}", store("%next"))


def test_arguments_that_overlap_can_race():
    body = f"""{LOOPS["scf.parallel"]} {{ {load("%i")}  // here
      memref.store %x, %other[%i] : {M} }}"""
    memory, takes = np.zeros(16, np.int32), f"%m: {M}, %other: {M}"
    assert_undefined("data-race", body, memory[:8], memory[1:9], takes=takes)
    values(body, memory[:8], memory[3:11], takes=takes)


def sharing(read, inserted, effect=""):
    return f"""%r = scf.forall (%i) in (2) shared_outs(%all = %t) -> {T} {{ {PLACES} {effect}
      %whole = tensor.extract_slice %all[0] [4] [1] : {T} to {T}
      %part = tensor.extract_slice %whole[{read}] [1] [1] : {T} to {ONE}
      scf.forall.in_parallel {{
        tensor.parallel_insert_slice %part into %all[{inserted}] [1] [1] : {ONE} into {T} }} }}"""


@pytest.mark.parametrize(
    ("read", "inserted", "races"),
    [("%i", "%i", False), ("3", "%i", False), ("3", "0", True), ("%next", "%i", True), ("%i", "%next", True)],
)
def test_shared_outputs_are_checked(read, inserted, races):
    outcome = run(sharing(read, inserted), np.arange(4, dtype=np.int32), takes=f"%t: {T}")
    assert [finding.kind for finding in outcome.findings] == ["data-race"] * races
    assert races or outcome.status == "ok"


def test_a_loop_whose_reads_cannot_be_checked_is_unsupported():
    body = sharing("%next", "%i", "vector.print %i : index")
    assert_unsupported("race check", body, np.arange(4, dtype=np.int32), takes=f"%t: {T}")


@pytest.mark.slow
def test_a_parallel_loop_that_is_too_long_to_check_does_not_agree():
    big = "memref<300000xi32>"
    source = program(f"linalg.fill ins(%i1 : i32) outs(%m : {big})", f"%m: {big}")
    loop = f"scf.forall (%i) in (300000) {{ memref.store %i1, %m[%i] : {big} }}"
    assert tb.validate(source, against=program(loop, f"%m: {big}")).functions[0].verdict == "unsupported"
