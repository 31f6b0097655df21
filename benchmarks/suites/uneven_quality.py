"""False alarms, recovery and coverage on rows that vary more than independent ones."""

from collections.abc import Iterator

import truerate as tr
from benchmarks import judge
from benchmarks.markdown import section, share
from benchmarks.uneven_tables import KINDS, RATE, SEGMENT

LIFT = 3.0


def run(tables: int = 100) -> Iterator[str]:
    rows = []
    for name, make in KINDS.items():
        alarms, found, covered = 0, 0, []
        for seed in range(tables):
            table, options = make(seed, 1.0)
            alarms += tr.find_segments(table, **options).alarming
            # Over a time that wanders, the true rate is that of the time, not the long-run one.
            rates = tr.group_rates(table, by="supplier", **options)
            truth = rates.overall if {"time", "day"} & set(table.columns) else RATE
            covered += [group.low <= truth <= group.high for group in rates.groups]
            table, options = make(tables + seed, LIFT)
            segments = tr.find_segments(table, **options).segments
            found += judge.recovers(table, SEGMENT, [segment.sql for segment in segments])
        rows.append(
            {
                "Rows": name,
                "Noise with a segment": share(alarms, tables),
                "Found": share(found, tables),
                "Groups covered": share(sum(covered), len(covered)),
            }
        )
    note = f"The true segment is a fifth of the rows, at {LIFT:g} times the rate."
    yield section("Rows that vary more than chance", note, rows)
