"""A function together with everything in its module that it can reach."""

import functools
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from testbench.errors import Halt
from testbench.interpret import constants
from testbench.interpret.data import element_of
from testbench.interpret.events import EVENT, can_be_an_event
from testbench.interpret.program import Operation, Program
from testbench.interpret.registry import Trait, semantics_of
from testbench.ir import tree
from testbench.ir.attributes import Elements, Number
from testbench.ir.brackets import STRING, unescaped
from testbench.model.verdict import EarlyVerdict, Reason

# A plain string is matched too, so that an `@` inside one is passed over.
_SYMBOL_USE = re.compile(rf"@({STRING}|[\w$.-]+)|{STRING}")
_VALUE_NAME = re.compile(rf"{STRING}|([%^]\w+)")
_RESOURCE_USE = re.compile(r"dense_resource<([^>]*)>")
_MARKED_READ_ONLY = re.compile(r'bufferization\.(writable = false|access = "read")')
_SCALABLE = re.compile(r'vector<[^<>]*\[|"vector\.vscale"')
_NARROW_FLOATS = re.compile(r"[\d?\]]x(?:b?f16|tf32|f[468]E)")
_RUN_BY_SPARSE_KERNELS = frozenset(f"sparse_tensor.{name}" for name in ("unary", "binary", "reduce", "select"))
_INDEX_CASTS = ("index_cast", "index_castui", "casts", "castu")
_LONGEST_CONSTANT = 200
_MOST_CONSTANTS = 40


class Lacks(EarlyVerdict):
    """The interpreter lacks the operation or the type of this name. The judge says on which side."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(Reason.RESULT_LACKS, message, name)


class Subject:
    def __init__(self, program: Program, function: Operation, also: Sequence[str] = ()) -> None:
        """`also` names globals that belong to it even if it no longer refers to them."""
        self._also = also
        assert function.parent is not None
        self.program = program
        self.function = function
        self.module = function.parent

    @functools.cached_property
    def symbols(self) -> dict[str, Operation]:
        """The function, and each function and global that it refers to, directly or not."""
        found, pending = {self.function.written.symbol: self.function}, [self.function]
        while pending:
            for name in _names_used_by(pending.pop()):
                if name in self.module.symbols and name not in found:
                    found[name] = self.module.symbols[name]
                    pending.append(found[name])
        return found | {name: self.module.symbols[name] for name in self._also if name in self.module.symbols}

    @functools.cached_property
    def operations(self) -> list[Operation]:
        """The operations in the bodies of all those functions."""
        return [op for symbol in self.symbols.values() for op in itertools.islice(symbol.walk(), 1, None)]

    @functools.cached_property
    def operation_names(self) -> frozenset[str]:
        return frozenset(op.name for op in self.operations)

    @functools.cached_property
    def text(self) -> str:
        """A module with nothing but those symbols."""
        block = tree.Block("^module", (), tuple(symbol.written for symbol in self.symbols.values()))
        module = replace(self.module.written, name="builtin.module", properties=(), regions=((block,),))
        return renumbered(module)

    def is_same_as(self, other: "Subject") -> bool:
        return self._text_and_resources() == other._text_and_resources()

    def _text_and_resources(self) -> list[str]:
        """The text in parts, with each resource's data for its name. MLIR renames one that it has parsed before."""
        parts = _RESOURCE_USE.split(self.text)
        parts[1::2] = (self.program.resources.get(name, name) for name in parts[1::2])
        return parts

    @functools.cached_property
    def declared_functions(self) -> list[str]:
        return [name for name, op in self.symbols.items() if op.is_like_a_function and not op.has_body]

    @functools.cached_property
    def events(self) -> list[Operation]:
        """The operations that neither the interpreter nor the bindings know, and that can be taken for events."""
        unknown = (
            op for op in self.operations if not op.registry.has(op.name) and not self.program.is_registered(op.name)
        )
        return list(filter(can_be_an_event, unknown))

    @functools.cached_property
    def mutable_globals(self) -> dict[str, Operation]:
        return {name: op for name, op in self.symbols.items() if op.name == "memref.global" and not op.has("constant")}

    @property
    def is_sparse(self) -> bool:
        return "#sparse_tensor.encoding" in self.text

    @property
    def has_parallel_loops(self) -> bool:
        return any(Trait.PARALLEL in op.traits for op in self.operations)

    @property
    def has_arrays_of_narrow_floats(self) -> bool:
        return bool(_NARROW_FLOATS.search(self.text))

    @functools.cached_property
    def is_scalable(self) -> bool:
        return bool(_SCALABLE.search(self.text))

    def has_values_of(self, width: int) -> bool:
        values = (value for op in self.operations for value in (*op.written.operands, *op.written.results))
        return any(re.search(rf"(?:^|[x<])i{width}\b", value.type) for value in values)

    def casts_indices_to(self, width: int, names: tuple[str, ...] = _INDEX_CASTS) -> bool:
        """Whether an operation whose name ends in one of these takes or gives an integer of this width."""
        narrow = re.compile(rf"(?:vector<.*x)?i{width}>?")
        casts = (op.written for op in self.operations if op.name.endswith(names))
        return any(
            narrow.fullmatch(value.type)
            for op in casts
            for value in (*op.operands[:1], *op.results[: len(op.operands) == 1])
        )

    def attributes_of(self, position: int) -> str:
        """The text of a parameter's attributes."""
        marks = self.function.attribute("arg_attrs")
        return str(marks.items[position]) if marks else ""

    def is_read_only(self, position: int) -> bool:
        """Whether bufferization has been told not to write to this parameter."""
        return bool(_MARKED_READ_ONLY.search(self.attributes_of(position)))

    def require_interpretable(self) -> None:
        """Raise `Lacks` if any operation has no meaning, even one that no input may reach."""
        if Trait.FUNCTION not in self.function.traits:
            raise Lacks(self.function.name, f"the interpreter has no operation {self.function.name}")
        for op in self.events:
            op.semantics = EVENT
        for op in self.operations:
            if op.name in _RUN_BY_SPARSE_KERNELS:
                continue
            try:
                semantics_of(op)
            except Halt as halt:
                raise Lacks(op.name, halt.message) from None

    @functools.cached_property
    def constants(self) -> tuple[int | float, ...]:
        """The finite numbers that its constants have, and those in its affine maps and static sizes."""
        found = dict.fromkeys(number for op in self.operations for number in _numbers_in(op))
        return tuple(itertools.islice(found, _MOST_CONSTANTS))


def renumbered(op: tree.Op) -> str:
    """The operation's text with its values and blocks numbered from zero, so that it can be compared with another."""
    numbers: dict[str, int] = {}

    def new_name(found: re.Match[str]) -> str:
        return f"{found[1][0]}n{numbers.setdefault(found[1], len(numbers))}" if found[1] else found[0]

    return _VALUE_NAME.sub(new_name, tree.printed(op))


def is_private(symbol: Operation) -> bool:
    return symbol.written.get("sym_visibility") in ('"private"', '"nested"')


def called_functions(program: Program) -> set[Operation]:
    """The private functions that are reached from a function which is validated in its own right."""
    functions = list(program.functions.values())
    if not any(map(is_private, functions)):
        return set()
    reached = {function: set(Subject(program, function).symbols.values()) - {function} for function in functions}
    has_callers = set().union(*reached.values())
    # Functions that only call one another have no caller to be validated through.
    roots = [function for function in functions if not is_private(function) or function not in has_callers]
    return {callee for root in roots for callee in reached[root] if is_private(callee)}


def _names_used_by(symbol: Operation) -> Iterator[str]:
    for op in symbol.written.walk():
        for entry in (*op.properties, *op.attributes):
            if "@" in entry:
                yield from (unescaped(name.strip('"')) for name in _SYMBOL_USE.findall(entry) if name)


def _numbers_in(op: Operation) -> Iterator[int | float]:
    if not op.name.endswith(".constant"):
        for entry in op.written.properties:
            if entry.startswith(("cases", "case_values", "static")) or op.name.startswith("affine."):
                literals = re.findall(r"(?<![\w-])-?\d{1,18}\b", entry)
                yield from map(int, literals)
        return
    value = op.attribute("value")
    if not isinstance(value, Number | Elements) or len(value.literal) > _LONGEST_CONSTANT:
        return
    try:
        literals = re.findall(r"-?\d[\w.+-]*", value.literal) if '"' not in value.literal else []
        numbers = constants.numbers(literals, element_of(op.type)).real.tolist()
    except (Halt, ValueError):
        # The constant is of a type that the interpreter lacks, which is reported if it is ever run.
        return
    yield from (number for number in numbers if isinstance(number, int) or math.isfinite(number))
