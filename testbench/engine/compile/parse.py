"""From the bytes of a source to a module."""

import ctypes
import mmap
from typing import Any

from mlir import ir

from testbench.engine import native
from testbench.source import BYTECODE_MAGIC

_Parse = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, native.StringRef)


def parse_module(source: bytes, context: Any) -> Any:
    """None if the source does not parse or verify. The reasons are among the diagnostics."""
    if source.startswith(BYTECODE_MAGIC):
        return _parse_bytecode(source, context)
    try:
        return ir.Module.parse(source, context)
    except ir.MLIRError:
        return None


def _parse_bytecode(source: bytes, context: Any) -> Any:
    # Bytecode must lie in memory as aligned as its resources are, and `Module.parse` makes an unaligned copy.
    pages = mmap.mmap(-1, len(source) + 1)
    pages.write(source)
    start = ctypes.c_char_p(ctypes.addressof(ctypes.c_char.from_buffer(pages)))
    parse = ctypes.cast(native.symbol("mlirModuleCreateParse"), _Parse)
    module = parse(native.address_of(context, b"mlir.ir.Context._CAPIPtr"), native.StringRef(start, len(source)))
    return native.wrap(ir.Module, module, b"mlir.ir.Module._CAPIPtr") if module else None
