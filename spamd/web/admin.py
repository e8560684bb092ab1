"""The pages that only the administrator's link opens."""

import time
from collections.abc import Iterator
from typing import Annotated

from fastapi import APIRouter, Form, Response, UploadFile

from spamd import DAY
from spamd.admin.preferences import thresholds_in_force
from spamd.admin.status import activity, readiness, status, untold
from spamd.judging.explanation import Explanation, Word
from spamd.quarantine import hold
from spamd.records import SITE
from spamd.site import Site
from spamd.web import charts
from spamd.web.dependencies import ADMIN_ONLY, TheSite, explain
from spamd.web.pages import PREFIX, Page, Show

CHART_DAYS = 30

router = APIRouter(prefix=PREFIX, include_in_schema=False, dependencies=[ADMIN_ONLY])


@router.get("/overview")
def overview(site: TheSite, show: Page) -> Response:
    today = int(time.time() // DAY)
    days = range(today - CHART_DAYS + 1, today + 1)
    tallies, reports = activity(site, days.start)
    return show(
        "overview.html",
        status=status(site),
        readiness=readiness(site),
        untold=untold(site)[0],
        days=CHART_DAYS,
        verdicts=charts.verdicts(tallies, days),
        reports=charts.reports(reports, days),
        scores=charts.scores(tallies, thresholds_in_force(site, SITE)),
    )


@router.get("/explain")
def explain_held(site: TheSite, show: Page, id: int | None = None) -> Response:
    if id is None:
        return show("explain.html", why=None, text="", user="")
    claim, raw = hold.fetch(site, id)
    return _explain(site, show, raw, claim.mailbox, "")


@router.post("/explain")
def explain_pasted(
    site: TheSite,
    show: Page,
    text: Annotated[str, Form()] = "",
    user: Annotated[str, Form()] = "",
    file: UploadFile | None = None,
) -> Response:
    raw = (file.file.read() if file else b"") or text.encode(errors="replace")
    return _explain(site, show, raw, site.mailboxes.name(user), text)


def _explain(site: Site, show: Show, raw: bytes, mailbox: str, text: str) -> Response:
    why = explain(site, raw, mailbox)
    return show("explain.html", why=why, pieces=_pieces(why), text=text, user=mailbox)


def _pieces(why: Explanation) -> Iterator[tuple[Word, str, str]]:
    """Each word, with the class that colours it and the space after it."""
    for word in why.words:
        lean, end = word.spamminess - 0.5, word.offset + len(word.spelling)
        depth = sum(abs(lean) >= step for step in (0.1, 0.25, 0.4))
        shade = f"{'spam' if lean > 0 else 'ham'} depth{depth}" if depth else ""
        yield word, shade, " " if why.text[end : end + 1].isspace() else ""
