import email
import email.policy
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
from tests.support import mail
from tests.web.rows import BOB, EVE, MARKUP, hold, hostile

DAY = 86400
SETTINGS = {"digest__sender": "Filter <filter@example.com>", "users__default_domain": "example.com"}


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


def test_digests_go_to_local_mailboxes_only(web):
    for mailbox in ("bob@elsewhere.example", "", BOB):
        hold(web.node, mail("Hello"), mailbox)
    assert list(send(web.node)) == [BOB]


def test_a_failed_digest_is_sent_again_soon(either_database, web):
    def refuse(envelope, raw):
        raise SpamdError("451 not now")

    hold(web.node, mail("Hello"), BOB)
    digest.send_due(web.node, refuse, partial(digest_link, web.node), time.time())
    assert held.untold_backlog(web.node.database)[0] == 1
    assert list(send(web.node, 900)) == [BOB]
    assert held.untold_backlog(web.node.database) == (0, None)


def test_an_odd_address_holds_up_nobodys_digest(web):
    for local in ("a b", "a,eve", "jörg", '=?x?="(', "a@[", "=?utf-8?q?=0A?=", "a\\", ".", "zed"):
        hold(web.node, mail("Hello"), f"{local}@example.com")
    assert send(web.node).keys() >= {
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
