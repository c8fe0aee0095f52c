"""The scalar expression of a generated sparse kernel, written as IR and computed by NumPy side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from testbench.hunting.generators.choices import Choices
from testbench.values.types import Array

_NUMPY = {"add": np.add, "sub": np.subtract, "mul": np.multiply}


@dataclass(frozen=True)
class Term:
    name: str
    # The value has one axis for each loop.
    value: Array
    # This marks the stored entries, and is known only for a sparse operand itself. The semiring operations tell a
    # stored zero from a missing entry, and for a computed value MLIR does not say which it is.
    stored: Array | None = None


class KernelBody:
    def __init__(self, choices: Choices, element: str, sizes: Sequence[int]) -> None:
        self._choices, self._element, self._sizes = choices, element, sizes
        self._is_float = element.startswith("f")
        self.constants: dict[str, str] = {}
        self.lines: list[str] = []

    def expression(self, operands: Sequence[Term]) -> Term:
        term = self._leaf(0, operands[0])
        for number, operand in enumerate(operands[1:], start=1):
            operator = self._choices.weighted(f"operator{number}", {"mul": 5, "add": 4, "sub": 1})
            if operator != "mul":
                self._choices.traits.add("sum of operands")
            term = self.arithmetic(operator, term, self._leaf(number, operand))
        return term

    def constant(self, number: int) -> Term:
        name = f"%c{number}".replace("-", "_")
        literal = f"{number}.0" if self._is_float else str(number)
        self.constants[name] = f"{name} = arith.constant {literal} : {self._element}"
        return Term(name, np.asarray(number))

    def _emit(self, text: str, value: Array) -> Term:
        name = f"%t{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return Term(name, value)

    def _operation(self, operator: str, left: str, right: str) -> str:
        return f"arith.{operator}{'f' if self._is_float else 'i'} {left}, {right} : {self._element}"

    def _region(self, parameters: Sequence[str], operation: str, result: str | None = None) -> str:
        listed = ", ".join(f"{name}: {self._element}" for name in parameters)
        return f"{{\n^bb0({listed}):\n%r = {operation}\nsparse_tensor.yield %r : {result or self._element}\n}}"

    def arithmetic(self, operator: str, left: Term, right: Term) -> Term:
        return self._emit(self._operation(operator, left.name, right.name), _NUMPY[operator](left.value, right.value))

    def _leaf(self, number: int, operand: Term) -> Term:
        """The operand as it enters the expression: itself, or with one random operation applied."""
        kinds = {"itself": 66, "scaled": 8, "shifted": 3, "negated": 4, "absolute": 4, "by index": 4}
        kind = self._choices.weighted(f"leaf{number}", kinds)
        if kind != "itself":
            self._choices.traits.add(kind)
        if kind in ("scaled", "shifted"):
            return self.arithmetic("mul" if kind == "scaled" else "add", operand, self.constant(2))
        if kind == "negated":
            negation = f"arith.negf {operand.name} : {self._element}"
            return (
                self._emit(negation, -operand.value)
                if self._is_float
                else self.arithmetic("sub", self.constant(0), operand)
            )
        if kind == "absolute":
            return self._emit(f"math.abs{self._element[0]} {operand.name} : {self._element}", np.abs(operand.value))
        if kind == "by index":
            return self.arithmetic("mul", operand, self._index(operand))
        return Term(operand.name, operand.value)

    def _index(self, operand: Term) -> Term:
        loop = int(np.argmax(operand.value.shape))
        values = np.indices(self._sizes)[loop]
        index = self._emit(f"linalg.index {loop} : index", values)
        index = self._emit(
            f"arith.index_cast {index.name} : index to {'i64' if self._is_float else self._element}", values
        )
        return self._emit(f"arith.sitofp {index.name} : i64 to {self._element}", values) if self._is_float else index

    def unary(self, operand: Term) -> Term:
        assert operand.stored is not None
        regions = self._choices.weighted("unary", {"present": 5, "both": 3, "absent": 2})
        present, value_if_present = "{}", np.asarray(0)
        absent, value_if_absent = "{}", np.asarray(0)
        if regions != "absent":
            present = self._region(["%p"], self._operation("add", "%p", self.constant(7).name))
            value_if_present = operand.value + 7
        if regions != "present":
            self._choices.traits.add("absent region")
            absent = f"{{\nsparse_tensor.yield {self.constant(9).name} : {self._element}\n}}"
            value_if_absent = np.asarray(9)
        text = (
            f"sparse_tensor.unary {operand.name} : {self._element} to {self._element} present={present} absent={absent}"
        )
        return self._emit(text, np.where(operand.stored, value_if_present, value_if_absent))

    def binary(self, left: Term, right: Term) -> Term:
        assert left.stored is not None and right.stored is not None
        operator = self._choices.pick("overlap", ("add", "mul", "sub", None))
        regions = {"overlap": self._region(["%p", "%q"], self._operation(operator, "%p", "%q")) if operator else "{}"}
        value = np.where(left.stored & right.stored, _NUMPY[operator](left.value, right.value) if operator else 0, 0)
        for side, own, alone in (
            ("left", left, left.stored & ~right.stored),
            ("right", right, right.stored & ~left.stored),
        ):
            factor = self._choices.pick(side, (0, 1, 3))
            scaled = self._region(["%p"], self._operation("mul", "%p", self.constant(3).name))
            regions[side] = {0: "{}", 1: "identity", 3: scaled}[factor]
            value = np.where(alone, own.value * factor, value)
        listed = " ".join(f"{name}={region}" for name, region in regions.items())
        types = f"{self._element}, {self._element} to {self._element}"
        return self._emit(f"sparse_tensor.binary {left.name}, {right.name} : {types} {listed}", value)

    def selected(self, operand: Term) -> Term:
        """Add a `sparse_tensor.select` that keeps the entries greater than 1."""
        test = (
            f"{'arith.cmpf ogt' if self._is_float else 'arith.cmpi sgt'}, %p, {self.constant(1).name} : {self._element}"
        )
        text = f"sparse_tensor.select {operand.name} : {self._element} {self._region(['%p'], test, 'i1')}"
        return self._emit(text, np.where(operand.value > 1, operand.value, 0))

    def custom_sum(self, output: str, term: Term) -> str:
        """Add a `sparse_tensor.reduce` that adds the term to the output, and return its name."""
        text = f"sparse_tensor.reduce {output}, {term.name}, {self.constant(0).name} : {self._element}"
        region = self._region(["%p", "%q"], self._operation("add", "%p", "%q"))
        return self._emit(f"{text} {region}", term.value).name
