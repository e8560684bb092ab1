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
from spamd.judging.judge import Case
from spamd.judging.verdict import Category, Verdict
from spamd.learning import settling
from spamd.learning.labelling import make_label
from spamd.learning.learner import Learner
from spamd.mail.message import Message
from spamd.site import Site
from spamd.store import labels, unreported
from spamd.store.database import Database
from spamd.store.records import SITE, Label, Source

REPORTED, DELAY, SETTLE_AFTER = 0.7, 20, 200
USER = "user"
_SETTLE_EVERY = 10  # messages


class Mail(NamedTuple):
    spam: bool
    message: Message


class Judged(NamedTuple):
    spam: bool
    verdict: Verdict


class Scratch:
    """An empty site with the given settings, and a clock that its user moves."""

    def __init__(self, site: Site, learner: Learner) -> None:
        self.site, self.now = site, 0.0
        self._learner, self._sampler = learner, settling.Sampler()

    def judge(self, message: Message, mailbox: str = SITE) -> Verdict:
        case = self.site.case(message)
        verdict = case.judge(mailbox)
        self._sample(case, mailbox, verdict)
        return verdict

    def report(self, message: Message, spam: bool, mailbox: str = SITE, source: Source = Source.MARK) -> None:
        self.learn([make_label(message, mailbox, spam, source, self.now, self.site.settings)])

    def learn(self, taught: Sequence[Label]) -> None:
        labels.add(self.site.database, taught)
        self._follow()

    def settle(self) -> None:
        while settling.settle_some(self.site, self.now):
            self._follow()

    def rebuild(self) -> None:
        labels.ask_for_retrain(self.site.database)
        self._learner.finish()

    def _sample(self, case: Case, mailbox: str, verdict: Verdict) -> None:
        if sampled := self._sampler.consider(case, mailbox, verdict, self.now):
            unreported.add(self.site.database, [sampled])

    def _follow(self) -> None:
        while self._learner.follow():
            pass


@contextmanager
def scratch_site(settings: Settings) -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="spamd-") as folder:
        settings = settings.model_copy(update={"state_dir": Path(folder), "database_url": ""})
        site = Site(settings, may_learn=False)
        site.database = Database(settings, durable=False)
        learner = Learner.acquire(settings, site.database)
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
    with scratch_site(settings) as site:
        for number, one in enumerate(mail):
            site.now = number * settings.learning.settle_days * DAY / SETTLE_AFTER
            if feedback == "full" or number < warm_up:
                yield Judged(one.spam, site.judge(one.message))
                site.report(one.message, one.spam, SITE, Source.TRAIN)
                continue
            while late and late[0][0] <= number:
                reported = late.popleft()[1]
                site.report(reported.message, reported.spam, USER)
            if number % _SETTLE_EVERY == 0:
                site.settle()
            verdict = site.judge(one.message, USER)
            yield Judged(one.spam, verdict)
            is_mistake = (verdict.category is not Category.HAM) != one.spam
            if is_mistake and (one.spam or feedback == "reports") and chance.random() < REPORTED:
                late.append((number + DELAY, one))
