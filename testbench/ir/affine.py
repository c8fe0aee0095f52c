"""Affine expressions, maps and sets. Each prints as MLIR wrote it."""

import functools
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

# Python's `//` and `%` round down as MLIR's do, on integers and on NumPy's arrays alike.
OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "floordiv": operator.floordiv,
    "mod": operator.mod,
    "ceildiv": lambda dividend, divisor: -(-dividend // divisor),
}
DIVISIONS = ("floordiv", "ceildiv", "mod")


@dataclass(frozen=True)
class Dimension:
    position: int

    def __str__(self) -> str:
        return f"d{self.position}"


@dataclass(frozen=True)
class Symbol:
    position: int

    def __str__(self) -> str:
        return f"s{self.position}"


@dataclass(frozen=True)
class Negation:
    operand: "Expression"

    def __str__(self) -> str:
        return f"-{self.operand}"


@dataclass(frozen=True)
class Parenthesised:
    inner: "Expression"

    def __str__(self) -> str:
        return f"({self.inner})"


@dataclass(frozen=True)
class Binary:
    operator: str
    left: "Expression"
    right: "Expression"

    def __str__(self) -> str:
        return f"{self.left} {self.operator} {self.right}"


Expression: TypeAlias = int | Dimension | Symbol | Negation | Parenthesised | Binary


def evaluate(
    expression: Expression,
    dimensions: Sequence[Any],
    symbols: Sequence[Any] = (),
    check_divisor: Callable[[Any, Binary], None] | None = None,
) -> Any:
    """Compute the value. Before each division or remainder, `check_divisor` gets the divisor and that operation."""
    # A `match` statement takes three times as long, and each access of a loop comes here.
    if type(expression) is Dimension:
        return dimensions[expression.position]
    if type(expression) is Binary:
        left = evaluate(expression.left, dimensions, symbols, check_divisor)
        right = evaluate(expression.right, dimensions, symbols, check_divisor)
        if check_divisor and expression.operator in DIVISIONS:
            check_divisor(right, expression)
        return OPERATORS[expression.operator](left, right)
    if type(expression) is Symbol:
        return symbols[expression.position]
    if type(expression) is Negation:
        return -evaluate(expression.operand, dimensions, symbols, check_divisor)
    if type(expression) is Parenthesised:
        return evaluate(expression.inner, dimensions, symbols, check_divisor)
    return expression


def _header(dimensions: int, symbols: int) -> str:
    listed = f"({', '.join(f'd{position}' for position in range(dimensions))})"
    return listed + (f"[{', '.join(f's{position}' for position in range(symbols))}]" if symbols else "")


@dataclass(frozen=True)
class AffineMap:
    dimensions: int
    symbols: int
    results: tuple[Expression, ...]

    def __str__(self) -> str:
        return map_text(self.dimensions, self.results, self.symbols)


def map_text(dimensions: int, results: Sequence[Expression | str], symbols: int = 0) -> str:
    return f"affine_map<{_header(dimensions, symbols)} -> ({', '.join(map(str, results))})>"


@dataclass(frozen=True)
class Constraint:
    expression: Expression
    # Otherwise the expression is at least zero.
    is_equality: bool

    def __str__(self) -> str:
        return f"{self.expression} {'==' if self.is_equality else '>='} 0"


@dataclass(frozen=True)
class IntegerSet:
    dimensions: int
    symbols: int
    constraints: tuple[Constraint, ...]

    def __str__(self) -> str:
        return f"affine_set<{_header(self.dimensions, self.symbols)} : ({', '.join(map(str, self.constraints))})>"


class LinearForm(NamedTuple):
    """The constant, plus each dimension times its coefficient."""

    coefficients: tuple[int, ...]
    constant: int


@functools.lru_cache(maxsize=4096)
def linear_form(expression: Expression, dimensions: int) -> LinearForm | None:
    """Multiply an expression out. The result is None if it has a symbol, a division or a remainder."""
    if re.search(r"s\d|div|mod", str(expression)):
        return None
    constant = evaluate(expression, [0] * dimensions)
    units = ([int(position == axis) for position in range(dimensions)] for axis in range(dimensions))
    return LinearForm(tuple(evaluate(expression, unit) - constant for unit in units), constant)
