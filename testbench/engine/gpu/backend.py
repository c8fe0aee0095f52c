"""What the wrapper layer asks of a back end, beside one method for each wrapper in signatures.py."""

from collections.abc import Sequence

from testbench.engine.sanitize.editor import Editor


class Backend:
    # The site of the wrapper call that is being served.
    site = 0
    # For the ExecutionEngine to load.
    libraries: Sequence[str] = ()

    def weave(self, editor: Editor) -> None:
        """Deal with the module's kernel launches."""

    def before_host_access(self, address: int, size: int, site: int) -> bool:
        """Whether the host may go on using this memory without asking."""
        return True

    def finish(self) -> None:
        """The compiled function has returned, and its results are about to be read."""

    def abandon(self) -> None:
        """Forget what is left of a call, however it ended."""
