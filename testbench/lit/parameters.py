"""lit's `-D` parameters. It takes any name, so a misspelt one of ours would switch a check off in silence."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any

_OURS = (
    "sanitize",
    "validate",
    "alias",
    "prove",
    "allow_unchecked",
    "semantics",
    "lowering",
    "opt",
    "gpu",
    "mlir_src_dir",
    "toolchain",
    "update",
)


def is_on(params: Mapping[str, str], name: str) -> bool:
    return params.get(name, "0").lower() not in ("0", "false", "off", "no")


def misspelling(names: Iterable[str]) -> str | None:
    """Return a message about the first name that is nearly a parameter of ours, if any is."""
    for name in names:
        if name in _OURS:
            continue
        scrambled = [ours for ours in _OURS if sorted(ours) == sorted(name.lower())]
        if nearest := scrambled or difflib.get_close_matches(name.lower(), _OURS, n=1, cutoff=0.75):
            return f"testbench has no parameter -D{name}; did you mean -D{nearest[0]}?"
    return None


class WatchedParameters(dict[str, str]):
    """Parameters that note which names are asked for, since a suite may have one that resembles one of ours."""

    def __init__(self, params: Mapping[str, str]) -> None:
        super().__init__(params)
        self.asked_for: set[object] = set()

    def __contains__(self, name: object) -> bool:
        self.asked_for.add(name)
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.asked_for.add(name)
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        self.asked_for.add(name)
        return super().get(name, default)
