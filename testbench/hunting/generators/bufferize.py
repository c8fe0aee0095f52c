"""The family `bufferize`: tensor programs with control flow, through bufferization and deallocation."""

from collections.abc import Callable, Sequence

import numpy as np

from testbench.hunting.generators import bufferize_operations
from testbench.hunting.generators.bufferize_scope import State, Tensor, TensorScope
from testbench.hunting.generators.choices import Choices, Generated
from testbench.hunting.generators.scope import MAX_NESTING, Loop, declared, names_of, types_of, with_types

# Raise this version with any change that gives a seed other cases, so that a stored hunt does not resume among them.
GENERATOR = 2

_SHAPES = ((4,), (8,), (2, 4), (4, 4), (2, 2))

PLAIN_TRAITS: dict[str, str] = {}


def generate(choices: Choices) -> Generated:
    count = choices.pick("arguments", (1, 2, 3))
    tensors = [Tensor(f"%t{n}", choices.pick(f"shape{n}", _SHAPES)) for n in range(count)]
    state: State = {t.name: choices.numbers(t.name).randint(1, 40, t.shape).astype(np.int32) for t in tensors}
    state |= {"%x": np.int32(-7), "%yes": True, "%no": False}
    scope = TensorScope(choices, tensors=list(tensors))
    _add_statements(scope, "s", 8)
    # A result may be an older value, because a write in place shows only in a value that is read afterwards.
    results = [scope.any_tensor(f"result{n}") for n in range(choices.pick("results", (1, 2, 3, 4)))]
    function = _function_text("func.func @kernel", tensors, scope, results)
    final = scope.run(state)
    expect = tuple(np.array(final[result.name], np.int32) for result in results)
    return Generated(
        "\n".join([*scope.symbols, function]), _pipeline(choices), tuple(state.values()), expect, sanitize=True
    )


def _function_text(head: str, parameters: Sequence[Tensor], body: TensorScope, results: Sequence[Tensor]) -> str:
    head += f"({declared(parameters)}, %x: i32, %yes: i1, %no: i1) -> ({types_of(results)}) {{"
    return "\n".join([head, *body.lines, f"return {with_types(results)}", "}\n"])


def _add_statements(scope: TensorScope, key: str, most: int) -> None:
    """Add up to `most` random statements to the scope."""
    nesting = {_if: 7, _for: 8, _while: 3, _call: 6, _forall: 5} if scope.depth < MAX_NESTING else {}
    weights: dict[Callable[[TensorScope, str], None] | None, float] = {None: 20}
    weights.update([*bufferize_operations.WEIGHTS.items(), *nesting.items()])
    scope.add_statements(key, most, weights)


def _add_operation(
    scope: TensorScope,
    like: Sequence[Tensor],
    lines: list[str],
    compute: Callable[[State], list[object]],
    skip: int = 0,
) -> None:
    """Add an operation whose results have the shapes of the tensors in `like`, and whose text is `lines`.

    `compute` gives their NumPy values. Before them come `skip` results that are not tensors, and go unused.
    """
    results = [Tensor(scope.fresh(), tensor.shape) for tensor in like]
    names = [*(scope.fresh() for _ in range(skip)), *(result.name for result in results)]
    scope.lines += [f"{', '.join(names)} = {lines[0]}", *lines[1:]]
    scope.steps.append(lambda state: state.update(zip(names[skip:], compute(state), strict=True)))
    scope.tensors += results


def _pick_tensors(scope: TensorScope, key: str) -> list[Tensor]:
    """One or two of the tensors in the scope."""
    return [scope.any_tensor(f"{key}.value{n}") for n in range(scope.choices.pick(f"{key}.values", (1, 2)))]


def _fill_region(scope: TensorScope, key: str, like: Sequence[Tensor]) -> list[Tensor]:
    """Add random statements to a region's scope, and return tensors for it to yield, shaped as those in `like`."""
    _add_statements(scope, f"{key}.", 3)
    return [scope.any_tensor(f"{key}.yield{n}", tensor) for n, tensor in enumerate(like)]


def _evaluate(scope: TensorScope, state: State, tensors: Sequence[Tensor]) -> list[object]:
    """The NumPy values of `tensors` after the scope has run from `state`."""
    after = scope.run(state)
    return [after[tensor.name] for tensor in tensors]


def _if(scope: TensorScope, key: str) -> None:
    like, flag = _pick_tensors(scope, key), scope.choices.pick(f"{key}.flag", scope.flags)
    branches = []
    for side in ("then", "else"):
        inner = scope.inner()
        branches.append((inner, _fill_region(inner, f"{key}.{side}", like)))
    texts = ["\n".join([*inner.lines, f"scf.yield {with_types(yielded)}"]) for inner, yielded in branches]

    def compute(state: State) -> list[object]:
        inner, yielded = branches[0] if state[flag] else branches[1]
        return _evaluate(inner, state, yielded)

    _add_operation(
        scope, like, [f"scf.if {flag} -> ({types_of(like)}) {{", texts[0], "} else {", texts[1], "}"], compute
    )


def _loop(scope: TensorScope, key: str) -> tuple[Loop[Tensor], Callable[[State], list[object]]]:
    """A loop with a random body, and the function that computes its results."""
    initial = _pick_tensors(scope, key)
    carried = [Tensor(scope.fresh(), tensor.shape) for tensor in initial]
    trips = scope.choices.pick(f"{key}.trips", (2, 3, 1, 0), (4, 4, 1, 1))
    zero, one, two, end = map(scope.index, (0, 1, 2, trips))
    counter, inner = scope.fresh(), scope.inner(*carried)
    odd = inner.emit(f"arith.remui {counter}, {two} : index", lambda state: state[counter] % 2)
    inner.counters.append(odd)
    inner.flags.append(inner.emit(f"arith.cmpi eq, {odd}, {one} : index", lambda state: state[odd] == 1))
    yielded = _fill_region(inner, key, initial)

    def compute(state: State) -> list[object]:
        values = [state[tensor.name] for tensor in initial]
        for trip in range(trips):
            bound = {tensor.name: value for tensor, value in zip(carried, values, strict=True)}
            values = _evaluate(inner, state | bound | {counter: trip}, yielded)
        return values

    return Loop(counter, zero, one, end, initial, carried, inner, yielded), compute


def _for(scope: TensorScope, key: str) -> None:
    loop, compute = _loop(scope, key)
    _add_operation(scope, loop.initial, loop.as_for(), compute)


def _while(scope: TensorScope, key: str) -> None:
    loop, compute = _loop(scope, key)
    _add_operation(scope, loop.initial, loop.as_while(), compute, skip=1)


def _forall(scope: TensorScope, key: str) -> None:
    """Add a parallel loop in which each iteration replaces its own rows of a shared tensor.

    No iteration reads another's rows of it, and some rows may belong to none.
    """
    whole = scope.any_tensor(f"{key}.a")
    rows, rest = whole.shape[0], list(whole.shape[1:])
    height = scope.choices.pick(f"{key}.height", [size for size in (1, 2) if size <= rows])
    trips = scope.choices.pick(f"{key}.trips", range(rows // height, 0, -1), [4, *[1] * (rows // height - 1)])
    counter, shared, step = scope.fresh(), scope.fresh(), scope.index(height)
    inner = scope.inner()
    start = inner.emit(f"arith.muli {counter}, {step} : index", lambda state: state[counter] * height)
    tile = Tensor("", (height, *rest))
    window = f"[{', '.join([start, *['0'] * len(rest)])}] {[height, *rest]} {[1] * len(tile.shape)}"
    source = whole.name if scope.choices.chance(f"{key}.outer", 0.3) else shared
    inner.define(
        tile.shape,
        f"tensor.extract_slice {source}{window} : {whole.type} to {tile.type}",
        lambda state: state[whole.name][state[start] : state[start] + height],
    )
    (computed,) = _fill_region(inner, key, [tile])

    def compute(state: State) -> list[object]:
        result = state[whole.name].copy()
        for trip in range(trips):
            (result[trip * height : (trip + 1) * height],) = _evaluate(inner, state | {counter: trip}, [computed])
        return [result]

    lines = [
        f"scf.forall ({counter}) in ({trips}) shared_outs({shared} = {whole.name}) -> ({whole.type}) {{",
        *inner.lines,
        "scf.forall.in_parallel {",
        f"tensor.parallel_insert_slice {computed.name} into {shared}{window} : {tile.type} into {whole.type}",
        "}",
        "}",
    ]
    _add_operation(scope, [whole], lines, compute)


def _call(scope: TensorScope, key: str) -> None:
    passed, name = _pick_tensors(scope, key), f"@f{next(scope.numbers)}"
    parameters = [Tensor(scope.fresh(), tensor.shape) for tensor in passed]
    inner = scope.callee(tensors=list(parameters))
    _add_statements(inner, f"{key}.", 3)
    results = _pick_tensors(inner, f"{key}.return")
    visibility = "private " if scope.choices.chance(f"{key}.private", 0.7) else ""
    scope.symbols.append(_function_text(f"func.func {visibility}{name}", parameters, inner, results))

    def compute(state: State) -> list[object]:
        bound = {inside.name: state[outside.name] for inside, outside in zip(parameters, passed, strict=True)}
        return _evaluate(inner, state | bound, results)

    type_ = f"({types_of(passed)}, i32, i1, i1) -> ({types_of(results)})"
    _add_operation(scope, results, [f"func.call {name}({names_of(passed)}, %x, %yes, %no) : {type_}"], compute)


def _pipeline(choices: Choices) -> str:
    options = ["bufferize-function-boundaries", "allow-return-allocs-from-loops"]
    options += choices.some_of(0.04, "copy-before-write")
    options += choices.some_of(0.35, "function-boundary-type-conversion=identity-layout-map")
    options += choices.some_of(0.15, "unknown-type-conversion=identity-layout-map")
    options += choices.some_of(0.15, "analysis-heuristic=top-down", "analysis-heuristic=bottom-up-from-terminators")[:1]
    passes = choices.some_of(0.08, "inline", "linalg-generalize-named-ops", "linalg-fuse-elementwise-ops")
    passes += choices.some_of(0.1, "fold-tensor-subset-ops", "loop-invariant-subset-hoisting")
    passes += choices.some_of(0.2, "canonicalize", "cse", "loop-invariant-code-motion")
    passes += choices.some_of(0.3, "eliminate-empty-tensors")
    passes.append(f"one-shot-bufferize{{{' '.join(options)}}}")
    passes += choices.some_of(0.1, "fold-memref-alias-ops")
    placing = choices.some_of(0.15, "buffer-hoisting", "buffer-loop-hoisting")
    placing += choices.some_of(0.08, "promote-buffers-to-stack")
    passes += [f"func.func({name})" for name in placing]
    ownership = "".join(choices.some_of(0.3, "private-function-dynamic-ownership"))
    return ",".join([*passes, f"buffer-deallocation-pipeline{{{ownership}}}", "lower-to-llvm"])
