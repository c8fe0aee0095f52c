"""Capturing what native code prints."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def captured(descriptor: int, keep: Callable[[str], object]) -> Iterator[None]:
    """Send a descriptor to a file for a while. However the block ends, `keep` then gets what was written."""
    with tempfile.TemporaryFile() as file:
        original = os.dup(descriptor)
        os.dup2(file.fileno(), descriptor)
        try:
            yield
        finally:
            os.dup2(original, descriptor)
            os.close(original)
            file.seek(0)
            keep(file.read().decode(errors="replace"))
