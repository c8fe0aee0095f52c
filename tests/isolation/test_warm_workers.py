import os

from programs import started_command


def test_a_served_command_of_a_warm_server_imports_nothing(tmp_path):
    """An import in a worker is paid again by every command of a suite."""
    lines = ["mlir-opt %s --cse"] * 4 + ["mlir-opt %s --cse 2>%t", "not grep 'import time' %t"]
    (tmp_path / "t.mlir").write_text("".join(f"// RUN: {line}\n" for line in lines))
    done = started_command("lit", tmp_path, "-v", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0, done.stdout
