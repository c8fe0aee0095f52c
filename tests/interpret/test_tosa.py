"""TOSA on the interpreter. `make conformance` holds the same programs to the reference model."""

import numpy as np
import pytest
from interpret.snippets import recent
from tosa_programs import GENERATORS, I8, I32, Program, generated, returning, text_of

import testbench as tb

pytestmark = recent


def interpreted(name, program):
    return tb.run(text_of(name, program), entry="main", interpret=True, isolate=False)


@pytest.mark.slow
def test_each_operator_agrees_with_its_lowering_and_not_with_zeros():
    programs = {(name, seed): generated(name, seed) for name in GENERATORS for seed in (0, 2)}
    source = "\n// -----\n".join(text for text, _ in programs.values())
    lowered = dict(zip(programs, tb.validate(source, "lower-tosa", prove=False).functions, strict=True))
    assert {key: str(one) for key, one in lowered.items() if one.verdict not in ("agrees", "undefined")} == {}
    zeros = "\n// -----\n".join(returning(list(map(np.zeros_like, like))) for _, like in programs.values())
    damaged = zip(programs, tb.validate(source, against=zeros, prove=False).functions, strict=True)
    assert len({name for (name, _), one in damaged if one.verdict == "differs"}) >= len(GENERATORS) - 4


def rescale(values, multiplier, shift, rounding):
    switches = "scale32 = true, per_channel = false, input_unsigned = false, output_unsigned = false"
    operands = [I32(values), I32([multiplier]), I8([shift]), I32([0]), I8([10])]
    return Program(
        operands, [I8(np.zeros(len(values)))], f"{switches}, rounding_mode = #tosa.rounding_mode<{rounding}>"
    )


@pytest.mark.parametrize(
    ("name", "program", "expected"),
    [
        ("mul", Program([I32([5, -5]), I32([3, 3]), I8([1])], [I32([0, 0])]), [8, -7]),
        ("arithmetic_right_shift", Program([I8([5, -5, 7]), I8([1, 1, 0])], [I8([0] * 3)], "round = true"), [3, -2, 7]),
        ("cast", Program([np.float32([2.5, 3.5, 999, -np.inf])], [I8([0] * 4)]), [2, 4, 127, -128]),
        ("cast", Program([np.array([True, False])], [I8([0, 0])]), [1, 0]),
        ("rescale", rescale([3, -3, 999], 1 << 30, 31, "SINGLE_ROUND"), [12, 9, 127]),
        # A quarter is rounded up to a half, and that to one.
        ("rescale", rescale([1], 1 << 30, 32, "SINGLE_ROUND"), [10]),
        ("rescale", rescale([1], 1 << 30, 32, "DOUBLE_ROUND"), [11]),
    ],
)
def test_integers_round_as_the_specification_says(name, program, expected):
    assert interpreted(name, program).values[0].tolist() == expected


@pytest.mark.parametrize(
    ("name", "program"),
    [
        ("add", Program([I32([2**31 - 1]), I32([1])], [I32([0])])),
        ("abs", Program([I32([-(2**31)])], [I32([0])])),
        ("intdiv", Program([I32([1]), I32([0])], [I32([0])])),
        ("logical_left_shift", Program([I8([1]), I8([8])], [I8([0])])),
        ("cast", Program([np.float32([np.nan])], [I8([0])])),
        ("rescale", rescale([1], 1, 63, "SINGLE_ROUND")),
        ("gather", Program([I8([[[1]]]), I32([[1]])], [I8([[[0]]])])),
    ],
)
def test_what_the_specification_calls_unpredictable_is_undefined(name, program):
    assert interpreted(name, program).status == "undefined"


@pytest.mark.parametrize(("factor", "verdict"), [(1 + 2e-7, "agrees"), (1 + 2e-5, "differs")])
def test_the_stated_accuracy_is_the_room_for_rounding(factor, verdict):
    given = np.float32([0.5, 1, 2])
    source, result = text_of("exp", Program([given], [given])), returning([np.float32(np.exp(given) * factor)])
    assert tb.validate(source, against=result).functions[0].verdict == verdict
