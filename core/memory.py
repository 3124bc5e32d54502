"""Giving freed memory back to the system."""

import ctypes
import sys


def release_memory() -> None:
    """After work on a large part of a table. glibc would keep the freed pages, which add up to gigabytes."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
