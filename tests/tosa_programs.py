"""Seeded programs of one TOSA operator each, whose operands are constants."""

import functools
from typing import NamedTuple

import numpy as np

I8, I16, I32, F16, F32 = np.int8, np.int16, np.int32, np.float16, np.float32
INTEGERS, FLOATS = (I8, I16, I32), (F16, F32)


class Shape(list):
    """An operand of the type `!tosa.shape`."""


class Program(NamedTuple):
    operands: list
    # Only the shapes and the dtypes of these matter.
    results: list
    attributes: str = ""
    regions: str = ""


def element(array):
    return "i1" if array.dtype == bool else f"{array.dtype.kind}{8 * array.dtype.itemsize}"


def type_of(value):
    if isinstance(value, Shape):
        return f"!tosa.shape<{len(value)}>"
    return f"tensor<{''.join(f'{size}x' for size in value.shape)}{element(value)}>"


def constant(name, value):
    if isinstance(value, Shape):
        values = f"dense<{list(map(int, value))}> : tensor<{len(value)}xindex>"
        return f'{name} = "tosa.const_shape"() <{{values = {values}}}> : () -> {type_of(value)}'
    literal = str(value.tolist()).lower() if value.dtype == bool else f'"0x{value.tobytes().hex()}"'
    return f'{name} = "tosa.const"() <{{values = dense<{literal}> : {type_of(value)}}}> : () -> {type_of(value)}'


def function(lines, results):
    names, types = ", ".join(f"%r{n}" for n in range(len(results))), ", ".join(map(type_of, results))
    head = f'"func.func"() <{{sym_name = "main", function_type = () -> ({types})}}> ({{'
    return "\n".join([head, *lines, f'"func.return"({names}) : ({types}) -> ()', "}) : () -> ()"])


def returning(arrays):
    return function([constant(f"%r{n}", array) for n, array in enumerate(arrays)], arrays)


def text_of(name, program):
    """It is in the generic form, which other versions of LLVM read too."""
    operands, results, attributes, regions = program
    given, made = (", ".join(f"%{letter}{n}" for n in range(len(side))) for letter, side in zip("ar", program))  # noqa: B905
    types = f"({', '.join(map(type_of, operands))}) -> ({', '.join(map(type_of, results))})"
    line = f'{made} = "tosa.{name}"({given}) {f"<{{{attributes}}}>" * bool(attributes)} {regions} : {types}'
    return function([*(constant(f"%a{n}", one) for n, one in enumerate(operands)), line], results)


class Draw:
    def __init__(self, name, seed):
        self.random = np.random.default_rng([seed, *name.encode()])

    def one_of(self, *choices):
        return choices[self.random.integers(len(choices))]

    def numbers(self, count, lowest=1, highest=3):
        return self.random.integers(lowest, highest + 1, count).tolist()

    def shape(self):
        return self.numbers(self.one_of(1, 2, 3), 1, 4)

    def tensor(self, dtype, shape=None, lowest=None, highest=None, *, specials=False):
        shape = self.shape() if shape is None else shape
        if dtype is bool:
            return self.random.random(shape) < 0.5
        if dtype in FLOATS:
            array = self.random.uniform(-6 if lowest is None else lowest, highest or 6, shape)
            odd = self.random.choice([np.nan, np.inf, -np.inf, 0.0, -0.0, 0.5, 2.5], shape)
            return np.where(self.random.random(shape) < 0.2 * specials, odd, array).astype(dtype)
        most = highest if highest is not None else self.one_of(9, np.iinfo(dtype).max // 3, np.iinfo(dtype).max)
        return self.random.integers(-most if lowest is None else lowest, most, shape, dtype, endpoint=True)

    def narrower(self, shape):
        return [self.one_of(size, size, 1) for size in shape]

    def zero_point(self, dtype):
        return self.tensor(dtype, [1]) if dtype is I8 else np.zeros(1, dtype)

    def nan_mode(self):
        return f"nan_mode = #tosa.nan_mode<{self.one_of('PROPAGATE', 'IGNORE')}>"


def listed(**arrays):
    return ", ".join(f"{name} = array<i64: {', '.join(map(str, numbers))}>" for name, numbers in arrays.items())


def unary(dtypes, draw):
    value = draw.tensor(draw.one_of(*dtypes), specials=True)
    return Program([value], [value])


def binary(dtypes, draw, *, result=None, attributes=""):
    left = draw.tensor(dtype := draw.one_of(*dtypes), specials=True)
    right = draw.tensor(dtype, draw.narrower(left.shape), specials=True)
    return Program(draw.one_of([left, right], [right, left]), [np.empty(left.shape, result or dtype)], attributes)


def shift(draw, *, attributes=""):
    value = draw.tensor(dtype := draw.one_of(*INTEGERS))
    return Program([value, draw.tensor(dtype, value.shape, 0, 8 * value.itemsize - 1)], [value], attributes)


def power(draw):
    base = draw.tensor(dtype := draw.one_of(*FLOATS), None, 0.1)
    return Program([base, draw.tensor(dtype, base.shape, -3, 3)], [base])


def multiply(draw):
    dtype = draw.one_of(*INTEGERS, I32, *FLOATS)
    product = binary([dtype], draw, result=I32 if dtype in INTEGERS else dtype)
    return product._replace(operands=[*product.operands, I8([draw.one_of(0, 1, 31, 40) * (dtype is I32)])])


def negate(draw):
    value = draw.tensor(dtype := draw.one_of(*INTEGERS, *FLOATS), specials=True)
    return Program([value, draw.zero_point(dtype), draw.zero_point(dtype)], [value])


def clamp(draw):
    value = draw.tensor(dtype := draw.one_of(I8, I16, *FLOATS), specials=True)
    lowest, highest = (f"{dtype(end)} : {element(value)}" for end in sorted(draw.numbers(2, -5, 5)))
    return Program([value], [value], f"min_val = {lowest}, max_val = {highest}, {draw.nan_mode()}")


def select(draw):
    choices = binary([bool, *INTEGERS, *FLOATS], draw)
    return choices._replace(operands=[draw.tensor(bool, draw.narrower(choices.results[0].shape)), *choices.operands])


def table(draw):
    value = draw.tensor(dtype := draw.one_of(I8, I16))
    entries = draw.tensor(I8, [256]) if dtype is I8 else draw.tensor(I16, [513], highest=16000)
    return Program([value, entries], [value if dtype is I8 else I32(value)])


def cast(draw):
    old = draw.one_of(bool, *INTEGERS, *FLOATS)
    others = INTEGERS if old is bool else (*INTEGERS, *(FLOATS if old in FLOATS else (bool, *FLOATS)))
    value = draw.tensor(old, None, *((-300, 300) if old in FLOATS else ()), specials=True)
    # The specification does not say what integer a NaN becomes, and the reference model takes one all the same.
    value = np.where(value != value, old(1), value)
    return Program([value], [np.empty(value.shape, draw.one_of(*(one for one in others if one is not old)))])


def rescale(draw):
    old, new, is_32_bit, per_channel = *(draw.one_of(*INTEGERS) for _ in range(2)), *draw.numbers(2, 0, 1)
    value = draw.tensor(old)
    channels, rounding = (
        [value.shape[-1] if per_channel else 1],
        draw.one_of("SINGLE", "DOUBLE" if is_32_bit else "SINGLE"),
    )
    multipliers = draw.tensor(I32 if is_32_bit else I16, channels, 0)
    shifts = draw.tensor(I8, channels, *((28, 40) if is_32_bit else (10, 20)))
    unsigned = draw.one_of(None, None, "input", "output") if I32 not in (old, new) else None
    switches = {"scale32": is_32_bit, "per_channel": per_channel}
    switches |= {f"{side}_unsigned": side == unsigned for side in ("input", "output")}
    attributes = ", ".join(f"{name} = {str(bool(is_on)).lower()}" for name, is_on in switches.items())
    operands = [value, multipliers, shifts, draw.zero_point(old), draw.zero_point(new)]
    return Program(
        operands, [value.astype(new)], f"{attributes}, rounding_mode = #tosa.rounding_mode<{rounding}_ROUND>"
    )


def reduction(dtypes, draw, *, has_nan_mode=False, is_argmax=False):
    value = draw.tensor(draw.one_of(*dtypes), specials=True)
    axis = draw.one_of(*range(value.ndim))
    result = I32(np.argmax(value, axis)) if is_argmax else value.take([0], axis)
    return Program([value], [np.asarray(result)], f"axis = {axis} : i32" + f", {draw.nan_mode()}" * has_nan_mode)


def matmul(draw):
    (dtype, wide), (batches, rows, inner, columns) = draw.one_of((I8, I32), (F16, F32), (F32, F32)), draw.numbers(4)
    factors = [draw.tensor(dtype, shape) for shape in ([batches, rows, inner], [batches, inner, columns])]
    result = np.empty([batches, rows, columns], wide)
    return Program([*factors, draw.zero_point(dtype), draw.zero_point(dtype)], [result])


def windows(draw, kernel, dilation):
    """The sizes of an input and of an output, with the padding and the strides that lead from one to the other."""
    counts, stride = draw.numbers(len(kernel), 2, 3), draw.numbers(len(kernel), 1, 2)
    pad = [draw.one_of(0, extent // 2) for extent in kernel for _ in range(2)]
    axes = zip(counts, stride, kernel, dilation, pad[::2], pad[1::2], strict=True)
    sizes = [(count - 1) * step + (extent - 1) * apart + 1 - a - b for count, step, extent, apart, a, b in axes]
    return (sizes, counts, listed(pad=pad, stride=stride)) if min(sizes) > 0 else windows(draw, kernel, dilation)


def convolution(rank, draw, *, kind="plain"):
    dtype, wide = draw.one_of((I8, I32), (F32, F32))
    (inner, outer), kernel, dilation = draw.numbers(2), draw.numbers(rank), draw.numbers(rank, 1, 2)
    sizes, counts, attributes = windows(draw, kernel, dilation)
    attributes, weights = f"{attributes}, {listed(dilation=dilation)}", [outer, *kernel, inner]
    if kind == "depthwise":
        weights, outer = [*kernel, inner, outer], inner * outer
    if kind == "transposed":
        stride, pad = draw.numbers(2, 1, 2), [draw.one_of(0, 1, -(extent // 3)) for extent in kernel for _ in range(2)]
        counts = [(sizes[n] - 1) * stride[n] + pad[2 * n] + pad[2 * n + 1] + kernel[n] for n in range(2)]
        attributes = listed(out_pad=pad, stride=stride)
    bias = draw.tensor(wide, [draw.one_of(1, outer)], highest=99)
    operands = [draw.tensor(dtype, [1, *sizes, inner]), draw.tensor(dtype, weights), bias]
    result, points = np.empty([1, *counts, outer], wide), [draw.zero_point(dtype) for _ in range(2)]
    return Program([*operands, *points], [result], f"{attributes}, acc_type = {element(result)}")


def pool(draw, *, is_average):
    dtype, kernel = draw.one_of(I8, I16, F32), draw.numbers(2)
    sizes, counts, attributes = windows(draw, kernel, [1, 1])
    value = draw.tensor(dtype, [1, *sizes, 2], specials=not is_average)
    points = [draw.zero_point(dtype) for _ in range(2 * is_average)]
    own = f"acc_type = {'f32' if dtype is F32 else 'i32'}" if is_average else draw.nan_mode()
    return Program(
        [value, *points], [np.empty([1, *counts, 2], dtype)], f"{attributes}, {listed(kernel=kernel)}, {own}"
    )


def resize(draw):
    mode, dtype = draw.one_of("NEAREST_NEIGHBOR", "BILINEAR"), draw.one_of(I8, F32)
    sizes, scale, offsets = draw.numbers(2, 2, 4), draw.numbers(4, 1, 4), draw.numbers(2, -1, 1)
    reach = [(sizes[n] - 1) * scale[2 * n] - offsets[n] for n in range(2)]
    borders = [-(reach[n] % scale[2 * n + 1]) for n in range(2)]
    counts = [reach[n] // scale[2 * n + 1] + 1 for n in range(2)]
    result = np.empty([1, *counts, 2], I32 if (mode, dtype) == ("BILINEAR", I8) else dtype)
    operands = [draw.tensor(dtype, [1, *sizes, 2]), *map(Shape, (scale, offsets, borders))]
    return Program(operands, [result], f"mode = #tosa.resize_mode<{mode}>")


def fourier(draw, *, is_real):
    shape = [2, draw.one_of(1, 2, 4), draw.one_of(2, 4, 8)]
    parts = [draw.tensor(F32, shape) for _ in range(2 - is_real)]
    result = np.empty([*shape[:2], shape[2] // 2 + 1] if is_real else shape, F32)
    return Program(parts, [result, result], "" if is_real else f"inverse = {draw.one_of('true', 'false')}")


def moving(name, draw):
    value = draw.tensor(dtype := draw.one_of(bool, *INTEGERS, *FLOATS), specials=True)
    axis, order = draw.one_of(*range(value.ndim)), draw.random.permutation(value.ndim).tolist()
    small, pads = draw.numbers(value.ndim, 1, 2), draw.numbers(2 * value.ndim, 0, 2)
    starts = [draw.one_of(*range(size)) for size in value.shape]
    part, other = value[tuple(slice(start, None) for start in starts)], draw.tensor(dtype, value.shape)
    return {
        "identity": Program([value], [value]),
        "reshape": Program([value, Shape(value.shape[::-1])], [value.T]),
        "reverse": Program([value], [value], f"axis = {axis} : i32"),
        "transpose": Program([value], [value.transpose(order)], f"perms = array<i32: {str(order)[1:-1]}>"),
        "concat": Program([value, other], [np.concatenate([value, other], axis)], f"axis = {axis} : i32"),
        "slice": Program([value, Shape(starts), Shape(part.shape)], [part]),
        "tile": Program([value, Shape(small)], [np.tile(value, small)]),
        "pad": Program([value, Shape(pads), draw.tensor(dtype, [1])], [np.pad(value, np.reshape(pads, (-1, 2)))]),
    }[name]


def indexing(draw, *, scatters):
    dtype, (batches, rows, channels) = draw.one_of(*INTEGERS, *FLOATS), draw.numbers(3, 2, 4)
    values, picked = (draw.tensor(dtype, [batches, count, channels]) for count in (rows, 2))
    places = I32([draw.random.choice(rows, 2, replace=not scatters) for _ in range(batches)])
    return Program([values, places, picked], [values]) if scatters else Program([values, places], [picked])


def region(body, yielded, *types):
    arguments = ", ".join(f"%x{n}: {type_}" for n, type_ in enumerate(types))
    names, kinds = (", ".join(side) for side in zip(*yielded.items(), strict=True))
    return f'{{ ^entry({arguments}): {body} "tosa.yield"({names}) : ({kinds}) -> () }}'


def branch(draw):
    pair = [draw.tensor(I32, [3], highest=99) for _ in range(2)]
    own = type_of(pair[0])
    bodies = (f'%y = "tosa.{name}"(%x0, %x1) : ({own}, {own}) -> {own}' for name in ("add", "sub"))
    regions = ", ".join(region(body, {"%y": own}, own, own) for body in bodies)
    return Program([np.asarray(draw.tensor(bool, [])), *pair], pair[:1], regions=f"({regions})")


def loop(draw):
    values, own = [draw.tensor(I32, [], 1, most) for most in (9, 200)], "tensor<i32>"
    test = f'%y = "tosa.greater"(%x1, %x0) : ({own}, {own}) -> tensor<i1>'
    step = f'%y = "tosa.add"(%x0, %x0) : ({own}, {own}) -> {own}'
    regions = region(test, {"%y": "tensor<i1>"}, own, own), region(step, {"%y": own, "%x1": own}, own, own)
    return Program(values, values, regions=f"({', '.join(regions)})")


def each(names, generate, *arguments, **keywords):
    return dict.fromkeys(names.split(), functools.partial(generate, *arguments, **keywords))


GENERATORS = {
    **each("ceil floor exp log erf sigmoid tanh rsqrt sin cos reciprocal", unary, FLOATS),
    **each("abs", unary, (I32, *FLOATS)),
    **each("clz", unary, [I32]),
    **each("bitwise_not", unary, INTEGERS),
    **each("logical_not", unary, [bool]),
    **each("add sub", binary, (I32, *FLOATS)),
    **each("intdiv", binary, [I32]),
    **each("bitwise_and bitwise_or bitwise_xor", binary, INTEGERS),
    **each("logical_and logical_or logical_xor", binary, [bool]),
    **each("equal greater greater_equal", binary, (I32, *FLOATS), result=bool),
    **each("maximum minimum", lambda draw: binary((I32, *FLOATS), draw, attributes=draw.nan_mode())),
    **each("logical_left_shift logical_right_shift", shift),
    "arithmetic_right_shift": lambda draw: shift(draw, attributes=f"round = {draw.one_of('true', 'false')}"),
    **{"pow": power, "mul": multiply, "cond_if": branch, "while_loop": loop},
    **{one.__name__: one for one in (negate, clamp, select, table, cast, rescale, matmul, resize)},
    **each("reduce_all reduce_any", reduction, [bool]),
    **each("reduce_sum", reduction, (I32, *FLOATS)),
    **each("reduce_product", reduction, FLOATS),
    **each("reduce_max reduce_min", reduction, (*INTEGERS, *FLOATS), has_nan_mode=True),
    **each("argmax", reduction, (I8, I16, *FLOATS), has_nan_mode=True, is_argmax=True),
    **each("conv2d", convolution, 2),
    **each("conv3d", convolution, 3),
    **each("depthwise_conv2d", convolution, 2, kind="depthwise"),
    **each("transpose_conv2d", convolution, 2, kind="transposed"),
    **each("avg_pool2d", pool, is_average=True),
    **each("max_pool2d", pool, is_average=False),
    **each("fft2d", fourier, is_real=False),
    **each("rfft2d", fourier, is_real=True),
    **each("gather", indexing, scatters=False),
    **each("scatter", indexing, scatters=True),
    **{
        name: functools.partial(moving, name)
        for name in ("identity", "reshape", "reverse", "transpose", "concat", "slice", "tile", "pad")
    },
}


def generated(name, seed):
    """A program's text, and arrays that have the shapes and the dtypes of its results."""
    program = GENERATORS[name](Draw(name, seed))
    return text_of(name, program), program.results
