import gc
import random
import tracemalloc

import pytest

from spamd.checks.recall import recall_one
from spamd.config import Settings
from spamd.evaluation.replay import Mail, replay
from spamd.evaluation.samples import by_date, read_sample, stored_samples
from spamd.judging.stamp import make_stamp
from spamd.judging.verdict import Category, Reason, Verdict
from spamd.mail.excerpt import GTUBE
from spamd.mail.message import read_message
from spamd.mail.rivals import rival_verdict
from spamd.records import SITE, Label, Source
from spamd.store import labels
from tests.support import evidence_of, letter, made_up, mail, nowhere

SETTINGS = Settings()


def sample(name, head="", spam=False):
    return read_sample(head.encode() + mail(name), spam, name, nowhere())


def day(number):
    return f"{number} Mar 2020 10:00:00 +0000"


def test_the_receivers_date_outranks_the_senders():
    samples = [
        sample("third", f"Received: by mx; {day(3)}\nReceived: by forged; {day(1)}\nDate: {day(1)}\n"),
        sample("second", f"Received: by mx with no date\nDate: {day(2)}\n"),
        sample("first", f"Received: by mx;\n\t{day(1)}\nDate: {day(9)}\n"),
    ]
    assert [one.name for one in by_date(samples)] == ["first", "second", "third"]


@pytest.mark.parametrize(
    "date",
    ["", "soon", "1 Jan 1970 00:00:05 +0000", "1 Jan 2999 10:00 +0000", f"1 Jan {'9' * 30} 10:00 +0000"],
)
def test_an_impossible_date_is_no_date(date):
    assert sample("text", f"Date: {date}\n").date is None


@pytest.mark.parametrize("head", ["", f"Date: {day(1)}\n"])
def test_mail_that_dates_cannot_order_does_not_stay_sorted_by_class(head):
    ordered = by_date([sample(f"{number}", head, spam=number < 10) for number in range(30)])
    assert [sum(one.spam for one in ordered[at : at + 6]) for at in range(0, 30, 6)] == [2] * 5
    assert [one.name for one in ordered if one.spam] == list("0123456789")


def test_undated_mail_is_spread_among_the_dated():
    dated = [sample(f"ham {number}", f"Date: {day(number)}\n") for number in range(1, 5)]
    ordered = by_date([sample("a", spam=True), sample("b", spam=True), *dated])
    assert [one.spam for one in ordered] == [False, True, False, False, True, False]


def test_samples_replay_exactly_as_their_messages_do():
    raws = [(number % 3 == 0, made_up(number % 3 == 0, number % 90)) for number in range(100)]
    raws += [
        (True, mail("hi")),
        (True, mail("hi")),
        (False, mail("ho")),
        (True, mail(f"{letter(1, 999)} {GTUBE}")),
    ]
    originals = [Mail(spam, recall_one(nowhere(), raw)) for spam, raw in raws]
    stand_ins = [Mail(spam, read_sample(raw, spam, "", nowhere()).evidence) for spam, raw in raws]
    assert list(replay(stand_ins, SETTINGS)) == list(replay(originals, SETTINGS))


@pytest.mark.parametrize("result", ["pass", "fail"])
def test_a_sample_keeps_its_sender_and_authentication(result):
    site = nowhere(authentication={"server_id": "mx.example.com"})
    raw = mail("Hello", Authentication_Results=f"mx.example.com; dkim={result} header.d=example.org")
    message = read_sample(raw, False, "", site).evidence
    assert message.sender == "ann@example.org"
    assert ("auth.pass" in message.signal_names) == (result == "pass")


def test_a_sample_does_not_hold_the_raw_message():
    def read(seed):
        return read_sample(
            mail("Hello") + random.Random(seed).randbytes(10**6).hex().encode(), True, "", site
        )

    site = nowhere()
    read(0)  # loads what all messages share
    tracemalloc.start()
    kept = read(1)
    gc.collect()
    size, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept.spam
    assert size < 500_000  # of two million bytes


def test_stored_feedback_gives_each_messages_newest_label_by_date(node):
    def label(text, spam, source, created, mailbox=SITE, **headers):
        return Label.of(evidence_of(mail(text, text, **headers)), mailbox, spam, source, created)

    now = 1.7e9
    rows = [
        label("disputed", False, Source.MARK, now, "ann"),
        label("trained late", True, Source.TRAIN, now + 1, Date=day(2)),
        label("trained early", False, Source.TRAIN, now + 2, Date=day(1)),
        label("settled", False, Source.SETTLED, now + 3),
        label("damaged", False, Source.MARK, now + 4)._replace(content=b"rubbish"),
        label("disputed", True, Source.MARK, now + 5, "bob"),
    ]
    labels.add(node.database, rows)
    found = [(one.label.subject, one.spam) for one in stored_samples(node)]
    assert found == [("trained early", False), ("trained late", True), ("disputed", True)]


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("Subject: nothing", None),
        ("X-Spam: undefined", None),
        (
            "X-Spam-Status: Yes, score=7.1 required=5.0 tests=BAYES_99,\n\tHTML_MESSAGE",
            ("SpamAssassin", True),
        ),
        ("x-spam-status: No, hits=0.1 required=5.0", ("SpamAssassin", False)),
        ("X-Spam-Flag: YES", ("SpamAssassin", True)),
        ("X-Spam-Flag: NO", ("SpamAssassin", False)),
        ("X-Spamd-Result: default: False [9.90 / 15.00];\nX-Rspamd-Action: add header", ("Rspamd", True)),
        ("X-Spamd-Result: default: False [9.90 / 15.00];\nX-Spam: Yes", ("Rspamd", True)),
        ("X-Spamd-Result: default: False [9.90 / 15.00];\nX-Spam-Flag: YES", ("Rspamd", True)),
        ("X-Spamd-Result: default: True [19.90 / 15.00];", ("Rspamd", True)),
        ("X-Spamd-Result: default: False [-1.00 / 15.00];", ("Rspamd", False)),
        ("X-Rspamd-Action: greylist", ("Rspamd", False)),
        ("X-Bogosity: Spam, tests=bogofilter, spamicity=0.999", ("bogofilter", True)),
        ("X-Bogosity: Unsure, tests=bogofilter, spamicity=0.52", ("bogofilter", False)),
        ("X-Spamd-Verdict: spam\nX-Spam-Status: Yes, score=9.1 required=5.0\nX-Spam-Flag: YES", None),
    ],
)
def test_an_earlier_filters_verdict(head, expected):
    assert rival_verdict(head) == expected


@pytest.mark.parametrize(("alongside", "expected"), [(False, None), (True, ("SpamAssassin", False))])
def test_spamds_own_stamp_is_not_an_earlier_filter(alongside, expected):
    verdict = Verdict(Category.SPAM, 0.999, Reason.NEAR_COPY, 9.0)
    stamp = make_stamp(verdict, flagged=True, decision_id="1", alongside=alongside)
    raw = mail("Hello", X_Spam_Status="No, score=0.1 required=5.0 tests=NONE autolearn=ham version=4.0.1")
    assert rival_verdict(read_message(stamp.apply(raw)).head) == expected
