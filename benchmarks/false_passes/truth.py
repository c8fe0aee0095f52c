"""Whether a damaged function is wrong, by the JIT and the memory checker on inputs of its own. The judge has no say."""

import contextlib
import copy

import numpy as np

import testbench as tb
from testbench.errors import Halt
from testbench.ir.types import MemRefType, ScalarType
from testbench.passes.finishing import finishing_pipeline
from testbench.values.elements import dtype_of
from testbench.values.types import parse_type

_ATTEMPTS, _MOST_INPUTS, _MOST_ELEMENTS = 60, 20, 100_000
_SECONDS = 3
_FAILURES = (tb.Error, Halt)


def _numbers(random, element, shape, attempt):
    """Small whole numbers, on which any order of a sum is exact. Every third input uses the whole of its type."""
    dtype = dtype_of(element)
    if dtype.kind == "b":
        return np.asarray(random.random(shape) < 0.5)
    if attempt % 3 == 2 and element.text != "index":
        if dtype.kind in "iu":
            return np.asarray(random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype))
        return np.asarray(random.uniform(0.5, 4, shape)).astype(dtype)
    lowest = -6 if attempt % 3 and element.text != "index" else 0
    return np.asarray(random.integers(lowest, 3 if attempt % 2 else 7, shape)).astype(dtype)


def _argument(random, type_, size, attempt):
    if isinstance(type_, ScalarType):
        return size if type_.text == "index" and random.random() < 0.3 else _numbers(random, type_, (), attempt).item()
    shape = [(size if attempt % 4 else int(random.integers(1, 9))) if one is None else one for one in type_.shape]
    if np.prod(shape, dtype=float) > _MOST_ELEMENTS:
        raise tb.UsageError("too large")
    return _numbers(random, type_.element, shape, attempt)


class Truth:
    """It has no inputs if the source or the pass's real result cannot be run in this way."""

    def __init__(self, name, source, result, parameters, may_leak):
        """`may_leak` says that the pass leaves the freeing to a later one."""
        self._name, self._may_leak, self.calls = name, may_leak, []
        # Passes that we add to reach the JIT do not free what they allocate.
        self._sees_leaks = "tensor<" not in result
        with contextlib.suppress(*_FAILURES):
            self._types = [parse_type(text) for text in parameters]
            inputs = self._defined_inputs(source)
            before, after = (self._observations(text, inputs) if inputs else [] for text in (source, result))
            # A real result that reads freed memory gives other values each time, whatever the damage.
            self.calls = [
                (args, got)
                for args, wanted, got in zip(inputs, before, after, strict=False)
                if not (isinstance(wanted, str) or isinstance(got, str) or any(map(_differ, wanted, got)))
            ]

    def _defined_inputs(self, source):
        random, inputs = np.random.default_rng(0), []
        with tb.jit(source, interpret=True, timeout=_SECONDS) as module:
            for attempt in range(_ATTEMPTS if self._types else 1):
                size = int(random.integers(2, 12))
                args = [_argument(random, type_, size, attempt) for type_ in self._types]
                try:
                    module[self._name](*copy.deepcopy(args))
                    inputs.append(args)
                except tb.Failed as failure:
                    if failure.outcome.status != "undefined":
                        break
                if len(inputs) == _MOST_INPUTS:
                    break
        return inputs

    def _observations(self, text, inputs):
        """The values after each call, up to the words for how one failed."""
        options, seen = {"sanitize": self._sees_leaks, "timeout": _SECONDS}, []
        # Damaged code can corrupt the heap, so that the process fails only as it ends.
        with contextlib.suppress(tb.Failed), tb.jit(text, finishing_pipeline(text), opt_level=0, **options) as module:
            for args in map(copy.deepcopy, inputs):
                try:
                    returned = module[self._name](*args)
                except tb.Failed as failure:
                    kinds = [finding.kind for finding in failure.outcome.findings]
                    if not (self._may_leak and set(kinds) == {"leak"}):
                        seen.append(f"{failure.outcome.status} {kinds}")
                    break
                values = returned if isinstance(returned, tuple) else () if returned is None else (returned,)
                memrefs = (arg for arg, type_ in zip(args, self._types, strict=True) if isinstance(type_, MemRefType))
                seen.append([*values, *memrefs])
        return seen

    def why_wrong(self, text):
        """What shows that this text does something else than the real result, or None if nothing does."""
        with contextlib.suppress(*_FAILURES):
            seen = self._observations(text, [args for args, _ in self.calls])
            for (args, wanted), got in zip(self.calls, seen, strict=False):
                if isinstance(got, str) or any(map(_differ, wanted, got)):
                    return f"{got if isinstance(got, str) else 'other values'} for {str(args)[:300]}"
        return None


def _differ(wanted, got):
    wanted, got = np.asarray(wanted), np.asarray(got)
    if wanted.shape != got.shape or wanted.dtype.kind in "biu":
        return not np.array_equal(wanted, got)
    # No order of a short sum of positive numbers is this far from another.
    rtol = {2: 3e-2, 4: 2e-5}.get(wanted.real.itemsize, 1e-12)
    return not np.allclose(got.astype(complex), wanted.astype(complex), rtol, 0, equal_nan=True)
