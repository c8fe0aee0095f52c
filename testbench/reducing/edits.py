"""Edits of the tree that keep every use of a value defined."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from testbench.ir.brackets import split_list
from testbench.ir.building import constant, replaced, rewritten
from testbench.ir.tree import CALL, FUNCTION, Block, Op, Value, function_type, split_function_type


def swapped(root: Op, old: Op, *new: Op) -> Op:
    """The tree with the operations `new` in place of `old`."""
    return replaced(root, {id(old): new})


def substituted(root: Op, values: Mapping[Value, Value]) -> Op:
    """The tree with each use of a key of `values` replaced by its value, following chains of replacements."""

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


def free_values(operations: Sequence[Op]) -> list[Value]:
    """The values that these operations use and do not define, in the order of their first use."""
    inside = [inner for op in operations for inner in op.walk()]
    defined = {value for op in inside for value in op.results}
    defined |= {value for op in inside for block in op.blocks for value in block.arguments}
    return list(dict.fromkeys(value for op in inside for value in op.operands if value not in defined))


def callers(root: Op, function: Op) -> list[Op]:
    symbol = str(function.get("sym_name"))
    names = (f"@{symbol}", f"@{symbol[1:-1]}")
    return [op for op in root.walk() if op.name == CALL and op.get("callee") in names]


def with_entry(function: Op, arguments: Sequence[Value], before: Sequence[Op] = ()) -> Op:
    """The function with `arguments` as its parameters, and with the operations `before` added at its start."""
    entry, *others = function.regions[0]
    function = replace(
        function, regions=((Block(entry.label, tuple(arguments), (*before, *entry.operations)), *others),)
    )
    if listed := function.get("arg_attrs"):
        attributes = dict(zip(entry.arguments, split_list(listed[1:-1]), strict=False))
        function = function.with_property("arg_attrs", f"[{', '.join(attributes.get(a, '{}') for a in arguments)}]")
    outputs = split_function_type(str(function.get("function_type")))[1]
    return function.with_property("function_type", function_type([value.type for value in arguments], outputs))


@dataclass(frozen=True)
class Mender:
    """Defines again the values whose operations are gone."""

    # Whether a function may get new parameters, which it may not if it is to be run.
    adds_parameters: bool

    def deleted(self, root: Op, doomed: Collection[Op], *, reuse: bool) -> Op:
        """The tree without the `doomed` operations, and with their results defined in another way.

        With `reuse`, a result is replaced by an operand of the same type where there is one.
        """
        root = replaced(root, {id(op): () for op in doomed})
        if reuse:
            pairs = ((result, operand) for op in doomed for result in op.results for operand in reversed(op.operands))
            root = substituted(root, {result: operand for result, operand in pairs if result.type == operand.type})
        return self.mended(root)

    def mended(self, root: Op) -> Op:
        """The tree with each undefined value made a new parameter of its function, or else given a placeholder."""

        def change(op: Op) -> list[Op] | None:
            if op.name != FUNCTION or not (missing := free_values([op])):
                return None
            arguments = op.regions[0][0].arguments
            if self.adds_parameters and not callers(root, op):
                return [with_entry(op, (*arguments, *missing))]
            return [with_entry(op, arguments, list(map(_placeholder, missing)))]

        return rewritten(root, change)


def _placeholder(value: Value) -> Op:
    return constant(value) or Op("builtin.unrealized_conversion_cast", (value,))


def without_orphans(root: Op, before: Op) -> Op:
    """The tree without the operations whose results were used in `before` and are not used any more."""
    once_used = used(before)
    while True:
        needed = used(root)
        orphans = {id(op): () for op in root.walk() if needed.isdisjoint(op.results) and once_used & set(op.results)}
        if not orphans:
            return root
        root = replaced(root, orphans)
