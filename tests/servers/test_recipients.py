"""On real mail servers: a verdict for each recipient, and reports by forwarding."""

import re
import smtplib
from pathlib import Path

import pytest

from spamd.checks.route import trace_stored
from spamd.mail.message import read_message
from tests.mail.forwards import attached, wrapper
from tests.servers.mail_servers import BOB, CAROL, ONE_DOMAIN, verdict_headers
from tests.support import free_port, letter, mail, near_copy, nowhere, wait_until

pytestmark = pytest.mark.servers
before_the_queue = pytest.mark.parametrize("mode", ["milter", "proxy"])

SPAM, HAM = "spam@lab.test", "not-spam@lab.test"
NEXT = mail(near_copy(letter(1)), to="friends:;")


@before_the_queue
def test_each_recipient_gets_their_own_verdict_once(site, lab, mode):
    postfix, dovecot = lab.postfix(mode), lab.dovecot()
    site.mark("spam", mail(letter(1)), BOB)
    site.start()
    postfix.send(NEXT, "Bob+x@lab.test", CAROL)
    postfix.drain()
    assert (dovecot.counts(BOB), dovecot.counts(CAROL)) == ((0, 1), (1, 0))
    [bobs], [carols] = dovecot.messages(BOB, "Junk"), dovecot.messages(CAROL)
    assert bobs.endswith(NEXT) and carols.endswith(NEXT)
    origins = [trace_stored(read_message(raw), nowhere().settings) for raw in (bobs, carols)]
    assert [(origin.client, origin.helo) for origin in origins] == [("192.0.2.7", "client.test")] * 2
    assert b"carol" not in bobs and b"bob" not in carols.lower() and b"near-copy" not in carols
    assert (len(verdict_headers(bobs)), len(verdict_headers(carols))) == (4, 3)


@before_the_queue
def test_an_alias_keeps_its_members_when_one_of_them_is_addressed_too(site, lab, mode):
    postfix, dovecot = lab.postfix(mode), lab.dovecot()
    site.mark("spam", mail(letter(1)), BOB)
    site.start()
    postfix.send(NEXT, BOB, "team@lab.test")
    postfix.drain()
    assert (dovecot.counts(BOB), dovecot.counts(CAROL)) == ((1, 1), (1, 0))


def test_fetched_mail_from_the_sendmail_command_is_divided_and_never_held(site, lab):
    site.env |= {"SPAMD_USERS__DEFAULT_DOMAIN": "lab.test", "SPAMD_ACTIONS__SPAM": "hold"}
    postfix, dovecot = lab.postfix("milter"), lab.dovecot()
    site.mark("spam", mail(letter(1)), BOB)
    site.start()
    postfix.sendmail(NEXT, BOB, CAROL, sender="ann@example.org")
    wait_until(lambda: dovecot.messages(CAROL))
    postfix.drain()
    assert (dovecot.counts(BOB), dovecot.counts(CAROL)) == ((0, 1), (1, 0))


@pytest.mark.parametrize(("relay", "counts"), [("down", (1, 0)), ("filtered too", (0, 1))])
def test_the_milter_delivers_once_whatever_the_relay(site, lab, relay, counts):
    postfix, dovecot = lab.postfix("milter"), lab.dovecot()
    site.env["SPAMD_RELAY"] = f"smtp://127.0.0.1:{free_port() if relay == 'down' else postfix.port}"
    site.mark("spam", mail(letter(1)), BOB)
    site.start()
    postfix.send(NEXT, BOB, CAROL)
    postfix.drain()
    assert (dovecot.counts(BOB), dovecot.counts(CAROL)) == (counts, (1, 0))
    site.stop()
    assert site.log.count(f"to='{BOB}'") == 1


@pytest.fixture
def report_addresses(site):
    """As in docs/postfix.md, with Carol as the postmaster."""
    site.env |= {"SPAMD_REPORTS__SPAM_ADDRESS": SPAM, "SPAMD_REPORTS__HAM_ADDRESS": HAM}
    return ONE_DOMAIN.replace("inline:{ ", f"inline:{{ {SPAM}={CAROL}, {HAM}={CAROL}, ")


@pytest.mark.parametrize("mode", ["milter", "proxy", "content-filter", "lmtp"])
def test_a_forwarded_report_decides_where_the_next_near_copy_lands(site, lab, report_addresses, mode):
    postfix, dovecot = lab.postfix(mode, report_addresses), lab.dovecot()
    site.start()

    def counts_after(raw, *recipients, login=""):
        postfix.send(raw, *recipients, login=login)
        postfix.drain()
        return dovecot.counts(BOB), dovecot.counts(CAROL)

    counts_after(mail(letter(1)), BOB)
    report = wrapper(attached(dovecot.messages(BOB)[0]), sender=BOB)
    assert counts_after(report, SPAM) == ((1, 0), (1, 0)), "a stranger's is ordinary mail"
    assert counts_after(NEXT, BOB) == ((2, 0), (1, 0))
    with pytest.raises(smtplib.SMTPDataError, match=r"550.*Forward as Attachment"):
        postfix.send(mail(letter(1)), SPAM, login=BOB)
    assert counts_after(report, SPAM, login=BOB) == ((2, 0), (1, 0))
    assert counts_after(NEXT, BOB) == ((2, 1), (1, 0))
    assert counts_after(report, HAM, CAROL, login=BOB) == ((2, 1), (2, 0))
    assert counts_after(NEXT, BOB) == ((3, 1), (2, 0))


def test_exim_takes_reports_with_the_rules_of_its_page(site, lab, report_addresses):
    page = (Path(__file__).parents[2] / "docs/exim.md").read_text().partition("## Reports by forwarding")[2]
    macro, acl, router = re.findall(r"(?s)```\n(.*?)```", page.replace("example.org", "lab.test"))[:3]
    exim, report = lab.exim("rspamd"), wrapper(attached(mail(letter(1))), sender=BOB)
    conf = exim.folder / "exim.conf"
    rules = conf.read_text().replace("acl_check_data:\n", f"acl_check_data:\n{acl}")
    others = "others:\n  driver = redirect\n  allow_defer\n  data = :defer: kept\n"
    conf.write_text(f"{macro}{rules}begin routers\n{router}{others}")

    def routed(*recipients, login=""):
        """Those who are not dropped."""
        queue_id = exim.receive(report, *recipients, login=login)[0].partition("id=")[2]
        exim._run("-M", queue_id)
        return re.findall(rf"{queue_id} == (\S+) R=others", (exim.folder / "spool/mainlog").read_text())

    assert exim.receive(report, SPAM, login=BOB)[0].startswith("451")
    site.start()
    assert routed(SPAM) == [SPAM]
    assert site.check(NEXT, BOB)["verdict"] == "ham"
    assert re.match("550.*was learned or sent|550 .*sent", exim.receive(wrapper(), SPAM, login=BOB)[0])
    assert routed(CAROL, SPAM.upper(), login=BOB) == [CAROL]
    assert site.check(NEXT, BOB)["verdict"] == "spam"
