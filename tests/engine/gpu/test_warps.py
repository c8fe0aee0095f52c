"""Operations of a warp and of a block, printf, assertions and limits. Each expected value is from a definition."""

import functools
import operator

import numpy as np
import pytest
from gpu_kernels import COMMA, FIRST, IS_RECENT, M, atomic, load, only, program, recent, result, run, store, wait_until
from programs import command

import testbench as tb

NUMBERS = np.random.default_rng(0).integers(-99, 99, 128).tolist()
FOLDS = {"add": operator.add, "xor": operator.xor, "or": operator.or_, "minsi": min, "maxsi": max}


@pytest.mark.parametrize(
    ("mode", "source"),
    [("xor", lambda n: n ^ 3), ("up", lambda n: n - 3), ("down", lambda n: n + 3), ("idx", lambda n: 3)],
)
@pytest.mark.parametrize(("threads", "width"), [(64, 32), (13, 13)])
def test_a_shuffle(mode, source, threads, width, gpu):
    if (mode, width) == ("up", 13):
        pytest.skip("the known fault gpu-shuffle-up-in-part-of-a-warp")
    body = [load("%v"), f"%n = arith.constant {width} : i32", f"%w, %valid = gpu.shuffle {mode} %v, %i3, %n : i32"]
    body += ["%r = arith.select %valid, %w, %i0 : i32", store("%r")]
    places = [(n - n % 32, source(n % 32)) for n in range(threads)]
    expected = [NUMBERS[warp + lane] if 0 <= lane < width else 0 for warp, lane in places]
    assert result(*body, array=NUMBERS, threads=(threads, 1, 1), gpu=gpu)[:threads] == expected


@pytest.mark.parametrize("type_", ["f32", "f64"])
def test_a_shuffle_of_floats(type_):
    body = [load("%v"), f"%f = arith.sitofp %v : i32 to {type_}", f"%w, %ok = gpu.shuffle xor %f, %i1, %i32 : {type_}"]
    got = result(*body, f"%r = arith.fptosi %w : {type_} to i32", store("%r"), array=NUMBERS, threads=(32, 1, 1))
    assert got[:32] == [NUMBERS[n ^ 1] for n in range(32)]


def test_a_lane_that_is_not_there_gives_poison():
    assert result("%w, %ok = gpu.shuffle down %t, %i1, %i32 : i32", store("%w"))[:4] == [1, 2, 3, -1]


@pytest.mark.parametrize(("kind", "threads"), [*zip(FOLDS, (1, 31, 33, 64, 128), strict=True), ("add", 70)])
def test_an_all_reduce(kind, threads, gpu):
    # Without its lines, a kernel does not show which stores belong to the all_reduce.
    sanitize = threads != 70 or IS_RECENT
    body = [load("%v"), f"%r = gpu.all_reduce {kind} %v uniform {{}} : (i32) -> i32", store("%r")]
    got = result(*body, array=NUMBERS, threads=(threads, 1, 1), sanitize=sanitize, gpu=gpu)
    assert got[:threads] == [functools.reduce(FOLDS[kind], NUMBERS[:threads])] * threads


def by_warp(fold, threads):
    warps = [NUMBERS[start : min(start + 32, threads)] for start in range(0, threads, 32)]
    return [functools.reduce(fold, warp) for warp in warps for _ in warp]


@pytest.mark.parametrize("kind", FOLDS)
def test_a_subgroup_reduce(kind, gpu):
    body = [load("%v"), f"%r = gpu.subgroup_reduce {kind} %v uniform : (i32) -> i32", store("%r")]
    outcome = run(*body, array=NUMBERS, threads=(43, 1, 1), gpu=gpu)
    outcome.assert_close(by_warp(FOLDS[kind], 43) + NUMBERS[43:])
    assert outcome.repairs == ("subgroup",)
    assert "With --gpu" in tb.run(program(*body), "gpu-launch").message


@recent
def test_a_subgroup_reduce_over_clusters_of_floats():
    reduce = "%r = gpu.subgroup_reduce add %f uniform cluster(size = 4, stride = 2) : (f32) -> f32"
    body = [load("%v"), "%f = arith.sitofp %v : i32 to f32", reduce, "%n = arith.fptosi %r : f32 to i32", store("%n")]
    expected = [sum(NUMBERS[n & ~6 : (n & ~6) + 8 : 2]) for n in range(32)]
    assert result(*body, array=NUMBERS, threads=(32, 1, 1))[:32] == expected


@pytest.mark.parametrize("kind", ["add", "minsi"])
def test_upstreams_own_lowering_of_a_subgroup_reduce(kind):
    pipeline = "gpu-kernel-outlining,gpu.module(convert-gpu-to-nvvm{has-redux}),gpu-launch"
    body = [load("%v"), f"%r = gpu.subgroup_reduce {kind} %v uniform : (i32) -> i32", store("%r")]
    outcome = run(*body, array=NUMBERS, threads=(64, 1, 1), pipeline=pipeline)
    outcome.assert_close(by_warp(FOLDS[kind], 64) + NUMBERS[64:])
    assert outcome.repairs == ()


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        ("gpu.lane_id", [n % 32 for n in range(70)]),
        ("gpu.subgroup_id : index", [n // 32 for n in range(70)]),
        ("gpu.num_subgroups : index", [3] * 70),
        ("gpu.subgroup_size : index", [32] * 70),
    ],
)
def test_the_places_of_a_thread(operation, expected, gpu):
    place = "%n = affine.apply affine_map<()[x, y, z] -> (x + 7 * y + 35 * z)>()[%tx, %ty, %tz]"
    body = [place, f"%id = {operation}", "%v = arith.index_cast %id : index to i32", store("%v", "%n")]
    assert result(*body, threads=(7, 5, 2), gpu=gpu)[:70] == expected


@recent
def test_votes():
    body = ["%all = arith.constant -1 : i32", "%low = arith.cmpi ult, %t, %i3 : i32"]
    body += ["%bits = nvvm.vote.sync ballot %all, %low -> i32", store("%bits", "%c0")]
    for kind, index in (("any", "%c1"), ("all", "%c2")):
        body += [f"%{kind}1 = nvvm.vote.sync {kind} %all, %low -> i1 %{kind}2 = arith.extui %{kind}1 : i1 to i32"]
        body += [store(f"%{kind}2", index)]
    assert result(*body, threads=(32, 1, 1))[:3] == [0b111, 1, 0]


BYTES, VIEW = (f"memref<{shape}, #gpu.address_space<workgroup>>" for shape in ("?xi8", "4xi32"))
DYNAMIC = f"%bytes_ = gpu.dynamic_shared_memory : {BYTES} %d = memref.view %bytes_[%c32][] : {BYTES} to {VIEW}"
REVERSING = [DYNAMIC, f"memref.store %t, %d[%tx] : {VIEW}", "gpu.barrier", "%mirror = arith.subi %c3, %tx : index"]
REVERSING += [f"%v = memref.load %d[%mirror] : {VIEW}", store("%v")]


def test_dynamic_shared_memory_has_the_size_that_the_launch_gives():
    assert result(*REVERSING, dynamic=48)[:4] == [3, 2, 1, 0]
    assert [finding.kind for finding in run(*REVERSING, dynamic=44).findings] == ["out-of-bounds"]


def test_a_block_finds_nothing_of_the_last_in_shared_memory():
    body = [load("%v", "%c0", "%s"), store("%v", "%bx"), store("%i5", "%c0", "%s")]
    assert result(*body, threads=(1, 1, 1), blocks=(2, 1, 1))[:2] == [-1, -1]


def test_blocks_can_wait_for_each_other_and_keep_their_own_shared_memory():
    body = ["%b = arith.index_cast %bx : index to i32", store("%b", "%c0", "%s"), atomic("%old", "addi", "%i1")]
    body += [wait_until("%i3"), load("%v", "%c0", "%s"), "%at = arith.addi %bx, %c1 : index", store("%v", "%at")]
    assert result(*body, threads=(1, 1, 1), blocks=(3, 1, 1))[:4] == [3, 0, 1, 2]


def test_math_that_libm_lacks():
    body = ["%f = arith.constant 0.0625 : f32", load("%v"), "%g = arith.sitofp %v : i32 to f32"]
    body += [
        "%h = arith.mulf %f, %g : f32",
        "%r = math.rsqrt %h : f32",
        "%n = arith.fptosi %r : f32 to i32",
        store("%n"),
    ]
    assert result(*body, array=[1, 4, 16, 64]) == [4, 2, 1, 0]


def test_printf():
    body = ["%b = arith.constant 7 : i8", "%x = arith.constant 2.5 : f32"]
    body += [f'gpu.printf "@k ptr<3> %lld|%3d|%-6.2f|%x|100%%\\n"{COMMA} %tx, %b, %x, %i32 : index, i8, f32, i32']
    lines = [f"@k ptr<3> {n}|  7|2.50  |20|100%" for n in range(2)]
    assert run(*body, 'gpu.printf "no arguments\\n"', threads=(2, 1, 1)).stdout.splitlines()[::2] == lines
    assert "reads past the end" in run(f'gpu.printf "%d %d"{COMMA} %t : i32').message


ASSERTING = [
    "%low = arith.cmpi ult, %tx, %c2 : index",
    'cf.assert %low, "too far" loc(callsite("inner"("a.cc":7:9) at "b.cc":10:8))',
    "gpu.barrier",
    store("%i5"),
]
FAILURES = [
    f"a.cc:7: inner: block: [{b},0,0], thread: [{t},0,0] Assertion `too far` failed." for b in "01" for t in "23"
]


@recent
def test_a_failed_assertion_is_a_failure():
    outcome = run(*ASSERTING, blocks=(2, 1, 1))
    assert (outcome.status, outcome.message.splitlines()[1:]) == ("crash", FAILURES)
    assert result(*ASSERTING, threads=(2, 1, 1))[:3] == [5, 5, 0]


def lit(tmp_path, source):
    main = f"func.func @main() {{ %n = arith.constant 8 : index %m = memref.alloc(%n) : {M}"
    main += f' call @f(%m) : ({M}) -> () vector.print str "the host goes on" memref.dealloc %m : {M} return }}'
    runner = "mlir-runner --shared-libs=%mlir_cuda_runtime,%mlir_c_runner_utils --entry-point-result=void"
    line = f"// RUN: mlir-opt %s -gpu-lower-to-nvvm-pipeline=cubin-format=isa | {runner} > %t 2>&1\n// RUN: cat %t\n"
    (tmp_path / "test.mlir").write_text(line + source + main)
    return command("lit", tmp_path / "test.mlir", "-Dgpu=emulated", "-a").stdout


@recent
@pytest.mark.slow
def test_in_lit_a_failed_assertion_passes_only_a_test_that_looks_for_it(tmp_path):
    assert "FAIL: " in lit(tmp_path, program(*ASSERTING, blocks=(2, 1, 1)))
    printed = lit(tmp_path, "// CHECK: Assertion `too far` failed\n" + program(*ASSERTING, blocks=(2, 1, 1)))
    assert "PASS: " in printed
    assert all(line in printed for line in (*FAILURES, "| the host goes on"))


def test_in_lit_what_is_missing_is_unsupported_by_name(tmp_path):
    printed = lit(tmp_path, program("%now = nvvm.read.ptx.sreg.clock : i32", store("%now")))
    assert "UNSUPPORTED: " in printed
    assert "uses nvvm.read.ptx.sreg.clock" in printed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("refused", "allowed", "words"),
    [
        ({"threads": (33, 32, 1)}, {"threads": (32, 32, 1)}, "at most 1024 threads"),
        ({"threads": (1, 1, 65)}, {"threads": (1, 1, 64)}, "a block is at most"),
        ({"blocks": (1, 65536, 1)}, {"blocks": (1, 2, 1)}, "a grid is at most"),
        ({"dynamic": 163 * 1024 - 255}, {"dynamic": 163 * 1024 - 256}, "sm_80 allows 166,912"),
    ],
)
def test_a_launch_that_cuda_refuses(refused, allowed, words):
    body = [store("%i1", "%c0", "%s"), "gpu.barrier", load("%v", "%c0", "%s"), store("%v", "%c0")]
    outcome = run(*body, **refused)
    assert (outcome.status, words in outcome.message) == ("crash", True), outcome
    assert result(*body, **allowed)[0] == 1


@pytest.mark.parametrize(("count", "status"), [(12288, "ok"), (12289, "crash")])
def test_static_shared_memory_has_a_lower_limit(count, status):
    shared = f"memref<{count}xi32, #gpu.address_space<workgroup>>"
    body = f"memref.store %t, %s[%tx] : {shared} gpu.barrier %v = memref.load %s[%c1] : {shared}"
    assert run(body, store("%v"), shared=shared).status == status


@recent
@pytest.mark.parametrize(
    ("body", "sanitize", "words"),
    [
        ([only("ult, %tx, %c2", "gpu.barrier")], True, "thread [2,0,0] ended without reaching"),
        (
            [only("ult, %tx, %c2", store("%t"), "gpu.barrier"), only("uge, %tx, %c2", "gpu.barrier")],
            False,
            "at another",
        ),
        (
            [only("ult, %tx, %c2", "%w, %ok = gpu.shuffle xor %t, %i1, %i32 : i32", store("%w")), "gpu.barrier"],
            False,
            "waits for its warp",
        ),
        (["%w, %ok = gpu.shuffle xor %t, %i1, %i2 : i32 " + store("%w")], False, "leaves it out"),
    ],
)
def test_threads_that_wait_in_vain_are_reported(body, sanitize, words):
    [finding] = run(*body, sanitize=sanitize).findings
    assert (finding.kind, finding.line, words in finding.message) == ("divergent-barrier", FIRST, True), finding


def test_without_sanitize_a_thread_that_has_ended_holds_no_other_up_as_on_a_device():
    assert result(only("ult, %tx, %c2", "gpu.barrier", store("%i1")), sanitize=False)[:3] == [1, 1, 0]


@recent
@pytest.mark.parametrize(("index", "kinds"), [("%c2", []), ("%c1", ["misaligned"])])
def test_a_store_needs_the_alignment_that_it_states(index, kinds):
    pair = "%pair = arith.constant dense<7> : vector<2xi32>"
    outcome = run(pair, f"vector.store %pair, %m[{index}] {{alignment = 8}} : {M}, vector<2xi32>", sanitize=False)
    assert (outcome.status == "ok", [finding.kind for finding in outcome.findings]) == (not kinds, kinds)
