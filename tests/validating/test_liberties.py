"""Room for rounding is given only where something allows it."""

import pytest

import testbench as tb


def function(body, type_="f32"):
    constants = " ".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 4, 8))
    text = f"""func.func @f(%a: T, %b: T, %c: T, %m: memref<8xT>, %out: memref<8xT>) -> T {{
      {constants} %zero = arith.constant 0.0 : T %three = arith.constant 3.0 : T %third = arith.constant 0.33333334 : T
      {body}
      return %r : T
    }}"""
    return text.replace("T", type_)


def fusable(product="", total=""):
    return f"%p = arith.mulf %a, %b {product} : T %r = arith.addf %p, %c {total} : T"


def grouped(first, last, flags=""):
    return f"%p = arith.addf %a, {first} {flags} : T %r = arith.addf %p, {last} {flags} : T"


def carried(step, name="%r"):
    return f"""{name} = scf.for %i = %c0 to %c8 step %c1 iter_args(%s = %a) -> T {{
      %x = memref.load %m[%i] : memref<8xT> {step} scf.yield %t : T }}"""


def updating(place, step):
    return f"""scf.for %i = %c0 to %c8 step %c1 {{
      %x = memref.load %m[%i] : memref<8xT> %s = memref.load %out[{place}] : memref<8xT> {step}
      memref.store %t, %out[{place}] : memref<8xT> }}
    %r = arith.negf %a : T"""


def unrolled(order):
    loads = [f"%i{n} = arith.constant {n} : index %x{n} = memref.load %m[%i{n}] : memref<8xT>" for n in range(8)]
    totals = ["%a", *(f"%s{n}" for n in range(7)), "%r"]
    return "\n".join(loads + [f"{totals[n + 1]} = arith.addf {totals[n]}, %x{at} : T" for n, at in enumerate(order)])


CONTRACT, REASSOC = "fastmath<contract>", "fastmath<reassoc>"
FUSED = "%r = math.fma %a, %b, %c : T"
ADD, MULTIPLY = "%t = arith.addf %s, %x : T", "%t = arith.mulf %s, %x : T"
ADD_PRODUCT, ADD_FUSED = "%p = arith.mulf %x, %b : T %t = arith.addf %s, %p : T", "%t = math.fma %x, %b, %s : T"
SUM = carried(ADD, "%sum")
VECTOR = "%v = vector.load %m[%c0] : memref<8xT>, vector<8xT>"
WIDE = """%x = arith.extf %a : T to f32 %y = arith.extf %b : T to f32 %z = arith.extf %c : T to f32
  %p = arith.mulf %x, %y : f32 %s = arith.addf %p, %z : f32 %r = arith.truncf %s : f32 to T"""
CASTS = "%h = arith.truncf %a FLAGS : T to f16 %w = arith.extf %h FLAGS : f16 to T %r = arith.negf %w : T"
BLOCKS = """cf.br ^loop(%c0, %a : index, T)
  ^loop(%i: index, %s: T):
  %x = memref.load %m[%i] : memref<8xT> %r = arith.addf %s, %x : T
  %next = arith.addi %i, %c1 : index %more = arith.cmpi slt, %next, %c8 : index
  cf.cond_br %more, ^loop(%next, %r : index, T), ^end
  ^end:"""

BESIDE_A_MAXIMUM = """%r, %top = scf.parallel (%i) = (%c0) to (%c8) step (%c1) init(%a, %a) -> (T, T) {
  %x = memref.load %m[%i] : memref<8xT>
  scf.reduce(%x, %x : T, T) { ^bb0(%s: T, %y: T): %t = arith.addf %s, %y : T scf.reduce.return %t : T },
    { ^bb0(%s: T, %y: T): %t = arith.maximumf %s, %y : T scf.reduce.return %t : T } }"""
WHILE = f"""%end, %r = scf.while (%j = %c0, %u = %a) : (index, T) -> (index, T) {{
    %more = arith.cmpi slt, %j, %c8 : index scf.condition(%more) %j, %u : index, T
  }} do {{ ^bb0(%i: index, %s: T): %x = memref.load %m[%i] : memref<8xT> {ADD}
    %next = arith.addi %i, %c1 : index scf.yield %next, %t : index, T }}"""

ALLOWED = {
    "contracted": (fusable(CONTRACT, CONTRACT), FUSED),
    "contracted and split": (f"%r = math.fma %a, %b, %c {CONTRACT} : T", fusable()),
    "reassociated": (grouped("%b", "%c", REASSOC), grouped("%c", "%b")),
    "reciprocal": ("%r = arith.divf %a, %three fastmath<arcp> : T", "%r = arith.mulf %a, %third : T"),
    "contracted casts": (CASTS.replace("FLAGS", CONTRACT), "%r = arith.negf %a : T"),
    "sum unrolled backwards": (carried(ADD), unrolled(range(7, -1, -1))),
    "sum in blocks": (BLOCKS, unrolled(range(7, -1, -1))),
    "sum vectorised": (
        carried(ADD),
        f"{VECTOR} %s = vector.reduction <add>, %v : vector<8xT> into T %r = arith.addf %s, %a : T",
    ),
    "product vectorised": (
        carried(MULTIPLY),
        f"{VECTOR} %s = vector.reduction <mul>, %v : vector<8xT> into T %r = arith.mulf %s, %a : T",
    ),
    "term fused": (carried(ADD_PRODUCT), carried(ADD_FUSED)),
    "term fused in memory": (updating("%c0", ADD_PRODUCT), updating("%c0", ADD_FUSED)),
    "sum beside another reduction": (BESIDE_A_MAXIMUM, unrolled(range(7, -1, -1))),
    "sum in a while loop": (WHILE, unrolled(range(7, -1, -1))),
    "narrow type widened": (fusable(), WIDE, "bf16"),
}
FORBIDDEN = {
    "fused": (fusable(), FUSED),
    "fused under another flag": (fusable("fastmath<nsz>", "fastmath<nsz>"), FUSED),
    "fused into a sum without the flag": (fusable(CONTRACT), FUSED),
    "reassociated": (grouped("%b", "%c"), grouped("%c", "%b")),
    "reassociated under another flag": (grouped("%b", "%c", CONTRACT), grouped("%c", "%b", CONTRACT)),
    "reassociated under the result's own flag": (grouped("%b", "%c"), grouped("%c", "%b", REASSOC)),
    "reassociated beside a sum": (SUM + grouped("%b", "%c"), SUM + grouped("%c", "%b")),
    "reciprocal after a sum": (f"{SUM} %r = arith.divf %sum, %three : T", f"{SUM} %r = arith.mulf %sum, %third : T"),
    "reciprocal in a narrow type": ("%r = arith.divf %a, %three : T", "%r = arith.mulf %a, %third : T", "f16"),
    "split in a narrow type": (FUSED, fusable(), "f16"),
    "casts cancelled": (CASTS.replace("FLAGS", ""), "%r = arith.negf %a : T"),
    "written sum reordered": (unrolled(range(8)), unrolled(range(7, -1, -1))),
    "fused in each element": (updating("%i", ADD_PRODUCT), updating("%i", ADD_FUSED)),
    "fused in a recurrence": (
        carried("%p = arith.mulf %s, %b : T %t = arith.addf %p, %x : T"),
        carried("%t = math.fma %s, %b, %x : T"),
    ),
    "term dropped": (carried(ADD), unrolled([0, 1, 2, 3, 4, 5, 6, 6])),
}


def validated(source, result, *type_):
    (found,) = tb.validate(function(source, *type_), against=function(result, *type_), trials=40).functions
    return found


@pytest.mark.parametrize("name", ALLOWED)
def test_a_change_of_rounding_that_something_allows_agrees(name):
    assert (found := validated(*ALLOWED[name])).verdict == "agrees", found.message


def test_a_narrow_fma_may_be_rounded_twice():
    # The product lies halfway between two numbers of the type, and f32 loses the addend that breaks the tie.
    numbers = "%x = arith.constant 683.0 : T %y = arith.constant 1.0e-7 : T"
    wide = WIDE.replace("%x", "%u").replace("%y", "%v").replace("%a :", "%x :").replace("%b :", "%three :")
    source, result = f"{numbers} %r = math.fma %x, %three, %y : T", f"{numbers} {wide.replace('%c :', '%y :')}"
    assert validated(source, result, "f16").verdict == "agrees"
    assert validated(result, source, "f16").verdict == "differs"


@pytest.mark.slow
def test_compiled_code_may_multiply_in_another_order():
    backwards = unrolled(range(7, -1, -1)).replace("addf", "mulf")
    lowered = tb.run(function(backwards), "lower-to-llvm").ir
    tb.validate(function(carried(MULTIPLY)), against=lowered, trials=60).assert_ok()


@pytest.mark.parametrize("name", FORBIDDEN)
def test_any_other_change_of_rounding_differs(name):
    assert (found := validated(*FORBIDDEN[name])).verdict == "differs", found.message


@pytest.mark.parametrize(("place", "verdict"), [("%i", "differs"), ("%tile", "agrees")])
def test_an_update_in_tiles_gets_room_only_if_it_carries_a_sum(place, verdict):
    def in_tiles(step):
        inner = updating(place, step).replace("%c0 to %c8", "%tile to %end").replace("%r = arith.negf %a : T", "")
        loop = f"scf.for %tile = %c0 to %c8 step %c4 {{ %end = arith.addi %tile, %c4 : index {inner} }}"
        return f"{loop} %r = arith.negf %a : T"

    assert validated(in_tiles(ADD_PRODUCT), in_tiles(ADD_FUSED)).verdict == verdict
