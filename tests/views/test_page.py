"""The trace page, in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from programs import COMPILER_CRASH, EXAMPLES, HOSTILE, HOSTILE_IR, SCALE, command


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
        command("trace", file, "-p", pipeline, "--html", html := tmp_path / "trace.html")
        page = context.new_page()
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url == html.as_uri() or trouble.append(request.url))
        page.goto(html.as_uri())
        return page

    yield open_
    context.close()
    assert trouble == []


def shown(page, selector):
    return page.locator(f"main {selector}").locator("visible=true")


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
    page.locator("nav > button", has_text=culprit).click()
    expect(shown(page, ".tb-head")).to_contain_text("crash")
    expect(page.locator("nav > button")).to_have_count(3)


def test_text_stays_text(opened):
    page = opened(HOSTILE_IR, "canonicalize")
    expect(shown(page, ".tb-listing")).to_contain_text(HOSTILE)
    expect(page.locator("h1")).to_have_text("Trace of <b>é.mlir")
    assert page.evaluate("window.ran") is None


def test_fifty_thousand_lines_are_folded(opened):
    body = "".join(f"  %v{n + 1} = arith.addi %v{n}, %v0 : i32\n" for n in range(50_000))
    page = opened(f"func.func @long(%v0: i32) -> i32 {{\n{body}return %v50000 : i32\n}}", "convert-to-llvm")
    assert page.locator("*").count() < 30_000
    shown(page, ".tb-listing summary").last.click()
    expect(shown(page, ".tb-listing pre")).to_contain_text("return %49999")


def test_a_file_of_the_users_is_not_replaced(tmp_path):
    (html := tmp_path / "mine.html").write_text("<p>mine")
    assert command("trace", EXAMPLES / "chain.mlir", "-p", "cse", "--html", html).returncode == 2
    assert html.read_text() == "<p>mine"
