"""The straight-line statements of a generated program on buffers."""

from collections.abc import Callable

from testbench.hunting.generators.dealloc_scope import PLAIN, SIZE, STRIDED, BufferScope, Kind, MemRef, Use

_DYNAMIC = "memref<?xi32>"


def _frozen_or_mutable(scope: BufferScope, key: str) -> Use:
    return "frozen" if scope.choices.chance(f"{key}.frozen", 0.5) else "mutable"


def _existing(scope: BufferScope, key: str) -> MemRef:
    return scope.choices.pick(key, scope.buffers[::-1]) if scope.buffers else scope.allocate("mutable")


def alloc(scope: BufferScope, key: str) -> None:
    scope.allocate(_frozen_or_mutable(scope, key))


def alloca(scope: BufferScope, key: str) -> None:
    """Add a stack buffer, but only to the entry's own body: one dies with its loop's trip or its function."""
    if scope.depth == 0:
        buffer = scope.define(Kind(_frozen_or_mutable(scope, key), PLAIN), f"memref.alloca() : {PLAIN}")
        scope.fill(buffer.name, PLAIN)


def global_(scope: BufferScope, key: str) -> None:
    number = next(scope.numbers)
    contents = [1000 * number + position for position in range(SIZE)]
    scope.symbols.append(f'memref.global "private" constant @g{number} : {PLAIN} = dense<{contents}>')
    scope.define(Kind("frozen", PLAIN), f"memref.get_global @g{number} : {PLAIN}")


def load(scope: BufferScope, key: str) -> None:
    scope.show(_existing(scope, key))


def store(scope: BufferScope, key: str) -> None:
    buffer = scope.buffer(key, Kind("mutable", STRIDED if scope.choices.chance(f"{key}.strided", 0.3) else PLAIN))
    position = scope.index(scope.choices.pick(f"{key}.at", (0, SIZE - 1)))
    scope.lines.append(f"memref.store {scope.distinct_number()}, {buffer.name}[{position}] : {buffer.type}")


def copy(scope: BufferScope, key: str) -> None:
    """Copy a buffer to a new one, since a copy between buffers that overlap is undefined."""
    source = _existing(scope, key)
    target = scope.define(Kind(_frozen_or_mutable(scope, key), PLAIN), f"memref.alloc() : {PLAIN}")
    scope.lines.append(f"memref.copy {source.name}, {target.name} : {source.type} to {PLAIN}")


def select(scope: BufferScope, key: str) -> None:
    kind = scope.any_kind(key)
    first, second = scope.buffer(f"{key}.a", kind), scope.buffer(f"{key}.b", kind)
    scope.define(kind, f"arith.select {scope.flag(key)}, {first.name}, {second.name} : {kind.type}")


def _view(scope: BufferScope, use: Use, whole: str, type_: str, offset: int, stride: int) -> None:
    window = f"[{scope.index(offset)}] [{SIZE}] [{scope.index(stride)}]"
    scope.define(Kind(use, STRIDED), f"memref.subview {whole}{window} : {type_} to {STRIDED}")


def subview(scope: BufferScope, key: str) -> None:
    """Allocate a larger buffer, and go on with one or two views of it."""
    use, type_ = _frozen_or_mutable(scope, key), f"memref<{3 * SIZE}xi32>"
    whole = scope.emit(f"memref.alloc() : {type_}")
    scope.fill(whole, type_)
    for number in range(scope.choices.pick(f"{key}.views", (1, 2))):
        offset, stride = scope.choices.pick(f"{key}.window{number}", ((0, 1), (SIZE - 1, 1), (1, 2), (SIZE, 2)))
        _view(scope, use, whole, type_, offset, stride)


def reshape(scope: BufferScope, key: str) -> None:
    source, square = scope.buffer(key, Kind(_frozen_or_mutable(scope, key), PLAIN)), "memref<2x2xi32>"
    expanded = scope.emit(f"memref.expand_shape {source.name} [[0, 1]] output_shape [2, 2] : {PLAIN} into {square}")
    scope.define(source.kind, f"memref.collapse_shape {expanded} [[0, 1]] : {square} into {PLAIN}")


def realloc(scope: BufferScope, key: str) -> None:
    """Grow or shrink a new buffer: at once, in a branch, or on each trip of a loop. Nothing uses the old one again."""
    before, after = (scope.index(scope.choices.pick(f"{key}.{when}", (SIZE, 6, 8))) for when in ("before", "after"))
    old = scope.emit(f"memref.alloc({before}) : {_DYNAMIC}")
    scope.fill(old, _DYNAMIC)
    form, inside, carried = scope.choices.pick(f"{key}.form", ("plain", "branch", "loop")), scope.fresh(), scope.fresh()

    def resized(name: str, size: str) -> str:
        return f"memref.realloc {name}({size}) : {_DYNAMIC} to {_DYNAMIC}"

    yielded = f"scf.yield {inside} : {_DYNAMIC}"
    if form == "plain":
        lines = [resized(old, after)]
    elif form == "branch":
        lines = [f"scf.if {scope.flag(key)} -> ({_DYNAMIC}) {{", f"{inside} = {resized(old, after)}", yielded]
        lines += ["} else {", f"scf.yield {old} : {_DYNAMIC}", "}"]
    else:
        size = scope.fresh()
        bounds = f"{size} = {scope.index(SIZE + 1)} to {scope.index(3 * SIZE)} step {scope.index(3)}"
        lines = [f"scf.for {bounds} iter_args({carried} = {old}) -> ({_DYNAMIC}) {{"]
        lines += [f"{inside} = {resized(carried, size)}", yielded, "}"]
    _view(scope, _frozen_or_mutable(scope, key), scope.emit("\n".join(lines)), _DYNAMIC, 0, 1)


WEIGHTS: dict[Callable[[BufferScope, str], None], float] = {
    alloc: 8,
    alloca: 3,
    global_: 2,
    load: 14,
    store: 12,
    copy: 4,
    select: 8,
    subview: 5,
    reshape: 3,
    realloc: 4,
}
