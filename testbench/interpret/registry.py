"""Registering a dialect: its operations, their traits, and its types. Ours and a user's are registered alike.

The function for an operation takes the machine, the operation and the values of its operands. It returns the value of
its one result, a list for any other number of results, or None. A branch returns the label to go to and its arguments.

A name such as "linalg.*" stands for every operation of a dialect.
"""

import dataclasses
from collections.abc import Callable
from enum import Flag, auto
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from testbench.ir.types import FunctionType, MemRefType, OtherType, TensorType, Type, VectorType

if TYPE_CHECKING:
    from testbench.interpret.program import Operation

Function = TypeVar("Function", bound=Callable[..., Any])


class Trait(Flag):
    NONE = 0
    # It has `sym_name` and `function_type`, and a call runs its region.
    FUNCTION = auto()
    # MLIR declares it free of undefined behaviour, so a pass may run it where the source does not.
    SPECULATABLE = auto()
    # The same, provided that it has no memref operand.
    SPECULATABLE_ON_VALUES = auto()
    # The same, provided that its second operand is a constant, or a constant by which any number can be divided.
    SPECULATABLE_BY_A_CONSTANT = auto()
    SPECULATABLE_BY_A_SAFE_DIVISOR = auto()
    # It is an exception to what its whole dialect is declared to be.
    NOT_SPECULATABLE = auto()
    # Its regions run again and again, and may take what they yielded the time before.
    LOOP = auto()
    # It is a loop whose region takes counters, which differ from one iteration to the next.
    COUNTED = auto()
    # It is a loop whose iterations may run at the same time.
    PARALLEL = auto()


class Semantics(NamedTuple):
    execute: Callable[..., Any]
    # Whether it gives the right result when each scalar operand is an array of lanes, as `Data` describes.
    takes_lanes: bool
    # What it counts as against a limit, apart from the elements that it goes through. A scalar addition is one step.
    steps: int = 1


_YIELD = Semantics(lambda _machine, _op, *operands: list(operands), takes_lanes=True)


def _yields_by_default(op: "Operation") -> bool:
    """Whether it looks like a terminator of a user's operation. Ours have terminators whose meaning we know."""
    is_plain = op.is_last and not (op.results or op.written.regions or op.written.successors)
    return (
        is_plain and op.parent is not None and (op.registry.is_a_users(op.parent.name) or op.parent.is_like_a_function)
    )


class Registry:
    def __init__(self, base: "Registry | None" = None) -> None:
        """Start with all that `base` has. What is registered here then comes first."""
        self._base = base
        self._operations: dict[str, Semantics] = {}
        self._variants: list[tuple[str, tuple[str, ...], Callable[[Operation], bool], Registry]] = []
        self._traits: dict[str, Trait] = dict(base._traits) if base else {}
        self._steps: dict[str, int] = dict(base._steps) if base else {}
        self._aliases: dict[str, str] = dict(base._aliases) if base else {}
        self._types: dict[str, Callable[[str], Type]] = dict(base._types) if base else {}

    def declare(self, *names: str, traits: Trait = Trait.NONE, steps: int | None = None) -> None:
        """Give operations traits, and a cost in steps. These hold whichever function executes them."""
        for name in names:
            self._traits[name] = self._traits.get(name, Trait.NONE) | traits
            if steps is not None:
                self._steps[name] = steps

    def operation(
        self, *names: str, lanes: bool = False, traits: Trait = Trait.NONE, steps: int | None = None
    ) -> Callable[[Function], Function]:
        """Register the function that executes these operations."""

        def register(function: Function) -> Function:
            self.declare(*names, traits=traits, steps=steps)
            self._operations |= dict.fromkeys(names, Semantics(function, lanes))
            return function

        return register

    def alias(self, name: str, like: str) -> None:
        """Say that an operation is executed as another one is. It keeps its own traits."""
        self._aliases[name] = like

    def like(self, name: str) -> str:
        return self._aliases.get(name, name)

    def terminators(self, *names: str) -> None:
        """Register terminators that yield their operands to the operation around them."""
        self.operation(*names, lanes=True, steps=1)(_YIELD.execute)

    def dialect_type(self, name: str, representation: Callable[[str], Type]) -> None:
        """Register a type such as "!my.fix". The function turns the text between < and > into the type to run with."""
        self._types[name] = representation

    def variant(self, words: str, prefixes: tuple[str, ...], applies: Callable[["Operation"], bool]) -> "Registry":
        """Make a registry that takes over the operations with these prefixes wherever `applies` holds.

        One that it lacks is then unsupported. `words`, such as "on sparse tensors", end that message.
        """
        self._variants.append((words, prefixes, applies, variant := Registry()))
        return variant

    def semantics_of(self, op: "Operation", *, with_variants: bool = True) -> Semantics:
        """Look an operation up. Raises `unsupported` if nothing executes it."""
        variants = self._variants if with_variants else ()
        fitting = (one for one in variants if op.name.startswith(one[1]) and one[2](op))
        words, _, _, registry = next(fitting, ("", (), None, self))
        found = (
            registry._operations.get(op.name)
            or registry._operations.get(op.like)
            or registry._operations.get(_whole_dialect(op.name))
        )
        if found is not None:
            return found._replace(steps=self._steps.get(op.name, self._steps.get(_whole_dialect(op.name), 1)))
        if self._base is None or words:
            raise op.lacking(words)
        if not self.has(op.name) and _yields_by_default(op):
            return _YIELD
        return self._base.semantics_of(op, with_variants=with_variants)

    def has(self, name: str) -> bool:
        """Whether anything executes an operation of this name."""
        is_here = not self._operations.keys().isdisjoint((name, self.like(name), _whole_dialect(name)))
        return is_here or (self._base is not None and self._base.has(name))

    @property
    def has_a_users_semantics(self) -> bool:
        return self._base is not None

    def is_a_users(self, name: str) -> bool:
        """Whether an operation's semantics come from a registry on top of ours."""
        return self._base is not None and not self._operations.keys().isdisjoint((name, _whole_dialect(name)))

    def traits_of(self, name: str) -> Trait:
        return self._traits.get(name, Trait.NONE) | self._traits.get(_whole_dialect(name), Trait.NONE)

    def represented(self, type_: Type) -> Type:
        """Replace each registered type within a type by its representation."""
        if isinstance(type_, OtherType):
            name, _, parameters = type_.text.partition("<")
            return self._types[name](parameters[:-1]) if name in self._types else type_
        if isinstance(type_, FunctionType):
            return FunctionType(*(tuple(map(self.represented, side)) for side in (type_.inputs, type_.results)))
        if isinstance(type_, TensorType | MemRefType | VectorType) and isinstance(type_.element, OtherType):
            return dataclasses.replace(type_, element=self.represented(type_.element))
        return type_


def _whole_dialect(name: str) -> str:
    return f"{name.partition('.')[0]}.*"


# Importing `dialects` fills this.
BUILT_IN = Registry()
declare, operation, terminators = BUILT_IN.declare, BUILT_IN.operation, BUILT_IN.terminators


def semantics_of(op: "Operation") -> Semantics:
    """Look an operation up in its program's registry. Raises `unsupported` if the interpreter lacks it."""
    if op.semantics is None:
        op.semantics = op.registry.semantics_of(op)
    return op.semantics
