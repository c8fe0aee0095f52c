import json

import pytest
from programs import command


@pytest.fixture
def lit(tmp_path):
    """Write tests, run `testbench lit` on them, and give each one's verdict. The folder's name is hard to quote."""
    folder = tmp_path / 'l\'été & "my" 100% tests'
    folder.mkdir()

    def run(tests, *flags):
        for name, text in tests.items():
            (folder / name).write_bytes(text.encode())
        report = tmp_path / "report.json"
        run.done = command("lit", folder, "-o", report, *flags)
        assert "Traceback" not in run.done.stderr
        results = {test["name"].split(" :: ")[1]: test for test in json.loads(report.read_text())["tests"]}
        run.outputs = {name.removesuffix(".mlir"): test["output"] for name, test in results.items()}
        return {name.removesuffix(".mlir"): test["code"] for name, test in results.items()}

    run.folder = folder
    return run
