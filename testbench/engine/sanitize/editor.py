"""Adding calls to a lowered module, each with a site: a number that stands for a line of the user's source."""

import functools
import re
from typing import Any

from mlir import ir

from testbench.engine.compile.diagnostics import file_places
from testbench.engine.context import symbol_name
from testbench.engine.sanitize.runtime import POINTER, PREFIX
from testbench.model.findings import Line
from testbench.values.types import FIRST_SPECIAL_SPACE

_LEAF = re.compile(r"(?:[su]?i|b?f)(\d+)\w*|ptr(?:<\d+>)?")
_MEMBER = re.compile(r"(?:array|vector|ptr)<[^<>]*>|[\w.]+")


def is_write(site: int) -> bool:
    """Whether the access at this site writes, which its lowest bit says."""
    return site % 2 == 1


class Sites:
    """Numbers the places that checks are put at. A site is twice the index of a location, plus one for a write."""

    def __init__(self) -> None:
        # Site 0 is no place. Locations stay objects until one is needed: printing each would be slow.
        self._locations: list[Any] = [None]

    def add(self, operation: Any, *, writes: bool = False) -> int:
        self._locations.append(operation.location)
        return (len(self._locations) - 1) * 2 + writes

    @property
    def count(self) -> int:
        """One more than the highest site."""
        return 2 * len(self._locations)

    def line(self, site: int) -> Line | None:
        places = file_places(str(self._locations[site // 2])) if site > 1 else []
        return next(((place.file, place.line) for place in places if place.line), None)

    def on_line(self, site: int) -> str:
        """The words " on line N" for a message, or nothing if the site has no line."""
        line = self.line(site)
        return f" on line {line[1]}" if line else ""


class Editor:
    """Creates operations at the current insertion point. Use it inside the module's context."""

    def __init__(self, module: Any, sites: Sites, prefix: str = PREFIX) -> None:
        self._prefix = prefix
        self.module = module
        self.sites = sites
        self.word = ir.IntegerType.get_signless(64)
        self.pointer = ir.Type.parse(POINTER)
        self.called: set[str] = set()
        self._calls: dict[tuple[str, int], dict[str, Any]] = {}

    def create(self, name: str, result: Any, *operands: Any, **attributes: Any) -> Any:
        results = [] if result is None else [result]
        operation = ir.Operation.create(name, results=results, operands=list(operands), attributes=attributes)
        return operation.results[0] if results else None

    def number(self, value: int) -> Any:
        return self.create("llvm.mlir.constant", self.word, value=ir.IntegerAttr.get(self.word, value))

    def widened(self, value: Any) -> Any:
        return value if value.type == self.word else self.create("llvm.zext", self.word, value)

    def plain(self, pointer: Any) -> Any:
        """A pointer into ordinary memory as one of the default address space, and None for any other value."""
        space = re.fullmatch(r"!llvm\.ptr<(\d+)>", str(pointer.type)) if pointer.type != self.pointer else None
        if space and int(space[1]) < FIRST_SPECIAL_SPACE:
            return self.create("llvm.addrspacecast", self.pointer, pointer)
        return pointer if pointer.type == self.pointer else None

    def site(self, operation: Any, *, writes: bool = False) -> Any:
        return self.number(self.sites.add(operation, writes=writes))

    def call(self, name: str, *operands: Any, result: Any = None) -> Any:
        """Create a call of the checker's function `name`, and note in `called` that it has to be defined."""
        key = (name, len(operands))
        if key not in self._calls:
            self.called.add(name)
            # Before LLVM 20 a call has no operand bundles, and these two are ignored.
            self._calls[key] = {
                "callee": ir.FlatSymbolRefAttr.get(self._prefix + name),
                "op_bundle_sizes": ir.DenseI32ArrayAttr.get([]),
                "operandSegmentSizes": ir.DenseI32ArrayAttr.get([len(operands), 0]),
            }
        return self.create("llvm.call", result, *operands, **self._calls[key])

    def past(self, pointer: Any, count: Any, element: Any) -> Any:
        """The address `count` elements after `pointer`. LLVM works out the size of an element."""
        dynamic = ir.DenseI32ArrayAttr.get([-(1 << 31)])
        return self.create(
            "llvm.getelementptr", self.pointer, pointer, count, rawConstantIndices=dynamic, elem_type=element
        )

    def define(self, text: str) -> None:
        """Add the symbols in the text that the module does not have yet."""
        definitions, symbols = ir.Module.parse(text), ir.SymbolTable(self.module.operation)
        for operation in list(definitions.body.operations):
            if symbol_name(operation) not in symbols:
                self.module.body.append(operation)


def after(operation: Any) -> Any:
    """An insertion point just after an operation. The bindings of LLVM 19 have none."""
    marker = ir.Operation.create("llvm.mlir.undef", [ir.IntegerType.get_signless(1)], ip=ir.InsertionPoint(operation))
    marker.move_after(operation)
    return ir.InsertionPoint(marker)


def producer(value: Any, name: str) -> Any:
    """The operation that defines a value if it has this name, and else None."""
    owner = value.owner
    return owner.operation if not isinstance(owner, ir.Block) and owner.operation.name == name else None


def users(value: Any, name: str) -> list[Any]:
    return [use.owner.operation for use in value.uses if use.owner.operation.name == name]


def callee_of(call: Any) -> str:
    return str(ir.FlatSymbolRefAttr(call.attributes["callee"]).value) if "callee" in call.attributes else ""


@functools.cache
def stored_size(type_: str) -> int:
    """The bytes that an access of this type surely touches. Padding inside an aggregate is left out."""
    type_ = type_.replace("!llvm.", "")
    if leaf := _LEAF.fullmatch(type_):
        return -(-int(leaf[1] or 64) // 8)
    if vector := re.fullmatch(r"vec(?:tor)?<(\d+) ?x ?(.*)>", type_):
        return -(-int(vector[1]) // 8) if vector[2] == "i1" else int(vector[1]) * stored_size(vector[2])
    if array := re.fullmatch(r"array<(\d+) x (.*)>", type_):
        return int(array[1]) * stored_size(array[2])
    members = _MEMBER.findall(type_.partition("(")[2]) if "struct" in type_ else []
    return sum(stored_size(member) for member in members if member not in ("struct", "array")) or 1
