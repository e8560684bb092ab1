"""Learning in bulk. It makes the same labels as single reports do, and commits as it goes."""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import TypeVar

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

Sorted = tuple[bool, Readable]  # True is spam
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


def train(site: Site, mail: Sequence[Sorted], mailbox: str, advance: Callable[[int], None]) -> Trained:
    def prepare(chunk: Sequence[Sorted]) -> tuple[list[tuple[Label, Ids]], correspondents.Shown, list[str]]:
        prepared, shown, problems = [], [], list[str]()
        for lot in read_in_lots([source for _, source in chunk], problems):
            found = recall(site, [*lot.values()], mailbox, to_learn=True)
            made = [
                Label.of(one, mailbox, chunk[at][0], Source.TRAIN, time.time())
                for at, one in zip(lot, found, strict=True)
            ]
            prepared += [(label, one.vector().ids) for label, one in zip(made, found, strict=True)]
            for at, raw in lot.items():
                if chunk[at][1].role is Role.SENT and not chunk[at][0]:
                    shown += correspondents.shown_by(read_head(raw)[1], mailbox, site)
        return prepared, shown, problems

    site.close()
    trained = Trained()
    in_files = all(isinstance(source, Stored) for _, source in mail)  # processes cannot share a connection
    with parallel.in_chunks(prepare, mail, fork=in_files) as chunks:
        # Imported while the other processes are already reading.
        from spamd.learning import labels
        from spamd.learning.learner import Learner, catch_up

        with Learner.acquire(site) or nullcontext() as learner:
            for prepared, shown, problems in chunks:
                correspondents.remember(site, shown)
                if learner:
                    learner.prepared = {label.content: Vector(ids) for label, ids in prepared}
                added, replaced = labels.add(
                    site,
                    [label for label, _ in prepared],
                    lambda _: learner.follow_all() if learner else None,
                )
                trained.spam += sum(label.spam for label in added)
                trained.ham += sum(not label.spam for label in added)
                trained.known += len(prepared) - len(added)
                trained.replaced += replaced
                trained.problems += problems
                advance(len(prepared) + len(problems))
            if learner:
                learner.finish()
    if not learner:
        catch_up(site, patience=None)
    return trained
