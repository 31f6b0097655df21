import io
import json
from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from helpers import selected
from typer.testing import CliRunner

import truerate as tr
from benchmarks.change_tables import log_table
from truerate.cli import app

ROWS = 12_000
MOMENT = datetime(2025, 3, 1, 14)
LATER, HOST, ROUTE, DRAW = pl.col("time") >= MOMENT, *map(pl.col, ("host", "route", "draw"))
BROKEN = LATER & (HOST == "c")


def where(condition, value, otherwise=0.03):
    return pl.when(condition).then(value).otherwise(otherwise)


def requests():
    rng = np.random.default_rng(0)
    seconds = np.sort(rng.integers(0, 86_400, ROWS))
    return pl.DataFrame(
        {
            "time": np.datetime64("2025-03-01", "ms") + seconds * 1000,
            "host": rng.choice(list("abcdef"), ROWS),
            "route": rng.choice(list("xyz"), ROWS),
            "draw": rng.random(ROWS),
        }
    )


def log(chance, host=HOST):
    return requests().with_columns(host=host).with_columns(failed=chance > DRAW).drop("draw")


def incident():
    return log(where(BROKEN, 0.3))


def rerouted():
    hosts = where(LATER & HOST.is_in(["a", "b"]), pl.lit("c"), HOST)
    return log(where(HOST == "c", 0.3), hosts)


def only_segment(result, description="host = c"):
    assert [segment.description for segment in result.segments] == [description]
    assert (result.everywhere, result.mix_changed) == (None, False)
    return result.segments[0]


def is_near(moment):
    return abs(moment - MOMENT) < timedelta(minutes=10)


def run(*arguments):
    return CliRunner().invoke(app, ["changes", "--failure", "failed", *map(str, arguments)])


def written(table, path):
    getattr(table, f"write_{path.suffix[1:]}")(path)
    return path


def test_the_moment_and_the_part_are_found():
    result = tr.find_changes(incident(), "failed")
    segment = only_segment(result)
    assert is_near(segment.start)
    assert (result.end, segment.end, segment.new, result.alarming) == (None, None, False, True)
    assert selected(incident(), segment.sql).sum() == (incident()["host"] == "c").sum()


def test_a_lasting_rise_is_not_told_as_an_earlier_fall():
    table = incident().with_columns(time=where(ROUTE == "x", None, pl.col("time")))
    result = tr.find_changes(table, "failed")
    assert is_near(only_segment(result).start)
    assert result.alarming
    untimed = table["time"].null_count()
    assert (result.left_out, result.rows) == (untimed, ROWS - untimed)


@pytest.mark.parametrize(
    "since", ["2025-03-01 14:00", MOMENT, np.datetime64(MOMENT), "2025-03-01T15:00+01:00"]
)
def test_the_figures_since_a_moment_are_those_of_the_rows(since):
    table = incident()
    result = tr.find_changes(table, "failed", since=since)
    segment = only_segment(result)
    assert result.start == segment.start == MOMENT
    assert segment.rows == table.filter(BROKEN).height
    sides = (~LATER, LATER, ~LATER & (HOST == "c"), BROKEN)
    assert [result.before, result.after, segment.before, segment.after] == pytest.approx(
        [table.filter(side)["failed"].mean() for side in sides]
    )
    assert result.mix_effect + result.rate_effect == pytest.approx(result.after - result.before)


def test_since_on_zones_numbers_and_dates():
    time, hour = pl.col("time"), pl.col("time").dt.hour()
    in_utc = MOMENT.replace(tzinfo=UTC)
    for column, since, start in [
        (time.dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo"), in_utc, in_utc),
        (time.cast(pl.String), "2025-03-01 14:00", MOMENT),
        (pl.date(2025, 3, hour + 1), date(2025, 3, 15), date(2025, 3, 15)),
        (hour, "14", 14),
    ]:
        result = tr.find_changes(incident().with_columns(time=column), "failed", since=since)
        assert only_segment(result).start == start
    assert repr(result).startswith("Since time 14, the rate rose")


@pytest.mark.parametrize("dropped", [[], ["time"]])
def test_a_reference_with_other_columns(dropped):
    earlier = incident().filter(~LATER).drop(dropped).with_columns(old=1)
    later = incident().filter(LATER).drop(dropped).with_columns(extra=ROUTE)
    result = tr.find_changes(later, "failed", reference=earlier)
    only_segment(result)
    assert (result.before, result.after) == pytest.approx(
        (earlier["failed"].mean(), later["failed"].mean())
    )
    assert result.skipped["extra"] == "not in the reference"


def test_means_exposures_counts_and_units():
    slow = requests().with_columns(ms=100 * DRAW + where(BROKEN, 80, 0)).drop("draw")
    faults = requests().with_columns(faults=(3 * DRAW).floor() + BROKEN, hours=2).drop("draw")
    hourly = incident().group_by(pl.col("time").dt.truncate("1h"), "host", "route")
    totals = hourly.agg(pl.col("failed").sum(), n=pl.len())
    users = incident().with_columns(user=pl.int_range(ROWS) % 900)
    for table, arguments, after in [
        (slow, {"mean": "ms"}, slow.filter(BROKEN)["ms"].mean()),
        (faults, {"failure": "faults", "exposure": "hours"}, 1.0),
        (totals, {"failure": "failed", "count": "n"}, 0.3),
        (users, {"failure": "failed", "unit": "user"}, 0.3),
    ]:
        segment = only_segment(tr.find_changes(table, **arguments))
        assert is_near(segment.start)
        assert segment.after == pytest.approx(after, rel=0.03)


@pytest.mark.parametrize(("chance", "others"), [(0.3, 0.03), (1, 0.002)])
def test_a_new_host_is_a_change_of_rate(chance, others):
    table = log(where(HOST == "g", chance, others), where(BROKEN, pl.lit("g"), HOST))
    result = tr.find_changes(table, "failed")
    assert only_segment(result, "host = g").new
    assert result.rate_effect > 20 * abs(result.mix_effect)


def test_a_host_that_dies_is_named_and_what_restates_the_outcome_is_set_aside():
    early = pl.col("time") >= datetime(2025, 3, 1, 4)
    table = log(where(early & (HOST == "c"), 1, 0.01)).with_columns(
        note=where("failed", pl.lit("timed out"), None),
        answer=where("failed", pl.lit("bad"), pl.lit("good")),
        sent=where("failed", 0, pl.int_range(ROWS) * 7919 % 5000 + 100),
    )
    result = tr.find_changes(table, "failed")
    assert only_segment(result).after > 0.99
    leaks = {name for name, why in result.skipped.items() if why == "restates the outcome"}
    assert leaks == {"note", "answer", "sent"}


def test_an_improvement_is_reported_without_alarm():
    result = tr.find_changes(log(where(~LATER & (HOST == "c"), 0.3)), "failed")
    assert only_segment(result).excess < 0
    assert not result.alarming


def test_a_rise_everywhere():
    result = tr.find_changes(log(where(LATER, 0.09)), "failed")
    assert result.everywhere == pytest.approx(3, rel=0.15)
    assert (result.segments, result.alarming) == ([], True)


def test_a_shift_of_the_mix_names_its_segment():
    result = tr.find_changes(rerouted(), "failed")
    (part,) = result.mix_segments
    assert (part.description, result.segments, result.everywhere) == ("host = c", [], None)
    assert (part.share_before, part.share_after) == pytest.approx((1 / 6, 1 / 2), abs=0.02)


@pytest.mark.parametrize(
    "table", [log(0), log(2), log(0.03), incident()[::3000]], ids=["none", "all", "steady", "tiny"]
)
def test_nothing_changed(table):
    result = tr.find_changes(table, "failed")
    assert (result.changed, result.alarming, result.start) == (False, False, None)
    assert result.before == pytest.approx(table["failed"].mean())
    assert "Nothing changed" in result.to_html()


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        (incident().with_columns(end="time"), {}, r"could be the time \(end, time\)"),
        (incident().drop("time"), {}, "no column is a date"),
        (incident(), {"time": "host"}, "must hold dates"),
        (incident(), {"since": "2026-01-01"}, "no rows at or after it"),
        (incident(), {"since": date(2025, 3, 1)}, "no rows before it"),
        (incident(), {"since": "noon"}, "got 'noon'"),
        (incident(), {"reference": incident().clear()}, "reference has no rows"),
        (incident(), {"reference": incident().drop("failed")}, "not in the reference"),
        (incident(), {"reference": incident().with_columns(host=1)}, "give it one type"),
        (
            incident(),
            {"reference": incident().filter(HOST != "c"), "where": "host = 'c'"},
            "the reference has no row",
        ),
    ],
)
def test_bad_input_is_explained(table, arguments, message):
    with pytest.raises(tr.InputError, match=message):
        tr.find_changes(table, "failed", **arguments)


def test_check_fails_only_for_what_got_worse(tmp_path):
    chronic = written(log(where(HOST == "c", 0.3)), tmp_path / "chronic.parquet")
    mix = written(rerouted(), tmp_path / "mix.parquet")
    worse = written(incident(), tmp_path / "worse.parquet")
    commands = [[chronic], [mix], [mix, "--allow-mix"], [worse, "--allow-mix"]]
    assert [run(*command, "--check").exit_code for command in commands] == [0, 1, 0, 1]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_the_command_compares_files_in_each_format(tmp_path, kind):
    later = written(incident().filter(LATER), tmp_path / "later.csv")
    command = [later]
    for name, half in zip("ab", incident().filter(~LATER).iter_slices(4000), strict=True):
        command += ["--reference", written(half, tmp_path / f"{name}.{kind}")]
    answer = json.loads(run(*command, "--format", "json").stdout)
    assert (answer["rows"], answer["alarming"]) == (ROWS, True)
    assert answer["segments"][0]["rows"] == incident().filter(BROKEN).height
    table = pl.read_csv(io.StringIO(run(*command, "--format", "csv").stdout))
    assert table["description"].to_list() == ["all rows", "host = c"]
    assert "where host = c." in run(*command, "--report", tmp_path / "report.html").stdout
    assert "#1 against the rest" in (tmp_path / "report.html").read_text(encoding="utf-8")


def days_of_hosts(seed, chance, rows=25_000):
    """Five days of ten hosts, whose failures have `chance(rng, day, host)`."""
    rng = np.random.default_rng(seed)
    day, host = rng.integers(0, 5, rows), rng.integers(0, 10, rows)
    failed = rng.random(rows) < chance(rng, day, host)
    return pl.DataFrame({"day": day, "host": np.char.add("h", host.astype(str)), "failed": failed})


@pytest.mark.parametrize("hosts_apart", [0, 1])
def test_wobble_over_four_earlier_periods_is_no_change(hosts_apart):
    def chance(rng, day, host):
        return 0.05 * rng.lognormal(0, 0.15, (5, 10))[day, host * hosts_apart]

    tables = (days_of_hosts(seed, chance) for seed in range(120))
    assert sum(tr.find_changes(table, "failed", since=4).changed for table in tables) <= 6


def test_an_incident_that_began_before_it_was_noticed_is_found():
    table = days_of_hosts(0, lambda _, day, host: np.where((day >= 3) & (host == 2), 0.2, 0.03))
    found = tr.find_changes(table, "failed", since=4)
    assert [segment.description for segment in found.segments] == ["host = h2"]
    assert found.segments[0].after == pytest.approx(0.2, rel=0.2)


def test_a_host_that_dies_after_a_history_without_failures_is_named():
    table = days_of_hosts(0, lambda _, day, host: (day == 4) & (host == 2))
    (segment,) = tr.find_changes(table, "failed", since=4).segments
    assert (segment.description, segment.before, segment.after) == ("host = h2", 0, 1)


def test_a_table_of_only_a_time_and_the_failure_can_change():
    table = days_of_hosts(0, lambda _, day, host: np.where(day == 4, 0.15, 0.05)).drop("host")
    assert tr.find_changes(table, "failed", since=4).everywhere == pytest.approx(3, rel=0.15)


def test_the_swing_of_a_single_day_is_no_change():
    tables = (log_table("none", seed, 30_000, cycle=0.5)[0] for seed in range(8))
    assert not any(tr.find_changes(table, "failed").changed for table in tables)
