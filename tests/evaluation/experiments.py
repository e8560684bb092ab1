"""The experiments on the public corpora, for the accuracy tests and for bench/."""

import random
import re
import statistics
from collections.abc import Iterable, Iterator
from functools import cache

from spamd.checks.recall import recall
from spamd.config import Settings
from spamd.evaluation import WARM_UP, measures
from spamd.evaluation.replay import Judged, Mail, Scratch, replay, scratch_site
from spamd.evidence import Evidence
from spamd.judging.judge import judge
from spamd.judging.verdict import Category, Reason, Verdict
from spamd.learning.bulk import interleave
from spamd.model.neighbours import NEAR_COPY_COSINE, overlap
from spamd.model.words import Ids
from spamd.records import SITE, Selection, Source
from spamd.sources.files import read_index
from spamd.store import labels
from tests.support import corpus, evidence_of, nowhere

BEST_PEER = {"spamassassin": 0.146, "enron1": 0.472, "enron3": 0.210, "enron5": 0.140}
ENRON = ("enron1", "enron3", "enron5")
GREETINGS = ("Hi", "Hello", "Dear", "Good morning", "Greetings")
NAMES = ("Alex", "Sam", "friend", "customer", "Maria Lopez", "Mr Chen")


@cache
def load(name: str) -> list[Mail]:
    entries = read_index(corpus(name) / "index", any_text=True)
    site = nowhere()
    return [Mail(spam, recall(site, [stored.read()])[0]) for spam, stored in entries]


@cache
def replayed(name: str, feedback: str) -> list[Judged]:
    return list(replay(load(name), Settings(), feedback))


def ranking_error(judged: list[Judged]) -> float:
    error = measures.ranking_error(judged)
    assert error is not None
    return error


def error_rates(judged: list[Judged]) -> list[float]:
    return [rate.percent for rate in measures.errors(judged[WARM_UP:])]


def mean_error_rates(feedback: str) -> list[float]:
    rates = [error_rates(replayed(name, feedback)) for name in BEST_PEER]
    return [statistics.mean(column) for column in zip(*rates, strict=True)]


def variant(message: Evidence, vocabulary: list[str], chance: random.Random) -> Evidence:
    """A new sender, greeting and link, and a tenth of the words changed, in the subject too."""

    def reworded(text: str) -> str:
        words = text.split()
        for place in chance.sample(range(len(words)), round(len(words) / 10)):
            words[place] = chance.choice(vocabulary)
        return " ".join(words)

    number = chance.randrange(10**6)
    return evidence_of(
        f"From: sender{number}@host{number}.example\nSubject: {reworded(message.excerpt.subject)}\n\n"
        f"{chance.choice(GREETINGS)} {chance.choice(NAMES)},\n{reworded(message.excerpt.text)}\n"
        f"http://site{number}.example/{chance.randrange(10**6)}\n".encode()
    )


def verdict_for(scratch: Scratch, message: Evidence, mailbox: str) -> Verdict:
    return judge(message, [mailbox], scratch.site.model, scratch.site.settings)[0]


def is_ham(scratch: Scratch, message: Evidence, mailbox: str) -> bool:
    return verdict_for(scratch, message, mailbox).category is Category.HAM


def distinct(messages: Iterable[Evidence], count: int) -> list[Evidence]:
    """No two are near-copies, for two reports of one text are two users agreeing, which teaches the site."""
    kept: list[tuple[Evidence, Ids]] = []
    for message in messages:
        wording = message.vector().wording
        if all(overlap(wording, other) < NEAR_COPY_COSINE for _, other in kept):
            kept.append((message, wording))
        if len(kept) == count:
            return [message for message, _ in kept]
    raise ValueError(f"only {len(kept)} distinct messages")


def mark_once(name: str, *, trained: bool, spam: bool) -> tuple[float, float, float]:
    """200 messages are reported, each by a user of its own. A trained model is sure of the opposite.

    Returns the percentage of their variants that follow the report; and that of the opposite class's other
    mail which changes class for a user who reported, as a near-copy of their report and otherwise.
    """
    chance, mail = random.Random(0), load(name)
    vocabulary = re.findall(r"[a-z]{3,}", " ".join(one.evidence.excerpt.text for one in mail[::20]))
    later = [one for one in mail[WARM_UP:] if len(one.evidence.excerpt.text.split()) >= 10]
    chance.shuffle(later)
    with scratch_site(Settings()) as scratch:
        for one in mail[:WARM_UP] if trained else ():
            scratch.report(one.evidence, one.spam, SITE, Source.TRAIN)

        def is_sure_of_the_opposite(one: Mail) -> bool:
            return abs(scratch.judge(one.evidence).probability - spam) > 0.99

        chosen = filter(is_sure_of_the_opposite, later) if trained else (one for one in later if one.spam)
        reported = distinct((one.evidence for one in chosen), 200)
        others = [one.evidence for one in later if one.spam != spam and one.evidence not in reported][:500]
        before = [is_ham(scratch, message, SITE) for message in others]
        followed, changed = 0, []
        for number, message in enumerate(reported):
            scratch.report(message, spam, f"user{number}")
            variants = [variant(message, vocabulary, chance) for _ in range(5)]
            followed += sum(is_ham(scratch, one, f"user{number}") != spam for one in variants)
        for message, was_ham in zip(others, before, strict=True):
            verdicts = judge(message, [f"user{user}" for user in range(200)], scratch.site.model, Settings())
            changed += [
                verdict.reason for verdict in verdicts if (verdict.category is Category.HAM) != was_ham
            ]
    copies, judged = changed.count(Reason.NEAR_COPY), 200 * len(others)
    return 100 * followed / 1000, 100 * copies / judged, 100 * (len(changed) - copies) / judged


def three_users() -> list[tuple[str, Mail]]:
    return interleave([[(name, one) for one in load(name)] for name in ENRON])


def live_through(scratch: Scratch, mail: list[tuple[str, Mail]], *, personal: bool) -> Iterator[Judged]:
    for user, one in mail:
        scratch.now += 600
        yield Judged(one.spam, verdict_for(scratch, one.evidence, user))
        scratch.report(one.evidence, one.spam, *((user, Source.MARK) if personal else (SITE, Source.TRAIN)))


def users_ranking_error(*, personal: bool) -> float:
    with scratch_site(Settings()) as scratch:
        return ranking_error(list(live_through(scratch, three_users(), personal=personal)))


def poisoning() -> tuple[float, float, bool]:
    """Half-way through, one user marks the others' next 500 ham as spam.

    Returns the others' false positives on the rest of their ham, before and after, and whether
    forgetting that user's labels gives back the very scores of a site that never saw them.
    """
    mail = three_users()
    half = len(mail) // 2
    ham = [(user, one.evidence) for user, one in mail[half:] if not one.spam]
    with scratch_site(Settings()) as scratch:

        def verdicts() -> list[Judged]:
            return [Judged(False, verdict_for(scratch, message, user)) for user, message in ham]

        for _ in live_through(scratch, mail[:half], personal=True):
            pass
        scratch.rebuild()
        before = verdicts()
        for _, message in ham[:500]:
            scratch.now += 60
            scratch.report(message, True, "vandal")
        after = verdicts()
        labels.forget(scratch.site.database, Selection("vandal"))
        scratch.rebuild()
        restored = verdicts() == before
    return measures.errors(before).ham_not_ham.percent, measures.errors(after).ham_not_ham.percent, restored
