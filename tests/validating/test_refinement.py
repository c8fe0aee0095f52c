"""What counts as a difference. Each rule is shown on a change that breaks it, and on one that does not."""

import pytest

import testbench as tb


def function(signature, *lines):
    return f"func.func @f{signature} {{\n" + "\n".join(lines) + "\n}\n"


def verdict(source, result, **options):
    (found,) = tb.validate(source, against=result, **options).functions
    return found


def scalar(type_, *lines):
    return function(f"(%a: {type_}, %b: {type_}) -> {type_}", *lines, f"return %r : {type_}")


def identity(type_):
    return function(f"(%a: {type_}, %b: {type_}) -> {type_}", f"return %a : {type_}")


def with_constant(type_, operation, number):
    return scalar(type_, f"%c = arith.constant {number} : {type_}", f"%r = {operation} : {type_}")


def summed(order):
    return function(
        "(%m: memref<?xf32>) -> f32",
        "%c0 = arith.constant 0 : index",
        "%c1 = arith.constant 1 : index",
        "%zero = arith.constant 0.0 : f32",
        "%n = memref.dim %m, %c0 : memref<?xf32>",
        "%last = arith.subi %n, %c1 : index",
        "%r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> f32 {",
        f"  %j = {order}",
        "  %x = memref.load %m[%j] : memref<?xf32>",
        "  %next = arith.addf %sum, %x : f32",
        "  scf.yield %next : f32",
        "}",
        "return %r : f32",
    )


FORWARDS = summed("arith.addi %i, %c0 : index")
PLAIN_SUM = scalar("i8", "%r = arith.addi %a, %b : i8")
SUM_WITHOUT_OVERFLOW = scalar("i8", "%r = arith.addi %a, %b overflow<nsw> : i8")
FRESH = function("() -> tensor<2xi8>", "%r = tensor.empty() : tensor<2xi8>", "return %r : tensor<2xi8>")
ONES = function("() -> tensor<2xi8>", "%r = arith.constant dense<1> : tensor<2xi8>", "return %r : tensor<2xi8>")
UNFUSED = scalar(
    "f32", "%p = arith.mulf %a, %b fastmath<contract> : f32", "%r = arith.addf %p, %a fastmath<contract> : f32"
)
SELF_DIFFERENCE = scalar("f32", "%r = arith.subf %a, %a : f32")
ZERO = scalar("f32", "%r = arith.constant 0.0 : f32")
LOAD = function("(%m: memref<4xi8>, %i: index)", "%x = memref.load %m[%i] : memref<4xi8>", "return")
FREE = function("(%m: memref<4xi8>, %i: index)", "memref.dealloc %m : memref<4xi8>", "return")
NOTHING = function("(%m: memref<4xi8>, %i: index)", "return")
HALF_SUM = ["%x = arith.truncf %a : f32 to f16", "%y = arith.truncf %b : f32 to f16", "%s = arith.addf %x, %y : f16"]

# Each has a source and a result that refines it, then a source and a result that does not, with words from its message.
RULES = {
    "poison": (SUM_WITHOUT_OVERFLOW, PLAIN_SUM, PLAIN_SUM, SUM_WITHOUT_OVERFLOW, "is poison"),
    "uninitialised": (FRESH, ONES, ONES, FRESH, "is uninitialised"),
    "nothing to observe": (LOAD, NOTHING, NOTHING, LOAD, "out-of-bounds"),
    "freeing": (FREE, NOTHING, NOTHING, FREE, "frees argument 1"),
    "sign of zero": (
        with_constant("f32", "arith.addf %a, %c", "-0.0"),
        identity("f32"),
        with_constant("f32", "arith.addf %a, %c", "0.0"),
        identity("f32"),
        "is -0.0, and 0.0",
    ),
    "fastmath": (SELF_DIFFERENCE.replace("%a :", "%a fastmath<nnan> :"), ZERO, SELF_DIFFERENCE, ZERO, "nan"),
    "order of a sum": (
        FORWARDS,
        summed("arith.subi %last, %i : index"),
        FORWARDS,
        summed("arith.minsi %i, %c1 : index"),
        "returned value 1",
    ),
    "fusing, and losing digits": (
        UNFUSED,
        scalar("f32", "%r = math.fma %a, %b, %a : f32"),
        scalar("f32", "%r = arith.addf %a, %b : f32"),
        scalar("f32", *HALF_SUM, "%r = arith.extf %s : f16 to f32"),
        "returned value 1",
    ),
    "negative numbers": (
        with_constant("i32", "arith.divui %a, %c", 2),
        with_constant("i32", "arith.shrui %a, %c", 1),
        with_constant("i32", "arith.divsi %a, %c", 2),
        with_constant("i32", "arith.shrsi %a, %c", 1),
        "given argument 1 = -",
    ),
}


@pytest.mark.parametrize("rule", RULES)
def test_each_rule_lets_one_change_pass_and_stops_another(rule):
    source, right, other_source, wrong, words = RULES[rule]
    assert verdict(source, right).verdict == "agrees"
    found = verdict(other_source, wrong)
    assert found.verdict == "differs"
    assert words in found.message


def test_finite_leaves_out_infinities_and_nan():
    assert verdict(SELF_DIFFERENCE, ZERO, finite=True).verdict == "agrees"


def test_a_results_own_cancellation_is_no_excuse():
    lines = ["%c = arith.constant 1.0e30 : f32", "%s = arith.addf %a, %c : f32", "%r = arith.subf %s, %c : f32"]
    assert verdict(identity("f32"), scalar("f32", *lines), trials=1).verdict == "differs"


def test_the_functions_own_constants_are_among_the_inputs(judged):
    source = function(
        "(%a: i32) -> i1", "%c = arith.constant 70123 : i32", "%r = arith.cmpi slt, %a, %c : i32", "return %r : i1"
    )
    assert "given argument 1 = 70123" in judged(source, "slt", "sle")["f"].message


def test_a_loop_that_runs_once_too_often_shows_on_zero_trips(judged):
    peeled = "%one = arith.maxsi %n, %c1 : index\n%r = scf.for %i = %c0 to %one"
    assert "given argument 1 = 0 elements" in judged(FORWARDS, "%r = scf.for %i = %c0 to %n", peeled)["f"].message


MATMUL = function(
    "(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %c: tensor<?x?xf32>) -> index",
    "%r = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>) outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>",
    "%axis = arith.constant 1 : index",
    "%n = tensor.dim %r, %axis : tensor<?x?xf32>",
    "return %n : index",
)


def test_sizes_are_solved_and_kept_unequal_where_they_may_be(judged):
    assert judged(MATMUL, "dim %r", "dim %b")["f"].verdict == "agrees"
    assert judged(MATMUL, "dim %r", "dim %a", trials=1)["f"].verdict == "differs"


def test_sizes_are_solved_from_casts_slices_and_reshapes():
    source = function(
        "(%a: tensor<?x?xi8>, %b: tensor<?xi8>, %i: index, %n: index) -> (tensor<9xi8>, tensor<?x7xi8>)",
        "%c = tensor.cast %a : tensor<?x?xi8> to tensor<?x33xi8>",
        "%s = tensor.extract_slice %c[20, %i] [1, 9] [1, 3] : tensor<?x33xi8> to tensor<9xi8>",
        "%e = tensor.expand_shape %b [[0, 1]] output_shape [%n, 7] : tensor<?xi8> into tensor<?x7xi8>",
        "return %s, %e : tensor<9xi8>, tensor<?x7xi8>",
    )
    assert verdict(source, source).verdict == "agrees"
    assert verdict(source, source.replace("[20,", "[19,"), trials=1).verdict == "differs"


def test_a_source_that_is_never_defined_blames_no_pass(judged):
    source = with_constant("i32", "arith.divsi %a, %c", 0)
    found = judged(source, "divsi", "addi")["f"]
    assert found.verdict == "undefined"
    assert "arith.divsi at <source>:3: division-by-zero" in found.message


def test_a_race_in_the_source_blames_no_pass(judged):
    source = function(
        "(%m: memref<index>)", "scf.forall (%i) in (3) {", "memref.store %i, %m[] : memref<index>", "}", "return"
    )
    found = judged(source, "(3)", "(1)")["f"]
    assert found.verdict == "undefined"
    assert "data-race" in found.message


def test_dynamic_strides_are_not_taken_for_contiguous(judged):
    strided = "memref<4xi32, strided<[?], offset: ?>>"
    load = ["%i = arith.constant 2 : index", f"%r = memref.load %m[%i] : {strided}", "return %r : i32"]
    source = function(f"(%m: {strided}) -> i32", *load)
    cast = f"%d = memref.cast %m : {strided} to memref<4xi32>\n%r = memref.load %d[%i] : memref<4xi32>"
    assert "dynamic stride" in judged(source, load[1], cast)["f"].message


def test_several_values_of_vscale_are_tried(judged):
    source = function("() -> index", "%r = vector.vscale", "return %r : index")
    assert "vscale = 1" in judged(source, "vector.vscale", "arith.constant 2 : index")["f"].message


EFFECTS = """
memref.global @total : memref<i32> = dense<0>
func.func private @sink(i32, memref<2xi32>) -> i32
func.func @f(%a: i32, %b: i32, %m: memref<2xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %g = memref.get_global @total : memref<i32>
  %old = memref.load %g[] : memref<i32>
  %new = arith.addi %old, %a : i32
  memref.store %new, %g[] : memref<i32>
  %early = memref.load %m[%c0] : memref<2xi32>
  %first = call @sink(%a, %m) : (i32, memref<2xi32>) -> i32
  %late = memref.load %m[%c0] : memref<2xi32>
  %second = call @sink(%b, %m) : (i32, memref<2xi32>) -> i32
  vector.print %late : i32
  memref.store %b, %m[%c0] : memref<2xi32>
  return %first : i32
}
"""
LOST_EFFECTS = {
    "the global @total": ("store %new", "store %a"),
    "argument 1 of external call 2": ("@sink(%b", "@sink(%a"),
    "does not make external call 2": ("%second = call", "// call"),
    "line 1 of the output": ("print %late", "print %early"),
    "argument 3 at [0]": ("store %b", "store %a"),
    "returned value 1": ("return %first", "return %second"),
}


@pytest.mark.parametrize("executor", ["interpreter", "jit"])
def test_every_effect_is_observed_on_both_executors(executor):
    results = [
        EFFECTS.replace("addi %old, %a", "addi %a, %old"),
        *(EFFECTS.replace(*one) for one in LOST_EFFECTS.values()),
    ]
    if executor == "jit":
        results = [tb.run(result, "lower-to-llvm").ir for result in results]
    marker = "\n// -----\n"
    right, *wrong = tb.validate(marker.join([EFFECTS] * len(results)), against=marker.join(results), trials=4).functions
    assert right.verdict == "agrees", right
    for found, words in zip(wrong, LOST_EFFECTS, strict=True):
        assert found.verdict == "differs"
        assert words in found.message


def test_compiled_code_that_crashes_or_overflows_a_buffer_differs():
    source = function(
        "(%m: memref<4xi8>, %a: i8)",
        "%i = arith.constant 3 : index",
        "memref.store %a, %m[%i] : memref<4xi8>",
        "return",
    )
    overflowing = tb.run(source.replace("3 :", "4 :"), "lower-to-llvm").ir
    assert "past the end" in verdict(source, overflowing).message
    aborting = source.replace("return", '%no = arith.constant false\ncf.assert %no, "stop"\nreturn')
    assert "SIGABRT" in verdict(source, tb.run(aborting, "lower-to-llvm").ir).message


def test_a_printed_sum_may_be_rounded_in_another_way_but_not_be_wrong():
    def printing(text):
        return text.replace("-> f32 {\n%c0", "{\n%c0").replace("return %r : f32", "vector.print %r : f32\nreturn")

    assert verdict(printing(FORWARDS), printing(summed("arith.subi %last, %i : index"))).verdict == "agrees"
    assert verdict(printing(FORWARDS), printing(summed("arith.minsi %i, %c1 : index"))).verdict == "differs"


def test_a_private_function_is_validated_only_through_its_callers(judged):
    source = """
    func.func private @half(%a: i32) -> i32 {
      %two = arith.constant 2 : i32
      %r = arith.divsi %a, %two : i32
      return %r : i32
    }
    func.func @f() -> i32 {
      %c = arith.constant 8 : i32
      %r = call @half(%c) : (i32) -> i32
      return %r : i32
    }"""
    assert {name: one.verdict for name, one in judged(source, "divsi", "divui").items()} == {"f": "agrees"}
    assert judged(source, "divsi", "muli")["f"].verdict == "differs"
    with pytest.raises(tb.UsageError, match="validated only through"):
        judged(source, entry="half")


def test_a_bufferized_argument_may_be_overwritten_unless_it_is_read_only():
    source = function(
        "(%t: tensor<2xi8>, %a: i8) -> tensor<2xi8>",
        "%i = arith.constant 1 : index",
        "%r = tensor.insert %a into %t[%i] : tensor<2xi8>",
        "return %r : tensor<2xi8>",
    )
    in_place = tb.run(source, "bufferize").ir
    assert verdict(source, in_place).verdict == "agrees"
    marked = source.replace("%t: tensor<2xi8>", "%t: tensor<2xi8> {bufferization.writable = false}")
    assert "input-written" in verdict(marked, in_place).message
    dropped = function(
        "(%m: memref<2xi8>, %a: i8)",
        "%i = arith.constant 1 : index",
        "memref.store %a, %m[%i] : memref<2xi8>",
        "return",
    )
    assert verdict(source, dropped).verdict == "agrees"
    assert verdict(source, dropped.replace("1 :", "0 :")).verdict == "differs"


def test_a_result_may_become_an_out_parameter():
    filled = function(
        "(%m: memref<2xi8>)", "%c = arith.constant 1 : i8", "linalg.fill ins(%c : i8) outs(%m : memref<2xi8>)", "return"
    )
    assert verdict(ONES, filled).verdict == "agrees"
    assert verdict(ONES, filled.replace("1 :", "2 :")).verdict == "differs"


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (scalar("i16", "%r = arith.addi %a, %b : i16"), "signature"),
        (PLAIN_SUM.replace("return", '"mine.effect"() : () -> ()\nreturn'), "mine.effect"),
        (PLAIN_SUM.replace("arith.addf", "mine.add").replace("arith.addi", "mine.add"), "Dialect `mine' not found"),
    ],
    ids=["signature", "unknown", "another dialect"],
)
def test_a_result_that_cannot_be_compared_never_agrees(result, words):
    found = verdict(PLAIN_SUM, result)
    assert found.verdict == "unsupported"
    assert words in found.message


@pytest.mark.parametrize(
    "encoding", ["", ", #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>"], ids=["dense", "sparse"]
)
def test_compiled_code_may_sum_a_structured_reduction_in_another_order(encoding):
    def reduction(terms):
        return function(
            "() -> tensor<f32>",
            f"%c = arith.constant dense<{terms}> : tensor<3xf32>",
            f"%a = sparse_tensor.convert %c : tensor<3xf32> to tensor<3xf32{encoding}>",
            "%y = arith.constant dense<0.0> : tensor<f32>",
            f"%r = linalg.reduce {{ arith.addf }} ins(%a : tensor<3xf32{encoding}>)",
            "  outs(%y : tensor<f32>) dimensions = [0]",
            "return %r : tensor<f32>",
        )

    def compiled(terms):
        return tb.run(reduction(terms), "sparse-codegen").ir

    # The source's own order needs no rounding and gives 1. The other gives 0, which is legal, and no evidence.
    big = 2.0**25
    assert verdict(reduction([big, -big, 1.0]), compiled([big, 1.0, -big])).verdict == "unsupported"
    assert verdict(reduction([big, -big, 101.0]), compiled([big, 101.0, -big])).verdict == "agrees"
    assert verdict(reduction([8.0, -8.0, 1.0]), compiled([8.0, 0.0, -8.0])).verdict == "differs"


def test_a_processor_that_flushes_tiny_bf16_numbers_gets_no_pass_blamed():
    tb.validate(scalar("bf16", "%r = arith.addf %a, %b : bf16"), "lower-to-llvm").assert_ok()


def test_compiled_code_may_sum_a_loop_in_another_order():
    backwards = tb.run(summed("arith.subi %last, %i : index"), "lower-to-llvm").ir
    assert verdict(FORWARDS, backwards, trials=60).verdict == "agrees"


OPEN_POINTS = {
    "a choice between tensors of two shapes": (
        function(
            "(%c: i1, %a: tensor<?xi8>, %b: tensor<?xi8>) -> tensor<?xi8>",
            "%r = arith.select %c, %a, %b : tensor<?xi8>",
            "return %r : tensor<?xi8>",
        ),
        "end-to-end",
    ),
    "a sparse result of a huge size": (
        "#S = #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>\n"
        + function(
            "(%n: index) -> tensor<?xf32, #S>",
            "%unused = arith.addi %n, %n : index",
            "%r = tensor.empty(%n) : tensor<?xf32, #S>",
            "return %r : tensor<?xf32, #S>",
        ),
        "cse",
    ),
}


@pytest.mark.parametrize("name", OPEN_POINTS)
def test_an_input_that_proves_nothing_is_left_out(name):
    source, pipeline = OPEN_POINTS[name]
    (found,) = tb.validate(source, pipeline, trials=80).functions
    assert found.verdict == "agrees", found.message


@pytest.mark.parametrize(("returned", "expected"), [("%t", "agrees"), ("%hoisted", "differs")])
def test_a_hoisted_tensor_may_be_bad_as_long_as_nothing_uses_it(returned, expected):
    signature, too_far = "(%t: tensor<2xi32>, %x: i32) -> tensor<2xi32>", "%i = arith.constant 2 : index"
    insert = "%hoisted = tensor.insert %x into %t[%i] : tensor<2xi32>"
    source = function(signature, too_far, "affine.for %k = 0 to 0 {", insert, "}", "return %t : tensor<2xi32>")
    result = function(signature, too_far, insert, f"return {returned} : tensor<2xi32>")
    assert tb.validate(source, against=result).functions[0].verdict == expected


def test_freeing_a_tensor_argument_gets_no_pass_blamed():
    source = function("(%t: tensor<1xi32>)", "bufferization.dealloc_tensor %t : tensor<1xi32>", "return")
    assert tb.validate(source, "one-shot-bufferize").functions[0].verdict == "unsupported"


@pytest.mark.parametrize(
    ("signature", "line", "expected"),
    [
        ("(%m: memref<2xi32>)", "%r = arith.index_cast %m : memref<2xi32> to memref<2xindex>", "unsupported"),
        ("(%t: tensor<2xi32>)", "%r = tensor.collapse_shape %t [] : tensor<2xi32> into tensor<i32>", "undefined"),
    ],
)
def test_odd_operations_that_mlir_verifies_are_no_fault_of_ours(signature, line, expected):
    (found,) = tb.validate(function(signature, line, "return"), "cse").functions
    assert "Traceback" not in found.message
    # Older versions refuse the second one themselves.
    assert found.verdict == expected or "does not parse" in found.message


def test_a_huge_mask_that_the_program_asks_for_is_defined():
    def masked(size):
        return function(
            "() -> vector<4xi1>",
            f"%n = arith.constant {size} : index",
            "%m = vector.create_mask %n : vector<4xi1>",
            "return %m : vector<4xi1>",
        )

    assert verdict(masked(2**32 + 1), masked(4)).verdict == "agrees"
    assert verdict(masked(2**32 + 1), masked(1)).verdict == "differs"


MASK = function(
    "(%n: index, %x: i8) -> (vector<4xi8>, i8)",
    "%m = vector.create_mask %n : vector<4xi1>",
    "%r = arith.extui %m : vector<4xi1> to vector<4xi8>",
    "%k = arith.constant 77 : i8",
    "%y = arith.maxsi %x, %k : i8",
    "return %r, %y : vector<4xi8>, i8",
)


@pytest.mark.parametrize(("narrows", "expected"), [("true", "differs"), ("false", "agrees")])
def test_a_mask_is_tried_past_32_bits(narrows, expected):
    pipeline = f"convert-vector-to-llvm{{force-32bit-vector-indices={narrows}}},lower-to-llvm"
    assert tb.validate(MASK, pipeline).functions[0].verdict == expected


def test_a_huge_mask_hides_no_other_difference():
    lowered = tb.run(MASK.replace("arith.maxsi", "arith.maxui"), "lower-to-llvm").ir
    assert "returned value 2" in verdict(MASK, lowered).message
