"""Postfix, the daemon and Dovecot together, in each of the four modes."""

import smtplib
from base64 import b64encode

import dkim
import pytest

from tests.daemon.running import is_known_spam
from tests.servers.mail_servers import BOB, CAROL, GTUBE, program, run, verdict_headers
from tests.support import letter, mail, near_copy, wait_until

pytestmark = pytest.mark.servers
every_mode = pytest.mark.parametrize("mode", ["milter", "proxy", "content-filter", "lmtp"])

AWKWARD = (
    b"From: Ann <ann@example.org>\r\nTo: bob@lab.test\r\nSubject:  spaced\r\n\tand folded \r\n"
    b"Date: Sat, 2 Jan 2027 08:00:00 +0000\r\nMessage-ID: <1@example.org>\r\nMIME-Version: 1.0\r\n"
    b"Content-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: 8bit\r\n\r\n"
    b".\r\n..two dots\r\ngr\xc3\xbc\xc3\x9fe \r\n"
    + b"long " * 1000
    + b"\r\n"
    + b"large enough to wait on disk\r\n" * 9000
)


@pytest.fixture(scope="module")
def key():
    """A private key, and the DNS record for it."""
    private = run(program("openssl"), "genrsa", "-traditional", "2048")
    public = run(program("openssl"), "rsa", "-pubout", "-outform", "DER", input=private)
    return private, b"v=DKIM1; p=" + b64encode(public)


@every_mode
def test_signed_mail_still_verifies_and_forged_verdicts_are_gone(site, lab, key, mode):
    postfix, dovecot = lab.postfix(mode), lab.dovecot()
    site.start()
    signed = dkim.sign(AWKWARD, b"s", b"example.org", key[0], canonicalize=(b"simple", b"simple")) + AWKWARD
    postfix.send(b"X-Spam-Flag: NO\r\nx-spam-flag : YES\r\nX-Spamd-Verdict: forged\r\n" + signed, BOB)
    postfix.drain()
    [stored] = dovecot.messages(BOB)
    assert stored.endswith(signed)
    assert dkim.verify(stored, dnsfunc=lambda name, timeout: key[1])
    level, status, verdict = verdict_headers(stored)
    assert level.startswith("x-spam-level:") and status.startswith("x-spam-status: no,")
    assert verdict.startswith("x-spamd-verdict: ham;")


@every_mode
def test_with_spamd_stopped_no_mail_is_lost_or_bounced(site, lab, mode):
    postfix, dovecot = lab.postfix(mode), lab.dovecot()
    if mode in ("milter", "proxy"):
        with pytest.raises(smtplib.SMTPException, match="451"):
            postfix.send(mail("Lunch?"), BOB)
        postfix.send(mail("Users can still send"), CAROL, login=BOB)
        site.start()
    postfix.send(mail("Lunch?"), BOB)
    if mode in ("content-filter", "lmtp"):
        wait_until(lambda: b'"deferred"' in b"".join(postfix.queued()))
        site.start()
    postfix.drain()
    [stored] = dovecot.messages(BOB)
    assert verdict_headers(stored)


@every_mode
def test_the_junk_folder_decides_where_the_next_near_copy_lands(site, lab, mode):
    postfix, dovecot = lab.postfix(mode), lab.dovecot()
    site.start()

    def counts_after(text):
        postfix.send(mail(text), "Bob+news@lab.test")
        postfix.drain()
        return dovecot.counts(BOB)

    assert counts_after(letter(1)) == (1, 0)
    dovecot.move_newest(BOB, "INBOX", "Junk")
    wait_until(lambda: is_known_spam(site, mail(near_copy(letter(1), 1)), BOB))
    assert counts_after(near_copy(letter(1), 1)) == (0, 2)
    dovecot.move_newest(BOB, "Junk", "INBOX")
    wait_until(lambda: not is_known_spam(site, mail(near_copy(letter(1), 1)), BOB))
    assert counts_after(near_copy(letter(1), 1)) == (2, 1)


@pytest.mark.parametrize("mode", ["lmtp", "content-filter"])
def test_each_member_of_an_alias_gets_their_own_verdict(site, lab, mode):
    postfix, dovecot = lab.postfix(mode), lab.dovecot()
    site.env["SPAMD_ACTIONS__SPAM"] = "reject"  # which must not happen after the queue
    site.mark("spam", mail(letter(2)), BOB)
    site.mark("ham", mail(letter(2)), CAROL)
    site.start()
    postfix.send(mail(near_copy(letter(2))), "team@lab.test")
    postfix.drain()
    assert (dovecot.counts(BOB), dovecot.counts(CAROL)) == ((0, 1), (1, 0))


@every_mode
def test_held_mail_skips_one_recipient_and_is_released_as_it_came(site, lab, mode):
    postfix, dovecot = lab.postfix(mode), lab.dovecot()
    site.env["SPAMD_ACTIONS__SPAM"] = "hold"
    site.mark("spam", mail(letter(3)), BOB)
    site.start()
    raw = mail(near_copy(letter(3)))
    postfix.send(raw, "Bob+x@lab.test", CAROL)
    postfix.drain()
    assert (dovecot.counts(BOB), dovecot.counts(CAROL)) == ((0, 0), (1, 0))
    [held] = site.held()
    site.run("quarantine", "release", held["id"])
    postfix.drain()
    [released] = dovecot.messages(BOB)
    assert released.endswith(raw), "no Message-Id or Date was added"
    assert (site.held(), dovecot.counts(BOB), dovecot.counts(CAROL)) == ([], (1, 0), (1, 0))


@pytest.mark.parametrize("mode", ["milter", "proxy"])
def test_before_the_queue_spam_can_be_refused_and_the_session_goes_on(site, lab, mode):
    postfix, dovecot = lab.postfix(mode), lab.dovecot()
    site.env["SPAMD_ACTIONS__SPAM"] = "reject"
    site.start()
    with postfix.session() as client:
        with pytest.raises(smtplib.SMTPDataError, match=r"550.*refused as spam"):
            client.sendmail("", BOB, mail(GTUBE))
        client.mail("ann@example.org"), client.rcpt(CAROL), client.rset()
        assert list(client.sendmail("", [BOB, "nobody@lab.test"], mail("Lunch?"))) == ["nobody@lab.test"]
    postfix.drain()
    assert (dovecot.counts(BOB), dovecot.counts(CAROL)) == ((1, 0), (0, 0))


def test_the_milter_leaves_a_users_own_mail_alone(site, lab):
    postfix, dovecot = lab.postfix("milter"), lab.dovecot()
    site.start()
    postfix.send(mail(GTUBE), BOB, login="carol")
    postfix.drain()
    assert [verdict_headers(stored) for stored in dovecot.messages(BOB)] == [[]]
