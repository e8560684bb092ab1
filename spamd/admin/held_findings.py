"""What `spamd doctor` says of held mail and digests."""

import time
from collections.abc import Iterator

from spamd.admin import status
from spamd.admin.findings import Finding, Grade, some
from spamd.site import Site
from spamd.store import held
from spamd.templating import plural

_SETTLE = "`deliver [--to ADDRESS]`, `export` and `delete` take the same option"


def findings(site: Site) -> Iterator[Finding]:
    stuck = status.stuck(site)
    yield _undelivered(stuck) or _unowned(site) or Finding("held mail", Grade.OK, "none is overdue")
    if stuck.digests:
        first, *_ = names = sorted(stuck.digests)
        text = f"the last one for {some(names)} was not delivered: {stuck.digests[first]}"
        fix = "have the relay accept mail from digest.sender to them; each is tried again"
        yield Finding("digest delivery", Grade.FAILED, text, fix)
    elif site.settings.digest.sender:
        yield Finding("digest delivery", Grade.OK, "none has failed")


def _undelivered(stuck: status.Stuck) -> Finding | None:
    why = f": {stuck.refusal}" if stuck.refusal else ""
    if stuck.overdue:
        text = f"{plural(stuck.overdue, 'expired message')} could not be delivered{why}"
        return Finding("held mail", Grade.FAILED, text, f"see `spamd quarantine list --overdue`; {_SETTLE}")
    if stuck.undeliverable:
        text = f"the relay has refused {plural(stuck.undeliverable, 'message')}{why}"
        fix = f"see `spamd quarantine list --undeliverable`; {_SETTLE}"
        return Finding("held mail", Grade.WARNING, text, fix)
    return None


def _unowned(site: Site) -> Finding | None:
    waiting = held.untold_mailboxes(site.database, "", time.time(), 0) if site.settings.digest.sender else ()
    if not (unowned := sorted(mailbox for mailbox in waiting if not site.mailboxes.owner(mailbox))):
        return None
    text = f"no digest tells of the mail for {some(unowned)}, so it waits until it expires and is delivered"
    return Finding(
        "held mail", Grade.WARNING, text, "name an owner in users.owners, or unset the hold action"
    )
