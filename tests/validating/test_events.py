"""An operation that the compiler knows nothing about is an event. Each right result has a wrong one beside it."""

import pytest
from programs import replaced

import testbench as tb

CONSTANTS = " ".join(f"%c{n} = arith.constant {n} : index" for n in range(4))


def function(body):
    return f"func.func @f(%a: index, %b: index, %m: memref<2xindex>) {{ {CONSTANTS}\n{body}\nreturn }}"


def use(*values, name="test.use"):
    return f'"{name}"({", ".join(values)}) : ({", ".join(["index"] * len(values))}) -> () '


def make(value):
    return f'{value} = "test.make"() : () -> index '


def parallel(body):
    return f"scf.parallel (%i, %j) = (%c0, %c0) to (%c2, %c3) step (%c1, %c1) {{ {body} }}"


def interchanged(body):
    return f"scf.for %j = %c0 to %c3 step %c1 {{ scf.for %i = %c0 to %c2 step %c1 {{ {body} }} }}"


def nest(body):
    return f"scf.for %i = %c0 to %c2 step %c1 {{ scf.for %j = %c0 to %c3 step %c1 {{ {body} }} }}"


IJ, OTHER = use("%i", "%j"), use("%i", "%j", name="test.other")
MADE_AND_USED = make("%x") + use("%i", "%j", "%x")
TOUCH, STORE = '"test.touch"(%m) : (memref<2xindex>) -> () ', "memref.store %a, %m[%c0] : memref<2xindex> "
LOAD = "%v = memref.load %m[%c0] : memref<2xindex> "
SUM = "%s = arith.addi %a, %b : index "
PAIRS = {
    "the same operand": (SUM + use("%s"), SUM.replace("%a, %b", "%b, %a") + use("%s"), "agrees"),
    "another operand": (use("%a"), use("%b"), "differs"),
    "another order": (use("%a") + use("%b"), use("%b") + use("%a"), "differs"),
    "once more": (use("%a"), use("%a") * 2, "differs"),
    "two answers": (make("%x") + make("%y") + use("%x"), make("%x") + make("%y") + use("%y"), "differs"),
    "a store that it sees": (STORE + TOUCH + STORE, TOUCH + STORE, "differs"),
    "a load of what it wrote": (TOUCH + LOAD + use("%v"), LOAD + TOUCH + use("%v"), "differs"),
    "a lost iteration": (nest(IJ), nest(IJ).replace("to %c3", "to %c2"), "differs"),
    "loops interchanged": (nest(IJ), interchanged(IJ), "differs"),
    "loops made parallel": (nest(IJ), parallel(IJ), "differs"),
    "parallel iterations in another order": (parallel(IJ + OTHER), interchanged(IJ + OTHER), "agrees"),
    "parallel iterations taken apart": (parallel(IJ + OTHER), nest(IJ) + interchanged(OTHER), "agrees"),
    "parallel iterations that begin alike": (parallel(MADE_AND_USED), interchanged(MADE_AND_USED), "agrees"),
    "another order within an iteration": (parallel(IJ + OTHER), interchanged(OTHER + IJ), "differs"),
    "other parallel iterations": (parallel(IJ), interchanged(use("%j", "%i")), "differs"),
    "out of a parallel loop's way": (parallel(IJ) + use("%a"), use("%a") + parallel(IJ), "differs"),
    "two answers in an iteration": (
        parallel(make("%x") + make("%y") + use("%x")),
        nest(make("%x") + make("%y") + use("%y")),
        "differs",
    ),
    "a dead branch": (f"%no = arith.constant false scf.if %no {{ {use('%a')} }}", "", "agrees"),
    "lowered": (use("%a"), "", "unsupported"),
    "folded": (use("%a") * 2, use("%a"), "unsupported"),
    "another attribute": (use("%a"), use("%a").replace(") :", ") {fast} :"), "unsupported"),
    "with a region": ('"test.loop"() ({ }) : () -> ()', SUM + '"test.loop"() ({ }) : () -> ()', "unsupported"),
}


@pytest.mark.parametrize("name", PAIRS)
def test_the_result_must_repeat_the_events(name):
    source, result, verdict = PAIRS[name]
    (found,) = tb.validate(function(source), against=function(result)).functions
    assert found.verdict == verdict, found


def test_a_pass_is_blamed_for_an_operand_and_not_for_a_lowering():
    source = function(make("%x") + "%s = arith.addi %x, %c0 : index " + use("%s"))
    assert tb.validate(source, "canonicalize").functions[0].evidence == "proved"
    assert tb.validate(source, replaced("addi", "muli")).functions[0].culprit == "edit"
    assert tb.validate(source, replaced('"test.make"', '"vector.vscale"')).functions[0].verdict == "unsupported"
