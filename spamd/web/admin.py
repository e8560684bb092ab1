"""The page that only the administrator's link opens."""

import time

from fastapi import APIRouter, Response

from spamd import DAY
from spamd.admin.preferences import thresholds_in_force
from spamd.admin.status import activity, readiness, status, untold
from spamd.records import SITE
from spamd.web import charts
from spamd.web.dependencies import ADMIN_ONLY, TheSite
from spamd.web.pages import PREFIX, Page

CHART_DAYS = 30

router = APIRouter(prefix=PREFIX, include_in_schema=False, dependencies=[ADMIN_ONLY])


@router.get("/overview")
def overview(site: TheSite, show: Page) -> Response:
    today = int(time.time() // DAY)
    # Older decisions are gone, and must not show as days without mail.
    kept = min(site.settings.history.days, CHART_DAYS)
    days = range(max(int(time.time() / DAY - kept), today - CHART_DAYS + 1), today + 1)
    tallies, reports = activity(site, days.start)
    return show(
        "overview.html",
        status=status(site),
        readiness=readiness(site),
        untold=untold(site)[0] if site.settings.digest.sender else None,
        days=kept,
        verdicts=charts.verdicts(tallies, days),
        reports=charts.reports(reports, days),
        scores=charts.scores(tallies, thresholds_in_force(site, SITE)),
    )
