import os
import shutil

import pytest

from benchmarks.local_spark import local_cluster


@pytest.fixture(scope="session")
def spark():
    if not shutil.which("java"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Spark needs Java 17 or later")
    # The product's messages come from the first failure, which need not be repeated three times.
    with local_cluster(**{"spark.task.maxFailures": "1"}) as session:
        yield session
