"""What the benchmarks print."""

import os
import platform
from importlib.metadata import version
from pathlib import Path

PACKAGES = ("truerate", "duckdb", "numba", "numpy", "pandas", "polars")


def section(title: str, note: str, rows: list[dict[str, object]]) -> str:
    """A heading, a paragraph, and a table whose header is the rows' keys."""
    cells = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    table = "\n".join(f"| {' | '.join(map(str, line))} |" for line in cells)
    return f"### {title}\n\n{note}\n\n{table}"


def share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / total:.0%})" if total else "none to judge"


def machine() -> str:
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    return (
        f"{_processor()}, {os.cpu_count()} cores, {platform.system()}. "
        f"Python {platform.python_version()}, {versions}."
    )


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(models, platform.machine())
