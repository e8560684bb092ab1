"""A mailbox's pages. With the administrator's link, the same pages show every mailbox.

All lie side by side under the link, and name each other relatively, so they work under any `web.url`.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, HTTPException, Query, UploadFile
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from spamd import SpamdError
from spamd.admin import history
from spamd.admin.links import PAGES
from spamd.judging.weighed import weighed
from spamd.learning.labels import forget, newest, report
from spamd.quarantine import campaigns, hold
from spamd.quarantine import release as quarantine
from spamd.quarantine.preview import preview
from spamd.records import Selection, Source
from spamd.templating import plural
from spamd.web import errors
from spamd.web.dependencies import TheSite, TheVisitor, judge, release_held
from spamd.web.rendering import render

PAGE_ROWS = 50
PREFIX = PAGES + "{secret}"

router = APIRouter(prefix=PREFIX, include_in_schema=False)

Show = Callable[..., Response]
PageNumber = Annotated[int, Query(ge=1, le=10**6)]
Position = Annotated[int, Query(ge=0, le=history.NEWEST)]
Ids = Annotated[list[int], Form(default_factory=list)]
Back = Annotated[Literal["held", "campaigns"], Form()]

_NOTICES = {
    "released": "Released {}. Similar mail will be let through.",
    "spam": "Deleted {} as spam. Similar mail will be caught.",
    "gone": "That is no longer held, so nothing was changed.",
    "none": "Nothing was selected.",
    "marked-spam": "Reported as spam. Similar mail will be caught.",
    "marked-ham": "Reported as not spam. Similar mail will be let through.",
    "undone": "The report was taken back.",
    "sender-undone": "The reports were taken back. That sender's mail is judged like any other.",
    "saved": "Saved.",
}


async def _show(site: TheSite, visitor: TheVisitor, done: str = "", n: int = 1) -> Show:
    """A notice comes as a code, so that nobody can put words on a page by making up an address."""
    notice = _NOTICES.get(done, "").format(plural(min(max(n, 0), 10**6), "message"))
    common = {"visitor": visitor, "settings": site.settings, "notice": notice}
    return lambda template, **values: HTMLResponse(render(template, **common, **values))


Page = Annotated[Show, Depends(_show)]


def see(page: str, done: str, number: int = 1) -> Response:
    return RedirectResponse(f"{page}?done={done}&n={number}", 303)


@router.get("/")
def start(visitor: TheVisitor) -> Response:
    return RedirectResponse("overview" if visitor.is_admin else "held", 303)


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


@router.get("/history")
def show_history(
    site: TheSite,
    visitor: TheVisitor,
    show: Page,
    q: Annotated[str, Query(max_length=1000)] = "",
    before: Position = history.NEWEST,
) -> Response:
    found = history.search(site, q, visitor.mailbox, PAGE_ROWS + 1, before)
    older = found[PAGE_ROWS - 1].position if len(found) > PAGE_ROWS else None
    return show("history.html", found=found[:PAGE_ROWS], query=q, older=older)


@router.get("/reports")
def reports(site: TheSite, visitor: TheVisitor, show: Page, before: Position = history.NEWEST) -> Response:
    found = newest(site, Selection(visitor.mailbox, before_id=before), PAGE_ROWS + 1)
    older = found[PAGE_ROWS - 1].id if len(found) > PAGE_ROWS else None
    return show("reports.html", reports=found[:PAGE_ROWS], older=older)


@router.post("/mark")
def mark(
    site: TheSite, visitor: TheVisitor, file: UploadFile, label: Annotated[Literal["spam", "ham"], Form()]
) -> Response:
    report(site, file.file.read(), visitor.owner, spam=label == "spam", source=Source.WEB)
    return see("reports", f"marked-{label}")


@router.post("/undo")
def undo(site: TheSite, visitor: TheVisitor, id: Annotated[int, Form(ge=1, le=history.NEWEST)]) -> Response:
    if not forget(site, Selection(visitor.mailbox, ids=[id])):
        raise HTTPException(404, "There is no such report. It may have been taken back already.")
    return see("reports", "undone")
