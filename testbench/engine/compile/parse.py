"""From the bytes of a source to a module."""

import ctypes
import mmap
import os
from typing import Any

from mlir import ir

from testbench.engine import native
from testbench.engine.compile.diagnostics import record_diagnostics
from testbench.ir.source import BYTECODE_MAGIC
from testbench.model.journal import Diagnosed, Journal


def parse_module(source: bytes, context: Any) -> Any:
    """Parse text or bytecode into a module.

    Returns None if the source does not parse or verify. The reasons are then among the diagnostics.
    """
    if source.startswith(BYTECODE_MAGIC):
        return _parse_bytecode(source, context)
    try:
        return ir.Module.parse(source, context)
    except ir.MLIRError:
        return None


def parse_quietly(source: bytes, context: Any) -> Any:
    """Parse a module without adding to the job's diagnostics. If it does not parse, the result is the first error."""
    # A journal in a file gives its events only to the process that reads it.
    journal = Journal()
    handler = record_diagnostics(context, journal)
    module = parse_module(source, context)
    handler.detach()
    if module is not None:
        return module
    errors = (event for event in journal.events(Diagnosed) if event.severity == "error")
    reasons = (f"line {one.place.line}: {one.message}" if one.place else one.message for one in errors)
    return next(reasons, "no reason was given")


def _parse_bytecode(source: bytes, context: Any) -> Any:
    # Bytecode must lie in memory as aligned as its resources are, and `Module.parse` makes an unaligned copy.
    pages = mmap.mmap(-1, len(source) + 1)
    pages.write(source)
    start = ctypes.c_char_p(ctypes.addressof(ctypes.c_char.from_buffer(pages)))
    module = native.parse_module(native.address_of(context), native.StringRef(start, len(source)))
    return native.wrap(ir.Module, module, b"mlir.ir.Module._CAPIPtr") if module else None


def parse_named(text: bytes, name: str, context: Any, origin: tuple[int, int] = (0, 0)) -> Any:
    """Parse text into a module whose locations are in the file `name`. Returns None if it does not parse or verify.

    The bindings cannot do this, since they call every text in memory "-". `origin` is the line and column of the
    implicit module, if the text needs one.
    """
    container = ir.Module.create(ir.Location.file(name, *origin, context))
    body = native.module_body(native.address_of(container))
    # A mlir::ParserConfig: the context, "verify after parsing", and containers that are empty when zeroed.
    config = (ctypes.c_void_p * 64)(native.address_of(context), 1)
    if not native.parse_into_block(native.string_ref(text), body, config, native.string_ref(os.fsencode(name)), None):
        return None
    operations = container.body.operations
    if len(operations) == 1 and operations[0].operation.name == "builtin.module":
        # The text has its own top-level module.
        address = native.address_of(operations[0].operation)
        native.remove_from_parent(address)
        return native.wrap(ir.Module, address.value or 0, b"mlir.ir.Module._CAPIPtr")
    return container
