"""The mail to measure on, in the order in which it arrived.

Each message is read once and kept as its label, compressed evidence of a kilobyte or two. So memory does
not follow the size of the raw mail, and mail from files and from the database is treated alike.
"""

from collections.abc import Sequence
from typing import NamedTuple

from spamd.checks.recall import recall_one
from spamd.evidence import Evidence
from spamd.learning.bulk import interleave
from spamd.mail.dates import first_usable_date
from spamd.mail.message import read_head
from spamd.mail.mime import FieldReader
from spamd.mail.rivals import RivalVerdict, rival_verdict
from spamd.records import SITE, Label, Selection, Source
from spamd.site import Site
from spamd.store import labels

_RECEIVED = FieldReader("received")


class Sample(NamedTuple):
    label: Label
    name: str  # where it came from
    date: float | None
    earlier: RivalVerdict | None = None

    @property
    def spam(self) -> bool:
        return self.label.spam

    @property
    def evidence(self) -> Evidence:
        return Evidence.unpack(self.label.content)


def read_sample(raw: bytes, spam: bool, name: str, site: Site) -> Sample:
    evidence, (_, head, _) = recall_one(site, raw), read_head(raw)
    # The newest hops are the receiver's own servers. The sender can put anything in Date.
    hops = [value.rpartition(";")[2] for _, value in _RECEIVED.all(head)]
    date = first_usable_date([*hops[:3], evidence.excerpt.headers.get("date", "")])
    return Sample(Label.of(evidence, SITE, spam, Source.TRAIN, 0.0), name, date, rival_verdict(head))


def stored_samples(site: Site) -> list[Sample]:
    """The newest label of each message. Settled mail has no text, and nobody vouched for it."""
    said = reversed(labels.newest(site.database, Selection(), None))
    newest = {label.identity: label for label in said}
    return by_date([_stored_sample(label) for label in newest.values() if label.evidence()])


def by_date(samples: Sequence[Sample]) -> list[Sample]:
    """Mail with no date, or with the same one, is spread evenly, so that it does not stay sorted by class."""
    mixed = interleave([[one for one in samples if one.spam == spam] for spam in (False, True)])
    dated = sorted((one for one in mixed if one.date is not None), key=lambda one: one.date or 0.0)
    return interleave([dated, [one for one in mixed if one.date is None]])


def _stored_sample(label: Label) -> Sample:
    date: float | None = label.created
    if label.source == Source.TRAIN:  # a report follows its message closely, but a folder is trained at once
        date = first_usable_date([Evidence.unpack(label.content).excerpt.headers.get("date", "")])
    return Sample(label, f"label {label.id}", date)
