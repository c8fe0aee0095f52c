"""Passes and options that upstream has renamed or removed. One is changed only where the toolchain lacks it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from testbench.passes.catalog import PassInfo
from testbench.passes.pipeline import Pipeline
from testbench.passes.syntax import Step, join_options, map_leaves, parse, split_options

_RENAMED = {
    "sparse-compiler": "sparsifier",
    "convert-memref-to-llvm": "finalize-memref-to-llvm",
    "convert-std-to-llvm": "convert-func-to-llvm",
    "convert-scf-to-std": "convert-scf-to-cf",
    "test-expand-math": "math-expand-ops",
    "std-expand": "memref-expand",
}
_PARTIAL_BUFFERIZATION = (
    "one-shot-bufferize{{dialect-filter={} copy-before-write unknown-type-conversion=identity-layout-map}}"
)
# These do an old pass's job with other code, so a fault in them is not the reported one.
_STAND_INS = {
    "buffer-deallocation": "buffer-deallocation-pipeline",
    "func-bufferize": "one-shot-bufferize{bufferize-function-boundaries dialect-filter=func,bufferization "
    "function-boundary-type-conversion=identity-layout-map}",
    "bufferization-bufferize": _PARTIAL_BUFFERIZATION.format("bufferization"),
    "tensor-constant-bufferize": _PARTIAL_BUFFERIZATION.format("arith,bufferization"),
    "std-bufferize": _PARTIAL_BUFFERIZATION.format("arith,bufferization"),
    "finalizing-bufferize": "canonicalize",
    "convert-linalg-to-llvm": "convert-linalg-to-loops",
    "test-lower-to-llvm": "lower-to-llvm",
} | {
    f"{dialect}-bufferize": _PARTIAL_BUFFERIZATION.format(f"{dialect},bufferization")
    for dialect in ("arith", "linalg", "scf", "shape", "tensor", "vector")
}
_OPTIONS = {"allow-return-allocs": "allow-return-allocs-from-loops"}
# Each of these, with this value, asked for what is now always done.
_NOW_THE_ONLY_WAY = {"use-opaque-pointers": ("", "1", "true"), "create-deallocs": ("0", "false")}


class Upgraded(NamedTuple):
    steps: tuple[Step, ...]
    changes: list[str]
    # Whether any of the steps stands in for a pass that is gone.
    has_stand_ins: bool


def upgraded_passes(steps: Sequence[Step], catalog: Mapping[str, PassInfo]) -> Upgraded:
    """The steps with old names of passes and options replaced."""
    changes: list[str] = []
    stood_in = []

    def upgraded(old: Step) -> list[Step]:
        new = _RENAMED.get(old.name) or _STAND_INS.get(old.name)
        if old.name in catalog or new is None:
            return _with_todays_options(old, catalog, changes)
        changes.append(f"changed: the pass {old.name} is now {new}")
        if old.name in _STAND_INS:
            stood_in.append(old)
            return list(Pipeline(new)._steps)
        return _with_todays_options(replace(parse(new)[0], options=old.options), catalog, changes)

    return Upgraded(map_leaves(steps, upgraded), changes, bool(stood_in))


def _with_todays_options(step: Step, catalog: Mapping[str, PassInfo], changes: list[str]) -> list[Step]:
    known, options = catalog[step.name].options if step.name in catalog else {}, split_options(step.options)
    before: list[Step] = []
    for name in [name for name in options if name not in known]:
        if _OPTIONS.get(name) in known:
            changes.append(f"changed: {step.name}'s option {name} is now {_OPTIONS[name]}")
            options[_OPTIONS[name]] = options.pop(name)
        elif options[name] in _NOW_THE_ONLY_WAY.get(name, ()):
            changes.append(f"changed: {step.name} no longer needs its option {name}")
            del options[name]
        elif (step.name, name) == ("sparsification", "enable-gpu-libgen"):
            changes.append(
                "changed: sparsification's option enable-gpu-libgen is now sparse-gpu-codegen{num-threads=0}"
            )
            before = [] if options.pop(name) in ("false", "0") else [Step("sparse-gpu-codegen", "num-threads=0")]
    is_changed = options != split_options(step.options)
    return [*before, replace(step, options=join_options(options)) if is_changed else step]
