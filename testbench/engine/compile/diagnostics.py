"""MLIR's diagnostics, copied into the journal as they are emitted."""

import re
from typing import Any

from testbench.journal import Journal

_FILE_LOCATION = re.compile(r'"((?:[^"\\]|\\.)*)":(\d+)(?::(\d+))?')


def record_diagnostics(context: Any, journal: Journal) -> Any:
    """Returns the handler, for `detach`."""

    def record(diagnostic: Any) -> bool:
        severity = diagnostic.severity.name.lower()
        place = _place(diagnostic.location)
        journal.record(
            "diagnostic", severity=severity, message=_message(diagnostic), culprit=journal.activity(), **place
        )
        for note in diagnostic.notes:
            record(note)
        return True

    # Otherwise the bindings keep errors to themselves, and abort if a pass emits one without failing.
    context.emit_error_diagnostics = True
    return context.attach_diagnostic_handler(record)


def _message(diagnostic: Any) -> str:
    try:
        return str(diagnostic.message)
    except (UnicodeDecodeError, RuntimeError, TypeError):
        return "(a message that is not UTF-8)"


def _place(location: Any) -> dict[str, Any]:
    found = _FILE_LOCATION.search(str(location))
    if not found:
        return {}
    file = re.sub(rb"\\([0-9A-F]{2})", lambda escape: bytes.fromhex(escape[1].decode()), found[1].encode())
    return {"file": file.decode(errors="replace"), "line": int(found[2]), "column": int(found[3] or 0)}
