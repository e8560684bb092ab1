"""Learning in bulk. It makes the same labels as single reports do, and commits as it goes."""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from spamd.checks.recall import recall
from spamd.learning import correspondents
from spamd.mail.message import read_head
from spamd.model.tokens import Vector
from spamd.model.words import Ids
from spamd.records import Label, Source
from spamd.site import Site
from spamd.sources import parallel
from spamd.sources.roles import Role
from spamd.sources.stored import Readable, Stored, read_in_lots

if TYPE_CHECKING:
    from spamd.store.labels import Added

READERS = 2  # processes; the one that learns cannot keep up with more
MANY = 200  # messages, which between them touch every page of the model

Sorted = tuple[bool, Readable]  # True is spam
Owned = tuple[str, bool, Readable]  # with its mailbox
T = TypeVar("T")


class Read(NamedTuple):
    label: Label
    features: Ids
    key: str  # of where it is stored


@dataclass
class Trained:
    ham: int = 0
    spam: int = 0
    known: int = 0
    replaced: int = 0
    problems: list[str] = field(default_factory=list)


def interleave(groups: Sequence[Sequence[T]]) -> list[T]:
    """Spreads each group evenly over the whole, as mail would have come. The model learns best that way."""
    placed = [((place + 0.5) / len(group), item) for group in groups for place, item in enumerate(group)]
    return [item for _, item in sorted(placed, key=lambda pair: pair[0])]


def train(site: Site, mail: Sequence[Sorted], mailbox: str, advance: Callable[[int], None]) -> Trained:
    """Mail that a person calls spam or ham just now, so that it replaces any earlier label."""

    def commit(read: Sequence[Read]) -> "Added":
        from spamd.learning import labels

        return labels.add(site, [one.label for one in read], follow=lambda _: None)

    return learn(site, [(mailbox, *one) for one in mail], commit, advance)


def learn(
    site: Site,
    mail: Sequence[Owned],
    commit: Callable[[Sequence[Read]], "Added"],
    advance: Callable[[int], None],
) -> Trained:
    site.close()
    trained, is_followed = Trained(), True
    in_files = all(isinstance(source, Stored) and source.data is None for *_, source in mail)
    with parallel.in_chunks(partial(_read, site), mail, most=READERS, pack=in_files) as chunks:
        # Imported while the other processes are already reading.
        from spamd.learning.learner import Learner, catch_up

        with Learner.acquire(site) or nullcontext() as learner:
            if learner and len(mail) >= MANY:
                learner.model.expect_many_labels()
            for read, shown, problems in chunks:
                if not learner and is_followed:  # or users' reports would wait behind all of this
                    is_followed = catch_up(site, patience=None)
                correspondents.remember(site, shown)
                added = commit(read)
                if learner:
                    learner.prepared = {one.label.content: Vector(one.features) for one in read}
                    learner.follow_all()
                trained.spam += sum(label.spam for label in added.labels)
                trained.ham += sum(not label.spam for label in added.labels)
                trained.known += len(read) - len(added.labels)
                trained.replaced += added.replaced
                trained.problems += problems
                advance(len(read) + len(problems))
            if learner:
                learner.finish()
    if not learner:
        catch_up(site, patience=None)
    return trained


def _read(site: Site, chunk: Sequence[Owned]) -> tuple[list[Read], correspondents.Shown, list[str]]:
    read, shown, problems = [], [], list[str]()
    if not all(isinstance(source, Stored) for *_, source in chunk):
        from spamd.sources.imap import expect  # slow to import

        expect(source for *_, source in chunk)
    for mailbox, run in groupby(chunk, itemgetter(0)):
        _, is_spam, sources = zip(*run, strict=True)
        keys = [source.key for source in sources]
        for lot in read_in_lots(sources, problems):
            found = recall(site, [*lot.values()], mailbox, to_learn=True)
            vectors = [evidence.vector() for evidence in found]
            for (at, raw), evidence, vector in zip(lot.items(), found, vectors, strict=True):
                label = Label.of(evidence, mailbox, is_spam[at], Source.TRAIN, time.time())
                read.append(Read(label, vector.ids, keys[at]))
                if sources[at].role is Role.SENT and not label.spam:
                    shown += correspondents.shown_by(read_head(raw)[1], mailbox, site)
    return read, shown, problems
