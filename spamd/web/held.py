"""The pages of held mail, and their buttons."""

import hashlib
import time
from typing import Annotated

from fastapi import APIRouter, Form, Query, Response
from pydantic import Field

from spamd.admin.links import Visitor
from spamd.learning.outlook import outlook
from spamd.quarantine import campaigns, deeds, fates, hold
from spamd.quarantine.preview import preview
from spamd.records import Fate, Held, Source
from spamd.site import Site
from spamd.web.dependencies import JUDGING, TheSite, TheVisitor, deed_of, release_held
from spamd.web.outcomes import MAX_FAILURES, Page
from spamd.web.pages import PAGE_ROWS, PREFIX, PageNumber, Show, paged
from spamd.web.places import Place

CAMPAIGNS_A_PAGE, FIRST_MEMBERS = 10, 10

router = APIRouter(prefix=PREFIX, include_in_schema=False)


class Opening(Place):
    id: int


class Choice(Place):
    """Messages by their ids, or a campaign as far as it was shown, without those that were left out."""

    ids: list[int] = Field([])
    campaign: str = Field("", pattern=r"^\w*$")
    newest: int = 2**62
    shown_at: int = Field(2**62, ge=0, le=2**62)  # in nanoseconds
    out: list[int] = Field([])
    part: int = Field(1, ge=1, le=10**6)  # of a campaign's members
    once: str = ""  # random in each page

    def members(self, site: Site, visitor: Visitor) -> list[int]:
        if not self.campaign:
            return []
        found = campaigns.member_ids(site, self.campaign, visitor.mailbox, self.shown_at / 1e9)
        return [one for one in found if one <= self.newest]

    def claims(self, site: Site, visitor: Visitor) -> list[Held]:
        chosen, out = self.ids + self.members(site, visitor), set(self.out)
        return hold.find(site, [one for one in chosen if one not in out], visitor.mailbox)

    def deed(self, site: Site, visitor: Visitor, verb: str) -> deeds.Deed:
        """A form that is sent twice is one deed, so the second answer tells what the first did."""
        name = hashlib.sha256(f"{verb} {self!r}".encode()).hexdigest()[:16] if self.once else ""
        return deed_of(site, visitor, Source.WEB, name)

    def see_deed(self, site: Site, deed: deeds.Deed, **more: object) -> Response:
        done = "deed" if self.ids or self.campaign else "none"
        with JUDGING:
            similar = outlook(site, deed.lessons)
        return self.see(done, deed=deed.name, similar=similar, **more)


class Undoing(Choice):
    undo: str = Field(pattern=r"^\w+$")


Chosen = Annotated[Choice, Form()]


@router.api_route("/held", methods=["GET", "HEAD"])
def held_mail(site: TheSite, visitor: TheVisitor, show: Page, page: PageNumber = 1) -> Response:
    return _list(site, visitor, show, page, "held")


@router.get("/hidden")
def hidden_mail(site: TheSite, visitor: TheVisitor, show: Page, page: PageNumber = 1) -> Response:
    return _list(site, visitor, show, page, "hidden")


def _list(site: Site, visitor: Visitor, show: Show, page: int, name: str) -> Response:
    totals = {one: hold.count(site, visitor.mailbox, hidden=one == "hidden") for one in ("held", "hidden")}
    page, pages = paged(page, totals[name], PAGE_ROWS)
    claims = hold.listing(site, visitor.mailbox, (page - 1) * PAGE_ROWS, PAGE_ROWS, hidden=name == "hidden")
    return show(
        "held.html",
        claims=claims,
        kept=fates.kept_until(site, claims),
        totals=totals,
        back=name,
        page=page,
        pages=pages,
    )


@router.get("/message")
def message(site: TheSite, visitor: TheVisitor, show: Page, asked: Annotated[Opening, Query()]) -> Response:
    claim, raw = hold.fetch(site, asked.id, visitor.mailbox, or_hidden=True)
    shown = {"preview": preview(raw), "address": hold.address_of(claim), "at": fates.decision_id(site, claim)}
    return show(
        "message.html", claim=claim, kept=fates.kept_until(site, [claim]), **asked.for_page(), **shown
    )


@router.get("/campaigns")
def all_campaigns(site: TheSite, visitor: TheVisitor, show: Page, page: PageNumber = 1) -> Response:
    shown_at, sizes = time.time_ns(), campaigns.sizes(site, visitor.mailbox)
    page, pages = paged(page, len(sizes), CAMPAIGNS_A_PAGE)
    some = sizes[(page - 1) * CAMPAIGNS_A_PAGE : page * CAMPAIGNS_A_PAGE]
    found = campaigns.describe(site, visitor.mailbox, some, FIRST_MEMBERS)
    return show(
        "campaigns.html", campaigns=found, shown_at=shown_at, back="campaigns", page=page, pages=pages
    )


@router.get("/campaign")
def campaign(site: TheSite, visitor: TheVisitor, show: Page, asked: Annotated[Choice, Query()]) -> Response:
    """All its members, a part at a time. Those that were left out travel with each part."""
    if not (ids := asked.members(site, visitor)):
        return asked.see("gone")
    part, parts = paged(asked.part, len(ids), PAGE_ROWS)
    members = hold.find(site, ids[(part - 1) * PAGE_ROWS : part * PAGE_ROWS], visitor.mailbox)
    found = campaigns.Campaign(asked.campaign, len(ids), members)
    place = {"back": "campaigns", "page": asked.page, "part": part, "all_parts": parts}
    seen = {"newest": ids[0], "shown_at": asked.shown_at}
    return show("campaign.html", campaign=found, out=set(asked.out) & set(ids), **seen, **place)


@router.post("/release")
def release(site: TheSite, visitor: TheVisitor, choice: Chosen) -> Response:
    deed = choice.deed(site, visitor, "release")
    failed = [claim.id for claim in release_held(site, deed, choice.claims(site, visitor))]
    return choice.see_deed(site, deed, failed=failed[:MAX_FAILURES], failures=len(failed) or None)


@router.post("/spam")
def confirm_spam(site: TheSite, visitor: TheVisitor, choice: Chosen) -> Response:
    deed = choice.deed(site, visitor, "spam")
    deed.hide(choice.claims(site, visitor), spam=True)
    return choice.see_deed(site, deed)


@router.post("/restore")
def restore(site: TheSite, visitor: TheVisitor, choice: Chosen) -> Response:
    deed = choice.deed(site, visitor, "restore")
    deed.restore(choice.claims(site, visitor))
    return choice.see_deed(site, deed)


@router.post("/revert")
def undo(site: TheSite, visitor: TheVisitor, asked: Annotated[Undoing, Form()]) -> Response:
    deed, steps = asked.deed(site, visitor, "undo"), deeds.steps_of(site, asked.undo, visitor.mailbox)
    only_unlearns = steps and steps[0].fate == Fate.RELEASED and deeds.labels_of(site, steps)
    removed = len(deed.undo(steps)) or None
    return asked.see("unlearned") if only_unlearns else asked.see("undo", deed=deed.name, removed=removed)
