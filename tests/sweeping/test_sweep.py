import itertools
import json

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from programs import CASES, EXAMPLES, command, identity

import testbench as tb
from testbench.engine.gpu.driver import has_driver
from testbench.sweeping import causes, combinations, timing

MATRIX, X = np.array([[1.0, 2, 3, 4], [0, 5, 0, 0], [6, 0, 0, 7], [0, 0, 0, 0]]), np.array([1.0, 10, 100, 1000])
SPMV = {"source": EXAMPLES / "spmv.mlir", "alias": "CSR", "entry": "spmv", "args": (MATRIX, X, np.zeros(4))}
AROUND_THE_FAULT = {"encoding": ["csr", "coo"], "enable_runtime_library": None, "vl": [0, 4]}


@pytest.mark.slow
@pytest.mark.parametrize("judge", [{"expect": MATRIX @ X}, {}], ids=["by-numpy", "by-the-interpreter"])
def test_it_says_what_the_vectorized_coo_fault_needs(judge):
    swept = tb.sweep(**SPMV, vary=AROUND_THE_FAULT, **judge)
    [group] = swept.groups
    assert group.needs == [{"encoding": ["coo"], "enable-runtime-library": ["false"], "vl": ["4"]}]
    with pytest.raises(tb.Failed, match="mismatch"):
        swept.assert_ok()


@pytest.mark.slow
def test_it_finds_the_coo_sddmm_fault():
    dense = np.array([[1.0, 2, 3, 4], [5, 0, 6, 0]])
    call = {"entry": "f", "args": (dense, np.ones((2, 2)), np.ones((2, 4))), "expect": 2 * dense}
    vary = {"encoding": ["csr", "coo"], "enable-runtime-library": None}
    swept = tb.sweep(CASES / "wrong-result" / "coo-sddmm-runtime-library.mlir", alias="#S", vary=vary, **call)
    assert [group.needs for group in swept.groups] == [[{"encoding": ["coo"], "enable-runtime-library": ["true"]}]]


@pytest.mark.slow
def test_the_same_ir_is_marked_and_correct_kernels_are_timed():
    vary = {"encoding": ["coo"], "enable-runtime-library": [False], "enable-arm-neon": None, "vl": [0, 4]}
    results = tb.sweep(**SPMV, vary=vary, expect=MATRIX @ X, time=True).results
    assert [result.same_ir_as for result in results] == [None, None, results[0].values, results[1].values]
    assert [result.kernel_seconds is not None for result in results] == [True, False, True, False]
    assert [result.rank for result in results] == [1, None, 1, None]
    assert results[0].kernel_spread >= 0


def test_the_gpu_axis_says_that_it_is_emulated():
    swept = tb.sweep(**SPMV, vary={"encoding": ["csr"], "gpu": None}, expect=MATRIX @ X)
    swept.assert_ok()
    _, library, kernels = (result.outcome for result in swept.results)
    assert "mgpuSpMV" in library.gpu.calls
    assert "mgpuLaunchKernel" in kernels.gpu.calls
    assert "emulated" in str(swept)


def test_values_that_do_not_suit_the_data_are_no_fault():
    swept = tb.sweep(**SPMV | {"args": (np.eye(3), np.ones(3), np.zeros(3))}, vary={"encoding": ["bsr", "csr"]})
    assert [result.outcome.status for result in swept.results] == ["unsupported", "ok"]


def test_each_reason_for_being_unsupported_has_its_own_row():
    a, x = sp.random_array((1001, 1001), density=0.1, rng=0).tocsr(), np.ones(1001)
    vary = {"encoding": ["csr", "dense", "bsr"], "width": [32, 16]}
    overflow, blocks = tb.sweep(**SPMV | {"args": (a, x, 0 * x)}, vary=vary, expect=a @ x).groups
    assert (overflow.needs, blocks.needs) == ([{"encoding": ["csr"], "width": ["16"]}], [{"encoding": ["bsr"]}])
    assert "overflows posWidth" in overflow.signature
    assert "do not divide" in blocks.signature


def test_a_mistake_in_an_argument_is_not_taken_for_a_misfit():
    with pytest.raises(tb.UsageError, match="overflows f32"):
        tb.sweep(identity("f32"), entry="f", args=(1e300,), vary={"vl": None})


def test_a_configuration_that_is_not_lowered_is_unsupported():
    swept = tb.sweep(identity("i8"), "bufferize", entry="f", args=(1,), vary={"copy-before-write": None})
    assert [result.outcome.status for result in swept.results] == ["unsupported"] * 2


def test_a_wrong_expectation_is_one_row_that_needs_nothing():
    [group] = tb.sweep(**SPMV, vary=AROUND_THE_FAULT, expect=MATRIX.T @ X).groups
    assert (group.needs, len(group.results)) == ([{}], 8)


@pytest.mark.parametrize("status", [tb.Status.CRASH, tb.Status.MISMATCH])
def test_a_rare_failure_invents_no_needs_for_a_general_one_that_it_hides(status):
    rows = combinations.every({"a": "01", "b": "01", "c": "01"})
    outcomes = [tb.Outcome(status, "passes", "abort", culprit=name) for name in ["general"] * 7 + ["rare"]]
    results = [causes.Result(values, outcome, None, None) for values, outcome in zip(rows, outcomes, strict=True)]
    assert [group.needs for group in causes.groups_of(results, ())] == [[{}], [{"a": ["1"], "b": ["1"], "c": ["1"]}]]


def test_the_exit_code_says_that_a_configuration_was_not_checked():
    call = ["--entry=spmv", "--arg=[[1, 2, 3]]", "--arg=[1, 1, 1]", "--arg=[0]", "--expect=[6]"]
    arguments = ("sweep", SPMV["source"], "--alias=CSR", *call)
    assert command(*arguments, "--vary=encoding=csr,bsr").returncode == 0
    assert command(*arguments, "--vary=encoding=bsr", "--allow-unchecked").returncode == 4
    assert command(*arguments, "--vary=encoding=bsr", "--vary=encoding=csr").returncode == 2


@pytest.mark.skipif(has_driver(), reason="this machine can run it")
def test_a_configuration_that_cannot_be_run_is_not_checked():
    swept = tb.sweep(**SPMV, gpu="cuda", expect=MATRIX @ X, vary={"gpu": ["libgen"]})
    assert {result.unchecked for result in swept.results} == {"unsupported"}


WRONG = {"encoding": ["coo"], "enable-runtime-library": [False], "vl": [4]}
# The interpreter has no clock.
TIMED_SPMV = SPMV | {
    "source": SPMV["source"].read_text().replace("  return", "  %t = call @rtclock() : () -> f64\n  return")
    + "func.func private @rtclock() -> f64"
}


@pytest.mark.slow
def test_a_fault_that_all_configurations_share_is_found():
    swept = tb.sweep(**SPMV, vary=WRONG | {"width": [0, 32]})
    assert (swept.judged_by, {result.outcome.status for result in swept.results}) == ("interpreter", {"mismatch"})
    tb.sweep(**SPMV, vary=WRONG | {"vl": [0]}).assert_ok()


@pytest.mark.slow
def test_the_majority_judges_what_the_interpreter_cannot_run():
    swept = tb.sweep(**TIMED_SPMV, vary=WRONG | {"encoding": ["csr", "coo"], "vl": [0, 4]})
    assert swept.judged_by == "majority"
    assert [result.outcome.status for result in swept.results] == ["ok", "ok", "ok", "mismatch"]


@pytest.mark.parametrize("others", [{}, {"enable-arm-neon": None}], ids=["alone", "beside-the-same-code"])
def test_a_wrong_result_is_no_majority_by_itself(others):
    swept = tb.sweep(**TIMED_SPMV, vary=WRONG | others)
    assert {result.unchecked for result in swept.results} == {"not compared"}
    assert "tb-cell tb-good" not in swept._repr_html_()
    assert ": 0 ok" in str(swept)
    with pytest.raises(tb.Failed, match="not compared"):
        swept.assert_ok()


def test_a_kernel_that_fails_when_it_is_called_again_does_not_pass():
    source = """
    memref.global "private" @fresh : memref<i1> = dense<true>
    func.func @once() {
      %g = memref.get_global @fresh : memref<i1>
      %fresh = memref.load %g[] : memref<i1>
      cf.assert %fresh, "called again"
      %no = arith.constant false
      memref.store %no, %g[] : memref<i1>
      return
    }"""
    swept = tb.sweep(source, entry="once", vary={"vl": [0]}, time=True)
    with pytest.raises(tb.Failed, match="1 failed when timed"):
        swept.assert_ok()


@pytest.mark.parametrize(
    "configuration",
    tb.configurations(
        EXAMPLES / "chain.mlir", "end-to-end", pairwise=True, entry="chain", args=[np.eye(8).tolist()] * 2
    ),
    ids=str,
)
def test_a_sweep_parametrizes_a_test(configuration):
    outcome = configuration.run()
    outcome.assert_close(np.eye(8))
    assert f"analysis-heuristic={configuration.values['analysis-heuristic']}" in outcome.pipeline


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"alias": "CRS"}, "the source has: #CSR"),
        ({"source": SPMV["source"].read_text().replace(", #CSR>", ">") + "// #CSR"}, "no type uses #CSR"),
        ({"vary": {"vll": None}}, "'vl'"),
        ({"vary": {"encoding": ["cooo"]}}, "'coo'"),
        ({"vary": {"vl": list(range(20_000))}}, "sweep pairwise"),
    ],
)
def test_mistakes(options, words):
    with pytest.raises(tb.UsageError, match=words):
        tb.sweep(**SPMV | options)


@pytest.mark.slow
def test_the_command():
    case = CASES / "wrong-result" / "coo-vectorized-spmv.mlir"
    arguments = ("sweep", case, "--entry=main", "-p", "sparse-codegen", "--vary", "vl=0,1,4")
    done = command(*arguments, "--json")
    assert (done.returncode, json.loads(done.stdout)["groups"][0]["needs"]) == (1, [{"vl": ["4"]}])
    assert "3 configurations: 2 ok" in command(*arguments).stdout


AXES = st.lists(st.integers(1, 4), min_size=1, max_size=4).map(
    lambda sizes: {f"axis{n}": list(map(str, range(size))) for n, size in enumerate(sizes)}
)


@given(AXES)
def test_pairwise_lets_any_two_values_meet(axes):
    def pairs(rows):
        return {pair for row in rows for pair in itertools.combinations(row.items(), min(2, len(axes)))}

    assert pairs(combinations.pairwise(axes)) == pairs(combinations.every(axes))


@given(AXES, st.randoms(use_true_random=False))
def test_the_needs_pick_out_just_what_failed(axes, random):
    rows = combinations.every(axes)
    failing = [row for row in rows if random.random() < 0.3]
    needs = combinations.needs(failing, [row for row in rows if row not in failing])
    assert [row for row in rows if any(all(row[axis] in one[axis] for axis in one) for one in needs)] == failing


@pytest.mark.parametrize("form", ["module", "bytecode"])
def test_the_encoding_of_a_source_that_is_not_text(form, tmp_path):
    from mlir import ir

    source = ir.Module.parse((EXAMPLES / "spmv.mlir").read_text(), ir.Context())
    if form == "bytecode":
        with (tmp_path / "spmv.mlirbc").open("wb") as file:
            source.operation.write_bytecode(file)
        source = tmp_path / "spmv.mlirbc"
    call = {"entry": "spmv", "args": ([[1, 2], [0, 3]], [1, 10], [0, 0]), "expect": ([21, 30],)}
    swept = tb.sweep(source, alias="CSR", vary={"encoding": ["csr", "csc"]}, **call)
    assert [(result.outcome.status, result.same_ir_as) for result in swept.results] == [("ok", None)] * 2


@pytest.mark.slow
def test_a_pairwise_sweep_names_only_the_values_that_matter():
    vary = {"encoding": ["csr", "dcsr", "coo"], "width": [0, 32, 16], "enable_runtime_library": None, "vl": [0, 4]}
    call = SPMV | {"vary": vary, "pairwise": True, "expect": MATRIX @ X}
    planned = [configuration.values for configuration in tb.configurations(**call)]
    swept = tb.sweep(**call)
    assert [result.values for result in swept.results] == planned
    [group] = swept.groups
    assert group.needs == [{"encoding": ["coo"], "enable-runtime-library": ["false"], "vl": ["4"]}]


BOTH = """
!A = tensor<2x4xf64, #S>
!M = tensor<?x?xf64, #S>
!V = tensor<?xf64>
func.func @both(%a: !A, %b: tensor<2x2xf64>, %c: tensor<2x4xf64>, %m: !M, %x: !V, %y: !V) -> (!A, !V) {
  %sampled = call @f(%a, %b, %c) : (!A, tensor<2x2xf64>, tensor<2x4xf64>) -> !A
  %product = call @spmv(%m, %x, %y) : (!M, !V, !V) -> !V
  return %sampled, %product : !A, !V
}"""


@pytest.mark.slow
def test_two_causes_get_two_rows():
    kernels = [(CASES / "wrong-result" / "coo-sddmm-runtime-library.mlir").read_text(), SPMV["source"].read_text()]
    sddmm, spmv = (text.replace("#CSR", "#S") for text in kernels)
    source = sddmm + "".join(line for line in spmv.splitlines(keepends=True) if not line.startswith("#S ="))
    source += BOTH
    dense = np.array([[1.0, 2, 3, 4], [5, 0, 6, 0]])
    call = {"entry": "both", "args": (dense, np.ones((2, 2)), np.ones((2, 4)), MATRIX, X, np.zeros(4))}
    swept = tb.sweep(source, alias="S", vary=AROUND_THE_FAULT, expect=(2 * dense, MATRIX @ X), **call)
    assert [(group.signature, group.needs) for group in swept.groups] == [
        ("mismatch: sparse-tensor-conversion", [{"encoding": ["coo"], "enable-runtime-library": ["true"]}]),
        ("mismatch: sparse-vectorization", [{"encoding": ["coo"], "vl": ["4"]}]),
    ]


def test_two_crashes_that_never_meet_are_told_apart():
    def result(encoding, vl):
        outcome = tb.Outcome(tb.Status.CRASH if vl == "4" else tb.Status.OK, "passes", f"no {encoding}")
        return causes.Result({"encoding": encoding, "vl": vl}, outcome, None, None)

    groups = causes.groups_of([result(encoding, vl) for encoding in ("csr", "coo") for vl in "04"], ())
    assert [group.needs for group in groups] == [[{"encoding": [name], "vl": ["4"]}] for name in ("csr", "coo")]


@given(AXES, st.randoms(use_true_random=False))
def test_the_further_runs_find_what_any_single_cause_needs(axes, random):
    allowed = {name: sorted(random.sample(values, random.randint(1, len(values)))) for name, values in axes.items()}
    truth = {name: values for name, values in allowed.items() if values != axes[name]}

    def result(values):
        status = tb.Status.MISMATCH if combinations.meets(values, truth) else tb.Status.OK
        return causes.Result(values, tb.Outcome(status, "check"), None, None)

    results = [result(values) for values in combinations.pairwise(axes)]
    while wanted := causes.wanted_runs(results, axes):
        results += map(result, wanted)
    found = [
        {name: sorted(values) for name, values in group.needs[0].items()} for group in causes.groups_of(results, ())
    ]
    assert found == [truth] * any(one.outcome.status == "mismatch" for one in results)


def test_only_times_that_can_be_told_apart_get_different_ranks():
    times = {"a": (1.0, 0.5), "b": (1.4, 0.0), "c": (1.55, 0.0), "d": (2.0, 0.1)}
    assert timing.ranks({key: timing.Time(*time) for key, time in times.items()}) == {"a": 1, "b": 1, "c": 1, "d": 2}
    assert timing.ranks({"a": timing.Time(5e-7, 0), "b": timing.Time(1e-6, 0)}) == {"a": 1, "b": 1}
