"""The options that several commands share."""

import re
from typing import Annotated

from typer import Option

from testbench.errors import UsageError

_UNITS = {"": 0, "k": 10, "m": 20, "g": 30, "t": 40}

AsJson = Annotated[bool, Option("--json", help="Print one JSON object, for errors too.")]
ToolchainPath = Annotated[
    str | None,
    Option("--toolchain", metavar="PYTHON", help="A Python that has another build of the bindings."),
]


def parse_size(text: str) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmgt]?)(?:i?b)?", text.strip().lower())
    if not found:
        raise UsageError(f"cannot read the size '{text}': write it as 4096, 256MB or 4GB")
    return int(float(found[1]) * (1 << _UNITS[found[2]]))
