"""Learning in bulk. It makes the same labels as single reports do, and commits as it goes."""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import TypeVar

from spamd.learning.labelling import make_label
from spamd.model.tokens import Ids, Vector, vectorise
from spamd.site import Site
from spamd.sources import parallel
from spamd.sources.files import Readable, Stored, read_in_lots
from spamd.store.records import Label, Source

Lesson = tuple[bool, Readable]  # True is spam
T = TypeVar("T")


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


def train(site: Site, lessons: Sequence[Lesson], mailbox: str, advance: Callable[[int], None]) -> Trained:
    def prepare(chunk: Sequence[Lesson]) -> tuple[list[tuple[Label, Ids]], list[str]]:
        prepared: list[tuple[Label, Ids]] = []
        problems: list[str] = []
        for lot in read_in_lots([source for _, source in chunk], problems):
            labels = [
                make_label(message, mailbox, chunk[place][0], Source.TRAIN, time.time(), site.settings)
                for place, message in lot.items()
            ]
            prepared += zip(
                labels, [vectorise(*message.excerpt).ids for message in lot.values()], strict=True
            )
        return prepared, problems

    site.close()
    trained = Trained()
    with parallel.in_chunks(prepare, lessons, fork=isinstance(lessons[0][1], Stored)) as chunks:
        # Imported while the other processes are already reading.
        from spamd.learning.learner import Learner
        from spamd.store import labels

        own = labels.Selection(mailbox)
        labels_before = labels.count(site.database, own)
        with Learner.acquire(site.settings, site.database) or nullcontext() as learner:
            for prepared, problems in chunks:
                added = labels.add(site.database, [label for label, _ in prepared])
                if learner:
                    vectors = {label.identity: ids for label, ids in prepared}
                    learner.prepared = {label.id: Vector(vectors[label.identity]) for label in added}
                    while learner.follow():
                        pass
                trained.spam += sum(label.spam for label in added)
                trained.ham += sum(not label.spam for label in added)
                trained.known += len(prepared) - len(added)
                trained.problems += problems
                advance(len(prepared) + len(problems))
            if learner:
                learner.finish()
    trained.replaced = max(labels_before + trained.ham + trained.spam - labels.count(site.database, own), 0)
    if not learner:
        site.catch_up(patience=None)
    return trained
