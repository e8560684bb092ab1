"""Experiments on what reports do to other mail and to other users, for the tests and for bench/."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from spamd import DAY
from spamd.config import Settings
from spamd.evaluation import WARM_UP
from spamd.evaluation.replay import Mail, Scratch, scratch_site
from spamd.evidence import Evidence
from spamd.mail.domains import party
from spamd.records import SITE, Label, Source
from tests.evaluation.experiments import is_ham, load
from tests.judging.notices import BANNER, FOOTER
from tests.support import evidence_of

WRAPPINGS = {"plain": "{}", "banner": f"{BANNER}\n\n{{}}", "footer": f"{{}}\n\n{FOOTER}"}


@contextmanager
def trained(mail: Sequence[Mail]) -> Iterator[Scratch]:
    with scratch_site(Settings()) as scratch:
        scratch.learn([Label.of(one.evidence, SITE, one.spam, Source.TRAIN, 0) for one in mail])
        yield scratch


def flagged(scratch: Scratch, messages: Sequence[Evidence], mailbox: str) -> float:
    return 100 * sum(not is_ham(scratch, message, mailbox) for message in messages) / len(messages)


def of_class(mail: Iterable[Mail], spam: bool) -> list[Evidence]:
    return [one.evidence for one in mail if one.spam == spam]


def wrapped(wrapping: str, subject: str, text: str) -> Evidence:
    return evidence_of(f"Subject: {subject}\n\n{WRAPPINGS[wrapping].format(text)}\n".encode())


def with_wrapping(wrapping: str) -> tuple[float, float]:
    """A gateway wraps all of `enron1`, and a user reports one short note each way.

    Returns the percentage of that user's later ham that is flagged, and of their spam that is missed.
    """
    excerpts = ((one.spam, one.evidence.excerpt) for one in load("enron1"))
    mail = [Mail(spam, wrapped(wrapping, one.subject, one.whole_text())) for spam, one in excerpts]
    with trained(mail[:3000]) as scratch:
        scratch.report(wrapped(wrapping, "Quick task", "Are you at your desk?"), True, "bob")
        scratch.report(wrapped(wrapping, "Lunch", "See you at noon today."), False, "bob")
        ham, spam = (of_class(mail[3000:], kind) for kind in (False, True))
        return flagged(scratch, ham, "bob"), 100 - flagged(scratch, spam, "bob")


def bulk_senders(name: str) -> list[list[Evidence]]:
    """The ham of each organisation with three mailings or more. Posts to discussion lists are none."""
    senders = defaultdict(list)
    for message in of_class(load(name), False):
        headers = message.excerpt.headers
        is_bulk = (
            headers.keys() & {"list-unsubscribe", "precedence"}
            or "unsubscribe" in message.excerpt.whole_text().lower()
        )
        if name == "subscribed" or (is_bulk and not headers.keys() & {"list-id", "in-reply-to"}):
            senders[party(message.sender)].append(message)
    return [messages for messages in senders.values() if len(messages) >= 3]


def two_reports(name: str) -> tuple[int, float, float]:
    """A user of its own reports each sender's first two messages, at a site trained on `spamassassin`.

    Returns the senders, and the percentage of the rest that is stopped for that user and for anybody else.
    """
    senders = bulk_senders(name)
    theirs = {message.identity for messages in senders for message in messages}
    with trained(
        [one for one in load("spamassassin")[:3000] if one.evidence.identity not in theirs]
    ) as scratch:
        rest = [(f"user{at}", message) for at, messages in enumerate(senders) for message in messages[2:]]
        were_ham = [message for _, message in rest if is_ham(scratch, message, "other")]
        for at, messages in enumerate(senders):
            for message in messages[:2]:
                scratch.report(message, True, f"user{at}")
        stopped = sum(not is_ham(scratch, message, user) for user, message in rest)
        harmed = sum(not is_ham(scratch, message, "other") for message in were_ham)
    return len(senders), 100 * stopped / len(rest), 100 * harmed / len(rest)


def after_a_flood(name: str, mailbox: str, source: Source) -> float:
    """The percentage of later ham that is flagged, after the warm-up and then 1,000 spam with no ham."""
    mail = load(name)
    with trained(mail[:WARM_UP]) as scratch:
        flood = enumerate(of_class(mail[WARM_UP:], True)[:1000])
        scratch.learn([Label.of(message, mailbox, True, source, at * DAY / 40) for at, message in flood])
        return flagged(scratch, of_class(mail[WARM_UP:], False), mailbox)


def two_vandals(source: Source) -> tuple[float, float]:
    """Two mailboxes junk the same 40 ham a day, for 20 days. The others' ham flagged, before and after."""
    mail = load("enron1")
    ham = of_class(mail[2000:], False)
    with trained(mail[:2000]) as scratch:
        before = flagged(scratch, ham[800:], "other")
        for at, message in enumerate(ham[:800]):
            scratch.learn([Label.of(message, user, True, source, at // 40 * DAY) for user in ("ann", "bob")])
        return before, flagged(scratch, ham[800:], "other")
