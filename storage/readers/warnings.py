"""The readers log what they had to guess. A stored version must keep that, as it is read only once."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger(__package__)


@contextmanager
def held_warnings() -> Iterator[list[str]]:
    """The caller shows them. If the block fails they are logged after all, since a wrong guess may be the cause."""
    messages: list[str] = []

    def hold(record: logging.LogRecord) -> bool:
        messages.append(record.getMessage())
        return False

    level = log.level
    log.setLevel(logging.WARNING)
    log.addFilter(hold)
    try:
        try:
            yield messages
        finally:
            log.removeFilter(hold)
            log.setLevel(level)
    except Exception:
        for message in messages:
            log.warning("%s", message)
        raise
