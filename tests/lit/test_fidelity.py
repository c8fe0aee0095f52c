"""A served command does what the toolchain's own program does."""

import shlex

import pytest

from testbench.model.toolchain import I1_DEFECT_PROBE

NO_RESULT = "func.func @f() -> i32 {{ return loc({}) }}"
RETURNS = "llvm.func @main() -> f32 {{ %c = llvm.mlir.constant({} : f32) : f32 llvm.return %c : f32 }}"
CALLS = "llvm.func @{0}() -> i32 llvm.func @main() {{ %r = llvm.call @{0}() : () -> i32 llvm.return }}"
BAD_AFTER_EIGHT_LINES = "// expected-error @{} {{{{custom op}}}}" + "\n" * 8 + "func.func @f() {{ bad }}"
# The order of the symbols in the real runner's last line varies from run to run.
LINK = "-entry-point-result=void 2>&1 | cut -c1-60 | sed 's/(main.*//'"

COMMANDS = {
    "infinity": ("mlir-runner", "", RETURNS.format("0x7F800000")),
    "negative-infinity": ("mlir-runner", "", RETURNS.format("0xFF800000")),
    "nan": ("mlir-runner", "", RETURNS.format("0xFFC00000")),
    "pythons-symbol": ("mlir-runner", LINK, CALLS.format("Py_IsInitialized")),
    "no-ones-symbol": ("mlir-runner", LINK, CALLS.format("nowhere")),
    "libcs-symbol": ("mlir-runner", LINK, CALLS.format("getpid") + " llvm.func @unused()"),
    "octal": ("mlir-opt", "-verify-diagnostics", BAD_AFTER_EIGHT_LINES.format("+010")),
    "decimal": ("mlir-opt", "-verify-diagnostics", BAD_AFTER_EIGHT_LINES.format("+10")),
    "fused": ("mlir-opt", "", NO_RESULT.format('fused<loc("meta":1:1)>["a":2:2, "b":3:3]')),
    "fused-string": ("mlir-opt", "", NO_RESULT.format(r'fused<"x:\"y\":4 fused<">["a":2:2]')),
    "fused-call": ("mlir-opt", "", NO_RESULT.format('fused<loc(callsite("m":1:1 at "n":2:2))>["d":6:6]')),
    "fused-nested": ("mlir-opt", "", NO_RESULT.format('fused<[loc("m":1:1)]>["n"(fused<loc("o":2:2)>["p":3:3])]')),
}


@pytest.mark.slow
def test_the_served_commands_print_what_the_programs_print(lit, toolchain):
    real = {
        "mlir-opt": toolchain.program("mlir-opt"),
        "mlir-runner": toolchain.program("mlir-runner", "mlir-cpu-runner"),
    }
    if not all(real.values()):
        pytest.skip("needs the toolchain's programs")
    tests = {}
    for name, (tool, flags, source) in COMMANDS.items():
        programs = enumerate((tool, shlex.quote(real[tool])))
        lines = [f"{program} %s {flags} >%t.{n} 2>&1 || echo failed >>%t.{n}" for n, program in programs]
        tests[f"{name}.mlir"] = "".join(f"// RUN: {line}\n" for line in (*lines, "diff %t.0 %t.1")) + source
    verdicts = lit(tests)
    assert {name: lit.outputs[name] for name, verdict in verdicts.items() if verdict != "PASS"} == {}
    assert f"{len(COMMANDS) - 2} served by the bindings" in lit.done.stdout


def test_passes_are_not_observed_on_a_build_whose_probe_says_no(lit, toolchain):
    """The i1 repair rides on the instrumentation, so its note shows whether that was installed."""
    if not toolchain.has_i1_defect:
        pytest.skip("needs the build with the i1 defect")
    test = f"// RUN: mlir-opt %s --finalize-memref-to-llvm\n{I1_DEFECT_PROBE}"
    config = """
import dataclasses
from testbench.toolchain import builds
from testbench.lit import MlirTest
config.test_format = MlirTest()
config.environment["PATH"] = "/usr/bin:/bin"
probe = builds.probe
builds.probe = lambda located: dataclasses.replace(probe(located), observes_passes=False)
"""
    assert lit({"t.mlir": test}) == {"t": "PASS"}
    assert "i1 repair was applied" in lit.outputs["t"]
    assert lit({"lit.cfg.py": config}) == {"t": "FAIL"}
    assert "getWidth() >= 8" in lit.outputs["t"]
