"""The page that says what became of a message."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import Response

from spamd.admin import history
from spamd.web.dependencies import TheSite, TheVisitor
from spamd.web.pages import PAGE_ROWS, PREFIX, Page, Position

router = APIRouter(prefix=PREFIX, include_in_schema=False)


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
