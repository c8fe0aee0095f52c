"""The family `dealloc`: buffers that nothing frees yet, through control flow and ownership-based deallocation.

The programs keep to what the pass supports: they free nothing themselves, and no loop is made of `cf` branches.
"""

from collections.abc import Callable, Sequence

from testbench.hunting.generators import dealloc_operations
from testbench.hunting.generators.choices import Choices, Generated
from testbench.hunting.generators.dealloc_scope import PLAIN, BufferScope, Kind, MemRef
from testbench.hunting.generators.scope import MAX_NESTING, Loop, declared, names_of, types_of, with_types

# Raise this version with any change that gives a seed other cases, so that a stored hunt does not resume among them.
GENERATOR = 1

_FLAGS = "%yes: i1, %no: i1"

PLAIN_TRAITS: dict[str, str] = {}


def generate(choices: Choices) -> Generated:
    scope = BufferScope(choices)
    _add_statements(scope, "s", 6)
    # An old buffer that is read last of all shows a free that came too early.
    for number in range(choices.pick("shown", (1, 2, 3))):
        scope.show(choices.pick(f"shown{number}", scope.buffers[::-1] or [scope.allocate("frozen")]))
    lines = [*scope.symbols, f"func.func @kernel({_FLAGS}) {{", *scope.lines, "return", "}\n"]
    return Generated("\n".join(lines), _pipeline(choices), (True, False), None, sanitize=True)


def _add_statements(scope: BufferScope, key: str, most: int) -> None:
    """Add up to `most` random statements to the scope."""
    weights: dict[Callable[[BufferScope, str], None] | None, float] = {None: 16}
    weights.update(dealloc_operations.WEIGHTS.items())
    # LLVM 22 fails on most functions that have both kinds of control flow, so few programs mix them.
    control = scope.choices.weighted("control", {"both": 12, "regions": 53, "branches": 35})
    can_nest = scope.depth < MAX_NESTING
    has_regions, has_branches = can_nest and control != "branches", can_nest and control != "regions"
    weights |= {_if: 7, _for: 8, _while: 3} if has_regions else dict.fromkeys((_if, _for, _while), 0)
    weights |= {_call: 8 if can_nest else 0, _branch: 20 if has_branches and scope.is_function_body else 0}
    if control == "branches":
        # The pipeline expands a realloc into an scf.if.
        weights[dealloc_operations.realloc] = 0
    scope.add_statements(key, most, weights)


def _kinds(scope: BufferScope, key: str) -> list[Kind]:
    return [scope.any_kind(f"{key}.kind{n}") for n in range(scope.choices.pick(f"{key}.values", (1, 2)))]


def _new(scope: BufferScope, kinds: Sequence[Kind]) -> list[MemRef]:
    return [MemRef(scope.fresh(), kind) for kind in kinds]


def _pick(scope: BufferScope, key: str, kinds: Sequence[Kind]) -> list[MemRef]:
    return [scope.buffer(f"{key}{n}", kind) for n, kind in enumerate(kinds)]


def _fill_region(scope: BufferScope, key: str, kinds: Sequence[Kind]) -> list[MemRef]:
    """Add random statements to a region's scope, and return buffers of these kinds for it to pass on."""
    _add_statements(scope, f"{key}.", 3)
    return _pick(scope, f"{key}.yield", kinds)


def _if(scope: BufferScope, key: str) -> None:
    kinds = _kinds(scope, key)
    results = _new(scope, kinds)
    scope.lines.append(f"{names_of(results)} = scf.if {scope.flag(key)} -> ({types_of(results)}) {{")
    for side, end in (("then", "} else {"), ("else", "}")):
        inner = scope.inner()
        yielded = _fill_region(inner, f"{key}.{side}", kinds)
        scope.lines += [*inner.lines, f"scf.yield {with_types(yielded)}", end]
    scope.buffers += results


def _branch(scope: BufferScope, key: str) -> None:
    """Add a `cf.cond_br` whose sides meet again. A side may have no block of its own."""
    kinds, join = _kinds(scope, key), f"^join{next(scope.numbers)}"
    targets, blocks = [], []
    for side in ("then", "else"):
        if not scope.choices.chance(f"{key}.{side}.block", 0.75):
            targets.append(f"{join}({with_types(_pick(scope, f'{key}.{side}.direct', kinds))})")
            continue
        inner, label = scope.inner(is_function_body=True), f"^{side}{next(scope.numbers)}"
        passed = _fill_region(inner, f"{key}.{side}", kinds)
        targets.append(label)
        blocks += [f"{label}:", *inner.lines, f"cf.br {join}({with_types(passed)})"]
    joined = _new(scope, kinds)
    scope.lines += [f"cf.cond_br {scope.flag(key)}, {', '.join(targets)}", *blocks, f"{join}({declared(joined)}):"]
    scope.buffers += joined


def _loop(scope: BufferScope, key: str) -> tuple[Loop[MemRef], list[MemRef]]:
    """A loop with a random body, and its results."""
    kinds = _kinds(scope, key)
    initial = _pick(scope, f"{key}.initial", kinds)
    carried, results = _new(scope, kinds), _new(scope, kinds)
    zero, one, end = map(scope.index, (0, 1, scope.choices.pick(f"{key}.trips", (2, 3, 1, 0), (4, 4, 1, 1))))
    counter, inner = scope.fresh(), scope.inner(*carried)
    inner.counters.append(inner.emit(f"arith.index_cast {counter} : index to i32"))
    inner.flags.append(inner.emit(f"arith.cmpi eq, {counter}, {one} : index"))
    return Loop(counter, zero, one, end, initial, carried, inner, _fill_region(inner, key, kinds)), results


def _for(scope: BufferScope, key: str) -> None:
    loop, results = _loop(scope, key)
    scope.lines.append(f"{names_of(results)} = " + "\n".join(loop.as_for()))
    scope.buffers += results


def _while(scope: BufferScope, key: str) -> None:
    loop, results = _loop(scope, key)
    scope.lines.append(f"{scope.fresh()}, {names_of(results)} = " + "\n".join(loop.as_while()))
    scope.buffers += results


def _call(scope: BufferScope, key: str) -> None:
    kinds, name = _kinds(scope, key), f"@f{next(scope.numbers)}"
    passed, parameters = _pick(scope, f"{key}.passed", kinds), _new(scope, kinds)
    inner = scope.callee(buffers=list(parameters))
    _add_statements(inner, f"{key}.", 3)
    returned = [_returned(inner, f"{key}.return{n}") for n in range(scope.choices.pick(f"{key}.results", (1, 2)))]
    results = _new(scope, [buffer.kind for buffer in returned])
    outputs = types_of(returned)
    visibility = "private " if scope.choices.chance(f"{key}.private", 0.7) else ""
    head = f"func.func {visibility}{name}({declared(parameters)}, {_FLAGS}) -> ({outputs}) {{"
    scope.symbols.append("\n".join([head, *inner.lines, f"return {with_types(returned)}", "}"]))
    call = f"func.call {name}({names_of(passed)}, {scope.flag(key)}, %no)"
    scope.lines.append(f"{names_of(results)} = {call} : ({types_of(passed)}, i1, i1) -> ({outputs})")
    scope.buffers += results


def _returned(scope: BufferScope, key: str) -> MemRef:
    if scope.choices.chance(f"{key}.frozen", 0.7):
        return scope.buffer(key, Kind("frozen", scope.any_kind(key).type))
    # It is taken out of the scope, so that no other result can be the same buffer.
    scope.allocate("mutable")
    return MemRef(scope.buffers.pop().name, Kind("mutable", PLAIN))


def _pipeline(choices: Choices) -> str:
    passes = choices.some_of(0.12, "inline", "canonicalize", "cse", "drop-equivalent-buffer-results")
    placing = choices.some_of(0.25, "buffer-hoisting", "buffer-loop-hoisting")
    placing += choices.some_of(0.1, "promote-buffers-to-stack")
    passes += [f"func.func({name})" for name in placing]
    if choices.some_of(0.2, "buffer-results-to-out-params"):
        passes.append(f"buffer-results-to-out-params{{{''.join(choices.some_of(0.4, 'hoist-static-allocs'))}}}")
    ownership = "".join(choices.some_of(0.3, "private-function-dynamic-ownership"))
    passes.append(f"buffer-deallocation-pipeline{{{ownership}}}")
    passes += [f"func.func({name})" for name in choices.some_of(0.15, "optimize-allocation-liveness")]
    return ",".join([*passes, "lower-to-llvm"])
