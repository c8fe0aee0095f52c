import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from programs import hear_ctrl_c

SPINS = "llvm.func @main() { llvm.br ^again\n^again: llvm.br ^again }"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda blow: blow.name)
def test_a_killed_run_leaves_no_process_and_no_folder(blow, tmp_path):
    suite, temporary = tmp_path / "suite", tmp_path / "temporary"
    suite.mkdir()
    temporary.mkdir()
    runner = "mlir-runner %s -entry-point-result=void"
    (suite / "served.mlir").write_text(f"// RUN: {runner} | sh -c 'touch $0; cat' %S/1\n{SPINS}")
    (suite / "real.mlir").write_text("// RUN: sh -c 'sleep 600 & touch $0; wait' %S/2")
    words = [sys.executable, "-m", "testbench", "lit", suite, "-j2"]
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(words, env=environment, stdout=subprocess.DEVNULL, preexec_fn=hear_ctrl_c) as run:
        wait_until(lambda: (suite / "1").exists() and (suite / "2").exists())
        started = psutil.Process(run.pid).children(recursive=True)
        assert len(started) > 5
        assert list(temporary.iterdir())
        run.send_signal(blow)
    assert run.returncode != 0
    wait_until(lambda: not any(map(is_running, started)) and not list(temporary.iterdir()))
