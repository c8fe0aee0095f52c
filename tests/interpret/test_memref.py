"""The dialects `memref` and `bufferization`."""

import numpy as np
import pytest
from interpret.snippets import (
    IS_RECENT,
    assert_as_compiled,
    assert_gives,
    assert_questionable,
    assert_undefined,
    run,
    values,
)

M, ROW = "memref<4x6xi32>", "memref<4xi32>"
PART = "memref<2x2xi32, strided<[12, 2], offset: 7>>"
SUBVIEW = f"%part = memref.subview %m[1, 1] [2, 2] [2, 2] : {M} to {PART}\n"
HEAP = f"%h = memref.alloc() : {ROW}\n"
FREE = f"memref.dealloc %h : {ROW}\n"
GLOBALS = f"""memref.global constant @table : {ROW} = dense<[5, 6, 7, 8]>
  func.func @dangling() -> {ROW} {{ %s = memref.alloca() : {ROW} return %s : {ROW} }}"""


def matrix():
    return np.arange(24, dtype=np.int32).reshape(4, 6)


def test_views_reach_the_elements_that_the_jit_does():
    body = f"""{SUBVIEW}
      %a = memref.load %part[%c1, %c1] : {PART}
      %turned = memref.transpose %part (i, j) -> (j, i) : {PART} to memref<2x2xi32, strided<[2, 12], offset: 7>>
      %b = memref.load %turned[%c0, %c1] : memref<2x2xi32, strided<[2, 12], offset: 7>>
      %flat = memref.collapse_shape %m [[0, 1]] : {M} into memref<24xi32>
      %cube = memref.expand_shape %flat [[0, 1, 2]] output_shape [2, 3, 4] : memref<24xi32> into memref<2x3x4xi32>
      %c = memref.load %cube[%c1, %c0, %c3] : memref<2x3x4xi32>
      %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %part
        : {PART} -> memref<i32>, index, index, index, index, index
      %odd = memref.reinterpret_cast %base to offset: [1], sizes: [5], strides: [4]
        : memref<i32> to memref<5xi32, strided<[4], offset: 1>>
      %d = memref.load %odd[%c3] : memref<5xi32, strided<[4], offset: 1>>
      %column = memref.subview %m[0, 2] [4, 1] [1, 1] : {M} to memref<4xi32, strided<[6], offset: 2>>
      %e = memref.load %column[%c2] : memref<4xi32, strided<[6], offset: 2>>
      %bytes = memref.alloca() : memref<16xi8>
      affine.for %i = 0 to 16 {{ %v = arith.index_cast %i : index to i8 memref.store %v, %bytes[%i] : memref<16xi8> }}
      %words = memref.view %bytes[%c4][] : memref<16xi8> to memref<3xi32>
      %f = memref.load %words[%c1] : memref<3xi32>
      return %a, %b, %c, %d, %e, %f, %offset, %strides#0 : i32, i32, i32, i32, i32, i32, index, index"""
    assert_as_compiled(body, matrix(), takes=f"%m: {M}", pipeline="lower-to-llvm")


def test_writes_through_a_view_reach_the_caller():
    body = f"""{SUBVIEW} %t = memref.get_global @table : {ROW}
      %square = memref.expand_shape %t [[0, 1]] output_shape [2, 2] : {ROW} into memref<2x2xi32>
      memref.copy %square, %part : memref<2x2xi32> to {PART}
      %old = memref.atomic_rmw muli %i2, %m[%c0, %c5] : (i32, {M}) -> i32
      return %old : i32"""
    given, expected = matrix(), matrix()
    expected[1::2, 1:4:2], expected[0, 5] = [[5, 6], [7, 8]], 10
    assert_gives([5], body, given, takes=f"%m: {M}", before=GLOBALS)
    np.testing.assert_array_equal(given, expected)


def test_realloc_keeps_the_contents_and_adds_uninitialised_ones():
    body = f"""{HEAP} memref.store %i2, %h[%c3] : {ROW}
      %more = memref.realloc %h : {ROW} to memref<8xi32>
      %r = memref.load %more[%at] : memref<8xi32>
      return %r : i32"""
    assert_gives([2], body, 3, takes="%at: index")
    assert_undefined("uninitialised", body, 4, takes="%at: index")


@pytest.mark.parametrize(
    "kind, body",
    [
        # These two indices stay inside the buffer, and leave only the view.
        ("out-of-bounds", f"%r = memref.load %m[%c0, %c6] : {M}"),
        ("out-of-bounds", SUBVIEW + f"memref.store %i0, %part[%c0, %c2] : {PART}"),
        ("out-of-bounds", f"%s = memref.subview %m[0, 0] [%c5, 6] [1, 1] : {M} to memref<?x6xi32, strided<[6, 1]>>"),
        (
            "out-of-bounds",
            f"%long = memref.reinterpret_cast %m to offset: [0], sizes: [25], strides: [1] : {M} to memref<25xi32>\n"
            "%last = arith.constant 24 : index %r = memref.load %long[%last] : memref<25xi32>",
        ),
        ("use-after-free", HEAP + FREE + f"memref.store %i0, %h[%c0] : {ROW}"),
        ("use-after-free", f"%s = call @dangling() : () -> {ROW}\nmemref.store %i0, %s[%c0] : {ROW}"),
        ("use-after-free", HEAP + f"%n = memref.realloc %h : {ROW} to {ROW}\n%r = memref.load %h[%c0] : {ROW}"),
        ("double-free", HEAP + FREE + FREE),
        ("invalid-free", f"%h = memref.alloca() : {ROW}\n" + FREE),
        ("invalid-free", f"%h = memref.get_global @table : {ROW}\n" + FREE),
        ("invalid-free", f"memref.dealloc %m : {M}"),
        ("input-written", f"%t = memref.get_global @table : {ROW}\nmemref.store %i0, %t[%c0] : {ROW}"),
        ("invalid-cast", f"%d = memref.alloc(%c3) : memref<?xi32>\n%r = memref.cast %d : memref<?xi32> to {ROW}"),
        (
            "invalid-cast",
            f"%d = memref.alloc(%c3) : memref<?xi32>\n%r = bufferization.clone %d : memref<?xi32> to {ROW}",
        ),
        (
            "invalid-cast",
            SUBVIEW + f"%any = memref.cast %part : {PART} to memref<2x2xi32, strided<[?, ?], offset: ?>>\n"
            "%r = memref.cast %any : memref<2x2xi32, strided<[?, ?], offset: ?>> to memref<2x2xi32>",
        ),
        (
            "size-mismatch",
            HEAP + f"%d = memref.alloc(%c3) : memref<?xi32>\nmemref.copy %d, %h : memref<?xi32> to {ROW}",
        ),
        ("uninitialised", HEAP + f"%r = memref.load %h[%c0] : {ROW}\nvector.print %r : i32"),
        (
            "uninitialised",
            HEAP + f"%r = memref.load %h[%c0] : {ROW} memref.store %r, %m[%c0, %c0] : {M}\nreturn %c0 : index",
        ),
        ("double-free", HEAP + FREE + f"bufferization.dealloc (%h : {ROW}) if (%yes)"),
        ("uninitialised", "%t = bufferization.alloc_tensor() : tensor<2xi32>\nreturn %t : tensor<2xi32>"),
    ],
)
def test_undefined(kind, body):
    assert_undefined(kind, body, matrix(), takes=f"%m: {M}", before=GLOBALS)


def test_a_use_after_free_names_the_allocation_and_the_free():
    (finding,) = run(HEAP + FREE + f"%r = memref.load %h[%c0] : {ROW}").findings
    assert (finding.allocation_line, finding.free_line) == (finding.line - 2, finding.line - 1)


def test_uninitialised_memory_may_be_copied_masked_and_overwritten():
    body = f"""{HEAP} %copy = bufferization.clone %h : {ROW} to {ROW}
      {FREE}
      %unset = memref.load %copy[%c0] : {ROW}
      %masked = arith.andi %unset, %i0 : i32
      memref.store %i1, %copy[%c1] : {ROW}
      %set = memref.load %copy[%c1] : {ROW}
      return %masked, %set : i32, i32"""
    assert_gives([0, 1], body, strict=True)


def test_dealloc_frees_each_owned_buffer_once_unless_it_is_retained():
    body = f"""{HEAP} %kept = memref.alloc() : {ROW}
      %owns = bufferization.dealloc (%h, %h, %kept : {ROW}, {ROW}, {ROW}) if (%yes, %yes, %yes) retain (%kept : {ROW})
      memref.store %i0, %kept[%c0] : {ROW}
    """
    assert_gives([True], body + "return %owns : i1")
    assert_undefined("use-after-free", body + f"memref.store %i0, %h[%c0] : {ROW}")


def test_tensors_and_buffers_meet():
    to_tensor = f"{M} to tensor<4x6xi32>" if IS_RECENT else M
    to_buffer = f"to_buffer %twice : tensor<4x6xi32> to {M}" if IS_RECENT else f"to_memref %twice : {M}"
    body = f"""%t = bufferization.to_tensor %m restrict : {to_tensor}
      %twice = arith.addi %t, %t : tensor<4x6xi32>
      %b = bufferization.{to_buffer}
      %r = memref.load %b[%c1, %c1] : {M}
      bufferization.materialize_in_destination %twice in writable %m : (tensor<4x6xi32>, {M}) -> ()
      return %r : i32"""
    given = matrix()
    assert_gives([14], body, given, takes=f"%m: {M}")
    np.testing.assert_array_equal(given, 2 * matrix())


TAG, FAST = "memref<1xi32>", "memref<4xi32, 1>"
TRANSFERS = {
    "memref": (
        f"memref.dma_start %m[%c1, %c1], %fast[%c0], %c4, %tag[%c0], %c6, %c2 : {M}, {FAST}, {TAG}\n",
        f"memref.dma_wait %tag[%c0], %c4 : {TAG}\n",
    ),
    "affine": (
        f"affine.dma_start %m[1, %c0 + 1], %fast[0], %tag[0], %c4, %c6, %c2 : {M}, {FAST}, {TAG}\n",
        f"affine.dma_wait %tag[0], %c4 : {TAG}\n",
    ),
}


@pytest.mark.parametrize("dialect", TRANSFERS)
def test_a_strided_transfer_ends_at_its_wait(dialect):
    start, wait = TRANSFERS[dialect]
    start = f"%fast = memref.alloc() : {FAST} %tag = memref.alloc() : {TAG}\n{start}"
    read = f"%r = memref.load %fast[%c3] : {FAST}\nreturn %r : i32"
    options = {"takes": f"%m: {M}"}
    assert values(start + wait + read, matrix(), strict=True, **options) == (matrix()[2, 2],)
    assert_questionable("uninitialised", start + read, matrix(), **options)
    assert_questionable("missing-wait", start + f"memref.store %i0, %m[%c1, %c1] : {M}\n" + wait, matrix(), **options)
    assert_undefined("out-of-bounds", start.replace("%c4", "%c6"), matrix(), **options)
