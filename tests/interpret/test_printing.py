"""What the interpreter prints, and the library functions that it knows."""

import re

import numpy as np
import pytest
from bare_machine import held, program_of

import testbench as tb
from testbench.interpret.liberties import Liberty
from testbench.interpret.machine import Machine, Settings

C_INTERFACE = "attributes {llvm.emit_c_interface}"


def main(body, declarations=""):
    return f"{declarations}\nfunc.func @main() {{\n{body}\nreturn\n}}"


def assert_prints_as_the_jit(text):
    jit = tb.run(text, "lower-to-llvm", entry="main")
    ours = tb.run(text, None, entry="main", interpret=True)
    assert (jit.status, ours.status) == ("ok", "ok"), jit.message + ours.message
    assert jit.stdout
    assert ours.stdout == re.sub("0x[0-9a-f]+", "0x0", jit.stdout)


def test_vectors_and_scalars():
    vectors = {
        "6xf32": "[1.5, -0.0, 1.0e10, 0x7FC00000, 0xFF800000, 123456.7]",
        "2xf16": "[0.1, 2.0]",
        "2xbf16": "[0.1, 2.0]",
        "2xf64": "[0.1, 1.0e300]",
        "2xi1": "[true, false]",
        "2xi4": "[-1, 5]",
        "2xindex": "[-1, 5]",
        "2x1x2xi64": "[[[1, -2]], [[3, 4]]]",
        "f32": "1.0",
    }
    lines = [
        f"%v{n} = arith.constant dense<{literal}> : vector<{shape}>\nvector.print %v{n} : vector<{shape}>"
        for n, (shape, literal) in enumerate(vectors.items())
    ]
    lines += ['vector.print str "text\\n"', "%n = arith.constant -3 : i32", "vector.print punctuation <open>"]
    lines += [f"vector.print %n : i32 punctuation <{name}>" for name in ("comma", "no_punctuation", "close", "newline")]
    assert_prints_as_the_jit(main("\n".join(lines)))


def test_memrefs_and_their_comparison():
    declarations, lines = [], []
    elements = {"F32": ("f32", "1.5"), "I32": ("i32", "-3"), "I8": ("i8", "65"), "C64": ("complex<f64>", "(1.0, -2.5)")}
    for suffix, (element, literal) in elements.items():
        unranked = f"memref<*x{element}>"
        declarations.append(f"func.func private @printMemref{suffix}({unranked}) {C_INTERFACE}")
        declarations.append(f"func.func private @verifyMemRef{suffix}({unranked}, {unranked}) -> i64 {C_INTERFACE}")
        for rank, shape in enumerate(["", "3x", "2x3x", "2x1x2x"]):
            name, type_ = f"{suffix}_{rank}", f"memref<{shape}{element}>"
            declarations.append(f'memref.global "private" constant @{name} : {type_} = dense<{literal}>')
            lines.append(f"%g{name} = memref.get_global @{name} : {type_}")
            lines.append(f"%{name} = memref.cast %g{name} : {type_} to {unranked}")
            lines.append(f"call @printMemref{suffix}(%{name}) : ({unranked}) -> ()")
        verify = f"call @verifyMemRef{suffix}(%{suffix}_2, %{suffix}_2) : ({unranked}, {unranked}) -> i64"
        lines.append(f"%wrong{suffix} = {verify}\nvector.print %wrong{suffix} : i64")
    assert_prints_as_the_jit(main("\n".join(lines), "\n".join(declarations)))


def test_a_comparison_counts_the_elements_that_differ():
    declarations = f"""
    memref.global "private" constant @a : memref<3xf32> = dense<[1.0, 2.0, 3.0]>
    memref.global "private" constant @b : memref<3xf32> = dense<[1.0000001, 2.5, 4.0]>
    func.func private @verifyMemRefF32(memref<*xf32>, memref<*xf32>) -> i64 {C_INTERFACE}
    func.func private @cbrtf(f32) -> f32
    func.func private @printF32(f32)"""
    body = """
    %a = memref.get_global @a : memref<3xf32>
    %b = memref.get_global @b : memref<3xf32>
    %ua = memref.cast %a : memref<3xf32> to memref<*xf32>
    %ub = memref.cast %b : memref<3xf32> to memref<*xf32>
    %wrong = call @verifyMemRefF32(%ua, %ub) : (memref<*xf32>, memref<*xf32>) -> i64
    vector.print %wrong : i64
    %x = arith.constant 27.0 : f32
    %root = call @cbrtf(%x) : (f32) -> f32
    call @printF32(%root) : (f32) -> ()"""
    assert tb.run(main(body, declarations), None, entry="main", interpret=True).stdout == "2\n3"


def test_printing_an_uninitialised_element_is_undefined():
    body = """%m = memref.alloca() : memref<2xf32>
    %c0 = arith.constant 0 : index
    %v = vector.load %m[%c0] : memref<2xf32>, vector<2xf32>
    vector.print %v : vector<2xf32>"""
    outcome = tb.run(main(body), None, entry="main", interpret=True)
    assert outcome.status == "undefined"
    assert [(finding.kind, finding.line) for finding in outcome.findings] == [("uninitialised", 6)]


@pytest.mark.parametrize(("name", "result"), [("rtclock", "f64"), ("printNewline", "i32")])
def test_a_library_function_that_is_lacking_or_misdeclared_is_unsupported(name, result):
    text = main(f"%r = call @{name}() : () -> {result}", f"func.func private @{name}() -> {result}")
    outcome = tb.run(text, None, entry="main", interpret=True)
    assert outcome.status == "unsupported"
    assert f"@{name}" in outcome.message


def test_a_run_that_tracks_rounding_prints_an_inexact_number_with_its_bound(opt_program):
    text = """func.func @f(%a: vector<3xf32>) -> f32 {
      %r = vector.reduction <add>, %a : vector<3xf32> into f32
      vector.print %r : f32
      return %r : f32
    }"""
    program = program_of(opt_program, text)

    def printed(*terms):
        machine = Machine(program, Settings(tracks_rounding=True, liberty_of=lambda _: Liberty.FORMULAS))
        machine.run(program.functions["f"], [held(np.float32(terms))])
        return "".join(machine.printed)

    assert printed(1, 2, 3) == "6±5e-324\n"
    number, bound = map(float, printed(1e6, 0.1, -1e6).split("±"))
    assert 0 < abs(number - 0.1) <= bound < 1
