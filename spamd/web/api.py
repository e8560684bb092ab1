"""The JSON API. The administrator's token may name any user; a link's secret stands for its own."""

import time
from datetime import datetime
from typing import Annotated, Any, Self

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from spamd import SpamdError
from spamd.admin.links import Visitor
from spamd.judging.verdict import Category, Reason
from spamd.judging.weighed import weighed
from spamd.mailboxes import one_user
from spamd.quarantine import hold
from spamd.quarantine.deeds import Deed
from spamd.quarantine.preview import preview
from spamd.records import SITE, Decision, Held, Source
from spamd.site import Site
from spamd.templating import utc
from spamd.web.dependencies import TheSite, TheVisitor, deed_of, judge, release_held


def make_router() -> APIRouter:
    # The guard has checked the token already; this only tells OpenAPI of it.
    return APIRouter(prefix="/api", dependencies=[Depends(HTTPBearer())])


router = make_router()

Limit = Annotated[int, Field(ge=1, le=1000)]
TAKES_A_MESSAGE = {"requestBody": {"required": True, "content": {"message/rfc822": {}}}}


class Whose(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt `user` must not come to mean everybody

    user: str | None = Field(None, description="An address or login. It narrows the call to that mailbox.")

    def mailbox(self, site: Site, visitor: Visitor) -> str | None:
        named = visitor.mailbox if self.user is None else site.mailboxes.name(one_user(self.user))
        if not visitor.is_admin and named != visitor.mailbox:
            raise HTTPException(403, "This link is for another mailbox.")
        return named


class Listing(Whose):
    offset: int = Field(0, ge=0, le=10**9)
    limit: Limit = 100
    hidden: bool = Field(False, description="List what was deleted or called spam, and can be restored.")


class Judged(BaseModel):
    verdict: Category
    probability: float
    reason: Reason


class SignalDetail(BaseModel):
    name: str
    detail: str = Field(description="In plain words.")
    weight: float = Field(description="In log-odds. Positive speaks for spam.")


class Checked(Judged):
    points: float
    signals: list[str]
    signal_details: list[SignalDetail]


class Recorded(Judged):
    time: datetime
    user: str
    sender: str
    subject: str

    @classmethod
    def of(cls, row: Held | Decision, **others: Any) -> Self:
        return cls(**row._asdict() | {"time": utc(row.created), "user": row.mailbox} | others)


class HeldMessage(Recorded):
    id: int
    sender_name: str
    authenticated: bool = Field(description="The domain in From answers for the message.")


class Previewed(HeldMessage):
    text: str
    is_cut: bool = Field(description="The text goes on.")
    attachments: list[str]
    links: list[str]


class HeldMessages(BaseModel):
    total: int
    messages: list[HeldMessage]


async def _message(request: Request) -> bytes:
    if request.headers.get("content-type", "").lower().startswith(("multipart/form", "application/json")):
        raise HTTPException(415, "Send the message itself as the body, not in a form or in JSON.")
    return await request.body()


async def _mailbox(site: TheSite, visitor: TheVisitor, whose: Annotated[Whose, Query()]) -> str | None:
    return whose.mailbox(site, visitor)


Raw = Annotated[bytes, Depends(_message)]
Mailbox = Annotated[str | None, Depends(_mailbox)]


def _shown(site: TheSite, mailbox: Mailbox, held_id: int) -> Held:
    """One that is free to be settled."""
    claim = hold.fetch(site, held_id, mailbox)[0]
    if claim.claimed_until > time.time():
        raise SpamdError(f"message {held_id} is being delivered already")
    return claim


async def _deed(site: TheSite, visitor: TheVisitor) -> Deed:
    return deed_of(site, visitor, Source.API)


Shown = Annotated[Held, Depends(_shown)]
TheDeed = Annotated[Deed, Depends(_deed)]


@router.post("/check", openapi_extra=TAKES_A_MESSAGE)
def check(site: TheSite, mailbox: Mailbox, raw: Raw) -> Checked:
    """Judges the message in the body, and learns nothing."""
    verdict = judge(site, raw, mailbox or SITE)
    return Checked(
        verdict=verdict.category,
        probability=verdict.probability,
        reason=verdict.reason,
        points=verdict.points,
        signals=[signal.name for signal in verdict.signals],
        signal_details=[SignalDetail(**one._asdict()) for one in weighed(verdict)],
    )


@router.get("/quarantine")
def list_held(site: TheSite, visitor: TheVisitor, listing: Annotated[Listing, Query()]) -> HeldMessages:
    """A user's held mail, likeliest ham first, or everybody's, newest first."""
    mailbox = listing.mailbox(site, visitor)
    claims = hold.listing(site, mailbox, listing.offset, listing.limit, hidden=listing.hidden)
    total = hold.count(site, mailbox, hidden=listing.hidden)
    return HeldMessages(total=total, messages=list(map(HeldMessage.of, claims)))


@router.get("/quarantine/{held_id}")
def show_held(site: TheSite, mailbox: Mailbox, held_id: int) -> Previewed:
    """A held message with its text. Escape it before it goes into a page."""
    claim, raw = hold.fetch(site, held_id, mailbox)
    shown = preview(raw)
    return Previewed.of(claim, **shown._asdict() | {"links": [link.target for link in shown.links]})


@router.get("/quarantine/{held_id}/raw", response_class=Response)
def download_held(site: TheSite, mailbox: Mailbox, held_id: int) -> Response:
    """A held message, byte for byte."""
    headers = {"Content-Disposition": f'attachment; filename="{held_id}.eml"'}
    return Response(hold.fetch(site, held_id, mailbox)[1], 200, headers, "message/rfc822")


@router.post("/quarantine/{held_id}/release", status_code=204)
def release(site: TheSite, deed: TheDeed, claim: Shown) -> None:
    """Delivers it, and learns it as its recipient's ham."""
    if release_held(site, deed, [claim]):
        address = hold.address_of(claim)
        raise HTTPException(502, f"The mail server did not take the message for {address}, so it stays held.")


@router.post("/quarantine/{held_id}/spam", status_code=204)
def confirm_spam(deed: TheDeed, claim: Shown) -> None:
    """Learns it as its recipient's spam, and hides it. It can be restored until it would have expired."""
    _hide(deed, claim, spam=True)


@router.delete("/quarantine/{held_id}", status_code=204)
def delete_held(deed: TheDeed, claim: Shown) -> None:
    """Hides it, and learns nothing. It can be restored until it would have expired."""
    _hide(deed, claim, spam=False)


def _hide(deed: Deed, claim: Held, *, spam: bool) -> None:
    if not deed.hide([claim], spam=spam):
        raise hold.NotHeld(claim.id)


@router.post("/quarantine/{held_id}/restore", status_code=204)
def restore(site: TheSite, mailbox: Mailbox, deed: TheDeed, held_id: int) -> None:
    """Brings back a hidden message, and takes back what was learned from hiding it."""
    if not deed.restore(hold.find(site, [held_id], mailbox)):
        raise HTTPException(404, f"no message {held_id} is hidden")
