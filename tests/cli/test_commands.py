import json

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from programs import COMPILER_CRASH, FAULTS, LOWER, SCALE, command, identity, spmv


@pytest.fixture
def run(tmp_path):
    def run(source, *arguments):
        (tmp_path / "un café.mlir").write_text(source)
        return command("run", "un café.mlir", *arguments, cwd=tmp_path)

    return run


def test_the_ir_goes_to_standard_output_and_the_verdict_to_standard_error(toolchain):
    done = command("run", "-", "-p", "bufferize", "-p", "dealloc", input=SCALE)
    assert done.returncode == 0
    assert "memref.alloc" in done.stdout or "bufferization.clone" in done.stdout
    assert done.stderr.startswith("ok\n")
    assert toolchain.version in done.stderr


@pytest.mark.parametrize("matrix", ["a.npz", "a b.mtx", "a.npy", "[[0, 2], [3, 0]]"])
def test_arguments_from_files_and_literals(run, tmp_path, matrix):
    dense = np.float32([[0, 2], [3, 0]])
    sp.save_npz(tmp_path / "a.npz", sp.coo_array(dense))
    np.save(tmp_path / "a.npy", dense)
    market = "\ufeff%%MatrixMarket matrix coordinate real general\r\n% é\r\n2 2 2\r\n1 2 2\r\n2 1 3\r\n"
    (tmp_path / "a b.mtx").write_bytes(market.encode())
    np.savez(tmp_path / "x.npz", np.float32([1, 10]))
    scipy.io.mmwrite(tmp_path / "y.mtx", np.array([[19.0], [2.0]]))
    arguments = ["--arg", matrix, "--arg", "x.npz", "--arg", "[-1, -1]", "--expect", "y.mtx"]
    done = run(spmv(element="f32"), "-p", "sparse-codegen", "--entry", "spmv", *arguments)
    assert (done.returncode, done.stdout) == (0, "returned value 1 = [19.  2.]\n")


def test_check_reads_the_files_own_lines(run):
    assert run(SCALE + "// CHECK: memref", "-p", "bufferize", "--check").returncode == 0
    assert run(SCALE + "// CHECK: memref", "--check").returncode == 1
    assert run(FAULTS + "// CHECK: 7", "-p", LOWER, "--entry", "fine", "--check").returncode == 0


def test_json_of_a_crash(toolchain):
    done = command("run", COMPILER_CRASH[0], "-p", COMPILER_CRASH[1], "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["schema"], report["status"], report["phase"]) == (1, 1, "crash", "passes")
    assert (report["ir"], report["findings"], report["culprit"]) == (None, [], "buffer-loop-hoisting")
    assert report["toolchain"]["version"] == toolchain.version


def test_json_holds_nan_and_complex_numbers(run):
    arguments = ["--entry", "f", "--arg", "nan", "--arg", "1-2j", "--json"]
    values = json.loads(run(identity("f32", "complex<f64>"), "-p", LOWER, *arguments).stdout)["values"]
    assert [value["data"] for value in values] == ["nan", {"real": 1, "imag": -2}]


@pytest.mark.parametrize(
    ("source", "arguments", "code", "status"),
    [
        ("junk", [], 1, "rejected"),
        (FAULTS, ["-p", LOWER, "--entry", "fine", "--expect", "2"], 1, "mismatch"),
        (FAULTS, ["-p", LOWER, "--entry", "chatter", "--output-limit", "1KB"], 1, "resource-limit"),
        (identity("f80"), ["-p", LOWER, "--entry", "f", "--arg", "1"], 4, "unsupported"),
        (SCALE, ["--entry", "nothing"], 2, "usage-error"),
        (SCALE, ["--no-such-flag"], 2, "usage-error"),
        (SCALE, ["--memory-limit", "lots"], 2, "usage-error"),
    ],
)
def test_exit_codes(run, source, arguments, code, status):
    done = run(source, *arguments, "--json")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (code, status)


@pytest.mark.parametrize("name", ["junk.npy", "junk.npz", "junk.mtx", "absent.npy", "junk.csv"])
def test_a_bad_value_file_gets_one_message(run, tmp_path, name):
    if "junk" in name:
        (tmp_path / name).write_bytes(bytes(range(256)))
    done = run(SCALE, "--entry", "scale", "--arg", name)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert name in done.stderr


def test_listings():
    assert "sparse-vectorized" in command("pipelines").stdout
    assert command("pipelines", "dealloc").stdout == "builtin.module(buffer-deallocation-pipeline)\n"
    assert "one-shot-bufferize" in json.loads(command("passes", "--json").stdout)["passes"]
    assert "dense-outer-loop" in command("passes", "sparsifier").stdout
    assert "did you mean 'sparsifier'" in command("passes", "sparsifer").stderr


def test_doctor(toolchain):
    printed = command("doctor").stdout
    assert all(word in printed for word in (toolchain.version, "libmlir_c_runner_utils", "FileCheck", "GPU"))
    assert ("hides faults" in printed) != toolchain.assertions
