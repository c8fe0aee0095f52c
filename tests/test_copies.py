"""`copies`. Each remedy that it gives is applied here, and must remove the copy."""

import json
import re

import pytest
from programs import command

import testbench as tb
from testbench.copying.located import without_locations
from testbench.copying.reasons import UNEXPLAINED
from testbench.hunting.generators.choices import Choices
from testbench.hunting.specimen import FAMILIES
from testbench.passes import Pipeline, PythonPass

T = "tensor<8xf32>"
HEAD = f"func.func @f(%t: {T}, %u: {T}, %x: f32, %i: index)"
WRITE = f"%new = tensor.insert %x into %t[%i] : {T}"
READ = f"%old = tensor.extract %t[%i] : {T}"


def function(*lines, returns=f"%new, %old : {T}, f32", head=HEAD):
    """The function's first operation is on line 2."""
    return "\n".join([f"{head} -> ({returns.partition(' : ')[2]}) {{", *lines, f"return {returns}", "}"])


def summary(source, pipeline=None):
    return [(copy.line, copy.reason, copy.lines) for copy in tb.copies(source, pipeline).copies]


CONFLICT = function(WRITE, READ)


def test_a_conflict_names_the_write_and_the_later_read():
    found = tb.copies(CONFLICT)
    [copy], [allocation] = found.copies, found.allocations
    assert (copy.line, copy.reason, copy.lines, copy.bytes) == (allocation.line, "conflict", (3,), 32)
    assert copy.why == (
        "this operation would overwrite argument 1 (%t) of @f, and the tensor.extract on line 3 reads it later"
    )
    assert copy.remedy == "Move the read on line 3 above the write on line 2"
    assert summary(function(READ, WRITE)) == []


def test_a_read_that_needs_the_write_is_not_told_to_move():
    index = [f"%e = tensor.extract %new[%i] : {T}", "%n = arith.fptosi %e : f32 to i64"]
    source = function(WRITE, *index, "%j = arith.index_cast %n : i64 to index", READ.replace("%i", "%j"))
    assert [(copy.lines, copy.remedy) for copy in tb.copies(source).copies] == [((6,), None)]


def test_each_of_two_conflicts_gets_its_own_read_also_through_a_view():
    view = f"%v = tensor.extract_slice %u[0][4][1] : {T} to tensor<4xf32>"
    lines = [WRITE, view, "%w = tensor.insert %x into %v[%i] : tensor<4xf32>"]
    lines += [f"%other = tensor.extract %u[%i] : {T}", READ]
    source = function(*lines, returns=f"%new, %old, %w, %other : {T}, f32, tensor<4xf32>, f32")
    assert summary(source) == [(2, "conflict", (6,)), (3, "conflict", (5, 4))]
    assert summary(source, "one-shot-bufferize{bufferize-function-boundaries analysis-heuristic=top-down}") == [
        (2, "conflict", (6,)),
        (4, "conflict", (5,)),
    ]


def test_a_read_on_the_next_trip_of_a_loop():
    loop = ["%old = scf.for %k = %i to %i step %i iter_args(%s = %x) -> f32 {", READ.replace("%old", "%first")]
    loop += [WRITE, f"%e = tensor.extract %new[%k] : {T}", "%sum = arith.addf %e, %first : f32", "scf.yield %sum : f32"]
    [copy] = tb.copies(function(*loop, "}", returns="%old : f32")).copies
    assert (copy.line, copy.reason) == (4, "conflict")
    assert "on the next trip of the scf.for on line 2" in copy.why


def test_what_is_not_writable():
    plain = function(WRITE, returns=f"%new : {T}")
    marked = plain.replace(f"%t: {T}", f"%t: {T} {{bufferization.writable = false}}")
    constant = function(f"%c = arith.constant dense<1.0> : {T}", WRITE.replace("%t", "%c"), returns=f"%new : {T}")
    cases = [(marked, None), (plain, "one-shot-bufferize"), (constant, None)]
    assert [summary(*case) for case in cases] == [[(2, "not-writable", (1,))]] * 2 + [[(3, "not-writable", (2,))]]
    words = ["marked bufferization.writable = false", "function boundaries", "the constant on line 2"]
    assert all(word in tb.copies(*case).copies[0].why for word, case in zip(words, cases, strict=True))
    fill = f"%e = tensor.empty() : {T} %c = linalg.fill ins(%x : f32) outs(%e : {T}) -> {T}"
    assert summary(plain) == summary(constant.replace(f"%c = arith.constant dense<1.0> : {T}", fill)) == []


def test_a_slice_that_is_computed_elsewhere_or_copied_onto_itself():
    fill = "%s = linalg.fill ins(%x : f32) outs(%e : tensor<4xf32>) -> tensor<4xf32>"
    rest = [fill, f"%new = tensor.insert_slice %s into %t[0][4][1] : tensor<4xf32> into {T}"]
    source = function("%e = tensor.empty() : tensor<4xf32>", *rest, returns=f"%new : {T}")
    assert "eliminate-empty-tensors" in tb.copies(source).copies[0].remedy
    [copy] = tb.copies(source, "eliminate-empty-tensors,bufferize").copies
    assert (copy.line, copy.reason, copy.remedy) == (4, "required", "Run cse and canonicalize after bufferization")
    assert summary(source, "eliminate-empty-tensors,bufferize,cse,canonicalize") == []


def test_a_returned_argument_is_cloned_only_by_deallocation():
    source = function(READ, WRITE)
    [copy] = tb.copies(source, "end-to-end").copies
    assert "deallocation clones" in copy.why
    call = {"entry": "f", "args": ([0] * 8, [0] * 8, 1, 0), "sanitize": True}
    assert tb.run(source, "end-to-end", **call).memory.copies == 1


@pytest.mark.parametrize(
    "later",
    [
        "convert-linalg-to-loops,dealloc",
        "convert-bufferization-to-memref,dealloc",
        "convert-scf-to-cf,dealloc,convert-bufferization-to-memref,canonicalize",
    ],
)
def test_the_copies_of_passes_after_a_conversion_are_listed(later):
    found = tb.copies(function(READ, WRITE), f"bufferize,{later}")
    [copy], [allocation] = found.copies, found.allocations
    assert "deallocation clones" in copy.why == allocation.why
    assert (found.left_out, "left out" in str(found)) == ((), False)


def test_the_passes_that_were_left_out_are_named():
    found = tb.copies(CONFLICT, "bufferize,cse,finalize-memref-to-llvm,canonicalize")
    assert (len(found.copies), found.left_out) == (1, ("finalize-memref-to-llvm", "canonicalize"))
    assert all("finalize-memref-to-llvm, canonicalize" in shown for shown in (str(found), found._repr_html_()))


def test_a_pass_that_lowers_under_another_name_hides_no_copy():
    def finish(module):
        from mlir.passmanager import PassManager

        PassManager.parse("builtin.module(finalize-memref-to-llvm)").run(module.operation)

    found = tb.copies(CONFLICT, Pipeline("bufferize") + PythonPass(finish))
    assert (len(found.copies), len(found.left_out)) == (1, 1)


def test_the_buffers_of_lowered_vectors_have_a_reason():
    read = "%v = vector.transfer_read %t[%i, %i], %x : tensor<4x4xf32>, vector<2x2xf32>"
    source = function(read, returns="%v : vector<2x2xf32>", head=HEAD.replace(T, "tensor<4x4xf32>"))
    [allocation] = tb.copies(source, "end-to-end").allocations
    assert (allocation.line, "on the stack" in allocation.why) == (2, True)


def test_without_the_analysis():
    [copy] = tb.copies(
        function(READ, WRITE), "one-shot-bufferize{bufferize-function-boundaries copy-before-write}"
    ).copies
    assert (copy.line, copy.reason) == (3, "required")
    assert "analysis is switched off" in copy.why


# LLVM 19 cannot bufferize all that the generator writes.
@pytest.mark.mlir_requires("!llvm-19")
@pytest.mark.parametrize("index", range(12))
def test_every_copy_in_a_generated_program_has_a_reason(index):
    source = FAMILIES["bufferize"].generate(Choices(f"bufferize/0/{index}", {})).source
    pipeline = "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops}"
    found, ir = tb.copies(source, pipeline), tb.run(source, pipeline).ir
    assert (len(found.copies), len(found.allocations)) == (ir.count("memref.copy "), ir.count("memref.alloc("))
    assert all(one.line and one.why != UNEXPLAINED for one in found.copies + found.allocations)


def test_the_command_on_a_file_as_people_save_it(tmp_path):
    """The locations that a front end wrote point into its own files, and the lines must be this file's."""
    source = CONFLICT.replace(WRITE, f"{WRITE} loc(#a) // loc(\n").replace(READ, f'{READ} loc("mod(èle.py":70:1)')
    path = tmp_path / "l'été 1.mlir"
    path.write_bytes(b"\xef\xbb\xbf" + (source + '\n#a = loc("m.py":50:1)\n').replace("\n", "\r\n").encode())
    report = json.loads(command("copies", path, "-p", "bufferize", "--json").stdout)
    assert list(report) == ["schema", "copies", "allocations", "left_out"]
    assert [(one["line"], one["reason"], one["lines"]) for one in report["copies"]] == [(2, "conflict", [4])]
    done = command("copies", path)
    assert done.returncode == 0
    assert re.search(r"été 1.mlir:2: %new = tensor.insert .*\n  allocation and copy of 8xf32, 32 bytes", done.stdout)


def test_only_a_trailing_location_is_removed():
    text = 'op {a = loc("x":1:1), b = "loc(y)"} : f32 loc(fused["(",\n"b"]) alloc(%x)'
    assert without_locations(text) == 'op {a = loc("x":1:1), b = "loc(y)"} : f32\n alloc(%x)'


def test_a_module_is_explained_on_its_printed_text():
    from mlir import ir

    found = tb.copies(ir.Module.parse(CONFLICT, ir.Context()))
    assert "as printed:3: %inserted = tensor.insert" in str(found)


def test_a_pipeline_that_does_not_bufferize_never_reads_as_no_copy(tmp_path):
    for pipeline in ("cse", "sparsifier", "bufferize,bufferize", "one-shot-bufferize{test-analysis-only}"):
        with pytest.raises(tb.UsageError, match=r"one one-shot-bufferize|test-analysis-only"):
            tb.copies(CONFLICT, pipeline)
    (tmp_path / "bad.mlir").write_text(CONFLICT.replace("%old, %", "%").replace("%t[", "%nothing["))
    done = command("copies", tmp_path / "bad.mlir", "--json")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (1, "rejected")
    assert "bad.mlir:2" in json.loads(done.stdout)["message"]
