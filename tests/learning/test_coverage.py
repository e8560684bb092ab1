"""The warning that the ham is unlike the mail that arrives."""

import json
import time
from email.utils import formatdate

import pytest

from spamd.config import Settings
from spamd.evaluation.replay import scratch_site
from spamd.evidence import AUTHENTICATED, Evidence, Signal
from spamd.learning.bulk import interleave
from spamd.learning.coverage import YEAR, gaps
from spamd.mail.excerpt import Excerpt
from spamd.records import SITE, Decision, Label, Source, Unreported
from spamd.store import decisions, unreported
from tests.evaluation.experiments import load
from tests.support import letter

RECEIPT = "Your receipt"


def some(count, years_old=0, subject="Hello", markup=""):
    date = {"date": formatdate(time.time() - years_old * YEAR)}
    return [Evidence(excerpt=Excerpt(subject, letter(seed, 9), date, markup=markup)) for seed in range(count)]


def usual(years_old=0):
    return some(40, years_old) + some(20, years_old, markup="p b") + some(5, years_old, RECEIPT)


def warning(ham, spam, arrived=(), verdict="ham", signals=()):
    """What arrived is sampled as unreported mail if it passed."""
    with scratch_site(Settings()) as scratch:
        mail = interleave([[(False, one) for one in ham], [(True, one) for one in spam]])
        named = [(is_spam, one._replace(identity=str(at))) for at, (is_spam, one) in enumerate(mail)]
        scratch.learn([Label.of(one, SITE, is_spam, Source.TRAIN, 0) for is_spam, one in named])
        for at, one in enumerate(arrived):
            arrival = json.dumps(one._replace(signals=[*map(Signal, signals)]).arrival())
            row = Decision("", 0, "bob", "", one.subject, "", "", verdict, 0, "", "", f"new{at}", arrival)
            decisions.add(scratch.site.database, [row])
            if verdict == "ham":
                unreported.add(
                    scratch.site.database, [Unreported("bob", f"new{at}", 0, 0, one.vector().pack())]
                )
        return "".join(gaps(scratch.site))


def test_a_present_mailbox_draws_no_warning_even_beside_its_archive():
    assert warning(usual(), some(20)) == warning(usual() + usual(15) * 5, some(20)) == ""


def test_a_model_that_is_not_ready_draws_none():
    assert warning(some(20, 20), some(20)) == ""


def test_old_ham_and_ham_that_is_older_than_the_spam():
    assert "or before" in warning(usual(5), some(20, 5))
    assert "and the spam from about" in warning(usual(2), some(20))
    assert warning(usual(2), some(20, 2)) == ""


def test_what_most_sites_get_is_expected_until_their_own_mail_is_known():
    said = warning(some(60), some(20))
    assert "0.0% of it is receipts" in said and "0.0% of it is HTML" in said
    assert warning(some(60), some(20), arrived=some(100)) == ""


def test_the_ham_is_compared_with_what_arrives():
    assert "against 50.0% of what" in warning(usual(), some(20), some(50) + some(50, subject=RECEIPT))
    assert "HTML mail, against 100.0%" in warning(usual() + some(100), some(20), some(100, markup="p b"))


def test_junked_arrivals_count_only_if_they_are_authenticated():
    receipts = some(100, subject=RECEIPT)
    assert "of what arrives" in warning(usual(), some(20), receipts, "spam", [AUTHENTICATED])
    assert warning(usual(), some(20), receipts, "spam") == ""


def of(name, spam, most=300):
    mail = [one.evidence for one in load(name) if one.spam == spam]
    return mail[:: len(mail) // most + 1]


@pytest.mark.corpora
@pytest.mark.parametrize(
    ("ham", "spam", "expected"),
    [
        (["spamassassin"], "spamassassin", "from 2002 or before"),
        (["spamassassin", "enron1"], "phishing", "and the spam from about"),
        (["enron1"], "enron1", "of it is HTML"),
        (["erofs"], "erofs", "of it is receipts"),
        (["subscribed"], "phishing", "from 2019 or before"),
        (["erofs", "wanted", "templates", "subscribed"], "phishing", None),
        (["erofs", "wanted", "templates", "spamassassin"], "phishing", None),
    ],
)
def test_on_real_mail(ham, spam, expected):
    said = warning([one for name in ham for one in of(name, False)], of(spam, True, 100))
    assert expected in said if expected else not said
