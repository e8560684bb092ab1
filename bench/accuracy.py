"""The figures of docs/accuracy.md: python -m bench.accuracy [ranking|feedback|mark-once|users ...]"""

import random
import re
import statistics
import sys
from collections.abc import Iterable, Iterator
from functools import cache

from spamd.config import Settings
from spamd.evaluation import FEEDBACK, WARM_UP, measures
from spamd.evaluation.replay import Judged, Mail, Scratch, replay, scratch_site
from spamd.judging.verdict import Category, Reason
from spamd.learning.bulk import interleave
from spamd.mail.message import Message, read_message
from spamd.model.neighbours import NEAR_COPY_COSINE, overlap
from spamd.model.tokens import Ids, vectorise
from spamd.sources.files import read_index
from spamd.store import labels
from spamd.store.records import SITE, Source
from tests.support import corpus

BEST_PEER = {"spamassassin": 0.146, "enron1": 0.472, "enron3": 0.210, "enron5": 0.140}
ENRON = ("enron1", "enron3", "enron5")
MODELS = {
    "Bayes alone": {"kind": "bayes"},
    "With learned weights": {"neighbours": 0},
    "With the k-NN too (the default)": {},
}
GREETINGS = ("Hi", "Hello", "Dear", "Good morning", "Greetings")
NAMES = ("Alex", "Sam", "friend", "customer", "Maria Lopez", "Mr Chen")


@cache
def load(name: str) -> list[Mail]:
    entries = read_index(corpus(name) / "index")
    return [Mail(spam, read_message(stored.read())) for spam, stored in entries]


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


def variant(message: Message, vocabulary: list[str], chance: random.Random) -> Message:
    """A new sender, greeting and link, and a tenth of the words changed, in the subject too."""

    def reworded(text: str) -> str:
        words = text.split()
        for place in chance.sample(range(len(words)), round(len(words) / 10)):
            words[place] = chance.choice(vocabulary)
        return " ".join(words)

    number = chance.randrange(10**6)
    return read_message(
        f"From: sender{number}@host{number}.example\nSubject: {reworded(message.excerpt.subject)}\n\n"
        f"{chance.choice(GREETINGS)} {chance.choice(NAMES)},\n{reworded(message.excerpt.text)}\n"
        f"http://site{number}.example/{chance.randrange(10**6)}\n".encode()
    )


def is_ham(scratch: Scratch, message: Message, mailbox: str) -> bool:
    return scratch.site.case(message).judge(mailbox).category is Category.HAM


def distinct(messages: Iterable[Message], count: int) -> list[Message]:
    """No two are near-copies, for two reports of one text are two users agreeing, which teaches the site."""
    kept: list[tuple[Message, Ids]] = []
    for message in messages:
        wording = vectorise(*message.excerpt).wording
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
    vocabulary = re.findall(r"[a-z]{3,}", " ".join(one.message.excerpt.text for one in mail[::20]))
    later = [one for one in mail[WARM_UP:] if len(one.message.excerpt.text.split()) >= 10]
    chance.shuffle(later)
    with scratch_site(Settings()) as scratch:
        for one in mail[:WARM_UP] if trained else ():
            scratch.report(one.message, one.spam, SITE, Source.TRAIN)

        def is_sure_of_the_opposite(one: Mail) -> bool:
            return abs(scratch.judge(one.message).probability - spam) > 0.99

        chosen = filter(is_sure_of_the_opposite, later) if trained else (one for one in later if one.spam)
        reported = distinct((one.message for one in chosen), 200)
        others = [one.message for one in later if one.spam != spam and one.message not in reported][:500]
        before = [is_ham(scratch, message, SITE) for message in others]
        followed, changed = 0, []
        for number, message in enumerate(reported):
            scratch.report(message, spam, f"user{number}")
            variants = [variant(message, vocabulary, chance) for _ in range(5)]
            followed += sum(is_ham(scratch, one, f"user{number}") != spam for one in variants)
        for message, was_ham in zip(others, before, strict=True):
            case = scratch.site.case(message)
            verdicts = (case.judge(f"user{user}") for user in range(200))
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
        yield Judged(one.spam, scratch.site.case(one.message).judge(user))
        scratch.report(one.message, one.spam, *((user, Source.MARK) if personal else (SITE, Source.TRAIN)))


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
    ham = [(user, one.message) for user, one in mail[half:] if not one.spam]
    with scratch_site(Settings()) as scratch:

        def verdicts() -> list[Judged]:
            return [Judged(False, scratch.site.case(message).judge(user)) for user, message in ham]

        for _ in live_through(scratch, mail[:half], personal=True):
            pass
        scratch.rebuild()
        before = verdicts()
        for _, message in ham[:500]:
            scratch.now += 60
            scratch.report(message, True, "vandal")
        after = verdicts()
        labels.forget(scratch.site.database, labels.Selection("vandal"))
        scratch.rebuild()
        restored = verdicts() == before
    return measures.errors(before).ham_not_ham.percent, measures.errors(after).ham_not_ham.percent, restored


def row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def show_ranking() -> None:
    row("(1-ROCA)%", *BEST_PEER, "geometric mean")
    for title, choice in MODELS.items():
        errors = [ranking_error(list(replay(load(name), Settings(model=choice)))) for name in BEST_PEER]
        row(title, *errors, statistics.geometric_mean(errors))
    errors = [ranking_error(list(replay(load(name)[::-1], Settings()))) for name in BEST_PEER]
    row("The default, on the mail in reverse order", *errors, statistics.geometric_mean(errors))


def show_feedback() -> None:
    def cell(rates: list[float]) -> str:
        return "{:.2f} / {:.2f} / {:.1f}".format(*rates)

    row("Ham called spam / ham not called ham / spam called ham, %", *BEST_PEER, "mean")
    for feedback in FEEDBACK:
        rates = [error_rates(replayed(name, feedback)) for name in BEST_PEER]
        row(feedback, *map(cell, rates), cell(mean_error_rates(feedback)))
    rates = [error_rates(list(replay(load(name), Settings(), "spam-only", warm_up=0))) for name in BEST_PEER]
    row(
        "spam-only, from an empty model",
        *map(cell, rates),
        cell([*map(statistics.mean, zip(*rates, strict=True))]),
    )


def show_mark_once() -> None:
    row("Variants that follow / other mail that changes as a near-copy / otherwise, %", *BEST_PEER)
    for title, trained, spam in (
        ("Spam, on an empty model", False, True),
        ("Spam, on a model that was sure of ham", True, True),
        ("Not spam, on a model that was sure of spam", True, False),
    ):
        row(
            title,
            *(
                "{:.1f} / {:.2f} / {:.2f}".format(*mark_once(name, trained=trained, spam=spam))
                for name in BEST_PEER
            ),
        )


def show_users() -> None:
    row("(1-ROCA)%, one shared model", users_ranking_error(personal=False))
    row("(1-ROCA)%, personal learning", users_ranking_error(personal=True))
    row("False positives before and after the vandal, %; restored by forgetting", *poisoning())


if __name__ == "__main__":
    tables = {
        "ranking": show_ranking,
        "feedback": show_feedback,
        "mark-once": show_mark_once,
        "users": show_users,
    }
    for table in sys.argv[1:] or tables:
        tables[table]()
        print()
