"""Time a contender in a process and an environment of its own, since the peers' pins clash."""

import json
import os
import subprocess
import sys
import tempfile
import venv
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

ROOT = Path(__file__).parents[1]
CACHE = Path(__file__).parent / ".cache"
# The worker reads Parquet. Recent pyarrow refuses NumPy 1, which some peers pin.
WORKER_REQUIREMENTS = ("pandas", "pyarrow<21")
NO_TELEMETRY = {"DO_NOT_TRACK": "1"}
METHOD = (
    "Wall seconds from a loaded pandas frame to the answer, and peak memory beyond that frame. "
    "Fast calls are the best of three, and truerate is warmed up on a slice first."
)


@dataclass(frozen=True)
class Contender:
    """A module of `benchmarks.contenders`. With no requirements it runs in this environment.

    `options` are keyword arguments of its `fit`. Modules that name one `environment` share it.
    """

    name: str
    module: str
    requirements: tuple[str, ...] = ()
    warm_up: bool = False
    object_strings: bool = False
    options: dict[str, Any] = field(default_factory=dict)
    environment: str | None = None


@dataclass(frozen=True)
class Measurement:
    """Wall seconds of the fit call, and its peak memory beyond the frame (on Linux only)."""

    seconds: float
    megabytes: float | None
    summary: Any


def measure(contender: Contender, table: pl.DataFrame) -> Measurement:
    python = _interpreter(contender)
    print(f"timing {contender.name} on {table.height:,} rows", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        source, answer = Path(folder, "table.parquet"), Path(folder, "answer.json")
        table.write_parquet(source)
        job = {
            "module": contender.module,
            "source": str(source),
            "warm_up": contender.warm_up,
            "object_strings": contender.object_strings,
            "options": contender.options,
        }
        _run(python, "-m", "benchmarks.worker", json.dumps(job), answer)
        return Measurement(**json.loads(answer.read_text()))


def cost(result: Measurement, reference: Measurement) -> dict[str, str]:
    return {
        "Seconds": f"{result.seconds:.2f}",
        "Relative time": f"{result.seconds / reference.seconds:.1f}×",
        "Memory, MB": "" if result.megabytes is None else f"{result.megabytes:,.0f}",
    }


def _interpreter(contender: Contender) -> Path:
    if not contender.requirements:
        return Path(sys.executable)
    folder = CACHE / (contender.environment or contender.module)
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    requirements = (*WORKER_REQUIREMENTS, *contender.requirements)
    # Written last, so that an interrupted or outdated installation is made again.
    stamp, wanted = folder / "installed.txt", "\n".join(requirements)
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"installing {contender.name}", file=sys.stderr)
        venv.create(folder, clear=True, with_pip=True, symlinks=os.name != "nt")
        _run(python, "-m", "pip", "install", "-q", *requirements)
        stamp.write_text(wanted)
    return python


def _run(*command: str | Path) -> None:
    # Standard output is kept for the Markdown.
    subprocess.run(command, cwd=ROOT, env=os.environ | NO_TELEMETRY, stdout=sys.stderr, check=True)
