"""The mail to measure on, in the order in which it arrived.

Each message is read once and kept as its label, a compressed excerpt of a kilobyte or two. So memory does
not follow the size of the raw mail, and mail from files and from the feedback table is treated alike.
"""

import logging
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple

import zstandard

from spamd import DAY
from spamd.config import Settings
from spamd.evaluation.earlier import EarlierVerdict, earlier_verdict
from spamd.learning.bulk import interleave
from spamd.learning.labelling import make_label
from spamd.mail.message import GTUBE, Excerpt, Message, read_message
from spamd.mail.mime import FieldReader
from spamd.store import labels
from spamd.store.database import Database
from spamd.store.records import SITE, Label, Source

_RECEIVED = FieldReader("received")
_EARLIEST_DATE = 631152000  # 1990; before it, the clock was not set
_CLOCK_SKEW = DAY


class Sample(NamedTuple):
    label: Label
    name: str  # where it came from
    date: float | None
    is_gtube: bool
    earlier: EarlierVerdict | None = None

    @property
    def spam(self) -> bool:
        return self.label.spam

    @property
    def excerpt(self) -> Excerpt:
        return Excerpt.unpack(self.label.content)

    def message(self, settings: Settings) -> Message:
        return message_of(self.label, settings)._replace(is_gtube=self.is_gtube)


def message_of(label: Label, settings: Settings) -> Message:
    """A stand-in with all that the judge reads of the original: excerpt, sender and authentication."""
    head = f"From: <{label.sender}>\n"
    if label.authenticated:
        server, domain = settings.authentication.server_id, label.sender.rpartition("@")[2]
        head += f"Authentication-Results: {server}; dmarc=pass header.from={domain}\n"
    stand_in = read_message(f"{head}\n{label.identity}".encode())
    return stand_in._replace(excerpt=Excerpt.unpack(label.content))


def read_sample(raw: bytes, spam: bool, name: str, settings: Settings) -> Sample:
    message = read_message(raw)
    # The newest hops are the receiver's own servers. The sender can put anything in Date.
    hops = [value.rpartition(";")[2] for _, value in _RECEIVED.all(message.head)]
    date = _first_usable_date([*hops[:3], message.fields.get("date", "")])
    label = make_label(message, SITE, spam, Source.TRAIN, 0.0, settings)
    return Sample(label, name, date, message.is_gtube, earlier_verdict(message.head))


def stored_samples(database: Database) -> list[Sample]:
    """The newest label of each message. Settled mail has no text, and nobody vouched for it."""
    newest = {label.identity: label for label in _all_labels(database) if label.source != Source.SETTLED}
    return by_date([_stored_sample(label) for label in newest.values() if is_readable(label)])


def is_readable(label: Label) -> bool:
    try:
        Excerpt.unpack(label.content)
    except (zstandard.ZstdError, ValueError, TypeError):
        logging.getLogger("spamd").warning("label %d is damaged, and is left out", label.id)
        return False
    return True


def by_date(samples: Sequence[Sample]) -> list[Sample]:
    """Mail with no date, or with the same one, is spread evenly, so that it does not stay sorted by class."""
    mixed = interleave([[one for one in samples if one.spam == spam] for spam in (False, True)])
    dated = sorted((one for one in mixed if one.date is not None), key=lambda one: one.date or 0.0)
    return interleave([dated, [one for one in mixed if one.date is None]])


def _all_labels(database: Database) -> Iterator[Label]:
    last = 0
    while batch := labels.after(database, last, 1000):
        yield from batch
        last = batch[-1].id


def _stored_sample(label: Label) -> Sample:
    excerpt = Excerpt.unpack(label.content)
    date: float | None = label.created
    if label.source == Source.TRAIN:  # a report follows its message closely, but a folder is trained at once
        date = _first_usable_date(re.findall(r"^date (.*)", excerpt.fields, re.MULTILINE))
    return Sample(label, f"label {label.id}", date, GTUBE in excerpt.text)


def _first_usable_date(texts: Iterable[str]) -> float | None:
    for text in texts:
        try:
            parsed = parsedate_tz(text[:100])
            if parsed and _EARLIEST_DATE < (date := mktime_tz(parsed)) < time.time() + _CLOCK_SKEW:
                return date
        except (ValueError, OverflowError, IndexError):
            continue
    return None
