import itertools
import math
import operator
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from interpret.snippets import (
    assert_as_compiled,
    assert_gives,
    assert_questionable,
    assert_undefined,
    assert_unsupported,
    functions,
    recent,
)

from testbench.interpret.data import Data

WIDTHS = [1, 3, 8, 31, 32, 33, 63, 64, 65, 128]
FLOATS = {"f64": np.float64, "f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}
FLOATS |= {"f8E5M2": ml_dtypes.float8_e5m2, "f8E4M3FN": ml_dtypes.float8_e4m3fn}


def signed(number, width):
    return (number + 2 ** (width - 1)) % 2**width - 2 ** (width - 1)


def edges(width):
    half = 2 ** (width - 1)
    return sorted({signed(n, width) for n in (0, 1, 2, 7, -1, -3, width - 1, width, half, half - 1, half // 3)})


def held(numbers, width):
    return Data(np.array(numbers, np.int64 if width <= 64 else object))


def definitions(width):
    """Each operation on Python's integers. None is poison, and an exception is undefined behaviour."""

    def unsigned(function):
        return lambda a, b: function(a % 2**width, b % 2**width)

    def no_signed_wrap(function):
        return lambda a, b: c if (c := function(a, b)) is not None and c == signed(c, width) else None

    def no_unsigned_wrap(function):
        return lambda a, b: c if (c := unsigned(function)(a, b)) is not None and 0 <= c < 2**width else None

    def shift(function):
        return lambda a, b: function(a, b % 2**width) if b % 2**width < width else None

    def quotient(rounded):
        return lambda a, b: int(no_signed_wrap(lambda a, b: rounded(Fraction(a, b)))(a, b))

    wrapping = {"addi": operator.add, "subi": operator.sub, "muli": operator.mul, "shli": shift(operator.lshift)}
    return {
        **wrapping,
        **{f"{name} overflow<nsw>": no_signed_wrap(function) for name, function in wrapping.items()},
        **{f"{name} overflow<nuw>": no_unsigned_wrap(function) for name, function in wrapping.items()},
        **{"andi": operator.and_, "ori": operator.or_, "xori": operator.xor},
        **{"maxsi": max, "minsi": min, "maxui": unsigned(max), "minui": unsigned(min)},
        **{"shrsi": shift(operator.rshift), "shrui": unsigned(shift(operator.rshift))},
        **{"divsi": quotient(math.trunc), "floordivsi": quotient(math.floor), "ceildivsi": quotient(math.ceil)},
        **{"divui": unsigned(operator.floordiv), "remui": unsigned(operator.mod)},
        "ceildivui": unsigned(lambda a, b: math.ceil(Fraction(a, b))),
        "remsi": lambda a, b: a - b * quotient(math.trunc)(a, b),
    }


def defined_cases(function, width):
    for a, b in itertools.product(edges(width), repeat=2):
        try:
            yield a, b, function(a, b)
        except (ZeroDivisionError, TypeError):
            continue


def assert_integers(result, expected, width, what):
    pairs = zip(np.ravel(result.array).tolist(), np.ravel(result.is_poison), strict=True)
    got = [None if is_poison else number for number, is_poison in pairs]
    assert got == [number if number is None else signed(number, width) for number in expected], what


def one_operation(name, text, takes, gives):
    parameters = ", ".join(f"%{letter}: {type_}" for letter, type_ in zip("ab", takes, strict=False))
    return f'func.func @"{name}"({parameters}) -> {gives} {{ %r = {text}\n return %r : {gives} }}\n'


@pytest.mark.parametrize("width", WIDTHS)
def test_integer_arithmetic_is_pythons_wrapped_to_the_width(width):
    table, scalar, tensor = definitions(width), f"i{width}", f"tensor<?xi{width}>"
    text = ""
    for (number, name), type_ in itertools.product(enumerate(table), (scalar, tensor)):
        operation, _, flags = name.partition(" ")
        text += one_operation(f"{type_[0]}{number}", f"arith.{operation} %a, %b {flags} : {type_}", [type_] * 2, type_)
    call = functions(text)
    for number, (name, function) in enumerate(table.items()):
        cases = list(defined_cases(function, width))
        left, right, expected = zip(*cases, strict=True)
        assert_integers(call(f"t{number}", held(left, width), held(right, width))[0], expected, width, name)
        # Scalars take another way through the interpreter than arrays do.
        for a, b, c in cases[::5]:
            assert_integers(call(f"i{number}", held(a, width), held(b, width))[0], [c], width, (name, a, b))


@pytest.mark.parametrize("width", [1, 7, 64, 65])
def test_comparisons_and_extended_arithmetic(width):
    t, bits, modulus = f"tensor<?xi{width}>", "tensor<?xi1>", 2**width
    predicates = ["eq", "ne", *(sign + order for sign in "su" for order in ("lt", "le", "gt", "ge"))]
    text = "".join(one_operation(name, f"arith.cmpi {name}, %a, %b : {t}", [t, t], bits) for name in predicates)
    text += f"""func.func @extended(%a: {t}, %b: {t}) -> ({bits}, {t}, {t}) {{
      %sum, %carry = arith.addui_extended %a, %b : {t}, {bits}
      %s:2 = arith.mulsi_extended %a, %b : {t}
      %u:2 = arith.mului_extended %a, %b : {t}
      return %carry, %s#1, %u#1 : {bits}, {t}, {t} }}"""
    call, pairs = functions(text), list(itertools.product(edges(width), repeat=2))
    operands = [held(side, width) for side in zip(*pairs, strict=True)]
    as_unsigned = [(a % modulus, b % modulus) for a, b in pairs]
    for name in predicates:
        expected = [getattr(operator, name[-2:])(a, b) for a, b in (as_unsigned if name[0] == "u" else pairs)]
        assert_integers(call(name, *operands)[0], expected, 1, name)
    carry, high, unsigned_high = call("extended", *operands)
    assert_integers(carry, [a + b >= modulus for a, b in as_unsigned], 1, "carry")
    assert_integers(high, [a * b // modulus for a, b in pairs], width, "signed")
    assert_integers(unsigned_high, [a * b // modulus for a, b in as_unsigned], width, "unsigned")


@pytest.mark.parametrize("narrow, wide", [(1, 8), (7, 64), (32, 33), (64, 65), (65, 200)])
def test_casts_between_widths(narrow, wide):
    small, large = f"tensor<?xi{narrow}>", f"tensor<?xi{wide}>"
    text = "".join(one_operation(n, f"arith.{n} %a : {small} to {large}", [small], large) for n in ("extsi", "extui"))
    call = functions(text + one_operation("trunci", f"arith.trunci %a : {large} to {small}", [large], small))
    numbers = edges(narrow)
    assert_integers(call("extsi", held(numbers, narrow))[0], numbers, wide, "extsi")
    assert_integers(call("extui", held(numbers, narrow))[0], [n % 2**narrow for n in numbers], wide, "extui")
    assert_integers(call("trunci", held(edges(wide), wide))[0], edges(wide), narrow, "trunci")


@pytest.mark.parametrize("name", FLOATS)
def test_each_float_operation_rounds_to_its_own_type(name):
    dtype, t = FLOATS[name], f"tensor<?x{name}>"
    table = {"addf": np.add, "subf": np.subtract, "mulf": np.multiply, "divf": np.divide, "remf": np.fmod}
    table |= {"maximumf": np.maximum, "minimumf": np.minimum, "maxnumf": np.fmax, "minnumf": np.fmin}
    call = functions("".join(one_operation(n, f"arith.{n} %a, %b : {t}", [t, t], t) for n in table))
    numbers = [0.0, 1.0, -0.3, 1 / 3, 7.1, -250.0, 440.0, 1e-3, 6e4, np.inf, np.nan]
    with np.errstate(all="ignore"):
        left, right = (side.ravel().astype(dtype) for side in np.meshgrid(numbers, numbers))
        holder = dtype if np.issubdtype(dtype, np.floating) else np.float32
        for operation, function in table.items():
            (result,) = call(operation, Data(left.astype(holder)), Data(right.astype(holder)))
            np.testing.assert_array_equal(result.array, function(left, right).astype(holder), operation)


def test_float_comparisons_and_conversions_are_the_jits():
    predicates = ["false", "true", "ord", "uno", *(a + b for a in "ou" for b in ("eq", "ne", "lt", "le", "gt", "ge"))]
    lines = [f"%{name} = arith.cmpf {name}, %a, %b : vector<5xf32>" for name in predicates]
    lines += [f"vector.print %{name} : vector<5xi1>" for name in predicates]
    constants = """
      %a = arith.constant dense<[1.0, 2.0, 0x7FC00000, -0.0, 3.0]> : vector<5xf32>
      %b = arith.constant dense<[2.0, 1.0, 1.0, 0.0, 0x7FC00000]> : vector<5xf32>
      %low = arith.minimumf %a, %b : vector<5xf32>
      %zero = vector.extract %low[3] : f32 from vector<5xf32>
      %sign = arith.bitcast %zero : f32 to i32
      %once = arith.sitofp %n : i64 to f32
      %negative = arith.subi %n, %m : i64
      %large = arith.uitofp %negative : i64 to f64
      %whole = arith.fptosi %x : f64 to i32
      %back = arith.fptoui %large : f64 to i64
    """
    ending = "\nreturn %sign, %once, %large, %whole, %back : i32, f32, f64, i32, i64"
    # Rounding this number to f64 first would make it a tie.
    near_a_tie = 2**60 + 2**36 + 1
    assert_as_compiled(
        constants + "\n".join(lines) + ending, near_a_tie, 2**62, -2.9, takes="%n: i64, %m: i64, %x: f64"
    )


@pytest.mark.parametrize(
    "mode, expected",
    [
        ("to_nearest_even", [2048, -2052, np.inf]),
        ("to_nearest_away", [2050, -2052, np.inf]),
        ("downward", [2048, -2052, 65504]),
        ("upward", [2050, -2050, np.inf]),
        ("toward_zero", [2048, -2050, 65504]),
    ],
)
def test_rounding_modes(mode, expected):
    body = f"%r = arith.truncf %a {mode} : tensor<3xf32> to tensor<3xf16>\nreturn %r : tensor<3xf16>"
    assert_gives([expected], body, np.float32([2049, -2051, 1e6]), takes="%a: tensor<3xf32>")


@recent
def test_scaled_casts_take_powers_of_two_only():
    body = """%wide = arith.scaling_extf %a, %s : f16, f32 to f32
      %narrow = arith.scaling_truncf %wide, %f2 : f32, f32 to f16
      return %wide, %narrow : f32, f16"""
    assert_gives([12, 6], body, 1.5, 8.0, takes="%a: f16, %s: f32")
    assert_unsupported("arith.scaling_extf", body, 1.5, 3.0, takes="%a: f16, %s: f32")


SMALLEST = "%min = arith.constant -2147483648 : i32 %m = arith.constant -1 : i32\n"
POISONED = SMALLEST + "%p = arith.addi %min, %m overflow<nsw> : i32\n"


@pytest.mark.parametrize(
    "kind, body",
    [
        *(("division-by-zero", f"%r = arith.{n} %i1, %i0 : i32") for n in ("divsi", "remui", "ceildivsi")),
        ("division-by-zero", "%r = index.floordivs %c1, %c0"),
        ("overflow", SMALLEST + "%r = arith.divsi %min, %m : i32"),
        ("poison", POISONED + "%r = arith.divui %i1, %p : i32"),
        ("poison", POISONED + "%r = arith.muli %p, %i0 : i32\nreturn %r : i32"),
        ("poison", POISONED + "%b = arith.trunci %p : i32 to i1\nscf.if %b { }"),
        ("poison", POISONED + "%f = arith.sitofp %p : i32 to f32\nvector.print %f : f32"),
        ("poison", POISONED + "%i = arith.index_cast %p : i32 to index\n%t = tensor.empty(%i) : tensor<?xi8>"),
        ("poison", "%far = arith.constant 64 : index %r = index.shl %c1, %far\nreturn %r : index"),
        ("poison", "%x = arith.constant 128.0 : f32 %r = arith.fptosi %x : f32 to i8\nreturn %r : i8"),
        ("poison", "%x = arith.negf %f1 : f32 %r = arith.fptoui %x : f32 to i8\nreturn %r : i8"),
        ("poison", "%r = arith.divf %f1, %f0 fastmath<ninf> : f32\nreturn %r : f32"),
        ("poison", "%r = ub.poison : f32\nreturn %r : f32"),
        pytest.param("poison", "%r = arith.trunci %i2 overflow<nuw> : i32 to i1\nreturn %r : i1", marks=recent),
        pytest.param("poison", "%r = arith.divui %i1, %i2 exact : i32\nreturn %r : i32", marks=recent),
        (
            "size-mismatch",
            "%a = tensor.empty(%c1) : tensor<?xi8> %b = tensor.empty(%c2) : tensor<?xi8>\n"
            "%r = arith.addi %a, %b : tensor<?xi8>",
        ),
    ],
)
def test_undefined(kind, body):
    assert_undefined(kind, body)


def test_a_remainder_that_only_llvm_rules_out_is_questionable():
    assert_questionable("overflow", SMALLEST + "%r = arith.remsi %min, %m : i32")


def test_poison_does_no_harm_until_it_decides_something():
    body = """%more = arith.muli %p, %p : i32
      %chosen = arith.select %yes, %i2, %more : i32
      %both = tensor.from_elements %more, %i1 : tensor<2xi32>
      %doubled = arith.addi %both, %both : tensor<2xi32>
      %second = tensor.extract %doubled[%c1] : tensor<2xi32>
      return %chosen, %second : i32, i32"""
    assert_gives([2, 2], POISONED + body)


def test_index_dialect():
    body = """%a = index.constant -7
      %up = index.ceildivs %a, %c2
      %high = index.shru %a, %c1
      %largest = index.maxu %a, %c9
      %below = index.cmp ult(%a, %c9)
      %byte = index.castu %a : index to i8
      %again = index.castu %byte : i8 to index
      %size = index.sizeof
      return %up, %high, %largest, %below, %again, %size : index, index, index, i1, index, index"""
    assert_gives([-3, 2**63 - 4, -7, False, 249, 64], body)


def test_what_is_lacking_is_unsupported_by_name():
    assert_unsupported("mine.frobnicate", '%r = "mine.frobnicate"(%i1) : (i32) -> i32')
    assert_unsupported("f80", "%r = arith.extf %f1 : f32 to f80")
    assert_gives([1], 'scf.if %no { "mine.never_reached"() : () -> () }\nreturn %i1 : i32')
