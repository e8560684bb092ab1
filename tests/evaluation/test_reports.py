"""Holds spamd to what docs/measurements.md says of reports, on the public corpora."""

import pytest

from spamd.checks.recall import recall_one
from spamd.config import Settings
from spamd.evaluation.replay import Mail, replay
from spamd.judging.verdict import Reason
from spamd.learning.bulk import interleave
from spamd.records import SITE, Source
from tests.evaluation import reports
from tests.evaluation.experiments import ENRON, is_ham, load
from tests.judging.notices import FOOTER, SHARED
from tests.support import nowhere

pytestmark = pytest.mark.corpora


def test_a_banner_or_a_footer_on_all_mail_changes_little():
    plain, *others = map(reports.with_wrapping, reports.WRAPPINGS)
    for ham_flagged, spam_missed in others:
        assert ham_flagged - plain[0] <= 0.5 and spam_missed - plain[1] <= 3


def test_a_lists_footer_makes_no_post_a_copy_of_spam():
    def posted(evidence):
        return evidence._replace(
            excerpt=evidence.excerpt._replace(text=f"{evidence.excerpt.text[:600]}\n{FOOTER}", uncut="")
        )

    judged = replay([Mail(one.spam, posted(one.evidence)) for one in load("erofs")], Settings())
    junked = [one for one in judged if not one.spam and one.verdict.match and one.verdict.match.spam]
    assert [one for one in junked if one.verdict.reason is Reason.NEAR_COPY] == []


def test_on_a_trained_site_a_report_spares_the_honest_mail_of_its_template():
    with reports.trained(interleave([load("spamassassin"), load("enron1")])) as scratch:
        for kind, make in SHARED.items():
            spam, next_spam, honest = (recall_one(nowhere(), raw) for raw in make())
            was_ham = is_ham(scratch, honest, kind)
            assert was_ham or kind == "Dutch banner"  # a language that this site has no ham in
            scratch.report(spam, True, kind)
            assert not is_ham(scratch, next_spam, kind), kind
            assert is_ham(scratch, honest, kind) == is_ham(scratch, honest, "other") == was_ham, kind


@pytest.mark.parametrize("name", ["subscribed", "spamassassin"])
def test_two_reports_stop_a_bulk_sender_for_that_user_alone(name):
    senders, for_the_user, for_others = reports.two_reports(name)
    assert senders >= 20 and for_the_user >= 95 and for_others <= 1


@pytest.mark.parametrize("name", ENRON)
@pytest.mark.parametrize(("mailbox", "source"), [(SITE, Source.TRAIN), ("bob", Source.TELL)])
def test_a_flood_of_spam_labels_leaves_later_ham_alone(name, mailbox, source):
    assert reports.after_a_flood(name, mailbox, source) <= 0.5


@pytest.mark.parametrize("source", [Source.TELL, Source.TRAIN])
def test_two_users_cannot_junk_the_others_mail(source):
    before, after = reports.two_vandals(source)
    assert after - before <= 0.3
