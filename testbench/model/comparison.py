"""What a caller and its worker say to each other to compare a function before and after a pipeline."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from testbench.errors import UsageError
from testbench.ir.source import Source
from testbench.model.messages import Call, Message, Request
from testbench.model.toolchain import Toolchain
from testbench.model.verdict import Judgement
from testbench.passes.freeing import Freeing

if TYPE_CHECKING:
    from testbench.passes.pipeline import Pipeline
    from testbench.solving.paths import Path

# The kind of numbers that fill an input's arrays. `refinement/numbers.py` describes each.
Style = Literal["plain", "fine", "signed", "specials", "edges", "close", "bits", "zeros", "extreme"]
# The positions of memref arguments that lie in one memory, each with the element of that at which its buffer starts.
Overlap = tuple[tuple[int, int], ...]


class Effort(NamedTuple):
    """How hard to look for a difference. Work is counted in the interpreter's steps, so the seed fixes everything."""

    seed: int = 0
    trials: int = 100
    # No further input is tried once a function has taken this much work.
    total_steps: float = 30_000
    # A single run that takes more is given up.
    steps_in_a_run: int = 200_000
    # If no input can be compared within that, a few get this much.
    steps_as_a_last_resort: int = 0
    finite: bool = False
    # Whether memref arguments are also tried as one buffer, and as views that overlap.
    alias: bool = True
    # Whether a transform script gives vector sizes, and so promises that no dynamic size is larger.
    sizes_fit_vectors: bool = False
    # Whether to go on after an input on which the result is undefined, in the hope of one on which its values are
    # wrong. Stock tools can show those, and undefined behaviour only by chance. It goes on after an empty loop too.
    prefers_wrong_values: bool = False
    # The work that inputs with a size just past a large constant may take, and the work that a proof may take.
    large_input_steps: float = 800_000
    proof_steps: float = 200_000
    # Whether a result that runs on the JIT gets a proof of the last step that does not.
    proves_steps: bool = False
    # Both sides go through this pipeline first, which is trusted.
    lowering: "Pipeline | None" = None

    @classmethod
    def chosen(cls, seed: int, trials: int | None) -> "Effort":
        if type(seed) is not int:
            raise UsageError(f"seed must be an integer, not {seed!r}")
        if trials is None:
            return cls(seed)
        if type(trials) is not int or trials < 1:
            raise UsageError(f"trials must be 1 or more, not {trials!r}")
        # Whoever asks for a number of inputs gets them, however long each takes.
        return cls(seed, trials, trials * cls().steps_in_a_run)

    def proving(self, is_on: bool) -> "Effort":
        return self if is_on else self._replace(proof_steps=0)

    @property
    def flags(self) -> list[str]:
        """The flags with which `testbench validate` tries the same kinds of input."""
        switches = {"--finite": self.finite, "--no-alias": not self.alias, "--no-prove": not self.proof_steps}
        switches[f"--trials={self.trials}"] = self.total_steps == self.trials * self.steps_in_a_run
        return [f"--seed={self.seed}", *(flag for flag, is_on in switches.items() if is_on)]

    def steps_for(self, trial: "Trial") -> float:
        return max(self.steps_in_a_run, self.large_input_steps if trial.is_extra else 0)


class Trial(NamedTuple):
    """Everything that decides one input of a function."""

    # A number for each of the function's parameters: its dynamic sizes and its integer arguments.
    numbers: tuple[int, ...] = ()
    style: Style = "plain"
    seed: int = 0
    # The function's own constants, which are among the edge values.
    constants: tuple[int | float, ...] = ()
    finite: bool = False
    # How many elements each dynamic stride and offset skips.
    gap: int = 0
    vscale: int = 1
    overlap: Overlap = ()
    # If it is set, floats are 1 in about this share of their places and 0 in the rest, so that long sums are exact.
    density: float | None = None
    # Whether the result runs the iterations of its parallel loops from the last to the first.
    reverses_parallel_loops: bool = False
    # Whether only a fault on it counts. It may well be too large, or depend on an order that the source leaves open.
    is_extra: bool = False
    # The bits that a solver chose for some elements, each by the name of its value and its place in that.
    chosen: tuple[tuple[tuple[str, int], int], ...] = ()
    # By the name of a sparse argument, a bit for each element that it stores.
    patterns: tuple[tuple[str, int], ...] = ()
    # If it is set, the input's elements and integers are variables, and a run follows this path.
    path: "Path | None" = None


class Observed(NamedTuple):
    """What a job's run did with the user's input, with its values in the form in which they cross a call."""

    results: Sequence[Any] = ()
    memrefs: Mapping[int, Any] = {}
    printed: str = ""
    # If the call did not return, this completes "the result ...".
    failure: str | None = None


class Listed(Message):
    # Each function that has a body, with whether it is validated only through its callers.
    has_callers: Mapping[str, bool]
    # Whether it has operations that belong to no function.
    has_loose_operations: bool
    # Whether the user's call can write a global that its caller can read.
    has_public_globals: bool
    # The text that was loaded, if the request asked for it to be printed again.
    reprinted: bytes = b""


class LoadSource(Request[Listed]):
    """Raises a Halt with the status `rejected` if the text does not parse."""

    text: bytes
    # The name by which messages refer to the text.
    file: str
    # The worker's own toolchain.
    toolchain: Toolchain
    semantics: Source | None = None
    # Whether to load what MLIR prints for the text. The generic form can say things that the usual one cannot, such as
    # another body for `linalg.matmul`, and no user's program has those.
    reprints: bool = False
    gpu: Literal["emulated", "cuda"] | None = None
    # The user's own input. It takes the place of the one that a Trial would make.
    call: Call | None = None


class LoadResult(Request[None]):
    """Raises a Halt with the status `rejected` if the text does not parse."""

    # None stands for the source itself.
    text: bytes | None
    # Texts that have each `gpu.module` as it stood just before it became a binary.
    kernels: tuple[str, ...] = ()


class Compare(Request[Judgement]):
    name: str
    effort: Effort
    # Try this input alone.
    only: Trial | None = None
    # Hold the result, like the source, to the strictest reading of MLIR's documents.
    is_strict: bool = False
    # Judge this run in the place of the result. It may round as the result does.
    observed: Observed | None = None
    # What the passes that gave the result do about freeing.
    freeing: Freeing = Freeing.LEFT
    # The programs that gave the result. An operation that one of them knows is no event.
    compilers: tuple[str, ...] = ()
    # Whether the two sides were different before a lowering, which may have made them the same.
    is_changed: bool = False


class IsUnchanged(Request[bool | None]):
    """The reply is None if the result lacks the function."""

    name: str


class CompareLooseOperations(Request[Judgement | None]):
    """The reply is None if the result has the source's operations outside functions as they were."""


class Extract(Request[str]):
    """The text of a module that has only this function of the source, and what it reaches."""

    # None asks for the whole source.
    name: str | None


class Solve(NamedTuple):
    """A worker sends this in the place of a reply, and waits for its caller's solver."""

    # Declarations and assertions in SMT-LIB.
    text: str
    # The solver asks now and then whether to stop. How often it does so depends on its work alone.
    most_polls: int


class Solved(NamedTuple):
    result: Literal["sat", "unsat", "unknown", "no solver"]
    polls: int = 0
    # The bits of each variable, by name.
    values: Mapping[str, int] = {}


AskSolver = Callable[[Solve], Solved]
