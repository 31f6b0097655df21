"""A cached kernel is reused until something that was compiled into it changes."""

import os
import subprocess
import sys

import numba
import pytest

from truerate import compiled

CALLEE = """
from typing import NamedTuple
from truerate.compiled import kernel, subroutine

OFFSET = 100

class Pair(NamedTuple):
    first: int
    second: int

@subroutine
def factor():
    return 2

@kernel
def scaled(number):
    return factor() * number
"""
CALLER = """
import callee
from callee import OFFSET, Pair
from truerate.compiled import kernel

@kernel
def answer(pair: Pair):
    return callee.scaled(pair.first) + OFFSET
"""
PROGRAM = """
from caller import Pair, answer
print(answer(Pair(first=1, second=7)), len(answer.stats.cache_hits))
"""


def test_a_kernel_is_compiled_again_after_a_change_in_another_file(tmp_path):
    callee = tmp_path / "callee.py"
    callee.write_text(CALLEE)
    (tmp_path / "caller.py").write_text(CALLER)

    def answer_and_cache_hits(old="", new=""):
        callee.write_text(callee.read_text().replace(old, new))
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        # Without -B, Python's bytecode cache could miss an edit within the same second.
        command = [sys.executable, "-B", "-c", PROGRAM]
        printed = subprocess.check_output(command, cwd=tmp_path, env=environment)
        return tuple(map(int, printed.split()))

    assert answer_and_cache_hits() == (102, 0)
    assert answer_and_cache_hits() == (102, 1)
    assert answer_and_cache_hits("return 2", "return 3") == (103, 0)
    assert answer_and_cache_hits("OFFSET = 100", "OFFSET = 200") == (203, 0)
    swap = "first: int\n    second: int", "second: int\n    first: int"
    assert answer_and_cache_hits(*swap) == (203, 0)


@pytest.mark.parametrize("tested", [True, False])
def test_the_private_cache_is_used_only_on_a_tested_numba(monkeypatch, tested):
    if not tested:
        monkeypatch.setattr(numba, "version_info", numba.version_info._replace(short=(9, 0)))
    double = compiled.kernel(lambda number: 2 * number)
    assert (double.stats.cache_path is not None) == tested
    assert double(4) == 8
