"""The `math` and `complex` dialects."""

import functools

import numpy as np
import pytest
from bare_machine import call, program_of

import testbench as tb
from testbench.interpret.data import ANYTHING
from testbench.interpret.faults import Undefined
from testbench.interpret.rounding import distance_between

COMPLEX = "complex<f32>"
DTYPES = {"f32": np.float32, "f64": np.float64, COMPLEX: np.complex64, "i8": np.int8, "i32": np.int32}
EDGES = [0.0, -0.0, 1, -1, 0.5, -0.5, 2.5, -2.5, 3, 1e-3, -1e-10, 1e-40, 20, -100, 1e30, np.inf, -np.inf, np.nan]
COUNT = 400

REAL = """absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf exp exp2 expm1 floor log log10 log1p log2 round
    roundeven rsqrt sin sinh sqrt tan tanh trunc"""
OF_COMPLEX = "conj cos exp expm1 log log1p neg rsqrt sign sin sqrt tan tanh"
# Each has the operation's name, the types of its operands and that of its result.
OPERATIONS = [
    *((f"math.{name}", ["f32"], "f32") for name in REAL.split()),
    *((f"math.{name}", ["f64"] * 2, "f64") for name in ("atan2", "copysign", "powf")),
    *(("math.fma", [type_] * 3, type_) for type_ in ("f32", "f64")),
    *((f"math.{name}", ["i8"], "i8") for name in ("absi", "ctlz", "cttz", "ctpop")),
    ("math.fpowi", ["f32", "i32"], "f32"),
    ("math.ipowi", ["i32", "i32"], "i32"),
    *((f"complex.{name}", [COMPLEX], COMPLEX) for name in OF_COMPLEX.split()),
    *((f"complex.{name}", [COMPLEX] * 2, COMPLEX) for name in ("add", "sub", "mul", "div", "pow", "atan2")),
    *((f"complex.{name}", [COMPLEX], "f32") for name in ("abs", "angle", "re", "im")),
]


def name_of(operation):
    return f"{operation[0].replace('.', '_')}_{operation[2][:3]}"


def on_tensors(operation):
    name, operands, result = operation
    tensors, output = [f"tensor<{COUNT}x{type_}>" for type_ in operands], f"tensor<{COUNT}x{result}>"

    def listed(prefix, types=None):
        return ", ".join(f"%{prefix}{n}{f': {types[n]}' if types else ''}" for n in range(len(operands)))

    maps = ", ".join(["affine_map<(i) -> (i)>"] * (len(operands) + 1))
    return f"""func.func @{name_of(operation)}({listed("a", tensors)}) -> {output} {{
      %empty = tensor.empty() : {output}
      %r = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}}
          ins({listed("a")} : {", ".join(tensors)}) outs(%empty : {output}) {{
      ^body({listed("x", operands)}, %old: {result}):
        %y = "{name}"({listed("x")}) : ({", ".join(operands)}) -> {result}
        linalg.yield %y : {result}
      }} -> {output}
      return %r : {output}
    }}
    """


def numbers(type_, generator):
    if type_.startswith("i"):
        return generator.choice([-128, -3, -2, -1, 1, 2, 3, 8, 40] + [0] * (type_ == "i8"), COUNT).astype(DTYPES[type_])
    parts = np.where(
        generator.random(2 * COUNT) < 0.4, generator.choice(EDGES, 2 * COUNT), generator.normal(0, 2, 2 * COUNT)
    )
    return parts.astype(np.float32).view(np.complex64) if type_ == COMPLEX else parts[:COUNT].astype(DTYPES[type_])


@pytest.fixture(scope="module")
def executors(opt_program):
    text = "".join(map(on_tensors, OPERATIONS))
    with tb.jit(text, "end-to-end") as jit:
        yield jit, program_of(opt_program, text)


@pytest.mark.slow
@pytest.mark.parametrize("operation", OPERATIONS, ids=name_of)
def test_the_jit_lies_within_the_bound_and_the_bound_is_tight(executors, operation):
    jit, program = executors
    generator = np.random.default_rng(0)
    arguments = [numbers(type_, generator) for type_ in operation[1]]
    ours = call(program, name_of(operation), *arguments, tracks_rounding=True)
    with np.errstate(all="ignore"):
        distances = distance_between(getattr(jit, name_of(operation))(*map(np.copy, arguments)), ours.array)
        is_loose = ours.error_bounds > 1e-4 * np.maximum(np.abs(ours.array), 1)
    assert not np.any(distances > ours.error_bounds)
    assert is_loose.mean() < 0.5


SCALARS = """
func.func @fma32(%a: f32, %b: f32, %c: f32) -> f32 {
  %r = math.fma %a, %b, %c fastmath<contract> : f32
  return %r : f32
}
func.func @fma64(%a: f64, %b: f64, %c: f64) -> f64 {
  %r = math.fma %a, %b, %c fastmath<contract> : f64
  return %r : f64
}
func.func @root(%a: f32) -> f32 {
  %r = math.sqrt %a fastmath<nnan> : f32
  return %r : f32
}
func.func @power(%a: i32, %b: i32) -> i32 {
  %r = math.ipowi %a, %b : i32
  return %r : i32
}
func.func @floor_of_product(%a: f32, %b: f32) -> f32 {
  %product = arith.mulf %a, %b fastmath<reassoc> : f32
  %r = math.floor %product : f32
  return %r : f32
}
func.func @log(%a: complex<f32>) -> complex<f32> {
  %r = complex.log %a : complex<f32>
  return %r : complex<f32>
}
func.func @bits(%a: complex<f32>) -> i64 {
  %r = complex.bitcast %a : complex<f32> to i64
  return %r : i64
}
"""


@pytest.fixture(scope="module")
def run(opt_program):
    return functools.partial(call, program_of(opt_program, SCALARS))


@pytest.mark.parametrize(("name", "dtype"), [("fma32", np.float32), ("fma64", np.float64)])
def test_fma_rounds_once_and_its_bound_covers_rounding_twice(run, name, dtype):
    step = np.finfo(dtype).eps
    result = run(name, 1 + step, 1 - step, dtype(-1), tracks_rounding=True)
    assert result.array == -step * step
    assert step * step <= result.error_bounds < 4 * step


def test_nnan_makes_a_nan_poison(run):
    assert run("root", np.float32(4)).is_exact
    assert run("root", np.float32(-4)).is_poison


def test_zero_has_no_negative_power(run):
    with pytest.raises(Undefined) as caught:
        run("power", 0, -1)
    assert caught.value.kind == "division-by-zero"


def test_a_jump_that_rounding_could_cross_is_in_the_bound(run):
    assert run("floor_of_product", np.float32(0.1), np.float32(10), tracks_rounding=True).error_bounds >= 1
    assert run("floor_of_product", np.float32(0.1), np.float32(15), tracks_rounding=True).error_bounds < 1e-9


def test_a_logarithm_on_its_branch_cut_is_left_open(run):
    assert run("log", np.complex64(-2), tracks_rounding=True).error_bounds == ANYTHING
    assert run("log", np.complex64(2), tracks_rounding=True).error_bounds < 1e-5


def test_the_real_part_has_the_low_bits(run):
    number = np.array([1.5 - 2j], np.complex64)
    assert run("bits", number[0]).array == number.view(np.int64)[0]
