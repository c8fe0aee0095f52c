"""Finding the command lines in a report, and putting together those that were wrapped or continued."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from testbench.ir.brackets import STRING, unescaped
from testbench.replaying.pasted import is_fence

_FOLDER = r"(?:[\w.~${}%:/\\-]{0,400}[/\\])?"
_COMPILER = r"\w[\w-]{0,60}[-_]opt(?:-\d+)?(?:\.exe)?"
_LATER_TOOL = r"(?:mlir-(?:cpu-)?runner|mlir-translate|lli|llc|clang|FileCheck)(?:-\d+)?(?:\.exe)?"
_TOOL = re.compile(
    rf"""(?<![^\s`$%>:#'"(/])(?:timeout [\d.]+ )?{_FOLDER}"""
    rf"""(?:{_COMPILER}|{_LATER_TOOL}|testbench (?:run|validate))(?P<quote>["']?)(?=[ \t]+\S|[ \t]*$)"""
)
_REPRODUCER = re.compile(
    rf"mlir_reproducer\s*:\s*\{{[^}}]*?pipeline\s*:\s*({STRING})|^// configuration: (.*)", re.MULTILINE
)
# What stands in front of a line that goes on from the one above, in a test or in a comment.
_MARGIN = re.compile(r"\s*(?://+[ \t]*(?:(?:RUN|DEFINE|REDEFINE):)?)?\s*")
_CONTINUATION_MARK = re.compile(r"(?:\\|(?<![\w%])\^| `)$")
_ENDS_OPEN = re.compile(r"(?:[|=,<>]|&&|-|(?:^|\s)--?(?:o|e|p|pass-pipeline|entry-point-result|shared-libs))$")
_GOES_ON = re.compile(
    r"""["']?--?[A-Za-z]|\||=["'\w]|&&|(?:<|\d?>) ?[\w&%/.]+(?:\s|$)|\$\{?[A-Z_]+\}?(?:\s|$)"""
    r"|[^\s`]+\.(?:mlir|so|ll)(?:\s+[-|>\\]|\s*$)"
)
_SHELL_VALUE = r"""\"(?:[^"\\]|\\[\s\S]){0,20000}"|'[^']{0,20000}'|\([^)]{0,20000}\)|[^\s;"'(]*"""
# A variable is set as a shell does it, as cmd.exe does, or as lit does.
_ASSIGNMENT = re.compile(
    rf"^[ \t]*(?:\$ |export |local )*(?P<shell>[A-Z_a-z]\w*)=({_SHELL_VALUE})[ \t]*(?:;|&&|#.*|$)"
    r"|^[ \t]*set (\w+)=(.+)"
    r"|^//[ \t]*(?:RE)?DEFINE:[ \t]*%\{(?P<lit>[\w:-]+)\}[ \t]*=[ \t]*((?:.*\\\n)*.*)",
    re.MULTILINE,
)
_VARIABLE = re.compile(r"""\"\$\{(\w+)\[@\]\}\"|\$\{(\w+)(?:\[[@*]\])?\}|\$(\w+)|%(\w+)%|%\{([\w:-]+)\}""")
_FLAGS_ALONE = re.compile(r"(?:^[ \t$>]*|`)(--?[a-z][a-z\d]*(?:-[a-z\d]+)*(?:[= ][^`\n]*)?)(?:`|$)", re.MULTILINE)

_MOST_LINES_IN_A_COMMAND = 200
_DEEPEST_SUBSTITUTION = 3
_LONGEST_COMMAND = 100_000


class PastedLine(NamedTuple):
    text: str
    # The numbers of its lines in the report, from 0.
    lines: range
    # Whether a crashed program printed it, without the quotes or the pipe that it was typed with.
    is_from_a_dump: bool = False


def command_lines(text: str) -> list[PastedLine]:
    """Each command that starts one of MLIR's tools, in the report's order, on one line and with its variables set."""
    lines, found, number = _with_variables_set(text).split("\n"), list(_in_reproducer(text)), 0
    while number < len(lines):
        line, end = lines[number], number + 1
        is_quoted_output = line.startswith("+") or re.match(r" *#\d+ +0x", line) or len(line) > _LONGEST_COMMAND
        position = len(line) if is_quoted_output else 0
        while tool := _TOOL.search(line, position):
            first, closes, _ = (tool[0].rstrip("\"'") + line[tool.end() :]).partition("`")
            is_whole = closes and not (first.endswith(" ") and line.endswith("`") and "`" not in line[: tool.start()])
            command, end = (first, number + 1) if is_whole else _joined(first + closes, lines, number + 1)
            if re.search(r"""\s["']?--?\w|\s[$%]\{?\w|\.(?:mlir|ll)\b.*[|>]|^\S*(?:runner|lli)\s""", command):
                found.append(PastedLine(command.strip(), range(number, end), "Program arguments:" in line))
            position = tool.start() + len(first) if is_whole else len(line)
        number = end
    return found


def _in_reproducer(text: str) -> Iterator[PastedLine]:
    if reproducer := _REPRODUCER.search(text):
        pipeline = reproducer[1] and unescaped(reproducer[1][1:-1])
        flags = shlex.quote(f"--pass-pipeline={pipeline}") if pipeline else reproducer[2]
        line = text.count("\n", 0, reproducer.start())
        yield PastedLine(f"mlir-opt {flags}", range(line, line + 1 + reproducer[0].count("\n")))


def _joined(command: str, lines: list[str], start: int) -> tuple[str, int]:
    """The command with the lines that continue it, and the number of the first line that does not."""
    end = start
    for number in range(start, min(len(lines), start + _MOST_LINES_IN_A_COMMAND)):
        if is_fence(lines[number]) or len(command) > _LONGEST_COMMAND:
            break
        margin = _MARGIN.match(lines[number])
        following = lines[number][margin.end() if margin else 0 :].rstrip()
        if not following:
            continue
        command = command.rstrip()
        unmarked = _CONTINUATION_MARK.sub("", command)
        is_next_run_line = "RUN:" in (margin[0] if margin else "") and unmarked == command
        goes_on = unmarked != command or _ENDS_OPEN.search(command) or _GOES_ON.match(following) or _is_open(command)
        if is_next_run_line or not (goes_on or _TOOL.fullmatch(command)):
            break
        # A mailer breaks a word after a hyphen, and a person breaks a flag at its equals sign.
        splits_a_word = re.search(r"(?:\w-|\s--|=|\.so,)$", unmarked) or following.startswith("=")
        following, closes, _ = following.partition("`") if not following.endswith(" `") else (following, "", "")
        command, end = (unmarked.rstrip() if splits_a_word else f"{unmarked} ") + following, number + 1
        if closes:
            break
    return command, end


def _is_open(command: str) -> bool:
    """Whether the command stops inside quotes or brackets."""
    try:
        shlex.split(command)
    except ValueError:
        return True
    return sum(map(command.count, "({")) > sum(map(command.count, ")}"))


def _with_variables_set(text: str) -> str:
    """The text with the value in the place of each variable that it sets further up. Lines keep their numbers."""
    values: dict[str, str] = {}

    def value_of(use: re.Match[str]) -> str:
        return values.get(use[use.lastindex or 0], use[0])

    def substituted(part: str) -> str:
        # One of lit's substitutions may use another, as that stands when a RUN line is reached.
        for _ in range(_DEEPEST_SUBSTITUTION if values else 0):
            # Without a limit, a few lines that each use the one above twice would grow to any size.
            if sum(len(value_of(use)) for use in _VARIABLE.finditer(part)) < 10 * _LONGEST_COMMAND:
                part = _VARIABLE.sub(value_of, part)
        return part

    parts, position = [], 0
    for assignment in _ASSIGNMENT.finditer(text):
        name, value = (group for group in assignment.groups() if group is not None)
        parts += [substituted(text[position : assignment.start()]), "\n" * assignment[0].count("\n")]
        position = assignment.end()
        unwrapped = value[1:-1] if assignment["shell"] and value[:1] in ("'", '"', "(") else value
        value = re.sub(r"\\?\s*\n(?:\s*//\s*(?:RE)?DEFINE:)?\s*", " ", unwrapped)
        values[name] = value if assignment["lit"] else substituted(value)
    return "".join([*parts, substituted(text[position:])])


def flags_alone(text: str) -> list[PastedLine]:
    """The runs of flags that stand by themselves in a report, each as a command of `mlir-opt`."""
    lines, found, end = text.split("\n"), [], 0
    for number, line in enumerate(lines):
        for flags in _FLAGS_ALONE.finditer(line) if number >= end and len(line) < _LONGEST_COMMAND else ():
            is_whole = flags[0].endswith("`")
            command, end = (flags[1], number + 1) if is_whole else _joined(flags[1], lines, number + 1)
            found.append(PastedLine(f"mlir-opt {command}", range(number, end)))
    return found


def pipes_in(line: str) -> Iterator[list[list[str]]]:
    """Yield each pipe of the line, as the words of each of its commands. An open quote raises ValueError."""
    # A backslash in a Windows path is no escape.
    line = re.sub(r"(?<=[\w:.])\\(?=[\w.])", "/", line)
    # lit's condition is met, and neither a comment nor where errors go matters.
    line = re.sub(r"""\s\d?>&\d|\s2>\s*/dev/null|\s%\}|\s#(?:\s.*|[^'"]*)$""", "", line)
    lexer = shlex.shlex(line, posix=True, punctuation_chars="|&;<>")
    # A `#` in a word, as in an option that names an attribute, begins no comment.
    lexer.whitespace_split, lexer.commenters = True, ""
    pipe: list[list[str]] = [[]]
    for word in [*lexer, ";"]:
        if word in ("&&", "||", ";", "&"):
            if any(pipe):
                yield [words for words in pipe if words]
            pipe = [[]]
        elif word in ("|", "|&"):
            pipe.append([])
        elif word != "<":
            pipe[-1].append(word)
