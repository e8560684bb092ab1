"""Digests: one mail to a mailbox in each period, listing what is newly held for it."""

import logging
from collections.abc import Callable
from email.errors import MessageError
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP, SMTPUTF8
from email.utils import formatdate, make_msgid, parseaddr
from pathlib import Path

from spamd import SpamdError
from spamd.mail.envelope import Envelope, Recipient
from spamd.quarantine.release import Deliver
from spamd.records import Held
from spamd.site import Site
from spamd.store import held, leases
from spamd.templating import plural, templates_in

MAX_LISTED = 100
RETRY_SHARE = 0.01  # of the period: a daily digest that failed is tried again in a quarter of an hour
_LEASE = "digest for "
_templates = templates_in(Path(__file__).parent)

log = logging.getLogger("spamd")


def send_due(site: Site, deliver: Deliver, link_for: Callable[[str], str], now: float) -> None:
    """Mail counts as told only after the next hop took its digest."""
    database, period = site.database, site.settings.digest.hours * 3600
    leases.drop_expired(database, now)
    for mailbox in filter(site.mailboxes.is_local, held.untold_mailboxes(database, _LEASE, now, period)):
        if not leases.take(database, _LEASE + mailbox, now, period):
            continue
        try:
            if claims := held.untold(database, mailbox):
                deliver(*_compose(site, mailbox, claims, link_for(mailbox), now))
                held.mark_told(database, [claim.id for claim in claims])
        except (SpamdError, MessageError, ValueError) as error:  # no header may be able to hold the address
            log.warning("the digest for %r will be tried again: %s", mailbox, error)
            leases.shorten(database, _LEASE + mailbox, now + period * RETRY_SHARE)


def _compose(site: Site, mailbox: str, claims: list[Held], link: str, now: float) -> tuple[Envelope, bytes]:
    settings, (local, _, domain) = site.settings, mailbox.rpartition("@")
    sender, recipient = parseaddr(settings.digest.sender)[1], Address(username=local, domain=domain).addr_spec
    is_ascii = (sender + recipient).isascii()
    message = EmailMessage(SMTP if is_ascii else SMTPUTF8)
    message["From"], message["To"] = settings.digest.sender, recipient
    message["Subject"] = title = f"{plural(len(claims), 'message')} held as possible spam"
    message["Date"] = formatdate(now)
    message["Message-ID"] = make_msgid(domain=settings.hostname)
    message["Auto-Submitted"] = "auto-generated"  # RFC 3834: an absence notice would quote the link
    message["X-Auto-Response-Suppress"] = "All"
    values = {
        "title": title,
        "mailbox": mailbox,
        "listed": claims[:MAX_LISTED],
        "others": len(claims[MAX_LISTED:]),
        "link": link,
        "settings": settings,
    }
    text, page = (_templates.get_template(f"digest.{kind}").render(values) for kind in ("txt", "html"))
    message.set_content(text, cte="quoted-printable")
    message.add_alternative(page, subtype="html", cte="quoted-printable")
    return Envelope(sender, (Recipient(recipient),), "" if is_ascii else "SMTPUTF8"), message.as_bytes()
