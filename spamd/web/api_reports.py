"""The API's calls for reports: making them, finding them and taking them back."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import HTTPException, Path, Query
from pydantic import BaseModel, Field

from spamd import SpamdError
from spamd.admin.history import NEWEST
from spamd.learning import labels
from spamd.records import SITE, Selection, Source
from spamd.sources.given import one_message
from spamd.templating import utc
from spamd.web.api import TAKES_A_MESSAGE, Limit, Mailbox, Raw, Whose, make_router
from spamd.web.dependencies import ADMIN_ONLY, TheSite, TheVisitor
from spamd.web.reporting import Filter

router = make_router()


class Marking(Whose):
    label: Literal["spam", "ham"]
    site: bool = Field(False, description="Instead of `user`: the administrator's label, for everybody.")


class Marked(BaseModel):
    user: str | None
    label: Literal["spam", "ham"]
    new: bool = Field(description="False if that user had said so already.")


class Listing(Whose, Filter):
    before: int = Field(NEWEST, ge=0, le=NEWEST, description="An earlier answer's `next`.")
    limit: Limit = 100


class Undoing(Whose, Filter):
    total: int = Field(description="How many you expect: the `total` of the same filter's list.")


class Report(BaseModel):
    id: int
    time: datetime
    user: str
    label: Literal["spam", "ham"]
    source: Source
    disputed: bool = Field(description="The site's model was 99% sure of the opposite.")
    sender: str
    subject: str


class Reports(BaseModel):
    total: int
    reports: list[Report]
    next: int | None = Field(description="Pass it as `before` for older ones.")


class Dissenter(BaseModel):
    user: str
    disputed: int
    reports: int


class Undone(BaseModel):
    undone: int


@router.post("/mark", openapi_extra=TAKES_A_MESSAGE)
def mark(site: TheSite, visitor: TheVisitor, marking: Annotated[Marking, Query()], raw: Raw) -> Marked:
    """Reports the message in the body. The report decides that user's next near-copy."""
    mailbox = marking.mailbox(site, visitor)
    if marking.site != (mailbox is None):
        raise SpamdError("give either user, or site=true with the administrator's token")
    message = one_message(raw, "the message")
    learned = labels.report(site, message, mailbox or SITE, spam=marking.label == "spam", source=Source.API)
    return Marked(user=mailbox, label=marking.label, new=learned.is_new)


@router.get("/reports")
def list_reports(site: TheSite, visitor: TheVisitor, asked: Annotated[Listing, Query()]) -> Reports:
    """Newest first. `since` and `until` are days in UTC, and both count."""
    chosen = asked.selection(asked.mailbox(site, visitor))
    found = labels.newest(site, chosen._replace(before_id=asked.before), asked.limit)
    return Reports(
        total=labels.count(site, chosen),
        reports=[
            Report(
                **one._asdict(), time=utc(one.created), user=one.mailbox, label="spam" if one.spam else "ham"
            )
            for one in found
        ],
        next=found[-1].id if len(found) == asked.limit else None,
    )


@router.get("/dissenters", dependencies=[ADMIN_ONLY])
def list_dissenters(site: TheSite, asked: Annotated[Filter, Query()]) -> list[Dissenter]:
    """The hundred mailboxes whose own reports most often contradict the site, by time and source."""
    found = labels.dissenters(site, asked.selection(None), 100)
    return [Dissenter(user=one.mailbox, disputed=one.disputed, reports=one.reports) for one in found]


@router.delete("/reports")
def undo_all(site: TheSite, visitor: TheVisitor, asked: Annotated[Undoing, Query()]) -> Undone:
    """Takes back all reports that the filter finds, unless they are not as many as `total` says."""
    chosen = asked.selection(asked.mailbox(site, visitor))._replace(before_id=site.progress().last_label + 1)
    if (total := labels.count(site, chosen)) != asked.total:
        raise HTTPException(409, f"The filter finds {total:,}, not {asked.total:,}, so nothing was changed.")
    return Undone(undone=labels.forget(site, chosen))


@router.delete("/reports/{report_id}")
def undo(site: TheSite, mailbox: Mailbox, report_id: Annotated[int, Path(ge=1, le=NEWEST)]) -> Undone:
    """Takes one report back. No mail is moved."""
    return Undone(undone=labels.forget(site, Selection(mailbox, ids=[report_id])))
