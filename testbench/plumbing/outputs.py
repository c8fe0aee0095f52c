"""Writing the files that users ask for, without losing any of theirs."""

import contextlib
import hashlib
import os
import re
import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path

from testbench.errors import UsageError

# The HTML and Markdown that we write contain this comment, by which a later run knows that it may replace them.
COMMENT_MARK = "<!-- Written by mlir-testbench. -->"
_SEAL = re.compile(r"<!-- Digest: (\w+) -->\n")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def check_writable(path: Path, source: str, mark: str) -> str:
    """Raise UsageError unless the path may be written. Returns the text that is there now, or an empty string.

    A file that is there already must not be the input `source`, and must be empty or hold the `mark` of an earlier run.
    """
    if path.is_dir():
        raise UsageError(f"cannot write {path}: it is a folder")
    if not os.access(path.parent, os.W_OK):
        raise UsageError(f"cannot write {path}: no such folder, or no permission to write in it")
    if not path.is_file():
        return ""
    if Path(source).is_file() and path.samefile(source):
        raise UsageError(f"{path} is the input, which is never changed: choose another name")
    if (text := path.read_text("utf-8-sig", errors="replace")).strip() and mark not in text:
        raise UsageError(f"{path} exists and testbench did not write it: remove it, or choose another name")
    return text


def sealed(markdown: str) -> str:
    """The Markdown with a digest as its last line, by which `check_unedited` can tell whether anyone changed it."""
    return f"{markdown}<!-- Digest: {digest(markdown.encode())} -->\n"


def check_unedited(path: Path, markdown: str) -> None:
    """Raise UsageError if the Markdown, which was read from `path`, has a digest that no longer matches it."""
    seal = _SEAL.search(markdown)
    if seal and seal[1] != digest(markdown.replace(seal[0], "").encode()):
        raise edited(path)


def edited(path: Path) -> UsageError:
    return UsageError(f"{path} was edited after testbench wrote it: remove it, or choose another name")


def write(path: Path, data: bytes) -> None:
    write_all({path: data})


def write_all(files: Mapping[Path, bytes]) -> None:
    """Write each file whole or not at all, and replace none until the disk holds all the new ones."""
    drafts: dict[Path, Path] = {}
    try:
        for path, data in files.items():
            if path.exists() and not path.is_file():
                # A pipe or a device, such as /dev/stdout, has no contents to lose.
                path.write_bytes(data)
                continue
            # Replacing the file that a symbolic link points to leaves the link itself in place.
            target = path.resolve()
            drafts[target] = target.with_name(f".testbench-{secrets.token_hex(6)}")
            _write_draft(drafts[target], data, target)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    finally:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                draft.unlink()


def _write_draft(draft: Path, data: bytes, target: Path) -> None:
    with draft.open("xb") as file:
        file.write(data)
        file.flush()
        # Some file systems report a full disk only now.
        os.fsync(file.fileno())
    if target.exists():
        shutil.copymode(target, draft)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make the folder {folder}: {error.strerror}") from None
