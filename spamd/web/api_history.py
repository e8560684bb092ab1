"""The API's calls for reports and past verdicts."""

from typing import Annotated, Literal

from fastapi import Query
from pydantic import BaseModel, Field

from spamd import SpamdError
from spamd.admin import history
from spamd.learning.labels import report
from spamd.records import SITE, Source
from spamd.web.api import TAKES_A_MESSAGE, Limit, Raw, Recorded, Whose, make_router
from spamd.web.dependencies import TheSite, TheVisitor

router = make_router()


class Marking(Whose):
    label: Literal["spam", "ham"]
    site: bool = Field(False, description="Instead of `user`: the administrator's label, for everybody.")


class Searching(Whose):
    q: str = Field("", max_length=1000, description="Words, as for `spamd history`.")
    before: int = Field(history.NEWEST, ge=0, le=history.NEWEST, description="An earlier answer's `next`.")
    limit: Limit = 100


class Marked(BaseModel):
    user: str | None
    label: Literal["spam", "ham"]
    new: bool = Field(description="False if that user had said so already.")


class Decided(Recorded):
    id: str = Field(description="As in the X-Spamd-Verdict header.")
    action: str
    message_id: str
    queue_id: str
    held_id: int | None = Field(description="While the message is still held.")


class Decisions(BaseModel):
    decisions: list[Decided]
    next: int | None = Field(description="Pass it as `before` for older ones.")


@router.post("/mark", openapi_extra=TAKES_A_MESSAGE)
def mark(site: TheSite, visitor: TheVisitor, marking: Annotated[Marking, Query()], raw: Raw) -> Marked:
    """Reports the message in the body. The report decides that user's next near-copy."""
    mailbox = marking.mailbox(site, visitor)
    if marking.site != (mailbox is None):
        raise SpamdError("give either user, or site=true with the administrator's token")
    is_new = report(site, raw, mailbox or SITE, spam=marking.label == "spam", source=Source.API).is_new
    return Marked(user=mailbox, label=marking.label, new=is_new)


@router.get("/history")
def search(site: TheSite, visitor: TheVisitor, asked: Annotated[Searching, Query()]) -> Decisions:
    """Verdicts as they were made, newest first."""
    found = history.search(site, asked.q, asked.mailbox(site, visitor), asked.limit, asked.before)
    return Decisions(
        decisions=[Decided.of(made, id=made.scan_id, held_id=held_id) for _, made, held_id in found],
        next=found[-1].position if len(found) == asked.limit else None,
    )
