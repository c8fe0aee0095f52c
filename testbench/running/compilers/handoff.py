"""Giving one compiler's IR to another, or to an executor, whose LLVM may be newer or older."""

import re
from collections.abc import Callable

from testbench.errors import Halt, Status, unsupported
from testbench.model.toolchain import Toolchain

# The generic form gives the kinds of these operations as numbers, which differ between versions.
_HAS_NUMBERED_KINDS = re.compile(rb'"memref\.atomic_rmw"|"affine\.parallel".*reductions = \[\d')


def prefers_generic_form(printer: Toolchain, reader: Toolchain) -> bool:
    """Whether to hand IR over in the generic form, which changes least between versions of LLVM."""
    return printer.major != reader.major


def hand_over(
    printed: Callable[[bool], bytes | None], printer: Toolchain, reader: Toolchain, load: Callable[[bytes], str | None]
) -> None:
    """Offer IR to `load` in one form and then in the other, and raise `unsupported` if it takes neither.

    `printed` gives the IR, in the generic form if its argument is true. `load` returns why it does not take a text.
    """
    is_other_version = prefers_generic_form(printer, reader)
    reasons: dict[bool, str] = {}
    for generic in (is_other_version, not is_other_version):
        text = printed(generic)
        if text is None or (is_other_version and _HAS_NUMBERED_KINDS.search(text)):
            continue
        try:
            reason = load(text)
        except Halt as halt:
            # A parser may abort on another version's properties, which is no fault of the compiler under test.
            if halt.status is not Status.CRASH:
                raise
            reasons[generic] = f"its parser crashes: {halt.message}"
            break
        if reason is None:
            return
        reasons[generic] = _with_its_line(reason, text)
    raise does_not_load(printer, reader, reasons.get(True) or reasons.get(False) or "it cannot be printed again")


def _with_its_line(reason: str, text: bytes) -> str:
    """The reason with the text of its line in place of the number, since the user never sees what was handed over."""
    place = re.match(r"line (\d+): (.*)", reason, re.DOTALL)
    lines = text.split(b"\n", int(place[1]))[int(place[1]) - 1 :] if place else []
    return f"{place[2]}\n  {lines[0][:400].decode(errors='replace').strip()}" if place and lines else reason


def does_not_load(printer: Toolchain, reader: Toolchain, reason: str) -> Halt:
    return unsupported(f"the IR from {printer} does not load in {reader}: {reason}")
