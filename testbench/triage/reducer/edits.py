"""Edits of the tree that keep every use of a value defined."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from testbench.triage.brackets import split_list
from testbench.triage.reducer.parse import split_function_type
from testbench.triage.reducer.tree import Block, Op, Value, function_type

FUNCTION, CALL, RETURN = "func.func", "func.call", "func.return"
_NUMERIC = re.compile(r"(?:(?:tensor|vector)<(?:\d+x)*(?=\w+>$))?(i\d+|index|b?f\d+)>?")


def rewritten(root: Op, change: Callable[[Op], Iterable[Op] | None]) -> Op:
    """Where `change` gives operations, they take that one's place. Where it gives None, we look inside."""

    def block(old: Block) -> Block:
        operations: list[Op] = []
        for op in old.operations:
            new = change(op)
            operations += [rewritten(op, change)] if new is None else new
        return Block(old.label, old.arguments, tuple(operations))

    return replace(root, regions=tuple(tuple(map(block, region)) for region in root.regions)) if root.regions else root


def swapped(root: Op, old: Op, *new: Op) -> Op:
    return rewritten(root, lambda op: new if op is old else None)


def substituted(root: Op, values: Mapping[Value, Value]) -> Op:
    def final(value: Value) -> Value:
        # Bounded, because a graph region can hold a cycle.
        for _ in range(len(values) + 1):
            if value not in values:
                break
            value = values[value]
        return value

    def change(op: Op) -> list[Op] | None:
        if values.keys().isdisjoint(op.operands):
            return None
        return [rewritten(replace(op, operands=tuple(map(final, op.operands))), change)]

    return rewritten(root, change)


def used(root: Op) -> set[Value]:
    return {operand for op in root.walk() for operand in op.operands}


def undefined(root: Op) -> list[Value]:
    defined = {value for op in root.walk() for value in op.results}
    defined |= {value for op in root.walk() for block in op.blocks for value in block.arguments}
    return list({operand: None for op in root.walk() for operand in op.operands if operand not in defined})


def callers(root: Op, function: Op) -> list[Op]:
    symbol = str(function.get("sym_name"))
    names = (f"@{symbol}", f"@{symbol[1:-1]}")
    return [op for op in root.walk() if op.name == CALL and op.get("callee") in names]


def with_entry(function: Op, arguments: Sequence[Value], before: Sequence[Op] = ()) -> Op:
    """A function with these parameters, and these operations at its start."""
    entry, *others = function.regions[0]
    function = replace(
        function, regions=((Block(entry.label, tuple(arguments), (*before, *entry.operations)), *others),)
    )
    if listed := function.get("arg_attrs"):
        attributes = dict(zip(entry.arguments, split_list(listed[1:-1]), strict=False))
        function = function.with_property("arg_attrs", f"[{', '.join(attributes.get(a, '{}') for a in arguments)}]")
    outputs = split_function_type(str(function.get("function_type")))[1]
    return function.with_property("function_type", function_type([value.type for value in arguments], outputs))


def constant(value: Value, number: int = 0) -> Op | None:
    if not (numeric := _NUMERIC.fullmatch(value.type)):
        return None
    literal = f"{number}.0" if "f" in numeric[1] else str(number % 2 if numeric[1] == "i1" else number)
    literal = f"dense<{literal}>" if "<" in value.type else literal
    return Op("arith.constant", (value,), properties=(f"value = {literal} : {value.type}",))


@dataclass(frozen=True)
class Mender:
    """Defines again the values whose operations are gone."""

    # Whether a function may get new parameters, which it may not if it is to be run.
    adds_parameters: bool

    def deleted(self, root: Op, doomed: Collection[Op], *, reuse: bool) -> Op:
        """With `reuse`, a result gives way to an operand of its type where there is one."""
        identities = set(map(id, doomed))
        root = rewritten(root, lambda op: () if id(op) in identities else None)
        if reuse:
            pairs = ((result, operand) for op in doomed for result in op.results for operand in reversed(op.operands))
            root = substituted(root, {result: operand for result, operand in pairs if result.type == operand.type})
        return self.mended(root)

    def mended(self, root: Op) -> Op:
        def change(op: Op) -> list[Op] | None:
            if op.name != FUNCTION or not (missing := undefined(op)):
                return None
            arguments = op.regions[0][0].arguments
            if self.adds_parameters and not callers(root, op):
                return [with_entry(op, (*arguments, *missing))]
            return [with_entry(op, arguments, list(map(_placeholder, missing)))]

        return rewritten(root, change)


def _placeholder(value: Value) -> Op:
    return constant(value) or Op("builtin.unrealized_conversion_cast", (value,))


def without_orphans(root: Op, before: Op) -> Op:
    """Without the operations whose results were used in `before`, and are not any more."""
    once_used = used(before)
    while True:
        needed = used(root)
        orphans = {id(op) for op in root.walk() if needed.isdisjoint(op.results) and once_used & set(op.results)}
        if not orphans:
            return root
        root = rewritten(root, lambda op, orphans=orphans: () if id(op) in orphans else None)  # type: ignore[misc]
