"""Every kind of report in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright
from report.samples import KINDS, sample

LAYOUT_FAULTS = """() => {
  const faults = [], page = document.documentElement;
  if (page.scrollWidth > page.clientWidth) faults.push("the page scrolls sideways");
  if (document.querySelector("script")) faults.push("a script got in");
  for (const svg of document.querySelectorAll("svg")) {
    const frame = svg.getBoundingClientRect();
    const texts = [...svg.querySelectorAll("text")]
      .map(t => [t.textContent, t.getBoundingClientRect()]);
    texts.forEach(([words, a], at) => {
      const out = Math.max(
        frame.left - a.left, a.right - frame.right, frame.top - a.top, a.bottom - frame.bottom);
      if (out > 1) faults.push(`"${words}" is clipped`);
      for (const [other, b] of texts.slice(0, at)) {
        const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
        const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
        if (across > 1 && down > 2) faults.push(`"${words}" overlaps "${other}"`);
      }
    });
  }
  return faults;
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium)
        yield launched
        launched.close()


@pytest.mark.parametrize("kind", KINDS)
def test_a_report_opens_cleanly(browser, kind, tmp_path):
    sample(kind).to_html(path := tmp_path / "report.html")
    for width, scheme in ((1280, "light"), (360, "dark")):
        page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
        messages, requests = [], []
        for event, seen in (("console", messages), ("pageerror", messages), ("request", requests)):
            page.on(event, lambda sent, seen=seen: seen.append(sent))
        page.goto(path.as_uri())
        assert page.inner_text("h1") == sample(kind).view().headline.replace("\x1b", "\\x1b")
        assert page.evaluate(LAYOUT_FAULTS) == []
        assert (messages, [sent.url for sent in requests]) == ([], [path.as_uri()])
        page.close()


def test_the_notebook_view_leaves_the_notebook_alone(browser):
    page, outside = (
        browser.new_page(),
        "<h1>a</h1><table><tr><td>b<td><i>c</i></table><pre>d</pre><svg/>",
    )
    styles = """() => [document.body, ...document.querySelectorAll("#host *")].map(element => {
      const style = getComputedStyle(element);
      return [...style].filter(n => !/size|height|width|origin/.test(n))
        .map(n => style.getPropertyValue(n));
    })"""
    page.set_content(f"<div id=host>{outside}</div>")
    before = page.evaluate(styles)
    page.set_content(f"<div id=host>{outside}</div>{sample('flights')._repr_html_()}")
    assert page.evaluate(styles) == before
