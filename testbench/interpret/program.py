"""A module in the form in which it is run: each operation with its types read and its attributes at hand."""

import functools
import importlib
import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from testbench.errors import Halt, unsupported
from testbench.interpret.data import format_of, width_of
from testbench.interpret.floats import Format
from testbench.interpret.registry import BUILT_IN, Registry, Semantics, Trait
from testbench.ir import tree
from testbench.ir.affine import AffineMap
from testbench.ir.attributes import Array, Attribute, DenseArray, Number, SymbolReference
from testbench.ir.generic import parse_generic
from testbench.ir.reader import read_type
from testbench.ir.types import FunctionType, Type

Item = TypeVar("Item")

_RESOURCE = re.compile(r'^\s*("[^"]*"|[\w$.-]+): "(0x[0-9A-F]*)"', re.MULTILINE)


class Block:
    def __init__(self, block: tree.Block, parent: "Operation") -> None:
        self.label = block.label
        self.arguments = [argument.name for argument in block.arguments]
        self._written = block
        self.operations = [Operation(op, parent, parent.registry) for op in block.operations]
        self.body = self.operations[:-1]

    @property
    def terminator(self) -> "Operation":
        return self.operations[-1]

    @functools.cached_property
    def argument_types(self) -> list[Type]:
        return self.terminator.types_of(self._written.arguments)


# A region is its blocks, of which the first is the entry.
Region = list[Block]


class Operation:
    def __init__(self, written: tree.Op, parent: "Operation | None", registry: Registry = BUILT_IN) -> None:
        self.written = written
        self.parent = parent
        self.name = written.name
        # The name of the operation that it means the same as, which is its own for most.
        self.like = registry.like(self.name)
        self.registry = registry
        # These are the names of SSA values, which are unique in the module.
        self.operands = [operand.name for operand in written.operands]
        self.results = [result.name for result in written.results]
        # `semantics_of` keeps what it finds here.
        self.semantics: Semantics | None = None
        # The function that executes this operation may keep here whatever it works out from the operation alone.
        self.memo: Any = None
        self._attributes: dict[str, Attribute | None] = {}
        self._integers: dict[str, list[int]] = {}
        self._keywords: dict[str, frozenset[str]] = {}

    @functools.cached_property
    def regions(self) -> list[Region]:
        return [[Block(block, self) for block in region] for region in self.written.regions]

    @functools.cached_property
    def traits(self) -> Trait:
        is_function = self.registry.has_a_users_semantics and self.is_like_a_function
        return self.registry.traits_of(self.name) | (Trait.FUNCTION if is_function else Trait.NONE)

    @property
    def is_like_a_function(self) -> bool:
        """A transform script has the same attributes, and is no part of the program."""
        return self.has("sym_name") and self.has("function_type") and not self.name.startswith("transform.")

    @functools.cached_property
    def is_last(self) -> bool:
        """Whether it ends its block, as a terminator does."""
        regions = self.parent.regions if self.parent else []
        return any(self in block.operations[-1:] for region in regions for block in region)

    def lacking(self, words: str = "") -> Halt:
        """The error that says this operation is unsupported. `words`, such as "on a slice", say in which form."""
        return unsupported(f"the interpreter has no operation {self.name} {words}".rstrip())

    def types_of(self, values: Sequence[tree.Value]) -> list[Type]:
        return [self.registry.represented(read_type(value.type)) for value in values]

    @functools.cached_property
    def operand_types(self) -> list[Any]:
        return self.types_of(self.written.operands)

    @functools.cached_property
    def result_types(self) -> list[Any]:
        return self.types_of(self.written.results)

    @functools.cached_property
    def type(self) -> Any:
        """The type of its first result. MLIR has verified the module, so semantics may rely on which kind that is."""
        return self.result_types[0]

    @functools.cached_property
    def width(self) -> int:
        """The number of bits in each element of its first result."""
        return width_of(self.type)

    @functools.cached_property
    def format(self) -> Format:
        return format_of(self.type)

    def has(self, name: str) -> bool:
        return self.written.get(name) is not None

    def attribute(self, name: str) -> Any:
        """The property or attribute of this name, or None."""
        if name not in self._attributes:
            self._attributes[name] = self.written.attribute(name)
        return self._attributes[name]

    def integer(self, name: str, default: int = 0) -> int:
        number = self.attribute(name)
        return int(number) if isinstance(number, Number) else default

    def integers(self, name: str) -> list[int]:
        """The numbers of an `array<...>` or `[...]` attribute, and none if it is absent."""
        if name not in self._integers:
            listed = self.attribute(name)
            self._integers[name] = list(map(int, listed.items)) if isinstance(listed, Array | DenseArray) else []  # type: ignore[arg-type]
        return self._integers[name][:]

    def affine_map(self, name: str) -> AffineMap:
        found = self.attribute(name)
        assert isinstance(found, AffineMap)
        return found

    def keywords(self, name: str) -> frozenset[str]:
        """The words of an attribute such as `#arith.fastmath<nnan,ninf>`. The word `none` is left out."""
        if name not in self._keywords:
            words = re.findall(r"\w+", str(self.attribute(name) or "").partition("<")[2])
            self._keywords[name] = frozenset(words) - {"none"}
        return self._keywords[name]

    def groups(self, operands: Sequence[Item]) -> list[Sequence[Item]]:
        """Split the operands, or their types, into the groups that `operandSegmentSizes` gives."""
        return list(map(operands.__getitem__, self._segments))

    @functools.cached_property
    def _segments(self) -> list[slice]:
        ends = itertools.accumulate(self.integers("operandSegmentSizes"), initial=0)
        return list(itertools.starmap(slice, itertools.pairwise(ends)))

    def walk(self) -> Iterator["Operation"]:
        """Yield this operation and all that are inside it, in the order that they are printed."""
        yield self
        for region in self.regions:
            for block in region:
                for child in block.operations:
                    yield from child.walk()

    @functools.cached_property
    def symbols(self) -> dict[str, "Operation"]:
        """The functions, globals and modules that lie directly in this module."""
        children = (op for block in self.regions[0] for op in block.operations)
        return {op.written.symbol: op for op in children if op.has("sym_name")}

    def resolve(self, reference: SymbolReference) -> "Operation":
        """Find what a symbol in this operation refers to."""
        found = self.parent
        while found is not None and found.name not in tree.MODULES:
            found = found.parent
        for name in reference.names:
            if found is None or name not in found.symbols:
                raise unsupported(f"the module does not define {reference}")
            found = found.symbols[name]
        assert found is not None
        return found

    @functools.cached_property
    def function_type(self) -> FunctionType:
        found = self.registry.represented(self.attribute("function_type"))
        if not isinstance(found, FunctionType):
            raise self.lacking()
        return found

    @functools.cached_property
    def always_calls_itself(self) -> bool:
        """Whether a function's first block has a call of that function, so that no call of it returns."""
        calls = (op for op in self.regions[0][0].body if op.name == "func.call")
        return any(op.attribute("callee").names == (self.written.symbol,) for op in calls)

    @property
    def has_body(self) -> bool:
        return bool(self.written.regions and self.written.regions[0])


class Program:
    def __init__(self, generic_text: str, registry: Registry = BUILT_IN) -> None:
        # Importing the dialects registers them.
        importlib.import_module("testbench.interpret.dialects")
        try:
            root, resources = parse_generic(generic_text)
        except (ValueError, KeyError, RecursionError) as error:
            raise unsupported(f"the interpreter cannot read this module: {str(error)[:200]}") from None
        self.root = Operation(root, None, registry)
        self.resources_text = resources
        self.resources: dict[str, str] = dict(_RESOURCE.findall(resources))
        # The generic form has a number for each case of an enumeration, and versions of MLIR number them differently.
        # Whoever has the MLIR that printed the text adds, by an enumeration's name, a function that gives its cases.
        self.enumerations: dict[str, Callable[[], Mapping[int, str]]] = {}
        # They also say which operations it knows.
        self.is_registered: Callable[[str], bool] = lambda _name: True

    @functools.cached_property
    def functions(self) -> dict[str, Operation]:
        """Each function that has a body, by name. One in a nested module has a name such as `outer::f`."""
        return dict(_functions_in(self.root, ""))

    def position_of(self, op: Operation) -> int:
        """How many operations are printed before this one, which is how the bindings find its location."""
        return next(number for number, other in enumerate(self.root.written.walk()) if other is op.written)


def _functions_in(module: Operation, prefix: str) -> Iterator[tuple[str, Operation]]:
    unnamed = itertools.count()
    for op in (op for block in module.regions[0] for op in block.operations):
        if op.name in tree.MODULES:
            name = op.written.symbol if op.has("sym_name") else f"module{next(unnamed)}"
            yield from _functions_in(op, f"{prefix}{name}::")
        # One that only looks like a function is listed too, so that it is reported as unsupported.
        elif (op.is_like_a_function or op.name.endswith(".func")) and op.has_body and op.has("sym_name"):
            yield prefix + op.written.symbol, op


def split(items: Sequence[Item], sizes: Sequence[int]) -> list[Sequence[Item]]:
    ends = itertools.accumulate(sizes)
    return [items[end - size : end] for size, end in zip(sizes, ends, strict=True)]
