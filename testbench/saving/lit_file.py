"""The one writer of lit tests. docs/formats.md describes what it writes."""

import itertools
import re
import shlex
from collections.abc import Collection, Iterable, Sequence

from testbench.checks.placement import PLACEMENT
from testbench.errors import UsageError
from testbench.ir.source import Source
from testbench.model.toolchain import Toolchain
from testbench.saving.seal import MARK, sealed

FORMAT = 1
# Stands for lit's %S while the rest of a word is escaped.
FOLDER = "\0"
_HEADER = re.compile(rf"^{MARK}(\d+): (.*)$", re.MULTILINE)
_KEYWORD = re.compile(r"(?:RUN|XFAIL|REQUIRES|UNSUPPORTED|ALLOW_RETRIES|(?:RE)?DEFINE|COM|CHECK\S*|SAVED\S*) ?:|END\.")
# Each is needed if the lowered IR has a name that begins so.
_LIBRARIES = {"@mlirAsync": "%mlir_async_runtime", "@_mlir_apfloat_": "%mlir_apfloat_wrappers"}


class LitFile:
    """A test of this source while it is put together. The names of its side files begin with `stem`."""

    def __init__(self, source: Source, stem: str) -> None:
        self._source, self._stem = source, stem
        self.side_files: dict[str, bytes] = {}
        # Each is a pipe of commands. A test without any is marked as one that cannot be run.
        self.commands: list[list[str]] = []
        self._directives: list[str] = []
        # The word by which a command reads the source.
        self.file = "%s" if source.is_original_text else run_line_words([self.keep("bytecode", source.data)])

    def keep(self, name: str, data: bytes) -> str:
        """Keep `data` as a file beside the test, and return the path by which a RUN line finds it."""
        # The name must not end in .mlir, or lit would take the file for a test.
        file = f"{self._stem}.{name.replace('.mlir', '.transform')}"
        self.side_files[file] = data
        return f"{FOLDER}/{file}"

    def filecheck(self, directives: str) -> list[str]:
        """Give the test these CHECK lines. Return the command that reads them, in a list that is empty for none."""
        source = self._source.text
        if directives and directives == source:
            return ["FileCheck %s"]
        prefixes = itertools.chain(["CHECK"], (f"SAVED{'X' * count}" for count in itertools.count()))
        prefix = next(prefix for prefix in prefixes if prefix not in source)
        lines = directives.strip().splitlines()
        self._directives = [re.sub(r"\bCHECK", prefix, line.strip(), count=1) for line in lines]
        return [f"FileCheck %s{'' if prefix == 'CHECK' else f' --check-prefix={prefix}'}"] if lines else []

    def text(self, signature: str, toolchain: Toolchain, notes: Iterable[str], programs: Collection[str]) -> str:
        """`programs` has the digests of the sources that the test was made from."""
        about = [f"testbench case {FORMAT}: {signature}", f"Seen on {toolchain.description}.", *notes]
        lines = [*map(_as_a_comment, about), ""]
        runs = ["RUN: " + " \\\n// RUN:   | ".join(pipe) for pipe in self.commands]
        lines += runs or ["UNSUPPORTED: true", "RUN: false"]
        if _KEYWORD.search(self._source.text + "".join(self._directives).replace("CHECK", "")):
            # What follows is the user's, and lit must not take its RUN lines for ours.
            lines.append("END.")
        lines += ["", *self._directives] if self._directives else []
        header = "".join(f"// {line}".rstrip() + "\n" for line in lines)
        return sealed(f"{header}\n{self._source.text.strip()}\n", programs, self._stem, self.side_files)


def _as_a_comment(text: str) -> str:
    """The text on one line, in which nothing is a keyword of lit or FileCheck, or the marker between chunks."""
    return _KEYWORD.sub(lambda keyword: keyword[0].lower(), " ".join(text.split())).replace("-----", "- - -")


def run_line_words(words: Sequence[str]) -> str:
    """Join the words for a RUN line, escaped for both the shell and lit."""
    if any("\n" in word or "%(line" in word for word in words):
        raise UsageError("a RUN line cannot hold a line break or '%(line)'")
    return shlex.join(words).replace("%", "%%").replace(FOLDER, "'%S'")


def runner_command(entry: str, opt_level: int = 0, shared_libs: Sequence[str] = (), lowered_ir: str = "") -> str:
    flags = ["-e", entry, "--entry-point-result=void", f"-O{opt_level}"]
    flags += [f"--shared-libs={library}" for library in shared_libs]
    libraries = ["%mlir_c_runner_utils", "%mlir_runner_utils"]
    libraries += [library for name, library in _LIBRARIES.items() if name in lowered_ir]
    return f"mlir-runner {run_line_words(flags)} --shared-libs={','.join(libraries)}"


def exact_directives(output: str) -> str:
    """CHECK lines that accept the lines of `output` and nothing else. There are none if it is blank."""
    directives = ["CHECK-NOT: {{.}}"]
    for number, line in enumerate(output.strip("\n").split("\n")):
        parts = (re.sub(r"\[(?=\[)|\{(?=\{)|\{$", r"{{\\\g<0>}}", part) for part in PLACEMENT.split(line.strip()))
        pattern = "{{^ *}}" + "{{.*}}".join(parts) + "{{ *$}}"
        directives.append(f"{'CHECK-NEXT' if number else 'CHECK'}: {pattern}" if line else "CHECK-EMPTY:")
    return "\n".join([*directives, directives[0]]) if output.strip() else ""


def saved_signatures(text: str) -> list[str]:
    return [signature.strip() for _, signature in _HEADER.findall(text)]
