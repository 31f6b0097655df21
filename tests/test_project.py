import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src" / "truerate"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

LAYERS = [
    *("errors", "notes", "inputs", "arrays", "progress", "threads", "compiled", "batches"),
    *(
        "tables",
        "files",
        "sources",
        "counting",
        "stats",
        "report",
        "results",
        "measures",
        "shares",
        "segments",
        "groups",
        "drift",
        "columns",
        "trees",
        "models",
    ),
    *("__init__", "demo", "cli", "__main__"),
]


def test_imports_run_one_way():
    for path in SOURCE.rglob("*.py"):
        layer = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("truerate."):
                assert LAYERS.index(node.module.split(".")[1]) <= LAYERS.index(layer), path


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text("utf-8")], ids=lambda p: p.name
)
def test_the_examples_in_the_docs_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        exec(example, names)
    assert len(names) > 2
