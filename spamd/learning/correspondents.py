"""What a message that the site sent shows of whom it writes to."""

import time
from collections.abc import Iterator, Sequence

from spamd import DAY
from spamd.cache.correspondents import Fact, Kind
from spamd.mail.addresses import read_mailbox, read_mailboxes
from spamd.mail.domains import domain_of, is_free_mail, organisation, party
from spamd.mail.likeness import name_key, skeleton
from spamd.mail.mime import FieldReader
from spamd.mail.threads import message_ids
from spamd.records import Correspondence
from spamd.site import Site

KEPT_DAYS = 730  # after the last message that showed it
KEPT_DAYS_BY_KIND = {Kind.MESSAGE: 60, Kind.SENDS: 30}
MOST_RECIPIENTS = 100  # with more it is a mailing, and not correspondence

Shown = list[tuple[str, Fact]]  # each with the mailbox that showed it

_FIELDS = FieldReader("from", "to", "cc", "bcc", "message-id", "auto-submitted", "precedence", "resent-to")


def shown_by(
    head: str, mailbox: str, site: Site, recipients: Sequence[str] = (), *, by_machine: bool = False
) -> Shown:
    """`recipients` are the envelope's, so only live mail has them. With no mailbox it is the author's.

    A machine writes to whoever fills in its form, so its mail vouches for nobody at other mailboxes.
    """
    fields = _FIELDS.first(head)
    author = read_mailbox(fields.get("from", ""))
    if not (mailbox := mailbox or site.mailboxes.name(author.address)):
        return []
    facts = [Fact(Kind.MESSAGE, one) for one in message_ids(fields.get("message-id", ""))[:1]]
    facts += [Fact(Kind.SENDS, "", mailbox)] if recipients else []
    named = [one for name in ("to", "cc", "bcc") for one in read_mailboxes(fields.get(name, ""))]
    addresses = {read_mailbox(one).address for one in recipients} or {one.address for one in named}
    if _is_personal(fields) and len(addresses) <= MOST_RECIPIENTS:
        facts += [fact for address in addresses if address for fact in _about(address, mailbox)]
        facts += [Fact(Kind.PARTY, party(address)) for address in addresses if address and not by_machine]
        names = {name_key(one.name) for one in named if one.address in addresses}
        facts += [Fact(Kind.NAME, name, mailbox) for name in names if name]
        facts += [Fact(Kind.COLLEAGUE, name)] if not by_machine and (name := name_key(author.name)) else []
    return [(mailbox, fact) for fact in facts]


def remember(site: Site, shown: Shown) -> None:
    from spamd.store import correspondents  # slow to import, and training reads its mail meanwhile

    if shown:
        secret, now = correspondents.secret(site.database), time.time()
        rows = [
            Correspondence(
                fact.key(secret), mailbox, now, now + KEPT_DAYS_BY_KIND.get(fact.kind, KEPT_DAYS) * DAY
            )
            for mailbox, fact in shown
        ]
        correspondents.add(site.database, rows)


def _is_personal(fields: dict[str, str]) -> bool:
    """An absence notice answers spammers too (RFC 3834), and what is sent on has a stranger's headers."""
    is_automatic = not fields.get("auto-submitted", "no").lower().startswith("no")
    is_bulk = fields.get("precedence", "").lower() in ("bulk", "list", "junk", "auto_reply")
    return not (is_automatic or is_bulk or "resent-to" in fields)


def _about(address: str, mailbox: str) -> Iterator[Fact]:
    yield Fact(Kind.ADDRESS, address, mailbox)
    if not is_free_mail(domain := domain_of(address)):
        yield Fact(Kind.DOMAIN, organisation(domain), mailbox)
        yield Fact(Kind.SKELETON, skeleton(organisation(domain)), mailbox)
