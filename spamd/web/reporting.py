"""What the pages and the API share of reports: making one, and choosing among them."""

from datetime import UTC, date, datetime, time
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator

from spamd import DAY
from spamd.admin.links import Visitor
from spamd.learning import labels
from spamd.learning.outlook import Outlook, Reported, in_words, outlook
from spamd.records import SITE, Selection, Source
from spamd.site import Site
from spamd.web.dependencies import JUDGING

OrBlank = BeforeValidator(lambda value: value or None)  # a form sends its empty fields too


class Made(BaseModel):
    """What a report did. It fits into an address, with no words that a stranger could choose."""

    marked: Annotated[Literal["spam", "ham"] | None, OrBlank] = None
    new: bool = True
    attached: bool = False
    similar: Outlook = None

    def in_words(self) -> str:
        if not self.marked:
            return ""
        what = "The mail that was forwarded in it" if self.attached else "It"
        label = "spam" if self.marked == "spam" else "not spam"
        done = f"{what} {'is now' if self.new else 'was already'} reported as {label}. No mail was moved."
        return f"{done} {in_words(self.similar, self.marked == 'spam')}".rstrip()


def report(site: Site, visitor: Visitor, raw: bytes, mailbox: str, label: Literal["spam", "ham"]) -> Made:
    """A click on the pages. The administrator's is never recorded as a user's own."""
    source = Source.ADMIN if visitor.is_admin and mailbox != SITE else Source.WEB
    learned = labels.report(site, raw, mailbox, spam=label == "spam", source=source)
    with JUDGING:
        similar = outlook(site, [Reported(one, mailbox, label == "spam") for one in learned.messages])
    return Made(marked=label, new=learned.is_new, attached=bool(learned.attached), similar=similar)


class Filter(BaseModel):
    """Which reports. Bulk training is among them only if it is asked for by its source."""

    source: Annotated[Source | None, OrBlank] = None
    label: Annotated[Literal["spam", "ham"] | None, OrBlank] = None
    disputed: bool = False
    since: Annotated[date | None, OrBlank] = None
    until: Annotated[date | None, OrBlank] = None

    def selection(self, mailbox: str | None) -> Selection:
        """Days are in UTC, and both ends count."""
        return Selection(
            mailbox,
            source=self.source,
            sources=None if self.source else labels.REPORTS,
            since=_start_of(self.since) if self.since else None,
            until=_start_of(self.until) + DAY if self.until else None,
            spam=None if self.label is None else self.label == "spam",
            disputed=self.disputed or None,
        )


def _start_of(day: date) -> float:
    return datetime.combine(day, time(), UTC).timestamp()
