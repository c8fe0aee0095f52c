"""The flags of `mlir-opt` that the bindings can honour."""

import contextlib
import re
from dataclasses import dataclass, field

from testbench.engine.tools.command import Declined, Invocation, boolean
from testbench.errors import UsageError
from testbench.ir.chunks import DEFAULT_MARKER
from testbench.passes.flags import PIPELINE_FLAGS, Flag
from testbench.passes.syntax import Step, parse

# These go to MLIR's own parser of printing options, so they also shape diagnostics and what passes print.
_PRINTING_SWITCHES = {
    "mlir-print-op-generic",
    "mlir-print-debuginfo",
    "mlir-pretty-debuginfo",
    "mlir-print-local-scope",
    "mlir-print-assume-verified",
    "mlir-print-skip-regions",
    "mlir-print-value-users",
    "mlir-print-unique-ssa-ids",
}
_PRINTING_NUMBERS = {
    "mlir-elide-elementsattrs-if-larger": r"\d{1,9}",
    "mlir-elide-resource-strings-if-larger": r"\d{1,9}",
    "mlir-print-elementsattrs-with-hex-if-larger": r"-?\d{1,9}",
}
_SWITCHES = {
    "allow-unregistered-dialect": "allow_unregistered",
    "verify-each": "verify_each",
    "mlir-disable-threading": "disable_threading",
    "mlir-print-op-on-diagnostic": "print_op_on_diagnostic",
}


@dataclass
class OptFlags:
    output: str = "-"
    passes: list[Step] = field(default_factory=list)
    pipeline: str | None = None
    split_marker: str = ""
    output_marker: str = DEFAULT_MARKER
    verify: str | None = None
    printing: list[str] = field(default_factory=list)
    allow_unregistered: bool = False
    verify_each: bool = True
    disable_threading: bool = False
    print_op_on_diagnostic: bool = True


def read_flags(command: Invocation) -> OptFlags:
    flags = OptFlags()
    for flag in command.flags():
        name, value = flag.name, flag.value
        if name in _SWITCHES:
            setattr(flags, _SWITCHES[name], boolean(name, value))
        elif name in _PRINTING_SWITCHES:
            flags.printing.append(f"--{name}={int(boolean(name, value))}")
        elif name in _PRINTING_NUMBERS and re.fullmatch(_PRINTING_NUMBERS[name], value or ""):
            flags.printing.append(f"--{name}={value}")
        elif name == "o":
            flags.output = value or ""
        elif name in PIPELINE_FLAGS:
            flags.pipeline = value
        elif name == "split-input-file":
            flags.split_marker = value or DEFAULT_MARKER
        elif name == "output-split-marker":
            flags.output_marker = value or ""
        elif name == "verify-diagnostics" and value in (None, "all", "only-expected"):
            flags.verify = value or "all"
        elif flag.is_pass:
            flags.passes.append(_pass_step(flag))
        else:
            raise Declined(f"--{name}")
    if flags.passes and flags.pipeline is not None:
        raise Declined(f"--{flags.passes[0].name} beside --pass-pipeline")
    if 0 < len(flags.split_marker) < 3:
        raise Declined("so short a split marker")
    return flags


def _pass_step(flag: Flag) -> Step:
    """The step for a pass's flag. Raises Declined if its name or unbalanced braces would not fit in a pipeline."""
    with contextlib.suppress(UsageError):
        if [step.name for step in parse(flag.pipeline)] == [flag.name]:
            return Step(flag.name, flag.value or "")
    raise Declined(f"--{flag.name}")
