import email
import email.policy
import json
import re
import subprocess
import sys
import time
from functools import partial

import pytest

from spamd import SpamdError
from spamd.admin.links import digest_link
from spamd.quarantine import digest
from spamd.store import held
from tests.servers.mail_servers import GTUBE
from tests.support import mail
from tests.web.rows import BOB, EVE, MARKUP, hold, hostile

DAY = 86400
SETTINGS = {
    "digest__sender": "Filter <filter@example.com>",
    "users__default_domain": "example.com",
    "users__mailboxes": "bob eve",
}


@pytest.fixture
def web(make_web):
    return make_web(**SETTINGS)


def send(node, later=0):
    """The digests, by recipient."""
    sent = {}

    def deliver(envelope, raw):
        sent[envelope.recipients[0].address] = email.message_from_bytes(raw, policy=email.policy.default)

    digest.send_due(node, deliver, partial(digest_link, node), time.time() + later)
    return sent


def text(message, kind="plain"):
    return message.get_body((kind,)).get_content()


def test_a_digest_lists_the_likeliest_ham_first_and_links_to_its_own_mailbox(web):
    for subject, mailbox, probability in (("Pills", BOB, 0.98), ("Invoice", BOB, 0.91), ("Eves", EVE, 0.95)):
        hold(web.node, mail("Hello", subject), mailbox, probability)
    body = text(send(web.node)[BOB])
    assert re.findall(r"\* (\w+)", body) == ["Invoice", "Pills"]
    page = web.stranger().get(re.search(r"http\S+", body)[0]).text
    assert "Invoice" in page
    assert "Eves" not in page


def test_a_mailbox_gets_one_digest_a_period_on_any_number_of_nodes(either_database, web, make_node):
    other = make_node()
    hold(web.node, mail("Hello", "First"), BOB)
    assert list(send(web.node)) == [BOB]
    hold(web.node, mail("Hello", "Second"), BOB)
    assert send(other) == send(web.node, DAY - 60) == {}
    assert re.findall(r"\* (\w+)", text(send(other, DAY + 60)[BOB])) == ["Second"]
    assert send(web.node, 3 * DAY) == {}


def test_a_clock_that_was_once_wrong_does_not_stop_digests(web):
    for later in (365 * DAY, 0):
        hold(web.node, mail("Hello"), BOB)
        assert list(send(web.node, later)) == [BOB]


def test_digests_go_to_peoples_mailboxes_only(web):
    for mailbox in ("bob@elsewhere.example", "team@example.com", "", BOB):
        hold(web.node, mail("Hello"), mailbox)
    assert list(send(web.node)) == [BOB]


def test_an_owner_is_told_whose_mail_it_is_and_sees_only_that(make_web):
    web = make_web(**SETTINGS, users__owners='{team = "eve"}')
    hold(web.node, mail("Hello", "For all"), "team@example.com")
    [(recipient, message)] = send(web.node).items()
    assert (recipient, message["Subject"]) == (EVE, "1 message to team@example.com held as possible spam")
    hold(web.node, mail("Hello", "Private"), EVE)
    page = web.stranger().get(re.search(r"http\S+", text(message))[0]).text
    assert "For all" in page and "Private" not in page


@pytest.mark.parametrize("kind", ["plain", "html"])
def test_a_digest_names_the_sender_and_shows_no_link_of_theirs(web, kind):
    hold(web.node, mail("Hello", "See https://a.example", "www.b.example <ann@example.org>"), BOB)
    body = text(send(web.node)[BOB], kind)
    assert "https[:]//a.example" in body and '"www[.]b.example"' in body
    assert "ann@example.org" in body and "Not authenticated" in body


def test_a_digest_that_comes_back_passes_but_its_seal_covers_no_other_mail(site, make_node):
    node, sent = make_node(**SETTINGS, actions__spam="hold"), []
    hold(node, mail("Hello", GTUBE), BOB)
    digest.send_due(node, lambda _, raw: sent.append(raw), partial(digest_link, node), time.time())
    site.mark("spam", sent[0], BOB)
    assert b"X-Spam-Flag" not in site.start().send(sent[0], BOB)
    assert site.send(sent[0].splitlines(keepends=True)[0] + mail(GTUBE), BOB) is None


def test_a_failed_digest_is_sent_again_soon(either_database, web):
    def refuse(envelope, raw):
        raise SpamdError("451 not now")

    hold(web.node, mail("Hello"), BOB)
    digest.send_due(web.node, refuse, partial(digest_link, web.node), time.time())
    assert held.untold_backlog(web.node.database)[0] == 1
    assert list(send(web.node, 900)) == [BOB]
    assert held.untold_backlog(web.node.database) == (0, None)


def test_an_odd_address_holds_up_nobodys_digest(make_node):
    names = ("a b", "a,eve", "jörg", '=?x?="(', "a@[", "=?utf-8?q?=0A?=", "a\\", ".", "zed")
    addresses = [f"{name}@example.com" for name in names]
    node = make_node(**SETTINGS | {"users__mailboxes": json.dumps(addresses)})
    for address in addresses:
        hold(node, mail("Hello"), address)
    assert send(node).keys() >= {
        '"a b"@example.com',
        '"a,eve"@example.com',
        "jörg@example.com",
        "zed@example.com",
    }


def test_a_site_without_pages_still_tells_of_held_mail(make_node):
    node = make_node(**SETTINGS, web__listen="off")
    hold(node, mail("Hello"), BOB)
    assert "ask your administrator" in text(send(node)[BOB])


def test_a_long_digest_is_cut_short(web, monkeypatch):
    monkeypatch.setattr(digest, "MAX_LISTED", 2)
    for _ in range(5):
        hold(web.node, mail("Hello"), BOB)
    message = send(web.node)[BOB]
    assert message["Subject"] == "5 messages held as possible spam"
    assert "And 3 more." in text(message)


def test_markup_stays_text_in_a_digest(web):
    hold(web.node, hostile(), BOB)
    message = send(web.node)[BOB]
    assert MARKUP in text(message)
    assert "&lt;img" in text(message, "html")
    assert "<img" not in text(message, "html")


def test_the_learner_can_send_digests_without_the_web_framework():
    code = "import sys, spamd.quarantine.digest; sys.exit('starlette' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
