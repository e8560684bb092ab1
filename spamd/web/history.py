"""The pages that say what became of a message, and why."""

from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Response

from spamd.admin import history
from spamd.admin.past import as_it_was
from spamd.site import Site
from spamd.web.dependencies import TheSite, TheVisitor
from spamd.web.outcomes import Page
from spamd.web.pages import PAGE_ROWS, PREFIX, Position
from spamd.web.places import Back, Place

router = APIRouter(prefix=PREFIX, include_in_schema=False)


class Search(Place):
    back: Literal["history"] = "history"


class Why(Place):
    back: Back = "history"
    at: Position


@router.get("/history")
def show_history(
    site: TheSite, visitor: TheVisitor, show: Page, asked: Annotated[Search, Query()]
) -> Response:
    mailbox = site.mailboxes.name(asked.user) if visitor.is_admin and asked.user.strip() else visitor.mailbox
    found = history.search(site, asked.q, mailbox, PAGE_ROWS + 1, asked.before)
    older = found[PAGE_ROWS - 1].position if len(found) > PAGE_ROWS else None
    widened = history.WIDENED if found and found[0].is_widened else ""
    return show(
        "history.html",
        widened=widened,
        found=found[:PAGE_ROWS],
        fates=history.FATES,
        older=older,
        **asked.for_page(),
    )


@router.get("/why")
def why(site: TheSite, visitor: TheVisitor, show: Page, asked: Annotated[Why, Query()]) -> Response:
    found = decision_at(site, asked.at, visitor.mailbox)
    then = {"past": as_it_was(found.decision), "factors": history.factors_of(found.decision)}
    return show("why.html", found=found, fates=history.FATES, **asked.for_page(), **then)


def decision_at(site: Site, position: int, mailbox: str | None) -> history.Found:
    if not (found := history.at(site, position, mailbox)):
        days = site.settings.history.days
        raise HTTPException(404, f"There is no such decision. They are kept for {days:g} days.")
    return found
