"""What the pages and the API share: the node, the visitor, and the steps that both take."""

import logging
import threading
from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import Depends, HTTPException, Request

from spamd import SpamdError
from spamd.admin import senders
from spamd.admin.links import Visitor
from spamd.checks.recall import recall_one
from spamd.judging import explanation
from spamd.judging import judge as judging
from spamd.judging.verdict import Category, Reason, Verdict
from spamd.mail.text import printable
from spamd.protocols.relay.delivery import session
from spamd.quarantine.deeds import Deed, Lesson
from spamd.quarantine.hold import address_of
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


def explain(site: Site, raw: bytes, mailbox: str) -> explanation.Explanation:
    evidence = recall_one(site, raw, mailbox)
    with JUDGING:
        return explanation.explain(site, evidence, mailbox)


def concluded(site: Site, mailbox: str) -> list[senders.Conclusion]:
    with JUDGING:
        return senders.concluded(site, mailbox)


def outlook(site: Site, lessons: Sequence[Lesson]) -> Reason | Literal["follows"] | None:
    """Whether similar mail will follow these labels, or else why not. None if that is not sure."""
    is_sure = bool(lessons)
    for claim, evidence, spam in lessons:
        # Under another identity it is no longer the labelled message, but its closest possible copy.
        copy, to = evidence._replace(identity=""), [address_of(claim)]
        with JUDGING:
            [verdict] = judging.judge(copy, [claim.mailbox], site.model, site.settings, addresses=to)
        if (verdict.category is not Category.HAM) != spam:
            return verdict.reason
        is_sure &= verdict.match is not None  # a score may be only just past the threshold
    return "follows" if is_sure else None


def deed_of(site: Site, visitor: Visitor, source: Source, name: str = "") -> Deed:
    return Deed(site, Actor.ADMIN if visitor.is_admin else Actor.USER, source, name)


def release_held(site: Site, deed: Deed, claims: Sequence[Held]) -> list[Held]:
    """Gives those that stay held. Why goes to the log, since those words name the site's hosts."""
    if not site.settings.relay:
        raise SpamdError("nothing can be released, since no relay is configured")
    with session(site.settings) as deliver:
        failed = deed.release(claims, deliver)
    for claim, error in failed:
        log.error("held message %d for %s was not released: %s", claim.id, printable(claim.mailbox), error)
    return [claim for claim, _ in failed]
