"""Looking for a program's own undefined behaviour, which would make its wrong result no pass's fault.

The interpreter is asked first. For a program that it cannot run, compiled runs with checks added have to do.
"""

import math
import re
from dataclasses import replace

from testbench.errors import Status, UsageError
from testbench.ir.building import constant, mapped, rewritten
from testbench.ir.generic import parse_generic
from testbench.ir.reader import read_type
from testbench.ir.tree import Op, Value, printed
from testbench.ir.types import TensorType, VectorType
from testbench.judging.agreement import difference
from testbench.judging.reference import verdict
from testbench.model.case import Case
from testbench.model.outcome import Outcome
from testbench.model.verdict import Judgement, Reason, Verdict
from testbench.passes.pipeline import Pipeline
from testbench.running.interpreting import AFFORDABLE_STEPS, interpreted
from testbench.running.runner import reprinted, rerun

# These bytes make neither a zero nor a NaN, which a comparison or a maximum could hide.
_FILLS = (0x41, 0xC2)
_DIVISION = re.compile(r"(?:arith|index)\.(?:ceil|floor)?(?:div|rem)[su]i?|llvm\.[su](?:div|rem)")
_SHIFT = re.compile(r"arith\.sh(?:l|rs|ru)i|index\.sh(?:l|r[su])|llvm\.(?:shl|[al]shr)")
_TO_INTEGER = re.compile(r"(?:arith|llvm)\.fpto([su])i")
# Each of these is a property by which an operation promises something, and gives poison if that is false.
_FLAG = re.compile(r"isExact|isDisjoint|nonNeg|overflowFlags = (?!0 |.*none).*|fastmath\w* = .*<.*(?:nnan|ninf|fast).*")
_HAS_DYNAMIC_SIZES = re.compile(r"(?:tensor|memref)<(?:\d+x)*\?")
_INDEXING = ("tensor.extract", "tensor.insert", "memref.load", "memref.store")
_UNDEFINED = ("ub.poison", "llvm.mlir.undef", "llvm.mlir.poison", "builtin.unrealized_conversion_cast")
# Each is an operation and its predicate.
_NOT_EQUAL, _UNSIGNED_LESS = ("arith.cmpi", 1), ("arith.cmpi", 6)
_FLOAT_GREATER, _FLOAT_AT_LEAST, _FLOAT_LESS = ("arith.cmpf", 2), ("arith.cmpf", 3), ("arith.cmpf", 4)


def source_on_the_interpreter(case: Case) -> Outcome:
    """The interpreter's word on a source: `ok` if it is defined, `undefined` if not, and anything else if unknown."""
    return interpreted(case.unchecked(), is_strict=True, most_steps=AFFORDABLE_STEPS)


def undefined_behaviour(job: Case, baseline: Outcome, truth: Outcome) -> Judgement | None:
    """Why a program is undefined on its input, or why that cannot be ruled out. It is None if it is defined.

    `job` has gone wrong. `baseline` is its Outcome under the reference, and `truth` in a strict run of the interpreter.
    """
    if truth.status in (Status.OK, Status.UNDEFINED):
        return None if truth.status is Status.OK else Judgement(Reason.UNDEFINED_SOURCE, truth.message)
    case = baseline._case
    # The program is first run as it is written, so that a finding names the user's own line.
    if (doubt := _checked_run(case, _FILLS[0], baseline)) and doubt.verdict is Verdict.UNDEFINED:
        return doubt
    generic = reprinted(case, generic=True)
    try:
        tree, resources = parse_generic(generic or "?")
        return undefined_by_compiled_runs(tree, resources, baseline) or _dependence_on_flags(job, tree, resources)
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
    return _sizes_that_disagree(baseline._case) if _HAS_DYNAMIC_SIZES.search(text) else None


def _sizes_that_disagree(case: Case) -> Judgement | None:
    """Run the reference with MLIR's own assertions on the sizes of operands, slices and casts."""
    asserting = Pipeline("convert-elementwise-to-linalg", "generate-runtime-verification") + case.pipeline
    try:
        checked = rerun(replace(case.unchecked(), pipeline=asserting))
    except UsageError as mistake:
        return Judgement(Reason.CANNOT_RUN, f"the checks on its sizes cannot be run: {mistake}")
    if checked.status is Status.OK:
        return None
    reason = Reason.UNDEFINED_SOURCE if checked.phase == "run" and checked.status is Status.CRASH else Reason.CANNOT_RUN
    return Judgement(reason, f"with checks on its sizes, it ends as {checked._headline()}:\n{checked.message}")


def _dependence_on_flags(job: Case, tree: Op, resources: str) -> Judgement | None:
    """A pass may rely on a flag such as `nsw`. If the job is right without them, the program may have broken one."""

    def without_flags(op: Op) -> Op:
        return replace(op, properties=tuple(one for one in op.properties if not _FLAG.fullmatch(one)))

    plain = printed(mapped(tree, without_flags))
    if plain == printed(tree) or verdict(job.with_text(plain + resources)).status is not Status.OK:
        return None
    return Judgement(Reason.INCONCLUSIVE, "the job is right without the source's flags such as nsw, which may be false")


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
    """The program with a run-time assertion on each index, divisor, shift amount and float that becomes an integer."""
    constants = {op.results[0]: str(op.get("value")) for op in tree.walk() if op.name == "arith.constant"}

    def change(op: Op) -> list[Op] | None:
        if op.name in _INDEXING:
            return [*_index_checks(op), op]
        if _DIVISION.fullmatch(op.name) or _SHIFT.fullmatch(op.name):
            return [*_operand_check(op, constants.get(op.operands[1], "")), op]
        if conversion := _TO_INTEGER.fullmatch(op.name):
            return [*_range_check(op, is_signed=conversion[1] == "s"), op]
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
    width = _width_of(operand)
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


def _width_of(integer: Value) -> int:
    return int(bits[1]) if (bits := re.search(r"i(\d+)>?$", integer.type)) else 64


def _range_check(op: Op, *, is_signed: bool) -> list[Op]:
    """The operations that assert that the result of a conversion can hold its float."""
    end = 1 << _width_of(op.results[0]) - is_signed
    checks: list[Op] = []
    for comparison, number in ((_FLOAT_AT_LEAST, -end) if is_signed else (_FLOAT_GREATER, -1)), (_FLOAT_LESS, end):
        bound = Value(f"%check{id(op)}_{len(checks)}", op.operands[0].type)
        checks += filter(None, [constant(bound, number)])
        checks += _assertion(comparison, op.operands[0], bound, f"{op.name} is given a float that is out of range")
    return checks


def _assertion(comparison: tuple[str, int], left: Value, right: Value, message: str) -> list[Op]:
    """The operations that abort with `message` unless the comparison holds of `left` and `right`, in every lane."""
    (name, predicate), type_ = comparison, read_type(left.type)
    truths = holds = Value(f"{right.name}_holds", "i1")
    reduction: list[Op] = []
    if isinstance(type_, VectorType):
        truths = Value(f"{right.name}_lanes", left.type.removesuffix(f"{type_.element}>") + "i1>")
        row = Value(f"{right.name}_row", f"vector<{math.prod(type_.shape)}xi1>")
        reduction.append(Op("vector.shape_cast", (row,), (truths,)))
        reduction.append(Op("vector.reduction", (holds,), (row,), ("kind = #vector.kind<and>",)))
    compare = Op(name, (truths,), (left, right), (f"predicate = {predicate} : i64",))
    return [compare, *reduction, Op("cf.assert", operands=(holds,), properties=(f'msg = "{message}"',))]
