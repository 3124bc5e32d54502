"""Progress bars, on standard error so that standard output can be parsed."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rich import progress as bars
from rich.console import Console

from ..core.parallel import Progress


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """A bar that shows on a terminal while the block runs, and leaves nothing behind."""
    console = Console(stderr=True)
    parts = (bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.TimeElapsedColumn())
    with bars.Progress(*parts, console=console, transient=True, disable=not console.is_terminal) as display:
        bar = display.add_task(label, total=None)
        yield lambda done, total: display.update(bar, completed=done, total=total)


@dataclass
class Announcement:
    reused: bool = False


@contextmanager
def announce(label: str, run: str | None = None) -> Iterator[Announcement]:
    """One line for each stage as it ends, for logs as well as terminals. A server's log needs the `run` too."""
    step, start = Announcement(), time.perf_counter()
    yield step
    taken = "reused" if step.reused else f"{time.perf_counter() - start:5.1f} s"
    print(f"{run or ''}  {label:<20}{taken}", file=sys.stderr)
