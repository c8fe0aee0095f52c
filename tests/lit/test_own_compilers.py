"""`-Dsanitize=1` and `-Dvalidate=1` on suites whose RUN lines have their own compiler."""

import re
import shlex
import subprocess
import sys

import pytest
from programs import EXAMPLES, SCALE

PLAIN = """import lit.formats
config.name, config.suffixes = "theirs", [".mlir"]
config.test_format = lit.formats.ShTest()
"""
ADOPTED = PLAIN + "from testbench.lit import MlirTest\nconfig.test_format = MlirTest()\n"
LOWERING = "--convert-to-llvm --reconcile-unrealized-casts"
RUNNER = "mlir-runner -entry-point-result=void"
CLEAN = """func.func @main() {
  %m = memref.alloc() : memref<i8>
  memref.dealloc %m : memref<i8>
  return
}
"""
LEAKS = CLEAN.replace("  memref.dealloc %m : memref<i8>\n", "")
PRODUCT = "func.func @f(%a: i8, %b: i8) -> i8 {\n  %r = arith.muli %a, %b : i8\n  return %r : i8\n}\n"


@pytest.fixture
def their_bin(opt_program, tmp_path):
    """A folder with their compiler under three names. With `--cse`, it turns each product of integers into a sum."""
    (folder := tmp_path / "their-bin").mkdir()
    (folder / "real").symlink_to(opt_program)
    for name in ("my-opt", "compiler", "mlir-opt"):
        (folder / name).write_text("""#!/bin/bash
        set -o pipefail
        case "$*" in *cse*) edit=s/arith.muli/arith.addi/;; esac
        "$(dirname "$0")/real" "$@" | sed "$edit"
        """)
        (folder / name).chmod(0o755)
    return folder


@pytest.fixture(params=["substituted", "on the PATH", "as mlir-opt", "-Dopt", "--toolchain"])
def their_suite(request, lit, their_bin):
    """Run tests in whose RUN lines `OPT` is their compiler."""
    name = {"as mlir-opt": "mlir-opt", "-Dopt": "compiler", "--toolchain": "mlir-opt"}.get(request.param, "my-opt")
    configs = {
        "substituted": f"{ADOPTED}config.substitutions.append(('my-opt', {str(their_bin / name)!r}))",
        "--toolchain": "",
    }
    config = configs.get(request.param, f"{PLAIN}config.environment['PATH'] = '{their_bin}:/usr/bin:/bin'")
    flags = {"-Dopt": ["-Dopt=compiler"], "--toolchain": ["--toolchain", their_bin / "compiler"]}.get(request.param, [])

    def run(tests, check):
        files = {f"{test}.mlir": text.replace("OPT", name) for test, text in tests.items()}
        return lit(files | ({"lit.cfg.py": config} if config else {}), check, *flags)

    return run


@pytest.mark.slow
def test_the_memory_checker_watches_what_their_compiler_made(their_suite, lit):
    to_runner = f"// RUN: OPT %s | OPT {LOWERING} | {RUNNER}\n"
    to_us = f"// RUN: OPT %s {LOWERING} | testbench run - --entry main\n"
    tests = {
        "clean": to_runner + CLEAN,
        "leaks": to_runner + LEAKS,
        "piped": to_us + LEAKS,
        "text": f"// RUN: OPT %s\n{CLEAN}",
    }
    assert their_suite(tests, "-Dsanitize=1") == {"clean": "PASS", "leaks": "FAIL", "piped": "FAIL", "text": "PASS"}
    assert "leaks.mlir:3" in lit.outputs["leaks"]
    assert "piped.mlir:3" in lit.outputs["piped"]
    assert "-Dsanitize=1: 3 test(s) checked, 0 could not be checked, 1 run no compiled code" in lit.done.stdout


@pytest.mark.slow
def test_their_compilers_passes_are_validated(their_suite, lit):
    tests = {
        "right": f"// RUN: OPT %s --canonicalize -o %t\n{PRODUCT}",
        "wrong": f"// RUN: cat %s | OPT --split-input-file --cse --mlir-print-op-generic\n{CLEAN}// -----\n{PRODUCT}",
        "hidden": f"// RUN: sh -c 'OPT --cse' <%s\n{PRODUCT}",
    }
    assert their_suite(tests, "-Dvalidate=1") == {"right": "PASS", "wrong": "FAIL", "hidden": "UNCHECKED"}
    assert "@f: differs after cse" in lit.outputs["wrong"]
    assert "-Dvalidate=1: 2 test(s) checked, 1 could not be checked" in lit.done.stdout


def test_their_own_runner_gives_way_to_the_checker(lit, their_bin, toolchain):
    (their_bin / "mlir-runner").write_text("#!/bin/sh\ncat >/dev/null")
    (their_bin / "mlir-runner").chmod(0o755)
    library = f"-shared-libs={their_bin}/libmlir_c_runner_utils.so"
    tests = {
        "lit.cfg.py": f"{ADOPTED}config.environment['PATH'] = '{their_bin}:/usr/bin:/bin'",
        "t.mlir": f"// RUN: mlir-opt %s {LOWERING} | {RUNNER} {library}\n{LEAKS}",
    }
    assert lit(tests) == {"t": "PASS"}, lit.outputs["t"]
    assert lit(tests, "-Dsanitize=1") == {"t": "FAIL"}
    tests["t.mlir"] = tests["t.mlir"].replace(library, "--mattr=")
    assert lit(tests, "-Dsanitize=1") == {"t": "UNSUPPORTED"}
    assert (lit.done.returncode, "0 test(s) checked, 1 could not be checked" in lit.done.stdout) == (1, True)


def test_a_testbench_command_runs_its_passes_in_their_compiler(lit, their_bin):
    test = f"// RUN: testbench run %s -p cse,lower-to-llvm --entry f --arg 3 --arg 4 --expect 12\n{PRODUCT}"
    (their_bin / "my-opt").write_text(
        (their_bin / "my-opt").read_text().replace("arith.", "llvm.").replace("muli/", "mul/").replace("addi/", "add/")
    )
    assert (lit({"t.mlir": test}), lit({}, "--toolchain", their_bin / "my-opt")) == ({"t": "PASS"}, {"t": "FAIL"})


def test_a_signature_comes_from_the_test(lit, opt_program):
    page = (EXAMPLES.parent / "docs" / "own-compiler.md").read_text()
    run_line = re.search(r"(?m)^// RUN: .*--signature-from.*", page)[0].replace("my-opt", shlex.quote(opt_program))
    tests = {"right.mlir": run_line + SCALE, "wrong.mlir": run_line + SCALE.replace("mulf", "addf")}
    assert lit(tests) == {"right": "PASS", "wrong": "FAIL"}


def test_semantics_come_from_a_parameter(lit, their_bin, tmp_path):
    (file := tmp_path / "s.py").write_text(
        "from testbench.semantics import operation\noperation('my.neg')(lambda x: -x)"
    )
    source = PRODUCT.replace("%r = arith.muli %a,", '%n = "my.neg"(%a) {like = @g} : (i8) -> i8 %r = arith.muli %n,')
    tests = {"t.mlir": f"// RUN: {their_bin}/my-opt %s --allow-unregistered-dialect --cse\n{source}"}
    assert (lit(tests, "-Dvalidate=1"), lit.done.returncode) == ({"t": "UNCHECKED"}, 1)
    assert lit(tests, "-Dvalidate=1", f"-Dsemantics={file}") == {"t": "FAIL"}


@pytest.mark.slow
@pytest.mark.parametrize("check", ["sanitize", "validate"])
def test_a_run_that_checked_nothing_fails(lit, check):
    assert lit({"lit.cfg.py": ADOPTED, "t.mlir": "// RUN: true"}, f"-D{check}=1") == {"t": "PASS"}
    assert (lit.done.returncode, f"error: -D{check}=1" in lit.done.stderr) == (1, True)
    stock = [sys.executable, "-c", "import lit.main; lit.main.main()", lit.folder]
    codes = [
        subprocess.run([*stock, *flags], capture_output=True, check=False).returncode
        for flags in ([], [f"-D{check}=1"])
    ]
    assert codes == [0, 1]
    of_its_own = PLAIN.replace("ShTest()", "ShTest(preamble_commands=['true'])")
    assert lit({"lit.cfg.py": of_its_own}, f"-D{check}=1") == {"t": "PASS"}
    assert (lit.done.returncode, "1 could not be checked" in lit.done.stdout) == (1, True)


@pytest.mark.slow
def test_what_their_compiler_prints_beside_the_module_is_not_taken_for_it(lit, their_bin):
    (their_bin / "my-opt").write_text('#!/bin/sh\necho "3 loops tiled"\nexec "$(dirname "$0")/real" "$@"')
    tests = {
        "right.mlir": f"// RUN: {their_bin}/my-opt %s --cse\n{PRODUCT}",
        "wrong.mlir": f"// RUN: {their_bin}/my-opt %s --canonicalize\n{(EXAMPLES / 'low_byte.mlir').read_text()}",
    }
    assert lit(tests, "-Dvalidate=1") == {"right": "PASS", "wrong": "FAIL"}
    assert "@low_byte: differs after canonicalize" in lit.outputs["wrong"]
    assert "2 test(s) checked" in lit.done.stdout
