"""Reading the `testbench` command of a saved test as data, like any other command in a report."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from testbench.errors import UsageError
from testbench.ir.source import read_source
from testbench.model.case import INTERPRETER, OPTIONS
from testbench.model.options import Form
from testbench.passes.named import named_pipelines
from testbench.passes.pipeline import Pipeline, from_steps
from testbench.passes.syntax import TRANSFORM, Step
from testbench.replaying.command import Command, steps_in
from testbench.replaying.paths import file_named_in
from testbench.values.files import parse_literal, read_values

_SWITCHES = ("interpret", "sanitize", "allow_unregistered")
_NUMBERS = ("opt_level", "rtol", "atol", "timeout")
_BY_FLAG = {flag: option for option in OPTIONS.values() for flag in (option.flag, option.short_flag) if flag}
_TAKE_NO_VALUE = ("--json", "--finite", *(option.flag for option in OPTIONS.values() if option.form is Form.SWITCH))


def read_own_words(command: Command, report: Path | None) -> None:
    """Bring a `testbench` command's flags into the Command. `report` is the file that has it, if there is one."""
    assert command.own_words
    steps: list[Step] = []
    references: list[Step] = []
    values: dict[str, list[str]] = {}
    for flag, value in _flags(command.own_words[1:]):
        option = _BY_FLAG.get(flag)
        if flag in ("-p", "--pipeline"):
            steps += _steps(value, command, report)
        elif flag == "--reference" and value == INTERPRETER:
            command.options["reference"] = INTERPRETER
        elif flag == "--reference":
            references += _steps(value, command, report)
        elif flag == "--check":
            command.check_prefixes = ["CHECK"]
        elif option and option.form is Form.VALUES:
            values.setdefault(option.name, []).append(value)
        elif option and option.name in _SWITCHES:
            command.options[option.name] = True
        elif option and option.name in _NUMBERS and re.fullmatch(r"\d[\d.]*(e-?\d+)?", value):
            command.options[option.name] = parse_literal(value)
        elif (flag, value) == ("--gpu", "emulated") or (flag == "--entry" and command.own_words[0] == "run"):
            command.options[flag.removeprefix("--")] = value
        elif flag not in ("--entry", "--seed", "--json"):
            command.drop(f"left out: testbench's {flag} {value}".strip())
    command.stages.append(steps)
    if references:
        command.options["reference"] = from_steps(references)
    for name, words in values.items():
        command.options[name] = _values(words, report)


def _flags(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    remaining = iter(words)
    for word in remaining:
        flag, equals, value = word.partition("=")
        if re.fullmatch(r"-O\d", word):
            yield "-O", word[2:]
        elif word.startswith("-") and word != "-":
            yield flag, value if equals or flag in _TAKE_NO_VALUE else next(remaining, "")


def _steps(text: str, command: Command, report: Path | None) -> list[Step]:
    if text.endswith(".transform"):
        script = read_source(_side_file(text, report))
        if found := file_named_in(script.text):
            raise UsageError(
                f"{text} names a file for the compiler to use ({found}), and a report's paths are not used"
            )
        return [Step(TRANSFORM, payload=script.data)]
    steps: list[Step] = []
    for step in steps_in(text, command):
        steps += Pipeline(step.name)._steps if step == Step(step.name) and step.name in named_pipelines() else [step]
    return steps


def _values(words: Sequence[str], report: Path | None) -> list[object]:
    """Read literals and side files. Views that name one file are read together, so that they share its memory."""
    is_file = [bool(re.search(r"(?i)\.(npy|npz|mtx|tns)(:\d+)?$", word)) for word in words]
    read = iter(read_values(str(_side_file(word, report)) for word, yes in zip(words, is_file, strict=True) if yes))
    return [next(read) if yes else parse_literal(word) for word, yes in zip(words, is_file, strict=True)]


def _side_file(word: str, report: Path | None) -> Path:
    """The path of a file that `save` wrote beside the test, under the test's own name. Any other is refused."""
    named = re.fullmatch(r"(?:%S|\.)/([^/]+)", word)
    name = named[1].replace("%%", "%") if named else ""
    if report is None or not name.startswith(f"{report.stem}."):
        raise UsageError(f"the command needs the file {word}, and a report's paths are not used")
    return report.with_name(name)
