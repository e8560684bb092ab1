"""Replays labelled mail through the daemon's own judge, store and learner, in a scratch state directory.

Each message is judged first and taught later, under one of three kinds of feedback:

full       every message is labelled at once, by the administrator
reports    the first WARM_UP are; then the user reports REPORTED of the mistakes, DELAY messages late,
           and what drew no report settles after SETTLE_AFTER messages
spam-only  the same, but nobody reports a false positive
"""

import random
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from spamd import DAY
from spamd.config import Settings
from spamd.evaluation import WARM_UP
from spamd.evidence import Evidence
from spamd.judging.judge import judge
from spamd.judging.verdict import Category, Verdict
from spamd.learning import settling
from spamd.learning.labels import add, ask_for_retrain
from spamd.learning.learner import Learner
from spamd.records import SITE, Label, Source
from spamd.site import Site
from spamd.store import unreported
from spamd.store.database import Database

REPORTED, DELAY, SETTLE_AFTER = 0.7, 20, 200
USER = "user"
_SETTLE_EVERY = 10  # messages


class Mail(NamedTuple):
    spam: bool
    evidence: Evidence


class Judged(NamedTuple):
    spam: bool
    verdict: Verdict


class Scratch:
    """An empty site with the given settings, and a clock that its user moves."""

    def __init__(self, site: Site, learner: Learner) -> None:
        self.site, self.now = site, 0.0
        self._learner, self._sampler = learner, settling.Sampler(site)

    def judge(self, evidence: Evidence, mailbox: str = SITE) -> Verdict:
        [verdict] = judge(evidence, [mailbox], self.site.model, self.site.settings)
        if sample := self._sampler.consider(evidence, [(mailbox, verdict)], self.now):
            unreported.add(self.site.database, sample)
        return verdict

    def report(
        self, evidence: Evidence, spam: bool, mailbox: str = SITE, source: Source = Source.MARK
    ) -> None:
        self.learn([Label.of(evidence, mailbox, spam, source, self.now)])

    def learn(self, taught: Sequence[Label]) -> None:
        add(self.site, taught, lambda _: self._learner.follow_all())

    def settle(self) -> None:
        while settling.settle_some(self.site, self.now):
            self._learner.follow_all()

    def rebuild(self) -> None:
        ask_for_retrain(self.site)
        self._learner.finish()


@contextmanager
def scratch_site(settings: Settings) -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="spamd-") as folder:
        settings = settings.model_copy(update={"state_dir": Path(folder), "database_url": ""})
        site = Site(settings, may_learn=False)
        site.database = Database(settings, durable=False)
        learner = Learner.acquire(site)
        assert learner
        try:
            with learner:
                yield Scratch(site, learner)
        finally:
            site.close()


def replay(
    mail: Iterable[Mail], settings: Settings, feedback: str = "full", *, warm_up: int = WARM_UP, seed: int = 0
) -> Iterator[Judged]:
    chance = random.Random(seed)
    late: deque[tuple[int, Mail]] = deque()
    with scratch_site(settings) as scratch:
        for number, one in enumerate(mail):
            scratch.now = number * settings.learning.settle_days * DAY / SETTLE_AFTER
            if feedback == "full" or number < warm_up:
                yield Judged(one.spam, scratch.judge(one.evidence))
                scratch.report(one.evidence, one.spam, SITE, Source.TRAIN)
                continue
            while late and late[0][0] <= number:
                reported = late.popleft()[1]
                scratch.report(reported.evidence, reported.spam, USER)
            if number % _SETTLE_EVERY == 0:
                scratch.settle()
            verdict = scratch.judge(one.evidence, USER)
            yield Judged(one.spam, verdict)
            is_mistake = (verdict.category is not Category.HAM) != one.spam
            if is_mistake and (one.spam or feedback == "reports") and chance.random() < REPORTED:
                late.append((number + DELAY, one))
