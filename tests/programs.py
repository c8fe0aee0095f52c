"""Small programs that several test files use."""

import atexit
import contextlib
import functools
import importlib
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import testbench as tb
from testbench import cli
from testbench.isolation.client import server_for
from testbench.lit import workspace
from testbench.lit.served_run import ServedRun
from testbench.passes import PythonPass

EXAMPLES = Path(__file__).parent.parent / "examples"
CASES = Path(__file__).parent / "cases"
LOWER = "lower-to-llvm"

LEVELS = {
    "csr": "i : dense, j : compressed",
    "csc": "j : dense, i : compressed",
    "dcsr": "i : compressed, j : compressed",
    "coo-aos": "i : compressed(nonunique), j : singleton",
    "coo-soa": "i : compressed(nonunique), j : singleton(soa)",
    "bsr": "i floordiv 2 : dense, j floordiv 3 : compressed, i mod 2 : dense, j mod 3 : dense",
}


def encoding(levels, widths="", dimensions="i, j"):
    return f"#sparse_tensor.encoding<{{ map = ({dimensions}) -> ({LEVELS.get(levels, levels)}){widths} }}>"


def identity(*types):
    parameters = ", ".join(f"%a{n}: {type_}" for n, type_ in enumerate(types))
    names, listed = ", ".join(f"%a{n}" for n in range(len(types))), ", ".join(types)
    return f"func.func @f({parameters}) -> ({listed}) {{ return {names} : {listed} }}"


def replaced(old, new):
    """A faulty pass named `edit`, which edits the text of a module that has one function."""

    def edit(module):
        from mlir import ir

        edited = ir.Module.parse(str(module).replace(old, new), module.context)
        module.body.operations[0].erase()
        module.body.append(edited.body.operations[0])

    return PythonPass(edit)


def becoming(text):
    """A pass named `edit`, whose result is this text."""

    def edit(module):
        from mlir import ir

        edited = ir.Module.parse(text, module.context)
        for operation in list(module.body.operations):
            operation.erase()
        for operation in list(edited.body.operations):
            module.body.append(operation)

    return PythonPass(edit)


def spmv(levels="csr", widths="", element="f64"):
    matrix, vector = f"tensor<?x?x{element}, {encoding(levels, widths)}>", f"tensor<?x{element}>"
    return f"""
    func.func @spmv(%a: {matrix}, %x: {vector}, %y: {vector}) -> {vector} {{
      %r = linalg.matvec ins(%a, %x : {matrix}, {vector}) outs(%y : {vector}) -> {vector}
      return %r : {vector}
    }}"""


SCALE = """
func.func @scale(%x: tensor<?xf32>, %k: f32) -> tensor<?xf32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%x : tensor<?xf32>) {
  ^bb0(%v: f32):
    %p = arith.mulf %v, %k : f32
    linalg.yield %p : f32
  } -> tensor<?xf32>
  return %r : tensor<?xf32>
}
"""

# Each function prints 7, with no newline, and then misbehaves.
FAULTS = """
llvm.func @exit(i32)
func.func private @seven() {
  %seven = arith.constant 7 : i32
  vector.print %seven : i32 punctuation <no_punctuation>
  return
}
func.func @fine() -> i32 {
  call @seven() : () -> ()
  %r = arith.constant 1 : i32
  return %r : i32
}
func.func @segfault() {
  call @seven() : () -> ()
  %eight = arith.constant 8 : i64
  %wild = llvm.inttoptr %eight : i64 to !llvm.ptr
  llvm.store volatile %eight, %wild : i64, !llvm.ptr
  return
}
func.func @leave(%code: i32) {
  call @seven() : () -> ()
  llvm.call @exit(%code) : (i32) -> ()
  return
}
func.func @spin() {
  call @seven() : () -> ()
  cf.br ^again
^again:
  cf.br ^again
}
func.func @chatter() {
  cf.br ^again
^again:
  call @seven() : () -> ()
  cf.br ^again
}
func.func @hog(%bytes: index) -> memref<?xi8> {
  call @seven() : () -> ()
  %one = arith.constant 1 : i8
  %buffer = memref.alloc(%bytes) : memref<?xi8>
  linalg.fill ins(%one : i8) outs(%buffer : memref<?xi8>)
  return %buffer : memref<?xi8>
}
func.func @recurse() {
  call @recurse() : () -> ()
  call @seven() : () -> ()
  return
}
func.func @insist(%truth: i1) {
  cf.assert %truth, "the invariant broke"
  return
}
"""

# Ends in SIGSEGV with or without assertions.
COMPILER_CRASH = (CASES / "crash" / "hoist-from-dead-block.mlir", "buffer-loop-hoisting")


def pipeline_of(case):
    return case.read_text().splitlines()[0].removeprefix("// PIPELINE: ")


def command(*arguments, cwd=".", input=""):
    """Run `testbench` in a fork of this process, which has it loaded and a server warm. That saves most of a second."""
    if "--no-isolate" in arguments:
        return started_command(*arguments, cwd=cwd, input=input)
    for module in ("testbench.cli.app", "testbench.lit.main", "testbench.judging.blame"):
        importlib.import_module(module)
    server_for(None)
    with contextlib.ExitStack() as stack:
        streams = [stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8")) for _ in range(3)]
        streams[0].write(input)
        streams[0].seek(0)
        stack.enter_context(mock.patch.object(cli, "exit_code", functools.partial(_as_if_started, cli.exit_code)))
        words = ["testbench", *map(str, arguments)]
        code = stack.enter_context(contextlib.closing(ServedRun(words, cwd, dict(os.environ), streams))).wait()
        printed = [stream.read() for stream in streams[1:] if stream.seek(0) == 0]
    return subprocess.CompletedProcess(words, code, *printed)


def _as_if_started(exit_code, arguments):
    """A run of lit needs a folder of its own, and prints its summary as it exits."""
    atexit._clear()
    for value in vars(workspace).values():
        getattr(value, "cache_clear", lambda: None)()
    code = exit_code(arguments)
    atexit._run_exitfuncs()
    return code


def started_command(*arguments, **options):
    """Run `testbench` as a shell would."""
    words = [sys.executable, "-m", "testbench", *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True, check=False, **options)


def script(text, **options):
    return subprocess.run([sys.executable, "-c", text], capture_output=True, text=True, check=False, **options)


def operations(ir):
    """How many there are, without the module."""
    return sum(tb.trace(ir).steps[0].operations.values()) - 1


def lit_verdict(test, *flags):
    return re.search(r"^([A-Z]+): .* :: ", command("lit", test, "-a", *flags).stdout, re.MULTILINE)[1]


def hear_ctrl_c():
    """For `preexec_fn`: a shell starts its background jobs with SIGINT ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


HOSTILE = "</pre></script><img src=x onerror=window.ran=1><script>window.ran=1</script>"
HOSTILE_IR = f'func.func @"{HOSTILE}"() {{\n  %unused = arith.constant 1 : i8\n  return\n}}\n'
