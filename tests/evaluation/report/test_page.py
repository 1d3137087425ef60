"""The report in a real browser."""

import os
import shutil

import pytest
from support import ROOT, function, json_lines, write_pool
from support import codepick as command

import codepick

pytestmark = pytest.mark.xdist_group("browser")
HOSTILE = "</script><!--<script><img src=x onerror=\"document.title='run'\">{{ 7 * 7 }} é \u2028"
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"  # fmt: skip


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    hostile = {
        "id": HOSTILE,
        "prompt": HOSTILE,
        "entry_point": "f",
        "candidates": [function(f"# {HOSTILE[:-1]}\nreturn x"), function(f"raise KeyError({HOSTILE!r})")],
        "tests": [f"assert f({HOSTILE!r}) == {HOSTILE!r}"],
        "reference": {"tests": ["assert f(1) == 1"], "solution": function("return x")},
    }  # fmt: skip
    demo = json_lines((ROOT / "src/codepick/cli/demo.jsonl").read_text())
    pool = write_pool(folder / "<b>pool.jsonl", hostile, *demo, {"prompt": "", "candidates": [], "kind": HOSTILE})  # fmt: skip
    arguments = "--method", "auto,first", "--report", folder / "out.html", "--no-cache"
    assert command("eval", pool, *arguments).returncode == 1
    return folder / "out.html", len(demo) + 1


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not os.environ.get("CI"):
        pytest.importorskip("playwright", reason="playwright is not installed")
        if not program:
            pytest.skip("there is no chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET.split())


@pytest.fixture
def page(browser, report):
    page, requests, complaints = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", complaints.append)
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(report[0].as_uri())
    yield page
    page.close()
    assert (requests, complaints) == ([report[0].as_uri()], [])


def test_every_section_is_there(page):
    assert page.locator("h2").all_inner_texts() == [
        "Methods",
        "Accuracy against samples",
        "Accuracy against tests",
        "Calibration",
        "Accuracy against coverage",
        "Fault classes",
        "Generated tests",
        "Problems",
        "Errors and warnings",
    ]
    assert page.locator("#methods tr > th:first-child").all_inner_texts()[1:] == ["auto", "first", "random", "oracle"]  # fmt: skip
    assert "branch coverage" in page.inner_text("#tests")


def test_a_problem_is_found_and_opens_into_text(page, report):
    assert page.locator("details").count() == report[1]
    page.fill("#search", "raise keyerror(")
    assert page.inner_text("#count") == f"1 of {report[1]}"
    page.click("summary")
    page.locator(".matrix button").last.click()
    assert f"raise KeyError({HOSTILE!r})" in page.inner_text(".chosen pre")
    assert page.locator(".matrix i").evaluate_all("all => all.map(i => i.className)") == ["p", "p", "e"]  # fmt: skip
    assert page.text_content("summary b") == HOSTILE
    assert page.title() == "codepick: <b>pool.jsonl"
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


@pytest.mark.parametrize("width", [360, 1400])
def test_nothing_spills_sideways(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.locator("summary").nth(1).click()
    page.wait_for_selector(".matrix")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_bad_path_is_refused_before_any_work(tmp_path):
    pool = write_pool(tmp_path / "pool.jsonl", {"prompt": "", "candidates": ["x"]})
    for path, cause in ((tmp_path / "absent/out.html", "cannot write"), (pool, "would overwrite")):
        with pytest.raises(codepick.InputError, match=cause):
            codepick.evaluate(pool, report=path, progress=pytest.fail)


def test_a_pool_with_nothing_graded_still_gets_its_page(tmp_path):
    codepick.evaluate([{"prompt": "", "candidates": []}], report=tmp_path / "out.html")
    assert "there are none" in (tmp_path / "out.html").read_text()
