import hashlib
import json
import re
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from programs import command, hear_ctrl_c, lit_verdict

from testbench.hunting.specimen import FAMILIES, Specimen
from testbench.passes import Pipeline
from testbench.running.interpreting import interpreted
from testbench.running.runner import rerun


def flags(folder, cases, family="sparse"):
    return ["hunt", f"--family={family}", "--seed=1226", f"--cases={cases}", f"--out={folder}", "--json"]


def hunt(folder, cases, *more, family="sparse"):
    done = command(*flags(folder, cases, family), *more)
    assert "Traceback" not in done.stderr
    return json.loads(done.stdout)


def started(folder, cases, *more):
    """A hunt that has a finding on disk, and is not finished."""
    words = [sys.executable, "-m", "testbench", *flags(folder, cases), *more]
    process = subprocess.Popen(words, stdout=subprocess.PIPE, text=True, preexec_fn=hear_ctrl_c)
    while not (folder / "hunt.json").exists() and process.poll() is None:
        time.sleep(0.01)
    return process


def without_encodings(text):
    text = re.sub(r"(?m)^#.*|, #\w+", "", text).replace("sparse_tensor.convert", "tensor.cast")
    # An empty sparse tensor holds zeros, and an empty dense one anything.
    zeros = r"%zero = arith.constant 0x0 : \3\n%any = \1\n%out = linalg.fill ins(%zero : \3) outs(%any : \2) -> \2"
    return re.sub(r"%out = (tensor.empty.* : (tensor<.*x(\w+)>))", zeros, text)


def essence(report):
    return report["counts"], [(fault["signature"], fault["case"], fault["count"]) for fault in report["faults"]]


@pytest.fixture(scope="module")
def plain(tmp_path_factory, assertions):
    return hunt(tmp_path_factory.mktemp("plain"), 30, "--no-reduce", "-j1")


@pytest.mark.slow
def test_faults_become_small_failing_tests_and_can_then_be_known(tmp_path, assertions):
    report = hunt(tmp_path / "first", 2)
    assert report["cases"] == 2
    assert len({fault["signature"] for fault in report["faults"]}) == len(report["faults"]) > 0
    for fault in report["faults"]:
        test = tmp_path / "first" / fault["reproducer"]
        assert fault["reduced"]
        assert "testbench run" not in test.read_text()
        assert lit_verdict(test) == "FAIL"
    again = hunt(tmp_path / "second", 2, "--known", tmp_path / "first")
    assert (again["faults"], again["counts"]["known"]) == ([], sum(fault["count"] for fault in report["faults"]))


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_programs_are_valid_and_reach_the_comparison(family, tmp_path):
    counts = hunt(tmp_path, 30, "--no-reduce", family=family)["counts"]
    assert "invalid" not in counts
    assert counts["compared"] >= 18


@pytest.mark.parametrize("family", ["sparse", "bufferize"])
def test_the_comparison_can_fail(family):
    cases = (Specimen(family, 7, index, 20, None).generate()[0] for index in range(20))
    case = next(case for case in cases if rerun(case).status == "ok")
    assert rerun(replace(case, expect=(case.expect[0] + 1, *case.expect[1:]))).status == "mismatch"


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_programs_are_defined_on_the_strictest_reading(family):
    for index in range(40):
        case, _ = Specimen(family, 2, index, 20, None).generate()
        interpreted(replace(case, isolate=False), is_strict=True).assert_ok()


def test_a_dealloc_program_leaks_without_its_pipeline():
    case, _ = Specimen("dealloc", 7, 0, 20, None).generate()
    assert rerun(replace(case, pipeline=Pipeline("lower-to-llvm"))).signature == "memory-error: leak"


@pytest.mark.slow
def test_numpy_agrees_with_the_dense_lowering():
    """A second opinion on the expected results, from a compiler path that shares nothing with the sparsifier."""
    cases = (Specimen("sparse", 3, index, 20, None).generate()[0] for index in range(100))
    dense = [(case, text) for case in cases if "sparse_tensor." not in (text := without_encodings(case.source.text))]
    assert len(dense) > 50
    for case, text in dense:
        rerun(case.with_text(text, pipeline=Pipeline("end-to-end"))).assert_ok()


@pytest.mark.slow
def test_a_seed_fixes_the_result_for_any_number_of_workers(plain, tmp_path):
    assert essence(hunt(tmp_path, 30, "--no-reduce", "-j3")) == essence(plain)


@pytest.mark.slow
@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_hunt_resumes(blow, plain, tmp_path):
    with started(tmp_path, 30, "--no-reduce") as process:
        process.send_signal(blow)
    record = json.loads((tmp_path / "hunt.json").read_text())
    assert record["cases"] < 30
    assert all((tmp_path / finding["reproducer"]).exists() for finding in record["findings"])
    assert essence(hunt(tmp_path, 30, "--no-reduce")) == essence(plain)


@pytest.mark.slow
def test_a_dask_cluster_that_loses_a_worker(plain, tmp_path):
    import psutil
    from distributed import LocalCluster

    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        started(tmp_path, 30, "--no-reduce", "--scheduler", cluster.scheduler_address) as process,
    ):
        psutil.Process(cluster.workers[0].pid).kill()
        assert json.loads((tmp_path / "hunt.json").read_text())["cases"] < 30
        report = json.loads(process.stdout.read())
    assert essence(report) == essence(plain)


def test_a_resumed_hunt_leaves_an_edited_reproducer_alone(tmp_path, assertions):
    (fault,) = hunt(tmp_path, 1, "--no-reduce")["faults"]
    test = tmp_path / fault["reproducer"]
    test.write_text(edited := test.read_text() + "// My note.\n")
    assert hunt(tmp_path, 1)["faults"] == [fault]
    assert test.read_text() == edited


def test_a_folder_serves_one_hunt(tmp_path):
    hunt(tmp_path, 0)
    assert "another family" in hunt(tmp_path, 1, family="bufferize")["message"]
    (tmp_path / "hunt.json").write_text("[mine]")
    assert hunt(tmp_path, 1)["status"] == "usage-error"
    assert (tmp_path / "hunt.json").read_text() == "[mine]"


# What each version of a generator makes of one seed. Add a line for a new version, and never change one.
DIGESTS = {
    ("sparse", 1): "ebc45a93e3c8f5d1",
    ("bufferize", 1): "2f70f5e8f35b5258",
    ("sparse", 2): "18b2d8f3d1a8bce5",
    ("bufferize", 2): "8dfb4b851e63b338",
    ("dealloc", 1): "fa74960951d4d591",
}


@pytest.mark.parametrize("family", FAMILIES)
def test_a_generator_that_makes_other_cases_has_a_new_version(family):
    digest = hashlib.sha256()
    for index in range(200):
        case, _ = Specimen(family, 1, index, 20, None).generate()
        arrays = (*case.args, *(case.expect or ()))
        values = [value.toarray() if sp.issparse(value) else np.asarray(value) for value in arrays]
        digest.update(repr([case.source.text, str(case.pipeline), [value.tolist() for value in values]]).encode())
    assert digest.hexdigest()[:16] == DIGESTS[family, FAMILIES[family].GENERATOR]
