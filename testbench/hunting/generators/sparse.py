"""The family `sparse`: a `linalg.generic` over sparse and dense tensors and what follows it, through the sparsifier."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from testbench.hunting.generators.choices import Choices, Generated, tensor_type
from testbench.hunting.generators.sparse_body import KernelBody, Term
from testbench.hunting.generators.sparse_chain import LaterOperations, Link
from testbench.hunting.generators.sparse_tensors import SparseFormat, choose_format, small_integers, sparse_data
from testbench.values.types import Array

# Raise this version with any change that gives a seed other cases, so that a stored hunt does not resume among them.
GENERATOR = 2

_DTYPES = {"f64": np.float64, "f32": np.float32, "i64": np.int64, "i32": np.int32}
_STRATEGIES = {
    "none": 76,
    "dense-outer-loop": 6,
    "any-storage-outer-loop": 6,
    "dense-any-loop": 6,
    "any-storage-any-loop": 6,
}

# The traits of plainest choices, each with the choice that takes it away.
PLAIN_TRAITS = {"runtime library": "codegen"}


@dataclass(frozen=True)
class _Tensor:
    name: str
    # The loop behind each dimension.
    loops: tuple[int, ...]
    format: SparseFormat | None
    data: Array


def generate(choices: Choices) -> Generated:
    return _Kernel(choices).generated()


class _Kernel:
    def __init__(self, choices: Choices) -> None:
        self._choices = choices
        self._element = choices.pick("element", list(_DTYPES), (5, 2, 1, 2))
        self._is_dynamic = choices.chance("dynamic", 0.3, "dynamic shapes")
        count = choices.weighted("loops", {1: 15, 2: 50, 3: 35})
        self._sizes = [choices.weighted(f"size{n}", {2: 2, 1: 0.5, 3: 2, 4: 4, 6: 3}) for n in range(count)]
        if choices.chance("long", 0.35):
            # This loop is longer than any vector, and not a multiple of most.
            self._sizes[choices.pick("long.loop", range(count)[::-1])] = choices.pick("long.size", (9, 12, 18, 20))
        self._form = choices.weighted("form", {"expression": 74, "select": 4, "reduce": 5, "unary": 8, "binary": 9})
        if self._form == "expression":
            operands = choices.weighted("operands", {1: 30, 2: 50, 3: 20})
        else:
            operands = 2 if self._form == "binary" else 1
        self._inputs = [self._input(number) for number in range(operands)]
        self._output = self._choose_output()

    def _shape(self, loops: Sequence[int]) -> list[int]:
        return [self._sizes[loop] for loop in loops]

    def _choose_loops(self, key: str, subsets: Sequence[tuple[int, ...]], first_weight: float) -> tuple[int, ...]:
        """Pick the loops that index a tensor from `subsets`, and sometimes reverse them.

        The first subset's weight is `first_weight` times the number of subsets, and each other's is 1.
        """
        loops = self._choices.pick(key, subsets, [first_weight * len(subsets), *[1] * (len(subsets) - 1)])
        return (
            loops[::-1] if len(loops) > 1 and self._choices.chance(f"{key}.transposed", 0.12, "transposed") else loops
        )

    def _loop_subsets(self, smallest: int) -> list[tuple[int, ...]]:
        """Every subset of the loops that has at least `smallest` members, the largest first."""
        every = range(len(self._sizes))
        return [
            subset for size in range(len(every), smallest - 1, -1) for subset in itertools.combinations(every, size)
        ]

    def _input(self, number: int) -> _Tensor:
        key = f"in{number}"
        subsets = self._loop_subsets(1)
        if self._form != "expression":
            subsets = subsets[:1]
        loops = self._choose_loops(f"{key}.loops", subsets, 0.6)
        shape = self._shape(loops)
        if (
            number
            and self._form != "binary"
            and not self._choices.chance(f"{key}.sparse", 0.5, "several sparse inputs")
        ):
            return _Tensor(key, loops, None, small_integers(self._choices, key, shape))
        format_ = choose_format(self._choices, key, "input", shape)
        return _Tensor(key, loops, format_, sparse_data(self._choices, key, shape, format_))

    def _choose_output(self) -> _Tensor:
        # Some tensor must give each loop its bound.
        unbound = set(range(len(self._sizes))).difference(*(tensor.loops for tensor in self._inputs))
        subsets = [subset for subset in self._loop_subsets(0) if unbound <= set(subset)]
        # The first subset has all the loops, and so reduces none.
        if self._form == "select":
            subsets = subsets[:1]
        elif self._form == "reduce":
            subsets = subsets[1:]
        loops = self._choose_loops("out.loops", subsets, 0.45)
        shape, may_be_sparse = self._shape(loops), bool(loops) and self._form != "reduce"
        if len(loops) < len(self._sizes):
            self._choices.traits.add("reduction")
        if may_be_sparse and self._choices.chance("out.sparse", 0.35, "sparse output"):
            return _Tensor("out", loops, choose_format(self._choices, "out", "output", shape), np.zeros(shape, int))
        return _Tensor("out", loops, None, small_integers(self._choices, "out", shape))

    def _with_axis_per_loop(self, tensor: _Tensor, array: Array) -> Array:
        """The tensor's array with its axes in the order of the loops, and an axis of size 1 for each other loop."""
        missing = tuple(loop for loop in range(len(self._sizes)) if loop not in tensor.loops)
        return np.expand_dims(array.transpose(np.argsort(tensor.loops)), missing)

    def _term(self, tensor: _Tensor) -> Term:
        format_ = tensor.format
        stored = (
            self._with_axis_per_loop(tensor, format_.stored(tensor.data)) if format_ and not format_.has_batch else None
        )
        return Term(f"%x_{tensor.name}", self._with_axis_per_loop(tensor, tensor.data), stored)

    def _compute(self, body: KernelBody) -> tuple[str, Array, Array]:
        """Write the kernel's body. Return the name that it yields, and the output's contents before and after."""
        output, terms = self._output, [self._term(tensor) for tensor in self._inputs]
        reduced = tuple(loop for loop in range(len(self._sizes)) if loop not in output.loops)

        def summed(term: Term) -> Array:
            array = np.add.reduce(np.broadcast_to(term.value, self._sizes), reduced)
            return np.asarray(array).transpose(np.argsort(np.argsort(output.loops)))

        form = self._form if all(term.stored is not None for term in terms) else "expression"
        if form == "expression":
            term = body.expression(terms)
            if reduced or (not output.format and self._choices.chance("update", 0.2, "update")):
                total = body.arithmetic("add", Term("%x_out", np.asarray(0)), term)
                return total.name, output.data, output.data + summed(term)
            return term.name, output.data, summed(term)
        self._choices.traits.add(form)
        # The dialect lets the result of these operations feed only the output or a `sparse_tensor.reduce`.
        semiring = {"select": body.selected, "unary": body.unary, "binary": body.binary, "reduce": lambda term: term}
        term = semiring[form](*terms)  # type: ignore[operator]
        if reduced:
            return body.custom_sum("%x_out", term), np.zeros_like(output.data), summed(term)
        return term.name, output.data, summed(term)

    def _type(self, tensor: _Tensor, *, dense: bool = False) -> str:
        shape: Sequence[int | str] = "?" * len(tensor.loops) if self._is_dynamic else self._shape(tensor.loops)
        return tensor_type(shape, self._element, f"#{tensor.name}" if tensor.format and not dense else None)

    def _boundary(self) -> tuple[list[str], list[str]]:
        """The function's parameters, and the operations that make the tensors which are not passed in as they are."""
        parameters, lines, output = [], [], self._output
        for tensor in self._inputs:
            format_, name = tensor.format, f"%{tensor.name}"
            if format_ and (format_.has_batch or self._choices.chance(f"{tensor.name}.converted", 0.12, "conversion")):
                dense = self._type(tensor, dense=True)
                parameters.append(f"{name}_dense: {dense}")
                lines.append(f"{name} = sparse_tensor.convert {name}_dense : {dense} to {self._type(tensor)}")
            else:
                parameters.append(f"{name}: {self._type(tensor)}")
        if not output.format:
            return [*parameters, f"%out: {self._type(output)}"], lines
        loops = output.loops if self._is_dynamic else ()
        lines += [f"%size{loop} = arith.constant {self._sizes[loop]} : index" for loop in loops]
        return parameters, [
            *lines,
            f"%out = tensor.empty({', '.join(f'%size{n}' for n in loops)}) : {self._type(output)}",
        ]

    def _generic(self, body: KernelBody, yielded: str) -> list[str]:
        every, tensors, result = range(len(self._sizes)), [*self._inputs, self._output], self._type(self._output)
        maps = (f"affine_map<({_indices(every)}) -> ({_indices(tensor.loops)})>" for tensor in tensors)
        kinds = ('"parallel"' if loop in self._output.loops else '"reduction"' for loop in every)
        names = ", ".join(f"%{tensor.name}" for tensor in self._inputs)
        return [
            f"%result = linalg.generic {{indexing_maps = [{', '.join(maps)}], iterator_types = [{', '.join(kinds)}]}}",
            f"ins({names} : {', '.join(map(self._type, self._inputs))})",
            f"outs(%out : {result}) {{",
            f"^bb0({', '.join(f'%x_{tensor.name}: {self._element}' for tensor in tensors)}):",
            *body.lines,
            f"linalg.yield {yielded} : {self._element}",
            f"}} -> {result}",
        ]

    def generated(self) -> Generated:
        body, output = KernelBody(self._choices, self._element, self._sizes), self._output
        yielded, initial, expected = self._compute(body)
        parameters, preparations = self._boundary()
        chain = LaterOperations(
            self._choices, self._element, Link("%result", self._type(output), expected, output.format)
        )
        if not self._is_dynamic:
            chain.extend()
        types = ", ".join(link.type for link in chain.results)
        lines = [f"#{tensor.name} = {tensor.format.text}" for tensor in (*self._inputs, output) if tensor.format]
        lines += chain.aliases
        lines.append(f"func.func @kernel({', '.join([*parameters, *chain.parameters])}) -> ({types}) {{")
        lines += [*body.constants.values(), *preparations, *self._generic(body, yielded), *chain.lines]
        lines += [f"return {', '.join(link.name for link in chain.results)} : {types}", "}\n"]
        args = [*(tensor.data for tensor in self._inputs), *([] if output.format else [initial]), *chain.arguments]
        dtype = _DTYPES[self._element]
        return Generated(
            "\n".join(lines),
            _pipeline(self._choices),
            tuple(np.array(array, dtype) for array in args),
            tuple(np.array(link.data, dtype) for link in chain.results),
        )


def _indices(loops: Sequence[int]) -> str:
    return ", ".join("ijk"[loop] for loop in loops)


def _pipeline(choices: Choices) -> str:
    codegen = choices.chance("codegen", 0.6, "no runtime library")
    options = []
    if codegen:
        options.append("enable-runtime-library=false")
    else:
        choices.traits.add("runtime library")
    if choices.chance("vectors", 0.4, "vectors"):
        options.append(f"vl={choices.pick('vl', (2, 4, 8, 16))}")
        if choices.chance("reassociate", 0.5):
            options.append("reassociate-fp-reductions")
        if choices.chance("index32", 0.5):
            options.append("enable-index-optimizations")
    if (strategy := choices.weighted("parallel", _STRATEGIES)) != "none":
        choices.traits.add("parallel loops")
        options.append(f"parallelization-strategy={strategy}")
    if choices.chance("initialize", 0.2, "buffer initialization"):
        options.append("enable-buffer-initialization")
    if choices.chance("iterators", 0.02, "sparse iterators"):
        options.append("sparse-emit-strategy=sparse-iterator")
    before = choices.some_of(0.08, "canonicalize", "cse", "linalg-fuse-elementwise-ops")
    return ",".join([*before, f"sparsifier{{{' '.join(options)}}}"])
