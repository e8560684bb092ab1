"""The page of reports: making one, finding them, and taking them back."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, Response, UploadFile
from pydantic import Field

from spamd import SpamdError, StoreError
from spamd.admin.history import NEWEST
from spamd.admin.links import Visitor
from spamd.learning import labels
from spamd.records import SITE, Selection, Source
from spamd.site import Site
from spamd.sources.given import one_message
from spamd.web.dependencies import TheSite, TheVisitor
from spamd.web.pages import PAGE_ROWS, PREFIX, Show, see, with_notices
from spamd.web.reporting import Filter, Made, report

DISSENTERS = 5
THE_SITE = "(site)"  # in place of a mailbox's name
SOURCES = {
    Source.TELL: "in a mail program",
    Source.FORWARD: "by forwarding it",
    Source.RELEASE: "by releasing it",
    Source.WEB: "on these pages",
    Source.API: "through the API",
    Source.MARK: "on the command line",
    Source.ADMIN: "by the administrator",
    Source.CAMPAIGN: "by the administrator, with a campaign",
    Source.TRAIN: "in bulk training",
}

router = APIRouter(prefix=PREFIX, include_in_schema=False)

_UNDONE = (
    "No mail was moved or brought back. The filter is being rebuilt, to forget the rest of what {} taught."
)
_NOTICES = {
    "undone": f"The report was taken back. {_UNDONE.format('it')}",
    "undone-many": f"{{n:,}} reports were taken back. {_UNDONE.format('they')}",
    "undone-none": "That had been taken back or replaced already, so nothing was changed.",
}
Page = Annotated[Show, with_notices(_NOTICES)]


class Place(Filter):
    """A part of the list, which every action comes back to."""

    user: str = Field("", max_length=1000)
    before: int = Field(NEWEST, ge=0, le=NEWEST)

    def chosen(self, site: Site, visitor: Visitor) -> Selection:
        if not (visitor.is_admin and (user := self.user.strip())):
            return self.selection(visitor.mailbox)
        return self.selection(SITE if user == THE_SITE else site.mailboxes.name(user))

    def query(self, **changes: object) -> dict[str, Any]:
        fields = self.model_dump(mode="json", include={*Place.model_fields}, exclude_defaults=True)
        return {name: value for name, value in (fields | changes).items() if value}


class AfterReport(Place, Made):
    pass


Here = Annotated[Place, Query()]


@router.get("/reports")
def reports(
    site: TheSite, visitor: TheVisitor, show: Page, asked: Annotated[AfterReport, Query()]
) -> Response:
    notice = {"notice": asked.in_words()} if asked.marked else {}
    return _list(site, visitor, show, asked, **notice)


def _list(site: Site, visitor: Visitor, show: Show, place: Place, **more: object) -> Response:
    chosen = place.chosen(site, visitor)
    found = labels.newest(site, chosen._replace(before_id=place.before), PAGE_ROWS + 1)
    return show(
        "reports.html",
        reports=found[:PAGE_ROWS],
        older=found[PAGE_ROWS - 1].id if len(found) > PAGE_ROWS else None,
        total=labels.count(site, chosen),
        dissenters=labels.dissenters(site, chosen, DISSENTERS) if visitor.is_admin else [],
        place=place,
        sources=SOURCES,
        the_site=THE_SITE,
        **more,
    )


@router.post("/mark")
def mark(
    site: TheSite,
    visitor: TheVisitor,
    show: Page,
    place: Here,
    file: UploadFile,
    label: Annotated[Literal["spam", "ham"], Form()],
) -> Response:
    try:
        made = report(site, visitor, one_message(file.file.read(), "that file"), visitor.owner, label)
    except StoreError:
        raise
    except SpamdError as error:
        return _list(site, visitor, show, place, status_code=422, warning=f"Nothing was reported: {error}.")
    return see("reports", "marked", **place.query(), **made.model_dump(mode="json", exclude_defaults=True))


@router.post("/undo")
def undo(
    site: TheSite, visitor: TheVisitor, place: Here, id: Annotated[int, Form(ge=1, le=NEWEST)]
) -> Response:
    return _undone(labels.forget(site, Selection(visitor.mailbox, ids=[id])), place)


@router.get("/undo-all")
def ask_to_undo_all(site: TheSite, visitor: TheVisitor, show: Page, place: Here) -> Response:
    chosen = place.chosen(site, visitor)
    if not (newest := labels.newest(site, chosen, 5)):
        return _undone(0, place)
    counts = labels.count_by_source(site, chosen._replace(before_id=newest[0].id + 1))
    return show("undo_all.html", newest=newest, counts=counts, chosen=chosen, place=place, sources=SOURCES)


@router.post("/undo-all")
def undo_all(
    site: TheSite,
    visitor: TheVisitor,
    place: Here,
    newest: Annotated[int, Form(ge=1, lt=NEWEST)],
    sure: Annotated[Literal["yes"], Form()],
) -> Response:
    """It takes none that came after the question."""
    gone = labels.forget(site, place.chosen(site, visitor)._replace(before_id=newest + 1))
    return _undone(gone, place.model_copy(update={"before": NEWEST}))


def _undone(number: int, place: Place) -> Response:
    done = {0: "undone-none", 1: "undone"}.get(number, "undone-many")
    return see("reports", done, number, **place.query())
