"""The numbers that fill an input. Each style looks for another kind of fault.

- plain: small positive integers, on which arithmetic is exact.
- fine: positive floats that use all their digits, and integers that use all their bits.
- signed: small integers of both signs, zero among them, and for floats their halves and quarters too.
- edges: the extremes of the type, signed zeros, infinities, NaN and the function's own constants.
- specials: the same without the very large and the very small floats, so that a sum is the same in any order.
- close: neighbouring floats, which tell `<` from `<=` and a wide type from a narrow one.
- bits: zeros and ones, which are valid indices into nearly anything.
- zeros: nothing but zeros.
- extreme: one extreme in every element, which shows a reduction that starts from a number that is not neutral.
"""

import functools
import math

import numpy as np

from testbench.interpret.data import Data, dtype_of, format_of, width_of
from testbench.interpret.floats import Format
from testbench.interpret.integers import wrap
from testbench.ir.types import ComplexType, FloatType, Type
from testbench.model.comparison import Trial
from testbench.values.types import Array

_LARGEST_PLAIN = 9
# An edge value in every element would turn each sum into NaN, which hides the rest.
_EDGES_IN_AN_ARRAY = 3
UNIFORM_EXTREMES = 3
STYLES_WITH_EDGES = ("edges", "specials")


def numbers(element: Type, shape: tuple[int, ...], trial: Trial, random: np.random.Generator) -> Data:
    """An array of this shape in the trial's style."""
    dtype = dtype_of(element)
    if isinstance(element, ComplexType):
        array = np.empty(shape, dtype)
        array.real, array.imag = (_floats(format_of(element), shape, trial, random) for _ in range(2))
    elif isinstance(element, FloatType):
        array = _floats(format_of(element), shape, trial, random)
    else:
        array = wrap(_integers(width_of(element), shape, trial, random), width_of(element))
    return Data(np.asarray(array, dtype))


def _integers(width: int, shape: tuple[int, ...], trial: Trial, random: np.random.Generator) -> Array:
    if trial.style == "zeros":
        return np.zeros(shape, np.int64)
    if trial.style == "extreme":
        return np.full(shape, (-(1 << width - 1), (1 << width - 1) - 1, -1)[trial.seed % UNIFORM_EXTREMES], object)
    if width == 1 or trial.style == "bits":
        return random.integers(0, 2, shape)
    if trial.style == "plain":
        return random.integers(1, _LARGEST_PLAIN + 1, shape)
    if trial.style == "fine":
        return random.integers(-(2**63), 2**63, shape)
    if trial.style == "close":
        return random.integers(0, 4, shape)
    signed = random.integers(-_LARGEST_PLAIN, _LARGEST_PLAIN + 1, shape)
    if trial.style in STYLES_WITH_EDGES:
        return _with_some(integer_edges(width, trial.constants), signed, random)
    return signed


def _floats(format_: Format, shape: tuple[int, ...], trial: Trial, random: np.random.Generator) -> Array:
    if trial.density is not None:
        wide = np.array(random.random(shape) < trial.density, np.float64)
        # The first and the last term are those that a wrong bound loses.
        wide.flat[:1] = wide.flat[-1:] = 1
    elif trial.style == "extreme":
        is_infinite = format_.specials == "ieee" and not trial.finite
        extremes = (-math.inf, math.inf, math.nan) if is_infinite else (-format_.largest, format_.largest, -0.0)
        wide = np.full(shape, extremes[trial.seed % UNIFORM_EXTREMES])
    elif trial.style == "fine":
        wide = random.uniform(0.5, 2, shape)
    elif trial.style == "close":
        # The centre is the same for every argument of the trial.
        centres = (1.0, *(float(number) for number in trial.constants if abs(number) < format_.largest / 2))
        centre = format_.round(np.array(centres[trial.seed % len(centres)]))
        wide = centre + random.integers(-1, 2, shape) * format_.step_at(centre)
    elif trial.style in ("signed", *STYLES_WITH_EDGES):
        wide = random.integers(-_LARGEST_PLAIN, _LARGEST_PLAIN + 1, shape) / 2.0 ** (trial.seed % 3)
    else:
        wide = _integers(64, shape, trial, random).astype(np.float64)
    is_small = trial.style not in (*STYLES_WITH_EDGES, "extreme", "close")
    if is_small and format_.is_native:
        return format_.round(np.asarray(wide))
    if trial.style in STYLES_WITH_EDGES:
        edges = _float_edges(format_, trial.constants, finite=trial.finite, has_extremes=trial.style == "edges")
        wide = _with_some(edges, wide, random)
    with np.errstate(all="ignore"):
        wide = np.array(wide, np.float64)
        return format_.round(np.clip(wide, -format_.largest, format_.largest, out=wide, where=np.isfinite(wide)))


def _with_some(edges: Array, ordinary: Array, random: np.random.Generator) -> Array:
    share = min(0.75, _EDGES_IN_AN_ARRAY / max(np.size(ordinary), 1))
    is_edge = np.asarray(random.random(np.shape(ordinary)) < share)
    mixed = np.array(ordinary, np.result_type(edges, ordinary))
    mixed[is_edge] = edges[np.asarray(random.integers(0, len(edges), mixed.shape))[is_edge]]
    return mixed


@functools.lru_cache(maxsize=64)
def integer_edges(width: int, constants: tuple[int | float, ...]) -> Array:
    half = 1 << (width - 1)
    extremes = [0, 1, -1, 2, -2, -half, half - 1, 1 - half, width - 1, width]
    # These lie just past what a narrower type holds.
    extremes += [sign << narrow for narrow in (7, 15, 31) if narrow < width - 1 for sign in (1, -2)]
    own = [number + step for number in constants if isinstance(number, int) for step in (-1, 0, 0, 1)]
    # A type of half the width cannot tell these from the constants.
    own += [number + (1 << width // 2) for number in constants if isinstance(number, int)]
    return wrap(np.array(extremes * (1 + len(own) // len(extremes)) + own, object), width)


@functools.lru_cache(maxsize=64)
def _float_edges(format_: Format, constants: tuple[int | float, ...], *, finite: bool, has_extremes: bool) -> Array:
    sizes = [0.0, 0.0, 1.0, 0.5, 2.5]
    if has_extremes:
        smallest_normal = 2.0 ** (1 - format_.bias)
        sizes += [format_.largest, smallest_normal, float(format_.step_at(0.0)), 2.0**format_.fraction_bits + 1]
    if not finite and format_.specials == "ieee":
        sizes += [math.inf, math.inf]
    edges = [sign * size for size in sizes for sign in (1, -1)]
    if not finite and format_.specials != "finite":
        edges += [math.nan] * 3
    return np.array(edges + [number for number in constants if isinstance(number, float)])
