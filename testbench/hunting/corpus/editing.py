"""A program that is being mutated: the places in it, and new values for it."""

import itertools
import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from testbench.ir.building import constant_op
from testbench.ir.generic import parse_generic
from testbench.ir.reader import read_type
from testbench.ir.tree import Block, Op, Value
from testbench.ir.types import FloatType, IndexType, IntegerType, TensorType, VectorType
from testbench.reducing.edits import Mender, swapped

Item = TypeVar("Item")

# Any operation may stand in the bodies of these. Other bodies follow from their operations, or have rules of their own.
_OPEN_BODIES = re.compile(
    r"scf\.(for|if|while|forall|parallel|execute_region|index_switch)|affine\.(for|if|parallel)|linalg\.generic"
    r"|tensor\.generate|memref\.alloca_scope"
)
_FLOATS = ("0.0", "-0.0", "1.0", "-1.0", "2.0", "-2.0", "0.5", "-0.5", "3.0", "0.25", "-0.75", "1.5", "2.5", "100.0")
_SPECIAL_FLOATS = {
    "f32": ("0x7F800000", "0xFF800000", "0x7FC00000"),
    "f64": ("0x7FF0000000000000", "0xFFF0000000000000", "0x7FF8000000000000"),
}


class NoFit(Exception):
    """The program has no place for the mutation that was drawn."""


@dataclass(frozen=True, eq=False)
class Point:
    """The point just before one operation."""

    owner: Op
    block: Block
    position: int
    # The values that an operation here may use, the newest last.
    visible: tuple[Value, ...]

    @property
    def op(self) -> Op:
        return self.block.operations[self.position]

    @property
    def is_terminator(self) -> bool:
        return self.position == len(self.block.operations) - 1


class Mutant:
    """A program that is being mutated.

    A value that is used and never defined becomes a new parameter when the mutant is finished.
    """

    def __init__(self, root: Op, entry: str, donor: Op, chance: random.Random) -> None:
        self.root, self._entry, self.chance = root, entry, chance
        # The function of another program, to take parts from.
        self.donor = donor
        self.newest: Op | None = None
        self._numbers = itertools.count()

    @property
    def function(self) -> Op:
        return function_named(self.root, self._entry)

    def finished(self) -> Op:
        return Mender(adds_parameters=True).mended(self.root)

    def one_of(self, items: Sequence[Item]) -> Item:
        if not items:
            raise NoFit
        return self.chance.choice(items)

    def place(self, suits: Callable[[Point], object] = lambda _: True) -> Point:
        """Pick a place that `suits`. Faults come of things that meet, so half the time it is by the last addition."""
        places = [place for place in places_in(self.function) if suits(place)]
        near = [place for place in places if place.op is self.newest or place.owner is self.newest]
        return self.one_of(near if near and self.chance.random() < 0.5 else places)

    def operand(self, suits: Callable[[Value], object]) -> tuple[Point, int]:
        """Pick an operand that `suits`, and give its operation's place and its position among the operands."""
        place = self.place(lambda place: any(map(suits, place.op.operands)))
        return place, self.one_of([position for position, value in enumerate(place.op.operands) if suits(value)])

    def fresh(self, type_: str) -> Value:
        return Value(f"%new{next(self._numbers)}", type_)

    def value(self, place: Point, type_: str, added: list[Op]) -> Value:
        """A value of this type for use at the place: one that is there, a constant or a new parameter.

        A constant's operation is appended to `added`.
        """
        fitting = [value for value in place.visible if value.type == type_]
        draw = self.chance.random()
        if fitting and draw < 0.65:
            return self.chance.choices(fitting, range(1, len(fitting) + 1))[0]
        if draw > 0.8 or not (literal := self.literal(type_)):
            return self.fresh(type_)
        return self.constant(literal, type_, added)

    def constant(self, literal: object, type_: str, added: list[Op]) -> Value:
        added.append(constant_op(self.fresh(type_), f"{literal} : {type_}"))
        return added[-1].results[0]

    def literal(self, type_text: str) -> str | None:
        """A small or an extreme number of this type, or None if `arith.constant` makes no such value."""
        type_ = read_type(type_text)
        if isinstance(type_, VectorType | TensorType):
            is_plain = isinstance(type_, VectorType) or (type_.encoding is None and None not in (type_.shape or [None]))
            element = self.literal(str(type_.element)) if is_plain else None
            return element and f"dense<{element}>"
        if isinstance(type_, FloatType):
            return self.chance.choice((*_FLOATS, *_SPECIAL_FLOATS.get(type_.name, ())))
        if isinstance(type_, IndexType):
            return str(self.chance.choice((0, 0, 0, 1, 1, 1, 2, 2, 3, 4, 5, 7, 8, -1)))
        if not isinstance(type_, IntegerType) or type_.signedness or not type_.width:
            return None
        half = 1 << (type_.width - 1)
        number = self.chance.choice(
            (0, 0, 1, 1, -1, -1, 2, -2, 3, 4, 7, -8, type_.width - 1, half - 1, -half, half // 2)
        )
        return str((number + half) % (2 * half) - half)

    def put(self, old: Op, *new: Op) -> None:
        self.root = swapped(self.root, old, *new)

    def put_text(self, text: str) -> None:
        """Take this generic text as the whole program."""
        try:
            self.root = parse_generic(text)[0]
        except KeyError:
            # An earlier mutation has moved a value out of the sight of its users.
            raise NoFit from None

    def add_callee(self, callee: Op) -> None:
        self.put(self.function, self.function, callee.with_property("sym_visibility", '"private"'))

    def insert(self, place: Point, new: Sequence[Op], *, redirects: bool = True) -> None:
        """Insert operations. With `redirects`, a later use of another value of its type may get their last result."""
        later = list(place.block.operations[place.position :])
        results = new[-1].results if redirects else ()
        uses = [
            (number, operand, result)
            for number, op in enumerate(later)
            for operand, value in enumerate(op.operands)
            for result in results
            if value.type == result.type
        ]
        if uses and self.chance.random() < 0.6:
            number, operand, result = self.chance.choice(uses)
            later[number] = with_operand(later[number], operand, result)
        self.refill(place, [*place.block.operations[: place.position], *new, *later])
        self.newest = new[-1]

    def refill(self, place: Point, operations: Sequence[Op]) -> None:
        """Give the place's block these operations in place of its own."""
        block = replace(place.block, operations=tuple(operations))
        self.put(place.owner, place.owner.with_blocks(lambda old: block if old is place.block else old))

    def copied(self, operations: Sequence[Op], names: dict[Value, Value]) -> list[Op]:
        """The operations with `names` applied, after a new name for each value that they define is added to it."""
        for op in (inner for outer in operations for inner in outer.walk()):
            for value in (*op.results, *(argument for block in op.blocks for argument in block.arguments)):
                names[value] = self.fresh(value.type)
        return [with_values(op, lambda value: names.get(value, value)) for op in operations]


def function_named(root: Op, name: str) -> Op:
    return next(op for op in root.body if op.get("sym_name") and op.symbol == name)


def places_in(owner: Op, outer: tuple[Value, ...] = ()) -> Iterator[Point]:
    for region in owner.regions:
        # The first block dominates the others. Of the rest, nothing is assumed.
        dominating = outer
        for block in region:
            visible = (*dominating, *block.arguments)
            for position, op in enumerate(block.operations):
                yield Point(owner, block, position, visible)
                if has_open_body(op):
                    yield from places_in(op, visible)
                visible += op.results
            if block is region[0]:
                dominating = visible


def has_open_body(op: Op) -> bool:
    return bool(_OPEN_BODIES.fullmatch(op.name))


def with_operand(op: Op, position: int, value: Value) -> Op:
    return replace(op, operands=(*op.operands[:position], value, *op.operands[position + 1 :]))


def with_values(op: Op, change: Callable[[Value], Value]) -> Op:
    """The operation with `change` applied to every value that it defines or uses, at any depth."""

    def block(old: Block) -> Block:
        operations = tuple(with_values(inner, change) for inner in old.operations)
        return Block(old.label, tuple(map(change, old.arguments)), operations)

    results, operands = tuple(map(change, op.results)), tuple(map(change, op.operands))
    return replace(op.with_blocks(block), results=results, operands=operands)
