"""The settings page: a mailbox's lists and strictness, or with the administrator's link the site's."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from spamd import SpamdError
from spamd.admin import preferences, senders
from spamd.admin.links import Visitor
from spamd.judging.judge import thresholds_of
from spamd.records import SITE
from spamd.site import Site
from spamd.web.dependencies import TheSite, TheVisitor, concluded
from spamd.web.pages import PREFIX, Page, see

router = APIRouter(prefix=PREFIX, include_in_schema=False)

_ODDS = {"lenient": 10, "standard": 1, "strict": 1 / 3}  # times those of the standard thresholds
Percent = Annotated[float | None, Form(gt=0, le=100)]


@router.get("/settings")
def settings(site: TheSite, visitor: TheVisitor, show: Page) -> Response:
    lists, own = preferences.of(site, visitor.owner)
    levels = _levels(site, visitor)
    chosen = next((name for name in levels if levels[name] == own), "custom") if own else "standard"
    in_force = own or levels["standard"]
    found = concluded(site, visitor.owner)
    return show(
        "settings.html", lists=lists, levels=levels, chosen=chosen, in_force=in_force, concluded=found
    )


@router.post("/strictness")
def set_strictness(
    site: TheSite,
    visitor: TheVisitor,
    level: Annotated[Literal["lenient", "standard", "strict", "custom"], Form()],
    quarantine: Percent = None,
    spam: Percent = None,
) -> Response:
    if level != "custom":
        values = None if level == "standard" else _levels(site, visitor)[level]
    elif quarantine and spam:
        values = round(quarantine / 100, 8), round(spam / 100, 8)
    else:
        raise SpamdError("give both percentages")
    preferences.set_thresholds(site, visitor.owner, values)
    return see("settings", "saved")


@router.post("/lists")
def set_listed(
    site: TheSite,
    visitor: TheVisitor,
    senders: Annotated[str, Form()],
    change: Annotated[Literal["allow", "block", "remove"], Form()],
) -> Response:
    allow = None if change == "remove" else change == "allow"
    preferences.set_listed(site, visitor.owner, senders.replace(", ", " ").split(), allow)
    return see("settings", "saved")


@router.post("/senders")
def undo_conclusion(site: TheSite, visitor: TheVisitor, sender: Annotated[str, Form()]) -> Response:
    senders.undo(site, concluded(site, visitor.owner), sender)
    return see("settings", "sender-undone")


def _levels(site: Site, visitor: Visitor) -> dict[str, tuple[float, float]]:
    above = [] if visitor.is_admin else [preferences.of(site, SITE)]
    quarantine, spam = thresholds_of(site.settings, *above)
    return {name: (_scale(quarantine, odds), _scale(spam, odds)) for name, odds in _ODDS.items()}


def _scale(probability: float, odds: float) -> float:
    return round(probability * odds / (probability * odds + 1 - probability), 8)
