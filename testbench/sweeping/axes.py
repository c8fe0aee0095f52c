"""What a sweep can vary, and how each value changes a case."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from testbench.errors import UsageError, suggestion
from testbench.ir.brackets import closing
from testbench.ir.source import BYTECODE_MAGIC
from testbench.model.case import Case
from testbench.passes.catalog import PassInfo
from testbench.passes.gpu import SparseGpuKernels, SparseGpuLibgen
from testbench.passes.pipeline import format_options, from_steps
from testbench.passes.syntax import Step, join_options, leaves, map_leaves, split_options
from testbench.running.runner import rerun
from testbench.toolchain import builds

_ALIAS_AXES = ("encoding", "width")
_LAYOUTS = ("identity-layout-map", "fully-dynamic-layout-map")
_USUAL_VALUES: dict[str, dict[str, tuple[str, ...]]] = {
    "sparsifier": {
        "enable-runtime-library": ("true", "false"),
        "vl": ("0", "4"),
        "parallelization-strategy": ("none", "dense-outer-loop", "any-storage-any-loop"),
    },
    "one-shot-bufferize": {
        "function-boundary-type-conversion": ("infer-layout-map", *_LAYOUTS),
        "unknown-type-conversion": _LAYOUTS,
        "analysis-heuristic": ("bottom-up", "top-down", "bottom-up-from-terminators"),
    },
}
_GPU = {"none": None, "libgen": SparseGpuLibgen, "kernels": SparseGpuKernels}
_WIDTHS = ("0", "8", "16", "32", "64")


def encodings(rank: int) -> dict[str, str]:
    """The named encodings for a tensor of this rank, each as the text of its list of levels."""
    forward = [f"d{n}" for n in range(rank)]

    def levels(formats: Sequence[str], order: Sequence[str] = forward) -> str:
        return ", ".join(f"{where} : {how}" for where, how in zip(order, formats, strict=True))

    outer, all_compressed = ["dense"] * (rank - 1), ["compressed"] * rank
    named = {"csr": levels([*outer, "compressed"]), "dense": levels([*outer, "dense"])}
    named["loose"] = levels([*outer, "loose_compressed"])
    if rank > 1:
        coo = ["compressed(nonunique)", *["singleton(nonunique)"] * (rank - 2), "singleton"]
        soa = ["compressed(nonunique)", *["singleton(nonunique, soa)"] * (rank - 2), "singleton(soa)"]
        named |= {"csc": levels([*outer, "compressed"], forward[::-1]), "dcsr": levels(all_compressed)}
        named |= {"dcsc": levels(all_compressed, forward[::-1]), "dense-rows": levels(["compressed", *outer])}
        named |= {"coo": levels(coo), "coo-soa": levels(soa)}
    if rank == 2:
        named["bsr"] = "d0 floordiv 2 : dense, d1 floordiv 2 : compressed, d0 mod 2 : dense, d1 mod 2 : dense"
    return named


def _text_with_aliases(case: Case) -> str:
    """The source as text. Bytecode is printed by MLIR, which gives each encoding an alias."""
    if not case.source.data.startswith(BYTECODE_MAGIC):
        return case.source.data.decode(errors="replace")
    printed = rerun(case.compile_only(pipeline=case.pipeline._without_passes()))
    if printed.ir is None:
        raise UsageError(f"cannot look for an encoding in {case.source.name}: {printed.message}")
    return printed.ir


class Axes:
    """What a sweep varies. `values` maps the name of each axis to the values that it takes."""

    def __init__(self, case: Case, alias: str | None, vary: Mapping[str, Sequence[object] | None] | None) -> None:
        self._case = case
        self._alias = alias and f"#{alias.removeprefix('#')}"
        self._text = _text_with_aliases(case) if self._alias else ""
        self._span = self._find_definition() if self._alias else (0, 0)
        builds.probe(builds.locate(case.toolchain))
        self._passes = {
            step.name: builds.catalog_for(step, case.toolchain).get(step.name, PassInfo(""))
            for step in leaves(case.pipeline._steps)
        }
        asked = {name.replace("_", "-"): values for name, values in (vary or {}).items()}
        usual = [option for name in self._passes for option in _USUAL_VALUES.get(name, ())]
        if self._alias and asked.keys().isdisjoint(_ALIAS_AXES):
            # An alias always varies the encoding. It varies the width too if nothing else was asked for.
            implied = ("encoding",) if asked else _ALIAS_AXES
            asked = dict.fromkeys(implied) | asked
        if not vary:
            asked |= dict.fromkeys(usual)
        self.values = {name: self._checked_values(name, values) for name, values in asked.items()}
        if not self.values:
            raise UsageError("there is nothing to vary: name an encoding's alias, or options of the pipeline's passes")

    def _find_definition(self) -> tuple[int, int]:
        """The start and the end, in the source's text, of the encoding that the alias stands for."""
        defined = re.finditer(r"(?m)^\s*(#[\w$.]+)\s*=\s*(#sparse_tensor\.encoding\s*)<", self._text)
        spans = {found[1]: (found.start(2), closing(found.string, found.end(2))) for found in defined}
        if len(spans) == 1 and not self._case.source.is_original_text:
            # A module and bytecode do not keep the names that their text had, and MLIR makes up its own.
            (self._alias,) = spans
        if self._alias not in spans:
            raise UsageError(f"no sparse encoding is named {self._alias}; the source has: {', '.join(spans) or 'none'}")
        if len(re.findall(rf"{re.escape(self._alias or '')}(?![\w$.])", re.sub(r"//.*", "", self._text))) < 2:
            raise UsageError(f"no type uses {self._alias}, so varying it would try nothing")
        return spans[self._alias]

    @property
    def _written_encoding(self) -> str:
        return re.sub(r"//.*", "", self._text[slice(*self._span)])

    @property
    def _rank(self) -> int:
        dimensions = re.search(r"map\s*=\s*(?:\{[^}]*\}\s*)?\(([^()]*)\)", self._written_encoding)
        return dimensions[1].count(",") + 1 if dimensions else 1

    def _checked_values(self, name: str, values: Sequence[object] | None) -> tuple[str, ...]:
        """The values of an axis as text, or its usual ones if `values` is None. A bad one raises UsageError."""
        usual, allowed = self._known_values(name)
        if values is not None and (isinstance(values, str) or not isinstance(values, Sequence) or not values):
            raise UsageError(f"the values of {name} must be a list of one or more, or None for the usual ones")
        texts = tuple(dict.fromkeys(format_options({"": value})[1:] for value in values)) if values else usual
        for text in texts:
            is_list_of_levels = text.startswith("{(")
            if allowed and text not in allowed and not is_list_of_levels:
                raise UsageError(f"{name} must be one of {', '.join(allowed)}, not '{text}'{suggestion(text, allowed)}")
        return texts

    def _known_values(self, name: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The usual values of an axis, and all that it allows. The latter are empty if they are not known."""
        if name in _ALIAS_AXES and not self._alias:
            raise UsageError(f"to vary the {name}, name the alias of an encoding")
        if name == "width":
            return ("0", "32", "16"), _WIDTHS
        if name == "encoding":
            names = tuple(encodings(self._rank))
            return names, names
        if name == "gpu" and "sparsifier" in self._passes:
            return tuple(_GPU), tuple(_GPU)
        owners = [owner for owner, info in self._passes.items() if name in info.options]
        if not owners:
            known = [option for info in self._passes.values() for option in info.options]
            raise UsageError(
                f"no pass of the pipeline has an option '{name}'{suggestion(name, [*known, *_ALIAS_AXES])}"
            )
        choices = tuple(self._passes[owners[0]].options[name].choices)
        return _USUAL_VALUES.get(owners[0], {}).get(name) or choices or ("false", "true"), choices

    def case_for(self, values: Mapping[str, str]) -> Case:
        """The Case with these values written into its encoding and into the options of its passes."""

        def changed(step: Step) -> list[Step]:
            builder = _GPU[values.get("gpu", "none")] if step.name == "sparsifier" else None
            options = split_options(step.options) | (split_options(builder()._steps[0].options) if builder else {})
            options |= {name: value for name, value in values.items() if name in self._passes[step.name].options}
            return [replace(step, options=join_options(options))]

        source, (start, end) = self._case.source, self._span
        if self._alias:
            # The lines keep their numbers.
            new = self._encoding(values) + "\n" * self._text.count("\n", start, end)
            source = replace(source, data=(self._text[:start] + new + self._text[end:]).encode())
        gpu = self._case.gpu or ("emulated" if values.get("gpu", "none") != "none" else None)
        pipeline = from_steps(map_leaves(self._case.pipeline._steps, changed))
        return replace(self._case, source=source, pipeline=pipeline, gpu=gpu)

    def _encoding(self, values: Mapping[str, str]) -> str:
        """The text of the alias's encoding with the levels and the width that `values` chooses."""
        text = " ".join(self._written_encoding.split())
        if "encoding" in values:
            levels = encodings(self._rank).get(values["encoding"]) or values["encoding"][2:-2]
            widths = "".join(f", {width}" for width in re.findall(r"(?:pos|crd)Width ?= ?\d+", text))
            dimensions = ", ".join(f"d{n}" for n in range(self._rank))
            text = f"#sparse_tensor.encoding<{{ map = ({dimensions}) -> ({levels}){widths} }}>"
        if width := values.get("width"):
            text = re.sub(r", ?(?:pos|crd)Width ?= ?\d+", "", text)
            text = re.sub(r" ?\} ?>$", f", posWidth = {width}, crdWidth = {width} }}>", text)
        return text

    def misfit(self, values: Mapping[str, str]) -> str | None:
        """Why these values would make the program itself wrong, or None if they would not.

        MLIR checks neither block sizes nor index widths, and would get the blame.
        """
        shapes = re.findall(rf"tensor<((?:(?:\d+|\?)x)+)[^,]*, *{re.escape(self._alias or '')}\s*>", self._text)
        sizes = [size for shape in shapes for size in shape.split("x")[:-1]]
        if values.get("encoding") == "bsr" and any(int(n) % 2 if n != "?" else not self._case.args for n in sizes):
            return "blocks of 2 may not divide its shape"
        limit = 1 << (int(values.get("width", 0)) or 64)
        volumes = (math.prod(int(size) for size in shape.split("x")[:-1] if size != "?") for shape in shapes)
        if not self._case.args and any(volume >= limit for volume in volumes):
            return "its indices may overflow this width"
        return None
