"""A translated condition selects the same rows as the original does in DuckDB."""

import datetime as dt

import numpy as np
import polars as pl
import pytest

import truerate as tr
from truerate.data.dialects import translated
from truerate.data.sql import identifier, literal
from truerate.results.selection import rows_meeting

ODD_NAME, ODD_TEXT = 'a "b".`c` %s', 'O\'Hare \\n "é"\n%'
MOMENTS = [dt.datetime(2025, 3, 7) + dt.timedelta(minutes=97 * row) for row in range(240)]
TABLE = pl.DataFrame(
    {
        "row": range(240),
        "at": MOMENTS,
        "utc": pl.Series(MOMENTS).dt.replace_time_zone("UTC"),
        "day": [moment.date() for moment in MOMENTS],
        "iso": [f"{moment.isoformat()}+02:00" for moment in MOMENTS],
        "x": [0.1, float("nan"), None, float("inf"), 0.30000000000000004, 0.3] * 40,
        "single": pl.Series([0.1, 0.2, 0.3, float("nan")] * 60, dtype=pl.Float32),
        "took": [dt.timedelta(seconds=row / 4) for row in range(240)],
        "path": ["/Login", "/login", "/login ", None] * 60,
        "ok": [True, False, None] * 80,
        ODD_NAME: [ODD_TEXT, "b"] * 120,
    }
)
CONDITIONS = [
    '(hour("at") >= 22 OR hour("at") <= 2)',
    "dayname(\"at\") IN ('Monday', 'Sunday')",
    "dayname(\"day\") = 'Friday'",
    "\"day\" >= DATE '2025-03-10' AND \"at\" < TIMESTAMP '2025-03-12 02:30:00.500000'",
    "hour(timezone('Europe/Berlin', \"utc\")) = 3",
    "dayname(timezone('Etc/GMT-5', \"utc\")) = 'Monday'",
    "timezone('Asia/Kolkata', \"utc\") >= TIMESTAMP '2025-03-09 02:30:00'",
    'hour(CAST("iso" AS TIMESTAMP)) = 2',
    "nullif(\"x\", 'NaN') > 0.1",
    "nullif(\"x\", 'NaN') IS NULL",
    "nullif(\"x\", 'NaN') IS NOT NULL",
    "\"x\" IN (0.30000000000000004e0, 'inf'::DOUBLE)",
    "nullif(\"single\", 'NaN') <= '0.1'::FLOAT",
    "nullif(\"single\", 'NaN') > '0.2'::FLOAT",
    'epoch("took") > 10.25',
    "\"path\" = '/Login' COLLATE C",
    "\"path\" NOT IN ('/login' COLLATE C, 'b')",
    '"row" > 9 AND ("ok" = true AND "path" != \'b\') IS NOT TRUE',
    f"{identifier(ODD_NAME)} = {literal(ODD_TEXT)}",
]


def expected_rows(condition):
    rows = np.flatnonzero(rows_meeting(condition, TABLE)).tolist()
    assert 0 < len(rows) < TABLE.height
    return rows


@pytest.mark.spark
@pytest.mark.xdist_group("spark")
def test_spark_selects_the_same_rows(spark):
    zone = spark.conf.get("spark.sql.session.timeZone")
    # Its clocks change within the table's days.
    spark.conf.set("spark.sql.session.timeZone", "America/Denver")
    try:
        from pyspark.sql.pandas.types import from_arrow_schema

        arrow = TABLE.to_arrow(compat_level=pl.CompatLevel.oldest())
        frame = spark.createDataFrame(arrow, from_arrow_schema(arrow.schema, True))
        found = {
            text: sorted(
                r[0] for r in frame.where(translated(text, "spark")).select("row").collect()
            )
            for text in CONDITIONS
        }
    finally:
        spark.conf.set("spark.sql.session.timeZone", zone)
    assert found == {text: expected_rows(text) for text in CONDITIONS}


def test_a_segment_gives_its_sql_in_each_dialect():
    table = {"the host": list("abcd") * 100, "failed": [1, 0, 0, 0, 0, 0, 0, 0] * 50}
    segment = tr.find_segments(table, "failed").segments[0]
    assert segment.to_sql("duckdb") == segment.to_sql("postgres") == "\"the host\" = 'a'"
    assert segment.to_sql("spark") == "`the host` = 'a'"
    with pytest.raises(tr.InputError, match="dialect must be"):
        segment.to_sql("oracle")


def test_postgres_gets_its_own_functions():
    assert translated("dayname(\"at\") = 'Monday'", "postgres") == (
        "TO_CHAR(\"at\", 'FMDay') = 'Monday'"
    )


def test_text_that_spark_would_substitute_is_refused():
    with pytest.raises(tr.InputError, match="variable"):
        translated("\"a\" = '${env:HOME}'", "spark")
