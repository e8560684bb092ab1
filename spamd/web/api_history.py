"""The API's calls that say what became of a message, and why."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

from fastapi import Path, Query
from pydantic import BaseModel, Field

from spamd.admin import history
from spamd.admin.past import as_it_was
from spamd.admin.terms import QUERY_CHARS
from spamd.judging.factors import Factor
from spamd.judging.grounds import in_words
from spamd.records import SITE, Actor
from spamd.sources.given import one_message
from spamd.templating import utc
from spamd.web.api import TAKES_A_MESSAGE, Judged, Limit, Mailbox, Raw, Recorded, Whose, make_router
from spamd.web.dependencies import TheSite, TheVisitor
from spamd.web.explain import explained
from spamd.web.history import decision_at

router = make_router()


class Searching(Whose):
    q: str = Field("", max_length=QUERY_CHARS, description="Words, as for `spamd history`.")
    before: int = Field(history.NEWEST, ge=0, le=history.NEWEST, description="An earlier answer's `next`.")
    limit: Limit = 100


class Decided(Recorded):
    id: str = Field(description="As in the X-Spamd-Verdict header.")
    position: int = Field(description="Of this recipient's decision, for /api/history/POSITION.")
    action: str
    message_id: str
    queue_id: str
    sender_name: str
    authenticated: bool | None
    recipient: str = Field(description="The address that it was sent to.")
    envelope_sender: str
    client: str
    fate: str = Field(description=f"One of: {', '.join(history.FATES)}.")
    fate_time: datetime
    fate_by: Actor | None
    held_id: int | None = Field(description="While the message is still held.")


class Decisions(BaseModel):
    decisions: list[Decided]
    next: int | None = Field(description="Pass it as `before` for older ones.")
    widened: bool = Field(description=history.WIDENED)


class Clue(BaseModel):
    text: str = Field(description="A word, a link or a header. Escape it before it goes into a page.")
    weight: float


class Weight(BaseModel):
    name: str = Field(description="A signal's name, or a part of the message, such as `text` or `link`.")
    detail: str = Field(description="In plain words.")
    weight: float = Field(description="In log-odds. Positive speaks for spam.")
    clues: list[Clue]


class Explained(Judged):
    sentences: list[str] = Field(description="What decided, first.")
    factors: list[Weight] = Field(
        description="Of the score, the weightiest first. A rule overrides the score."
    )


@router.get("/history")
def search(site: TheSite, visitor: TheVisitor, asked: Annotated[Searching, Query()]) -> Decisions:
    """Verdicts as they were made, newest first, each with what became of the message."""
    mailbox = asked.mailbox(site, visitor)
    found = history.search(site, asked.q, mailbox, asked.limit, asked.before)
    return Decisions(
        decisions=[
            Decided.of(one.decision, **one.facts(), position=one.position, fate_time=utc(one.since))
            for one in found
        ],
        next=found[-1].position if len(found) == asked.limit else None,
        widened=bool(found) and found[0].is_widened,
    )


@router.get("/history/{position}")
def why(
    site: TheSite, mailbox: Mailbox, position: Annotated[int, Path(ge=0, le=history.NEWEST)]
) -> Explained:
    """A past verdict, as it was made."""
    made = decision_at(site, position, mailbox).decision
    grounds = {"sentences": as_it_was(made).sentences, "factors": _weights(history.factors_of(made))}
    return Explained(**made._asdict(), **grounds)


@router.post("/explain", openapi_extra=TAKES_A_MESSAGE)
def explain(site: TheSite, visitor: TheVisitor, mailbox: Mailbox, raw: Raw) -> Explained:
    """Takes apart the verdict that the message in the body would get now, and learns nothing."""
    found = explained(site, visitor, one_message(raw, "the message", any_text=True), mailbox or SITE)
    verdict = found.verdict
    return Explained(
        verdict=verdict.category,
        probability=verdict.probability,
        reason=verdict.reason,
        sentences=in_words(verdict),
        factors=_weights(found.factors),
    )


def _weights(factors: Sequence[Factor]) -> list[Weight]:
    return [Weight(**one._asdict() | {"clues": [clue._asdict() for clue in one.clues]}) for one in factors]
