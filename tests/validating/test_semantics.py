"""`semantics`: the meaning of someone's own operations. Each is held against a right lowering and a wrong one."""

import re

import numpy as np
import pytest
from programs import command, lit_verdict, replaced

import testbench as tb
from testbench.passes import Pipeline

SEMANTICS = """
import numpy as np
from testbench.semantics import Undefined, operation, represent

operation("my.matmul")(np.matmul)

@operation("my.add")
def add(a, b):
    if a.shape != b.shape:
        raise Undefined("the shapes differ")
    return a + b

@operation("my.divmod")
def divide(a, b):
    if b == 0:
        raise Undefined("the divisor is zero")
    return a // b, a % b

@operation("my.step")
def step(x, *, at=0.0):
    return np.where(x >= at, 1, 0)

@operation("my.fill")
def fill(destination, *, value):
    return np.full_like(destination, value)

@operation("my.double")
def double(buffer):
    buffer *= 2

@operation("my.iota")
def iota(*, result_types):
    return np.arange(result_types[0].shape[0], dtype=result_types[0].dtype)

operation("my.box")(lambda x: {"inside": x})
operation("my.unbox")(lambda box: box["inside"])

@operation("my.show")
def show(**attributes):
    print({name: np.asarray(value).tolist() for name, value in attributes.items()})

@represent("!my.fix")
def fix(parameters):
    return {"8": "i16", "odd": "fixed", "": None}[parameters]

@operation("my.half")
def half(x, *, operand_types, result_types):
    assert operand_types[0].text == result_types[0].text == "!my.fix<8>" and x.dtype == result_types[0].dtype
    return x >> 1

@operation("my.repeat")
def repeat(count, x, *, regions):
    try:
        for _ in range(count & 3):
            (x,) = regions[0](x)
    except Exception:
        pass
    return x

@operation("my.each")
def each(buffer, *, regions):
    for place in range(len(buffer)):
        (buffer[place],) = regions[0](buffer[place])

operation("my.call")(lambda *values, callee: callee(*values)[0])
operation("my.misuse")(lambda *, regions: regions[0](1, 2))
operation("my.negate")(np.negative)

@operation("my.broken")
def broken(x, *, how):
    return {"raises": lambda: 1 / 0, "shape": lambda: np.ones(3), "kind": lambda: "text", "none": lambda: None}[how]()
"""
MATRIX, LIST = "tensor<4x4xf32>", "tensor<?xi8>"
ZEROED = f"%z = arith.constant dense<0.0> : {MATRIX} "
MATMUL = f"%r = linalg.matmul ins(%a, %b : {MATRIX}, {MATRIX}) outs(%z : {MATRIX}) -> {MATRIX}"
STEP = "%at = arith.constant 2.0 : f32 %c = arith.cmpf oge, %a, %at : f32 %r = arith.uitofp %c : i1 to f32"
DOUBLING = "%x = memref.load %a[] : memref<i8> %y = arith.addi %x, %x : i8 memref.store %y, %a[] : memref<i8>"

# Each has a type, a body in the dialect, its lowering, and an edit that makes that wrong.
LOWERINGS = {
    "a sum in another order": (
        MATRIX,
        f'%r = "my.matmul"(%a, %b) : ({MATRIX}, {MATRIX}) -> {MATRIX}',
        ZEROED + MATMUL,
        ("dense<0.0>", "dense<0.01>"),
    ),
    "dynamic sizes that must agree": (
        LIST,
        f'%r = "my.add"(%a, %b) : ({LIST}, {LIST}) -> {LIST}',
        f"%r = arith.addi %a, %b : {LIST}",
        (f"%b : {LIST}", f"%b overflow<nsw> : {LIST}"),
    ),
    "two results and an undefined input": (
        "i8",
        '%x = "my.add"(%a, %a) : (i8, i8) -> i8 %r, %m = "my.divmod"(%x, %b) : (i8, i8) -> (i8, i8)',
        "%x = arith.addi %a, %a : i8 %w = arith.extsi %x : i8 to i16 %v = arith.extsi %b : i8 to i16 "
        "%q = arith.floordivsi %w, %v : i16 %r = arith.trunci %q : i16 to i8",
        ("floordivsi", "divsi"),
    ),
    "a jump is no matter of rounding": (
        "f32",
        '%r = "my.step"(%a) {at = 2.0 : f32} : (f32) -> f32',
        STEP,
        ("oge", "ogt"),
    ),
    "an uninitialised operand that is not read": (
        "tensor<2xi8>",
        '%e = tensor.empty() : tensor<2xi8> %r = "my.fill"(%e) <{value = 7}> : (tensor<2xi8>) -> tensor<2xi8>',
        "%r = arith.constant dense<7> : tensor<2xi8>",
        ("<7>", "<8>"),
    ),
    "a memref that is written": (
        "memref<i8>",
        '"my.double"(%a) : (memref<i8>) -> () %r = memref.alloc() : memref<i8>',
        f"{DOUBLING} %r = memref.alloc() : memref<i8>",
        ("addi", "muli"),
    ),
    "the type of the result, and a type of its own": (
        "vector<3xi8>",
        '%i = "my.iota"() : () -> vector<3xi8> %p = "my.box"(%i) : (vector<3xi8>) -> !my.box '
        '%r = "my.unbox"(%p) : (!my.box) -> vector<3xi8>',
        "%r = arith.constant dense<[0, 1, 2]> : vector<3xi8>",
        ("[0, 1, 2]", "[1, 2, 3]"),
    ),
}


LOOP = (
    "%none = arith.constant 0 : i8 %one = arith.constant 1 : i8 %three = arith.constant 3 : i8 "
    "%n = arith.andi %b, %three : i8 %r = scf.for %i = %none to %n step %one iter_args(%x = %a) -> i8 : i8 {"
    "%y = arith.divui %x, %b : i8 scf.yield %y : i8 }"
)
EACH = " ".join(
    f"%i{n} = arith.constant {n} : index %x{n} = memref.load %a[%i{n}] : memref<2xi8> "
    f"%f{n} = memref.load %a[%i0] : memref<2xi8> %y{n} = arith.addi %x{n}, %f{n} : i8 "
    f"memref.store %y{n}, %a[%i{n}] : memref<2xi8>"
    for n in range(2)
)
LOWERINGS |= {
    "a loop whose body may be undefined": (
        "i8",
        '%r = "my.repeat"(%b, %a) ({ ^bb(%x: i8): %y = arith.divui %x, %b : i8 "my.yield"(%y) : (i8) -> () }) '
        ": (i8, i8) -> i8",
        LOOP,
        ("constant 3", "constant 1"),
    ),
    "a region that reads what its operation writes": (
        "memref<2xi8>",
        '"my.each"(%a) ({ ^bb(%x: i8): %i = arith.constant 0 : index %f = memref.load %a[%i] : memref<2xi8> '
        '%y = arith.addi %x, %f : i8 "my.yield"(%y) : (i8) -> () }) : (memref<2xi8>) -> () '
        "%r = memref.alloc() : memref<2xi8>",
        f"{EACH} %r = memref.alloc() : memref<2xi8>",
        ("%x1, %f1", "%x1, %f0"),
    ),
    "the sign of zero": (
        "f32",
        '%r = "my.negate"(%a) : (f32) -> f32',
        "%zero = arith.constant -0.0 : f32 %r = arith.subf %zero, %a : f32",
        ("-0.0", "0.0"),
    ),
}


def function(type_, body):
    return f"func.func @f(%a: {type_}, %b: {type_}) -> {type_} {{\n{body}\nreturn %r : {type_}\n}}\n"


@pytest.fixture
def semantics(tmp_path):
    file = tmp_path / "my semantics é.py"
    file.write_bytes(b"\xef\xbb\xbf" + SEMANTICS.replace("\n", "\r\n").encode())
    return file


@pytest.mark.slow
@pytest.mark.parametrize("name", LOWERINGS)
def test_a_lowering_is_held_to_the_semantics(name, semantics):
    type_, own, lowered, (old, new) = LOWERINGS[name]
    source = function(type_, own)
    right, wrong = (function(type_, body) for body in (lowered, lowered.replace(old, new)))
    for result, verdict in ((right, "agrees"), (wrong, "differs"), (tb.run(right, "end-to-end").ir, "agrees")):
        (found,) = tb.validate(source, against=result, semantics=semantics).functions
        assert found.verdict == verdict, found
    assert tb.validate(source, against=right).status == "unsupported"


def test_a_result_that_depends_on_an_uninitialised_operand_may_be_anything(semantics):
    adds = '%e = tensor.empty() : tensor<2xi8> %r = "my.add"(%a, %e) : (tensor<2xi8>, tensor<2xi8>) -> tensor<2xi8>'
    ones = function("tensor<2xi8>", "%r = arith.constant dense<1> : tensor<2xi8>")
    assert tb.validate(function("tensor<2xi8>", adds), against=ones, semantics=semantics).status == "ok"
    assert tb.validate(ones, against=function("tensor<2xi8>", adds), semantics=semantics).status == "mismatch"


def test_the_interpreter_runs_them_and_blames_a_lowering(semantics, isolate):
    source = function("i8", '%r = "my.add"(%a, %b) : (i8, i8) -> i8')
    call = {"entry": "f", "args": (100, 100), "semantics": semantics, "allow_unregistered": True, "isolate": isolate}
    tb.run(source, interpret=True, expect=-56, **call).assert_ok()
    assert tb.run(source, interpret=True, **call | {"semantics": None}).status == "unsupported"
    wrong = replaced('"my.add"', '"arith.subi"') + "lower-to-llvm"
    assert tb.run(source, wrong, reference="interpreter", **call).culprit == "edit"
    dividing = function("i8", '%r, %m = "my.divmod"(%a, %b) : (i8, i8) -> (i8, i8)')
    (finding,) = tb.run(dividing, interpret=True, **call | {"args": (1, 0)}).findings
    assert (finding.line, finding.message) == (2, "my.divmod: the divisor is zero")


def test_attributes_are_plain_values(semantics):
    given = """a = 1 : i8, b = 0.5, c = "text", d = [1, 2], e = array<i32: 3>, f = dense<[true, false]> : tensor<2xi1>,
      g, h = @symbol, i = 0x7F800000 : f32, j = #my.mode<fast>, k = dense<200> : tensor<1xui8>"""
    source = f'func.func @main() {{ "my.show"() {{{given}}} : () -> () return }}'
    outcome = tb.run(source, entry="main", interpret=True, semantics=semantics, allow_unregistered=True)
    values = [1, 0.5, "text", [1, 2], [3], [True, False], True, "symbol", np.inf, "#my.mode<fast>", [200]]
    assert outcome.stdout == f"{dict(zip('abcdefghijk', values, strict=True))}\n"


@pytest.mark.parametrize(
    ("how", "words"), [("raises", "ZeroDivisionError"), ("shape", "shape (3,)"), ("kind", "dtype"), ("none", "None")]
)
def test_a_mistake_in_the_semantics_blames_no_pass(semantics, how, words):
    source = function("f32", f'%r = "my.broken"(%a) {{how = "{how}"}} : (f32) -> f32')
    (found,) = tb.validate(source, "cse", semantics=semantics).functions
    assert (found.verdict, words in found.message) == ("unsupported", True), found
    line = next(n for n, text in enumerate(SEMANTICS.splitlines(), 1) if "my.broken" in text) + 2 * (how == "raises")
    assert re.fullmatch(rf".*my semantics é.py:{line}: the function for my.broken .*", found.message)


@pytest.mark.parametrize(
    ("type_", "body", "words"),
    [
        ("!my.fix<odd>", "", "gives 'fixed', and must give a builtin type"),
        ("!my.fix", "", "gives None"),
        ("!my.fix<9>", "", "raises KeyError"),
        ("i8", '"my.misuse"() ({ "my.yield"() : () -> () }) : () -> ()', "region 0 takes 0 argument(s)"),
        ("i8", '"my.show"() ({ "my.yield"() : () -> () }) : () -> ()', "needs the keyword-only parameter `regions`"),
    ],
)
def test_a_mistake_in_a_type_or_a_region_costs_only_its_function(semantics, type_, body, words):
    source = f"func.func @f(%a: {type_}) {{ {body} return }} func.func @g() {{ return }}"
    found, other = tb.validate(source, "cse", semantics=semantics).functions
    assert (found.verdict, other.verdict) == ("unsupported", "agrees")
    assert re.fullmatch(rf".*\.py:\d+: .*{re.escape(words)}.*", found.message), found


def test_functions_and_types_of_their_own_are_carried_across_a_conversion(semantics):
    fix = "!my.fix<8>"
    source = f"""
    "my.routine"() ({{ ^bb(%x: {fix}):
      %y = "my.half"(%x) : ({fix}) -> {fix} "my.return"(%y) : ({fix}) -> ()
    }}) {{sym_name = "half", sym_visibility = "private", function_type = ({fix}) -> {fix}}} : () -> ()
    "my.routine"() ({{ ^bb(%x: {fix}):
      %y = "my.call"(%x) {{callee = @half}} : ({fix}) -> {fix} "my.return"(%y) : ({fix}) -> ()
    }}) {{sym_name = "f", function_type = ({fix}) -> {fix}}} : () -> ()"""
    result = (
        "func.func @f(%x: i16) -> i16 { %c = arith.constant 1 : i16 %y = arith.shrsi %x, %c : i16 return %y : i16 }"
    )
    for text, status in ((result, "ok"), (result.replace("shrsi", "shrui"), "mismatch")):
        assert tb.validate(source, against=text, semantics=semantics).status == status
    assert tb.validate(source, against=result).status == "unsupported"


def test_an_uninitialised_value_passes_through_a_loop(semantics):
    type_ = "tensor<2xi8>"
    source = function(
        type_,
        f"""%e = tensor.empty() : {type_} %n = arith.constant 2 : i8 %i = arith.constant 0 : index
        %r = "my.repeat"(%n, %e) ({{ ^bb(%x: {type_}):
          %y = tensor.insert %n into %x[%i] : {type_} "my.yield"(%y) : ({type_}) -> ()
        }}) : (i8, {type_}) -> {type_}""",
    )
    for elements, status in (("[2, 7]", "ok"), ("[7, 2]", "mismatch")):
        result = function(type_, f"%r = arith.constant dense<{elements}> : {type_}")
        assert tb.validate(source, against=result, semantics=semantics).status == status


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("def f(:", "SyntaxError"),
        ("import nothing_of_the_kind", "s.py:1: "),
        ("x = 1", "no operation"),
        (SEMANTICS + "operation('my.add')(abs)", "two meanings"),
        (SEMANTICS + "operation(add)", "takes a name"),
    ],
    ids=["syntax", "import", "empty", "twice", "no name"],
)
def test_a_file_that_does_not_load_is_a_clear_error(tmp_path, text, words):
    (tmp_path / "s.py").write_text(text)
    done = command(
        "validate",
        "-",
        "-p",
        "cse",
        "--semantics",
        tmp_path / "s.py",
        input=function("i8", "%r = arith.addi %a, %b : i8"),
    )
    assert (done.returncode, words in done.stderr, "Traceback" in done.stderr) == (2, True, False), done.stderr


def test_a_saved_test_keeps_the_semantics(semantics, tmp_path):
    source, result = (function("i8", f'%r = "{name}"(%a, %b) : (i8, i8) -> i8') for name in ("my.add", "arith.subi"))
    (found,) = tb.validate(source, against=result, semantics=semantics, out=tmp_path / "out").functions
    semantics.unlink()
    assert lit_verdict(found.reproducer) == "FAIL"


def test_without_them_validation_starts_after_the_lowering():
    source = function("i8", '%x = "my.add"(%a, %b) : (i8, i8) -> i8 %r = arith.muli %x, %b : i8')
    lowering = replaced('"my.add"', '"arith.addi"')
    (right,) = tb.validate(source, Pipeline(lowering, "lower-to-llvm")).functions
    assert right.verdict == "unsupported"
    assert (
        "not checked: edit, because the interpreter has no operation my.add; the later passes get 'agrees'"
        in right.message
    )
    (wrong,) = tb.validate(
        source, Pipeline(lowering, "convert-arith-to-llvm", replaced("llvm.mul", "llvm.sub"))
    ).functions
    assert (wrong.verdict, wrong.culprit) == ("differs", "edit")


@pytest.mark.parametrize(("element", "dtype"), [("f16", "float16"), ("f32", "float32"), ("complex<f32>", "complex64")])
def test_an_operand_has_its_own_dtype_on_every_call(element, dtype, tmp_path):
    (file := tmp_path / "s.py").write_text(
        "from testbench.semantics import operation\n"
        "@operation('my.twice')\n"
        f"def twice(x):\n    assert x.dtype == '{dtype}', x.dtype\n    return x + x\n"
    )
    twice = f'%y = "my.twice"(%x) : ({element}) -> {element} %z = "my.twice"(%y) : ({element}) -> {element}'
    source = f"func.func @f(%x: {element}) -> {element} {{ {twice} return %z : {element} }}"
    (function,) = tb.validate(source, against=source.replace("return %z", "return %y"), semantics=file).functions
    assert function.verdict == "differs"
