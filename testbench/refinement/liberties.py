"""Which float operations may round in another way than the interpreter does. All others must match to the bit."""

import functools
from collections import Counter
from typing import Any

from testbench.interpret.data import Data
from testbench.interpret.liberties import REGROUPING, Liberty, fast_math
from testbench.interpret.machine import Machine, Settings
from testbench.interpret.program import Operation, Program
from testbench.interpret.registry import Trait
from testbench.refinement.flow import Flow, is_loop

_SUMS = ("arith.addf", "arith.subf", "complex.add", "complex.sub", "math.fma", "vector.fma")
_PRODUCT = "arith.mulf"


def liberty_of(program: Program, granted: Liberty, op: Operation, idle: frozenset[Operation] = frozenset()) -> Liberty:
    """`granted` is what the source took, if this program is a result: unrolling a sum leaves no loop to show it.

    `idle` has sums that a loop seems to carry, and that a run has shown to carry nothing.
    """
    if program.root.memo is None:
        program.root.memo = functools.cache(functools.partial(_Liberties, Flow(program.root)))
    liberties: _Liberties = program.root.memo(granted, idle)
    return liberties.of(op)


class SumWatcher(Machine):
    """Finds the sums that carry nothing, such as `y[i] += x[i]` in tiles, which the text cannot tell from a reduction.

    It must track rounding, since an operand that comes from an earlier sum is known by its error bound.
    """

    def __init__(self, program: Program, settings: Settings) -> None:
        super().__init__(program, settings)
        self._counts: Counter[Operation] = Counter()
        self._carrying: set[Operation] = set()
        self._products: set[str] = set()

    def evaluate(self, op: Operation) -> Any:
        self._counts[op] += 1
        if op.like == _PRODUCT:
            self._products.update(op.results)
        # A product that may be fused has a bound of its own.
        terms = (self.values[name] for name in op.operands if op.like in _SUMS and name not in self._products)
        if any(isinstance(term, Data) and term.marks.error is not None for term in terms):
            self._carrying.add(op)
        return super().evaluate(op)

    def idle_sums(self) -> frozenset[Operation]:
        sums = (op for op in self._counts if op.like in _SUMS and op not in self._carrying)
        return frozenset(op for op in sums if self.settings.liberty_of(op) is Liberty.SUMS and self._has_repeated(op))

    def _has_repeated(self, op: Operation) -> bool:
        """Whether it runs in each trip of the loops around it, and they have all made several."""
        outer = op.parent
        if outer is None or Trait.FUNCTION in outer.traits:
            return self._counts[op] == 1 and bool(op.regions)
        is_elementwise = outer.like.startswith("linalg.") and not is_loop(outer)
        has_several_trips = Trait.COUNTED in outer.traits and self._counts[op] > self._counts[outer]
        return (is_elementwise or has_several_trips) and self._has_repeated(outer)


class _Liberties:
    def __init__(self, flow: Flow, granted: Liberty, idle: frozenset[Operation]) -> None:
        self._flow, self._granted, self._idle = flow, granted, idle
        self.of = functools.cache(self._of)

    def _of(self, op: Operation) -> Liberty:
        flags = fast_math(op)
        if op.like in ("arith.truncf", "arith.scaling_truncf"):
            return Liberty.DIGITS if "contract" in flags else Liberty.NONE
        is_formula = op.like.startswith("complex.") and op.like not in _SUMS
        if is_formula or "reassoc" in flags or Liberty.FORMULAS in self._granted:
            return Liberty.FORMULAS
        # An operation without a parent is one that a reduction or an atomic update implies.
        if op.like in _SUMS and (op.parent is None or Liberty.SUMS in self._granted or self._is_carried(op, _SUMS)):
            return Liberty.SUMS
        if op.like == _PRODUCT and (Liberty.PRODUCTS in self._granted or self._is_carried(op, (_PRODUCT,))):
            return Liberty.PRODUCTS
        if op.like in ("vector.fma", "vector.outerproduct"):
            return Liberty.SUMS
        may_keep_digits = op.parent is None or self._may_be_fused(op) or self._may_stay_wide(op)
        return Liberty.DIGITS if may_keep_digits else Liberty.NONE

    def _is_carried(self, op: Operation, names: tuple[str, ...]) -> bool:
        """Whether its result comes back to it in a later iteration, through no arithmetic but that of these names."""
        may_repeat = op not in self._idle and self._flow.may_repeat(op)
        return may_repeat and op in self._flow.users(op, lambda user: user.like in names)

    def _may_be_fused(self, op: Operation) -> bool:
        contracts = "contract" in fast_math(op)
        if op.like != _PRODUCT:
            return contracts and op.like == "math.fma"
        users = self._flow.users(op, lambda user: user.like == "arith.negf")
        sums = (user for user in users if user.like in _SUMS)
        return any((contracts and "contract" in fast_math(one)) or self.of(one) & REGROUPING for one in sums)

    def _may_stay_wide(self, op: Operation) -> bool:
        """Whether it has a narrow type and a next operation. The last one is rounded to that type in any case."""
        return any(self._flow.users(op)) and op.format.width < 32
