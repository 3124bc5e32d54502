"""What long computations share: progress, threads, and giving memory back."""

import ctypes
import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[int, int], None]
"""Called with the steps done and the steps in all."""


def quietly(done: int, total: int) -> None:
    """The progress of a caller who is not watching."""


def threads() -> int:
    """The cores to use: OMP_NUM_THREADS, or else all that this process may run on."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(asked)) if asked.isdigit() else available


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item], progress: Progress = quietly) -> list[Result]:
    """Maps over threads, in order. Many small single-threaded fits beat one multi-threaded fit after another."""
    items, results = list(items), []
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads()) as pool:
        for result in pool.map(work, items):
            results.append(result)
            progress(len(results), len(items))
    return results


def release_memory() -> None:
    """After work on a large part of a table. glibc would keep the freed pages, which add up to gigabytes."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
