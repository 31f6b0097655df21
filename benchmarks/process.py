"""Wall time and peak memory of a whole process."""

import subprocess
import sys
from pathlib import Path

from benchmarks.harness import ROOT, Measurement

TRUERATE = (sys.executable, "-m", "truerate")
# A child starts with its parent's high-water mark, so a small process in between launches it.
_LAUNCHER = """import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss)
sys.exit(status != 0)"""


def run_process(*command: str | Path, repeats: int = 1) -> Measurement:
    """The fastest of the runs. Its summary is what it printed."""
    print(f"timing {' '.join(map(str, command))[-90:]}", file=sys.stderr)
    runs = []
    for _ in range(repeats):
        launch = [sys.executable, "-S", "-c", _LAUNCHER, *command]
        output = subprocess.run(
            launch, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True
        ).stdout
        printed, _, last = output.rstrip().rpartition("\n")
        seconds, peak = map(float, last.split())
        runs.append(
            Measurement(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6, printed)
        )
    return min(runs, key=lambda own: own.seconds)
