import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src" / "truerate"

LAYERS = [
    *("errors", "notes", "inputs", "arrays", "progress", "threads", "compiled", "batches"),
    *("data", "features", "outcomes", "counting", "stats", "report", "results"),
    *("measures", "search", "effects", "trees", "analyses", "models"),
    *("__init__", "demo", "cli", "__main__"),
]


def imports(path):
    """The modules of the package that this one imports from, as their files."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("truerate."):
            place = SOURCE.joinpath(*node.module.split(".")[1:])
            named = (place / f"{own.name}.py" for own in node.names)
            yield from (own for own in (place.with_suffix(".py"), *named) if own.exists())
            if (
                not place.with_suffix(".py").exists()
                and not (place / f"{node.names[0].name}.py").exists()
            ):
                yield place / "__init__.py"


def layer(path):
    return LAYERS.index(path.relative_to(SOURCE).parts[0].removesuffix(".py"))


GRAPH = {path: set(imports(path)) for path in SOURCE.rglob("*.py")}


def test_a_package_imports_only_those_before_it():
    assert not [
        (path, own) for path, used in GRAPH.items() for own in used if layer(own) > layer(path)
    ]


def test_no_modules_import_one_another():
    assert len(list(TopologicalSorter(GRAPH).static_order())) == len(GRAPH)


@pytest.mark.parametrize(
    ("library", "home"), [("sklearn", "models"), ("pyspark", "data"), ("matplotlib", "report")]
)
def test_heavy_libraries_have_one_home(library, home):
    users = [
        path for path in GRAPH if re.search(rf"(from|import) {library}\b", path.read_text("utf-8"))
    ]
    assert {path.parent.name for path in users} == {home}
