"""Someone's own compilers in RUN lines: telling them from other programs, and seeing what their passes did."""

import hashlib
import os
import shlex
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from testbench.errors import UsageError
from testbench.ir import chunks
from testbench.isolation.command import Done, run_program
from testbench.passes.flags import PIPELINE_FLAGS, Flag
from testbench.passes.pipeline import Pipeline, from_steps
from testbench.passes.programs import NO_PASS, in_program
from testbench.passes.syntax import Step, parse
from testbench.running.compilers.opt_output import module_and_rest
from testbench.toolchain import programs

# These flags change only what is printed, or where, and are left out when a command is run again.
_ABOUT_OUTPUT = (
    *("split-input-file", "output-split-marker", "verify-diagnostics", "emit-bytecode", "dump-pass-pipeline"),
    *("mlir-print-", "mlir-elide-", "mlir-pretty-", "mlir-timing", "mlir-pass-statistics", "log-actions-to"),
    *("mlir-pass-pipeline-", "mlir-generate-reproducer", "mlir-disable-threading"),
)


class CompilerNames:
    def __init__(self, params: Mapping[str, str], toolchain_program: str | None) -> None:
        given = [*params.get("opt", "").split(","), toolchain_program or ""]
        self._names = {Path(name).name for name in given if name}

    def __contains__(self, word: str) -> bool:
        name = Path(word).name
        return not word.startswith("-") and (name in self._names or programs.is_named_like_a_compiler(name))


class Rewrite(NamedTuple):
    """A chunk before and after a command's passes."""

    file: str
    source: bytes
    result: bytes
    # The passes as they were written, and as they can be run again to look between them.
    written: str
    pipeline: Pipeline


@dataclass(frozen=True)
class OwnCommand:
    """A command as it was started, with its input."""

    program: str
    flags: Sequence[Flag]
    folder: str
    environment: Mapping[str, str]
    file: str
    data: bytes

    def rewrites(self, scratch: Path) -> Iterator[Rewrite | None]:
        """Run the command again on each chunk, for the generic form of its result. A chunk that fails gives None."""
        kept = [flag for flag in self.flags if flag.name != "o" and not flag.name.startswith(_ABOUT_OUTPUT)]
        if all(flag.name == "allow-unregistered-dialect" for flag in kept):
            return
        catalog = programs.catalog_of(self._script([], scratch))
        passes = [flag for flag in kept if _is_pass(flag, catalog)]
        script = self._script([flag for flag in kept if flag not in passes], scratch)
        words = list(map(str, passes))
        pipeline = from_steps(in_program(script, _steps(passes) or [NO_PASS]))
        written = shlex.join([Path(self.program).name, *map(str, kept)])

        def run(source: bytes, *more_flags: str) -> Done:
            return run_program([script, *words, "--mlir-print-op-generic", *more_flags], source)

        for source in self._chunks():
            done = run(source)
            module, _ = module_and_rest(done, partial(run, source))
            yield Rewrite(self.file, source, module.encode(), written, pipeline) if done.is_ok else None

    def _chunks(self) -> Iterator[bytes]:
        splitting = next((flag for flag in self.flags if flag.name == "split-input-file"), None)
        if splitting is None:
            yield self.data
            return
        for chunk in chunks.split(self.data, (splitting.value or chunks.DEFAULT_MARKER).encode())[0]:
            # Blank lines keep the chunk at its place in the file.
            yield b"\n" * self.data.count(b"\n", 0, chunk.start) + chunk.text

    def _script(self, flags: Sequence[Flag], scratch: Path) -> str:
        """A program that is this one as the test started it: in its folder, with its environment and its plugins."""
        changed = {name: value for name, value in self.environment.items() if os.environ.get(name) != value}
        lines = [
            "#!/bin/sh",
            *(f"export {name}={shlex.quote(value)}" for name, value in sorted(changed.items()) if name.isidentifier()),
            f'cd {shlex.quote(self.folder)} && exec {shlex.join([self.program, *map(str, flags)])} "$@"',
        ]
        text = os.fsencode("\n".join(lines) + "\n")
        # Equal commands share one script, which is then probed only once.
        script = scratch / hashlib.sha256(text).hexdigest()[:16] / Path(self.program).name
        if not script.exists():
            script.parent.mkdir(exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=script.parent, delete=False) as new:
                new.write(text)
            Path(new.name).chmod(0o755)
            Path(new.name).replace(script)
        return str(script)


def _is_pass(flag: Flag, catalog: Mapping[str, object]) -> bool:
    return flag.name in PIPELINE_FLAGS or (flag.name in catalog if catalog else flag.is_pass)


def _steps(passes: Sequence[Flag]) -> list[Step]:
    """The steps of these flags, or none if we cannot read their text. No name is taken for a pipeline of ours."""
    try:
        return [step for flag in passes for step in parse(flag.pipeline)]
    except UsageError:
        return []
