"""Mutations that leave a pattern's operations in place, and take away something that it may need of them."""

import re
from dataclasses import replace

from testbench.hunting.corpus.attributes import edit_entry, sizes_in
from testbench.hunting.corpus.editing import Mutant, NoFit, Point, places_in, with_operand
from testbench.ir.brackets import split_list
from testbench.ir.building import new_function, with_function_body
from testbench.ir.reader import read_type
from testbench.ir.tree import CALL, RETURN, Block, Op, Value, printed
from testbench.ir.types import MemRefType, TensorType, VectorType
from testbench.reducing.edits import callers, used
from testbench.reducing.types import resized_text

_FLAGS = re.compile(r"(overflow|fastmath)<(?!none)([\w, ]+)>")
_FAST = "reassoc, nnan, ninf, nsz, arcp, contract, afn"
_LIST = re.compile(r"(array<i\d+: |= \[)(-?\d+(?:, -?\d+)+)")
_INTEGER = re.compile(r"(?:dense<)?(-?\d+)>? : .*")
_MOST_LISTED_ELEMENTS = 16
_ENDS_OF_RANGES = (-32768, -129, -128, -127, -8, -1, 0, 0, 1, 2, 7, 8, 15, 31, 100, 127, 128, 255, 256, 32767, 65535)
_MASKABLE = tuple(f"vector.{name}" for name in ("reduction", "multi_reduction", "transfer_read", "transfer_write"))
_VECTOR_FORMS = {
    f"{old}{kind}": f"{new}{kind}"
    for new, olds in {"affine.vector_": ("affine.", "affine.vector_"), "vector.": ("memref.", "vector.")}.items()
    for old in olds
    for kind in ("load", "store")
}


def fewer_flags(mutant: Mutant) -> None:
    def without_some(match: re.Match[str]) -> str:
        flags = split_list(_FAST if match[2] == "fast" else match[2])
        kept = mutant.chance.sample(flags, min(len(flags) - 1, mutant.chance.choice((1, 1, 2, len(flags)))))
        return f"{match[1]}<{', '.join(kept) or 'none'}>"

    edit_entry(mutant, _FLAGS, without_some)


def permutation(mutant: Mutant) -> None:
    """Shuffle a list of numbers, such as a permutation, offsets or a shuffle's mask."""

    def shuffled(match: re.Match[str]) -> str:
        numbers = split_list(match[2])
        return match[1] + ", ".join(mutant.chance.sample(numbers, len(numbers)))

    edit_entry(mutant, _LIST, shuffled)


def equal_sizes(mutant: Mutant) -> None:
    """Make two sizes one, so that types no longer tell their dimensions apart and other mutations verify."""
    text = printed(mutant.finished())
    sizes = sizes_in(text)
    smallest = next((size for size in sizes if size > 1), 0)
    for size in sizes if mutant.chance.random() < 0.6 else [mutant.one_of(sizes)]:
        text = resized_text(text, size, smallest) if size > smallest > 0 else text
    mutant.put_text(text)


def _constants(mutant: Mutant) -> list[Op]:
    return [op for op in mutant.function.walk() if op.name == "arith.constant"]


def related_constant(mutant: Mutant) -> None:
    """Give an integer constant a value near its own or another's, since folds depend on how the two compare."""
    found = [(op, _INTEGER.fullmatch(str(op.get("value")))) for op in _constants(mutant)]
    numbers = [(op, int(match[1])) for op, match in found if match]
    (op, own), (_, other) = mutant.one_of(numbers), mutant.one_of(numbers)
    type_ = op.results[0].type
    width = int(bits[1]) if (bits := re.search(r"i(\d+)>?$", type_)) else 64
    near = (own + 1, own - 1, -own, 2 * own, own // 2, other, other + 1, other - 1, -other, ~other, own + other)
    far = (width - other, width - 1, (1 << width - 1) - other, (1 << width - 1) + own, own << max(width // 2 - 1, 0))
    half = 1 << width - 1
    number = (mutant.chance.choice(near if type_ == "index" else (*near, *far)) + half) % (2 * half) - half
    mutant.put(op, op.with_property("value", f"{f'dense<{number}>' if '<' in type_ else number} : {type_}"))


def uneven_constant(mutant: Mutant) -> None:
    """Change the last element of a constant whose elements are all the same."""
    op = mutant.one_of([op for op in _constants(mutant) if re.match(r"dense<[^\[\"]", str(op.get("value")))])
    type_, old = read_type(op.results[0].type), str(op.get("value")).partition("<")[2].partition(">")[0]
    assert isinstance(type_, VectorType | TensorType)
    same, last = old, mutant.literal(str(type_.element))
    for size in reversed(type_.shape or ()):
        same, last = (f"[{', '.join([*[same] * ((size or 1) - 1), str(one)])}]" for one in (same, last))
        if same.count(",") > _MOST_LISTED_ELEMENTS:
            raise NoFit
    mutant.put(op, op.with_property("value", f"dense<{last}> : {op.results[0].type}"))


def unknown_operand(mutant: Mutant) -> None:
    """Give an operation a new parameter for one operand, which may have been a constant or the same as another."""
    place = mutant.place(lambda place: place.op.operands and not place.is_terminator)
    position = mutant.chance.randrange(len(place.op.operands))
    mutant.put(place.op, with_operand(place.op, position, mutant.fresh(place.op.operands[position].type)))


def ranged_operand(mutant: Mutant) -> None:
    """Keep an integer operand within a range that an analysis can work out, often at the edge of a narrower type."""
    place, position = mutant.operand(_is_an_integer)
    added: list[Op] = []
    type_, chance = place.op.operands[position].type, mutant.chance
    value = place.op.operands[position] if chance.random() < 0.5 else mutant.fresh(type_)
    half = 1 << int(type_[1:] if type_ != "index" else 64) - 1
    lowest, highest = sorted(chance.sample([number for number in _ENDS_OF_RANGES if -half <= number < half], 2))
    clamps = chance.choice(([("maxsi", lowest), ("minsi", highest)],) * 2 + ([("minui", highest)], [("andi", highest)]))
    for name, number in clamps:
        added.append(Op(f"arith.{name}", (mutant.fresh(type_),), (value, mutant.constant(number, type_, added))))
        value = added[-1].results[0]
    mutant.put(place.op, *added, with_operand(place.op, position, value))


def _is_an_integer(value: Value) -> bool:
    return value.type in ("i8", "i16", "i32", "i64", "index")


def masked(mutant: Mutant) -> None:
    """Give a vector operation a mask that is a new parameter: around it, or as an operand if it takes one."""
    chance, walked = mutant.chance, list(mutant.function.walk())
    op = mutant.one_of([op for op in walked if op.name in _MASKABLE])
    vector = mutant.one_of([one for one in (*op.operands, *op.results) if one.type.startswith("vector<")][:1])
    mask = mutant.fresh(re.sub(r"(?:b?f\d+|i\d+|index)>$", "i1>", vector.type))
    has_one_around = any(outer.name == "vector.mask" and outer.body[0] is op for outer in walked)
    if "transfer" in op.name and not op.segment_sizes[-1] and (has_one_around or chance.random() < 0.5):
        mutant.put(op, replace(op.with_segment_sizes(*op.segment_sizes[:-1], 1), operands=(*op.operands, mask)))
        return
    inner = replace(op, results=tuple(mutant.fresh(value.type) for value in op.results))
    region = (Block("^bb0", (), (inner, Op("vector.yield", operands=inner.results))),)
    mutant.put(op, Op("vector.mask", op.results, (mask,), regions=(region,)))


def other_width(mutant: Mutant) -> None:
    """Let a load or a store reach the neighbours of its element too, or add such a store beside one."""
    op = mutant.place(lambda place: place.op.name in _VECTOR_FORMS).op
    is_store, name = op.name.endswith("store"), _VECTOR_FORMS[op.name]
    buffer = read_type(op.operands[is_store].type)
    assert isinstance(buffer, MemRefType)
    element, lanes = str(buffer.element), mutant.chance.choice((1, 2, 2, 3, 4))
    wide, added = replace(op, name=name), list[Op]()
    if name.startswith("vector.") and buffer.shape and mutant.chance.random() < 0.6:
        # From a loop's counter, the lanes would mostly run past the end of the row.
        wide = with_operand(wide, len(op.operands) - 1, mutant.constant(0, "index", added))
        lanes = min(lanes, buffer.shape[-1] or lanes)
    vector = mutant.fresh(f"vector<{lanes}x{element}>")
    if is_store:
        new = with_operand(wide, 0, vector)
        mutant.put(op, *added, *mutant.chance.choice(([new], [new, op], [op, new])))
    elif op.results[0].type == element:
        last_lane = Op("vector.extract", op.results, (vector,), (f"static_position = array<i64: {lanes - 1}>",))
        mutant.put(op, *added, replace(wide, results=(vector,)), last_lane)
    else:
        raise NoFit


def second_use(mutant: Mutant) -> None:
    """Also return a value that the function only passes on, or an element of a buffer that it has made."""
    function = mutant.function
    *body, end = function.body
    if end.name != RETURN or function.get("res_attrs") or callers(mutant.root, function):
        raise NoFit
    value = mutant.one_of([one for op in body if not op.name.endswith(".constant") for one in op.results])
    if isinstance(type_ := read_type(value.type), MemRefType):
        indices = [mutant.constant(0, "index", body) for _ in type_.shape or ()]
        body.append(Op("memref.load", (mutant.fresh(str(type_.element)),), (value, *indices)))
        value = body[-1].results[0]
    mutant.put(function, with_function_body(function, [*body, replace(end, operands=(*end.operands, value))]))


def write_in_between(mutant: Mutant) -> None:
    """Write to an element that the function reads or writes, directly, through another name or in a call."""
    use, position = mutant.operand(_is_a_buffer)
    first, buffer = use.op, use.op.operands[position]
    places = [place for place in places_in(mutant.function) if buffer in place.visible]
    between = [place for place in places if _is_between_uses(place, buffer)]
    place, added = mutant.one_of(between if between and mutant.chance.random() < 0.7 else places), list[Op]()
    type_ = read_type(buffer.type)
    assert isinstance(type_, MemRefType)
    own = [value for value in first.operands[first.operands.index(buffer) :] if value.type == "index"]
    indices = [value for value in own if value in place.visible][: len(type_.shape or ())]
    indices += [mutant.constant(0, "index", added) for _ in (type_.shape or ())[len(indices) :]]
    operands = (mutant.fresh(str(type_.element)), _another_name(mutant, place, buffer, added), *indices)
    if mutant.chance.random() < 0.7:
        mutant.insert(place, [*added, Op("memref.store", (), operands)], redirects=False)
        return
    name, parameters = f"writes{len(mutant.root.body)}", tuple(mutant.fresh(value.type) for value in operands)
    mutant.insert(place, [*added, Op(CALL, (), operands, (f"callee = @{name}",))], redirects=False)
    mutant.add_callee(new_function(name, parameters, [Op("memref.store", (), parameters), Op(RETURN)]))


def _is_between_uses(place: Point, value: Value) -> bool:
    """Whether operations of the place's block use the value, at any depth, both before the place and after it."""
    before, after = place.block.operations[: place.position], place.block.operations[place.position :]
    return any(value in used(op) for op in before) and any(value in used(op) for op in after)


def alias(mutant: Mutant) -> None:
    """Let an operation reach its buffer through another name."""
    place, position = mutant.operand(_is_a_buffer)
    added: list[Op] = []
    other = _another_name(mutant, place, place.op.operands[position], added, may_be_itself=False)
    mutant.put(place.op, *added, with_operand(place.op, position, other))


def _is_a_buffer(value: Value) -> bool:
    return value.type.startswith("memref<") and not value.type.startswith("memref<*")


def _another_name(mutant: Mutant, place: Point, buffer: Value, added: list[Op], *, may_be_itself: bool = True) -> Value:
    """A value that is the buffer, or may be. A new parameter is among those, since arguments may overlap."""
    form = mutant.chance.choices(("itself", "parameter", "select", "cast"), (3 * may_be_itself, 1, 1, 1))[0]
    if form in ("itself", "parameter"):
        return buffer if form == "itself" else mutant.fresh(buffer.type)
    choice = (mutant.fresh("i1"), buffer, mutant.value(place, buffer.type, added))
    name, operands = ("arith.select", choice) if form == "select" else ("memref.cast", (buffer,))
    added.append(Op(name, (mutant.fresh(buffer.type),), operands))
    return added[-1].results[0]
