"""Whether two runs of one program agree."""

import re
from typing import Any

from testbench.checks.numeric import compare
from testbench.checks.printed import printed_difference
from testbench.checks.standard import Standard
from testbench.model.outcome import Outcome

_COMMENT = re.compile(rb"//[^\n]*")
# An absent sparse entry has no sign, and these fast-math flags allow either.
_LEAVES_ZEROS_UNSIGNED = re.compile(rb"sparse_tensor|fastmath<[^>]*\b(?:fast|nsz)\b")


def difference(outcome: Outcome, other: Outcome) -> str | None:
    """How the values and output of `outcome` differ from those of `other`, or None if they agree."""
    standard = standard_between_runs(other)
    if wanted := (*other.values, *other.memrefs):
        options: dict[str, Any] = {
            "elements": outcome._elements,
            "parameters": outcome._parameters,
            **standard._asdict(),
        }
        if returned := compare(outcome.values, outcome.memrefs, wanted, **options):
            return returned
    return printed_difference(outcome.stdout, other.stdout, standard)


def standard_between_runs(right: Outcome) -> Standard:
    """The tolerances within which another run of the same program must agree with the run `right`.

    The sign of zero counts, unless the program leaves it open.
    """
    case = right._case
    if case is None:
        return Standard()
    code = _COMMENT.sub(b"", case.source.data) if case.source.is_original_text else case.source.data
    return Standard(case.rtol, case.atol, signed_zeros=not _LEAVES_ZEROS_UNSIGNED.search(code))
