"""What the pages and the API share: the node, the visitor, and the steps that both take."""

import logging
import threading
from collections.abc import Sequence
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from spamd import SpamdError
from spamd.admin import senders
from spamd.admin.links import Visitor
from spamd.checks.recall import recall_one
from spamd.judging import judge as judging
from spamd.judging.verdict import Verdict
from spamd.mail.text import printable
from spamd.protocols.relay.sending import session
from spamd.quarantine.deeds import Deed
from spamd.records import Actor, Held, Source
from spamd.site import Site

log = logging.getLogger("spamd")
JUDGING = threading.Lock()  # the model's profiles have one connection and one cache


async def _site(request: Request) -> Site:
    return request.app.state.site


async def _visitor(request: Request) -> Visitor:
    return request.state.visitor


TheSite = Annotated[Site, Depends(_site)]
TheVisitor = Annotated[Visitor, Depends(_visitor)]


async def _only_admin(visitor: TheVisitor) -> None:
    if not visitor.is_admin:
        raise HTTPException(403, "This is for the administrator only.")


ADMIN_ONLY = Depends(_only_admin)


def judge(site: Site, raw: bytes, mailbox: str) -> Verdict:
    evidence = recall_one(site, raw, mailbox)
    with JUDGING:
        return judging.judge(evidence, [mailbox], site.model, site.settings)[0]


def concluded(site: Site, mailbox: str) -> list[senders.Conclusion]:
    with JUDGING:
        return senders.concluded(site, mailbox)


def deed_of(site: Site, visitor: Visitor, source: Source, name: str = "") -> Deed:
    return Deed(site, Actor.ADMIN if visitor.is_admin else Actor.USER, source, name)


def release_held(site: Site, deed: Deed, claims: Sequence[Held]) -> list[Held]:
    """Gives those that stay held. Why goes to the log, since those words name the site's hosts."""
    if not site.settings.relay:
        raise SpamdError("nothing can be released, since no relay is configured")
    with session(site.settings, site.mailboxes) as deliver:
        failed = deed.release(claims, deliver)
    for claim, error in failed:
        log.error("held message %d for %s was not released: %s", claim.id, printable(claim.mailbox), error)
    return [claim for claim, _ in failed]
