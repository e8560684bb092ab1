"""The page of reports: making one, and taking it back."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, UploadFile
from fastapi.responses import Response

from spamd.admin import history
from spamd.learning.labels import forget, newest, report
from spamd.records import Selection, Source
from spamd.web.dependencies import TheSite, TheVisitor
from spamd.web.pages import PAGE_ROWS, PREFIX, Position, Show, see, with_notices

router = APIRouter(prefix=PREFIX, include_in_schema=False)

_NOTICES = {
    "marked-spam": "Reported as spam. Similar mail will be caught.",
    "marked-ham": "Reported as not spam. Similar mail will be let through.",
    "undone": "The report was taken back.",
}
Page = Annotated[Show, with_notices(_NOTICES)]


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
