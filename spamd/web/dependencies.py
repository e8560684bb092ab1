"""What the pages and the API share: the node, the visitor, and the steps that both take."""

import threading
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from spamd import SpamdError
from spamd.admin import senders
from spamd.admin.links import Visitor
from spamd.checks.recall import recall_one
from spamd.judging import explanation
from spamd.judging import judge as judging
from spamd.judging.verdict import Verdict
from spamd.protocols.relay.delivery import sender
from spamd.quarantine import release as quarantine
from spamd.site import Site

_judging = threading.Lock()  # the model's profiles have one connection and one cache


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
    with _judging:
        return judging.judge(evidence, [mailbox], site.model, site.settings)[0]


def explain(site: Site, raw: bytes, mailbox: str) -> explanation.Explanation:
    evidence = recall_one(site, raw, mailbox)
    with _judging:
        return explanation.explain(site, evidence, mailbox)


def concluded(site: Site, mailbox: str) -> list[senders.Conclusion]:
    with _judging:
        return senders.concluded(site, mailbox)


def release_held(site: Site, held_id: int, mailbox: str | None) -> None:
    if not site.settings.relay:
        raise SpamdError("nothing can be released, since no relay is configured")
    quarantine.release(site, held_id, sender(site.settings), mailbox)
