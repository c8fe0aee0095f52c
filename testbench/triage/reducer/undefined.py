"""Keeping undefined behaviour out of a reduced program, whose wrong result would then be its own fault."""

import re
from dataclasses import replace

from testbench.case import Probes
from testbench.errors import UsageError
from testbench.judge import difference
from testbench.outcome import Outcome
from testbench.runner import rerun
from testbench.status import Status
from testbench.triage.reducer.edits import constant, rewritten
from testbench.triage.reducer.tree import Op, Value, printed

# Neither a zero nor a NaN, which a comparison or a maximum could hide.
_FILLS = (0x41, 0xC2)
_DIVISION = re.compile(r"(?:arith|index)\.(?:ceil|floor)?(?:div|rem)[su]i?|llvm\.[su](?:div|rem)")
_SHIFT = re.compile(r"arith\.sh(?:l|rs|ru)i|index\.sh(?:l|r[su])|llvm\.(?:shl|[al]shr)")
_INDEXING = ("tensor.extract", "tensor.insert", "memref.load", "memref.store")
_UNDEFINED = ("ub.poison", "llvm.mlir.undef", "llvm.mlir.poison", "builtin.unrealized_conversion_cast")
_NOT_EQUAL, _UNSIGNED_LESS = 1, 6


def undefined_behaviour(tree: Op, resources: str, baseline: Outcome) -> str | None:
    """Why the program may have some. `baseline` is its Outcome under the reference pipeline."""
    assert baseline._case
    if made_up := [op.name for op in tree.walk() if op.name in _UNDEFINED and not op.operands and not op.origin]:
        return f"it uses {made_up[0]}"
    for fill in _FILLS:
        text = printed(with_assertions(_with_fill(tree, fill))) + resources
        try:
            checked = rerun(baseline._case.with_text(text, sanitize=True, probes=Probes(fill=fill)))
        except UsageError as mistake:
            return f"the checks for it cannot be run: {mistake}"
        if checked.status is not Status.OK:
            return f"with checks added, the reference pipeline ends as {checked._headline()}:\n{checked.message}"
        if difference(checked, baseline):
            return "its output depends on memory or a tensor that it never set"
    return None


def _with_fill(tree: Op, fill: int) -> Op:
    def change(op: Op) -> list[Op] | None:
        if op.name == "memref.alloca":
            return [replace(op, name="memref.alloc")]
        return _filled(op, fill) if op.name in ("tensor.empty", "bufferization.alloc_tensor") else None

    return rewritten(tree, change)


def with_assertions(tree: Op) -> Op:
    """On each index, divisor and shift."""
    constants = {op.results[0]: str(op.get("value")) for op in tree.walk() if op.name == "arith.constant"}

    def change(op: Op) -> list[Op] | None:
        if op.name in _INDEXING:
            return [*_index_checks(op), op]
        if _DIVISION.fullmatch(op.name) or _SHIFT.fullmatch(op.name):
            return [*_operand_check(op, constants.get(op.operands[1], "")), op]
        return None

    return rewritten(tree, change)


def _filled(op: Op, fill: int) -> list[Op] | None:
    """An empty tensor's contents are unspecified, unless it is sparse or a copy."""
    element = re.fullmatch(r"tensor<(?:(?:\d+|\?)x)*(\w+)>", op.results[0].type)
    if not element or any(operand.type != "index" for operand in op.operands):
        return None
    scalar = Value(f"{op.results[0].name}_fill", element[1])
    filler = constant(scalar, fill % 100)
    return [filler, Op("tensor.splat", op.results, (scalar, *op.operands))] if filler else None


def _index_checks(op: Op) -> list[Op]:
    """The memory checker sees only the whole buffer, and so misses an index that runs into the next row."""
    shaped, *indices = op.operands[op.name.endswith(("insert", "store")) :]
    checks: list[Op] = []
    for axis, index in enumerate(indices):
        number, size = (Value(f"%check{id(op)}_{part}{axis}", "index") for part in ("axis", "size"))
        checks += [
            *filter(None, [constant(number, axis)]),
            Op(f"{op.name.partition('.')[0]}.dim", (size,), (shaped, number)),
        ]
        checks += _assertion(_UNSIGNED_LESS, index, size)
    return checks


def _operand_check(op: Op, known: str) -> list[Op]:
    operand, divides = op.operands[1], bool(_DIVISION.fullmatch(op.name))
    width = int(bits[1]) if (bits := re.search(r"i(\d+)>?$", operand.type)) else 64
    number = re.match(r"(?:dense<)?(\d+)>? :", known)
    # No check where none is needed: the sparsifier takes no assertion inside a kernel.
    if number and (int(number[1]) > 0 if divides else int(number[1]) < width):
        return []
    bound = Value(f"%check{id(op)}", operand.type)
    limit = [*filter(None, [constant(bound, 0 if divides else width)])]
    return limit + _assertion(_NOT_EQUAL if divides else _UNSIGNED_LESS, operand, bound)


def _assertion(predicate: int, left: Value, right: Value) -> list[Op]:
    holds = Value(f"{right.name}_holds", "i1")
    comparison = Op("arith.cmpi", (holds,), (left, right), (f"predicate = {predicate} : i64",))
    return [comparison, Op("cf.assert", operands=(holds,), properties=('msg = "undefined behaviour"',))]
