import pytest

from tests.servers.mail_servers import BOB, CAROL, GTUBE, verdict_headers
from tests.support import letter, mail, near_copy

pytestmark = [pytest.mark.servers, pytest.mark.parametrize("variant", ["rspamd", "spamassassin"])]


def test_each_recipients_reports_decide_the_headers(site, lab, variant):
    site.mark("spam", mail(letter(1)), BOB)
    site.start()
    exim, raw = lab.exim(variant), mail(near_copy(letter(1)), X_Spam_Flag="NO", X_Spamd_Verdict="forged")
    flag, level, status, verdict = verdict_headers(exim.receive(raw, BOB)[1])
    assert (flag, status[:19]) == ("x-spam-flag: yes", "x-spam-status: yes,")
    assert level.startswith("x-spam-level: *****")
    assert verdict.startswith("x-spamd-verdict: spam;") and "reason=near-copy" in verdict
    _, status, verdict = verdict_headers(exim.receive(raw, BOB, CAROL)[1])
    assert status.startswith("x-spam-status: no,") and verdict.startswith("x-spamd-verdict: ham;")
    assert verdict_headers(exim.receive(mail(GTUBE), BOB, login="carol")[1]) == []


def test_only_the_rspamd_variant_rejects(site, lab, variant):
    site.env["SPAMD_ACTIONS__SPAM"] = "reject"
    site.start()
    reply, _ = lab.exim(variant).receive(mail(GTUBE), BOB)
    assert reply.startswith("550" if variant == "rspamd" else "250")


def test_beside_another_filter_its_headers_stay(site, lab, variant):
    site.env["SPAMD_HEADERS__MODE"] = "alongside"
    site.start()
    theirs, ours = verdict_headers(lab.exim(variant).receive(mail("Hi", X_Spam_Status="theirs"), BOB)[1])
    assert (theirs, ours[:21]) == ("x-spam-status: theirs", "x-spamd-verdict: ham;")


def test_with_spamd_stopped_mail_is_accepted_unfiltered(lab, variant):
    reply, queued = lab.exim(variant).receive(mail(GTUBE, X_Spam_Flag="NO"), BOB)
    assert reply.startswith("250")
    assert verdict_headers(queued) == []
