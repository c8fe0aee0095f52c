"""The interpreter's values as short text, for the message of a verdict."""

import math

import numpy as np

from testbench.interpret.data import Data, width_of
from testbench.interpret.sparse import SparseValue
from testbench.ir.types import Type
from testbench.refinement.aliasing import in_words
from testbench.refinement.inputs import Contents, as_dense
from testbench.refinement.source import DefinedRun
from testbench.refinement.subject import Subject

_MOST_ELEMENTS_SHOWN = 48


def shown_element(element: Data, type_: Type) -> str:
    if element.is_uninitialised:
        return "uninitialised"
    if element.is_poison:
        return "poison"
    if width_of(type_) == 1:
        return "true" if element.array else "false"
    return str(np.asarray(element.array)[()])


def shown(contents: Contents, type_: Type) -> str:
    """A value as nested lists, or a large one as its shape and its first elements."""
    if isinstance(contents, SparseValue) and math.prod(contents.shape) > _MOST_ELEMENTS_SHOWN:
        return f"{'x'.join(map(str, contents.shape))} elements, of which {len(contents.entries.indices[0])} are stored"
    data = as_dense(contents)
    if not data.shape:
        return shown_element(data, type_)
    if 0 < np.size(data.array) <= _MOST_ELEMENTS_SHOWN:
        return f"[{', '.join(shown(data[row], type_) for row in range(data.shape[0]))}]"
    places = zip(range(_MOST_ELEMENTS_SHOWN // 4), np.ndindex(data.shape), strict=False)
    first = "".join(f"{shown_element(data[place], type_)}, " for _, place in places)
    return f"{'x'.join(map(str, data.shape))} elements" + (f": {first}..." if first else "")


def shown_input(subject: Subject, run: DefinedRun) -> list[str]:
    """A line for each part of the input. Users know their own, so that has none."""
    lines: list[str] = []
    if run.input.call:
        return lines
    for position, type_ in enumerate(subject.function.function_type.inputs):
        lines.append(f"given argument {position + 1} = {shown(run.input.arguments[position], type_)}")
    for name, contents in run.input.globals.items():
        lines.append(f"given @{name} = {shown(contents, subject.symbols[name].attribute('type'))}")
    for call in run.behaviour.calls[: _MOST_ELEMENTS_SHOWN // 8]:
        for result, type_ in zip(call.results, call.callee.signature.results, strict=True):
            lines.append(f"{call.callee.name} returns {shown(result, type_)}")
    for number, later in enumerate(run.input.later, start=2):
        given = ", ".join(map(shown, later.arguments, subject.function.function_type.inputs))
        lines += [f"call {number} is given {given}"] if given else []
    if run.trial.overlap:
        lines.append(f"{in_words(run.trial.overlap)}; --no-alias leaves out such inputs")
    if run.trial.reverses_parallel_loops:
        lines.append("the result's parallel loops run from their last iteration to their first")
    if run.trial.gap:
        lines.append(f"each dynamic stride and offset skips {run.trial.gap} element(s)")
    if subject.is_scalable:
        lines.append(f"vscale = {run.trial.vscale}")
    return lines
