"""Digests: one mail for a mailbox in each period, which tells its owner what is newly held."""

import logging
import re
from collections.abc import Callable
from email.errors import MessageError

from spamd import RelayDown, SpamdError
from spamd.mail.envelope import Envelope
from spamd.quarantine import backoff, own_mail
from spamd.quarantine.release import Deliver
from spamd.quarantine.seal import sealed
from spamd.records import Held
from spamd.site import Site
from spamd.store import held, leases, undelivered
from spamd.templating import plural

MAX_LISTED = 100
RETRY_SHARE = 0.01  # of the period: a daily digest that failed is tried again in a quarter of an hour
_LEASE = "digest for "
_LINK_START = re.compile(r":(?=//)|(?<=\bwww)\.", re.IGNORECASE)

log = logging.getLogger("spamd")


def send_due(site: Site, deliver: Deliver, link_for: Callable[[str], str], now: float) -> None:
    """Mail counts as told only after the next hop took its digest."""
    database, period = site.database, site.settings.digest.hours * 3600
    leases.drop_expired(database, now)
    for mailbox in filter(site.mailboxes.owner, held.untold_mailboxes(database, _LEASE, now, period)):
        if not leases.take(database, _LEASE + mailbox, now, period):
            continue
        try:
            if claims := held.untold(database, mailbox):
                deliver(*_compose(site, mailbox, claims, link_for(mailbox), now))
                held.mark_told(database, [claim.id for claim in claims])
        except InterruptedError:  # the daemon is stopping, and its next process sends it
            leases.shorten(database, _LEASE + mailbox, now)
            raise
        except (SpamdError, MessageError, ValueError) as error:  # no header may be able to hold the address
            log.warning("the digest for %r will be tried again: %s", mailbox, error)
            leases.shorten(database, _LEASE + mailbox, now + period * RETRY_SHARE)
            undelivered.note_digest(database, mailbox, backoff.reason(error))
            if isinstance(error, RelayDown):  # the next round tries another mailbox
                return


def _compose(site: Site, mailbox: str, claims: list[Held], link: str, now: float) -> tuple[Envelope, bytes]:
    owner = site.mailboxes.owner(mailbox)
    subject = f"{plural(len(claims), 'message')}{f' to {mailbox}' * (owner != mailbox)} held as possible spam"
    values = {
        "mailbox": mailbox,
        "is_own": owner == mailbox,
        "listed": [*map(_without_links, claims[:MAX_LISTED])],
        "others": len(claims[MAX_LISTED:]),
        "link": link,
    }
    envelope, raw = own_mail.compose(site.settings, owner, subject, "digest", values, now)
    return envelope, sealed(site, raw)


def _without_links(claim: Held) -> Held:
    """Mail programs would make a stranger's link clickable, beside the site's own."""
    subject, name = (_LINK_START.sub(r"[\g<0>]", text) for text in (claim.subject, claim.sender_name))
    return claim._replace(subject=subject, sender_name=name)
