"""Recording the floats that compiled code prints with all their digits, since their text has only six."""

import ctypes
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from mlir import ir

from testbench.engine.context import select
from testbench.engine.execute.descriptors import read, words_at
from testbench.engine.sanitize.editor import Editor, Sites, after, callee_of, stored_size
from testbench.engine.sanitize.runtime import constants, helper
from testbench.interpret.data import Data
from testbench.values.types import Array

_PRINTER = re.compile(r"print(Memref)?(B?F16|[FC]32|[FC]64)")
# A bf16 is read as its bits.
_DTYPES = {"F16": "f2", "BF16": "u2", "F32": "f4", "F64": "f8", "C32": "c8", "C64": "c16"}
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_uint64, ctypes.c_uint64)


class PrintedFloats:
    def __init__(self, module: Any) -> None:
        """Put a call of Python after each call of the lowered module that prints floats."""
        self._dtypes: list[np.dtype[Any]] = []
        self._printed: list[Array] = []
        self._callback = _Callback(self._record)
        with module.context, ir.Location.unknown():
            editor = Editor(module, Sites())
            for call in select(module.operation, lambda name: name == "llvm.call"):
                if printer := _PRINTER.fullmatch(callee_of(call)):
                    with after(call):
                        self._watch(editor, list(call.operands), np.dtype(_DTYPES[printer[2]]), bool(printer[1]))
            if self._dtypes:
                editor.define(self._helper())

    def _watch(self, editor: Editor, operands: list[Any], dtype: np.dtype[Any], takes_a_memref: bool) -> None:
        """The callback is given a memref's rank and the address of its descriptor, or a scalar's bits and zero."""
        if takes_a_memref and [operand.type for operand in operands] == [editor.word, editor.pointer]:
            words = operands[0], editor.create("llvm.ptrtoint", editor.word, operands[1])
        elif not takes_a_memref and [stored_size(str(operand.type)) for operand in operands] == [dtype.itemsize]:
            bits = editor.create("llvm.bitcast", ir.IntegerType.get_signless(8 * dtype.itemsize), operands[0])
            words = editor.widened(bits), editor.number(0)
        else:
            return
        editor.call("printed", editor.number(len(self._dtypes)), *words)
        self._dtypes.append(dtype)

    def _helper(self) -> str:
        body = f"""{constants(address=ctypes.cast(self._callback, ctypes.c_void_p).value or 0)}
          %callback = llvm.inttoptr %address : i64 to !llvm.ptr
          llvm.call %callback(%number, %word, %descriptor) : !llvm.ptr, (i64, i64, i64) -> ()
          llvm.return"""
        return helper("printed(%number: i64, %word: i64, %descriptor: i64)", body)

    def _record(self, number: int, word: int, descriptor: int) -> None:
        dtype = self._dtypes[number]
        if descriptor:
            array = read(words_at(descriptor, word)[:], dtype).ravel()
        else:
            array = np.frombuffer(word.to_bytes(dtype.itemsize, "little"), dtype)
        if dtype.kind == "u":
            array = (array.astype(np.uint32) << 16).view(np.float32)
        self._printed.append(array.view(array.real.dtype))

    def so_far(self) -> Array:
        """Each float that was printed. A complex number is two of them."""
        with np.errstate(invalid="ignore"):
            return np.concatenate([np.empty(0), *self._printed])


def grouped_like(floats: Array, expected: Sequence[Data]) -> list[Data] | None:
    """The floats in the groups in which the source printed them, or None if they are not as many."""
    counts = [group.array.size * (2 if np.iscomplexobj(group.array) else 1) for group in expected]
    if sum(counts) != floats.size:
        return None
    parts = zip(np.split(floats, np.cumsum(counts))[:-1], expected, strict=True) if expected else ()
    return [Data(part.view(np.complex128) if np.iscomplexobj(group.array) else part) for part, group in parts]
