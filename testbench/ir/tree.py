"""IR as an immutable tree, and its text in MLIR's generic form.

The generic form is the same for every dialect, so the reducer needs no bindings and can edit a downstream
project's operations too.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from testbench.ir.attributes import Attribute, DenseArray
from testbench.ir.brackets import closing, split_list, unescaped
from testbench.ir.reader import read_attribute

MODULES = ("builtin.module", "gpu.module")
FUNCTION, CALL, RETURN = "func.func", "func.call", "func.return"


class Value(NamedTuple):
    # Unique in the whole tree.
    name: str
    type: str


@dataclass(frozen=True)
class Block:
    label: str
    arguments: tuple[Value, ...]
    operations: tuple["Op", ...]


Region: TypeAlias = tuple[Block, ...]


@dataclass(frozen=True)
class Op:
    name: str
    results: tuple[Value, ...] = ()
    operands: tuple[Value, ...] = ()
    # Each entry as it is written: "name = value", or "name" alone.
    properties: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()
    regions: tuple[Region, ...] = ()
    successors: tuple[str, ...] = ()
    # Its line in the first text. It stays through every edit, and is 0 for an operation that we made.
    origin: int = 0

    @property
    def blocks(self) -> list[Block]:
        return [block for region in self.regions for block in region]

    @property
    def body(self) -> tuple["Op", ...]:
        """The operations of its first block, or none if it has no block."""
        return next((block.operations for block in self.blocks), ())

    def attribute(self, name: str) -> Attribute | None:
        """Read the property or attribute of this name. The result is None if there is none, or if it has no value."""
        text = self.get(name)
        return read_attribute(text) if text else None

    @property
    def segment_sizes(self) -> list[int]:
        """How many operands each of its groups of operands has."""
        sizes = self.attribute("operandSegmentSizes")
        assert isinstance(sizes, DenseArray)
        return [int(size) for size in sizes.items]

    def with_segment_sizes(self, *sizes: int) -> "Op":
        return self.with_property("operandSegmentSizes", f"array<i32: {', '.join(map(str, sizes))}>")

    def get(self, name: str) -> str | None:
        """The text of a property or an attribute, which is empty for a name alone."""
        entries = (entry.partition(" = ") for entry in (*self.properties, *self.attributes))
        return next((value for key, _, value in entries if key == name), None)

    @property
    def symbol(self) -> str:
        """The name of the function, global or module that this operation defines."""
        return unescaped(str(self.get("sym_name"))[1:-1])

    @property
    def signature(self) -> tuple[list[str], list[str]]:
        """The parameter and result types of a `func.func` or an `llvm.func` that has a body."""
        type_ = str(self.get("function_type"))
        results = llvm_results(type_) if self.name == "llvm.func" else split_function_type(type_)[1]
        return [argument.type for argument in self.blocks[0].arguments], results

    def with_property(self, name: str, value: str) -> "Op":
        """An operation that has no properties may keep it among its attributes."""
        place = "attributes" if any(entry.startswith(f"{name} = ") for entry in self.attributes) else "properties"
        others = (entry for entry in getattr(self, place) if entry.partition(" = ")[0] != name)
        return replace(self, **{place: tuple(sorted([*others, f"{name} = {value}"]))})  # type: ignore[arg-type]

    def with_body(self, operations: Iterable["Op"]) -> "Op":
        """This operation, which has one block, with other operations in that block."""
        return self.with_blocks(lambda block: Block(block.label, block.arguments, tuple(operations)))

    def with_blocks(self, change: Callable[[Block], Block]) -> "Op":
        """This operation with each of its own blocks replaced by what `change` gives for it."""
        return replace(self, regions=tuple(tuple(map(change, region)) for region in self.regions))

    def walk(self) -> Iterator["Op"]:
        """Yield this operation and all that are inside it, in the order that they are printed."""
        pending = [self]
        while pending:
            yield (op := pending.pop())
            pending += [child for block in reversed(op.blocks) for child in reversed(block.operations)]

    def removable_children(self) -> list["Op"]:
        """List the operations directly inside this one, except the terminators of its blocks."""
        end = None if self.name in MODULES else -1
        return [op for block in self.blocks for op in block.operations[:end]]


def function_type(inputs: Sequence[str], outputs: Sequence[str]) -> str:
    bare = len(outputs) == 1 and not outputs[0].startswith("(")
    return f"({', '.join(inputs)}) -> {outputs[0] if bare else '(' + ', '.join(outputs) + ')'}"


def split_function_type(text: str) -> tuple[list[str], list[str]]:
    end = closing(text, 0)
    outputs = text[end:].removeprefix(" -> ")
    return split_list(text[1 : end - 1]), split_list(outputs[1:-1]) if outputs.startswith("(") else [outputs]


def llvm_results(llvm_function_type: str) -> list[str]:
    """The result of a type such as `!llvm.func<i32 (ptr)>`. A struct has a parenthesis too, just after its `<`."""
    result = re.split(r"(?<!<) \(", llvm_function_type.removeprefix("!llvm.func<"), maxsplit=1)[0]
    return [] if result == "void" else [result]


def printed_lines(op: Op) -> Iterator[tuple[str, Op]]:
    """Each line, with the operation that it belongs to."""
    head = f"{', '.join(value.name for value in op.results)} = " if op.results else ""
    head += f'"{op.name}"({", ".join(value.name for value in op.operands)})'
    head += f"[{', '.join(op.successors)}]" if op.successors else ""
    head += f" <{{{', '.join(op.properties)}}}>" if op.properties else ""
    tail = f" {{{', '.join(op.attributes)}}}" if op.attributes else ""
    tail += f" : {function_type([value.type for value in op.operands], [value.type for value in op.results])}"
    for number, region in enumerate(op.regions):
        yield "}, {" if number else f"{head} ({{", op
        for block in region:
            arguments = ", ".join(f"{name}: {type_}" for name, type_ in block.arguments)
            yield f"{block.label}({arguments}):" if arguments else f"{block.label}:", op
            for child in block.operations:
                yield from printed_lines(child)
    yield f"}}){tail}" if op.regions else head + tail, op


def printed(root: Op) -> str:
    return "".join(f"{line}\n" for line, _ in printed_lines(root))
