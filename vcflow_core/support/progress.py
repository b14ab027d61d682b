"""Progress as plain lines, which read as well in a log as on a terminal."""

import logging
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")
log = logging.getLogger("vcflow")
SECONDS_BETWEEN_LINES = 10
WARNING_MARK = "warning: "  # marks the lines of a job's log that are passed on to the terminal


def show_log(prefix: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter(f"{prefix}: %(message)s"))
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)


def mark_warnings(record: logging.LogRecord) -> bool:
    """A filter for a job's log, which puts each warning on one marked line."""
    if record.levelno >= logging.WARNING:
        record.msg, record.args = WARNING_MARK + " ".join(record.getMessage().splitlines()), ()
    return True


def track(items: Sequence[Item], what: str) -> Iterator[Item]:
    start = shown = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if now - shown > SECONDS_BETWEEN_LINES and done < len(items):
            left = (now - start) * (len(items) / done - 1)
            log.info("%s %.0f%%, about %.0f s left", what, 100 * done / len(items), left)
            shown = now


def in_batches(count: int, size: int, what: str) -> Iterator[slice]:
    """Slices that cover `count` rows, with progress."""
    return track([slice(at, min(at + size, count)) for at in range(0, count, size)], what)
