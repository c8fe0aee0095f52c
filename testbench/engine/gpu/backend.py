"""What the wrapper layer asks of a back end, beside one method for each wrapper in signatures.py."""

import threading
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from testbench.engine.sanitize.editor import Editor


class GpuSettings(NamedTuple):
    # By name, the text of each `gpu.module` before it became a binary.
    kernels: Mapping[str, str]
    libraries: Mapping[str, str]
    finds_races: bool
    # Whether the program runs on after a kernel's assertion has failed, as it does under upstream's runner.
    survives_assertions: bool


class Backend:
    # The site of the wrapper call that is being served.
    site = 0
    # The shared libraries that the ExecutionEngine must load for this back end.
    libraries: Sequence[str] = ()
    # Whether a freed address may be given out again during the same call.
    reuses_addresses = False

    def __init__(self) -> None:
        # With the async runtime, several threads of the host call the wrappers.
        self.lock = threading.RLock()

    def start(self) -> None:
        """Called before any compiled code runs, in the process that will run it."""

    def weave(self, editor: Editor) -> None:
        """Rewrite the module's kernel launches so that this back end runs or observes them."""

    def before_host_access(self, address: int, size: int, site: int) -> bool:
        """Check an access by host code. Returns whether later ones to this memory may go unchecked by the back end."""
        return True

    def finish(self) -> None:
        """Called when the compiled function has returned, before its results are read."""

    def abandon(self) -> None:
        """Forget what is left of a call, however it ended."""
