"""Reads a Spark table as batches. Jobs run on the executors, and only their sums reach the driver.

Results travel as "parcels": pickled, compressed objects in the rows of a Spark frame.
"""

import pickle
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import polars as pl
import pyarrow as pa

from truerate.batches.base import Batches, Enough, stepped, summed
from truerate.batches.scope import on_release
from truerate.data.arrow import from_arrow
from truerate.data.frames import positions
from truerate.data.source import BATCH_ROWS, Data, in_order, rebatched
from truerate.data.table import Table
from truerate.errors import InputError

T = TypeVar("T")
U = TypeVar("U")

MAX_HELD = 5_000_000
"""The most rows that are brought to the driver, for what needs a table in memory."""
FAN_IN = 16
"""The most results that one task, or the driver, adds up."""
_LEAST_TASKS = 200
"""Partitions are merged down to this many, or to two a core if that is more."""
_PARCELS = "part long, parcel binary"
"""The Spark schema of a frame of parcels. `part` keeps them in order."""


class SparkData(Data):
    def __init__(self, frame: Any) -> None:
        if type(frame).__module__.startswith("pyspark.sql.connect"):
            raise InputError("Spark Connect is not supported; use a classic Spark session")
        if frame.isStreaming:
            raise InputError("a streaming Spark table has no end; pass one batch of it")
        self._places = positions(frame.columns)
        self.names, self._partitions = tuple(self._places), 0
        # Spark reads dots and backticks in a name as syntax, and ignores letter case.
        self._frame = frame.toDF(*(f"c{place}" for place in self._places.values()))

    def batches(self, columns: Iterable[str]) -> Batches[Table]:
        names = in_order(self, columns)
        frame = self._frame.select(*(f"c{self._places[name]}" for name in names))
        # Each task sends back tables of a fixed size, so there should be no more than can run.
        cores = frame.sparkSession.sparkContext.defaultParallelism
        frame = frame.coalesce(max(2 * cores, _LEAST_TASKS))
        with _named_failures():
            # Asked once, since Spark may run the query's shuffles to answer.
            self._partitions = self._partitions or frame.rdd.getNumPartitions()
        return OnSpark(frame, self._partitions, partial(_tables, names))

    def held(self) -> Table:
        with _named_failures():
            if self._frame.limit(MAX_HELD + 1).count() > MAX_HELD:
                raise InputError(
                    f"this table is needed on the driver, which takes at most {MAX_HELD:,} rows of"
                    " it; pass a sample"
                )
        return super().held()


@dataclass(frozen=True)
class OnSpark(Batches[T]):
    """Batches that are made and processed on Spark's executors."""

    frame: Any
    partitions: int
    items: Callable[[Iterator[Any]], Iterator[T]]
    """Makes the batches of one partition from its Arrow record batches."""
    is_kept: bool = False

    def map(self, step: Callable[[T], U | None]) -> "OnSpark[U]":
        items = self.items
        return OnSpark(
            self.frame, self.partitions, lambda arrow: stepped(step, items(arrow)), self.is_kept
        )

    def total(self, job: Callable[[T], U], enough: Enough = None) -> U | None:
        if enough and not self.is_kept:
            head = replace(self, frame=self.frame.limit(BATCH_ROWS), partitions=1).total(job)
            if head is not None and enough(head):
                return head
        items = self.items
        parcels = self._run(lambda arrow: [summed(map(job, items(arrow)), enough)])
        with _named_failures():
            parts = self.partitions
            while parts > FAN_IN:
                parts = -(-parts // FAN_IN)
                bundles = parcels.selectExpr("part", "parcel", f"part div {FAN_IN} AS bundle")
                parcels = bundles.groupBy("bundle").applyInArrow(_merged, _PARCELS)
            rows = parcels.collect()
        return summed(_opened(row.parcel) for row in sorted(rows, key=lambda row: row.part))

    def kept(self) -> "OnSpark[T]":
        from pyspark import StorageLevel

        parcels = self._run(self.items).persist(StorageLevel.MEMORY_AND_DISK)
        on_release(parcels.unpersist)
        return OnSpark(parcels, self.partitions, _unpacked, True)

    def _run(self, work: Callable[[Iterator[Any]], Iterable[Any]]) -> Any:
        return self.frame.mapInArrow(partial(_task, work), _PARCELS)


def _tables(names: list[str], arrow: Iterator[Any]) -> Iterator[Table]:
    frames = (
        pl.DataFrame(
            [
                from_arrow(column).alias(name)
                for name, column in zip(names, batch.columns, strict=True)
            ]
        )
        for batch in arrow
    )
    return (Table.of(frame, start=None) for frame in rebatched(frames))


def _task(work: Callable[[Iterator[Any]], Iterable[Any]], arrow: Iterator[Any]) -> Iterator[Any]:
    """Runs `work` on one partition, and yields each result as a parcel."""
    from pyspark import TaskContext

    context = TaskContext.get()
    assert context is not None
    try:
        for item in work(arrow):
            yield _parcel(context.partitionId(), item)
    except InputError as error:
        # Spark would try the task again, and bury the message in a stack trace.
        yield _parcel(context.partitionId(), error)


def _merged(bundle: Any) -> Any:
    """Adds up a group of parcels, in order, into one."""
    parcels = bundle.sort_by("part")["parcel"]
    try:
        total = summed(_opened(parcel.as_buffer()) for parcel in parcels)
    except InputError as error:
        total = error
    return pa.Table.from_batches([_parcel(bundle["bundle"][0].as_py(), total)])


def _parcel(part: int, item: Any) -> Any:
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, "lz4") as stream:
        stream.write(pickle.dumps(item, 5))
    parcel = pa.array([sink.getvalue().to_pybytes()], pa.binary())
    return pa.record_batch({"part": pa.array([part], pa.int64()), "parcel": parcel})


def _opened(parcel: Any) -> Any:
    """The object in a parcel. An InputError that a task sent is raised."""
    with pa.CompressedInputStream(pa.BufferReader(parcel), "lz4") as stream:
        item = pickle.load(stream)
    if isinstance(item, InputError):
        raise item
    return item


def _unpacked(arrow: Iterator[Any]) -> Iterator[Any]:
    return (_opened(parcel.as_buffer()) for batch in arrow for parcel in batch["parcel"])


@contextmanager
def _named_failures() -> Iterator[None]:
    """Turns a Spark error into an InputError with a short message."""
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException

    try:
        yield
    except (PySparkException, Py4JJavaError) as error:
        raise InputError(_failure(str(error))) from error


def _failure(report: str) -> str:
    """The failed task and its first and last cause, out of Spark's long error report."""
    if missing := re.search(r"No module named '([\w.]+)'", report):
        return (
            f'a Spark task failed: the executors\' Python has no module "{missing[1]}"; install'
            " truerate there, or ship an environment with spark.archives"
        )
    task = re.search(r"Task \d+ in stage [\d.]*\d", report)
    causes = re.findall(
        r"^(?:Caused by: |: )?((?:[\w.]*(?:Error|Exception)\b|\[[A-Z_.]+\]).*)", report, re.M
    )
    cause = "; ".join(dict.fromkeys(line[:400] for line in causes[:1] + causes[-1:]))
    what = f"Spark {task[0].lower()}" if task else "a Spark task"
    return f"{what} failed: {cause or report.strip()[:400]}"
