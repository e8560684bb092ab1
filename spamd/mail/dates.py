"""The dates in headers, which may hold anything."""

import time
from collections.abc import Iterable
from email.utils import mktime_tz, parsedate_tz

from spamd import DAY

_EARLIEST_DATE = 631152000  # 1990; before it, the clock was not set
_CLOCK_SKEW = DAY


def first_usable_date(texts: Iterable[str]) -> float | None:
    for text in texts:
        try:
            parsed = parsedate_tz(text[:100])
            if parsed and _EARLIEST_DATE < (date := mktime_tz(parsed)) < time.time() + _CLOCK_SKEW:
                return date
        except (ValueError, OverflowError, IndexError):
            continue
    return None
