"""lit's own shell, with the starting of processes passed through us."""

import contextlib
import subprocess
import tempfile
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lit import TestRunner

from testbench.errors import Status, unsupported
from testbench.lit.hook import hooked
from testbench.lit.janitor import RUN_VARIABLE
from testbench.lit.own_compilers import CompilerNames, OwnCommand
from testbench.lit.served import ServedProcess
from testbench.lit.served_run import ServedRun, can_serve
from testbench.lit.tools import RUNNERS, SERVED
from testbench.lit.workspace import REAL_RUNNER_VARIABLE, Workspace
from testbench.model.findings import SANITIZE_VARIABLE, VALIDATE_VARIABLE
from testbench.model.journal import Event, Kind, Stopped
from testbench.model.messages import Become
from testbench.passes.flags import read_command_line

# The exit codes of `testbench run` that say nothing about the compiler. `not` and XFAIL must not hide them.
_TESTBENCH_ENDINGS = {
    3: Stopped(Status.INTERNAL_ERROR, "testbench ended with an error"),
    4: Stopped(Status.UNSUPPORTED, "testbench ended with unsupported"),
}


class Shell:
    def __init__(self, workspace: Workspace, compilers: CompilerNames) -> None:
        self._workspace = workspace
        self.compilers = compilers
        # Under `-Dvalidate=1`: each command of someone's own compiler with its process, and how many we could not see.
        self.own_commands: list[tuple[OwnCommand, subprocess.Popen[str]]] = []
        self._unseen_own_commands = 0
        self._served: list[ServedProcess] = []
        self._served_runs: list[ServedRun] = []
        # Each `testbench` command, whether it was served or not.
        self._testbench_commands: list[Any] = []
        self._real_runs_of_our_compiler: list[subprocess.Popen[str]] = []
        self._real: list[str] = []
        self._strays: list[str] = []
        self._real_runner_flag = workspace.folder / f"real-runner-{uuid.uuid4().hex}"

    def run(self, test: Any, lit_config: Any, lines: list[str]) -> Any:
        try:
            with hooked(self._start_marked) as self._strays:
                return TestRunner._runShTest(test, lit_config, False, lines, TestRunner.getTempPaths(test)[1])
        finally:
            for process in (*self._served, *self._served_runs):
                process.close()

    def _start_marked(self, words: list[str], *, env: Mapping[str, str], **options: Any) -> Any:
        marks = {RUN_VARIABLE: str(self._workspace.folder.parent), REAL_RUNNER_VARIABLE: str(self._real_runner_flag)}
        return self.start(words, env={**env, **marks}, **options)

    def start(self, words: list[str], *, executable: str, **options: Any) -> Any:
        tools, program = self._workspace.tools, Path(executable)
        is_ours = program.parent == self._workspace.bin
        streams = [options[name] for name in ("stdin", "stdout", "stderr")]
        if is_ours and program.name == "testbench" and can_serve(words):
            self._served_runs.append(run := ServedRun(words, options["cwd"], options["env"], streams))
            self._testbench_commands.append(run)
            return run
        if order := self._order_to_serve(words, program, options["env"]):
            self._served.append(ServedProcess(order, tools.python, options["cwd"], options["env"], streams))
            return self._served[-1]
        for tool in set(SERVED) & {Path(word).name for word in words[:3]}:
            if is_ours and tool not in tools.programs:
                raise unsupported(f"this build can serve no command, and has no {tool} program")
            self._real.append(f"{tool}: started by {program.name}" if program.name != tool else f"{tool}: not ours")
        if VALIDATE_VARIABLE in options["env"]:
            process = self._start_watched(words, executable, options)
        else:
            process = subprocess.Popen(words, executable=executable, **options)
        if program.name == "testbench":
            self._testbench_commands.append(process)
        if tools.toolchain and is_ours and program.name in SERVED:
            self._real_runs_of_our_compiler.append(process)
        return process

    def _order_to_serve(self, words: list[str], program: Path, env: Mapping[str, str]) -> Become | None:
        """What a worker is to become, or None if the command must be run by the program that it names."""
        tools, tool, is_ours = self._workspace.tools, program.name, program.parent == self._workspace.bin
        bindings = tools.executor
        if tool not in SERVED or bindings is None or not bindings.serves_tools:
            return None
        if is_ours and tools.toolchain:
            return Become(tool, words, tools.programs.get(tool), bindings)
        if tool not in RUNNERS:
            return None
        if is_ours and tool not in tools.programs:
            return Become(tool, words, bindings.program(*RUNNERS), bindings)
        # A runner has no passes, so ours may stand in for it, and only ours has the memory checker.
        return Become(tool, words, str(program), bindings, swaps_libraries=True) if SANITIZE_VARIABLE in env else None

    def _start_watched(self, words: list[str], executable: str, options: dict[str, Any]) -> "subprocess.Popen[str]":
        """Start a program. If it is a compiler, keep its input, so that its work can be validated afterwards."""
        line = read_command_line(words[1:])
        flags, file = line.flags, line.input_name
        is_compiler = words[0] in self.compilers or executable in self.compilers
        if not is_compiler or file is None:
            inner_words = (inner for word in words[1:3] for inner in word.split())
            self._unseen_own_commands += is_compiler or any(word in self.compilers for word in inner_words)
            return subprocess.Popen(words, executable=executable, **options)
        with tempfile.TemporaryFile() as replayed:
            data = b""
            if file != "-":
                with contextlib.suppress(OSError):
                    data = Path(options["cwd"], file).read_bytes()
            elif options["stdin"] != subprocess.PIPE:
                # The command before this one is running already, so reading all that it writes cannot hang.
                with open(options["stdin"].fileno(), "rb", closefd=False) as stream:
                    replayed.write(data := stream.read())
                replayed.seek(0)
                options = options | {"stdin": replayed}
            process = subprocess.Popen(words, executable=executable, **options)
        environment = {name: value for name, value in options["env"].items() if name != REAL_RUNNER_VARIABLE}
        name = "<stdin>" if file == "-" else file
        program = str(Path(options["cwd"], executable))
        self.own_commands.append((OwnCommand(program, flags, options["cwd"], environment, name, data), process))
        return process

    def unseen_compilations(self) -> int:
        """How many commands of a compiler ran without our seeing their input."""
        return self._unseen_own_commands + sum(one.tool == "mlir-opt" for one in self._served if one.why_handed_over)

    def has_run_the_memory_checker(self) -> bool:
        """Whether compiled code ran in one of our own processes, which under `-Dsanitize=1` is with the checker."""
        if any(process.tool in RUNNERS and not process.why_handed_over for process in self._served):
            return True
        return any(_calls_compiled_code(one.args) and one.returncode in (0, 1) for one in self._testbench_commands)

    def has_our_compiler_failed(self) -> bool:
        """Whether a command of the bindings' toolchain failed. What someone's own compiler lacks is its own failure."""
        if self._workspace.tools.toolchain is None:
            return False
        processes: list[Any] = [*self._served, *self._real_runs_of_our_compiler]
        return any(process.returncode for process in processes)

    def real_runners(self) -> list[str]:
        """Why a real `mlir-runner` ran, for each time that one did."""
        reasons = [reason for reason in self.tally() if reason.startswith(RUNNERS)]
        return reasons or (["mlir-runner: started by another program"] if self._real_runner_flag.exists() else [])

    def events(self, kind: type[Kind]) -> list[Kind]:
        codes = (process.returncode for process in self._testbench_commands)
        events: list[Event] = [_TESTBENCH_ENDINGS[code] for code in codes if code in _TESTBENCH_ENDINGS]
        if self._strays:
            reason = f"lit started {self._strays[0]} without going through testbench, so nothing was served or watched"
            events.append(Stopped(Status.INTERNAL_ERROR, f"{reason}. This version of lit may not be supported."))
        events += [event for process in self._served for event in process.events]
        return [event for event in events if isinstance(event, kind)]

    def tally(self) -> list[str]:
        """One entry for each MLIR command: "" if the bindings served it, and else why they did not."""
        return [*(process.why_handed_over for process in self._served), *("" for _ in self._served_runs), *self._real]


def _calls_compiled_code(testbench_words: list[str]) -> bool:
    return any(word.startswith("--entry") for word in testbench_words) and "--interpret" not in testbench_words
