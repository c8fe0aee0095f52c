"""Inputs whose elements are variables, and inputs that have the numbers which a solver chose for those."""

import math

import numpy as np

from testbench.interpret.data import Data, format_of, width_of
from testbench.interpret.integers import wrap
from testbench.ir.types import FloatType, Type
from testbench.model.comparison import Trial
from testbench.solving.terms import BOOL, all_of, applied, variable


def variables(name: str, element: Type, shape: tuple[int, ...], trial: Trial) -> Data:
    """A float is made from a variable for its bits."""
    assert trial.path
    made = trial.path.solver.inputs
    if (name, element, shape) not in made:
        trial.path.solver.spend(math.prod(shape))
        terms = [variable((name, place), width_of(element)) for place in range(math.prod(shape))]
        if isinstance(element, FloatType):
            terms = [applied("from_bits", element.name, bits) for bits in terms]
        made[name, element, shape] = Data(np.fromiter(terms, object, len(terms)).reshape(shape))
    data: Data = made[name, element, shape]
    tests = ("fp.isNaN", "fp.isInfinite") if trial.finite and isinstance(element, FloatType) else ()
    trial.path.assume(all_of(~applied(test, BOOL, one) for test in tests for one in data.array.flat))
    return data


def with_chosen(data: Data, name: str, element: Type, trial: Trial) -> Data:
    """A copy of a value with the elements that the trial has chosen for this name."""
    chosen = {place: bits for (owner, place), bits in trial.chosen if owner == name and place < data.array.size}
    if not chosen:
        return data
    array, bits = np.array(data.array), wrap(np.array(list(chosen.values()), object), width_of(element))
    array.flat[list(chosen)] = format_of(element).from_bits(bits) if isinstance(element, FloatType) else bits
    return Data(array)
