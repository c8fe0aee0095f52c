"""The judge's answer about one function: a verdict, the reason for it, and what a person needs to act on it."""

import textwrap
from dataclasses import dataclass, field
from enum import Enum, StrEnum, unique
from typing import TYPE_CHECKING, Any, NamedTuple

from testbench.errors import Halt, Status

if TYPE_CHECKING:
    from testbench.model.case import Case
    from testbench.model.comparison import Effort, Trial


class Verdict(StrEnum):
    """docs/validate.md explains each."""

    AGREES = "agrees"
    DIFFERS = "differs"
    FAILED = "failed"
    UNDEFINED = "undefined"
    UNSUPPORTED = "unsupported"
    INTERNAL_ERROR = "internal-error"


class Evidence(StrEnum):
    """How far `agrees` is known to hold. docs/validate.md explains each."""

    PROVED = "proved"
    BOUNDED = "bounded"
    TESTED = "tested"
    UNCHANGED = "unchanged"


@unique
class Reason(Enum):
    """Why a function has its verdict. Each reason has the status of a job that ends so, and its words in a summary."""

    NO_DIFFERENCE = Verdict.AGREES, Status.OK, "no difference was found"

    WRONG_VALUES = Verdict.DIFFERS, Status.MISMATCH, "the result does something else"
    UNDEFINED_RESULT = Verdict.DIFFERS, Status.MISMATCH, "the result is undefined"
    ENDLESS = Verdict.DIFFERS, Status.TIMEOUT, "the result does not end"
    LEAK = Verdict.DIFFERS, Status.MEMORY_ERROR, "the result leaks a buffer"
    NEW_ALIAS = Verdict.DIFFERS, Status.MISMATCH, "a returned memref shares memory that it did not"
    LOST_ALIAS = Verdict.DIFFERS, Status.MISMATCH, "a returned view has become a copy"
    LOST_ALIGNMENT = Verdict.DIFFERS, Status.MISMATCH, "a returned buffer has lost its alignment"

    CRASH = Verdict.FAILED, Status.CRASH, "the compiler crashed"
    TIMEOUT = Verdict.FAILED, Status.TIMEOUT, "the compiler passed its time limit"
    RESOURCE_LIMIT = Verdict.FAILED, Status.RESOURCE_LIMIT, "the compiler passed its limit on memory or output"
    DECLINED = Verdict.FAILED, Status.REJECTED, "a pass reported an error"
    INVALID_IR = Verdict.FAILED, Status.REJECTED, "the result does not parse or verify"
    LOST_SYMBOL = Verdict.FAILED, Status.MISMATCH, "the result lacks a public function or global"
    DROPPED_RESULT = Verdict.FAILED, Status.MISMATCH, "a public function has dropped a result"

    UNDEFINED_SOURCE = Verdict.UNDEFINED, Status.UNDEFINED, "no input was found on which the source is defined"
    ORDER_DEPENDENT = Verdict.UNDEFINED, Status.UNDEFINED, "the source depends on the order of parallel iterations"

    SOURCE_LACKS = Verdict.UNSUPPORTED, Status.UNSUPPORTED, "the source has something that the interpreter lacks"
    RESULT_LACKS = Verdict.UNSUPPORTED, Status.UNSUPPORTED, "the result has something that the interpreter lacks"
    NOT_LOWERED = Verdict.UNSUPPORTED, Status.UNSUPPORTED, "the trusted lowering does not lower it"
    CANNOT_RUN = Verdict.UNSUPPORTED, Status.UNSUPPORTED, "it cannot be run"
    CHANGED_SIGNATURE = (
        Verdict.UNSUPPORTED,
        Status.UNSUPPORTED,
        "the result's types cannot be matched with the source's",
    )
    TOO_LARGE = Verdict.UNSUPPORTED, Status.UNSUPPORTED, "it is too large or too slow to run"
    ROOM_FOR_ROUNDING = (
        Verdict.UNSUPPORTED,
        Status.UNSUPPORTED,
        "rounding could explain a difference as large as the values",
    )
    UNSEEN_ON_JIT = Verdict.UNSUPPORTED, Status.UNSUPPORTED, "the JIT cannot show every fault in the result"
    INCONCLUSIVE = Verdict.UNSUPPORTED, Status.UNSUPPORTED, "there is a difference, which may not be the pipeline's"
    UNREADABLE_SOURCE = Verdict.UNSUPPORTED, Status.UNSUPPORTED, "the source does not parse"
    UNREADABLE_RESULT = Verdict.UNSUPPORTED, Status.UNSUPPORTED, "this toolchain cannot read the result"
    MOVED = Verdict.UNSUPPORTED, Status.UNSUPPORTED, "the pipeline moved the function out of a caller's reach"
    DEAD_CODE = Verdict.UNSUPPORTED, Status.UNSUPPORTED, "the pipeline removed a private function that nothing calls"
    OUTSIDE_FUNCTIONS = Verdict.UNSUPPORTED, Status.UNSUPPORTED, "the pipeline changed operations outside any function"

    INTERNAL_ERROR = Verdict.INTERNAL_ERROR, Status.INTERNAL_ERROR, "a fault of the testbench stopped the comparison"

    def __init__(self, verdict: Verdict, status: Status, words: str) -> None:
        self.verdict, self.status, self.words = verdict, status, words


class Origin(NamedTuple):
    """What it takes to make a comparison again."""

    case: "Case"
    # The IR that the Case's source was compared with.
    result: bytes
    effort: "Effort"


@dataclass(frozen=True)
class Judgement:
    reason: Reason
    message: str
    file: str = ""
    # It is None for a whole chunk, such as one that does not parse.
    name: str | None = None
    culprit: str | None = None
    # The path of the saved test.
    reproducer: str | None = None
    # It is None unless the function agrees.
    evidence: Evidence | None = None
    # A summary counts this apart from others of the same reason. It is an operation that is lacking, for example.
    detail: str = field(default="", repr=False)
    # Whether the pipeline is known to have left the function, and all that it reaches, as it was.
    is_unchanged: bool = field(default=False, repr=False)
    # The input that shows a difference.
    witness: "Trial | None" = field(default=None, repr=False, compare=False)
    # That input, or one on which the source is undefined, as the arguments of a job.
    arguments: list[Any] | None = field(default=None, repr=False, compare=False)
    origin: Origin | None = field(default=None, repr=False, compare=False)
    # Whether a GPU was asked for, and the result has no code for one.
    lacks_gpu_code: bool = field(default=False, repr=False)
    # Whether the two sides agreed on an input only within their error bounds.
    has_rounded: bool = field(default=False, repr=False)
    # Whether the result gave poison, which compiled code may well not show.
    has_poison: bool = field(default=False, repr=False)
    # Whether the source has a loop that never runs its body on the witness.
    skips_a_loop: bool = field(default=False, repr=False)
    ran_on_jit: bool = field(default=False, repr=False)
    # Whether the function has only one input, and has something to show for it.
    is_exhaustive: bool = field(default=False, repr=False)
    # The names of the source's operations that were taken for events.
    unknown_operations: tuple[str, ...] = field(default=(), repr=False)
    # The names of the functions that a chunk seems to have, if it does not parse.
    unread_functions: tuple[str, ...] = field(default=(), repr=False)

    @property
    def verdict(self) -> Verdict:
        return self.reason.verdict

    @property
    def is_fault(self) -> bool:
        return self.verdict in (Verdict.DIFFERS, Verdict.FAILED)

    @property
    def needs_aliasing(self) -> bool:
        """Whether the difference showed only with memref arguments that overlap."""
        return bool(self.witness and self.witness.overlap)

    @property
    def is_compared(self) -> bool:
        return self.verdict in (Verdict.AGREES, Verdict.DIFFERS)

    @property
    def is_unchecked(self) -> bool:
        """Whether the pipeline may have broken it, and nobody has looked."""
        is_undecided = self.verdict in (Verdict.UNDEFINED, Verdict.UNSUPPORTED)
        return is_undecided and not self.is_unchanged and self.reason is not Reason.DEAD_CODE

    @property
    def headline(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def place(self) -> str:
        return f"{self.file}: @{self.name}" if self.name is not None else self.file

    def __str__(self) -> str:
        preposition = "in" if self.verdict is Verdict.FAILED else "after"
        headline = f"{self.place}: {self.verdict}" + (f" {preposition} {self.culprit}" if self.culprit else "")
        details = self.message + (f"\nsaved as {self.reproducer}" if self.reproducer else "")
        return f"{headline}\n{textwrap.indent(details, '  ')}" if "\n" in details else f"{headline}: {details}"


class EarlyVerdict(Halt):
    """Ends the comparison of a function with this reason."""

    def __init__(self, reason: Reason, message: str, detail: str = "") -> None:
        super().__init__(reason.status, message)
        self.judgement = Judgement(reason, message, detail=detail)
