"""`ok` means that all that the pipeline changed was compared. Damage is `failed`, and our own fault is neither."""

import resource

import pytest
from programs import command, replaced, started_command

import testbench as tb
from testbench.judging import chunk
from testbench.passes import PythonPass

SAME = "func.func @same(%x: i8) -> i8 { return %x : i8 }\n"
AND = "%y = arith.andi %x, %x : i8 return %y : i8"
FOLDS = f"func.func @folds(%x: i8) -> i8 {{ {AND} }}\n"
POINTER = f"func.func @pointer(%p: !llvm.ptr, %x: i8) -> i8 {{ {AND} }}\n"
UNDEFINED = f'func.func @never(%x: i8) -> i8 {{ %no = arith.constant false cf.assert %no, "no" {AND} }}\n'
BROKEN = "// -----\nfunc.func @one() { return 1 }\nfunc.func private @declared()\nfunc.func @two() { return }\n"
LOOSE = '%c = arith.constant 1 : i8\n%d = arith.addi %c, %c : i8\n"my.use"(%d) : (i8) -> ()\n'
PAIR = "func.func @f(%x: i8, %m: memref<2xi8>) -> (i8, i8) { return %x, %x : i8, i8 }"
WIDE = "func.func @wide(%x: TYPE) -> TYPE { %y = arith.ori %x, %x : TYPE return %y : TYPE }"


@pytest.mark.parametrize(
    ("source", "pipeline", "status", "if_allowed"),
    [
        (SAME + FOLDS, "canonicalize", "ok", "ok"),
        (SAME + POINTER, "cse", "ok", "ok"),
        (SAME + POINTER, "canonicalize", "unsupported", "ok"),
        (SAME + UNDEFINED, "canonicalize", "unsupported", "ok"),
        (SAME + BROKEN, "cse", "unsupported", "ok"),
        (SAME + LOOSE, "cse", "ok", "ok"),
        (SAME + LOOSE, "canonicalize", "unsupported", "ok"),
        (POINTER, "cse", "unsupported", "unsupported"),
        (SAME + FOLDS.replace("@", "private @"), "symbol-dce", "ok", "ok"),
        (SAME, "symbol-privatize", "ok", "ok"),
        (SAME + FOLDS, "symbol-privatize{exclude=same},symbol-dce", "unsupported", "ok"),
        (SAME + SAME.replace("same", "twin"), "cse,duplicate-function-elimination", "mismatch", "mismatch"),
    ],
    ids=[
        *("compared", "unchanged", "changed", "undefined", "a chunk", "loose and unchanged", "loose", "nothing"),
        *("dead code", "made private", "made private and removed", "removed"),
    ],
)
def test_status(source, pipeline, status, if_allowed):
    assert tb.validate(source, pipeline).status == status
    assert tb.validate(source, pipeline, allow_unchecked=True).status == if_allowed


def test_the_exit_code_and_assert_ok_agree(tmp_path):
    (file := tmp_path / "t.mlir").write_text(SAME + POINTER)
    codes = [
        command("validate", file, "-p", "canonicalize", *flags).returncode for flags in ([], ["--allow-unchecked"])
    ]
    assert codes == [4, 0]
    with pytest.raises(tb.Failed, match="not checked: 1 function"):
        tb.validate(file, "canonicalize").assert_ok()


def test_a_change_of_a_resource_is_a_change():
    source = """func.func @f(%p: !llvm.ptr) -> tensor<1xi8> {
      %c = arith.constant dense_resource<blob> : tensor<1xi8>
      return %c : tensor<1xi8>
    }
    {-# dialect_resources: { builtin: { blob: "0x0100000007" } } #-}"""
    assert tb.validate(SAME + source, against=SAME + source).status == "ok"
    assert tb.validate(SAME + source, against=SAME + source.replace("07", "08")).status == "unsupported"


@pytest.mark.parametrize(
    ("source", "result"),
    [
        (PAIR, ""),
        (PAIR, "func.func private @f(i8, memref<2xi8>) -> (i8, i8)"),
        (f"module @inner {{ {PAIR} }} {SAME}", f"module @inner {{ }} {SAME}"),
        (PAIR, PAIR.replace("(i8, i8)", "i8").replace("%x, %x : i8, i8", "%x : i8")),
        (PAIR, "llvm.func @f(%x: i8) -> i8 { llvm.return %x : i8 }"),
        (POINTER, "func.func @pointer(%p: !llvm.ptr, %x: i8) { return }"),
        (
            "func.func @f(%m: memref<i8>) -> memref<i8> { %n = memref.alloc() : memref<i8> return %n : memref<i8> }",
            "func.func @f(%m: memref<i8>) { return }",
        ),
        (
            "memref.global @g : memref<i8> = dense<0> func.func @f() { %g = memref.get_global @g : memref<i8> return }",
            "func.func @f() { return }",
        ),
        (PAIR, PAIR.replace("(i8, i8)", "(i8, i9)")),
        (PAIR, PAIR[:-1]),
    ],
    ids=[
        *("deleted", "declared", "nested", "a result", "a lowered result", "not interpretable", "a fresh buffer"),
        *("a global", "does not verify", "does not parse"),
    ],
)
def test_a_damaged_result_has_failed(source, result):
    assert tb.validate(source, against=result).functions[0].verdict == "failed"


def test_the_pass_that_did_the_damage_is_named():
    dropping = replaced(" -> i8 {\n    return %arg0 : i8", " {\n    return")
    (function,) = tb.validate(FOLDS, "canonicalize" + dropping + "convert-func-to-llvm").functions
    assert (function.verdict, function.culprit) == ("failed", "edit")


def test_invalid_ir_is_told_from_a_pass_that_declines():
    def damage(module):
        list(module.body.operations[0].regions[0].blocks[0].operations)[-1].erase()

    assert "does not parse or verify" in tb.validate(FOLDS, PythonPass(damage) + "cse").functions[0].message
    unknown = 'func.func @f(%t: tensor<i8>) { "my.op"(%t) : (tensor<i8>) -> () return }'
    assert "1 because a pass reported an error" in str(tb.validate(unknown, "one-shot-bufferize"))


@pytest.mark.parametrize("type_", ["i65", "vector<2xi128>", "tensor<?xi256>"])
def test_a_difference_in_a_wide_integer_is_reported(type_):
    source = WIDE.replace("TYPE", type_)
    assert tb.validate(source, against=source.replace("ori", "xori")).functions[0].verdict == "differs"


def test_a_full_disk_is_an_internal_error(opt_program, tmp_path):
    (file := tmp_path / "t.mlir").write_text(f"{SAME}// -----\n{FOLDS}// {'long ' * 4000}")
    done = started_command(
        *("validate", file, "-p", "cse", "--toolchain", opt_program),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (16384, 16384)),
    )
    assert (done.returncode, "@folds: internal-error" in done.stdout) == (3, True), done.stdout + done.stderr


def test_our_own_exception_costs_no_other_verdict(monkeypatch):
    monkeypatch.setattr(chunk, "_still_has", lambda *_: 1 / 0)
    twins = SAME + SAME.replace("same", "twin")
    validation = tb.validate(POINTER + twins, "duplicate-function-elimination", allow_unchecked=True)
    assert [function.verdict for function in validation.functions] == ["internal-error", "agrees", "failed"]
    assert tb.validate(POINTER + SAME, "cse", allow_unchecked=True).status == "internal-error"


def test_every_reason_is_counted_and_the_largest_comes_first():
    unknown = "".join(f'func.func @f{n}() {{ "my.op{n}"() ({{ }}) : () -> () return }}\n' for n in range(12))
    lines = str(tb.validate(SAME + UNDEFINED + unknown + BROKEN, "cse")).splitlines()
    agreeing = "1 agrees (0 proved, 0 bounded, 0 tested, 1 unchanged)"
    assert f"16 function(s): {agreeing}, 0 differs, 0 failed, 1 undefined, 14 unsupported" in lines
    reasons = lines[lines.index("not compared: 15 function(s)") + 1 :][:3]
    assert [int(line.split()[0]) for line in reasons] == [12, 2, 1]
    assert "my.op11 (1)" in reasons[0]
    assert "  not compared: @one, @two" in lines
