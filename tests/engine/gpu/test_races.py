"""The finding `data-race`. Each racy kernel stands beside the change that makes it right."""

import numpy as np
import pytest
from gpu_kernels import FIRST, M, atomic, load, only, recent, result, run, store, wait_until
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import EXAMPLES

import testbench as tb
from testbench.engine.gpu.races import accesses


def race_in(*body, **launch):
    outcome = run(*body, **launch)
    assert [finding.kind for finding in outcome.findings] == ["data-race"], outcome
    return outcome.findings[0]


@recent
@pytest.mark.parametrize(("writer", "reader"), [(0, 3), (3, 0)])
@pytest.mark.parametrize("buffer", ["%s", "%m"])
def test_a_missing_barrier_gives_both_lines_and_threads_whichever_ran_first(writer, reader, buffer):
    write = only(f"eq, %tx, %c{writer}", store("%i5", "%c2", buffer))
    read = only(f"eq, %tx, %c{reader}", load("%v", "%c2", buffer), store("%v", "%c1"))
    finding = race_in(write, read)
    assert {finding.line, finding.other_line} == {FIRST, FIRST + 1}
    assert f"a write on line {FIRST} by thread [{writer},0,0] of block [0,0,0]" in finding.message
    assert f"a read on line {FIRST + 1} by thread [{reader},0,0] of block [0,0,0]" in finding.message
    assert "at offset 8 of" in finding.message
    assert result(write, "gpu.barrier", read)[1] == 5
    assert run(write, read, sanitize=False).status == "ok"


def test_writes_of_one_value_are_no_race():
    assert result(store("%i5", "%c0"), blocks=(2, 1, 1))[0] == 5
    race_in(store("%t", "%c0"))


def test_a_barrier_orders_no_two_blocks():
    body = ["%b = arith.index_cast %bx : index to i32", "gpu.barrier", store("%b"), "gpu.barrier"]
    assert "of block [1,0,0]" in race_in(*body, blocks=(2, 1, 1)).message
    result(
        *body[:2],
        store("%b", buffer="%s"),
        "gpu.barrier",
        load("%v", "%c0", "%s"),
        store("%v", "%bx"),
        blocks=(2, 1, 1),
    )


def test_the_barrier_at_the_end_of_a_loop():
    trip = ["%n = arith.index_cast %k : index to i32", store("%n", buffer="%s"), "gpu.barrier", load("%v", "%c0", "%s")]
    loop = ["scf.for %k = %c0 to %c3 step %c1 {", *trip, store("%v")]
    race_in(*loop, "}")
    assert result(*loop, "gpu.barrier }")[:4] == [2] * 4


def test_atomics_do_not_race_with_each_other():
    launch = {"threads": (40, 1, 1), "blocks": (3, 1, 1)}
    assert result(atomic("%old", "addi", "%i1"), **launch)[0] == 120
    swapping = f"%old = memref.generic_atomic_rmw %m[%c0] : {M} {{ ^bb0(%x: i32):"
    swapping += "%y = arith.addi %x, %i2 : i32 memref.atomic_yield %y : i32 }"
    assert result(swapping, **launch)[0] == 240
    race_in(load("%v", "%c0"), "%w = arith.addi %v, %i1 : i32", store("%w", "%c0"))
    assert (
        "an atomic write" in race_in(only("eq, %tx, %c0", store("%i0", "%c0")), atomic("%old", "addi", "%i1")).message
    )


@pytest.mark.parametrize(("writer", "reader"), [(0, 1), (1, 0)])
@pytest.mark.parametrize("axis", ["%tx", "%bx"])
def test_an_atomic_orders_what_a_thread_waits_for(writer, reader, axis):
    launch = {"threads": (2 if axis == "%tx" else 1, 1, 1), "blocks": (2 if axis == "%bx" else 1, 1, 1)}
    write, signal = store("%i5", "%c1"), atomic("%old", "addi", "%i1")
    read = only(f"eq, {axis}, %c{reader}", wait_until("%i1"), load("%v", "%c1"), store("%v", "%c2"))
    assert result(only(f"eq, {axis}, %c{writer}", write, signal), read, **launch)[:3] == [1, 5, 5]
    race_in(only(f"eq, {axis}, %c{writer}", signal, write), read, **launch)


def test_an_atomic_that_nobody_waits_for_hides_no_race():
    ticket = [atomic("%old", "addi", "%i1"), "%at = arith.addi %tx, %c5 : index", store("%old", "%at")]
    race_in(
        only("eq, %tx, %c0", store("%i5", "%c1")), *ticket, only("eq, %tx, %c1", load("%v", "%c1"), store("%v", "%c2"))
    )


def test_an_atomic_in_shared_memory_orders_no_two_blocks():
    turn = [
        store("%i0", "%c0", "%s"),
        atomic("%old", "addi", "%i1", buffer="%s"),
        "%is = arith.cmpi eq, %old, %i0 : i32",
    ]
    add = [
        load("%v", "%c0"),
        "%w = arith.addi %v, %i1 : i32",
        store("%w", "%c0"),
        atomic("%o", "addi", "%i1", buffer="%s"),
    ]
    race_in(*turn, "scf.if %is {", *add, "}", threads=(1, 1, 1), blocks=(2, 1, 1))


def test_a_lock():
    take = atomic("%was", "assign", "%i1") + " %busy = arith.cmpi ne, %was, %i0 : i32 scf.condition(%busy)"
    add = [load("%v", "%c1"), "%w = arith.addi %v, %i1 : i32", store("%w", "%c1")]
    body = [f"scf.while : () -> () {{ {take} }} do {{ scf.yield }}", *add, atomic("%old", "assign", "%i0")]
    assert result(*body, threads=(40, 1, 1), blocks=(3, 1, 1))[1] == 120


def test_a_shuffle_orders_only_its_own_warp():
    def body(other):
        exchange = [store("%t", buffer="%s"), "%w, %ok = gpu.shuffle xor %t, %i1, %i32 : i32"]
        exchange += [f"%at = arith.xori %tx, {other} : index", load("%v", "%at", "%s")]
        return [*exchange, "%sum = arith.addi %v, %w : i32", store("%sum")]

    assert result(*body("%c1"), threads=(64, 1, 1))[:2] == [2, 0]
    race_in(*body("%c32"), threads=(64, 1, 1))


@recent
def test_accesses_of_different_sizes_that_overlap():
    def body(stride):
        wide = [f"%at = arith.muli %tx, {stride} : index", "%v = vector.broadcast %t : i32 to vector<3xi32>"]
        return [*wide, f"vector.store %v, %m[%at] : {M}, vector<3xi32>", store("%t", "%at")]

    assert result(*body("%c3"))[:6] == [0, 0, 0, 1, 1, 1]
    race_in(*body("%c2"))


def test_a_threads_own_stack_is_its_own():
    private = "%p = memref.alloca() : memref<4xi32> memref.store %t, %p[%tx] : memref<4xi32> gpu.barrier"
    assert result(private, "%v = memref.load %p[%tx] : memref<4xi32>", store("%v"), blocks=(2, 1, 1))[:4] == [
        0,
        1,
        2,
        3,
    ]


@pytest.mark.slow
def test_a_race_after_more_accesses_than_the_log_holds():
    spin = ["%many = arith.constant 200000 : index", "scf.for %k = %c0 to %many step %c1 {"]
    spin += [load("%v"), store("%v", buffer="%s"), "%w = arith.addi %v, %i1 : i32", store("%w"), "}"]
    assert result(*spin)[:4] == [200_000] * 4
    late = only("eq, %tx, %c3", load("%x", "%c32", "%s"), store("%x"))
    race_in(only("eq, %tx, %c0", store("%i1", "%c32", "%s")), *spin, late)


STREAMS = """module attributes {gpu.container_module} {
gpu.module @one { gpu.func @set(%m: memref<2xi32>, %at: index, %v: i32) kernel {
  memref.store %v, %m[%at] : memref<2xi32> gpu.return } }
gpu.module @other { gpu.func @set(%m: memref<2xi32>, %at: index, %v: i32) kernel {
  memref.store %v, %m[%at] : memref<2xi32> gpu.return } }
func.func @f(%first: index, %second: index) {
  %c1 = arith.constant 1 : index %five = arith.constant 5 : i32 %six = arith.constant 6 : i32
  %m = gpu.alloc host_shared () : memref<2xi32>
  %a = gpu.wait async
  %b = gpu.launch_func async [%a] @one::@set blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
    args(%m : memref<2xi32>, %first : index, %five : i32)
  %c = gpu.wait async AFTER
  %d = gpu.launch_func async [%c] @other::@set blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
    args(%m : memref<2xi32>, %second : index, %six : i32)
  %e = gpu.dealloc async [%d] %m : memref<2xi32>
  gpu.wait [WAITED]
  return
}}"""


@pytest.mark.parametrize(
    ("after", "places", "kinds"), [("", (0, 1), []), ("[%b]", (0, 0), []), ("", (0, 0), ["data-race"])]
)
def test_kernels_on_two_streams(after, places, kinds):
    source = STREAMS.replace("AFTER", after).replace("WAITED", "%e" if after else "%b, %e")
    outcome = tb.run(source, "gpu-launch", entry="f", args=places, gpu="emulated", sanitize=True)
    assert [finding.kind for finding in outcome.findings if finding.kind != "leak"] == kinds, outcome
    assert outcome.phase == "run"


ACCESS = st.tuples(st.integers(0, 12), st.sampled_from([1, 2, 4]), st.booleans(), st.integers(0, 2), st.integers(0, 1))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(ACCESS, min_size=1, max_size=8))
def test_the_sieve_keeps_each_byte_that_two_threads_contest(listed):
    rows = [[64 + start, size, 2 + writes, who, 1, value * 0x01010101 % 256**size, time]
            for time, (start, size, writes, who, value) in enumerate(listed)]  # fmt: skip
    kept = accesses.suspects(accesses.in_cells(np.array(rows, np.uint64)), np.zeros(4, np.uint8), across_blocks=False)
    contested = {
        64 + byte
        for start, size, writes, who, value in listed
        for other_start, other_size, other_writes, other_who, other_value in listed
        for byte in range(max(start, other_start), min(start + size, other_start + other_size))
        if who != other_who and writes and not (other_writes and value == other_value)
    }
    assert contested <= {byte for address, size, *_ in kept.tolist() for byte in range(address, address + size)}


@pytest.mark.parametrize("barrier", ["gpu.barrier // The tiles", "gpu.barrier // Everyone"])
def test_a_tiled_matmul_needs_both_its_barriers(barrier):
    a, source = np.arange(1024, dtype=np.float32).reshape(32, 32) % 5, (EXAMPLES / "tiled_matmul.mlir").read_text()
    call = {"entry": "matmul", "args": (a, a.T.copy(), 0 * a), "gpu": "emulated", "sanitize": True}
    tb.run(source, "gpu-launch", **call).assert_close(a, a.T, a @ a.T)
    findings = tb.run(source.replace(barrier, "//"), "gpu-launch", **call).findings
    assert [finding.kind for finding in findings] == ["data-race"]


ADD = " ".join([load("%v", "%c1"), "%w = arith.addi %v, %i1 : i32", store("%w", "%c1")])
SPREADS = {"%tx": {"threads": (4, 1, 1)}, "%bx": {"threads": (1, 1, 1), "blocks": (4, 1, 1)}}


def when(test, *body):
    return f"%holds = arith.cmpi {test} : i32 scf.if %holds {{ {' '.join(body)} }}"


def spin(step, test, *body):
    condition = f"{step} %on = arith.cmpi {test} : i32 scf.condition(%on)"
    return f"scf.while : () -> () {{ {condition} }} do {{ {' '.join(body)} scf.yield }}"


def swapping(name, *update):
    """A loop of compare-and-swap, which makes `%y` of `%x`."""
    region = f"^bb0(%x: i32): {' '.join(update)} memref.atomic_yield %y : i32"
    return f"{name} = memref.generic_atomic_rmw %m[%c0] : {M} {{ {region} }}"


TICKET, AGAIN = atomic("%ticket", "addi", "%i1"), atomic("%again", "addi", "%i1")
TAKE, UNLOCK = atomic("%was", "assign", "%i1"), atomic("%old", "assign", "%i0")
INCREMENT = "%y = arith.addi %x, %i1 : i32"
ONE_LESS = "%less = arith.subi %i0, %i1 : i32 " + atomic("%old", "addi", "%less")
NO_LOCKS = {
    "a ticket that lets all pass": [TICKET, when("slt, %ticket, %i32", ADD), AGAIN],
    "a ticket that lets two pass": [TICKET, when("slt, %ticket, %i3", ADD), AGAIN],
    "a queue of work": [spin(TICKET, "slt, %ticket, %i32", ADD)],
    "a loop that never waits": [spin(TICKET, "slt, %ticket, %i0"), ADD, AGAIN],
    "a lock whose refusal is ignored": [TAKE, when("ne, %was, %i0", store("%t", "%tx", "%s")), ADD, UNLOCK],
    "a lock that is tested and then set": [wait_until("%i0"), TAKE, ADD, UNLOCK],
    "a semaphore for two": [spin(TICKET, "sge, %ticket, %i2", ONE_LESS), ADD, ONE_LESS],
    "loops of compare-and-swap": [swapping("%first", INCREMENT), ADD, swapping("%second", INCREMENT)],
    "a select": [
        TICKET,
        "%is = arith.cmpi slt, %ticket, %i32 : i32 %at = arith.select %is, %c1, %c2 : index",
        ADD.replace("%c1", "%at"),
        AGAIN,
    ],
}
LOCKS = {
    "test and set": [spin(TAKE, "ne, %was, %i0"), ADD, UNLOCK],
    "test, and test and set": [spin(wait_until("%i0") + TAKE, "ne, %was, %i0"), ADD, UNLOCK],
    "compare and swap": [spin(swapping("%was", "%y = arith.ori %x, %i1 : i32"), "ne, %was, %i0"), ADD, UNLOCK],
    "tickets": [atomic("%ticket", "addi", "%i1", "%c2"), wait_until("%ticket"), ADD, AGAIN],
}


@pytest.mark.slow
@pytest.mark.parametrize("axis", SPREADS)
@pytest.mark.parametrize("name", NO_LOCKS)
def test_atomics_that_only_look_like_a_lock(name, axis):
    assert "at offset 4 of" in race_in(*NO_LOCKS[name], **SPREADS[axis]).message


@pytest.mark.slow
def test_a_look_alike_among_more_threads_than_are_held():
    body = [TICKET, "%many = arith.constant 100000 : i32", when("slt, %ticket, %many", ADD), AGAIN]
    race_in(*body, threads=(1024, 1, 1), blocks=(9, 1, 1))


@pytest.mark.slow
@pytest.mark.parametrize(("threads", "blocks"), [(4, 1), (1, 4), (100, 3)])
@pytest.mark.parametrize("name", LOCKS)
def test_real_locks(name, threads, blocks):
    assert result(*LOCKS[name], threads=(threads, 1, 1), blocks=(blocks, 1, 1))[1] == threads * blocks


@pytest.mark.parametrize("axis", SPREADS)
def test_a_lock_that_is_tried_once(axis):
    assert result(TAKE, when("eq, %was, %i0", ADD, UNLOCK), **SPREADS[axis])[1] >= 1


@pytest.mark.parametrize(("writer", "reader"), [(0, 3), (3, 0)])
@pytest.mark.parametrize("axis", SPREADS)
def test_a_flag_orders_only_what_depends_on_it(writer, reader, axis):
    write, read = only(f"eq, {axis}, %c{writer}", store("%i5", "%c1"), AGAIN), load("%v", "%c1") + store("%v", "%c2")

    def reading(*body):
        return only(f"eq, {axis}, %c{reader}", atomic("%seen", "addi", "%i0"), *body)

    result(write, reading(when("eq, %seen, %i1", read)), **SPREADS[axis])
    race_in(write, reading(when("sge, %seen, %i0", read)), **SPREADS[axis])
    race_in(write, reading(when("eq, %seen, %i1", store("%i1", "%c3")), read), **SPREADS[axis])


@pytest.mark.parametrize("axis", SPREADS)
def test_a_count_must_wait_for_every_writer(axis):
    def body(wanted):
        wait = spin(atomic("%seen", "addi", "%i0", "%c5"), f"slt, %seen, {wanted}")
        read = [load("%a", "%c0"), load("%b", "%c1"), "%sum = arith.addi %a, %b : i32", store("%sum", "%c2")]
        write = only(f"ult, {axis}, %c2", store("%i1", axis), atomic("%old", "addi", "%i1", "%c5"))
        return [write, only(f"eq, {axis}, %c3", wait, *read)]

    assert result(*body("%i2"), **SPREADS[axis])[2] == 2
    race_in(*body("%i1"), **SPREADS[axis])


@pytest.mark.parametrize("step", ["addi", "subi"])
@pytest.mark.parametrize("axis", SPREADS)
def test_a_ticket_is_no_barrier_between_neighbours(axis, step):
    own = [f"%own = arith.addi {axis}, %c5 : index", f"%next = arith.{step} %own, %c1 : index", store("%i1", "%own")]
    race_in(*own, TICKET, when("slt, %ticket, %i32", load("%v", "%next"), store("%v", "%tx", "%s")), **SPREADS[axis])


def test_the_last_block_may_read_what_all_wrote():
    def body(last):
        count = [store("%i1", "%bx"), atomic("%ticket", "addi", "%i1", "%c5"), store("%ticket", "%c0", "%s")]
        read = [load("%v"), "%at = arith.addi %tx, %c32 : index", store("%v", "%at")]
        return [only("eq, %tx, %c0", *count), "gpu.barrier", load("%n", "%c0", "%s"), when(f"eq, %n, {last}", *read)]

    assert result(*body("%i3"), blocks=(4, 1, 1))[32:36] == [1] * 4
    race_in(*body("%i2"), blocks=(4, 1, 1))
