"""What programs rely on. A release may add to all of this, and never take from it."""

import json
import operator
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
import surface
from IPython.core.interactiveshell import InteractiveShell
from programs import CASES, COMPILER_CRASH, EXAMPLES, FAULTS, LOWER, SCALE, command, lit_verdict, script

import testbench as tb
import testbench.passes
import testbench.semantics

RELEASED = json.loads((Path(__file__).parent / "93bddc3" / "interface.json").read_text())
CHAIN, LOW_BYTE, STALE = (EXAMPLES / f"{name}.mlir" for name in ("chain", "low_byte", "stale"))
SEMANTICS = EXAMPLES / "toy" / "semantics.py"


@pytest.mark.parametrize("module", [tb, testbench.passes, testbench.semantics], ids=lambda module: module.__name__)
def test_public_names(module):
    assert set(RELEASED[module.__name__]) <= {name for name in module.__all__ if getattr(module, name)}


def test_statuses_and_exceptions():
    assert RELEASED["statuses"].items() <= {status.name: status for status in tb.Status}.items()
    assert issubclass(tb.UsageError, tb.Error)
    assert issubclass(tb.Failed, tb.Error)
    assert issubclass(tb.Failed, AssertionError)


def breaks(released, current):
    """How a call that was written for the first list of parameters could fail with the second."""
    positional = [[parameter for parameter in side if "POSITIONAL" in parameter[1]] for side in (released, current)]
    gone = [f"{parameter[0]} changed" for parameter in released if parameter not in current]
    moved = [] if positional[1][: len(positional[0])] == positional[0] else ["the order changed"]
    new = [parameter for parameter in current if parameter not in released and not parameter[1].startswith("VAR")]
    return gone + moved + [f"{name} is required" for name, _, default in new if default is None]


@pytest.mark.parametrize("name", RELEASED["signatures"])
def test_signatures(name):
    assert breaks(RELEASED["signatures"][name], surface.signatures()[name]) == []


@pytest.mark.parametrize("changed", [lambda b, a=1: 0, lambda a, b=2: 0, lambda a: 0, lambda a, b=1, *, c: 0])
def test_a_broken_signature_is_seen(changed):
    assert breaks(surface.parameters(lambda a, b=1: 0), surface.parameters(changed))


def test_the_values_of_builders():
    current = surface.builder_choices()
    for option, values in RELEASED["builder choices"].items():
        assert set(values) <= set(current[option])


@pytest.mark.parametrize("name", RELEASED["json"])
def test_json_keys(name):
    assert set(RELEASED["json"][name]) <= set(surface.json_keys(name))


def test_named_pipelines():
    names = "bufferize bufferize-identity dealloc end-to-end gpu-kernels gpu-launch gpu-libgen lower-to-llvm"
    names += " sparse-codegen sparse-runtime sparse-vectorized decompose lower-tosa"
    assert set(names.split()) <= json.loads(command("pipelines", "--json").stdout)["pipelines"].keys()


def jit_options(toolchain):
    limits = {"timeout": 50, "memory_limit": 1 << 32, "source_limit": 1 << 20, "output_limit": 1 << 20}
    libraries = [toolchain.runtime_libraries["c_runner_utils"]]
    switches = {"sanitize": True, "timing": True, "allow_unregistered": True, "isolate": True}
    return {"opt_level": 1, "shared_libs": libraries, "gpu": "emulated", "toolchain": None, **switches, **limits}


def test_options(toolchain):
    checks = {"expect": ([3, 6],), "rtol": 1e-3, "atol": 0, "check": False, "reference": "end-to-end"}
    checks |= {"max_allocations": 9, "max_peak_bytes": 1 << 20, "max_copies": 9}
    options = {"entry": "scale", "args": ([1, 2], 3), **checks, **jit_options(toolchain)}
    tb.run(SCALE, "end-to-end", **options).assert_ok()
    tb.trace(SCALE, "end-to-end", **options).outcome.assert_ok()
    with tb.jit(SCALE, "end-to-end", **jit_options(toolchain)) as module:
        assert module["scale"]([1, 2], 3).tolist() == module.scale([1, 2], 3).tolist() == [3, 6]
        assert (module.outcome.status, module.memory.allocations, module.gpu.backend) == ("ok", 1, "emulated")


def test_the_options_of_the_interpreter(tmp_path):
    call = {"entry": "scale", "args": ([1, 2], 3), "expect": ([3, 6],)}
    tb.run(SCALE, interpret=True, semantics=SEMANTICS, reference="interpreter", **call).assert_ok()
    with tb.jit(SCALE, interpret=True) as module:
        assert module.scale([1, 2], 3).tolist() == [3, 6]
    (tmp_path / "types.mlir").write_text(SCALE)
    tb.run(tb.run(SCALE, "end-to-end").ir, signature_from=tmp_path / "types.mlir", **call).assert_ok()


def test_a_semantics_file(tmp_path):
    (tmp_path / "mine.py").write_text("""
import numpy as np
from testbench.semantics import Undefined, operation

@operation("my.fill")
def fill(x, *, offset, absent=0, result_types):
    if x < 0:
        raise Undefined("it is negative")
    return np.full(result_types[0].shape, x + offset + absent, result_types[0].dtype), x
""")
    source = """func.func @f(%x: i8) -> tensor<2xi8> {
      %t, %same = "my.fill"(%x) {offset = 3} : (i8) -> (tensor<2xi8>, i8)
      return %t : tensor<2xi8>
    }"""
    options = {"entry": "f", "interpret": True, "allow_unregistered": True, "semantics": tmp_path / "mine.py"}
    tb.run(source, args=(4,), **options).assert_close([7, 7])
    assert tb.run(source, args=(-1,), **options).status == "undefined"


def test_steps_in_a_program(opt_program):
    steps = testbench.passes.OptProgram(opt_program, "cse") + "end-to-end"
    for pipeline in (steps, str(steps), f"{opt_program}::cse | end-to-end"):
        tb.run(SCALE, pipeline, entry="scale", args=([1, 2], 3)).assert_close([3, 6])


def require(value, names):
    operator.attrgetter(*names.split())(value)


def test_documented_attributes():
    outcome = tb.run(CASES / "memory" / "read-after-free.mlir", LOWER, entry="main", sanitize=True, gpu="emulated")
    require(outcome, "status phase message pipeline source ir values memrefs stdout stderr diagnostics stack culprit")
    require(outcome, "ir_before steps_not_run signature findings memory gpu repairs timings toolchain executor")
    require(outcome.findings[0], "kind message size file line allocation_line free_line other_line")
    require(outcome.memory, "allocations total_bytes peak_bytes copies copied_bytes")
    require(outcome.gpu, "backend calls bytes_to_device bytes_to_host")
    require(outcome.toolchain, "version assertions python bindings opt runtime_libraries filecheck")
    assert pickle.loads(pickle.dumps(outcome)).signature == outcome.signature == "memory-error: use-after-free"
    require(tb.run("junk").diagnostics[0], "severity message file line column source_line")
    with pytest.raises(tb.Failed) as failure:
        outcome.assert_ok()
    assert failure.value.outcome is outcome

    traced = tb.trace(CHAIN, "cse")
    require(traced, "steps outcome")
    require(traced.steps[0], "name ir changed seconds operations functions")
    require(tb.replay(surface.REPORT), "outcome reported changes verdict reason decided_by")
    require(tb.compare(CHAIN, "cse", toolchains=[None, None]), "outcomes differences agree")
    swept = tb.sweep(CHAIN, "bufferize", vary={"copy-before-write": None}, check="CHECK: absent")
    require(swept, "results groups assert_ok judged_by")
    require(swept.results[0], "values outcome same_ir_as kernel_seconds kernel_spread rank")
    require(swept.groups[0], "signature results needs")
    require(tb.configurations(CHAIN, "bufferize")[0], "values run")


def test_the_attributes_of_validations_copies_and_hunts(tmp_path):
    validation = tb.validate(LOW_BYTE, "canonicalize")
    require(validation.functions[0], "file name verdict culprit message reproducer")
    assert validation.status == "mismatch"
    with pytest.raises(tb.Failed):
        validation.assert_ok()

    found = tb.copies(STALE, "bufferize")
    for one in (found.copies[0], found.allocations[0]):
        require(one, "line operation reason why lines remedy type bytes")

    hunt = tb.hunt("corpus", "canonicalize", corpus=LOW_BYTE, out=tmp_path, cases=8, reduce=False)
    require(hunt, "cases counts faults unconfirmed known internal_errors interrupted status assert_ok")
    require(hunt.faults[0], "signature status culprit message reproducer case count")


def job_flags(toolchain):
    """Every flag that the commands which run a job share, but for --toolchain."""
    flags = ["--pipeline", "cse", "-p", "end-to-end", "--entry", "scale", "--arg", "[1, 2]", "--arg=3"]
    flags += ["--expect", "[3, 6]", "--reference", "end-to-end", "--rtol", "1e-3", "--atol", "0"]
    flags += ["--opt-level", "1", "-O", "0", "-O1", "--shared-libs", toolchain.runtime_libraries["c_runner_utils"]]
    flags += ["--sanitize", "--gpu", "emulated", "--timing", "--allow-unregistered", "--timeout", "50"]
    flags += ["--memory-limit", "4GB", "--source-limit", "1MB", "--output-limit", "256MB"]
    flags += ["--max-allocations", "9", "--max-peak-bytes", "1MB", "--max-copies", "9"]
    return [*flags, "--no-isolate", "--isolate"]


OWN_FLAGS = {
    "run": ["--save", "saved.mlir"],
    "trace": ["--html", "trace.html"],
    "replay": ["--save", "saved.mlir"],
    "compare": [],
    "sweep": ["--vary", "copy-before-write", "--pairwise", "--time", "--workers", "1", "-j", "2"],
}


@pytest.mark.slow
@pytest.mark.parametrize("name", OWN_FLAGS)
def test_the_flags_of_jobs(name, toolchain, tmp_path):
    (tmp_path / "in.mlir").write_text(SCALE)
    flags = [*job_flags(toolchain), *OWN_FLAGS[name], "--toolchain", sys.executable, "--json"]
    done = command(name, "in.mlir", *flags, cwd=tmp_path)
    assert (done.returncode, json.loads(done.stdout)["schema"]) == (0, 1), done.stdout


def test_the_flags_of_reduce(toolchain, tmp_path):
    flags = ["--out", "other.mlir", "-o", "small.mlir", "--report", "--workers", "1", "-j", "2", "--json"]
    done = command(
        "reduce", "-", *job_flags(toolchain), "--toolchain", sys.executable, *flags, input="junk", cwd=tmp_path
    )
    assert done.returncode == 0, done.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["small.md", "small.mlir"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        "run CHAIN -p bufferize,dealloc --check",
        "sweep SPMV --alias CSR --vary encoding=csr",
        "hunt --family bufferize --out a -o b --seed 1 --cases 1 --known . --confirm PYTHON --no-reduce --reduce"
        " --timeout 30 --workers 1 -j 1 --toolchain PYTHON --json",
        "hunt --family corpus --corpus STALE --corpus CHAIN -p bufferize --semantics SEMANTICS --cases 2 -o c",
        "validate STALE CHAIN --pipeline cse -p bufferize --entry swap --seed 1 --trials 3 --finite --out a"
        " --semantics SEMANTICS --gpu emulated --timeout 50 --workers 1 --toolchain PYTHON --json",
        "validate STALE --against STALE",
        "copies STALE -p bufferize --allow-unregistered --timeout 50 --toolchain PYTHON --json",
        "run LOW_BYTE --interpret --semantics SEMANTICS --signature-from LOW_BYTE --reference interpreter"
        " --entry low_byte --arg 300 --expect 44",
        "pipelines dealloc --toolchain PYTHON --json",
        "passes cse --toolchain PYTHON --json",
        "doctor --toolchain PYTHON --json",
    ],
    ids=lambda line: line.split()[0],
)
def test_other_flags(line, tmp_path):
    words = {"PYTHON": sys.executable, "CHAIN": CHAIN, "SPMV": EXAMPLES / "spmv.mlir"}
    words |= {"STALE": STALE, "LOW_BYTE": LOW_BYTE, "SEMANTICS": SEMANTICS}
    done = command(*(words.get(word, word) for word in line.split()), cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_scheduler_flag():
    assert "--scheduler" in command("hunt", "--help").stdout


@pytest.mark.parametrize(
    ("status", "code", "source", "flags"),
    [
        ("ok", 0, FAULTS, "--entry=fine"),
        ("rejected", 1, "junk", ""),
        ("crash", 1, FAULTS, "--entry=segfault"),
        ("timeout", 1, FAULTS, "--entry=spin --timeout=1"),
        ("resource-limit", 1, FAULTS, "--entry=chatter --output-limit=1000"),
        ("mismatch", 1, FAULTS, "--entry=fine --expect=2"),
        ("memory-error", 1, (CASES / "memory" / "freed-by-both.mlir").read_text(), "--entry=main --sanitize"),
        ("undefined", 1, STALE.read_text(), "--entry=swap --arg=[1,2,3,4,5,6,7,8] --arg=8 --arg=0 --interpret"),
        ("usage-error", 2, FAULTS, "--entry=absent"),
        ("unsupported", 4, "func.func @f(%x: f80) { return }", "--entry=f --arg=1"),
    ],
    ids=lambda value: str(value)[:14],
)
def test_exit_codes(status, code, source, flags):
    pipeline = [] if "--interpret" in flags else ["-p", LOWER]
    done = command("run", "-", *pipeline, *flags.split(), "--json", input=source)
    assert (json.loads(done.stdout)["status"], done.returncode) == (status, code)


@pytest.mark.parametrize(
    ("verdict", "code", "source", "pipeline"),
    [
        ("agrees", 0, SCALE, "bufferize"),
        ("differs", 1, LOW_BYTE.read_text(), "canonicalize"),
        ("failed", 1, COMPILER_CRASH[0].read_text(), COMPILER_CRASH[1]),
        (
            "undefined",
            4,
            "func.func @f() -> i8 { %x = ub.poison : i8 %y = arith.divsi %x, %x : i8 return %y : i8 }",
            LOWER,
        ),
        ("unsupported", 4, "junk", "cse"),
    ],
    ids=lambda value: str(value)[:14],
)
def test_the_verdicts_of_validate(verdict, code, source, pipeline, tmp_path):
    (tmp_path / "in.mlir").write_text(source)
    done = command("validate", tmp_path / "in.mlir", "-p", pipeline, "--json")
    assert (json.loads(done.stdout)["functions"][0]["verdict"], done.returncode) == (verdict, code)


def test_the_exit_code_of_our_own_fault():
    broken = "import testbench, testbench.cli\ndef run(*_, **__): raise KeyError\ntestbench.run = run\n"
    done = script(f"{broken}import sys; sys.argv = ['testbench', 'run', '-', '--json']; testbench.cli.main()", input="")
    assert (json.loads(done.stdout)["status"], done.returncode) == ("internal-error", 3)


def test_lits_parameters(tmp_path):
    test = tmp_path / "t.mlir"
    features = "sanitize, gpu, gpu-emulated, bindings, host-supports-jit, native, system-linux, asserts || noasserts"
    substitutions = "%mlir_src_dir %mlir_src_root %mlir_lib_dir %llvm_lib_dir %mlir_runner_utils %mlir_c_runner_utils"
    lines = [f"REQUIRES: {features}", f"RUN: ls {substitutions} %native_mlir_runner_utils"]
    lines += ["RUN: echo %shlibext %gpu_compilation_format %mlir_cuda_runtime | grep '.so isa .*cuda_runtime'"]
    test.write_text("".join(f"// {line}\n" for line in lines))
    flags = ["-Dsanitize=1", "-Dgpu=emulated", f"-Dmlir_src_dir={tmp_path}", "--toolchain", sys.executable, "--update"]
    assert lit_verdict(test, *flags) == "PASS"


def test_lits_validation_and_its_waiver(tmp_path):
    test, flags = tmp_path / "t.mlir", ["-Dvalidate=1", "-Dopt=my-compiler", f"-Dsemantics={SEMANTICS}"]
    wrong = f"// REQUIRES: validate\n// RUN: mlir-opt %s --canonicalize\n{LOW_BYTE.read_text()}"
    for waiver, verdict in (("", "FAIL"), ("// MAY-DIFFER: @low_byte it is meant to\n", "PASS")):
        test.write_text(waiver + wrong)
        assert lit_verdict(test, *flags) == verdict


@pytest.mark.slow
def test_pytests_options(pytester):
    pytester.makeini("[pytest]\nmlir_lit_paths = suite")
    pytester.makefile(".mlir", **{"suite/t": "// REQUIRES: sanitize, gpu-emulated\n// RUN: true"})
    pytester.makepyfile(f"""
        import pytest

        @pytest.mark.mlir_requires("bindings")
        def test_the_fixture(testbench):
            assert testbench.run({SCALE!r}, "end-to-end", entry="scale", args=([1], 2)).memory
            assert testbench.jit({SCALE!r}, "end-to-end").scale([1], 2) == [2]
            assert testbench.toolchain.version

        @pytest.mark.gpu
        @pytest.mark.skip
        def test_the_marker(): ...
    """)
    flags = ["--strict-markers", f"--mlir-toolchain={sys.executable}", "--mlir-sanitize", "--mlir-param=gpu=emulated"]
    pytester.runpytest_subprocess(*flags).assert_outcomes(passed=2, skipped=1)


def test_the_magics_flags(toolchain, tmp_path):
    shell = InteractiveShell(ipython_dir=str(tmp_path))
    shell.run_line_magic("load_ext", "testbench")
    flags = [*job_flags(toolchain), "--toolchain", sys.executable, "--name", "kept", "--trace"]
    shell.run_cell_magic("mlir", " ".join(f"'{flag}'" for flag in [*flags, "--save", tmp_path / "t.mlir"]), SCALE)
    assert np.array_equal(shell.user_ns["kept"].outcome.values[0], [3, 6])
    assert (tmp_path / "t.mlir").exists()


def test_signatures_of_faults():
    file, culprit = COMPILER_CRASH
    assert tb.run(file, culprit).signature.startswith("crash: buffer-loop-hoisting: SIGSEGV (Segmentation fault)")
    assert tb.run(FAULTS, LOWER, entry="fine", expect=2).signature == "mismatch: check"
