"""The readers log what they had to guess. A stored version must keep that, as it is read only once."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger(__package__)


@contextmanager
def held_warnings() -> Iterator[list[str]]:
    """The caller shows them. If the block fails they are logged after all, since a wrong guess may be the cause."""
    messages: list[str] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            messages.append(record.getMessage())

    collector, level, propagates = Collector(), log.level, log.propagate
    log.addHandler(collector)
    log.setLevel(logging.WARNING)
    log.propagate = False
    try:
        try:
            yield messages
        finally:
            log.removeHandler(collector)
            log.setLevel(level)
            log.propagate = propagates
    except Exception:
        for message in messages:
            log.warning("%s", message)
        raise
