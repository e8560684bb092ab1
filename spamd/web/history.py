"""The pages that say what became of a message, and why."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

from spamd.admin import history
from spamd.admin.past import as_it_was
from spamd.admin.terms import QUERY_CHARS
from spamd.site import Site
from spamd.web.dependencies import TheSite, TheVisitor
from spamd.web.pages import PAGE_ROWS, PREFIX, Position, Show, with_notices

router = APIRouter(prefix=PREFIX, include_in_schema=False)

Page = Annotated[Show, with_notices({})]
Text = Annotated[str, Query(max_length=QUERY_CHARS)]


@router.get("/history")
def show_history(
    site: TheSite,
    visitor: TheVisitor,
    show: Page,
    q: Text = "",
    user: Text = "",
    before: Position = history.NEWEST,
) -> Response:
    mailbox = site.mailboxes.name(user) if visitor.is_admin and user.strip() else visitor.mailbox
    found = history.search(site, q, mailbox, PAGE_ROWS + 1, before)
    older = found[PAGE_ROWS - 1].position if len(found) > PAGE_ROWS else None
    place = _place(q, user, before)
    return show("history.html", found=found[:PAGE_ROWS], fates=history.FATES, place=place, older=older)


@router.get("/why")
def why(
    site: TheSite,
    visitor: TheVisitor,
    show: Page,
    at: Position,
    q: Text = "",
    user: Text = "",
    before: Position = history.NEWEST,
) -> Response:
    found = decision_at(site, at, visitor.mailbox)
    then = {"past": as_it_was(found.decision), "factors": history.factors_of(found.decision)}
    return show("why.html", found=found, fates=history.FATES, place=_place(q, user, before), **then)


def decision_at(site: Site, position: int, mailbox: str | None) -> history.Found:
    if not (found := history.at(site, position, mailbox)):
        days = site.settings.history.days
        raise HTTPException(404, f"There is no such decision. They are kept for {days:g} days.")
    return found


def _place(query: str, user: str, before: int) -> dict[str, object]:
    """What brings the visitor back to this part of the list."""
    place = {"q": query, "user": user, "before": before if before < history.NEWEST else ""}
    return {name: value for name, value in place.items() if value}
