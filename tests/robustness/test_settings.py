"""The places that the library is run in."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from helpers import assert_same, mixed_table, planted, small_batches

import truerate as tr


def test_several_threads_at_once(tmp_path):
    table = planted(mixed_table(6000, 0), 0.03, {"region = 'r1'": 0.2})
    table.write_csv(path := tmp_path / "table.csv")
    with small_batches(rows=2000, characters=100_000):
        files = tr.scan(path)
        calls = [
            lambda: tr.find_segments(table, "failed", where="heat > 40", depth=2),
            lambda: tr.find_segments(files, "failed", depth=2),
            lambda: tr.group_rates(files, "failed AND heat > 50", by="region"),
            lambda: tr.find_drift(table.lazy(), table.head(3000), depth=1),
        ] * 2
        with ThreadPoolExecutor(len(calls)) as pool:
            together = list(pool.map(lambda call: call().to_dict(), calls))
        assert_same(together, [call().to_dict() for call in calls[:4]] * 2)


def test_an_install_with_nowhere_to_cache(tmp_path):
    """A file stands wherever a cache folder would go, which stops even root from making one."""
    package = Path(tr.__file__).parent
    shutil.copytree(package, tmp_path / "truerate", ignore=shutil.ignore_patterns("__pycache__"))
    for marker in tmp_path.rglob("__init__.py"):
        marker.with_name("__pycache__").touch()
    (blocked := tmp_path / "blocked").touch()
    code = "import truerate as tr; print(tr.__file__, tr.group_rates(TABLE, 'f', 'g').rows)"
    code = code.replace("TABLE", repr({"g": ["a", "b"], "f": [0, 1]}))
    homes = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "LOCALAPPDATA"], str(blocked)
    )
    shown = subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=os.environ | homes,
        capture_output=True,
        text=True,
        check=True,
    )
    assert shown.stdout == f"{tmp_path / 'truerate' / '__init__.py'} 2\n"
    assert not list(tmp_path.rglob("*.nbi"))
