"""Making the most of tests that were written for FileCheck, and never meant to run."""

import contextlib
import random
import re
from collections.abc import Collection

from testbench.hunting.corpus import loops
from testbench.hunting.corpus.attributes import sizes_in
from testbench.hunting.corpus.editing import Mutant, NoFit, places_in
from testbench.ir.building import mapped
from testbench.ir.generic import parse_generic
from testbench.ir.tree import Op, printed
from testbench.reducing.types import resized_text

_MOST_TRIPS, _LARGEST_SIZE = 5, 24
_WITH_BOUNDS = re.compile(rb"%([\w$.-]+) = test\.with_bounds\s*\{([^}]*)\}\s*: (\w+)(?!\w|<)")
_REFLECT_BOUNDS = re.compile(rb"test\.reflect_bounds\s*(?:\{[^}]*\}\s*)?(%[\w$.#-]+)\s*: (\S+)")
_CLAMPS = {b"smin": b"maxsi", b"smax": b"minsi", b"umin": b"maxui", b"umax": b"minui"}


def without_the_test_dialect(text: bytes) -> bytes:
    """Put stock operations for those with which upstream's tests give a value a range, since few builds have them."""

    def clamped(found: re.Match[bytes]) -> bytes:
        name, type_ = found[1], found[3]
        steps, last = [b'%%any_%s = "any.value"() : () -> %s' % (name, type_)], b"%any_" + name
        for bound, number in re.findall(rb"([su]m(?:in|ax)) = (-?\w+)", found[2]):
            limit, last, before = b"%%%s_%s" % (bound, name), b"%%within_%s_%s" % (bound, name), last
            steps.append(b"%s = arith.constant %s : %s" % (limit, number, type_))
            steps.append(b"%s = arith.%s %s, %s : %s" % (last, _CLAMPS[bound], before, limit, type_))
        return b" ".join(steps).replace(last + b" =", b"%" + name + b" =")

    return _REFLECT_BOUNDS.sub(rb'"any.use"(\1) : (\2) -> \2', _WITH_BOUNDS.sub(clamped, text))


def runnable_forms(text: str, entry: str, unknown: Collection[str]) -> list[str]:
    """Forms of a function that are quicker to run, and that stock tools can run. The best comes first.

    `unknown` names the operations that stand for any code. They keep most passes from doing anything.
    """
    root = parse_generic(text)[0]
    mutant = Mutant(mapped(root, _with_few_trips), entry, root, random.Random(0))
    with contextlib.suppress(NoFit):
        while unknown:
            _replace_an_unknown_operation(mutant, unknown)
    short = small = printed(mutant.finished())
    for size in (size for size in sizes_in(short) if size > _LARGEST_SIZE):
        small = resized_text(small, size, _LARGEST_SIZE)
    return [] if short == printed(root) else list(dict.fromkeys([small, short]))


def _with_few_trips(op: Op) -> Op:
    trips = loops.constant_trips(op) if op.name == "affine.for" else None
    if not trips or not trips[_MOST_TRIPS:]:
        return op
    return loops.with_bound(op, "upper", f"() -> ({trips[_MOST_TRIPS]})")


def _replace_an_unknown_operation(mutant: Mutant, unknown: Collection[str]) -> None:
    """What it is given is stored for the caller, and what it gives becomes a parameter."""
    place = mutant.one_of([one for one in places_in(mutant.function) if one.op.name in unknown][:1])
    seen = filter(loops.can_be_recorded, place.op.operands)
    mutant.put(place.op, *(op for value in seen for op in loops.recorded(mutant, place, value)))
