"""Mutations of single operations: their operands and their place, and new reads and writes among them."""

from dataclasses import replace

from testbench.hunting.corpus.editing import Mutant, NoFit, Point, has_open_body, places_in, with_operand
from testbench.ir.affine import map_text
from testbench.ir.reader import read_type
from testbench.ir.tree import Op, Value
from testbench.ir.types import MemRefType, TensorType
from testbench.reducing.edits import free_values
from testbench.values.types import has_encoding

_TRIES_FOR_A_MOVE = 4


def operand(mutant: Mutant) -> None:
    """Give an operation another operand, which for a loop is another bound, step or initial value."""
    place = mutant.place(lambda place: place.op.operands)
    position, added = mutant.chance.randrange(len(place.op.operands)), list[Op]()
    value = mutant.value(place, place.op.operands[position].type, added)
    mutant.put(place.op, *added, with_operand(place.op, position, value))


def swap(mutant: Mutant) -> None:
    def is_independent(place: Point) -> bool:
        following = place.block.operations[place.position + 1 : -1][:1]
        is_telling = bool(following) and not any(op.name.endswith(".constant") for op in (place.op, *following))
        return is_telling and set(place.op.results).isdisjoint(free_values(following))

    place = mutant.place(is_independent)
    operations, at = list(place.block.operations), place.position
    operations[at : at + 2] = operations[at + 1], operations[at]
    mutant.refill(place, operations)


def repeat(mutant: Mutant) -> None:
    """Run an operation again, later in its block and perhaps on its own first result."""
    place = mutant.place(lambda place: not place.is_terminator and (place.op.operands or place.op.regions))
    (again,) = mutant.copied([place.op], {})
    chained = [
        (n, result) for n, old in enumerate(again.operands) for result in place.op.results if old.type == result.type
    ]
    if chained and mutant.chance.random() < 0.6:
        again = with_operand(again, *mutant.chance.choice(chained))
    mutant.insert(mutant.place(lambda later: later.block is place.block and later.position > place.position), [again])


def move(mutant: Mutant) -> None:
    """Move an operation to another place, into or out of a loop or a branch too, where its uses still see it."""
    original = mutant.root
    for _ in range(_TRIES_FOR_A_MOVE):
        moved = mutant.place(lambda place: not place.is_terminator and not place.op.name.endswith(".constant")).op
        mutant.put(moved)
        needed, made = set(free_values([moved])), set(moved.results)
        targets = [place for place in places_in(mutant.function) if needed.issubset(place.visible)]
        mutant.insert(mutant.one_of(targets), [moved], redirects=False)
        uses = ((made.intersection(place.op.operands), place.visible) for place in places_in(mutant.function))
        if mutant.root != original and all(used.issubset(visible) for used, visible in uses):
            return
        mutant.root = original
    raise NoFit


def delete(mutant: Mutant) -> None:
    """Delete an operation. Whatever used its results gets new parameters."""
    mutant.put(mutant.place(lambda place: not place.is_terminator).op)


def access(mutant: Mutant) -> None:
    """Add a read or a write of one element of a tensor or a buffer, which may be a new parameter."""
    place = mutant.place()
    shaped = [value for value in place.visible if _is_dense_and_ranked(value)]
    if shaped and mutant.chance.random() < 0.75:
        target = mutant.chance.choice(shaped)
    else:
        target = mutant.fresh(mutant.chance.choice(("memref<4xi32>", "memref<2x3xf32>", "memref<f32>")))
    type_, added = read_type(target.type), list[Op]()
    assert isinstance(type_, TensorType | MemRefType)
    indices = [
        mutant.value(place, "index", added) if mutant.chance.random() < 0.4 else mutant.constant(0, "index", added)
        for _ in type_.shape or ()
    ]
    element, is_tensor = str(type_.element), isinstance(type_, TensorType)
    if mutant.chance.random() < 0.45:
        new = Op("tensor.extract" if is_tensor else "memref.load", (mutant.fresh(element),), (target, *indices))
    else:
        operands = (mutant.value(place, element, added), target, *indices)
        new = (
            Op("tensor.insert", (mutant.fresh(target.type),), operands)
            if is_tensor
            else Op("memref.store", (), operands)
        )
    is_affine = not is_tensor and mutant.chance.random() < (0.9 if place.owner.name.startswith("affine.") else 0.4)
    mutant.insert(place, [*added, _as_affine(new) if is_affine else new])


def _is_dense_and_ranked(value: Value) -> bool:
    type_ = read_type(value.type)
    return isinstance(type_, TensorType | MemRefType) and type_.shape is not None and not has_encoding(type_)


def affine_form(mutant: Mutant) -> None:
    """Write every load, store and loop of the function in the `affine` dialect, where it has a form there."""
    constants = {op.results[0]: str(op.get("value")) for op in mutant.function.walk() if op.name == "arith.constant"}

    def converted(op: Op) -> Op:
        if op is mutant.function or has_open_body(op):
            op = op.with_blocks(lambda block: replace(block, operations=tuple(map(converted, block.operations))))
        if op.name == "scf.for" and op.operands[2].type == "index" and op.operands[2] in constants:
            return affine_loop(op, constants[op.operands[2]].partition(" ")[0])
        return _as_affine(op) if op.name in ("memref.load", "memref.store") else op

    if (new := converted(function := mutant.function)) == function:
        raise NoFit
    mutant.put(function, new)


def _as_affine(access: Op) -> Op:
    count = len(access.operands) - (2 if access.name == "memref.store" else 1)
    identity = f"map = {map_text(count, [f'd{axis}' for axis in range(count)])}"
    return replace(access, name=access.name.replace("memref", "affine"), properties=(identity,))


def affine_loop(loop: Op, step: object) -> Op:
    """The `affine.for` that does what this `scf.for` does, whose step is this constant."""
    lower, upper, _, *initial = loop.operands
    regions = loop.with_body([*loop.body[:-1], replace(loop.body[-1], name="affine.yield")]).regions
    properties = (
        *(f"{side}BoundMap = affine_map<()[s0] -> (s0)>" for side in ("lower", "upper")),
        f"step = {step} : index",
    )
    new = Op("affine.for", loop.results, (lower, upper, *initial), properties, regions=regions)
    return new.with_segment_sizes(1, 1, len(initial))
