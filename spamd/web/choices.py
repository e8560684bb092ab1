"""The settings page: a mailbox's lists and strictness, or with the administrator's link the site's.

A form is answered by the page itself, with the outcome beside that form. So a mistake keeps its input, and
a notice can name what was stored and carry what undoes it. Sending a form twice changes nothing more.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, NamedTuple

from fastapi import APIRouter, Depends, Form, Response

from spamd import SpamdError, StoreError
from spamd.admin import entries, list_notices, preferences, senders
from spamd.mail.text import printable
from spamd.templating import plural
from spamd.web import strictness
from spamd.web.dependencies import TheSite, TheVisitor, concluded
from spamd.web.pages import PREFIX, Page

router = APIRouter(prefix=PREFIX, include_in_schema=False)

Text = Annotated[str, Form()]
_STATES: dict[str, preferences.State] = {"allow": True, "block": False, "remove": None}


class Outcome(NamedTuple):
    place: str = ""  # the part of the page that shows it
    said: Sequence[str] = ()
    warnings: Sequence[str] = ()
    undo: Mapping[str, str] = {}  # the fields of the form that takes it back
    mistake: str = ""
    typed: Mapping[str, str] = {}
    row: str = ""  # the entry that it stands in for, in a list


class SettingsPage:
    def __init__(self, site: TheSite, visitor: TheVisitor, show: Page) -> None:
        self.site, self.owner, self._show = site, visitor.owner, show

    def show(self, outcome: Outcome) -> Response:
        lists, own = preferences.of(self.site, self.owner)
        levels = strictness.levels(self.site, self.owner)
        rows: dict[str, list[tuple[str, str]]] = {"allow": [], "block": [], "trusted": [], "stopped": []}
        for entry, allowed in lists.items():
            rows["allow" if allowed else "block"].append((entries.shown(entry), entry))
        for one in concluded(self.site, self.owner):
            rows["stopped" if one.is_stopped else "trusted"].append((one.sender, one.sender))
        return self._show(
            "settings.html",
            status_code=422 if outcome.mistake else 200,
            outcome=outcome,
            lists={place: sorted(found) for place, found in rows.items()},
            levels=levels,
            form={**strictness.form_of(own, levels), **outcome.typed},
        )

    def refuse(self, place: str, error: SpamdError, **typed: str) -> Response:
        if isinstance(error, StoreError):
            raise error
        return self.show(Outcome(place, mistake=printable(str(error), 1000), typed=typed))


ThePage = Annotated[SettingsPage, Depends()]


@router.get("/settings")
@router.get("/lists")  # a browser without scripts is left at the forms' addresses
@router.get("/undo-lists")
@router.get("/strictness")
@router.get("/senders")
def settings(page: ThePage) -> Response:
    return page.show(Outcome())


@router.post("/strictness")
def set_strictness(
    page: ThePage,
    level: Annotated[Literal["lenient", "standard", "strict", "custom"], Form()],
    quarantine: Text = "",
    spam: Text = "",
    undoing: Annotated[bool, Form()] = False,
) -> Response:
    site, owner = page.site, page.owner
    earlier, levels = preferences.of(site, owner).thresholds, strictness.levels(site, owner)
    try:
        values = strictness.read(quarantine, spam, undoing) if level == "custom" else levels[level]
        own = None if level == "standard" else values
        preferences.set_thresholds(site, owner, own)
    except SpamdError as error:
        return page.refuse("strictness", error, level=level, quarantine=quarantine, spam=spam)
    said = ["Undone." if undoing else "Saved.", strictness.in_words(values)]
    undo = {} if undoing or own == earlier else strictness.form_of(earlier, levels) | {"undoing": "true"}
    return page.show(Outcome("strictness", said, undo=undo))


@router.post("/lists")
def set_listed(
    page: ThePage,
    change: Annotated[Literal["allow", "block", "remove"], Form()],
    senders: Text = "",
    place: Annotated[Literal["allow", "block"], Form()] = "block",
) -> Response:
    where = place if change == "remove" else change
    try:
        done = preferences.set_listed(page.site, page.owner, [senders], _STATES[change])
    except SpamdError as error:
        return page.refuse(where, error, senders=senders)
    earlier = preferences.by_state(done.earlier)
    undo = {name: " ".join(earlier[state]) for name, state in _STATES.items() if state in earlier}
    said, warnings = list_notices.account(page.site, done), list_notices.warnings(page.site, done)
    row = entries.shown(done.entries[0]) if change == "remove" else ""
    return page.show(Outcome(where, said, warnings, undo and undo | {"place": where, "row": row}, row=row))


@router.post("/undo-lists")
def undo_listed(
    page: ThePage,
    allow: Text = "",
    block: Text = "",
    remove: Text = "",
    place: Annotated[Literal["allow", "block"], Form()] = "block",
    row: Text = "",
) -> Response:
    groups = zip((allow, block, remove), _STATES.values(), strict=True)
    try:
        states = {entries.checked(entry): state for text, state in groups for entry in text.split()}
        preferences.apply(page.site, page.owner, states)
    except SpamdError as error:
        return page.refuse(place, error)
    return page.show(Outcome(place, ["Undone.", *list_notices.states(states)], row=row))


@router.post("/senders")
def undo_conclusion(page: ThePage, sender: Text) -> Response:
    found = [one for one in concluded(page.site, page.owner) if one.sender == sender]
    place = "stopped" if all(one.is_stopped for one in found) else "trusted"
    try:
        number = senders.undo(page.site, found, sender)
    except SpamdError as error:
        return page.refuse(place, error)
    said = f"Took back {plural(number, 'report')}, so {sender} is no longer {place}."
    return page.show(Outcome(place, [said], row=sender))
