import re
from pathlib import Path

import pytest
from programs import script

from testbench.passes.named import named_pipelines

ROOT = Path(__file__).parent.parent
EXAMPLES = {
    f"{page.name}-{number}": code
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_run(name):
    done = script(EXAMPLES[name], cwd=ROOT)
    assert (done.returncode, done.stderr) == (0, "")


def test_every_named_pipeline_is_documented():
    page = (ROOT / "docs" / "pipelines.md").read_text()
    assert [name for name in named_pipelines() if f"`{name}`" not in page] == []
