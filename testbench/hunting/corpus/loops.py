"""Mutations of loop nests: their bounds, what they carry, and the elements that their trips read and write."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from testbench.hunting.corpus.editing import Mutant, NoFit, Point, with_values
from testbench.ir.affine import AffineMap, evaluate, map_text
from testbench.ir.reader import read_attribute, read_type
from testbench.ir.tree import Block, Op, Value
from testbench.ir.types import MemRefType

LOOPS = ("affine.for", "scf.for", "scf.parallel", "affine.parallel", "scf.forall")
_CONSTANT_BOUND = re.compile(r"affine_map<\(\) -> \((-?\d+)\)>")
_PLAIN_BUFFER = re.compile(r"memref<(?:\d+x)*\w+>")
_SCALAR = re.compile(r"b?f\d+|i(?:8|16|32|64)|index")
# A counter whose bounds are not constants is taken to stay within these.
_USUAL_TRIPS = range(4)
_NEW_BUFFERS = ("memref<12xELEMENT>", "memref<12xELEMENT>", "memref<8x8xELEMENT>", "memref<1xELEMENT>")
_SIZE_OF_A_RECORD, _RANK_OF_A_RECORD = 16, 3


class _Counter(NamedTuple):
    trips: range
    is_affine: bool


_Counters = Mapping[Value, _Counter]


def constant_trips(loop: Op) -> range | None:
    """The values of an `affine.for`'s counter, if its bounds are constants."""
    lower, upper = (_CONSTANT_BOUND.fullmatch(loop.get(f"{side}BoundMap") or "") for side in ("lower", "upper"))
    step = int((loop.get("step") or "0").partition(" ")[0])
    return range(int(lower[1]), int(upper[1]), step) if lower and upper and step > 0 else None


def _counters_at(mutant: Mutant, place: Point) -> dict[Value, _Counter]:
    """The counters of the loops around a place, from the outermost."""
    found = {}
    for loop in (op for op in mutant.function.walk() if op.name in LOOPS):
        arguments = loop.blocks[0].arguments
        for value in arguments[:1] if loop.name.endswith(".for") else arguments:
            if value.type == "index" and value in place.visible:
                found[value] = _Counter(constant_trips(loop) or _USUAL_TRIPS, loop.name.startswith("affine."))
    return found


def _subscript(mutant: Mutant, counters: Sequence[_Counter], usual: int, size: int) -> str:
    """An affine expression of the counters that stays below `size`. Most often it is the counter `usual` itself."""
    chance = mutant.chance
    if not counters:
        return str(chance.randrange(min(size, 3)))
    one, other = (f"d{chance.randrange(len(counters))}" for _ in range(2))
    own, number = f"d{usual % len(counters)}", chance.choice((1, 1, 2, 3))
    if (first := counters[usual % len(counters)].trips.start) < 0:
        own = f"({own} + {-first})"
    forms = [*[own] * 9, one, one, f"{own} + 1", f"{own} - 1", f"{own} + {number}", f"{own} - {number}", "0"]
    forms += [str(number), f"{own} * 2", f"{own} floordiv 2", f"{own} mod 2", f"{one} + {other}", f"5 - {own}"]
    corners = list(itertools.product(*((counter.trips[0], counter.trips[-1]) for counter in counters)))
    for form in chance.sample(forms, 4):
        map_ = read_attribute(map_text(len(counters), [form]))
        assert isinstance(map_, AffineMap)
        if all(0 <= evaluate(map_.results[0], corner) < size for corner in corners):
            return form
    return "0"


def _access(
    mutant: Mutant, counters: _Counters, buffer: Value, subscripts: Sequence[str], stored: Value | None = None
) -> list[Op]:
    """The operations of a load or a store. It is an `affine` one unless another dialect has a loop around it."""
    results = () if stored else (mutant.fresh(str(_type_of(buffer).element)),)
    kind, first = ("store", (stored, buffer)) if stored else ("load", (buffer,))
    if all(counter.is_affine for counter in counters.values()):
        return [Op(f"affine.{kind}", results, (*first, *counters), (f"map = {map_text(len(counters), subscripts)}",))]
    plain, added, indices = {f"d{axis}": value for axis, value in enumerate(counters)}, list[Op](), []
    for subscript in subscripts:
        if subscript not in plain:
            map_ = f"map = {map_text(len(counters), [subscript])}"
            added.append(Op("affine.apply", (mutant.fresh("index"),), tuple(counters), (map_,)))
        indices.append(plain.get(subscript) or added[-1].results[0])
    return [*added, Op(f"memref.{kind}", results, (*first, *indices))]


def _type_of(buffer: Value) -> MemRefType:
    type_ = read_type(buffer.type)
    assert isinstance(type_, MemRefType)
    return type_


def _buffers(mutant: Mutant, visible: Sequence[Value]) -> list[Value]:
    """Buffers of one element type for new code to work on: some that are there, and perhaps new parameters."""
    ranked = [value for value in visible if re.fullmatch(r"memref<(?:(?:[1-9]\d*|\?)x)*(?:b?f\d+|i\d\d+)>", value.type)]
    element = str(_type_of(mutant.chance.choice(ranked)).element) if ranked else "i32"
    found = [value for value in ranked if str(_type_of(value).element) == element]
    new = mutant.fresh(mutant.chance.choice(_NEW_BUFFERS).replace("ELEMENT", element))
    return [*found, new] if len(found) < 2 or mutant.chance.random() < 0.4 else found


def _statement(mutant: Mutant, counters: _Counters, buffers: Sequence[Value]) -> list[Op]:
    """Operations that compute one element from one or two others, of which one may be the element itself."""
    chance = mutant.chance

    def element() -> tuple[Value, list[str]]:
        shape = _type_of(buffer := chance.choice(buffers)).shape or ()
        known = list(counters.values())
        return buffer, [_subscript(mutant, known, axis - len(shape), size or 4) for axis, size in enumerate(shape)]

    target, added = element(), list[Op]()
    terms = []
    for source in [element(), *chance.choice(([], [element()], [target]))]:
        added += _access(mutant, counters, *source)
        terms.append(added[-1].results[0])
    if len(terms) > 1 or chance.random() < 0.6:
        added.append(_combined(mutant, terms[0], terms[-1]))
    return added + _access(mutant, counters, *target, stored=added[-1].results[0])


def _combined(mutant: Mutant, one: Value, other: Value) -> Op:
    name = f"arith.{mutant.chance.choice(('add', 'add', 'add', 'mul', 'sub'))}{'f' if 'f' in one.type else 'i'}"
    return Op(name, (mutant.fresh(one.type),), (one, other))


def statement(mutant: Mutant) -> None:
    """Add a computation on elements that the counters of the loops around it select."""
    if not any(op.name in LOOPS for op in mutant.function.walk()):
        raise NoFit
    place = mutant.place()
    new = _statement(mutant, _counters_at(mutant, place), _buffers(mutant, place.visible))
    mutant.insert(place, new, redirects=False)


def nest(mutant: Mutant) -> None:
    """Add a nest of loops that works on the function's buffers. It is mostly of the kind that the function has."""
    chance, loops = mutant.chance, [op for op in mutant.function.walk() if op.name in LOOPS[:3]]
    if not loops and chance.random() < 0.8:
        raise NoFit
    kind = chance.choice([op.name for op in loops] if loops and chance.random() < 0.9 else LOOPS[:3])
    is_outermost = chance.random() < 0.8
    place = mutant.place(lambda place: not is_outermost or place.owner is mutant.function)
    known = [trips for trips in map(constant_trips, loops) if trips and len(trips) <= 16]
    counters, buffers, added = _counters_at(mutant, place), _buffers(mutant, place.visible), list[Op]()

    def loop(depth: int, around: _Counters) -> Op:
        start, step = chance.choice((0, 0, 0, 0, 0, 1, 2, -2)), chance.choice((1, 1, 1, 1, 2, 3))
        new = range(start, start + chance.randint(2, 5) * step - chance.randrange(step), step)
        trips, counter = chance.choice(known) if known and chance.random() < 0.6 else new, mutant.fresh("index")
        inside = {**around, counter: _Counter(trips, kind == "affine.for")}
        parts = [[loop(depth - 1, inside)] if depth > 1 else _statement(mutant, inside, buffers)]
        parts += [_statement(mutant, inside, buffers)] if chance.random() < 0.2 else []
        chance.shuffle(parts)
        return _loop(mutant, kind, trips, counter, list(itertools.chain(*parts)), added)

    outermost = loop(chance.choice((1, 1, 2, 2)), counters)
    mutant.insert(place, [*added, outermost], redirects=False)


def _loop(mutant: Mutant, kind: str, trips: range, counter: Value, body: Sequence[Op], added: list[Op]) -> Op:
    end = {"affine.for": "affine.yield", "scf.for": "scf.yield", "scf.parallel": "scf.reduce"}[kind]
    regions = ((Block("^bb0", (counter,), (*body, Op(end))),),)
    if kind == "affine.for":
        loop = Op(kind, properties=(f"step = {trips.step} : index",), regions=regions).with_segment_sizes(0, 0, 0)
        return with_bound(with_bound(loop, "lower", f"() -> ({trips.start})"), "upper", f"() -> ({trips.stop})")
    bounds = tuple(mutant.constant(number, "index", added) for number in (trips.start, trips.stop, trips.step))
    loop = Op(kind, (), bounds, regions=regions)
    return loop.with_segment_sizes(1, 1, 1, 0) if kind == "scf.parallel" else loop


def with_bound(loop: Op, side: str, map_: str, *operands: Value) -> Op:
    """The `affine.for` with another "lower" or "upper" bound."""
    lower, upper, _ = loop.segment_sizes
    groups = [loop.operands[:lower], loop.operands[lower : lower + upper], loop.operands[lower + upper :]]
    groups[side == "upper"] = operands
    loop = loop.with_segment_sizes(*map(len, groups))
    return replace(loop.with_property(f"{side}BoundMap", f"affine_map<{map_}>"), operands=sum(groups, ()))


def bound(mutant: Mutant) -> None:
    """Give an `affine.for` another step, or a bound that is unknown, follows an outer loop or has several parts."""
    place, chance = mutant.place(lambda place: place.op.name == "affine.for"), mutant.chance
    loop, trips, number = place.op, constant_trips(place.op) or _USUAL_TRIPS, chance.choice((1, 1, 2, 3))
    outer = [value for value, counter in _counters_at(mutant, place).items() if counter.is_affine]
    side, form = chance.choice(("lower", "upper")), chance.choice(("step", "constant", "unknown", "outer", "parts"))
    old = trips.start if side == "lower" else trips.stop
    if form == "step":
        new = loop.with_property("step", f"{number + 1} : index")
    elif form == "constant":
        new = with_bound(loop, side, f"() -> ({old + number if side == 'lower' else old - number})")
    elif form == "outer":
        offset = chance.choice((0, number) if side == "lower" else (0, number, number + 1))
        new = with_bound(loop, side, f"(d0) -> (d0 + {offset})", mutant.one_of(outer))
    else:
        results = "s0" if form == "unknown" else f"s0, {old}"
        new = with_bound(loop, side, f"()[s0] -> ({results})", mutant.fresh("index"))
    mutant.put(loop, new)


def unknown_subscript(mutant: Mutant) -> None:
    """Let a new parameter shift or scale one subscript of an affine access, which stays in bounds.

    A scaled one is semi-affine, so a dependence analysis gives up on it, and its caller has to notice.
    """
    op = mutant.place(lambda place: place.op.name in ("affine.load", "affine.store")).op
    map_, shape = op.attribute("map"), _type_of(op.operands[op.name == "affine.store"]).shape or ()
    assert isinstance(map_, AffineMap)
    axis = mutant.one_of([axis for axis, size in enumerate(shape) if size])
    subscripts = list(map(str, map_.results))
    subscripts[axis] = f"(({subscripts[axis]}) {mutant.chance.choice('+**')} s{map_.symbols}) mod {shape[axis]}"
    op_with_symbol = replace(op, operands=(*op.operands, mutant.fresh("index")))
    mutant.put(op, op_with_symbol.with_property("map", map_text(map_.dimensions, subscripts, map_.symbols + 1)))


def carried(mutant: Mutant) -> None:
    """Let a loop carry one more value, and perhaps hand it through the loops inside it."""
    place, chance = mutant.place(lambda place: place.op.name in LOOPS[:2]), mutant.chance
    inside = [value for op in place.op.walk() for value in op.results if _SCALAR.fullmatch(value.type)]
    type_, added = chance.choice([*(value.type for value in inside), "index"]), list[Op]()

    def carrying(loop: Op, initial: Value) -> Op:
        (block,), argument = loop.blocks, mutant.fresh(type_)
        *body, end = block.operations
        inner = [position for position, op in enumerate(body) if op.name in LOOPS[:2]]
        if inner and chance.random() < 0.7:
            position = chance.choice(inner)
            body[position] = carrying(body[position], argument if chance.random() < 0.7 else initial)
            following = body[position].results[-1]
        else:
            own = (*block.arguments, *(value for op in body for value in op.results))
            following = chance.choice([value for value in own if value.type == type_] or [initial])
            users = [n for n, op in enumerate(body) if following in op.operands and op.name.endswith(".store")]
            if users and chance.random() < 0.4:
                body[users[0]] = with_values(body[users[0]], lambda value: argument if value == following else value)
        if chance.random() < 0.7:
            body.append(_combined(mutant, argument, following))
            following = body[-1].results[0]
        operations = (*body, replace(end, operands=(*end.operands, following)))
        if loop.name == "affine.for":
            lower, upper, count = loop.segment_sizes
            loop = loop.with_segment_sizes(lower, upper, count + 1)
        region = (Block(block.label, (*block.arguments, argument), operations),)
        results = (*loop.results, mutant.fresh(type_))
        return replace(loop, results=results, operands=(*loop.operands, initial), regions=(region,))

    if place.op.blocks[1:]:
        raise NoFit
    new = carrying(place.op, mutant.value(place, type_, added))
    mutant.put(place.op, *added, new)


def scratch_buffer(mutant: Mutant) -> None:
    """Make a buffer of the caller's the function's own. Passes take more liberties with one that no caller sees."""
    function = mutant.function
    written = (op.operands[1] for op in function.walk() if op.name in ("affine.store", "memref.store"))
    parameters = function.blocks[0].arguments
    buffer = mutant.one_of([one for one in written if one in parameters and _PLAIN_BUFFER.fullmatch(one.type)])
    own = mutant.fresh(buffer.type)
    allocation = Op("memref.alloc", (own,)).with_segment_sizes(0, 0)
    body = [with_values(op, lambda value: own if value == buffer else value) for op in function.body]
    mutant.refill(mutant.place(lambda place: place.block is function.blocks[0]), [allocation, *body])


def recorded(mutant: Mutant, place: Point, value: Value) -> list[Op]:
    """Operations that store a value where the caller sees it, in another element on each trip of the loops."""
    counters = dict(list(_counters_at(mutant, place).items())[-_RANK_OF_A_RECORD:])
    sizes = "".join(f"{max(counter.trips.stop, _SIZE_OF_A_RECORD)}x" for counter in counters.values())
    buffer = mutant.fresh(f"memref<{sizes}{value.type}>")
    return _access(mutant, counters, buffer, [f"d{axis}" for axis in range(len(counters))], value)


def can_be_recorded(value: Value) -> bool:
    return bool(_SCALAR.fullmatch(value.type))
