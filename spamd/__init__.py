"""A spam filter that runs beside a mail server and learns the moment someone marks a message."""

__version__ = "0.1.0"

DAY = 86400  # seconds


class SpamdError(Exception):
    """A fault that the administrator can act on. It is shown as its message, with no traceback."""


class RelayError(SpamdError):
    """The next hop did not take the message."""


class RelayDown(RelayError):
    """It gave no answer, so other mail would fare no better."""


class RelayRejects(RelayError):
    """It answered that it never will."""


class StoreError(SpamdError):
    """The database is down, locked, full or damaged."""
