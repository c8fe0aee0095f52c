"""What a pipeline does about freeing buffers, as far as the names of its passes tell."""

import re
from collections.abc import Iterable
from enum import Enum, auto

from testbench.passes.syntax import Step, split_options

_LEAVES_FREEING = re.compile(
    r"(?:.*-)?bufferize(?:-.*)?|sparsif.*|sparse-(?:tensor|gpu)-codegen|buffer-results-to-out-params|affine-loop-fusion"
)
_DEALLOCATES = re.compile(r"(?!.*(?:simplification|lower-deallocations)$).*dealloc.*")


class Freeing(Enum):
    # The result came without its passes. It is held to the same as for KEPT.
    UNKNOWN = auto()
    # No pass is known to allocate or to free, so what the source frees must stay freed.
    KEPT = auto()
    # A pass allocates and leaves the freeing to a later one, which does not follow.
    LEFT = auto()
    # Deallocation has run after every such pass.
    DONE = auto()


def freeing_after(steps: Iterable[Step]) -> Freeing:
    steps = list(steps)
    freeing = Freeing.KEPT if steps else Freeing.UNKNOWN
    for step in steps:
        keeps_old_buffers = step.name == "expand-realloc" and split_options(step.options).get("emit-deallocs") in (
            "false",
            "0",
        )
        if keeps_old_buffers or _LEAVES_FREEING.fullmatch(step.name):
            freeing = Freeing.LEFT
        elif deallocates(step.name):
            freeing = Freeing.DONE
    return freeing


def deallocates(name: str) -> bool:
    return _DEALLOCATES.fullmatch(name) is not None
