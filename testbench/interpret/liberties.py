"""Which float operations may round in another way than the interpreter does. All others must match to the bit."""

from enum import Flag, auto

from testbench.interpret.flow import Flow
from testbench.interpret.program import Operation, Program

_ALL_FAST_MATH = frozenset({"reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"})
_SUMS = ("arith.addf", "arith.subf", "complex.add", "complex.sub", "math.fma", "vector.fma")
_PRODUCT = "arith.mulf"


class Liberty(Flag):
    NONE = 0
    # The operation may keep more digits than its type has, or be fused with the next. Its own bound covers that.
    DIGITS = auto()
    # With these, a pass may put other operations in its place, whose rounding depends on the order that it chose.
    SUMS = auto()
    PRODUCTS = auto()
    FORMULAS = auto()


REGROUPING = Liberty.SUMS | Liberty.PRODUCTS | Liberty.FORMULAS


def fast_math(op: Operation) -> frozenset[str]:
    flags = op.keywords("fastmath")
    return _ALL_FAST_MATH if "fast" in flags else flags


def liberty_of(program: Program, op: Operation, granted: Liberty) -> Liberty:
    """`granted` is what the source took, if this program is a result: unrolling a sum leaves no loop to show it."""
    if program.root.memo is None:
        program.root.memo = _Liberties(program.root)
    liberties: _Liberties = program.root.memo
    return liberties.of(op, granted)


class _Liberties:
    def __init__(self, module: Operation) -> None:
        self._flow = Flow(module)
        self._found: dict[tuple[Operation, Liberty], Liberty] = {}

    def of(self, op: Operation, granted: Liberty) -> Liberty:
        if (op, granted) not in self._found:
            self._found[op, granted] = self._of(op, granted)
        return self._found[op, granted]

    def _of(self, op: Operation, granted: Liberty) -> Liberty:
        flags = fast_math(op)
        if op.name in ("arith.truncf", "arith.scaling_truncf"):
            return Liberty.DIGITS if "contract" in flags else Liberty.NONE
        is_formula = op.name.startswith("complex.") and op.name not in _SUMS
        if is_formula or "reassoc" in flags or Liberty.FORMULAS in granted:
            return Liberty.FORMULAS
        # An operation without a parent is one that a reduction or an atomic update implies.
        if op.name in _SUMS and (op.parent is None or Liberty.SUMS in granted or self._is_carried(op, _SUMS)):
            return Liberty.SUMS
        if op.name == _PRODUCT and (Liberty.PRODUCTS in granted or self._is_carried(op, (_PRODUCT,))):
            return Liberty.PRODUCTS
        if op.name in ("vector.fma", "vector.outerproduct"):
            return Liberty.SUMS
        may_keep_digits = op.parent is None or self._may_be_fused(op, granted) or self._may_stay_wide(op)
        return Liberty.DIGITS if may_keep_digits else Liberty.NONE

    def _is_carried(self, op: Operation, names: tuple[str, ...]) -> bool:
        """Whether its result comes back to it in a later iteration, through no arithmetic but that of these names."""
        return self._flow.may_repeat(op) and op in self._flow.users(op, lambda user: user.name in names)

    def _may_be_fused(self, op: Operation, granted: Liberty) -> bool:
        contracts = "contract" in fast_math(op)
        if op.name != _PRODUCT:
            return contracts and op.name == "math.fma"
        users = self._flow.users(op, lambda user: user.name == "arith.negf")
        sums = (user for user in users if user.name in _SUMS)
        return any((contracts and "contract" in fast_math(one)) or self.of(one, granted) & REGROUPING for one in sums)

    def _may_stay_wide(self, op: Operation) -> bool:
        """Whether it has a narrow type and a next operation. The last one is rounded to that type in any case."""
        return any(self._flow.users(op)) and op.format.width < 32
