"""The mistakes that patterns typically make are caught with the few inputs that `-Dvalidate=1` has."""

import pytest

from testbench.judging.comparer import Comparer
from testbench.lit.validating import LIT_EFFORT
from testbench.model.case import make_case
from testbench.model.comparison import Compare

LOOP = "%r = scf.for %i = %x to %y step %one iter_args(%a = %zero) -> i32 : i32 { scf.yield %one : i32 }"
# By name, the body of the source and the body of a wrong result.
PATTERNS = {
    "a signed division as a shift": ("%r = arith.divsi %x, %two : i32", "%r = arith.shrsi %x, %one : i32"),
    "a signed remainder as a mask": ("%r = arith.remsi %x, %two : i32", "%r = arith.andi %x, %one : i32"),
    "a product that is taken not to wrap": (
        "%p = arith.muli %x, %two : i32 %r = arith.divsi %p, %two : i32",
        "%r = arith.addi %x, %zero : i32",
    ),
    "a sum that is taken to grow": (
        "%s = arith.addi %x, %one : i32 %r = arith.maxsi %s, %x : i32",
        "%r = arith.addi %x, %one : i32",
    ),
    "an absolute value that is taken to be positive": (
        "%a = math.absi %x : i32 %r = arith.maxsi %a, %zero : i32",
        "%r = math.absi %x : i32",
    ),
    "a flag that nothing justifies": ("%r = arith.addi %x, %y : i32", "%r = arith.addi %x, %y overflow<nsw> : i32"),
    "an unsigned flag that nothing justifies": (
        "%r = arith.muli %x, %y : i32",
        "%r = arith.muli %x, %y overflow<nuw> : i32",
    ),
    "the wrong signedness": ("%r = arith.minsi %x, %y : i32", "%r = arith.minui %x, %y : i32"),
    "casts that are taken to cancel": (
        "%n = arith.trunci %x : i32 to i16 %r = arith.extsi %n : i16 to i32",
        "%r = arith.addi %x, %zero : i32",
    ),
    "a comparison by a difference": (
        "%c = arith.cmpi slt, %x, %y : i32 %r = arith.extui %c : i1 to i32",
        "%d = arith.subi %x, %y : i32 %c = arith.cmpi slt, %d, %zero : i32 %r = arith.extui %c : i1 to i32",
    ),
    "a strict comparison made loose": (
        "%c = arith.cmpi slt, %x, %y : i32 %r = arith.extui %c : i1 to i32",
        "%c = arith.cmpi sle, %x, %y : i32 %r = arith.extui %c : i1 to i32",
    ),
    "a loop that is taken to run": (LOOP, "%r = arith.addi %one, %zero : i32"),
    "a division that leaves its guard": (
        "%c = arith.cmpi ugt, %y, %zero : i32 %r = scf.if %c -> i32 "
        "{ %q = arith.divui %x, %y : i32 scf.yield %q : i32 } else { scf.yield %zero : i32 }",
        "%c = arith.cmpi ugt, %y, %zero : i32 %q = arith.divui %x, %y : i32 %r = arith.select %c, %q, %zero : i32",
    ),
}


def function(body):
    constants = " ".join(f"%{name} = arith.constant {n} : i32" for n, name in enumerate(("zero", "one", "two")))
    return f"func.func @f(%x: i32, %y: i32) -> i32 {{ {constants} {body} return %r : i32 }}".encode()


@pytest.mark.parametrize("name", PATTERNS)
def test_a_wrong_pattern_differs_whatever_the_seed(name):
    source, result = PATTERNS[name]
    with Comparer(make_case("", None, {})) as comparer:
        comparer.load_source(function(source), "source.mlir")
        for seed in range(3):
            request = Compare("f", LIT_EFFORT._replace(seed=seed))
            assert comparer.compare(request, function(result)).verdict == "differs"
        assert comparer.compare(request, function(f"%unused = arith.constant 5 : i32 {source}")).verdict == "agrees"
