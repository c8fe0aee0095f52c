"""A block of a generated program on buffers, and the rules that keep its semantics under deallocation.

The deallocation may return a copy of a buffer in place of the buffer itself, and its documents allow that only if all
writes come before all reads. So a function returns either a fresh buffer, or one that nothing will write again.
"""

from dataclasses import dataclass, field
from typing import Literal

from testbench.hunting.generators.scope import Scope, Value

SIZE = 4
PLAIN = f"memref<{SIZE}xi32>"
STRIDED = f"memref<{SIZE}xi32, strided<[?], offset: ?>>"

# A "frozen" buffer is filled once, and a "mutable" one is written at any time. One that is "either" is only read.
Use = Literal["frozen", "mutable", "either"]


@dataclass(frozen=True)
class Kind:
    use: Use
    type: str


@dataclass(frozen=True)
class MemRef(Value):
    kind: Kind

    @property
    def type(self) -> str:
        return self.kind.type


@dataclass
class BufferScope(Scope):
    """A block whose counters have the type i32."""

    buffers: list[MemRef] = field(default_factory=list)
    # Whether its lines go straight into a function's body, where there may be several blocks.
    is_function_body: bool = True

    def inner(self, *buffers: MemRef, is_function_body: bool = False) -> "BufferScope":
        """A scope for a region or a branch, which sees this scope's values and also `buffers`."""
        return self.nested(buffers=[*self.buffers, *buffers], is_function_body=is_function_body)

    def define(self, kind: Kind, text: str) -> MemRef:
        """Add an operation whose result is a buffer that later statements may use."""
        self.buffers.append(MemRef(self.emit(text), kind))
        return self.buffers[-1]

    def distinct_number(self) -> str:
        """A number that no other write has, so that a read of the wrong buffer or of the wrong trip shows."""
        number = self.emit(f"arith.constant {10 * next(self.numbers)} : i32")
        return self.emit(f"arith.addi {number}, {self.counters[-1]} : i32") if self.counters else number

    def fill(self, name: str, type_: str) -> None:
        self.lines.append(f"linalg.fill ins({self.distinct_number()} : i32) outs({name} : {type_})")

    def allocate(self, use: Use) -> MemRef:
        buffer = self.define(Kind("mutable" if use == "either" else use, PLAIN), f"memref.alloc() : {PLAIN}")
        self.fill(buffer.name, PLAIN)
        return buffer

    def flag(self, key: str) -> str:
        return self.choices.pick(f"{key}.flag", self.flags[::-1])

    def any_kind(self, key: str) -> Kind:
        use: Use = self.choices.weighted(f"{key}.use", {"mutable": 4, "frozen": 4, "either": 2})
        return Kind(use, STRIDED if self.choices.chance(f"{key}.strided", 0.3) else PLAIN)

    def buffer(self, key: str, kind: Kind) -> MemRef:
        """Pick a buffer that can serve as one of this kind, or allocate one. The newest is the likeliest."""
        fitting = [
            buffer
            for buffer in reversed(self.buffers)
            if kind.use in (buffer.kind.use, "either") and kind.type in (buffer.kind.type, STRIDED)
        ]
        if not fitting or self.choices.chance(f"{key}.new", 0.25):
            chosen = self.allocate(kind.use)
        else:
            chosen = self.pick_recent(key, fitting)
        if chosen.kind.type == kind.type:
            return chosen
        return MemRef(
            self.emit(f"memref.cast {chosen.name} : {chosen.type} to {STRIDED}"), Kind(chosen.kind.use, STRIDED)
        )

    def show(self, buffer: MemRef) -> None:
        """Print two of the buffer's elements, which are those that a `store` writes."""
        for position in (0, SIZE - 1):
            element = self.emit(f"memref.load {buffer.name}[{self.index(position)}] : {buffer.type}")
            self.lines.append(f"vector.print {element} : i32")
