"""Writing the files that users ask for, without losing any of theirs."""

import os
from pathlib import Path

from testbench.errors import UsageError

# In the HTML and Markdown that we write.
COMMENT_MARK = "<!-- Written by mlir-testbench. -->"


def check_writable(path: Path, source: str, mark: str) -> None:
    """A file that is there already must be empty, or hold the `mark` of an earlier run."""
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise UsageError(
            f"cannot write {path}: {'it is a folder' if path.is_dir() else 'no such folder, or not yours'}"
        )
    if not path.is_file():
        return
    if Path(source).is_file() and path.samefile(source):
        raise UsageError(f"{path} is the input, which is never changed: choose another name")
    if (text := path.read_text(errors="replace")).strip() and mark not in text:
        raise UsageError(f"{path} exists and testbench did not write it: remove it, or choose another name")


def write(path: Path, data: bytes) -> None:
    try:
        path.write_bytes(data)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
