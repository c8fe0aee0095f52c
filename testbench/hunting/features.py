"""What sets a program apart besides its operations. Faults of a loop pass all need the same few of those."""

import re
from collections.abc import Iterator
from typing import NamedTuple


class _Feature(NamedTuple):
    name: str
    # It is searched for in the generic form.
    pattern: re.Pattern[str]
    # What may take the place of a match. Without it, only the reducer's own passes remove the feature.
    plain: str | None = None


_MAP_WITH_OPERANDS = r"BoundMap = affine_map<[^>]*> )\([^>]*[ds]\d[^>]*>"
_FEATURES = (
    _Feature("a step", re.compile(r"(?<=\bstep = )(?!1 )\d+"), "1"),
    _Feature("a lower bound", re.compile(r"(?<=lowerBoundMap = affine_map<\(\) -> \()-?[1-9]\d*"), "0"),
    _Feature("a variable bound", re.compile(f"(lower{_MAP_WITH_OPERANDS}"), r"\1(0)>"),
    _Feature("a variable bound", re.compile(f"(upper{_MAP_WITH_OPERANDS}"), r"\1(3)>"),
    _Feature("a divided index", re.compile(r" (?:floordiv|ceildiv|mod) \d+(?!\d| :)"), ""),
    _Feature("a semi-affine map", re.compile(r" (?:\*|floordiv|ceildiv|mod) [ds]\d+"), ""),
    _Feature("index arithmetic", re.compile(r"(?<=[\d)]) (?:[-+] -?[ds]?|\* -?)\d+"), ""),
    _Feature("overflow flags", re.compile(r"(?<=overflow<)n[su]w[^>]*"), "none"),
    _Feature("fastmath flags", re.compile(r"(?<=fastmath<)(?!none)[^>]+"), "none"),
    _Feature("carried values", re.compile(r'= "(?:affine|scf)\.(?:for|parallel)"')),
)


def features_of(text: str) -> set[str]:
    return {feature.name for feature in _FEATURES if feature.pattern.search(text)}


def plainer_texts(text: str) -> Iterator[str]:
    """Yield the text without one occurrence of a feature, for each of them."""
    for _, pattern, plain in _FEATURES:
        for found in pattern.finditer(text) if plain is not None else ():
            yield text[: found.start()] + found.expand(plain or "") + text[found.end() :]
