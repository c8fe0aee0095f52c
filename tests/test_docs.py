"""Every example and command of the manual runs, and prints what the manual says."""

import re
import shlex
from pathlib import Path

import pytest
from programs import CASES, command, lit_verdict, script

from testbench.passes.named import named_pipelines

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# The commands of this page need a compiler to be built, so `make own-compilers` runs them.
RUN_HERE = {page.name: page.read_text() for page in PAGES if page.name != "own-compiler.md"}
EXAMPLES = {
    f"{name}-{number}": code
    for name, page in RUN_HERE.items()
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
}


def commands_in(page):
    """Each command of the testbench, with the lines of its output that the page shows."""
    found = []
    for kind, block in re.findall(r"```(sh|console)\n(.*?)```", page.replace("\\\n", ""), re.DOTALL):
        parts = block.splitlines() if kind == "sh" else re.split(r"(?m)^\$ ", block)[1:]
        found += [(line, shown) for line, *shown in map(str.splitlines, parts)]
    return [(line, shown) for line, shown in found if re.match(r"(\.venv/bin/)?testbench |cat ", line)]


WITH_COMMANDS = [
    pytest.param(name, marks=() if name == "README.md" else pytest.mark.slow)
    for name, page in RUN_HERE.items()
    if commands_in(page)
]


def shows(printed, line):
    """Whether the output has this line, in which `...` stands for any text."""
    return re.search("(?m)^" + ".*".join(map(re.escape, line.split("..."))) + "$", printed)


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_run(name, tmp_path):
    code = EXAMPLES[name]
    if "def test_" in code:
        (tmp_path / "test_example.py").write_text(code)
        code = f"import pytest; raise SystemExit(pytest.main([{str(tmp_path)!r}]))"
    done = script(code, cwd=ROOT)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout


@pytest.mark.parametrize("name", WITH_COMMANDS)
def test_commands_run(name, tmp_path, assertions, request):
    for folder in ("examples", "lit_tests"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    for line, shown in commands_in(RUN_HERE[name]):
        program, *words = shlex.split(line.replace("~/llvm19/bin/python", "~/llvm19"), comments=True)
        if program == "cat":
            assert (ROOT / words[0]).read_text().splitlines() == shown
            continue
        words = [request.getfixturevalue("other_python") if word == "~/llvm19" else word for word in words]
        done = command(*words, cwd=tmp_path)
        printed = done.stdout + done.stderr
        codes = (0, 1) if line.endswith("# may exit 1") else (int(line.partition("# exits ")[2] or 0),)
        assert done.returncode in codes, printed
        assert [wanted for wanted in shown if not shows(printed, wanted)] == [], printed


def test_the_lit_test_and_its_config_run(tmp_path):
    blocks = dict(re.findall(r"```(cfg|mlir)\n(.*?)```", RUN_HERE["lit.md"], re.DOTALL))
    (tmp_path / "lit.cfg.py").write_text(blocks["cfg"])
    (tmp_path / "square.mlir").write_text(blocks["mlir"])
    assert lit_verdict(tmp_path / "square.mlir") == "PASS"


def test_the_waiver_lets_a_function_differ(tmp_path):
    waiver = re.search(r"(?m)^// MAY-DIFFER.*\n", RUN_HERE["lit.md"])[0]
    source = (CASES / "wrong-result" / "loop-fresh-tensor-hoisted.mlir").read_text().replace("@tally", "@approximate")
    miscompiled = f"// RUN: mlir-opt %s --sparsification-and-bufferization\n{source}"
    (tmp_path / "lit.cfg.py").write_text(re.search(r"```cfg\n(.*?)```", RUN_HERE["lit.md"], re.DOTALL)[1])
    for text, verdict in ((miscompiled, "FAIL"), (waiver + miscompiled, "PASS")):
        (tmp_path / "test.mlir").write_text(text)
        assert lit_verdict(tmp_path / "test.mlir", "-Dvalidate=1") == verdict


def test_links_lead_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(
            r"\]\(([\w./-]*)(?:#([\w-]+))?\)", re.sub(r"(?s)```.*?```", "", page.read_text())
        ):
            headings = re.findall(r"(?m)^#+ (.*)", (page.parent / file if file else page).read_text())
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_named_pipeline_is_documented():
    page = (ROOT / "docs" / "pipelines.md").read_text()
    assert [name for name in named_pipelines() if f"`{name}`" not in page] == []
