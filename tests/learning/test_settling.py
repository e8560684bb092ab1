import pytest

from spamd import DAY
from spamd.config import Settings
from spamd.evaluation.replay import scratch_site
from spamd.learning import settling
from spamd.records import Selection
from spamd.store import labels, unreported
from tests.support import evidence_of, letter, made_up, mail


@pytest.fixture
def scratch():
    with scratch_site(Settings()) as site:
        site.report(evidence_of(made_up(True, 0)), True, "bob")
        yield site


def settled_after(site, days):
    site.now += days * DAY
    site.settle()
    return labels.newest(site.site.database, Selection(source="settled"), 1000)


def test_unreported_ham_settles_after_some_days_and_keeps_no_text(scratch):
    scratch.judge(evidence_of(mail(letter(1), subject="Private")), "bob")
    assert settled_after(scratch, 2) == []
    (label,) = settled_after(scratch, 2)
    assert (label.mailbox, label.spam, label.subject) == ("bob", False, "")
    assert "ann" not in label.sender
    assert scratch.site.model.classifier.totals.ham == 0.25


def test_mail_to_a_user_who_never_reports_does_not_settle(scratch):
    scratch.judge(evidence_of(mail(letter(1))), "carol")
    assert settled_after(scratch, 4) == []


def test_the_filter_never_learns_spam_from_its_own_verdicts(scratch):
    assert scratch.judge(evidence_of(made_up(True, 0)), "bob").category == "spam"
    assert settled_after(scratch, 4) == []
    assert scratch.site.model.classifier.totals.spam == 1


@pytest.mark.parametrize("days_later", [1, 4])
def test_anyones_report_cancels_it_before_or_after(scratch, days_later):
    message = evidence_of(mail(letter(1)))
    scratch.judge(message, "bob")
    settled_after(scratch, days_later)
    scratch.report(message, True, "carol")
    assert settled_after(scratch, 4) == []


def test_one_sender_cannot_fill_the_model(scratch):
    for seed in range(50):
        scratch.now += 600
        scratch.judge(evidence_of(mail(letter(seed))), "bob")
    assert len(settled_after(scratch, 4)) == settling.PER_SENDER_AND_WEEK


def test_settled_labels_are_bounded(scratch):
    for seed in range(10):
        scratch.judge(evidence_of(mail(letter(seed))), "bob")
    newest = settled_after(scratch, 4)[:4]
    unreported.trim_settled(scratch.site.database, keep=4, slack=2)
    assert settled_after(scratch, 0) == newest
