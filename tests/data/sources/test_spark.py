import os

import polars as pl
import pytest

import truerate as tr
from truerate.data import spark as source

pytestmark = [pytest.mark.spark, pytest.mark.xdist_group("spark")]


def test_two_executor_processes_run_the_tasks(spark):
    assert (
        len(
            set(spark.sparkContext.parallelize(range(16), 16).map(lambda _: os.getppid()).collect())
        )
        == 2
    )


def test_many_partitions_are_added_up_on_the_executors(spark, monkeypatch):
    monkeypatch.setattr(source, "FAN_IN", 2)
    frame = spark.range(0, 100, 1, 3).selectExpr(
        "id % 10 = 0 AS `is.bad`", "id >= 90 AS `Late ``one```"
    )
    result = tr.group_rates(frame, "is.bad", by="late `one`")
    assert sorted((group.rows, group.failures) for group in result.groups) == [(10, 1), (90, 9)]


def test_a_failed_task_is_named(spark, tmp_path):
    for name in ("good", "gone"):
        pl.DataFrame({"failed": [True, False]}).write_parquet(tmp_path / f"{name}.parquet")
    frame = spark.read.parquet(str(tmp_path))
    (tmp_path / "gone.parquet").write_bytes(b"PAR1 cut short")
    with pytest.raises(tr.InputError, match=r"Spark task failed: .*gone\.parquet") as caught:
        tr.group_rates(frame, "failed")
    assert len(str(caught.value)) < 1000

    def broken(batches):
        raise RuntimeError("the disk is on fire")

    with pytest.raises(tr.InputError, match=r"Spark task .*failed: .*the disk is on fire"):
        tr.group_rates(spark.range(9).mapInArrow(broken, "failed boolean"), "failed")


def test_bad_input_on_an_executor_reads_as_it_does_in_memory(spark):
    frame = spark.range(0, 100, 1, 2).selectExpr("id % 3 AS result")
    with pytest.raises(tr.InputError, match=r'^failure column "result" has 3 values'):
        tr.find_segments(frame, "result")
    with pytest.raises(tr.InputError, match="withColumn"):
        tr.find_segments(frame, lambda table: table["result"] > 1)


def test_nothing_stays_cached(spark):
    frame = spark.range(0, 100, 1, 2).selectExpr("id % 2 AS y", "id % 3 = 0 AS y_hat")
    assert tr.group_metrics(frame, "y", "y_hat", metrics="accuracy").rows == 100
    assert spark._jsparkSession.sharedState().cacheManager().isEmpty()
