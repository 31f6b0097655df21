"""False alarms and recovery where rows are compared with an exposure or a risk score."""

from collections.abc import Iterator
from functools import partial

import truerate as tr
from benchmarks import judge
from benchmarks.count_tables import NOISES, SEGMENT, exposure_table, risk_table
from benchmarks.markdown import section, share

ROWS, RATIO = 20_000, 1.8


def run(tables: int = 100) -> Iterator[str]:
    flaws, deaths = (
        {"failure": "flaws", "exposure": "metres"},
        {"failure": "died", "expected": "risk"},
    )
    cases = {f"exposure, {name}": (partial(exposure_table, noise=name), flaws) for name in NOISES}
    rows = []
    for name, (make, options) in (cases | {"expected": (risk_table, deaths)}).items():
        alarms = found = 0
        for seed in range(tables):
            alarms += tr.find_segments(make(ROWS, 1.0, seed=seed), **options).alarming
            table = make(ROWS, RATIO, seed=seed + tables)
            segments = tr.find_segments(table, **options).segments
            found += judge.recovers(table, SEGMENT, [segment.sql for segment in segments])
        rows.append(
            {
                "Rows": name,
                "Noise with a segment": share(alarms, tables),
                "Found": share(found, tables),
            }
        )
    note = (
        f"{ROWS:,} rows with about one expected count each and exposure that differs fourfold"
        " between lines, or with a mean chance of 25%. The segment is 2% of the rows at"
        f" {RATIO} times the rate."
    )
    yield section("Exposure and expected", note, rows)
