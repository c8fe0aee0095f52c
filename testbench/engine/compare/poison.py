"""Making poison show in compiled code, where an operation that breaks a flag such as `nsw` gives the usual number.

Poison may be any value, so each such result has its bits inverted. If a caller then sees a difference, the result is
wrong. Poison can also do harm that no one value shows, so the operation that made it is noted too.
"""

import ctypes
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from mlir import ir

from testbench.engine.context import select
from testbench.engine.execute.interpreted import program_of
from testbench.engine.sanitize.editor import Editor, Sites, after, producer
from testbench.engine.sanitize.roots import OFFSET
from testbench.engine.sanitize.runtime import constants, helper
from testbench.interpret.dialects.arith.integer import overflow_flags
from testbench.interpret.liberties import fast_math
from testbench.interpret.program import Operation

_NUMBERS = re.compile(r"(?:vector<(\d+)x)?(i|b?f)(\d+)>?")
_SHIFTS = ("llvm.shl", "llvm.lshr", "llvm.ashr")
# Each operation with the one that undoes it, if it has kept the promise `exact` or `disjoint`.
_INVERSES = {"llvm.sdiv": "mul", "llvm.udiv": "mul", "llvm.lshr": "shl", "llvm.ashr": "shl", "llvm.or": "xor"}
# These are masks of `llvm.intr.is.fpclass`.
_RULED_OUT = {"nnan": 0b11, "ninf": 0b10_0000_0100}


class _Numbers(NamedTuple):
    """An integer or a float type, or a vector of one."""

    text: str
    lanes: str | None
    is_float: bool
    width: int

    def of_integers(self, width: int) -> str:
        return f"vector<{self.lanes}xi{width}>" if self.lanes else f"i{width}"

    def constant(self, number: int) -> str:
        type_ = self.of_integers(self.width)
        return f"llvm.mlir.constant({f'dense<{number}>' if self.lanes else number} : {type_}) : {type_}"

    def any_of(self, truths: str) -> str:
        """An operation that tells whether any of these truths holds, of which there is one for each lane."""
        if self.lanes:
            return f'"llvm.intr.vector.reduce.or"({truths}) : ({self.of_integers(1)}) -> i1'
        return f"llvm.or {truths}, {truths} : i1"


class PoisonWatch:
    def __init__(self, module: Any) -> None:
        """Put a call after each operation of the lowered module that can make poison."""
        # Compiled code writes here the number of the helper that last saw a broken flag, counting from 1.
        self._last_broken = ctypes.c_int64()
        self._names: list[str] = []
        helpers: dict[tuple[str, ...], int] = {}
        pairs = zip(program_of(module).root.walk(), select(module.operation, lambda _: True), strict=True)
        with module.context, ir.Location.unknown():
            editor = Editor(module, Sites())
            for op, operation in list(pairs):
                if not (types := _types_of(op)):
                    continue
                tests = list(_broken_flags(op, types))
                # Sound lowerings shift too far and then discard the result, so that is not noted.
                may_shift_too_far = op.name in _SHIFTS and not _is_short_shift(operation, types[0])
                if not (tests or may_shift_too_far) or _is_part_of_an_address(operation):
                    continue
                key = (op.name, *(type_.text for type_ in types), *tests)
                if key not in helpers:
                    self._names.append(op.name)
                    helpers[key] = len(self._names)
                    editor.define(self._helper(types, tests, is_shift=op.name in _SHIFTS))
                _pass_through(editor, f"poison{helpers[key]}", operation)

    def broken_operation(self) -> str | None:
        """The name of an operation that has broken one of its flags, if any has."""
        return self._names[self._last_broken.value - 1] if self._last_broken.value else None

    def _helper(self, types: list[_Numbers], tests: list[str], *, is_shift: bool) -> str:
        """The IR of a function that takes an operation's operands and result, and returns the result to use."""
        number, result = len(self._names), types[-1]
        truths, bits = result.of_integers(1), result.of_integers(result.width)
        lines = [f"%broken0 = llvm.mlir.zero : {truths}"]
        for count, test in enumerate(tests, start=1):
            lines.append(test.replace("%_", f"%test{count}_"))
            lines.append(f"%broken{count} = llvm.or %broken{count - 1}, %test{count}_broken : {truths}")
        broken = is_poison = f"%broken{len(tests)}"
        if is_shift:
            lines += [f"%width = {result.constant(result.width)}", f'%far = llvm.icmp "uge" %v1, %width : {bits}']
            lines.append(f"%is_poison = llvm.or %far, {broken} : {truths}")
            is_poison = "%is_poison"
        value = f"%v{len(types) - 1}"
        body = f"""{" ".join(lines)}
          %ones = {result.constant(-1)}
          %bits = llvm.bitcast {value} : {result.text} to {bits}
          %inverted = llvm.xor %bits, %ones : {bits}
          %other = llvm.bitcast %inverted : {bits} to {result.text}
          %chosen = llvm.select {is_poison}, %other, {value} : {truths}, {result.text}
          %is_broken = {result.any_of(broken)}
          llvm.cond_br %is_broken, ^note, ^done
        ^note:
          {constants(address=ctypes.addressof(self._last_broken), number=number)}
          %last_broken = llvm.inttoptr %address : i64 to !llvm.ptr
          llvm.store %number, %last_broken : i64, !llvm.ptr
          llvm.br ^done
        ^done:
          llvm.return %chosen : {result.text}"""
        parameters = ", ".join(f"%v{position}: {type_.text}" for position, type_ in enumerate(types))
        return helper(f"poison{number}({parameters}) -> {result.text}", body)


def _types_of(op: Operation) -> list[_Numbers] | None:
    """The types of its operands and then of its result, or None unless it takes numbers and gives one value of them."""
    found = [_NUMBERS.fullmatch(value.type) for value in (*op.written.operands, *op.written.results)]
    if not op.operands or len(op.results) != 1 or not all(found):
        return None
    return [_Numbers(one[0], one[1], one[2] != "i", int(one[3])) for one in found if one]


def _is_part_of_an_address(operation: Any) -> bool:
    """The lowering of an access claims `nuw` even for a negative stride. The memory checker judges where it leads."""
    pending, seen = [operation], set()
    while pending:
        if (user := pending.pop()).name == OFFSET or user in seen:
            continue
        if user.name not in ("llvm.add", "llvm.mul"):
            return False
        seen.add(user)
        pending += (use.owner.operation for use in user.results[0].uses)
    return True


def _is_short_shift(operation: Any, type_: _Numbers) -> bool:
    amount = producer(operation.operands[1], "llvm.mlir.constant")
    return bool(amount) and not type_.lanes and 0 <= ir.IntegerAttr(amount.attributes["value"]).value < type_.width


def _broken_flags(op: Operation, types: list[_Numbers]) -> Iterator[str]:
    """For each of its flags, IR that defines `%_broken`. The operands are `%v0` and so on, and the result follows."""
    first, result = types[0], types[-1]
    was_lost = f'%_broken = llvm.icmp "ne" %_undone, %v0 : {first.text}'
    for is_unsigned in overflow_flags(op):
        extend, wide = f"llvm.{'zext' if is_unsigned else 'sext'}", first.of_integers(2 * first.width)
        if op.name == "llvm.trunc":
            yield f"%_undone = {extend} %v1 : {result.text} to {first.text} {was_lost}"
        elif op.name == "llvm.shl":
            yield f"%_undone = llvm.{'lshr' if is_unsigned else 'ashr'} %v2, %v1 : {first.text} {was_lost}"
        else:
            widened = " ".join(f"%_wide{n} = {extend} %v{n} : {first.text} to {wide}" for n in range(3))
            exact = f"%_exact = {op.name} %_wide0, %_wide1 : {wide}"
            yield f'{widened} {exact} %_broken = llvm.icmp "ne" %_exact, %_wide2 : {wide}'
    if op.has("isExact") or op.has("isDisjoint"):
        yield f"%_undone = llvm.{_INVERSES[op.name]} %v2, %v1 : {first.text} {was_lost}"
    if op.has("nonNeg"):
        yield f'%_zero = {first.constant(0)} %_broken = llvm.icmp "slt" %v0, %_zero : {first.text}'
    if classes := sum(mask for flag, mask in _RULED_OUT.items() if flag in fast_math(op)):
        for position, type_ in enumerate(types):
            # What a `select` does not take is no matter.
            if type_.is_float and (op.name != "llvm.select" or position == len(types) - 1):
                test = f'"llvm.intr.is.fpclass"(%v{position}) <{{bit = {classes} : i32}}>'
                test += f" : ({type_.text}) -> {type_.of_integers(1)}"
                if type_.lanes == result.lanes:
                    yield f"%_broken = {test}"
                elif not result.lanes:
                    yield f"%_lanes = {test} %_broken = {type_.any_of('%_lanes')}"


def _pass_through(editor: Editor, name: str, operation: Any) -> None:
    """Make the users of an operation's result take what the helper of this name makes of it."""
    result = operation.results[0]
    with after(operation):
        chosen = editor.call(name, *operation.operands, result, result=result.type)
    result.replace_all_uses_with(chosen)
    chosen.owner.operands[len(operation.operands)] = result
