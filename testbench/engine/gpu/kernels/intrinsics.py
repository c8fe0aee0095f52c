"""Replacing a kernel's operations of the device with calls of our helpers."""

import re
from collections.abc import Callable
from typing import Any

from mlir import ir

from testbench.engine.gpu.kernels.protocol import BlockWords, Request, Thread
from testbench.engine.gpu.kernels.text import ASSERT_FAIL, KERNEL_PREFIX, PRINTF
from testbench.engine.gpu.kernels.warps import REDUCTIONS, SHUFFLES, VOTES
from testbench.engine.sanitize.editor import Editor, after, callee_of, producer
from testbench.errors import unsupported

_REGISTER_PREFIX = "nvvm.read.ptx.sreg."
_BY_AXIS = {"tid": ("thread", Thread.X), "ntid": ("block", BlockWords.SIZE)}
_BY_AXIS |= {"ctaid": ("block", BlockWords.PLACE), "nctaid": ("block", BlockWords.GRID)}
# For each register, the record that has it and its word there.
_REGISTERS = {
    **{f"{name}.{axis}": (record, x + n) for name, (record, x) in _BY_AXIS.items() for n, axis in enumerate("xyz")},
    "laneid": ("thread", Thread.LANE),
    "warpid": ("thread", Thread.WARP),
    "warpsize": ("block", BlockWords.WARP_SIZE),
}
# For each operation of a warp: its request, the names of its modes, and the positions of its mask and other operands.
_OF_A_WARP: dict[str, tuple[Request, list[str], tuple[int, ...]]] = {
    "nvvm.bar.warp.sync": (Request.SYNC_WARP, [], (0,)),
    "nvvm.shfl.sync": (Request.SHUFFLE, list(SHUFFLES), (0, 1, 2, 3)),
    "nvvm.redux.sync": (Request.REDUCE, list(REDUCTIONS), (1, 0)),
    "nvvm.vote.sync": (Request.VOTE, list(VOTES), (0, 1)),
    "nvvm.vote.ballot.sync": (Request.VOTE, [], (0, 1)),
}
_BARRIERS = ("nvvm.barrier0", "nvvm.barrier")
FENCES = ("nvvm.memory.barrier", "llvm.fence")


def is_emulated(name: str) -> bool:
    return name.removeprefix(_REGISTER_PREFIX) in _REGISTERS or name in (*_OF_A_WARP, *_BARRIERS, *FENCES)


class Intrinsics:
    def __init__(self, editor: Editor, is_dynamic_shared: Callable[[str], bool]) -> None:
        """`is_dynamic_shared` says whether a global's name stands for the shared memory that a launch asks for."""
        self._editor = editor
        self._is_dynamic_shared = is_dynamic_shared

    def replace(self, op: Any) -> None:
        """Replace the operation if it is one of the device's, and leave any other as it is."""
        if op.name in ("llvm.atomicrmw", "llvm.cmpxchg", "llvm.load") and _may_poll(op):
            with ir.InsertionPoint(op):
                self._editor.call("poll")
        elif op.name in FENCES:
            # Threads take turns on one processor, so memory is always in order.
            op.erase()
        elif replacement := self._replacement_for(op):
            with ir.InsertionPoint(op):
                word = replacement(op)
                for result in op.results:
                    result.replace_all_uses_with(self._from_word(word, result.type))
            op.erase()

    def announce_atomic(self, op: Any) -> None:
        with ir.InsertionPoint(op):
            self._request(Request.ATOMIC, op)

    def _replacement_for(self, op: Any) -> Callable[[Any], Any] | None:
        """What builds the word that stands for the operation's result."""
        if op.name == "llvm.call":
            return {KERNEL_PREFIX + PRINTF: self._print, KERNEL_PREFIX + ASSERT_FAIL: self._fail}.get(callee_of(op))
        if op.name == "llvm.mlir.addressof" and self._is_dynamic_shared(global_of(op)):
            return lambda _: self._read("block", BlockWords.DYNAMIC_SHARED)
        if op.name.startswith(_REGISTER_PREFIX):
            return lambda _: self._read(*_REGISTERS[op.name.removeprefix(_REGISTER_PREFIX)])
        if op.name in ("llvm.intr.trap", "llvm.intr.debugtrap"):
            return lambda _: self._request(Request.TRAP, op)
        return self._barrier if op.name in _BARRIERS else self._of_a_warp if op.name in _OF_A_WARP else None

    def _read(self, record: str, word: int) -> Any:
        return self._editor.call(f"of_{record}", self._editor.number(word), result=self._editor.word)

    def _request(self, request: Request, op: Any, *operands: Any, mode: int = 0) -> Any:
        editor = self._editor
        words = [*map(self._as_word, operands), *(editor.number(0) for _ in range(4 - len(operands)))]
        return editor.call(
            "request", editor.number(request), editor.site(op), editor.number(mode), *words, result=editor.word
        )

    def _barrier(self, op: Any) -> Any:
        if len(op.operands) or len(op.results):
            raise unsupported(f"the emulator cannot run {op.name} with a number, a count of threads or a reduction")
        return self._request(Request.BARRIER, op)

    def _of_a_warp(self, op: Any) -> Any:
        request, modes, positions = _OF_A_WARP[op.name]
        mode = re.findall(r"\w+", str(op.attributes["kind"]))[-1] if modes else None
        if modes and mode not in modes:
            raise unsupported(f"the emulator cannot run {op.name} {mode}")
        return self._request(request, op, *(op.operands[n] for n in positions), mode=modes.index(mode) if mode else 0)

    def _fail(self, call: Any) -> Any:
        return self._request(Request.FAIL, call, *list(call.operands)[:4])

    def _print(self, call: Any) -> Any:
        editor, (format_, arguments) = self._editor, call.operands
        buffer = producer(arguments, "llvm.alloca")
        if buffer is None:
            return self._request(Request.PRINT, call, format_, arguments, arguments)
        with after(buffer):
            # The lowering stores an i8 where %d reads four bytes, and counts on the others being zero.
            end = editor.past(arguments, buffer.operands[0], buffer.attributes["elem_type"])
            size = editor.create("llvm.sub", editor.word, self._as_word(end), self._as_word(arguments))
            zero = editor.create("llvm.trunc", ir.IntegerType.get_signless(8), editor.number(0))
            editor.create("llvm.intr.memset", None, arguments, zero, size, isVolatile=ir.BoolAttr.get(False))
        return self._request(Request.PRINT, call, format_, arguments, end)

    def _as_word(self, value: Any) -> Any:
        editor = self._editor
        if value.type == editor.pointer:
            return editor.create("llvm.ptrtoint", editor.word, value)
        if str(value.type) == "f32":
            value = editor.create("llvm.bitcast", ir.IntegerType.get_signless(32), value)
        return editor.widened(value)

    def _from_word(self, word: Any, type_: Any) -> Any:
        editor, text = self._editor, str(type_)
        if type_ == editor.pointer:
            return editor.create("llvm.inttoptr", type_, word)
        if pair := re.fullmatch(r"!llvm\.struct<\((\w+), i1\)>", text):
            # A shuffle's answer has the value in its low half, and above that whether the source lane was valid.
            built = editor.create("llvm.mlir.undef", type_)
            parts = (word, pair[1]), (editor.create("llvm.lshr", editor.word, word, editor.number(32)), "i1")
            for position, (bits, part) in enumerate(parts):
                value, place = self._from_word(bits, ir.Type.parse(part)), ir.DenseI64ArrayAttr.get([position])
                built = editor.create("llvm.insertvalue", type_, built, value, position=place)
            return built
        if text == "f32":
            return editor.create("llvm.bitcast", type_, self._from_word(word, ir.IntegerType.get_signless(32)))
        return editor.create("llvm.trunc", type_, word)


def global_of(address: Any) -> str:
    return str(ir.FlatSymbolRefAttr(address.attributes["global_name"]).value)


def ordering_of(op: Any) -> int:
    """The operation's atomic ordering, in the LLVM dialect's numbering. It is 0 if it is not atomic."""
    name = "success_ordering" if op.name == "llvm.cmpxchg" else "ordering"
    return int(ir.IntegerAttr(op.attributes[name]).value) if name in op.attributes else 0


def _may_poll(op: Any) -> bool:
    is_used = any(True for _ in op.result.uses)
    return is_used and bool(ordering_of(op) or "volatile_" in op.attributes)
