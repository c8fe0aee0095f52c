"""MLIR's textual pipeline syntax, to and from a tree of steps."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from testbench.errors import UsageError
from testbench.ir.scanner import Scanner

ROOT = "builtin.module"
PYTHON_PASS, TRANSFORM = "python-pass", "transform-script"
# The steps that carry a payload, which their text does not show.
CARRIERS = (PYTHON_PASS, TRANSFORM)
_OPTION = re.compile(r"""([^\s=]+)(?:=((?:"[^"]*"|'[^']*'|\{(?:[^{}]|\{[^{}]*\})*\}|\S)*))?""")
_NAME = re.compile(r"\s*([A-Za-z_][\w.-]*)\s*")
_SPACE = re.compile(r"\s*")
_MAX_DEPTH = 50


@dataclass(frozen=True)
class Step:
    """A pass with its option text or, when it has `children`, the operation that they are nested under."""

    name: str
    options: str = ""
    children: tuple["Step", ...] | None = None
    payload: bytes | None = field(default=None, repr=False)
    # The `*-opt` program that runs it, or None for the job's toolchain.
    program: str | None = None

    def __str__(self) -> str:
        if self.children is not None:
            return nest(self.name, self.children)
        return f"{self.name}{{{self.options}}}" if self.options else self.name


class RefusedStep(Exception):
    def __init__(self, step: Step, reason: str) -> None:
        super().__init__(reason)
        self.step = step
        self.reason = reason


def listed_options(text: str) -> list[tuple[str, str]]:
    """Each option's name and its value as it is written, where an option without a value has "".

    A name may occur twice, because MLIR joins the values of a list option that is given twice.
    """
    return _OPTION.findall(text)


def split_options(text: str) -> dict[str, str]:
    """The last value that the text gives each option."""
    return dict(listed_options(text))


def join_options(options: Mapping[str, str] | list[tuple[str, str]]) -> str:
    pairs = options.items() if isinstance(options, Mapping) else options
    return " ".join(f"{name}={value}" if value else name for name, value in pairs)


def nest(anchor: str, steps: Iterable[Step]) -> str:
    return f"{anchor}({','.join(map(str, steps))})"


def leaves(steps: Iterable[Step]) -> Iterator[Step]:
    """Yield every pass among the steps, at any depth, without the operations that they are nested under."""
    for step in steps:
        if step.children is None:
            yield step
        else:
            yield from leaves(step.children)


def map_leaves(steps: Iterable[Step], change: Callable[[Step], Iterable[Step]]) -> tuple[Step, ...]:
    """The steps with each pass replaced by what `change` gives for it. An anchor that is left empty is dropped."""
    changed: list[Step] = []
    for step in steps:
        if step.children is None:
            changed += change(step)
        elif children := map_leaves(step.children, change):
            changed.append(replace(step, children=children))
    return tuple(changed)


def parse(text: str) -> tuple[Step, ...]:
    """The steps that run on the top-level module. `builtin.module(...)` around them is optional."""
    steps = _Parser(text).whole()
    if len(steps) == 1 and steps[0].name == ROOT and steps[0].children is not None:
        return steps[0].children
    return steps


class _Parser(Scanner):
    def whole(self) -> tuple[Step, ...]:
        steps = self._steps(depth=0)
        if self.text[self.at :].strip():
            raise self._error("',' or the end (options go in braces, as in sparsifier{vl=4})")
        return steps

    def _steps(self, depth: int) -> tuple[Step, ...]:
        if depth > _MAX_DEPTH:
            raise self._error(f"at most {_MAX_DEPTH} levels of nesting")
        steps = [self._step(depth)]
        while self._take(","):
            steps.append(self._step(depth))
        return tuple(steps)

    def _step(self, depth: int) -> Step:
        if not (name := self.matches(_NAME)):
            raise self._error("a pass name (without dashes in front)")
        if self._take("{"):
            return Step(name[1], self._options())
        if not self._take("("):
            return Step(name[1])
        if self._take(")"):
            return Step(name[1], children=())
        children = self._steps(depth + 1)
        if not self._take(")"):
            raise self._error("',' or ')'")
        return Step(name[1], children=children)

    def _options(self) -> str:
        # MLIR finds the end by counting braces, whatever quotes stand between them.
        start, depth = self.at, 1
        while depth:
            if self.at == len(self.text):
                raise self._error("'}'")
            depth += {"{": 1, "}": -1}.get(self.text[self.at], 0)
            self.at += 1
        return re.sub(r"\s*\n\s*", " ", self.text[start : self.at - 1]).strip()

    def _take(self, token: str) -> bool:
        """Skip white space, and consume the `token` if it comes next. Return whether it did."""
        self.matches(_SPACE)
        return self.takes(token)

    def _error(self, expected: str) -> UsageError:
        return UsageError(f"broken pipeline {self.text!r}: expected {expected} at column {self.at + 1}")
