"""The trace page, in a real browser."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from programs import COMPILER_CRASH, EXAMPLES, HOSTILE, HOSTILE_IR, SCALE, command, identity

import testbench as tb


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def opened(browser, tmp_path):
    context, trouble = browser.new_context(offline=True), []

    def open_(source, pipeline):
        (file := tmp_path / "<b>é.mlir").write_text(source)
        done = command("trace", file, "-p", pipeline, "--html", html := tmp_path / "trace.html")
        assert f"wrote {html}" in done.stderr
        page = context.new_page()
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url.startswith(html.as_uri()) or trouble.append(request.url))
        page.goto(html.as_uri())
        return page

    yield open_
    context.close()
    assert trouble == []


def shown(page, selector):
    return page.locator(f"main > section:not([hidden]) {selector}").locator("visible=true")


@pytest.mark.slow
def test_stepping_through(opened):
    page = opened((EXAMPLES / "chain.mlir").read_text(), "symbol-dce,bufferize,dealloc")
    expect(shown(page, "h2")).to_have_text("input")
    expect(page.locator("nav summary").first).to_have_text("1 changed nothing")
    page.click("#next")
    expect(shown(page, "h2")).to_have_text("one-shot-bufferize")
    expect(shown(page, ".tb-removed").first).to_contain_text("tensor<8x8xf32>")
    page.check("#whole")
    expect(shown(page, ".tb-removed")).to_have_count(0)
    expect(shown(page, ".tb-listing")).to_contain_text("memref.alloc")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#previous")).to_be_disabled()


def test_a_crash_is_the_last_step(opened):
    file, culprit = COMPILER_CRASH
    page = opened(file.read_text() + SCALE, f"bufferize,func.func({culprit})")
    expect(shown(page, ".tb-head")).to_contain_text("crash")
    expect(shown(page, ".tb-listing")).to_contain_text("memref<")
    expect(page.locator("nav > a")).to_have_count(3)


@pytest.mark.slow
def test_a_step_has_a_link_and_the_keyboard_scrolls_it(opened):
    page = opened((EXAMPLES / "chain.mlir").read_text(), "end-to-end")
    page.locator("nav > a", has_text="finalize-memref-to-llvm").click()
    page.reload()
    expect(shown(page, "h2")).to_have_text("finalize-memref-to-llvm")
    page.keyboard.press("PageDown")
    page.wait_for_function("document.querySelector('main').scrollTop > 100")
    assert page.evaluate("(main => main.scrollWidth <= main.clientWidth)(document.querySelector('main'))")


@pytest.mark.slow
def test_the_browsers_search_reaches_a_step_that_is_not_shown(opened):
    page = opened((EXAMPLES / "chain.mlir").read_text(), "bufferize,dealloc")
    address = page.url
    page.goto("about:blank")
    # A link to a piece of text reveals it in the same way as a search does.
    page.goto(f"{address}#:~:text=bufferization.dealloc")
    expect(shown(page, "h2")).to_have_text("ownership-based-buffer-deallocation")
    assert page.evaluate("location.hash") == page.locator("nav > a[aria-current=true]").get_attribute("href")


@pytest.mark.slow
@pytest.mark.parametrize("leaves_the_page", [False, True])
def test_the_box_and_the_listing_agree_after_going_back(opened, leaves_the_page):
    page = opened((EXAMPLES / "chain.mlir").read_text(), "bufferize,dealloc")
    page.locator("nav > a").nth(1).click()
    page.check("#whole")
    if leaves_the_page:
        page.goto("about:blank")
    else:
        page.locator("nav > a").nth(2).click()
        page.uncheck("#whole")
    page.go_back()
    expect(shown(page, "h2")).to_have_text("one-shot-bufferize")
    is_ticked = page.is_checked("#whole")
    assert (shown(page, ".whole").count(), shown(page, ".as-diff").count()) == (is_ticked, not is_ticked)


def test_the_list_of_passes_shows_whole_names(opened):
    source = "func.func @a_function_with_a_long_name() { %m = memref.alloc() : memref<2xf32> return }"
    name = opened(source, "func.func(ownership-based-buffer-deallocation)").locator("nav code").nth(1)
    expect(name).to_contain_text("on @a_function_with_a_long_name")
    assert name.evaluate("code => code.scrollWidth <= code.clientWidth")


# It returns the numbers that lie on two lines.
BROKEN_WORDS = """() => {
  const broken = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
  while (texts.nextNode())
    for (const found of texts.currentNode.data.matchAll(/-?\\d[\\d.]*(e-\\d+)?/g)) {
      range.setStart(texts.currentNode, found.index);
      range.setEnd(texts.currentNode, found.index + found[0].length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(found[0]);
    }
  return broken;
}"""


@pytest.mark.slow
def test_no_line_ends_inside_a_number(browser):
    call = {"entry": "f", "args": ([1.5e-9, 123456.0],), "expect": ([2.5e-9, 777778.0],)}
    source = identity("tensor<2xf64>")
    views = tb.run(source, interpret=True, **call), tb.sweep(source, vary={"vl": [0]}, **call)
    # This is JupyterLab's rule for outputs.
    style = "<style>.jp-OutputArea-output pre { word-break: break-all; white-space: pre-wrap }</style>"
    page = browser.new_page()
    page.set_content(f'{style}<div class="jp-OutputArea-output">{"".join(view._repr_html_() for view in views)}</div>')
    for width in range(400, 1000, 7):
        page.evaluate(f"document.body.style.width = '{width}px'")
        assert page.evaluate(BROKEN_WORDS) == []
    page.close()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "place"), [((1000, 64), (500, 63)), ((3, 100_000), (0, 0)), ((90, 70, 3), (89, 69, 2))]
)
def test_one_wrong_element_among_many_is_seen(browser, shape, place):
    got, expected = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    expected[place] = 1
    source = identity(f"tensor<{'x'.join(map(str, shape))}xf32>")
    page = browser.new_page()
    page.set_content(tb.run(source, entry="f", args=(got,), expect=expected, interpret=True)._repr_html_())
    marked = page.locator("svg").screenshot()
    box = page.locator("svg path").evaluate("path => path.getBoundingClientRect().toJSON()")
    page.locator("svg path").evaluate("path => path.remove()")
    assert min(box["width"], box["height"]) >= 3
    assert page.locator("svg").screenshot() != marked
    page.close()


def test_text_stays_text(opened):
    page = opened(HOSTILE_IR, "canonicalize")
    expect(shown(page, ".tb-listing")).to_contain_text(HOSTILE)
    expect(page.locator("h1")).to_have_text("Trace of <b>é.mlir")
    assert page.evaluate("window.ran") is None


@pytest.mark.slow
def test_fifty_thousand_lines_are_folded(opened):
    body = "".join(f"  %v{n + 1} = arith.addi %v{n}, %v0 : i32\n" for n in range(50_000))
    page = opened(f"func.func @long(%v0: i32) -> i32 {{\n{body}return %v50000 : i32\n}}", "convert-to-llvm")
    assert page.locator("*").count() < 30_000
    shown(page, ".tb-listing summary").last.click()
    expect(shown(page, ".tb-listing pre").last).to_contain_text("return %49999")
    page.keyboard.press("ArrowRight")
    shown(page, ".tb-listing summary").last.click()
    expect(shown(page, ".tb-listing details[open] .tb-added").last).to_contain_text("+    llvm.return")


def test_a_file_of_the_users_is_not_replaced(tmp_path):
    (html := tmp_path / "mine.html").write_text("<p>mine")
    assert command("trace", EXAMPLES / "chain.mlir", "-p", "cse", "--html", html).returncode == 2
    assert html.read_text() == "<p>mine"
