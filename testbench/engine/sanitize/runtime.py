"""The checker's side of a module, in the LLVM dialect, so that it needs no C compiler."""

from collections.abc import Callable
from typing import Any

from testbench.engine.execute.guard import Guard
from testbench.engine.sanitize import bounds_cache as cache

PREFIX = "testbench."
POINTER = "!llvm.ptr"
# A signature is written with one of these letters for each value.
TYPES = {"p": POINTER, "w": "i64", "i": "i32", "h": "i16", "b": "i8", "": ""}
_CHECK_TYPE = "(!llvm.ptr, !llvm.ptr, i64, i64) -> !llvm.ptr"


def constants(**numbers: int) -> str:
    return "".join(f"%{name} = llvm.mlir.constant({int(n)} : i64) : i64\n" for name, n in numbers.items())


def load(name: str, record: str, word: int, type_: str = "i64") -> str:
    """IR that defines `%name` as a word of a record, and `%name_at` as that word's address."""
    return f"""%{name}_at = llvm.getelementptr %{record}[{word}] : (!llvm.ptr) -> !llvm.ptr, i64
    %{name} = llvm.load volatile %{name}_at : !llvm.ptr -> {type_}\n"""


def store(value: str, record: str, word: int) -> str:
    return f"""%{record}_{word} = llvm.getelementptr %{record}[{word}] : (!llvm.ptr) -> !llvm.ptr, i64
    llvm.store volatile %{value}, %{record}_{word} : i64, !llvm.ptr\n"""


def helper(head: str, body: str) -> str:
    """The IR of a function of ours. It is never inlined, which for every check would multiply LLVM's time."""
    return f'llvm.func internal @{PREFIX}{head} attributes {{passthrough = ["noinline"]}} {{\n{body}\n}}\n'


def callback(guard: Guard, name: str, function: Callable[..., Any], parameters: str = "", result: str = "") -> str:
    """The IR of a function `name` that passes its arguments to a Python function. TYPES has the signature's letters.

    It calls by address, because a module's constructors can run before symbols are bound.
    """
    address = guard.callback(function, len(parameters), has_result=bool(result))
    types, returned = {f"%a{n}": TYPES[code] for n, code in enumerate(parameters)}, TYPES[result]
    call = f"llvm.call %target({', '.join(types)}) : !llvm.ptr, ({', '.join(types.values())}) -> ({returned})"
    ending = f"%r = {call}\nllvm.return %r : {returned}" if result else f"{call}\nllvm.return"
    body = f"{constants(address=address)}%target = llvm.inttoptr %address : i64 to !llvm.ptr\n{ending}"
    return helper(f"{name}({', '.join(map(': '.join, types.items()))}) -> ({returned})", body)


def _find_set(table: int) -> str:
    """IR that hashes `%root` and defines `%key` and `%set`, its set in the bounds cache at the address `table`."""
    return f"""
    {constants(table=table, multiplier=cache.MULTIPLIER, shift=64 - cache.SET_BITS)}
    %key = llvm.ptrtoint %root : !llvm.ptr to i64
    %mixed = llvm.mul %key, %multiplier : i64
    %number = llvm.lshr %mixed, %shift : i64
    %sets = llvm.inttoptr %table : i64 to !llvm.ptr
    %set = llvm.getelementptr %sets[%number]
        : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.array<{2 * cache.WAY_WORDS} x i64>"""


def check(table: int, *, observes: bool = False) -> str:
    """The IR of `check(root, address, size, site)`, which returns the address that an access should use.

    It asks Python unless the bounds cache at `table` allows the access. An odd site is a write. With `observes`, it
    then calls `observe(address, size, site)`.
    """
    observe = f"llvm.call @{PREFIX}observe(%address, %size, %site) : (!llvm.ptr, i64, i64) -> ()" if observes else ""
    ways = "".join(
        f"""
    ^way{way}:
      {load(f"key{way}", "set", way * cache.WAY_WORDS)}
      {load(f"low{way}", f"key{way}_at", cache.LOW)}
      %end_at{way} = llvm.getelementptr %key{way}_at[%end_word] : (!llvm.ptr, i64) -> !llvm.ptr, i64
      %end{way} = llvm.load volatile %end_at{way} : !llvm.ptr -> i64
      %left{way} = llvm.sub %end{way}, %first : i64
      %is_key{way} = llvm.icmp "eq" %key{way}, %key : i64
      %after_low{way} = llvm.icmp "uge" %first, %low{way} : i64
      %before_end{way} = llvm.icmp "ule" %first, %end{way} : i64
      %fits{way} = llvm.icmp "ule" %size, %left{way} : i64
      %starts{way} = llvm.and %after_low{way}, %before_end{way} : i1
      %inside{way} = llvm.and %starts{way}, %fits{way} : i1
      %good{way} = llvm.and %is_key{way}, %inside{way} : i1
      llvm.cond_br %good{way}, ^done, ^way{way + 1}"""
        for way in range(2)
    )
    body = f"""{_find_set(table)}
      {constants(one=1, read_end=cache.READ_END)}
      %writes = llvm.and %site, %one : i64
      %end_word = llvm.add %read_end, %writes : i64
      %first = llvm.ptrtoint %address : !llvm.ptr to i64
      llvm.br ^way0
    {ways}
    ^way2:
      %judged = llvm.call @{PREFIX}access(%root, %address, %size, %site) : {_CHECK_TYPE}
      {observe}
      llvm.return %judged : !llvm.ptr
    ^done:
      {observe}
      llvm.return %address : !llvm.ptr"""
    return helper("check(%root: !llvm.ptr, %address: !llvm.ptr, %size: i64, %site: i64) -> !llvm.ptr", body)


def stack(table: int) -> str:
    """The IR of `stack(root, end, site)`, which caches a stack buffer's bounds. That is too frequent for Python."""
    values = {
        cache.KEY: "key",
        cache.LOW: "key",
        cache.READ_END: "last",
        cache.WRITE_END: "last",
        cache.STACK_SITE: "site",
    }
    stores = "".join(store(value, "set", word) for word, value in values.items())
    body = f"{_find_set(table)}\n%last = llvm.ptrtoint %end : !llvm.ptr to i64\n{stores}llvm.return"
    return helper("stack(%root: !llvm.ptr, %end: !llvm.ptr, %site: i64)", body)


def derive(table: int) -> str:
    """The IR of `derive(root, shifted)`, which tells Python that both pointers belong to one buffer.

    It skips the call if the cache already has the same bounds for both.
    """
    ways = "".join(
        f"""
    ^way{way}:
      {load(f"key{way}", "set", way * cache.WAY_WORDS)}
      {load(f"low{way}", f"key{way}_at", cache.LOW)}
      {load(f"end{way}", f"key{way}_at", cache.READ_END)}
      %spread{way} = llvm.mul %low{way}, %multiplier : i64
      %hash{way} = llvm.add %spread{way}, %end{way} : i64
      %is_key{way} = llvm.icmp "eq" %key{way}, %key : i64
      llvm.cond_br %is_key{way}, ^done(%hash{way} : i64), ^way{way + 1}"""
        for way in range(2)
    )
    # The helper `bounds(root)` gives a hash of the cached bounds, or 0 if there are none.
    bounds = f"""{_find_set(table)}
      {constants(zero=0)}
      llvm.br ^way0
    {ways}
    ^way2:
      llvm.br ^done(%zero : i64)
    ^done(%hash: i64):
      llvm.return %hash : i64"""
    body = f"""
      {constants(zero=0)}
      %of_root = llvm.call @{PREFIX}bounds(%root) : (!llvm.ptr) -> i64
      %of_shifted = llvm.call @{PREFIX}bounds(%shifted) : (!llvm.ptr) -> i64
      %is_cached = llvm.icmp "ne" %of_root, %zero : i64
      %is_same = llvm.icmp "eq" %of_root, %of_shifted : i64
      %is_known = llvm.and %is_cached, %is_same : i1
      llvm.cond_br %is_known, ^done, ^tell
    ^tell:
      llvm.call @{PREFIX}derived(%root, %shifted) : (!llvm.ptr, !llvm.ptr) -> ()
      llvm.br ^done
    ^done:
      llvm.return"""
    lookup = helper("bounds(%root: !llvm.ptr) -> i64", bounds)
    return lookup + helper("derive(%root: !llvm.ptr, %shifted: !llvm.ptr)", body)


def count_copy(counters: int) -> str:
    """The IR of `count_copy(count, size)`, which adds to the two words at `counters`: the copies, and their bytes."""
    body = f"""
      {constants(counters=counters)}
      %copies = llvm.inttoptr %counters : i64 to !llvm.ptr
      %bytes = llvm.getelementptr %copies[1] : (!llvm.ptr) -> !llvm.ptr, i64
      llvm.atomicrmw add %copies, %count monotonic : !llvm.ptr, i64
      llvm.atomicrmw add %bytes, %size monotonic : !llvm.ptr, i64
      llvm.return"""
    return helper("count_copy(%count: i64, %size: i64)", body)


def poison(fill: int) -> str:
    """The IR of `poison(start, end)`, which fills a fresh buffer with `fill`, unless its allocation failed."""
    body = f"""
      {constants(zero=0)}
      %fill = llvm.mlir.constant({fill} : i8) : i8
      %first = llvm.ptrtoint %start : !llvm.ptr to i64
      %last = llvm.ptrtoint %end : !llvm.ptr to i64
      %size = llvm.sub %last, %first : i64
      %failed = llvm.icmp "eq" %first, %zero : i64
      llvm.cond_br %failed, ^done, ^fill
    ^fill:
      "llvm.intr.memset"(%start, %fill, %size) <{{isVolatile = false}}> : (!llvm.ptr, i8, i64) -> ()
      llvm.br ^done
    ^done:
      llvm.return"""
    return helper("poison(%start: !llvm.ptr, %end: !llvm.ptr)", body)


def lanes(name: str, pattern: str, addresses: str, mask: str, count: int) -> str:
    """The IR of a function that checks each active lane of a masked access.

    `pattern` is "contiguous", "packed" (active lanes adjoin) or "scattered". `addresses` and `mask` are the types of
    those operands. The function returns the mask to use, which is empty if a lane is to be skipped.
    """
    if pattern == "scattered":
        address = f"%address = llvm.extractelement %addresses[%lane : i64] : {addresses}"
    else:
        address = f"""%offset = llvm.mul %{"active" if pattern == "packed" else "lane"}, %size : i64
        %address = llvm.getelementptr %addresses[%offset] : (!llvm.ptr, i64) -> !llvm.ptr, i8"""
    body = f"""
      {constants(zero=0, one=1, count=count)}
      %bits = llvm.zext %mask : {mask} to vector<{count}xi8>
      llvm.br ^loop(%zero, %zero : i64, i64)
    ^loop(%lane: i64, %active: i64):
      %next = llvm.add %lane, %one : i64
      %more = llvm.icmp "ult" %lane, %count : i64
      llvm.cond_br %more, ^test, ^done
    ^test:
      %byte = llvm.extractelement %bits[%lane : i64] : vector<{count}xi8>
      %is_on = llvm.trunc %byte : i8 to i1
      llvm.cond_br %is_on, ^check, ^loop(%next, %active : i64, i64)
    ^check:
      {address}
      %judged = llvm.call @{PREFIX}check(%root, %address, %size, %site) : {_CHECK_TYPE}
      %is_kept = llvm.icmp "eq" %judged, %address : !llvm.ptr
      %seen = llvm.add %active, %one : i64
      llvm.cond_br %is_kept, ^loop(%next, %seen : i64, i64), ^skip
    ^skip:
      %empty = llvm.xor %mask, %mask : {mask}
      llvm.return %empty : {mask}
    ^done:
      llvm.return %mask : {mask}"""
    parameters = f"%root: !llvm.ptr, %addresses: {addresses}, %mask: {mask}, %size: i64, %site: i64"
    return helper(f"{name}({parameters}) -> {mask}", body)
