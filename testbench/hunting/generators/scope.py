"""What the generators of programs with control flow share: a block that is being written, and the text of loops."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar

from testbench.hunting.generators.choices import Choices

Carried = TypeVar("Carried", bound="Value")

MAX_NESTING = 2


@dataclass(frozen=True)
class Value:
    name: str

    @property
    def type(self) -> str:
        raise NotImplementedError


def names_of(values: Sequence[Value]) -> str:
    return ", ".join(value.name for value in values)


def types_of(values: Sequence[Value]) -> str:
    return ", ".join(value.type for value in values)


def with_types(values: Sequence[Value]) -> str:
    return f"{names_of(values)} : {types_of(values)}"


def declared(values: Sequence[Value]) -> str:
    return ", ".join(f"{value.name}: {value.type}" for value in values)


@dataclass
class Scope:
    choices: Choices
    flags: list[str] = field(default_factory=lambda: ["%yes", "%no"])
    # Values that differ from one trip of a loop to the next.
    counters: list[str] = field(default_factory=list)
    depth: int = 0
    # The module's other functions and its globals.
    symbols: list[str] = field(default_factory=list)
    numbers: Iterator[int] = field(default_factory=itertools.count)
    lines: list[str] = field(default_factory=list)

    def nested(self, **own: Any) -> Self:
        """An empty scope for a region, which sees this one's flags and counters. `own` has a subclass's fields."""
        return replace(self, flags=[*self.flags], counters=[*self.counters], depth=self.depth + 1, lines=[], **own)

    def callee(self, **own: Any) -> Self:
        """An empty scope for another function of the module. `own` has a subclass's fields."""
        return type(self)(self.choices, depth=self.depth + 1, symbols=self.symbols, numbers=self.numbers, **own)

    def fresh(self) -> str:
        """A name for a value that the program has not used yet."""
        return f"%v{next(self.numbers)}"

    def emit(self, text: str) -> str:
        """Add an operation with one result, and return the result's name."""
        name = self.fresh()
        self.lines.append(f"{name} = {text}")
        return name

    def index(self, number: int) -> str:
        return self.emit(f"arith.constant {number} : index")

    def pick_recent(self, key: str, newest_first: Sequence[Carried]) -> Carried:
        """Pick one of the values. The newest is the plainest choice, and the likeliest."""
        return self.choices.pick(key, newest_first, [1 / (n + 2) for n in range(len(newest_first))])

    def add_statements(self, key: str, most: int, weights: Mapping[Callable[[Self, str], None] | None, float]) -> None:
        """Add up to `most` random statements. Each key of `weights` adds one kind, and None adds nothing."""
        for number in range(most):
            before = len(self.lines)
            if (statement := self.choices.weighted(f"{key}{number}", weights)) is not None:
                statement(self, f"{key}{number}")
                if len(self.lines) > before:
                    # The function's name becomes a trait, and so a part of signatures.
                    self.choices.traits.add(statement.__name__.strip("_"))


@dataclass(frozen=True)
class Loop(Generic[Carried]):
    """A counted loop, which can be written as an `scf.for` or as an `scf.while`."""

    counter: str
    # These name the constants 0 and 1, and the number of trips.
    zero: str
    one: str
    end: str
    initial: Sequence[Carried]
    carried: Sequence[Carried]
    body: Scope
    yielded: Sequence[Carried]

    def as_for(self) -> list[str]:
        bounds = f"{self.counter} = {self.zero} to {self.end} step {self.one}"
        head = f"scf.for {bounds} iter_args({self._starts(self.carried)}) -> ({types_of(self.carried)}) {{"
        return [head, *self.body.lines, f"scf.yield {with_types(self.yielded)}", "}"]

    def as_while(self) -> list[str]:
        """The lines of an `scf.while`, whose first result is the counter."""
        count, goes_on, following = (self.body.fresh() for _ in range(3))
        tested = [replace(value, name=self.body.fresh()) for value in self.carried]
        types = f"index, {types_of(tested)}"
        return [
            f"scf.while ({count} = {self.zero}, {self._starts(tested)}) : ({types}) -> ({types}) {{",
            f"{goes_on} = arith.cmpi ult, {count}, {self.end} : index",
            f"scf.condition({goes_on}) {count}, {names_of(tested)} : {types}",
            "} do {",
            f"^bb0({self.counter}: index, {declared(self.carried)}):",
            *self.body.lines,
            f"{following} = arith.addi {self.counter}, {self.one} : index",
            f"scf.yield {following}, {names_of(self.yielded)} : {types}",
            "}",
        ]

    def _starts(self, inside: Sequence[Value]) -> str:
        return ", ".join(f"{one.name} = {first.name}" for one, first in zip(inside, self.initial, strict=True))
