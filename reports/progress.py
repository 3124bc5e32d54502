"""Progress bars, on standard error so that standard output can be parsed."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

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


def announce(label: str, seconds: float | None, run: str | None) -> None:
    """A stage has ended, or without `seconds` was reused. A server's log needs the `run` too."""
    print(f"{run or ''}  {label:<20}{'reused' if seconds is None else f'{seconds:5.1f} s'}", file=sys.stderr)
