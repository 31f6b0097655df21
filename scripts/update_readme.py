"""Regenerate the README's demo output and its picture of the report. Needs Chromium on the PATH."""

import re
import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

from truerate.demo import EXAMPLES
from truerate.report.terminal import render

ROOT = Path(__file__).parents[1]


def main() -> None:
    example = EXAMPLES[0]
    result = example.run()
    output = f"```console\n$ {example.command}\n{render(result.view(), 100).plain}\n```"
    readme = ROOT / "README.md"
    text = re.sub(
        r"```console\n.*?```", lambda _: output, readme.read_text("utf-8"), flags=re.DOTALL
    )
    readme.write_text(text, "utf-8")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1160, "height": 880})
        page.set_content(result.to_html())
        page.screenshot(path=ROOT / "docs" / "report.png")


if __name__ == "__main__":
    main()
