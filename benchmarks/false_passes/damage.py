"""The mistakes that passes make, each as one small change to a function."""

import re
from dataclasses import replace
from typing import NamedTuple

from testbench.ir.building import constant, constant_op, replaced
from testbench.ir.tree import Block, Op, Value, printed

_FLOATS = re.compile(r"(?:vector<[\dx]+x)?f(32|64)>?")
_INTEGERS = re.compile(r"(?:vector<[\dx]+x)?i(8|16|32|64)>?")
_SIBLINGS = (
    *(("divsi", "divui"), ("remsi", "remui"), ("maxsi", "maxui"), ("minsi", "minui"), ("shrsi", "shrui")),
    *(("extsi", "extui"), ("sitofp", "uitofp"), ("addi", "subi"), ("addf", "subf"), ("ori", "xori")),
    *(("maximumf", "minimumf"), ("andi", "ori"), ("muli", "addi"), ("mulf", "addf"), ("divsi", "floordivsi")),
)
_WRITES = ("memref.store", "affine.store", "memref.copy", "vector.store", "vector.maskedstore")
# Each gives its destination with something written into it. The number is the destination's position.
_UPDATES = {
    "linalg.fill": 1,
    "linalg.copy": 1,
    "tensor.insert": 1,
    "tensor.insert_slice": 1,
    "vector.transfer_write": 1,
}
_UPDATES |= {"vector.insert": 1, "vector.insert_strided_slice": 1}


class Mutant(NamedTuple):
    text: str
    # What the JIT runs to find the truth. It is another program where the JIT cannot show the damage itself.
    twin: str


def _fresh(op, label, type_):
    return Value(f"%{label}{id(op)}", type_)


def _after(op, make):
    """The operation with a new name for its result, followed by those that `make` gives to compute the old name."""
    inner = _fresh(op, "inner", op.results[0].type)
    return [replace(op, results=(inner,)), *make(inner, op.results[0])]


def _with_operand(op, position, value):
    return replace(op, operands=(*op.operands[:position], value, *op.operands[position + 1 :]))


def _shifted(op, position, by):
    old = op.operands[position]
    one, new = _fresh(op, "one", old.type), _fresh(op, "shifted", old.type)
    return [constant(one, by), Op("arith.addi", (new,), (old, one)), _with_operand(op, position, new)]


def bound_off_by_one(op):
    if op.name == "scf.for":
        yield from (_shifted(op, position, by) for position, by in ((0, 1), (1, -1), (1, 1)))
    for name, by in (("lowerBoundMap", "+ 1"), ("upperBoundMap", "- 1"), ("upperBoundMap", "+ 1")):
        if op.name == "affine.for":
            yield [op.with_property(name, re.sub(r"\)>$", f" {by})>", op.get(name)))]
    if op.name in ("affine.min", "affine.max", "affine.apply"):
        yield [op.with_property("map", re.sub(r"\)>$", " - 1)>", op.get("map")))]
    if op.name in ("vector.create_mask", "tensor.extract_slice", "memref.subview", "memref.load", "tensor.extract"):
        yield from (_shifted(op, n, -1) for n, operand in enumerate(op.operands) if operand.type == "index")


def swapped_operands(op):
    for first in range(len(op.operands) - 1):
        one, other = op.operands[first : first + 2]
        if one != other and one.type == other.type:
            yield [_with_operand(_with_operand(op, first, other), first + 1, one)]


def wrong_operation(op):
    for pair in _SIBLINGS:
        if (name := op.name.removeprefix("arith.")) in pair:
            yield [replace(op, name=f"arith.{pair[1 - pair.index(name)]}", properties=())]
    if op.name in ("arith.cmpi", "arith.cmpf"):
        # Neighbours differ in being strict, or in their sign.
        number = int(op.get("predicate").split()[0])
        yield [op.with_property("predicate", f"{number ^ 1} : i64")]


def dropped_write(op):
    if op.name in _WRITES or (op.name in _UPDATES and not op.results):
        yield []
    elif op.name in _UPDATES and op.operands[_UPDATES[op.name]].type == op.results[0].type:
        always, kept = _fresh(op, "always", "i1"), op.operands[_UPDATES[op.name]]
        yield [constant(always, 1), Op("arith.select", op.results, (always, kept, kept))]


def dropped_free(op):
    if op.name in ("memref.dealloc", "bufferization.dealloc") and not op.results:
        yield []


def narrower_type(op):
    type_ = op.results[0].type if len(op.results) == 1 else ""
    for pattern, letter, down, up in ((_FLOATS, "f", "truncf", "extf"), (_INTEGERS, "i", "trunci", "extsi")):
        if (found := pattern.fullmatch(type_)) and op.operands:
            half = _fresh(op, "half", re.sub(rf"{letter}\d+(>?)$", rf"{letter}{int(found[1]) // 2}\1", type_))

            def there_and_back(inner, result, half=half, down=down, up=up):
                return [Op(f"arith.{down}", (half,), (inner,)), Op(f"arith.{up}", (result,), (half,))]

            yield _after(op, there_and_back)


def small_factor(op):
    if len(op.results) == 1 and _FLOATS.fullmatch(type_ := op.results[0].type) and op.operands:
        factor = _fresh(op, "factor", type_)
        scale = constant_op(factor, f"{'dense<1.001>' if 'x' in type_ else '1.001'} : {type_}")
        yield _after(op, lambda inner, result: [scale, Op("arith.mulf", (result,), (inner, factor))])


def flag_too_many(op):
    """The JIT shows no poison, so the twin gives the opposite bits wherever the flag would give that."""
    found = op.name in ("arith.addi", "arith.subi", "arith.muli") and _INTEGERS.fullmatch(op.results[0].type)
    if not found or "none" not in (op.get("overflowFlags") or ""):
        return
    type_ = op.results[0].type
    wide, truth = (re.sub(r"i\d+(>?)$", rf"i{width}\1", type_) for width in (2 * int(found[1]), 1))
    for flag, extend in (("nsw", "arith.extsi"), ("nuw", "arith.extui")):
        left, right, exact, again = (_fresh(op, label, wide) for label in ("left", "right", "exact", "again"))
        ones, opposite, fits = _fresh(op, "ones", type_), _fresh(op, "opposite", type_), _fresh(op, "fits", truth)
        inner = _fresh(op, "inner", type_)
        twin = [
            replace(op, results=(inner,)),
            *(Op(extend, (new,), (old,)) for new, old in zip((left, right, again), (*op.operands, inner), strict=True)),
            Op(op.name, (exact,), (left, right)),
            Op("arith.cmpi", (fits,), (exact, again), ("predicate = 0 : i64",)),
            constant(ones, -1),
            Op("arith.xori", (opposite,), (inner, ones)),
            Op("arith.select", op.results, (fits, inner, opposite)),
        ]
        yield [op.with_property("overflowFlags", f"#arith.overflow<{flag}>")], twin


def lost_flag(op):
    """Losing a flag that only promises something is harmless, so these are the ones that change the meaning."""
    for name in ("unsignedCmp", "roundingmode"):
        if op.get(name) is not None:
            yield [replace(op, properties=tuple(one for one in op.properties if not one.startswith(name)))]
    for name, old, new in (("cast", "cast_unsigned", "cast_signed"), ("inclusive", "true", "false")):
        if old in (op.get(name) or ""):
            yield [op.with_property(name, op.get(name).replace(old, new))]
    segments = op.get("operandSegmentSizes") or ""
    if op.name.startswith("vector.transfer_") and segments.endswith(", 1>"):
        yield [replace(op, operands=op.operands[:-1]).with_property("operandSegmentSizes", f"{segments[:-2]}0>")]
    if op.name.startswith("vector.transfer_") and "false" in (op.get("in_bounds") or ""):
        yield [op.with_property("in_bounds", op.get("in_bounds").replace("false", "true"))]


def loop_made_parallel(op):
    """The JIT runs a parallel loop in order. So the twin runs it backwards, or loses the updates that would race."""
    if not op.results and op.name in ("scf.for", "affine.for") and op.blocks[0].arguments[0].type == "index":
        make = _scf_parallel if op.name == "scf.for" else _affine_parallel
        yield from make(op, op.blocks[0], _writes_the_same_places_each_time(op))


def _scf_parallel(op, block, runs_once):
    (lower, upper, step), body = op.operands, block.operations[:-1]
    segments = ("operandSegmentSizes = array<i32: 1, 1, 1, 0>",)
    reducing = replace(block, operations=(*body, Op("scf.reduce")))
    parallel = Op("scf.parallel", (), op.operands, segments, regions=((reducing,),))
    names = ("one", "top", "span", "skipped", "last", "done", "counter", "second", "end")
    one, top, span, skipped, last, done, counter, second, end = (_fresh(op, name, "index") for name in names)
    if runs_once:
        bound = [Op("arith.addi", (second,), (lower, step)), Op("arith.minsi", (end,), (second, upper))]
        yield [parallel], [*bound, _with_operand(op, 1, end)]
        return
    from_the_last = [
        *(constant(one, 1), Op("arith.subi", (top,), (upper, one)), Op("arith.subi", (span,), (top, lower))),
        *(Op("arith.remsi", (skipped,), (span, step)), Op("arith.subi", (last,), (top, skipped))),
        *(Op("arith.subi", (done,), (counter, lower)), Op("arith.subi", block.arguments, (last, done))),
    ]
    backwards = Block(block.label, (counter,), (*from_the_last, *block.operations))
    yield [parallel], [replace(op, regions=((backwards,),))]


def _affine_parallel(op, block, runs_once):
    maps = {end: op.get(f"{end}BoundMap") for end in ("lower", "upper")}
    bounds = [re.fullmatch(r"affine_map<\(\) -> \((-?\d+)\)>", text) for text in maps.values()]
    step = int(op.get("step").split()[0])
    if not (all(bounds) and (trips := range(*(int(bound[1]) for bound in bounds), step))):
        return
    properties = [f"{end}BoundsMap = {text}" for end, text in maps.items()]
    properties += [f"{end}BoundsGroups = dense<1> : tensor<1xi32>" for end in maps]
    parallel = replace(op, name="affine.parallel", properties=(*properties, "reductions = []", f"steps = [{step}]"))
    if runs_once:
        yield [parallel], [op.with_property("upperBoundMap", f"affine_map<() -> ({trips[0] + 1})>")]
        return
    counter, mirror = _fresh(op, "counter", "index"), f"map = affine_map<(d0) -> ({trips[0] + trips[-1]} - d0)>"
    body = (Op("affine.apply", block.arguments, (counter,), (mirror,)), *block.operations)
    yield [parallel], [replace(op, regions=((Block(block.label, (counter,), body),),))]


def _writes_the_same_places_each_time(loop):
    """If so, and one iteration gives something else than all of them, then two of them write one place."""
    varying = {loop.blocks[0].arguments[0].name}
    inner = [op for op in loop.walk() if op is not loop]
    for op in inner:
        if "alloc" in op.name or any(operand.name in varying for operand in op.operands):
            if op.blocks:
                return False
            varying |= {result.name for result in op.results}
    stores = [op for op in inner if op.name in ("memref.store", "affine.store")]
    others = (op for op in inner if not (op.results or op.blocks or op in stores or op.name.endswith(".yield")))
    places = {operand.name for op in stores for operand in op.operands[1:]}
    return bool(stores) and not any(others) and not places & varying


KINDS = {
    kind.__name__.replace("_", " "): kind
    for kind in (
        *(bound_off_by_one, swapped_operands, wrong_operation, flag_too_many, lost_flag, dropped_write),
        *(dropped_free, loop_made_parallel, narrower_type, small_factor),
    )
}


def mutants(root, kind):
    """Yield each way to do this kind of damage to the module. Some do not verify, and many are harmless."""
    for op in root.walk():
        for change in KINDS[kind](op) if op is not root and op.name != "func.func" else ():
            changed, twin = change if isinstance(change, tuple) else (change, change)
            if None not in changed:
                yield Mutant(*(printed(replaced(root, {id(op): ops})) for ops in (changed, twin)))
