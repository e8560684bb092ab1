"""The pages of held mail."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException
from fastapi.responses import Response

from spamd import SpamdError
from spamd.judging.weighed import weighed
from spamd.quarantine import campaigns, hold
from spamd.quarantine import release as quarantine
from spamd.quarantine.preview import preview
from spamd.records import Source
from spamd.web import errors
from spamd.web.dependencies import TheSite, TheVisitor, judge, release_held
from spamd.web.pages import PAGE_ROWS, PREFIX, PageNumber, Show, see, with_notices

router = APIRouter(prefix=PREFIX, include_in_schema=False)

Ids = Annotated[list[int], Form(default_factory=list)]
Back = Annotated[Literal["held", "campaigns"], Form()]

_NOTICES = {
    "released": "Released {}. Similar mail will be let through.",
    "spam": "Deleted {} as spam. Similar mail will be caught.",
    "gone": "That is no longer held, so nothing was changed.",
    "none": "Nothing was selected.",
}
Page = Annotated[Show, with_notices(_NOTICES)]


@router.api_route("/held", methods=["GET", "HEAD"])
def held_mail(site: TheSite, visitor: TheVisitor, show: Page, page: PageNumber = 1) -> Response:
    total = hold.count(site, visitor.mailbox)
    pages = max(-(-total // PAGE_ROWS), 1)
    page = min(page, pages)
    claims = hold.listing(site, visitor.mailbox, (page - 1) * PAGE_ROWS, PAGE_ROWS)
    return show("held.html", claims=claims, total=total, page=page, pages=pages)


@router.get("/message")
def message(site: TheSite, visitor: TheVisitor, show: Page, id: int) -> Response:
    claim, raw = hold.fetch(site, id, visitor.mailbox)
    signals = weighed(judge(site, raw, claim.mailbox), site) if raw.strip() else []
    return show("message.html", claim=claim, preview=preview(raw), signals=signals)


@router.get("/campaigns")
def show_campaigns(site: TheSite, visitor: TheVisitor, show: Page, page: PageNumber = 1) -> Response:
    at_once = campaigns.HELD_AT_ONCE
    pages = max(-(-hold.count(site, visitor.mailbox) // at_once), 1)
    found = campaigns.find(site, visitor.mailbox, (page - 1) * at_once)
    return show("campaigns.html", campaigns=found, page=page, pages=pages, at_once=at_once)


@router.post("/release")
def release(site: TheSite, visitor: TheVisitor, ids: Ids, back: Back = "held") -> Response:
    return _for_each(ids, lambda each: release_held(site, each, visitor.mailbox), back, "released")


@router.post("/spam")
def confirm_spam(site: TheSite, visitor: TheVisitor, ids: Ids, back: Back = "held") -> Response:
    confirm = partial(quarantine.confirm_spam, site, source=Source.WEB, mailbox=visitor.mailbox)
    return _for_each(ids, confirm, back, "spam")


def _for_each(ids: list[int], act: Callable[[int], None], back: str, done: str) -> Response:
    """One that is gone, as after a second click, is passed over. Any other failure stops the rest."""
    acted = 0
    try:
        for held_id in ids:
            with suppress(hold.NotHeld):
                act(held_id)
                acted += 1
    except SpamdError as error:
        status, detail = errors.describe(error)
        raise HTTPException(status, f"{detail} ({acted} of {len(ids)} were done.)") from None
    return see(back, done if acted else "gone" if ids else "none", acted)
