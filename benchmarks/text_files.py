"""A clean CSV and an access log of any length."""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.synthetic_tables import labels

_STEP = 1_000_000


def write_text_files(folder: str, rows: int) -> tuple[Path, Path]:
    """The CSV has 10 text columns, 9 of numbers and one of timestamps. `n3 < 100` is a failure,
    which is status 500 in the log, and is more common where s0 is value3."""
    table, log = Path(folder, f"table-{rows}.csv"), Path(folder, f"access-{rows}.log")
    line = pl.format(
        '10.0.{}.{} - - [{}] "GET /api/{}?id={} HTTP/1.1" {} {} "-" "Mozilla/5.0 (X11; Linux) {}"',
        pl.col("n0") % 250,
        pl.col("n1") % 250,
        pl.col("at").dt.strftime("%d/%b/%Y:%H:%M:%S +0100"),
        "s0",
        "n2",
        pl.when(pl.col("n3") < 100).then(500).otherwise(200),
        "n1",
        "s1",
    )
    with table.open("wb") as csv, log.open("w") as lines:
        for start in range(0, rows, _STEP):
            frame = _frame(start, min(_STEP, rows - start))
            frame.write_csv(csv, include_header=not start, datetime_format="%Y-%m-%d %H:%M:%S")
            lines.write("\n".join(frame.select(line).to_series()) + "\n")
    return table, log


def _frame(start: int, rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(start)
    seconds = 10 * start + rng.integers(10 * rows, size=rows)
    frame = pl.DataFrame(
        {f"s{index}": labels(rng, rows, "value", 12) for index in range(10)}
        | {f"x{index}": rng.normal(size=rows).round(3) for index in range(5)}
        | {f"n{index}": rng.integers(5000, size=rows) for index in range(4)}
        | {"at": pl.Series(np.datetime64("2024-01-01", "ms") + seconds.astype("m8[s]")).sort()}
    )
    return frame.with_columns(n3=pl.col("n3") // (1 + (pl.col("s0") == "value3")))
