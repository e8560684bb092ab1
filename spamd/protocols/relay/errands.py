"""Lets a process that sends mail of its own stop between two messages.

Mail that the next hop has taken, but that is not yet recorded as sent, would be sent again.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

stopping = False  # then no further message may begin

_change = threading.Condition()
_running: list[None] = []


@contextmanager
def errand() -> Iterator[None]:
    """Surrounds both the sending and its record."""
    with _change:
        _running.append(None)
    try:
        yield
    finally:
        with _change:
            _running.pop()
            _change.notify_all()


def stop() -> None:
    """Takes no lock, so a signal handler may call it."""
    global stopping
    stopping = True


def finish() -> None:
    stop()
    with _change:
        _change.wait_for(lambda: not _running)
