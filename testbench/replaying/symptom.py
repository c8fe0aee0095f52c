"""What a report says goes wrong: a crash, an error, a hang, a memory fault or a wrong result."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from testbench.checks.placement import PLACEMENT
from testbench.errors import Status
from testbench.replaying.pasted import is_fence, label_before
from testbench.saving.lit_file import saved_signatures

# Each pattern is anchored or bounded, because a report can hold a constant of megabytes on one line.
_FAULTS = (
    (Status.CRASH, r"Assertion [`'](.{1,2000})' failed"),
    (Status.CRASH, r"Assertion failed: \((.{1,2000})\), function"),
    (Status.CRASH, r"LLVM ERROR: (.+)"),
    (Status.CRASH, r"(?m)^(.+)\nUNREACHABLE executed"),
    (Status.MEMORY_ERROR, r"(?i)(?:Address|Leak)Sanitizer|valgrind|double.free|use.after.free|memory leak|\bleaks\b()"),
    (Status.CRASH, r"(?i)(?:segmentation fault|segfault|SIGSEGV|SIGFPE|Stack dump|core dumped)()"),
    (Status.REJECTED, r":\d+:\d+: error: (.+)"),
    (Status.TIMEOUT, r"(?i)\b(?:hangs|infinite loop|never (?:terminates|finishes|ends))\b()"),
)
_NAMES = {
    Status.CRASH: "a crash",
    Status.REJECTED: "an error",
    Status.TIMEOUT: "a hang",
    Status.MEMORY_ERROR: "a memory fault",
    Status.MISMATCH: "a wrong result",
}
_WRONG_RESULT = re.compile(
    r"(?i)miscompil|\b(?:wrong|incorrect|inconsistent|different|unexpected)\w*\s+(?:\w+\s+)?(?:result|output|value|answer)"
    r"|\bshould\s+(?:print|return|produce|give|yield|output)|\b(?:result|output|value)s?\s+(?:is|are)\s+(?:wrong|incorrect)"
)
_OF_TWO_RUNS = re.compile(r"(?i)\binconsisten|\bwith and without\b")
_NUMBER = r"(?<![\w.])-?(?:\d+(?:\.\d+)?(?:e[-+]?\d+)?|nan|inf)(?!\w)"
_EXPECTED = r"expect\w*|should(?: \w+)?|instead of|(?<!in)correct\w*"
_ACTUAL = r"actual\w*|wrong\w*|incorrect\w*"
_IN_A_SENTENCE = re.compile(
    rf"(?i)\b(?:(?P<expected>{_EXPECTED})|{_ACTUAL}|prints|returns|gives|got|outputs|produces)"
    rf"(?: (?:output|result|value|is|of)){{0,2}}:? [`*]*(?P<number>{_NUMBER})"
)
# A block of a program's output has nothing but numbers, brackets and the words that `printMemref` writes.
_OUTPUT_LINE = re.compile(rf"(?:{_NUMBER}|[\s()\[\],]|(?:Unranked )?Memref .{{0,300}}data =|%?\w{{1,20}}=)*+")
# Six digits are printed.
_PRINTED_PRECISION = 1e-5


@dataclass(frozen=True)
class Output:
    """Numbers that a report gives as a program's output."""

    numbers: tuple[str, ...]
    # It is "stated" where the report does not say which of the two they are.
    role: Literal["expected", "actual", "stated"]

    def is_in(self, printed: str) -> bool:
        """Whether a program printed these numbers. A single one may be any of them, as a sentence picks it out."""
        got = numbers_in(printed)
        if len(self.numbers) == 1:
            return any(_is_same_number(self.numbers[0], one) for one in got)
        return len(got) == len(self.numbers) and all(map(_is_same_number, self.numbers, got))


@dataclass(frozen=True)
class Symptom:
    # None if the report shows no fault.
    status: Status | None
    # The words that tell it from other faults, if the report has them.
    words: str | None
    # A report of a crash may speak of a wrong result too.
    claims_a_wrong_result: bool
    outputs: tuple[Output, ...]
    # The signature in a saved test.
    signature: str | None = None
    # Whether its complaint is that two runs disagree.
    compares_runs: bool = False

    def __str__(self) -> str:
        name = _NAMES.get(self.status, str(self.status)) if self.status else ""
        return name + (f": {self.words}" if self.words else "")


def symptom_in(text: str, code_lines: Collection[int]) -> Symptom:
    """Read a report's symptom. `code_lines` are the numbers of its lines of IR, of which only comments count."""
    lines = text.split("\n")
    comments_and_prose = (line.partition("//")[2] if n in code_lines else line for n, line in enumerate(lines))
    prose = "\n".join(line[:5000] for line in comments_and_prose)
    outputs = tuple(dict.fromkeys([*_blocks_of_output(lines, code_lines), *_outputs_in_sentences(prose)]))
    claims = bool(_WRONG_RESULT.search(prose)) or len({output.numbers for output in outputs}) > 1
    if saved := saved_signatures(text):
        return _of_saved_test(saved[0])
    for status, pattern in _FAULTS:
        if found := re.search(pattern, prose):
            return Symptom(status, (found[1] or "").strip() or None, claims, outputs)
    compares_runs = claims and bool(_OF_TWO_RUNS.search(prose))
    return Symptom(Status.MISMATCH if claims else None, None, claims, outputs, compares_runs=compares_runs)


def _of_saved_test(signature: str) -> Symptom:
    name, _, words = signature.partition(": ")
    is_wrong = name in (Status.MISMATCH, Status.UNDEFINED) or " differs" in name
    status = Status.MISMATCH if is_wrong else next((one for one in Status if one == name != Status.OK), None)
    return Symptom(status, words or None, is_wrong, (), signature)


def numbers_in(printed: str) -> tuple[str, ...]:
    without_headers = re.sub(r"Memref .*data =|%?\w+=", " ", PLACEMENT.sub("", printed))
    return tuple(re.findall(_NUMBER, without_headers))


def _is_same_number(one: str, other: str) -> bool:
    if (re.fullmatch(r"-?\d+", one) and re.fullmatch(r"-?\d+", other)) or "n" in one + other:
        return one == other or ("nan" in one and "nan" in other)
    return abs(float(one) - float(other)) <= _PRINTED_PRECISION * abs(float(one))


def _blocks_of_output(lines: Sequence[str], code_lines: Collection[int]) -> Iterator[Output]:
    start = None
    for number, line in enumerate([*lines, "```"]):
        is_output = (
            number not in code_lines and not is_fence(line) and len(line) < 100_000 and _OUTPUT_LINE.fullmatch(line)
        )
        if is_output and line.strip() and start is None:
            start = number
        elif not is_output and start is not None:
            if numbers := numbers_in("\n".join(lines[start:number])):
                label = label_before(list(lines[max(0, start - 6) : start]), min(start, 6)).rpartition("\n")[2]
                # A mailing list's table gives the number of the issue in this way.
                if label.strip() != "Issue":
                    yield Output(numbers, _role_in(label))
            start = None


def _role_in(label: str) -> Literal["expected", "actual", "stated"]:
    is_expected, is_actual = (bool(re.search(rf"(?i)\b(?:{words})\b", label)) for words in (_EXPECTED, _ACTUAL))
    return "stated" if is_expected == is_actual else "expected" if is_expected else "actual"


def _outputs_in_sentences(prose: str) -> Iterator[Output]:
    for found in _IN_A_SENTENCE.finditer(prose):
        yield Output((found["number"].lower(),), "expected" if found["expected"] else _role_in(found[0]))
