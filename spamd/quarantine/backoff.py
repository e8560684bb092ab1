"""When held mail that the next hop did not take is tried again. It is never given up."""

import time
from collections.abc import Sequence

from spamd import DAY, RelayDown, RelayRejects, SpamdError
from spamd.mail.text import printable
from spamd.records import Held
from spamd.site import Site
from spamd.store import undelivered

FIRST_PAUSE = 60  # it doubles with each refusal
LONGEST_AFTER_4XX, LONGEST_AFTER_5XX = 1800, DAY


def expiry(site: Site, now: float) -> float:
    """Mail that came before this time has expired."""
    return now - site.settings.quarantine.days * DAY


def is_due(claim: Held, now: float) -> bool:
    return not now < claim.retry_at <= now + undelivered.HORIZON_SECONDS


def reason(error: Exception) -> str:
    return printable(str(error), 500) or type(error).__name__


def note(site: Site, failed: Sequence[tuple[Held, SpamdError]]) -> None:
    undelivered.note(site.database, [_after(site, claim, error, time.time()) for claim, error in failed])


def _after(site: Site, claim: Held, error: SpamdError, now: float) -> Held:
    if isinstance(error, RelayDown):  # that is not held against the message, and hides no real refusal
        return claim._replace(retry_at=now, refusal=claim.refusal if claim.refusals else reason(error))
    longest = LONGEST_AFTER_5XX if isinstance(error, RelayRejects) else LONGEST_AFTER_4XX
    pause = min(FIRST_PAUSE << claim.refusals, longest, site.settings.quarantine.days * DAY)
    return claim._replace(refusals=claim.refusals + 1, retry_at=now + pause, refusal=reason(error))
