"""The helpers that kernels call, in the LLVM dialect.

A kernel never calls Python. It writes a request into its thread's record and switches to the scheduler, so a fault is
an ordinary exception there, and Python never runs on a fiber's stack.
"""

import ctypes

from testbench.engine.gpu.kernels.protocol import BlockWords, DeviceWords, Logged, Request, Thread
from testbench.engine.native import libc
from testbench.engine.sanitize.runtime import TYPES, constants, helper, load, store

# A thread pauses after this many atomic reads, in case it is waiting for another to write.
_POLLS_IN_A_TURN = 64
_REQUEST_TYPE = "(i64, i64, i64, i64, i64, i64, i64) -> i64"
LAUNCH_PARAMETERS = "w" * 9 + "p" * 4


def _request(request: Request, *words: str) -> str:
    """IR that makes a request with a site and these arguments, and defines `%answer`."""
    site, *arguments = [*words, *["%none"] * (5 - len(words))]
    operands = ", ".join(["%request", site, "%none", *arguments])
    call = f"%answer = llvm.call @testbench.request({operands}) : {_REQUEST_TYPE}"
    return f"{constants(request=request, none=0)}{call}\n"


class Support:
    def __init__(self, device: int, scheduler: int) -> None:
        """The arguments are the addresses of the device's record and of the scheduler's saved registers."""
        self._scheduler = scheduler
        self._records = f"""{constants(device_address=device)}
        %device = llvm.inttoptr %device_address : i64 to !llvm.ptr
        {load("thread", "device", DeviceWords.THREAD, "!llvm.ptr")}"""
        self._with_block = self._records + load("block", "thread", Thread.BLOCK, "!llvm.ptr")

    def text(self, *, logs_accesses: bool) -> str:
        parts = [self._switch(logs_accesses), self._thread_main(), self._readers(), self._poll(), _hooks(), _aligned()]
        return "".join([*parts, *([self._observe(), self._settle()] if logs_accesses else [])])

    def _switch(self, logs_accesses: bool) -> str:
        words = ["request", "site", "mode", "a", "b", "c", "d"]
        settle = "llvm.call @testbench.settle(%request) : (i64) -> ()" if logs_accesses else ""
        swap = ctypes.cast(libc.swapcontext, ctypes.c_void_p).value or 0
        body = f"""{self._records}{settle}
        {"".join(store(name, "thread", word) for word, name in enumerate(words))}
        {constants(swap_address=swap, scheduler_address=self._scheduler)}
        %swap = llvm.inttoptr %swap_address : i64 to !llvm.ptr
        %scheduler = llvm.inttoptr %scheduler_address : i64 to !llvm.ptr
        %context = llvm.getelementptr %thread[{Thread.CONTEXT}] : (!llvm.ptr) -> !llvm.ptr, i64
        %failed = llvm.call %swap(%context, %scheduler) : !llvm.ptr, (!llvm.ptr, !llvm.ptr) -> i32
        {load("answer", "thread", Thread.ANSWER)}
        llvm.return %answer : i64"""
        return helper(f"request({', '.join(f'%{name}: i64' for name in words)}) -> i64", body)

    def _thread_main(self) -> str:
        """`thread_main()` runs one thread after another on a fiber, so that making the fiber is paid for once."""
        body = f"""llvm.br ^next
        ^next:
        {self._with_block}
        {load("entry", "block", BlockWords.ENTRY, "!llvm.ptr")}
        {load("slots", "block", BlockWords.SLOTS, "!llvm.ptr")}
        llvm.call %entry(%slots) : !llvm.ptr, (!llvm.ptr) -> ()
        {_request(Request.DONE)}
        llvm.br ^next"""
        return helper("thread_main()", body)

    def _readers(self) -> str:
        read = """%at = llvm.getelementptr %{}[%word] : (!llvm.ptr, i64) -> !llvm.ptr, i64
        %value = llvm.load %at : !llvm.ptr -> i64
        llvm.return %value : i64"""
        records = ("thread", "block")
        return "".join(helper(f"of_{one}(%word: i64) -> i64", self._with_block + read.format(one)) for one in records)

    def _poll(self) -> str:
        body = f"""{self._records}{load("polls", "thread", Thread.POLLS)}
        {constants(one=1, turn=_POLLS_IN_A_TURN)}
        %more = llvm.add %polls, %one : i64
        %left = llvm.urem %more, %turn : i64
        llvm.store volatile %left, %polls_at : i64, !llvm.ptr
        %is_over = llvm.icmp "eq" %more, %turn : i64
        llvm.cond_br %is_over, ^pause, ^done
        ^pause:
        {_request(Request.PAUSE)}
        llvm.br ^done
        ^done:
        llvm.return"""
        return helper("poll()", body)

    def _observe(self) -> str:
        """`observe(address, size, site)` logs an access, unless it is to the thread's own stack."""
        fields = {Logged.ADDRESS: "at", Logged.SIZE: "piece", Logged.SITE: "site"}
        fields |= {Logged.WHO: "who", Logged.PHASE: "phase"}
        body = f"""{self._with_block}
        {load("stacks", "device", DeviceWords.STACKS)}{load("stacks_bytes", "device", DeviceWords.STACKS_BYTES)}
        {constants(zero=0, longest=8)}
        %first = llvm.ptrtoint %address : !llvm.ptr to i64
        %into_stacks = llvm.sub %first, %stacks : i64
        %is_private = llvm.icmp "ult" %into_stacks, %stacks_bytes : i64
        llvm.cond_br %is_private, ^done, ^next(%first, %size : i64, i64)
        ^next(%at: i64, %rest: i64):
        %is_logged = llvm.icmp "eq" %rest, %zero : i64
        llvm.cond_br %is_logged, ^done, ^reserve
        ^reserve:
        {load("entry", "device", DeviceWords.LOG_NEXT, "!llvm.ptr")}
        {load("end", "device", DeviceWords.LOG_END, "!llvm.ptr")}
        %is_full = llvm.icmp "eq" %entry, %end : !llvm.ptr
        llvm.cond_br %is_full, ^pause, ^log
        ^pause:
        {_request(Request.PAUSE)}
        llvm.br ^reserve
        ^log:
        %piece = llvm.intr.umin(%rest, %longest) : (i64, i64) -> i64
        {load("who", "thread", Thread.WHO)}{load("phase", "block", BlockWords.PHASE)}
        {"".join(store(name, "entry", word) for word, name in fields.items())}
        %following = llvm.getelementptr %entry[{Logged.WORDS}] : (!llvm.ptr) -> !llvm.ptr, i64
        llvm.store volatile %following, %entry_at : !llvm.ptr, !llvm.ptr
        %after = llvm.add %at, %piece : i64
        %left = llvm.sub %rest, %piece : i64
        llvm.br ^next(%after, %left : i64, i64)
        ^done:
        llvm.return"""
        return helper("observe(%address: !llvm.ptr, %size: i64, %site: i64)", body)

    def _settle(self) -> str:
        """`settle(request)` gives each write since the thread's last stop the value that its bytes have now.

        A request about an access can come between the logging of a write and the write itself, so it settles nothing.
        """
        body = f"""{self._records}
        {load("first", "device", DeviceWords.LOG_SETTLED, "!llvm.ptr")}
        {load("end", "device", DeviceWords.LOG_NEXT, "!llvm.ptr")}
        {constants(zero=0, access=Request.ACCESS)}
        %is_early = llvm.icmp "eq" %request, %access : i64
        llvm.cond_br %is_early, ^done, ^next(%first : !llvm.ptr)
        ^next(%entry: !llvm.ptr):
        llvm.store volatile %entry, %first_at : !llvm.ptr, !llvm.ptr
        %is_last = llvm.icmp "eq" %entry, %end : !llvm.ptr
        llvm.cond_br %is_last, ^done, ^test
        ^test:
        %following = llvm.getelementptr %entry[{Logged.WORDS}] : (!llvm.ptr) -> !llvm.ptr, i64
        {load("site", "entry", Logged.SITE)}{store("zero", "entry", Logged.VALUE)}
        %writes = llvm.trunc %site : i64 to i1
        llvm.cond_br %writes, ^copy, ^next(%following : !llvm.ptr)
        ^copy:
        {load("address", "entry", Logged.ADDRESS, "!llvm.ptr")}{load("size", "entry", Logged.SIZE)}
        "llvm.intr.memcpy"(%entry_{Logged.VALUE}, %address, %size) <{{isVolatile = false}}>
          : (!llvm.ptr, !llvm.ptr, i64) -> ()
        llvm.br ^next(%following : !llvm.ptr)
        ^done:
        llvm.return"""
        return helper("settle(%request: i64)", body)


def _hooks() -> str:
    """The two functions through which the memory checker's code asks what its cache cannot tell."""
    words = """%root_word = llvm.ptrtoint %root : !llvm.ptr to i64
    %address_word = llvm.ptrtoint %address : !llvm.ptr to i64\n"""
    access = words + _request(Request.ACCESS, "%site", "%root_word", "%address_word", "%size")
    derived = words + _request(Request.DERIVE, "%none", "%root_word", "%address_word")
    head = "access(%root: !llvm.ptr, %address: !llvm.ptr, %size: i64, %site: i64) -> !llvm.ptr"
    return helper(head, f"{access}llvm.return %address : !llvm.ptr") + helper(
        "derived(%root: !llvm.ptr, %address: !llvm.ptr)", f"{derived}llvm.return"
    )


def _aligned() -> str:
    """`aligned(address, alignment, site)` stops the thread unless the address is a multiple of the alignment."""
    body = f"""{constants(zero=0, one=1)}
    %word = llvm.ptrtoint %address : !llvm.ptr to i64
    %mask = llvm.sub %alignment, %one : i64
    %excess = llvm.and %word, %mask : i64
    %is_aligned = llvm.icmp "eq" %excess, %zero : i64
    llvm.cond_br %is_aligned, ^done, ^stop
    ^stop:
    {_request(Request.MISALIGNED, "%site", "%word", "%alignment")}
    llvm.br ^done
    ^done:
    llvm.return"""
    return helper("aligned(%address: !llvm.ptr, %alignment: i64, %site: i64)", body)


def launcher_text(number: int, kernel: str, types: list[str], slot_bytes: int, thread_main: str) -> str:
    """The IR of two functions: one puts a launch's arguments in slots and calls Python, and one calls the kernel."""
    slot = "%slot{0} = llvm.getelementptr %slots[{1}] : (!llvm.ptr) -> !llvm.ptr, i8\n"
    slots = [slot.format(n, n * slot_bytes) for n in range(len(types))]
    stores = "".join(
        f"{slots[n]}llvm.store %a{n}, %slot{n} {{alignment = 1}} : {t}, !llvm.ptr\n" for n, t in enumerate(types)
    )
    loads = "".join(
        f"{slots[n]}%a{n} = llvm.load %slot{n} {{alignment = 1}} : !llvm.ptr -> {t}\n" for n, t in enumerate(types)
    )
    words = ["%site", *(f"%size{n}" for n in range(6)), "%shared"]
    parameters = [
        *(f"{word}: i64" for word in words),
        "%stream: !llvm.ptr",
        *(f"%a{n}: {t}" for n, t in enumerate(types)),
    ]
    hook_types = ", ".join(TYPES[code] for code in LAUNCH_PARAMETERS)
    return f"""
    llvm.func @{kernel}({", ".join(types)})
    llvm.func @{thread_main}()
    llvm.func @testbench.launch({hook_types})
    llvm.func internal @testbench.enter{number}(%slots: !llvm.ptr) {{
      {loads}
      llvm.call @{kernel}({", ".join(f"%a{n}" for n in range(len(types)))}) : ({", ".join(types)}) -> ()
      llvm.return
    }}
    llvm.func internal @testbench.launch{number}({", ".join(parameters)}) {{
      {constants(number=number, bytes=len(types) * slot_bytes + 1)}
      %slots = llvm.alloca %bytes x i8 : (i64) -> !llvm.ptr
      {stores}
      %entry = llvm.mlir.addressof @testbench.enter{number} : !llvm.ptr
      %main = llvm.mlir.addressof @{thread_main} : !llvm.ptr
      llvm.call @testbench.launch(%number, {", ".join(words)}, %stream, %entry, %slots, %main) : ({hook_types}) -> ()
      llvm.return
    }}"""
