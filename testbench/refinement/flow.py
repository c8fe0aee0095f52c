"""Where the floats of a module go between the operations that compute with them, read from its text alone.

The graph has a node for each SSA value that holds floats. That of a memref stands for its contents. An edge means that
numbers may pass unchanged, so only some of `arith` has any.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from testbench.interpret.program import Operation
from testbench.interpret.registry import Trait
from testbench.ir import tree
from testbench.ir.affine import Dimension

# A dialect's own type may be represented by floats.
_HAS_FLOATS = re.compile(r"f\d|!")
_CALLS = ("func.call", "llvm.call")
_ARITHMETIC = ("arith.", "math.", "complex.", "vector.fma")
_ONLY_MOVING = ("arith.select", "arith.extf", "arith.truncf", "complex.create", "complex.re", "complex.im")
# In these dialects, the last of an operation's operands, arguments, yielded values and results belong together.
_IN_ORDER = ("scf.", "affine.", "linalg.", "func.", "llvm.", "cf.", "vector.mask")

Values = Sequence[tree.Value]


class Flow:
    def __init__(self, module: Operation) -> None:
        self._edges: dict[str, list[str]] = defaultdict(list)
        self._arithmetic: dict[str, list[Operation]] = defaultdict(list)
        self._callers: dict[Operation, list[Operation]] = defaultdict(list)
        operations = list(module.walk())
        for op in operations:
            if op.like in _CALLS and op.has("callee"):
                self._callers[op.resolve(op.attribute("callee"))].append(op)
        for op in operations:
            self._add(op)

    def users(self, op: Operation, through: Callable[[Operation], bool] = lambda _: False) -> Iterator[Operation]:
        """The arithmetic that uses an operation's result, and in turn that of each user which `through` accepts."""
        pending, seen = list(op.results), set(op.results)
        while pending:
            name = pending.pop()
            users = self._arithmetic.get(name, ())
            yield from users
            following = {
                *self._edges.get(name, ()),
                *(result for one in users if through(one) for result in one.results),
            }
            pending += following - seen
            seen |= following

    def may_repeat(self, op: Operation, callees: tuple[Operation, ...] = ()) -> bool:
        """Whether it lies in a loop, or in a function that a loop or a recursion calls."""
        for outer in _around(op):
            if is_loop(outer) or outer in callees:
                return True
            if any(self.may_repeat(call, (*callees, outer)) for call in self._callers.get(outer, ())):
                return True
        return False

    def _add(self, op: Operation) -> None:
        operands, results = op.written.operands, op.written.results
        if op.like.startswith(_ARITHMETIC):
            for name in op.operands:
                self._arithmetic[name].append(op)
            self._link(itertools.product(operands, results) if op.like in _ONLY_MOVING else ())
        elif op.like == "memref.get_global":
            self._join(op, [tree.Value(str(op.attribute("name")), results[0].type)], results)
        elif op.written.regions:
            self._add_regions(op)
        elif op.like in _CALLS and op.has("callee") and op.resolve(op.attribute("callee")).has_body:
            # The callee adds the edges of its calls.
            pass
        elif op.like.endswith(".load"):
            self._link([] if self._has_its_own_element(op) else [(operands[0], results[0])])
        elif results:
            self._link(itertools.product(operands, results))
        else:
            # A store or a copy writes to the last of its memrefs.
            self._link(itertools.product(operands, list(filter(_is_memref, operands))[-1:]), are_copied=True)

    def _add_regions(self, op: Operation) -> None:
        regions = [region for region in op.written.regions if region]
        users = [one.written for one in self._callers.get(op, [op])]
        for region, following in zip(regions, regions[::-1] if op.like == "scf.while" else regions, strict=True):
            for user in users:
                self._join(op, user.operands, region[0].arguments)
            arguments = {block.label: block.arguments for block in region}
            for last in (block.operations[-1] for block in region if block.operations):
                if last.successors:
                    self._join(op, last.operands, [one for label in last.successors for one in arguments[label]])
                    continue
                for user in users:
                    self._join(op, last.operands, user.results or user.operands * op.like.startswith("linalg."))
                if is_loop(op) and op not in self._callers:
                    self._join(op, last.operands, following[0].arguments)

    def _has_its_own_element(self, load: Operation) -> bool:
        """Whether each iteration of the loops around a load reads an element that no earlier one has written."""
        loops = list(filter(is_loop, _around(load)))
        if not loops or self.may_repeat(loops[-1]):
            return not self.may_repeat(load)
        if not load.has("map") or all(isinstance(one, Dimension) for one in load.affine_map("map").results):
            indices = load.operands[1:]
            counters = (one for loop in loops for one in loop.written.regions[0][0].arguments if one.type == "index")
            stores = (one for one in loops[-1].walk() if not one.results and any(map(_is_memref, one.written.operands)))
            return (
                all(Trait.COUNTED in loop.traits for loop in loops)
                and all(counter.name in indices for counter in counters)
                and all((one.operands[2:], one.attribute("map")) == (indices, load.attribute("map")) for one in stores)
            )
        return False

    def _join(self, op: Operation, sources: Values, targets: Values) -> None:
        in_order = zip(reversed(sources), reversed(targets), strict=False)
        is_in_order = op.like.startswith(_IN_ORDER) and op.like != "scf.reduce"
        self._link(in_order if is_in_order else itertools.product(sources, targets))

    def _link(self, pairs: Iterable[tuple[tree.Value, tree.Value]], *, are_copied: bool = False) -> None:
        for source, target in pairs:
            if _HAS_FLOATS.search(source.type) and _HAS_FLOATS.search(target.type):
                self._edges[source.name].append(target.name)
                if _is_memref(source) and _is_memref(target) and not are_copied:
                    self._edges[target.name].append(source.name)


def _is_memref(value: tree.Value) -> bool:
    return value.type.startswith("memref<")


def _around(op: Operation) -> Iterator[Operation]:
    while op.parent is not None:
        yield (op := op.parent)


def is_loop(op: Operation) -> bool:
    if Trait.LOOP in op.traits:
        return True
    if op.like.startswith("linalg."):
        maps = op.attribute("indexing_maps") or op.attribute("linalg.memoized_indexing_maps")
        output = maps and maps.items[-1]
        return bool(output) and sum(isinstance(one, Dimension) for one in output.results) < output.dimensions
    return any(map(_branches_back, op.written.regions))


def _branches_back(region: Sequence[tree.Block]) -> bool:
    passed = set()
    for block in region:
        passed.add(block.label)
        if block.operations and not passed.isdisjoint(block.operations[-1].successors):
            return True
    return False
