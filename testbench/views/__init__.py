"""HTML for our values. It is built from `Markup`, which escapes whatever text is put into it."""

import json
from importlib import resources

from markupsafe import Markup

from testbench.comparing import Comparison
from testbench.copying.report import Copies
from testbench.model.outcome import Outcome
from testbench.passes.pipeline import Pipeline
from testbench.plumbing.outputs import COMMENT_MARK
from testbench.replaying.replay import Replay
from testbench.reviewing.report import Review
from testbench.sweeping.results import Sweep
from testbench.tracing import Trace
from testbench.validating.report import Validation
from testbench.views import copies, outcomes, parts, sweeps, traces, validations

# A notebook saves every output in its file, so no view takes more space than this there.
NOTEBOOK_BYTES = 512_000
_PAGE = Markup("""<!DOCTYPE html>
{mark}
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{title}</title>
<style>{style}</style>
</head>
<body class="testbench">
{body}
<script>{script}</script>
</body>
</html>
""")


def fragment(value: object) -> str:
    """The HTML that shows a value in a notebook, with its styles and without any script."""
    # The last two classes keep MathJax from taking the text between two dollar signs for a formula.
    wrapper = Markup('<style>{}</style><div class="testbench tex2jax_ignore mathjax_ignore">{}</div>')
    # Only listings keep to a budget, so theirs shrinks until everything else fits too.
    for share in (0.8, 0.5, 0.2, 0.0):
        html = str(wrapper.format(_file("views.css"), _view(value, int(share * NOTEBOOK_BYTES))))
        if len(json.dumps(html)) <= NOTEBOOK_BYTES:
            return html
    return str(wrapper.format(_file("views.css"), parts.aside("This is too large to draw.") + parts.text(str(value))))


def page(trace: Trace, title: str) -> str:
    """A self-contained HTML page for stepping through a trace."""
    style, body = _file("views.css") + _file("page.css"), traces.stepper(trace, title)
    return str(_PAGE.format(mark=Markup(COMMENT_MARK), title=title, style=style, body=body, script=_file("page.js")))


def _view(value: object, budget: int) -> Markup:
    match value:
        case Outcome():
            return outcomes.outcome(value, budget)
        case Replay():
            return outcomes.replay(value, budget)
        case Comparison():
            return outcomes.comparison(value, budget)
        case Trace():
            return traces.overview(value, budget)
        case Sweep():
            return sweeps.sweep(value)
        case Validation():
            return validations.validation(value)
        case Review():
            return validations.review(value)
        case Copies():
            return copies.copies(value, budget)
        case Pipeline():
            return parts.pipeline(value)
    raise TypeError(f"no view of {type(value).__name__}")


def _file(name: str) -> Markup:
    return Markup(resources.files(__name__).joinpath(name).read_text(encoding="utf-8"))
