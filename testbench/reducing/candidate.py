"""A candidate, and the one definition of "smaller"."""

import functools
import re
from dataclasses import dataclass

from testbench.ir.generic import parse_generic
from testbench.ir.tree import Op, printed
from testbench.passes.syntax import ROOT, Step, leaves, nest

# What `sparsifier` and its like count for, so that the one pass in it that matters is smaller.
_OTHER_PASS = 2


@dataclass(frozen=True, eq=False)
class Candidate:
    """A program and a pipeline that the reducer may try."""

    text: str
    steps: tuple[Step, ...]
    culprit: str | None
    # None for a text that is reduced line by line.
    tree: Op | None = None
    resources: str = ""

    def with_tree(self, tree: Op) -> "Candidate":
        text = printed(tree)
        resources = self.resources if "dense_resource<" in text else ""
        return Candidate(text + resources, self.steps, self.culprit, tree, resources)

    def with_generic_text(self, text: str) -> "Candidate":
        tree, resources = parse_generic(text)
        return Candidate(text, self.steps, self.culprit, resources=resources).with_tree(tree)

    @functools.cached_property
    def operations(self) -> int:
        """The number of operations, not counting the module. For a plain text it is the number of lines."""
        return sum(1 for _ in self.tree.walk()) - 1 if self.tree else len(self.text.splitlines())

    @functools.cached_property
    def size(self) -> tuple[int, ...]:
        """The key by which candidates are compared. A reduction must make it smaller."""
        passes = sum(1 if step.name == self.culprit else _OTHER_PASS for step in leaves(self.steps))
        extents = sum(map(int, re.findall(r"(?<=[<x])(?<![\w ]0x)\d{1,18}(?=x)", self.text)))
        unnamed = re.sub(r"%v\d+", "%", self.text)
        values = len(set(re.findall(r"(?<=[( ])%v\d+(?=[,)])", self.text)))
        return self.operations, passes, len(nest(ROOT, self.steps)), extents, len(unnamed), values
