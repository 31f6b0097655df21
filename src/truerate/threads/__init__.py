"""Spreads work that releases the GIL (kernels, numpy, polars) over the cores.

Plain threads, made for each call, are safe from several threads at once, which numba's parallel
loops are not.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import polars as pl

from truerate.threads.forks import require_pool

T = TypeVar("T")
R = TypeVar("R")

# Below about this many elementary steps, starting threads costs more than they save.
_WORTH_THREADS = 500_000


def workers(steps: float) -> int:
    """How many threads a job of this size should use. POLARS_MAX_THREADS caps it."""
    require_pool("this part of truerate")
    return pl.thread_pool_size() if steps >= _WORTH_THREADS else 1


def spread(work: Callable[[T], R], items: Sequence[T], steps: float) -> list[R]:
    """`work` applied to each item, in order; `steps` is the rough size of the whole job."""
    threads = min(workers(steps), len(items))
    if threads <= 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))
