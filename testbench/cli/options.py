"""The options that several commands share."""

import re
from typing import Annotated

from typer import Option

from testbench.errors import UsageError

_UNITS = {"": 0, "k": 10, "m": 20, "g": 30, "t": 40}

AsJson = Annotated[bool, Option("--json", help="Print one JSON object, for errors too.")]
ToolchainPath = Annotated[
    str | None,
    Option("--toolchain", metavar="PATH", help="Another MLIR: a Python with its bindings, a build folder or an *-opt."),
]
Workers = Annotated[int | None, Option("--workers", "-j", help="Jobs at a time.", show_default="one for each core")]


def parse_size(text: str) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmgt]?)(?:i?b)?", text.strip().lower())
    if not found:
        raise UsageError(f"cannot read the size '{text}': write it as 4096, 256MB or 4GB")
    return int(float(found[1]) * (1 << _UNITS[found[2]]))
