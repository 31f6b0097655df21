"""Whether the search, with default options, finds what is there and nothing else."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

import truerate as tr
from benchmarks import judge, mixed_tables, real_tables
from benchmarks.markdown import section, share

PLANTED_ROWS = 150_000
NOISE_RATES = (0.002, 0.02, 0.1, 0.3)
# Rows → tables at each rate. Small tables are cheap, and are where approximate tests break.
NOISE_TABLES = {300: 40, 3_000: 30, 30_000: 15, 150_000: 8}


def run() -> Iterator[str]:
    yield recovery()
    yield noise()
    yield replication()
    yield storm()


def recovery(kinds: Iterable[str] = mixed_tables.KINDS, seeds: range = range(20)) -> str:
    scores = {kind: np.array([_score_planted(kind, seed) for seed in seeds]) for kind in kinds}
    scores["all"] = np.concatenate(list(scores.values()))
    rows = []
    for kind, score in scores.items():
        planted, recovered, shown = score.sum(axis=0)
        rows.append(
            {
                "Kind": kind,
                "Recovered": share(recovered, planted),
                "Extra segments a table": f"{(shown - recovered) / len(score):.2f}",
            }
        )
    note = (
        f"{len(seeds)} tables of {PLANTED_ROWS:,} rows for each kind. A planted segment is "
        f"recovered if its rows and a shown segment's have a Jaccard index of {judge.MIN_JACCARD} "
        "or more. Any other shown segment is extra."
    )
    return section("Planted segments", note, rows)


def _score_planted(kind: str, seed: int) -> tuple[int, int, int]:
    planted = mixed_tables.planted_table(kind, PLANTED_ROWS, seed)
    truth = judge.select(planted.table, planted.conditions)
    shown = _masks(planted.table, _shown(planted.table))
    return len(truth), judge.count_recovered(truth, shown), len(shown)


def noise(tables: dict[int, int] = NOISE_TABLES) -> str:
    rows, total = [], 0
    for size, count in tables.items():
        row = {"Rows": f"{size:,}"}
        for rate in NOISE_RATES:
            drawn = (mixed_tables.noise_table(size, rate, seed) for seed in range(count))
            alarms = sum(bool(_shown(table)) for table in drawn)
            row[f"Rate {rate:.1%}"] = share(alarms, count)
            total += alarms
        rows.append(row)
    overall = share(total, sum(tables.values()) * len(NOISE_RATES))
    return section("Pure noise", f"Tables that show any segment: {overall}.", rows)


def replication(seed: int = 0) -> str:
    scores = {name: _score_halves(name, seed) for name in real_tables.OUTCOMES}
    scores["all"] = sum(scores.values())
    rows = [
        {"Table": name, "Clearly elevated": share(elevated, found), "Repeats": repeats}
        for name, (found, elevated, repeats) in scores.items()
    ]
    note = (
        "Each random half is searched and its segments are judged on the other. Clearly elevated: "
        f"at least {judge.MIN_LIFT} times that half's overall rate, with a one-sided binomial "
        f"p-value under {judge.MAX_P_VALUE}. A repeat is at least {judge.MIN_CONTAINMENT:.0%} "
        "inside a higher segment, or holds that much of one."
    )
    return section("Real tables", note, rows)


def _score_halves(name: str, seed: int) -> np.ndarray:
    table = real_tables.with_outcome(name)
    in_first = np.random.default_rng(seed).permutation(table.height) % 2 == 0
    halves = table.filter(in_first), table.filter(~in_first)
    score = np.zeros(3, dtype=int)
    for searched, held_out in (halves, halves[::-1]):
        segments = tr.find_segments(searched, failure="failed").segments
        failed = held_out["failed"].to_numpy()
        elevated = sum(judge.is_elevated(mask, failed) for mask in _masks(held_out, segments))
        score += len(segments), elevated, judge.count_repeats(_masks(searched, segments))
    return score


def storm() -> str:
    flights = real_tables.raw("nycflights13", "flights")
    cancelled = "dep_time IS NULL"
    segments = tr.find_segments(flights, failure=cancelled).segments
    masks = _masks(flights, segments)
    days, failed = judge.select(flights, ["month = 2 AND day IN (8, 9)", cancelled])
    ranks = (i for i, mask in enumerate(masks) if days[mask].mean() >= judge.MIN_CONTAINMENT)
    found = next(ranks, None)
    row = {"Rank": "not found", "Segments": len(masks), "Repeats": judge.count_repeats(masks)}
    if found is not None:
        lost = days & failed
        row |= {
            "Rank": found + 1,
            "Description": segments[found].description,
            "The storm's cancellations held": share((lost & masks[found]).sum(), lost.sum()),
        }
    note = (
        f"The raw flights with `{cancelled}` as the failure. The storm is the first segment with "
        f"at least {judge.MIN_CONTAINMENT:.0%} of its flights on those two days."
    )
    return section("The storm of 8 and 9 February", note, [row])


def _shown(table: pl.DataFrame) -> list:
    return judge.shown(tr.find_segments(table, failure="failed"))


def _masks(table: pl.DataFrame, segments: Iterable) -> list[np.ndarray]:
    return judge.select(table, [segment.sql for segment in segments])
