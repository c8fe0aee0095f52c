"""The magic and the notebooks under docs/, on a real kernel."""

import contextlib
import re
import time
from pathlib import Path

import nbformat
import psutil
import pytest
from jupyter_client.manager import start_new_kernel
from nbclient import NotebookClient
from programs import COMPILER_CRASH, FAULTS, SCALE, identity

DOCS = Path(__file__).parent.parent / "docs"


class Kernel:
    def __init__(self):
        self.manager, self.client = start_new_kernel()

    def run(self, code):
        """The text and the HTML that the cell shows, and whether it raised."""
        shown = {"text/plain": "", "text/html": ""}

        def keep(message):
            for kind, text in (
                message["content"].get("data") or {"text/plain": message["content"].get("text")}
            ).items():
                shown[kind] += text or ""

        reply = self.client.execute_interactive(code, output_hook=keep, timeout=120, stop_on_error=False)
        return *shown.values(), reply["content"].get("ename")

    def interrupt_once_it_spins(self):
        """Returns the processes that were spinning."""

        def spinning():
            children = psutil.Process(self.manager.provisioner.pid).children(recursive=True)
            # A short-lived process, such as one of the probe's, may be gone by now.
            with contextlib.suppress(psutil.NoSuchProcess):
                return [child for child in children if len(child.parents()) > depth and child.cpu_times().user > 1]
            return []

        depth, deadline = len(psutil.Process().parents()) + 2, time.monotonic() + 60
        while not (jobs := spinning()) and time.monotonic() < deadline:
            time.sleep(0.1)
        self.manager.interrupt_kernel()
        return jobs


@pytest.fixture(scope="module")
def kernel():
    kernel = Kernel()
    kernel.run("%load_ext testbench\nimport numpy as np, testbench as tb\nfrom testbench.passes import *")
    yield kernel
    kernel.client.stop_channels()
    kernel.manager.shutdown_kernel(now=True)


def test_variables_go_in_and_the_outcome_comes_out(kernel):
    kernel.run("x = np.array([1, 2], np.float32); lower = OwnershipDealloc() + LowerToLLVM()")
    line = "%%mlir -p one-shot-bufferize{bufferize-function-boundaries} -p lower --entry scale --arg x --arg 3 --name o"
    text, html, raised = kernel.run(line + SCALE)
    assert raised is None
    assert "[3. 6.]" in text
    assert "tb-good" in html
    assert kernel.run("o.assert_close(3 * x)")[2] is None
    assert kernel.run("o.assert_close(4 * x)")[2] == "Failed"


def test_the_manuals_cell_checks_its_numbers(kernel):
    cell = re.search(r"```text\n(%%mlir.*?)```", (DOCS / "running.md").read_text(), re.DOTALL)[1]
    for wanted, status in (([4, 9], "ok"), ([4, 8], "mismatch")):
        kernel.run(f"x, wanted = [2, 3], {wanted}")
        kernel.run(cell)
        assert kernel.run("outcome.status.value")[0] == repr(status)


def test_a_cell_can_be_interpreted_or_held_to_the_interpreter(kernel):
    cell = "func.func @main(%n: i8) -> i8 { %r = arith.divui %n, %n : i8 return %r : i8 }"
    for flags in ("--interpret", "-p lower-to-llvm --reference interpreter"):
        assert "returned value 1 = 1" in kernel.run(f"%%mlir {flags} --entry main --arg 3\n{cell}")[0]
        text, html, error = kernel.run(f"%%mlir {flags} --entry main --arg 0\n{cell}")
        assert (error, "undefined" in text, "division-by-zero" in html) == (None, True, True)


def test_a_crash_is_the_cells_result(kernel):
    file, culprit = COMPILER_CRASH
    text, html, raised = kernel.run(f"%%mlir -p func.func({culprit}) --trace\n{file.read_text()}")
    assert (raised, "tb-fault" in html) == (None, True)
    assert f"crash in phase passes ({culprit})" in text
    assert kernel.run("6 * 7")[0] == "42"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("-p bufferise", "'bufferize'"),
        ("--entry scale --arg nobody", "no variable"),
        ("--nope", "--nope"),
        ("'", "quote"),
    ],
)
def test_a_mistake_is_one_line(line, words, kernel):
    kernel.run(f"%%mlir -p cse --name o{SCALE}")
    text, _, raised = kernel.run(f"%%mlir --name=o {line}{SCALE}")
    assert raised == "UsageError"
    assert kernel.run("o")[2] == "NameError"
    assert words in text
    assert "Traceback" not in text


@pytest.mark.parametrize("value", ["Pipeline('cse')", "tb.run('module {}')"])
def test_a_mistake_leaves_the_users_own_variable(value, kernel):
    kernel.run(f"%%mlir -p cse --name P{SCALE}")
    kernel.run(f"earlier, P = P, {value}")
    assert kernel.run(f"%%mlir --name P --nope{SCALE}")[2] == "UsageError"
    assert kernel.run("P")[2] is None


@pytest.mark.parametrize(
    ("wanted", "status"), [("([1, 2], 3)", "tb-good"), ("([1, 2], 4)", "tb-fault"), ("([1, 2],)", "tb-fault")]
)
def test_a_tuple_has_an_expected_value_for_each_result(wanted, status, kernel):
    kernel.run(f"wanted = {wanted}")
    for given in ("wanted", f"'{wanted}'"):
        line = f"%%mlir --interpret --entry f --arg [1,2] --arg 3 --expect {given}\n"
        assert f"tb-badge {status}" in kernel.run(line + identity("tensor<2xi8>", "i8"))[1]


@pytest.mark.parametrize("call", ["tb.run('', 'bufferise')", "tb.sweep('', entry='bufferize', vary={'vl': None})"])
def test_a_mistake_in_python_shows_its_line_and_its_message(call, kernel):
    reply = kernel.client.execute_interactive(f"x = 1\n{call}", output_hook=id, timeout=120, stop_on_error=False)
    line, message = reply["content"]["traceback"]
    assert (line, message.startswith("UsageError: "), "'bufferize'" in message) == (f"line 2: {call}", True, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "call",
    [
        "tb.run(FAULTS, 'lower-to-llvm', entry='spin', timeout=100)",
        "tb.jit(FAULTS, 'lower-to-llvm', timeout=100).spin()",
        "tb.sweep(FAULTS, 'lower-to-llvm', entry='spin', vary={'index-bitwidth': [64]}, timeout=100)",
    ],
    ids=["run", "jit", "sweep"],
)
def test_an_interrupt_in_python_is_one_line(call, kernel):
    kernel.run(f"FAULTS = {FAULTS!r}")
    kernel.client.execute(call, stop_on_error=False)
    kernel.interrupt_once_it_spins()
    reply = kernel.client.get_shell_msg(timeout=60)["content"]
    assert (reply["ename"], len(reply["traceback"])) == ("KeyboardInterrupt", 1)


def test_a_pass_written_in_a_cell(kernel):
    kernel.run("def fussy(module):\n    raise KeyError('from the cell')\nstep = PythonPass(fussy)")
    text, _, raised = kernel.run(f"%%mlir -p step{SCALE}")
    assert raised is None
    assert "rejected in phase passes (fussy)" in text
    assert "raise KeyError('from the cell')" in text


def test_an_interrupt_stops_the_job(kernel):
    kernel.run(f"%%mlir -p cse --name o{SCALE}")
    talkative = FAULTS + 'func.func @talk() { vector.print str "got this far\\n"\n call @spin() : () -> ()\n return }'
    kernel.client.execute(
        f"%%mlir -p lower-to-llvm --entry talk --timeout 100 --name o{talkative}", stop_on_error=False
    )
    jobs = kernel.interrupt_once_it_spins()
    reply = kernel.client.get_shell_msg(timeout=60)["content"]
    assert (reply["ename"], len(reply["traceback"])) == ("KeyboardInterrupt", 1)
    messages = iter(lambda: kernel.client.get_iopub_msg(timeout=60), None)
    assert (
        next(message for message in messages if message["msg_type"] == "stream")["content"]["text"] == "got this far\n7"
    )
    assert kernel.run("o")[2] == "NameError"
    assert psutil.wait_procs(jobs, timeout=30) == (jobs, [])
    assert kernel.run(f"%%mlir -p cse{SCALE}")[0].startswith("ok")


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(DOCS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_the_notebooks_run(path, assertions, tmp_path):
    (tmp_path / "examples").symlink_to(DOCS.parent / "examples")
    (folder := tmp_path / "docs").mkdir()
    notebook = NotebookClient(nbformat.read(path, 4), timeout=300, resources={"metadata": {"path": folder}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("text/html" in output.get("data", ()) for output in outputs)
    assert [output for output in outputs if output.get("name") == "stderr"] == []
