"""The examples in the README and the docs run, and their links lead somewhere."""

import gzip
import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import labels
from typer.testing import CliRunner

from truerate.cli import app
from truerate.demo import FLIGHTS

ROOT = Path(__file__).parents[1]
PAGES = {
    page: page.read_text("utf-8")
    for page in [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
}


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


COMMANDS = sorted(
    {
        command
        for text in PAGES.values()
        for block in blocks(text, "sh")
        for command in re.findall(r"(?:^|\| )truerate (.*)", block, re.MULTILINE)
    }
)


@pytest.mark.parametrize(
    "page",
    [page for page, text in PAGES.items() if blocks(text, "python")],
    ids=lambda page: page.name,
)
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in blocks(PAGES[page], "python"):
        exec(example, names)
    assert len(names) > 2


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The files that the commands name, each with every column that any of them names."""
    folder, rng, rows = tmp_path_factory.mktemp("docs"), np.random.default_rng(0), 300
    y = rng.random(rows) < 0.4
    p = (y + 2 * rng.random(rows)) / 3
    table = pl.DataFrame(
        dict.fromkeys(["y", "human", "churn", "result"], y)
        | dict.fromkeys(["y_hat", "judge"], p > 0.5)
        | {name: labels(rng, rows, 3) for name in ("region", "supplier", "week")}
        | {"p": p, "status": np.where(y, 500, 200)}
    )
    (folder / "events" / "day=1").mkdir(parents=True)
    (folder / "logs").mkdir()
    for name in ("scored", "new", "reviewed", "customers"):
        table.write_csv(folder / f"{name}.csv")
    for name in ("training", "today", "events/day=1/part"):
        table.write_parquet(folder / f"{name}.parquet")
    for name in ("inspections", "export"):
        table.to_pandas().to_excel(folder / f"{name}.xlsx", sheet_name="Orders", index=False)
    pl.read_parquet(FLIGHTS, n_rows=3000).write_parquet(folder / "flights.parquet")
    lines = table.select(http=pl.struct("status")).write_ndjson()
    (folder / "logs" / "a.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    line = '10.0.0.1 - - [10/Oct/2024:{}:55:36 -0700] "GET /{} HTTP/1.1" {} 23\n'
    hours = np.sort(rng.integers(10, 24, rows))
    (folder / "access.log").write_text(
        "".join(map(line.format, hours, table["region"], table["status"]))
    )
    return folder


@pytest.mark.parametrize("command", COMMANDS)
def test_commands(command, folder, monkeypatch):
    monkeypatch.chdir(folder)
    shown = CliRunner().invoke(
        app, shlex.split(command, comments=True), input="level=error route=/a\n" * 3
    )
    assert (shown.exit_code, bool(shown.stdout)) == (0, True), shown.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / path).resolve() if path else page
        headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
        assert target.exists(), path
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", own.lower()).replace(" ", "-") for own in headings
        ]
