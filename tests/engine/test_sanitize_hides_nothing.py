"""Faults that are easy for a memory checker to miss, or to hide."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import LOWER

import testbench as tb
from testbench.passes import LowerToLLVM

CANONICAL = LowerToLLVM() + "canonicalize"


def kinds(source, *args, pipeline=LOWER, **options):
    outcome = tb.run(source, pipeline, entry="f", args=args, sanitize=True, **options)
    assert outcome.status == ("memory-error" if outcome.findings else "ok"), outcome
    return [finding.kind for finding in outcome.findings]


def reduction(element, combine, start):
    """A reduction into a fresh buffer, with `start` as the line that initialises it, or not."""
    return f"""
    func.func @f(%x: memref<2x{element}>, %identity: {element}) -> {element} {{
      %total = memref.ALLOCATE() : memref<{element}>
      {f"memref.store %identity, %total[] : memref<{element}>" if start else ""}
      linalg.reduce {{ arith.{combine} }} ins(%x : memref<2x{element}>)
        outs(%total : memref<{element}>) dimensions = [0]
      %result = memref.load %total[] : memref<{element}>
      FREE
      return %result : {element}
    }}"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("element", "combine", "identity", "expected"),
    [
        ("f32", "addf", 0, 5),
        ("f64", "mulf", 1, 6),
        ("f32", "minnumf", 99, 2),
        ("f16", "maxnumf", -99, 3),
        ("i32", "addi", 0, 5),
        ("i32", "maxsi", -99, 3),
        ("i8", "minui", -1, 2),
    ],
)
@pytest.mark.parametrize("place", ["heap", "stack"])
def test_a_lost_initialisation_gives_a_wrong_result(place, element, combine, identity, expected):
    for start, status in ((True, "ok"), (False, "mismatch")):
        source = reduction(element, combine, start).replace("ALLOCATE", "alloc" if place == "heap" else "alloca")
        source = source.replace("FREE", f"memref.dealloc %total : memref<{element}>" if place == "heap" else "")
        options = {"entry": "f", "args": ([2, 3], identity), "expect": expected, "opt_level": 2 if start else 0}
        assert tb.run(source, CANONICAL, sanitize=True, **options).status == status


@pytest.mark.parametrize("level", [0, 3])
@pytest.mark.parametrize(("size", "lanes"), [(2, 8), (8, 8), (0, 1), (1, 1)])
def test_the_stack_after_canonicalization(size, lanes, level, toolchain):
    if not size and toolchain.version.startswith("19."):
        pytest.skip("this version's lowering gives an empty stack buffer one element")
    source = f"""
    func.func @f() -> f32 {{
      %zero = arith.constant 0 : index
      %m = memref.alloca() : memref<{size}xf32>
      %v = vector.load %m[%zero] : memref<{size}xf32>, vector<{lanes}xf32>
      %r = vector.extract %v[{lanes - 1}] : f32 from vector<{lanes}xf32>
      return %r : f32
    }}"""
    assert kinds(source, pipeline=CANONICAL, opt_level=level) == (["out-of-bounds"] if lanes > size else [])


@pytest.mark.parametrize(("name", "size", "expected"), [("empty", 0, ["out-of-bounds"]), ("next", 2, [])])
def test_an_empty_global_beside_another(name, size, expected):
    source = f"""
    memref.global @empty : memref<0xi32> = uninitialized
    memref.global @next : memref<2xi32> = uninitialized
    func.func @f(%i: index) -> i32 {{
      %m = memref.get_global @{name} : memref<{size}xi32>
      %r = memref.load %m[%i] : memref<{size}xi32>
      return %r : i32
    }}"""
    assert kinds(source, 0) == expected


@pytest.mark.parametrize(("active", "expected"), [(3, []), (4, ["out-of-bounds"])])
def test_a_masked_store_of_booleans(active, expected):
    source = """
    func.func @f(%m: memref<3xi1>, %active: index) {
      %zero = arith.constant 0 : index
      %mask = vector.create_mask %active : vector<8xi1>
      vector.maskedstore %m[%zero], %mask, %mask : memref<3xi1>, vector<8xi1>, vector<8xi1>
      return
    }"""
    assert kinds(source, np.zeros(3, bool), active) == expected


STRIDED = "memref<?xi32, strided<[?], offset: ?>>"
WRITES = {
    "store": f"memref.store %v, %b[%zero] : {STRIDED}",
    "copy": f"memref.copy %b, %b : {STRIDED} to {STRIDED}",
}


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize(
    ("read_only", "writable", "is_fault"),
    [
        (slice(0, 4), slice(0, 4), True),
        (slice(0, 4), slice(3, 6), True),
        (slice(0, 4), slice(4, 6), False),
        (slice(0, 8, 2), slice(1, 8, 2), False),
    ],
)
@pytest.mark.parametrize("read_only_first", [True, False])
def test_a_write_through_an_alias_of_a_read_only_argument(read_only_first, read_only, writable, is_fault, write):
    memory, order = np.zeros(8, np.int32), 1 if read_only_first else -1
    parameters = [f"%a: {STRIDED} {{bufferization.writable = false}}", f"%b: {STRIDED}"][::order]
    source = f"""
    func.func @f({", ".join(parameters)}) {{
      %zero = arith.constant 0 : index
      %v = arith.constant 1 : i32
      {WRITES[write]}
      return
    }}"""
    assert kinds(source, *(memory[read_only], memory[writable])[::order]) == (["input-written"] if is_fault else [])


SIZE = 16
BYTES = "memref<?xi8>"
ORIGINS = {
    "heap": f"memref.alloc() : memref<{SIZE}xi8>",
    "aligned": f"memref.alloc() {{alignment = 64}} : memref<{SIZE}xi8>",
    "stack": f"memref.alloca() : memref<{SIZE}xi8>",
    "global": f"memref.get_global @table : memref<{SIZE}xi8>",
    "argument": f"memref.cast %given : memref<{SIZE}xi8> to memref<{SIZE}xi8>",
}
# Each makes OUT from IN. Those that use SHIFT move the start by that many bytes.
LINKS = {
    "view": f"OUT = memref.view IN[SHIFT][%size] : {BYTES} to {BYTES}",
    "call": f"OUT = func.call @shifted(IN, SHIFT) : ({BYTES}, index) -> {BYTES}",
    "branch": f"OUT = scf.if %yes -> {BYTES} {{ scf.yield IN : {BYTES} }} else {{ scf.yield %other : {BYTES} }}",
    "select": f"OUT = arith.select %yes, IN, %other : {BYTES}",
    "cast": f"OUT = memref.reinterpret_cast IN to offset: [0], sizes: [%size], strides: [1] : {BYTES} to {BYTES}",
    "unranked": f"OUT_u = memref.cast IN : {BYTES} to memref<*xi8> OUT = memref.cast OUT_u : memref<*xi8> to {BYTES}",
    "memory": f"memref.store IN, %slot[] : memref<{BYTES}> OUT = memref.load %slot[] : memref<{BYTES}>",
}
LAST = "memref<1xi8, strided<[1], offset: ?>>"


def chain(origin, links):
    """It writes one byte at the sum of its shifts and %at. Another buffer lies beside the one that it means."""
    steps = [
        LINKS[link].replace("IN", f"%m{n}").replace("OUT", f"%m{n + 1}").replace("SHIFT", f"%shift{n}")
        for n, link in enumerate(links)
    ]
    shifts = "".join(f", %shift{n}: index" for n in range(len(links)))
    return f"""
    memref.global @table : memref<{SIZE}xi8> = dense<1>
    func.func private @shifted(%m: {BYTES}, %shift: index) -> {BYTES} {{
      %size = arith.constant {SIZE} : index
      %view = memref.view %m[%shift][%size] : {BYTES} to {BYTES}
      return %view : {BYTES}
    }}
    func.func @f(%given: memref<{SIZE}xi8>, %yes: i1, %at: index{shifts}) {{
      %zero = arith.constant 0 : index
      %size = arith.constant {SIZE} : index
      %one = arith.constant 1 : i8
      %slot = memref.alloca() : memref<{BYTES}>
      %other = memref.alloc(%size) : {BYTES}
      %origin = {ORIGINS[origin]}
      %m0 = memref.cast %origin : memref<{SIZE}xi8> to {BYTES}
      {" ".join(steps)}
      %last = memref.subview %m{len(links)}[%at] [1] [1] : {BYTES} to {LAST}
      %old = memref.atomic_rmw addi %one, %last[%zero] : (i8, {LAST}) -> i8
      memref.dealloc %other : {BYTES}
      {f"memref.dealloc %origin : memref<{SIZE}xi8>" if "alloc()" in ORIGINS[origin] else ""}
      return
    }}"""


@pytest.mark.slow
@pytest.mark.parametrize("origin", ORIGINS)
@settings(max_examples=12)
@given(st.lists(st.sampled_from([*LINKS, "view", "call"]), min_size=1, max_size=4), st.booleans(), st.data())
def test_an_overrun_through_any_chain_of_views_is_found_and_nothing_else(origin, links, canonicalizes, data):
    pipeline, level = CANONICAL if canonicalizes else LOWER, data.draw(st.sampled_from([0, 2]))
    with tb.jit(chain(origin, links), pipeline, sanitize=True, opt_level=level) as module:
        for target in (0, SIZE, SIZE - 1, -1, data.draw(st.integers(-99, 99)), 3):
            # A view of the very end is the likeliest to be taken for something else.
            amounts = st.sampled_from([0, 3, SIZE, target]) | st.integers(-SIZE, 2 * SIZE)
            shifts = [data.draw(amounts) if "SHIFT" in LINKS[link] else 0 for link in links]
            arguments = (np.zeros(SIZE, np.int8), True, target - sum(shifts), *shifts)
            if 0 <= target < SIZE:
                module.f(*arguments)
                continue
            with pytest.raises(tb.Failed) as failure:
                module.f(*arguments)
            (finding,) = failure.value.outcome.findings
            assert (finding.kind, finding.size) == ("out-of-bounds", SIZE)


def test_a_view_that_starts_where_an_overlapping_argument_does_accuses_neither():
    source = f"""
    func.func private @write(%m: {BYTES}, %i: index) {{
      %one = arith.constant 1 : i8
      memref.store %one, %m[%i] : {BYTES}
      return
    }}
    func.func @f(%a: {BYTES}, %b: {BYTES}, %in_view: index, %in_b: index) {{
      %four = arith.constant 4 : index
      %view = memref.view %a[%four][%four] : {BYTES} to {BYTES}
      call @write(%view, %in_view) : ({BYTES}, index) -> ()
      call @write(%b, %in_b) : ({BYTES}, index) -> ()
      return
    }}"""
    memory = np.zeros(16, np.int8)
    assert kinds(source, memory[:8], memory[4:6], 3, 1) == kinds(source, memory[:8], memory[4:12], 3, 7) == []
    assert kinds(source, memory[:8], memory[4:6], 4, 1) == ["out-of-bounds"]
