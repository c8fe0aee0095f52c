"""The options that several commands share."""

import re
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from testbench.errors import UsageError
from testbench.model.case import OPTIONS, SEMANTICS_HELP, TOOLCHAIN_HELP

_UNITS = {"": 0, "k": 10, "m": 20, "g": 30, "t": 40}

AllowUnchecked = Annotated[
    bool, Option("--allow-unchecked", help="Exit 0 even if some of what the pipeline changed could not be compared.")
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object, for errors too.")]
ToolchainPath = Annotated[str | None, Option("--toolchain", metavar="PATH", help=TOOLCHAIN_HELP)]
Gpu = Annotated[Literal["emulated", "cuda"] | None, Option("--gpu", help=OPTIONS["gpu"].help)]
Workers = Annotated[int | None, Option("--workers", "-j", help="Jobs at a time.", show_default="one for each core")]
Prove = Annotated[bool, Option(help="--no-prove only tests, and tries no proof.")]
Lowering = Annotated[
    list[str] | None,
    Option(metavar="PIPELINE", help="Compare both sides after this pipeline, which is trusted. Repeat to compose one."),
]
Entry = Annotated[str | None, Option(metavar="NAME", help="Validate only this function.")]
Seed = Annotated[int, Option(metavar="N", help="It fixes the inputs.")]
Trials = Annotated[
    int | None, Option(metavar="N", help="Inputs for each function.", show_default="100, or fewer if they are slow")
]
Finite = Annotated[bool, Option("--finite", help="Leave infinities and NaN out of the inputs.")]
Alias = Annotated[bool, Option(help="--no-alias leaves out inputs whose memref arguments overlap.")]
Semantics = Annotated[Path | None, Option(metavar="FILE.py", help=SEMANTICS_HELP)]
Timeout = Annotated[float, Option(metavar="SECONDS", help="The time limit of each pipeline and function.")]


def parse_size(text: str) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmgt]?)(?:i?b)?", text.strip().lower())
    if not found:
        raise UsageError(f"cannot read the size '{text}': write it as 4096, 256MB or 4GB")
    return int(float(found[1]) * (1 << _UNITS[found[2]]))


def size_text(size: int) -> str:
    """Write a number of bytes in the largest unit that divides it."""
    unit = max((unit for unit, bits in _UNITS.items() if size % (1 << bits) == 0), key=_UNITS.__getitem__)
    return f"{size >> _UNITS[unit]}{unit.upper()}B"
