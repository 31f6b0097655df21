"""A real Spark cluster on this machine: two executor processes, bound to the loopback address."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

LOOPBACK = "127.0.0.1"


@contextmanager
def local_cluster(**settings: str) -> Iterator[object]:
    import pyspark
    from pyspark.sql import SparkSession

    home = Path(pyspark.__file__).parent
    scala = next(home.glob("jars/scala-library-*")).name.split("-")[2].rpartition(".")[0]
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        environment = {
            "SPARK_HOME": str(home),
            "SPARK_SCALA_VERSION": scala,
            "SPARK_LOCAL_IP": LOOPBACK,
            "SPARK_LOCAL_HOSTNAME": LOOPBACK,
            "SPARK_LOCAL_DIRS": folder,
            "PYSPARK_PYTHON": sys.executable,
        }
        settings = {
            "spark.driver.host": LOOPBACK,
            "spark.driver.bindAddress": LOOPBACK,
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "OFF",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.warehouse.dir": folder,
            "spark.executorEnv.POLARS_MAX_THREADS": "1",
        } | settings
        with patch.dict(os.environ, environment):
            builder = SparkSession.builder.master("local-cluster[2,1,2048]")
            session = builder.config(map=settings).getOrCreate()
            try:
                yield session
            finally:
                session.stop()
