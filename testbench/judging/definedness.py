"""Looking for a program's own undefined behaviour, which would make its wrong result no pass's fault.

The interpreter is asked first. For a program that it cannot run, compiled runs with checks added have to do.
"""

import re
from dataclasses import replace

from testbench.errors import Status, UsageError
from testbench.ir.building import constant, rewritten
from testbench.ir.generic import parse_generic
from testbench.ir.reader import read_type
from testbench.ir.tree import Op, Value, printed
from testbench.ir.types import TensorType
from testbench.judging.agreement import difference
from testbench.model.case import Case
from testbench.model.outcome import Outcome
from testbench.model.verdict import Judgement, Reason, Verdict
from testbench.running.interpreting import AFFORDABLE_STEPS, interpreted
from testbench.running.runner import reprinted, rerun

# These bytes make neither a zero nor a NaN, which a comparison or a maximum could hide.
_FILLS = (0x41, 0xC2)
_DIVISION = re.compile(r"(?:arith|index)\.(?:ceil|floor)?(?:div|rem)[su]i?|llvm\.[su](?:div|rem)")
_SHIFT = re.compile(r"arith\.sh(?:l|rs|ru)i|index\.sh(?:l|r[su])|llvm\.(?:shl|[al]shr)")
_INDEXING = ("tensor.extract", "tensor.insert", "memref.load", "memref.store")
_UNDEFINED = ("ub.poison", "llvm.mlir.undef", "llvm.mlir.poison", "builtin.unrealized_conversion_cast")
# These are predicates of `arith.cmpi`.
_NOT_EQUAL, _UNSIGNED_LESS = 1, 6


def source_on_the_interpreter(case: Case) -> Outcome:
    """The interpreter's word on a source: `ok` if it is defined, `undefined` if not, and anything else if unknown."""
    return interpreted(case.unchecked(), is_strict=True, most_steps=AFFORDABLE_STEPS)


def undefined_behaviour(baseline: Outcome, truth: Outcome) -> Judgement | None:
    """Why a program is undefined on its input, or why that cannot be ruled out. It is None if it is defined.

    `baseline` is its Outcome under the reference, and `truth` is its Outcome in a strict run of the interpreter.
    """
    if truth.status in (Status.OK, Status.UNDEFINED):
        return None if truth.status is Status.OK else Judgement(Reason.UNDEFINED_SOURCE, truth.message)
    case = baseline._case
    # The program is first run as it is written, so that a finding names the user's own line.
    if (doubt := _checked_run(case, _FILLS[0], baseline)) and doubt.verdict is Verdict.UNDEFINED:
        return doubt
    generic = reprinted(case, generic=True)
    try:
        return undefined_by_compiled_runs(*parse_generic(generic or "?"), baseline)
    except (ValueError, RecursionError):
        return Judgement(Reason.CANNOT_RUN, "the checks for it cannot be added to this IR")


def undefined_by_compiled_runs(tree: Op, resources: str, baseline: Outcome) -> Judgement | None:
    """Why the program in `tree` may have undefined behaviour, or None if the checks find none."""
    if placeholders := [op.name for op in tree.walk() if op.name in _UNDEFINED and not op.operands and not op.origin]:
        return Judgement(Reason.UNDEFINED_SOURCE, f"it uses {placeholders[0]}")
    for fill in _FILLS:
        text = printed(with_assertions(_with_unspecified_values_filled(tree, fill))) + resources
        if doubt := _checked_run(baseline._case.with_text(text), fill, baseline):
            return doubt
    return None


def _checked_run(case: Case, fill: int, baseline: Outcome) -> Judgement | None:
    """Run `case` with `fill` in fresh memory. Return None unless it fails or differs from the baseline."""
    try:
        checked = rerun(replace(case.unchecked(), sanitize=True).with_memory(fill=fill, ignores_leaks=True))
    except UsageError as mistake:
        return Judgement(Reason.CANNOT_RUN, f"the checks for it cannot be run: {mistake}")
    if checked.status is not Status.OK:
        reason = f"with checks added, the reference pipeline ends as {checked._headline()}:\n{checked.message}"
        is_caught = checked.phase == "run" and checked.status in (Status.MEMORY_ERROR, Status.CRASH)
        return Judgement(Reason.UNDEFINED_SOURCE if is_caught else Reason.CANNOT_RUN, reason)
    if difference(checked, baseline):
        return Judgement(Reason.UNDEFINED_SOURCE, "its output depends on memory or a tensor that it never set")
    return None


def _with_unspecified_values_filled(tree: Op, fill: int) -> Op:
    """The program with poison and empty tensors replaced by constants that are made from `fill`.

    Fresh buffers get their fill when the program runs.
    """

    def change(op: Op) -> list[Op] | None:
        if op.name == "ub.poison" and (number := constant(op.results[0], fill % 100)):
            return [number]
        return _splat_for_empty_tensor(op, fill) if op.name in ("tensor.empty", "bufferization.alloc_tensor") else None

    return rewritten(tree, change)


def with_assertions(tree: Op) -> Op:
    """The program with a run-time assertion on each index, divisor and shift amount."""
    constants = {op.results[0]: str(op.get("value")) for op in tree.walk() if op.name == "arith.constant"}

    def change(op: Op) -> list[Op] | None:
        if op.name in _INDEXING:
            return [*_index_checks(op), op]
        if _DIVISION.fullmatch(op.name) or _SHIFT.fullmatch(op.name):
            return [*_operand_check(op, constants.get(op.operands[1], "")), op]
        return None

    return rewritten(tree, change)


def _splat_for_empty_tensor(op: Op, fill: int) -> list[Op] | None:
    """The operations that make a tensor full of one number in place of the empty one that `op` makes.

    Return None for a sparse tensor or a copy, whose contents are specified.
    """
    type_ = read_type(op.results[0].type)
    if not isinstance(type_, TensorType) or type_.encoding or any(operand.type != "index" for operand in op.operands):
        return None
    scalar = Value(f"{op.results[0].name}_fill", str(type_.element))
    filler = constant(scalar, fill % 100)
    return [filler, Op("tensor.splat", op.results, (scalar, *op.operands))] if filler else None


def _index_checks(op: Op) -> list[Op]:
    """The operations that assert that each index of `op` is within its dimension.

    The memory checker sees only the whole buffer, and so misses an index that runs into the next row.
    """
    # A write has the value to be written as its first operand.
    is_write = op.name.endswith(("insert", "store"))
    shaped, *indices = op.operands[1:] if is_write else op.operands
    checks: list[Op] = []
    for axis, index in enumerate(indices):
        number, size = (Value(f"%check{id(op)}_{part}{axis}", "index") for part in ("axis", "size"))
        if axis_constant := constant(number, axis):
            checks.append(axis_constant)
        checks.append(Op(f"{op.name.partition('.')[0]}.dim", (size,), (shaped, number)))
        checks += _assertion(_UNSIGNED_LESS, index, size, f"an index of {op.name} is out of bounds")
    return checks


def _operand_check(op: Op, constant_text: str) -> list[Op]:
    """The operations that assert that a divisor is not zero, or that a shift is less than the type's width.

    `constant_text` is the value of that operand if it is a constant, and empty if it is not.
    """
    operand, divides = op.operands[1], bool(_DIVISION.fullmatch(op.name))
    width = int(bits[1]) if (bits := re.search(r"i(\d+)>?$", operand.type)) else 64
    number = re.match(r"(?:dense<)?(\d+)>? :", constant_text)
    # A safe constant gets no check, because the sparsifier takes no assertion inside a kernel.
    if number and (int(number[1]) > 0 if divides else int(number[1]) < width):
        return []
    bound = Value(f"%check{id(op)}", operand.type)
    bound_constant = constant(bound, 0 if divides else width)
    limit = [bound_constant] if bound_constant else []
    if divides:
        return limit + _assertion(_NOT_EQUAL, operand, bound, f"{op.name} divides by zero")
    return limit + _assertion(_UNSIGNED_LESS, operand, bound, f"{op.name} shifts by its whole width or more")


def _assertion(predicate: int, left: Value, right: Value, message: str) -> list[Op]:
    """The operations that abort with `message` unless `left` and `right` satisfy the predicate."""
    holds = Value(f"{right.name}_holds", "i1")
    comparison = Op("arith.cmpi", (holds,), (left, right), (f"predicate = {predicate} : i64",))
    return [comparison, Op("cf.assert", operands=(holds,), properties=(f'msg = "{message}"',))]
