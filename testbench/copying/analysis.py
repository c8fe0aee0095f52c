"""What one-shot bufferization's analysis decided, read from the attributes that it leaves for tests.

MLIR marks each conflict and each tensor that is not writable, but not which decision either of them forced. That is
worked out here, from the sets of tensors that share a buffer.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from testbench.ir.building import mapped
from testbench.ir.tree import Op, Value

OPTIONS = {"test-analysis-only": "true", "print-conflicts": "true", "dump-alias-sets": "true"}
_MARK = re.compile(r'"([CW]_\d+)\[([A-Z-]+): (?:(result|bbArg) )?(\d+)\]"')
_OTHER_ANNOTATIONS = ("__inplace_operands_attr__", "__opresult_alias_set_attr__", "__bbarg_alias_set_attr__")
# A function's position, and the names of the tensors in it that share one buffer.
_Buffer = tuple[int, frozenset[str]]


class Use(NamedTuple):
    op: Op
    position: int

    @property
    def value(self) -> Value:
        return self.op.operands[self.position]


class Definition(NamedTuple):
    """A result of an operation, or an argument of its first block."""

    op: Op
    position: int
    is_argument: bool


@dataclass(frozen=True, eq=False)
class Conflict:
    """In one buffer, the write would destroy what the definition put there before the read has seen it."""

    write: Use
    read: Use
    definition: Definition


def is_tensor(value: Value) -> bool:
    return value.type.startswith("tensor<")


class Analysis:
    def __init__(self, root: Op) -> None:
        self.operations = {op.origin: op for op in root.walk()}
        self._parents = {child.origin: op for op in root.walk() for block in op.blocks for child in block.operations}
        self._definers = {value.name: op for op in root.walk() for value in op.results}
        self._buffers = {name: buffer for op in root.walk() for name, buffer in self._buffers_defined_by(op)}
        self._conflicts: defaultdict[_Buffer | None, list[Conflict]] = defaultdict(list)
        self._not_writable: dict[_Buffer | None, dict[str, Definition]] = defaultdict(dict)
        self._read_marks()

    def _buffers_defined_by(self, op: Op) -> Iterator[tuple[str, _Buffer]]:
        of_results = json.loads(op.get("__opresult_alias_set_attr__") or "[]")
        of_blocks = [block for region in json.loads(op.get("__bbarg_alias_set_attr__") or "[]") for block in region]
        listed = [(op.results, of_results), *zip((block.arguments for block in op.blocks), of_blocks, strict=False)]
        for values, sets in listed:
            for value, names in zip(filter(is_tensor, values), sets, strict=False):
                function = next((one.origin for one in (op, *self.around(op)) if one.get("sym_name")), 0)
                yield value.name, (function, frozenset(names))

    def _read_marks(self) -> None:
        parts: defaultdict[str, dict[str, Definition]] = defaultdict(dict)
        for op in self.operations.values():
            for mark in filter(None, map(_MARK.fullmatch, op.attributes)):
                parts[mark[1]][mark[2]] = Definition(op, int(mark[4]), mark[3] == "bbArg")
        for roles in parts.values():
            if frozen := roles.get("NOT-WRITABLE"):
                blocks = frozen.op.blocks
                candidates = [block.arguments for block in blocks] if frozen.is_argument else [frozen.op.results]
                for value in (values[frozen.position] for values in candidates if frozen.position < len(values)):
                    self._not_writable[self._buffer(value)][value.name] = frozen
            else:
                conflict = Conflict(Use(*roles["CONFL-WRITE"][:2]), Use(*roles["READ"][:2]), roles["DEF"])
                self._conflicts[self._buffer(conflict.write.value)].append(conflict)

    def _buffer(self, value: Value) -> _Buffer | None:
        return self._buffers.get(value.name)

    def around(self, op: Op) -> Iterator[Op]:
        """The operations that contain this one, innermost first."""
        while parent := self._parents.get(op.origin):
            yield (op := parent)

    def depends_on(self, later: Op, earlier: Op) -> bool:
        """Whether an operation, or one that contains it, needs a result of another, directly or not."""
        containers = {one.origin for one in self.around(earlier)}
        pending, seen = [later, *(one for one in self.around(later) if one.origin not in containers)], set()
        while pending:
            op = pending.pop()
            if op is earlier:
                return True
            if op.origin not in seen and op.origin > earlier.origin:
                seen.add(op.origin)
                used = (value.name for inner in op.walk() for value in inner.operands)
                pending += [self._definers[name] for name in used if name in self._definers]
        return False

    def cause(self, use: Use) -> Conflict | Definition | None:
        """Why an operand got a new buffer: a conflict, or a tensor that is not writable, if MLIR marked either."""
        own = self._buffer(use.value)
        others = {self._buffer(value) for value in self._outlets(use.op)} - {None}
        sides = {own, *others}
        near = [one for side in sides for one in self._conflicts[side] if self._buffer(one.read.value) in sides]
        # A write that was moved out of place takes part in no conflict but the one that moved it.
        if exact := next((one for one in self._conflicts[own] if _is_same(one.write, use)), None):
            return exact
        if use.value.name in self._not_writable[own]:
            return self._not_writable[own][use.value.name]
        near = [one for one in near if not any(_is_same(one.write, moved) for moved in out_of_place(one.write.op))]
        # Any other conflict came from joining the operand's buffer with one on the far side of the operation.
        ends = {one: {self._buffer(one.write.value), self._buffer(one.read.value)} for one in near}
        across = [one for one in near if own in ends[one] and len(ends[one]) > 1]
        frozen = [one for side in (own, *others) for one in self._not_writable[side].values()]
        causes: Sequence[Conflict | Definition] = [*_in_order(across), *frozen, *_in_order(near)]
        return causes[0] if causes else None

    def _outlets(self, op: Op) -> Iterator[Value]:
        """The tensors that an operand of this operation could have shared its buffer with."""
        yield from op.results
        yield from (argument for block in op.blocks for argument in block.arguments)
        parent = self._parents[op.origin]
        if any(block.operations[-1] is op for block in parent.blocks):
            yield from parent.results
            yield from (argument for block in parent.blocks for argument in block.arguments)


def _is_same(one: Use, other: Use) -> bool:
    return one.op is other.op and one.position == other.position


def _in_order(conflicts: Sequence[Conflict]) -> list[Conflict]:
    return sorted(conflicts, key=lambda conflict: (conflict.write.op.origin, conflict.read.op.origin))


def is_analysed(op: Op) -> bool:
    return op.get("__inplace_operands_attr__") is not None


def out_of_place(op: Op) -> list[Use]:
    """The operands for which the analysis decided on a new buffer."""
    decisions = json.loads(op.get("__inplace_operands_attr__") or "[]")
    return [Use(op, position) for position, decision in enumerate(decisions) if decision == "false"]


def without_annotations(root: Op) -> Op:
    """The tree as it was before the analysis. The marks would keep CSE from merging what it otherwise does."""

    def is_kept(entry: str) -> bool:
        return not (entry.startswith(_OTHER_ANNOTATIONS) or _MARK.fullmatch(entry))

    return mapped(root, lambda op: replace(op, attributes=tuple(filter(is_kept, op.attributes))))
