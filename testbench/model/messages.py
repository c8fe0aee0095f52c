"""What a caller and its worker say to each other. Each request names the type of its reply."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, TypeVar, dataclass_transform

from testbench.errors import Status
from testbench.ir.source import Source
from testbench.ir.types import POINTER_TYPE
from testbench.model.findings import GpuUse, InterpreterProbes, MemoryProbes, MemoryUse, RawFinding
from testbench.model.toolchain import Toolchain

Reply = TypeVar("Reply")


@dataclass_transform()
class Message:
    """Each subclass is a dataclass. It gets only a constructor, because making the other methods slows every start."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclass(cls, repr=False, eq=False, match_args=False)


class Request(Message, Generic[Reply]):
    pass


class PassRun(NamedTuple):
    name: str
    # 1 for the first time that a pass of this name ran in the job.
    number: int


class Declared(NamedTuple):
    """A function's types, as its source gives them."""

    parameters: list[str]
    results: list[str]

    @property
    def has_only_builtin_types(self) -> bool:
        return not any("!" in type_ for type_ in (*self.parameters, *self.results))

    @property
    def has_dialect_types(self) -> bool:
        """Whether it has a type such as `!torch.vtensor`, for which no argument can be made until a pass lowers it."""
        return any("!" in type_ and type_ != POINTER_TYPE for type_ in (*self.parameters, *self.results))


class Surroundings(Message):
    """A worker's first message. It takes these on in place of what the server began with."""

    # The numbers of the standard streams whose descriptors it was sent.
    streams: list[int]
    folder: str | None
    # None for a variable to remove.
    environment_changes: Mapping[str, str | None]


class Become(Message):
    """The worker turns into a command of a lit test, and exits with that command's code."""

    tool: str
    words: list[str]
    # The toolchain's own program, for what the bindings cannot do.
    real_program: str | None
    toolchain: Toolchain
    # Whether the command names another build's runtime libraries, for which this toolchain's are to be taken.
    swaps_libraries: bool = False


class Probe(Request[Toolchain]):
    pass


class PrintHelp(Request[None]):
    """The worker prints LLVM's `--help`, and exits."""


class Refusal(Message):
    step: str
    reason: str


class Prepare(Request[str | Refusal]):
    """The reply is the pipeline's text as it will run, with its passes nested as they need."""

    pipeline: str
    # One for each PythonPass or Transform, in order.
    payloads: Sequence[bytes] = ()
    verifies: bool = True


class Parse(Request[dict[str, Declared]]):
    source: bytes
    wants_signatures: bool
    sanitize: bool = False
    allow_unregistered: bool = False


class Adopt(Request[str | None]):
    """Parse what another compiler printed. The reply is why it does not load, which goes into no diagnostic."""

    text: bytes
    sanitize: bool = False
    allow_unregistered: bool = False


class AdoptKernels(Request[str | None]):
    """Keep each `gpu.module` of this text for the emulator. The reply is as for Adopt."""

    text: bytes


class Interface(NamedTuple):
    """What a source says of its functions, by name."""

    functions: dict[str, Declared]
    # For each parameter, whether the function must not write it.
    read_only: dict[str, list[bool]]


class Describe(Request[Interface | str]):
    """Read a source apart from the job's module. If it does not parse, the reply is the reason."""

    text: bytes


class Printing(NamedTuple):
    """How IR is printed."""

    generic: bool = False
    locations: bool = False


class Print(Request[str]):
    printing: Printing


class Transformed(Message):
    # None if a pass failed.
    ir: str | None
    failed_pass: PassRun | None
    seconds_by_pass: dict[str, float]
    # For the emulator: texts that have each `gpu.module` as it stood just before it became a binary.
    kernels: Sequence[str] = ()


class RunPasses(Request[Transformed]):
    observe: bool
    repair_i1: bool
    keep_kernels: bool = False
    # The operations on subgroups to expand before convert-gpu-to-nvvm, which has no patterns for them.
    subgroup_operations: Sequence[str] = ()
    trace: bool = False
    printing: Printing = Printing()
    stop_before: PassRun | None = None


class Compile(Request[tuple[str, str] | None]):
    """A whole job in a new context. The reply is the pipeline and the result, or None if there is more to tell."""

    prepare: Prepare
    parse: Parse
    run: RunPasses


class Load(Request[None]):
    entry: str | None
    opt_level: int
    shared_libs: Sequence[str]
    runtime_libraries: Mapping[str, str]
    memory: MemoryProbes
    gpu: Literal["emulated", "cuda"] | None = None
    # The functions' types in the user's source, where passes have changed them in the module that the worker parsed.
    signatures: Mapping[str, Declared] | None = None
    # What that source says of the parameters that its functions must not write.
    read_only: Mapping[str, list[bool]] | None = None
    # Whether the program runs on after a kernel's assertion has failed, as it does under upstream's runner.
    survives_assertions: bool = False


class Interpret(Request[str | None]):
    """Give the module to the interpreter, which then takes the calls.

    If the module has an operation of the `llvm` dialect, the reply is that operation's name, and a Load must follow.
    """

    # These are as for Load.
    signatures: Mapping[str, Declared]
    probes: InterpreterProbes
    # The job's source, which is interpreted in the place of a module that cannot be.
    source: bytes
    semantics: Source | None = None


class Returned(Message):
    results: list[Any]
    # The memory of the memref arguments after the call.
    regions: list[Any]


class Call(Request[Returned]):
    name: str
    # None in the place of each memref argument, which is one of the views into the regions.
    arguments: list[Any]
    # The positions of the memrefs that stand in for read-only arrays.
    frozen: Sequence[int]
    regions: list[Any]
    views: list[Any]

    @staticmethod
    def with_copies(name: str, arguments: list[Any], memrefs: Collection[int], frozen: Sequence[int]) -> "Call":
        """The call of these encoded arguments. Those at the positions `memrefs` are copied into its regions."""
        from testbench.values.views import to_regions

        others = [None if position in memrefs else value for position, value in enumerate(arguments)]
        return Call(name, others, frozen, *to_regions({position: arguments[position] for position in memrefs}))

    def joined_arguments(self) -> list[Any]:
        """All the arguments. The memrefs are views of the regions."""
        from testbench.values.views import from_regions

        memrefs = from_regions(self.regions, self.views)
        return [memrefs.get(position, argument) for position, argument in enumerate(self.arguments)]


class KernelSeconds(Request[float]):
    """The time of a function's last call, without the packing of its arguments and results."""

    name: str


class GlobalContents(NamedTuple):
    element: str
    # It has one dimension, and the element's carrier dtype.
    array: Any


class MemoryReport(Message):
    findings: list[RawFinding]
    memory: MemoryUse | None
    gpu: GpuUse | None
    interpreter_steps: float = 0.0
    # By an operation's position in the module, the attribute of a constant for each of its results.
    seen_values: Mapping[int, Sequence[str]] | None = None
    # The public globals by name, if they were asked for. One that cannot be read has None.
    globals: Mapping[str, GlobalContents | None] | None = None


class TakeReport(Request[MemoryReport | None]):
    """The findings and the counts since the last report, if any are kept."""


class Unload(Request[None]):
    """Run the module's destructors, which can print and crash like any compiled code."""


class Raised(Message):
    """Sent in place of a reply, when the request raised a Halt with this status, or a UsageError if that is None."""

    status: Status | None
    message: str
