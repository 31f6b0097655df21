"""The harness's child process. It runs in peers' environments, so needs only pandas and pyarrow."""

import ctypes
import gc
import importlib
import json
import re
import sys
import time
from pathlib import Path

import pandas as pd
import pyarrow as pa

WARM_UP_ROWS = 20_000
FAST_SECONDS = 3
FAST_RUNS = 3
PROCESS = Path("/proc/self")


def run(module: str, source: str, warm_up: bool, object_strings: bool, options: dict) -> dict:
    contender = importlib.import_module(f"benchmarks.contenders.{module}")
    frame = pd.read_parquet(source)
    if object_strings:
        frame = frame.astype(dict.fromkeys(frame.select_dtypes("string").columns, object))
    prepare = getattr(contender, "prepare", lambda frame: frame)
    if warm_up:
        contender.fit(prepare(frame.head(WARM_UP_ROWS)), **options)
    prepared = prepare(frame)

    def timed_fit():
        start = time.perf_counter()
        result = contender.fit(prepared, **options)
        return time.perf_counter() - start, result

    before = reset_peak_memory()
    seconds, result = timed_fit()
    megabytes = None if before is None else peak_memory() - before
    if seconds < FAST_SECONDS:
        seconds = min(seconds, *(timed_fit()[0] for _ in range(FAST_RUNS - 1)))
    summary = contender.summarise(result) if hasattr(contender, "summarise") else None
    return {"seconds": seconds, "megabytes": megabytes, "summary": summary}


def reset_peak_memory() -> float | None:
    """Lower the resident high-water mark to what is in use now, and return it. Linux only."""
    if sys.platform != "linux":
        return None
    # Pages left over from loading would otherwise be reused by the fit without being counted.
    gc.collect()
    pa.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
    (PROCESS / "clear_refs").write_text("5")
    return peak_memory()


def peak_memory() -> float:
    kibibytes = re.search(r"VmHWM:\s*(\d+)", (PROCESS / "status").read_text())[1]
    return int(kibibytes) * 1024 / 1e6


if __name__ == "__main__":
    job, answer = sys.argv[1:]
    Path(answer).write_text(json.dumps(run(**json.loads(job))))
