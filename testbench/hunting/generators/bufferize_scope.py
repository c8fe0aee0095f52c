"""A block of a generated tensor program: its IR, and beside it the steps that compute the same with NumPy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from testbench.hunting.generators.choices import tensor_type
from testbench.hunting.generators.scope import Scope, Value

# The NumPy value of each name. Tensors are values, so no step changes an array in place.
State: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Tensor(Value):
    shape: tuple[int, ...]

    @property
    def type(self) -> str:
        return tensor_type(self.shape, "i32")


@dataclass
class TensorScope(Scope):
    """A block whose counters are indices that stay below 2, such as a loop's counter modulo 2."""

    tensors: list[Tensor] = field(default_factory=list)
    scalars: list[str] = field(default_factory=lambda: ["%x"])
    steps: list[Callable[[State], None]] = field(default_factory=list)

    def inner(self, *tensors: Tensor) -> "TensorScope":
        """A scope for a nested region, which sees this scope's values and also `tensors`."""
        return self.nested(tensors=[*self.tensors, *tensors], scalars=list(self.scalars), steps=[])

    def emit(self, text: str, compute: Callable[[State], Any] = lambda _: None) -> str:
        """Add an operation with one result, whose NumPy value `compute` gives, and return the result's name."""
        name = super().emit(text)
        self.steps.append(lambda state: state.__setitem__(name, compute(state)))
        return name

    def define(self, shape: Sequence[int], text: str, compute: Callable[[State], Any]) -> None:
        """Add an operation whose result is a tensor that later statements may use."""
        self.tensors.append(Tensor(self.emit(text, compute), tuple(shape)))

    def index(self, number: int) -> str:
        return self.emit(f"arith.constant {number} : index", lambda _: number)

    def tensor(self, key: str, fits: Callable[[tuple[int, ...]], bool] = lambda _: True) -> Tensor | None:
        """Pick a tensor whose shape `fits`, or return None if there is none."""
        fitting = [tensor for tensor in reversed(self.tensors) if fits(tensor.shape)]
        return self.pick_recent(key, fitting) if fitting else None

    def any_tensor(self, key: str, like: Tensor | None = None) -> Tensor:
        """Pick a tensor, with the shape of `like` if that is given."""
        chosen = self.tensor(key, lambda shape: like is None or shape == like.shape)
        assert chosen
        return chosen

    def scalar(self, key: str) -> str:
        return self.choices.pick(key, self.scalars[::-1])

    def run(self, state: State) -> State:
        """The state after this scope's steps. The given one is not changed."""
        state = dict(state)
        for step in self.steps:
            step(state)
        return state
