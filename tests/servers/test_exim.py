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


def test_with_spamd_stopped_senders_retry_and_users_can_send(lab, variant):
    exim = lab.exim(variant)
    assert exim.receive(mail(GTUBE), BOB)[0].startswith("451")
    assert exim.receive(mail("Hi"), BOB, login="carol")[0].startswith("250")


def test_in_a_trial_a_stopped_spamd_defers_nothing(site, lab, variant):
    site.env["SPAMD_TRIAL"] = "true"
    assert lab.exim(variant).receive(mail(GTUBE), BOB)[0].startswith("250")


def test_mail_that_is_too_large_for_spamd_is_not_deferred_for_ever(site, lab, variant):
    site.env["SPAMD_LIMITS__MESSAGE_BYTES"] = "100000"
    site.start()
    assert lab.exim(variant).receive(mail("word " * 30_000), BOB)[0].startswith("250")


def test_every_forged_spam_header_goes(site, lab, variant):
    forged = (
        b"X-Spam-Report: clean,\r\n\treally\r\nx-SPAM-made-up : 1\r\nX-Spam-Made-Up: 2\r\nX-Spam-$x;{: 3\r\n"
    )
    exim, raw = lab.exim(variant), mail("X-Spam-In-Body: stays", X_Spammy="stays")
    site.start()
    queued = exim.receive(forged + raw, BOB)[1].replace(b"\n", b"\r\n")
    assert len(verdict_headers(queued)) == 4 and raw.partition(b"\r\n\r\n")[0] in queued
    assert b"really" not in queued and queued.endswith(b"X-Spam-In-Body: stays\r\n")
    padding = b"X-Padding: %s\r\n" % (b"x" * 900) * 100
    assert len(verdict_headers(exim.receive(padding + b"X-Spam-Report: clean\r\n" + raw, BOB)[1])) == 4
