"""The errors that may be shown. Their text never holds a cell value; any other exception's text might."""

import errno
import os
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

ROWS_LISTED = 5
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class SynthgateError(Exception):
    """An error that is safe to print, log and send to Prefect."""

    exit_status = 1


class InputError(SynthgateError):
    """Bad data or a bad spec. Each problem gives the place, the rule and the remedy."""

    exit_status = 2

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


def name_rows(indices: Sequence[int], count: int | None = None) -> str:
    """'2 rows (4, 9)' from zero-based indices. Row 1 is the first record, below any header."""
    count = len(indices) if count is None else count
    listed = ", ".join(str(index + 1) for index in indices[:ROWS_LISTED])
    return f"row {listed}" if count == 1 else f"{count:,} rows ({listed}{', ...' if count > ROWS_LISTED else ''})"


def printable(text: str) -> str:
    """A name or a reason could otherwise forge a line, end a comment or steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def describe_safely(error: BaseException) -> str:
    """What went wrong and where, without a foreign message: libraries quote the cells they fail on."""
    if isinstance(error, SynthgateError):
        return str(error)
    if any(os.strerror(number) in str(error) for number in NO_ROOM):  # each library has its own type for it
        return (
            "There is no room left on the disk. Free some, as with `synthgate prune`, and run again: nothing is lost."
        )
    if isinstance(error, MemoryError):
        return "There is not enough memory. Close other programs or use a larger machine, and run again."
    if isinstance(error, OSError) and error.errno and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    frames = traceback.extract_tb(error.__traceback__)[-6:]
    places = " > ".join(f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno}" for frame in frames)
    return f"A fault in synthgate: {type(error).__name__} at {places}. Its text is withheld, as it may quote a cell."


@contextmanager
def safe_errors() -> Iterator[None]:
    """Lets only safe errors out, cut loose from their causes."""
    try:
        yield
    except SynthgateError as error:
        raise error from None
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":  # Polars' is not an Exception
            raise  # a signal to stop, such as Ctrl-C or Prefect's cancellation
        raise SynthgateError(describe_safely(error)) from None
