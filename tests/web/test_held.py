"""Settling held mail, and taking it back."""

import html
import json
import re
import time
from datetime import datetime

import pytest

from spamd import DAY
from spamd.admin import preferences
from spamd.learning.labels import newest, report
from spamd.quarantine import release
from spamd.quarantine.fates import whereabouts
from spamd.records import Selection, Source
from spamd.store import decisions, held
from tests.mail.attachments.files import mail_with
from tests.protocols.next_hop import HANG, NextHop
from tests.store.databases import sql
from tests.support import letter, mail, near_copy
from tests.web.rows import BOB, EVE, decision, hold, reports, undo


@pytest.fixture
def hop():
    with NextHop() as server:
        yield server


def letters(node, number, mailbox=BOB):
    return [hold(node, mail(letter(f"{mailbox} {n}")), mailbox) for n in range(number)]


def said(page):
    return html.unescape(" ".join(re.findall(r'role="(?:status|alert)">([^<]*)', page.text)))


def shown(node):
    return sorted(claim.id for claim in held.listing(node.database))


def fates(node):
    """Of each decision, oldest first."""
    made = [row for _, row in sorted(decisions.get(node.database, None, range(99, 0, -1)))]
    return [where and (where.fate, where.actor, where.held_id) for where in whereabouts(node, made)]


def test_held_mail_comes_likeliest_ham_first_and_in_pages(either_database, web):
    ids = [hold(web.node, mail("Hello", f"No. {n}"), BOB, probability=0.99 - n / 1000) for n in range(55)]
    pages = [re.findall(r"message\?id=(\d+)", web.pages(BOB).get(f"held?page={n}").text) for n in (1, 2, 9)]
    assert pages[0] + pages[1] == [str(each) for each in reversed(ids)]
    assert pages[2] == pages[1]


def test_a_row_gives_the_senders_name_and_address_and_whether_it_was_authenticated(web):
    for authenticated in (True, False):
        hold(web.node, mail("Hi", sender="The Bank <a@bank.example>"), BOB, authenticated=authenticated)
    text = re.sub("<[^>]*>", "", web.pages(BOB).get("held").text)
    assert re.findall("The Bank &lt;a@bank.example&gt; (.+?) ·", text) == [
        "✓ authenticated",
        "not authenticated",
    ]


def test_release_and_spam_work_in_bulk_and_once(either_database, web, site):
    ids, client = letters(web.node, 5), web.pages(BOB)
    assert "Released 2 messages" in said(client.post("release", data={"ids": ids[:2]}))
    assert "nothing was changed" in said(client.post("release", data={"ids": ids[:2]}))
    assert "Moved 2 messages" in said(client.post("spam", data={"ids": ids[1:4]}))
    assert "nothing was changed" in said(client.post("release", data={"ids": [ids[2], 10**30]}))
    assert "Nothing was selected" in said(client.post("spam"))
    assert (len(site.delivered()), shown(web.node)) == (2, ids[4:])
    assert reports(web.node) == [(BOB, False)] * 2 + [(BOB, True)] * 2


def test_a_form_that_is_sent_twice_acts_once_and_says_so_both_times(web, site):
    form = {"ids": letters(web.node, 1), "once": "f00d"}
    assert all("Released 1 message" in said(web.pages(BOB).post("release", data=form)) for _ in "12")
    assert len(site.delivered()) == 1


def test_hidden_mail_is_in_no_count_or_digest_and_is_removed_at_expiry(either_database, web, site):
    (spam, _), client, delivered = letters(web.node, 2), web.pages(BOB), []
    eves = letters(web.node, 1, EVE)
    web.pages().post("spam", data={"ids": [spam, *eves]})
    database = web.node.database
    assert (held.count(database), held.untold_backlog(database)[0], len(held.untold(database, BOB))) == (
        1,
        1,
        1,
    )
    assert held.untold_mailboxes(database, "digest", time.time(), 1) == [BOB]
    assert "Hidden (1)" in client.get("held").text
    assert f"message?id={spam}" in client.get("hidden").text
    assert "Bring back" in client.get(f"message?id={spam}").text

    release.prune(web.node, time.time() + 6.9 * DAY)
    assert held.count(database, hidden=True) == 2
    release.expire(web.node, lambda _, raw: delivered.append(raw), time.time() + 7.1 * DAY)
    release.prune(web.node, time.time() + 7.1 * DAY)
    assert len(delivered) == 1 and letter(f"{BOB} 1", 1).encode() in delivered[0]
    assert sql(site, "SELECT * FROM held_messages") == sql(site, "SELECT * FROM campaign_keys") == []


def test_overdue_mail_can_be_brought_back_for_a_day_after_it_was_hidden(either_database, web, site):
    ids, client = letters(web.node, 2), web.pages(BOB)
    sql(site, "UPDATE held SET created = 0")
    hidden = [client.post("spam", data={"ids": one}) for one in ids]
    until = re.search(r'kept until <time datetime="(.*?)"', client.get("hidden").text)[1]
    assert datetime.fromisoformat(until).timestamp() == pytest.approx(time.time() + DAY, abs=600)
    release.prune(web.node, time.time() + 0.9 * DAY)
    assert said(undo(client, hidden[0])) == "Brought back 1 message."
    release.prune(web.node, time.time() + 1.1 * DAY)
    assert (shown(web.node), held.count(web.node.database, hidden=True)) == (ids[:1], 0)


def test_undo_says_that_mail_has_been_removed_and_takes_back_its_label(web, site):
    ids, client = letters(web.node, 2), web.pages(BOB)
    hidden = client.post("spam", data={"ids": ids})
    sql(site, f"UPDATE held SET created = 0 WHERE id = {ids[0]}")
    release.prune(web.node, time.time() + 2 * DAY)
    assert said(undo(client, hidden)).startswith("Brought back 1 message. 1 message had expired")
    assert (shown(web.node), reports(web.node)) == (ids[1:], [])


def test_hiding_and_bringing_back_can_each_be_undone(either_database, web):
    ids, client = letters(web.node, 2), web.pages(BOB)
    hidden = client.post("spam", data={"ids": ids})
    assert "Nothing was left" in said(undo(web.pages(EVE), hidden))
    back = undo(client, hidden)
    assert (said(back), shown(web.node), reports(web.node)) == ("Brought back 2 messages.", ids, [])
    undo(client, back)
    assert (shown(web.node), reports(web.node)) == ([], [(BOB, True)] * 2)
    assert "Nothing was left" in said(undo(client, hidden)), "a later click stands"
    client.post("restore", data={"ids": ids[0]})
    assert (shown(web.node), reports(web.node)) == (ids[:1], [(BOB, True)])


@pytest.mark.parametrize("action", ["spam", "release"])
@pytest.mark.parametrize("source", [Source.TRAIN, Source.TELL])
@pytest.mark.parametrize("spam", [False, True])
def test_undo_restores_the_label_that_was_there(web, action, source, spam):
    raw, client = mail(letter(1)), web.pages(BOB)
    report(web.node, raw, BOB, spam=spam, source=source)
    [before] = newest(web.node, Selection(), 9)
    done = client.post(action, data={"ids": hold(web.node, raw, BOB)})
    if 'name="undo"' in done.text:
        undo(client, done)
    [after] = newest(web.node, Selection(), 9)
    assert (after.spam, after.source, after.created) == (spam, source, before.created)
    assert (web.api(BOB).post("/api/check", content=raw).json()["verdict"] == "spam") == spam


def test_undoing_a_release_takes_back_only_the_label_and_says_so(web, site):
    done = web.pages(BOB).post("release", data={"ids": letters(web.node, 1)})
    assert "but not the delivery" in said(done)
    assert "stays delivered" in said(undo(web.pages(BOB), done))
    assert (reports(web.node), shown(web.node), len(site.delivered())) == ([], [], 1)
    assert 'name="undo"' not in web.pages(BOB).get(str(done.url)).text


def test_each_recipients_fate_is_kept_as_long_as_decisions(either_database, web, site):
    ids = letters(web.node, 6)
    decisions.add(web.node.database, [decision()])
    web.pages(BOB).post("release", data={"ids": ids[0]})
    web.pages().post("spam", data={"ids": ids[1:3]})
    web.pages(BOB).post("restore", data={"ids": ids[2]})
    site.run("quarantine", "delete", ids[3])
    sql(site, f"UPDATE held SET created = 0 WHERE id = {ids[4]}")
    release.expire(web.node, lambda *_: None, time.time())
    assert fates(web.node) == [
        ("released", "user", None),
        ("spam", "admin", ids[1]),
        ("restored", "user", ids[2]),
        ("deleted", "command", ids[3]),
        ("expired", "expiry", None),
        ("held", None, ids[5]),
        None,
    ]
    assert [label.source for label in newest(web.node, Selection(), 9)] == ["admin", "release"]
    release.prune(web.node, time.time() + 29 * DAY)
    assert fates(web.node)[:2] == [("released", "user", None), ("spam", "admin", None)]
    release.prune(web.node, time.time() + 31 * DAY)
    assert {row[0] for row in sql(site, "SELECT held_id FROM fates")} == {ids[2]}


def test_a_refused_recipient_is_named_teaches_nothing_and_stops_nobody(either_database, make_web, hop):
    web, hop.script = make_web(relay=hop.url), {f"RCPT TO:<{EVE}>": "550 5.1.1 unknown at mx.internal"}
    mailboxes = [BOB, EVE, "carol@example.com"]
    ids = [hold(web.node, mail(near_copy(letter(1), n)), mailboxes[n]) for n in range(3)]
    for first in ("Released 2 messages.", "The mail server"):
        page = web.pages().post("release", data={"ids": ids})
        assert said(page).startswith(first) and "mx.internal" not in page.text
        assert said(page).endswith(f"did not take 1 message for {EVE}, so it stays held.")
    assert [one.recipients[0] for one in hop.received] == [BOB, mailboxes[2]]
    assert (shown(web.node), reports(web.node)) == ([ids[1]], [(BOB, False), (mailboxes[2], False)])
    assert EVE not in web.pages(BOB).get(f"held?{page.url.query.decode()}").text


def test_a_next_hop_that_hangs_is_waited_for_once(make_web, hop):
    web, hop.script = make_web(relay=hop.url, limits__relay_seconds=0.2), {"greeting": HANG}
    page = web.pages(BOB).post("release", data={"ids": letters(web.node, 3)})
    assert said(page) == f"The mail server did not take 3 messages for {BOB}, so they stay held."
    assert (len(hop.connections), reports(web.node)) == (1, [])


def test_mail_that_is_being_delivered_is_neither_hidden_nor_sent_again(web, site):
    ids, client = letters(web.node, 1), web.pages(BOB)
    held.claim(web.node.database, ids, time.time())
    assert "under way already" in said(client.post("release", data={"ids": ids}))
    assert "nothing was changed" in said(client.post("spam", data={"ids": ids}))
    assert (shown(web.node), site.delivered(), reports(web.node)) == (ids, [], [])


@pytest.mark.parametrize(
    ("raw", "promise", "verdict"),
    [
        (mail(letter(1)), "will be let through.", "ham"),
        (mail(letter(1), sender="a@blocked.example"), "will still be caught: the sender is blocked", "spam"),
        (mail(letter(1), "Forbidden"), "will still be caught: decided by an administrator's rule.", "spam"),
        (mail_with(("a.js", b"run()"), text=letter(1)), "will still be caught: a program", "quarantine"),
    ],
    ids=["plain", "blocked", "rule", "program"],
)
def test_a_release_promises_what_will_be_so(make_web, site, raw, promise, verdict):
    rule = '[[rules]]\nname = "No"\nsubject = "Forbidden"\nclass = "spam"'
    (site.folder / "spamd.toml").write_text(rule)
    web = make_web()
    preferences.set_listed(web.node, BOB, ["blocked.example"], False)
    assert f"Similar mail {promise}" in said(
        web.pages(BOB).post("release", data={"ids": hold(web.node, raw, BOB)})
    )
    similar = b"Message-ID: <another@example.org>\r\n" + raw
    assert web.api(BOB).post("/api/check", content=similar).json()["verdict"] == verdict


def test_spam_promises_what_will_be_so(web):
    def notice(raw, **options):
        return said(web.pages(BOB).post("spam", data={"ids": hold(web.node, raw, BOB, **options)}))

    assert "Similar mail will be caught." in notice(mail(letter(1)))
    assert "will be caught" not in notice(mail("Hi")), "too short to have near-copies"


def test_an_action_keeps_the_place(web):
    ids, client = [hold(web.node, b"Subject: x\n\n", BOB) for _ in range(102)], web.pages(BOB)
    assert f"message?id={ids[50]}&amp;back=held&amp;page=2" in client.get("held?page=2").text
    assert 'name="page" value="2"' in client.get(f"message?id={ids[50]}&back=held&page=2").text
    assert "Page 2 of 3" in client.post("spam", data={"ids": ids[50], "page": 2}).text
    assert "Page 2 of 2" in client.post("spam", data={"ids": ids[101], "page": 3}).text


def test_the_commands_hide_restore_and_go_on_past_a_failure(make_web, site, hop):
    node, hop.script = make_web(relay=hop.url).node, {f"RCPT TO:<{EVE}>": "550 5.1.1 unknown"}
    [eves], (first, second) = letters(node, 1, EVE), letters(node, 2)
    assert f"spamd quarantine restore {first}" in site.run("quarantine", "delete", "--spam", "--yes", first)
    assert [row["id"] for row in json.loads(site.run("quarantine", "list", "--hidden", "--json"))] == [first]
    done = site.attempt("quarantine", "release", eves, first, 99, second)
    assert (done.returncode, done.stdout) == (1, f"Released {second}.\n")
    assert all(
        words in done.stderr for words in (f"for {EVE} stays held", f"{first} is hidden", "no message 99")
    )
    assert site.run("quarantine", "restore", first) == f"Brought back {first}.\n"
    assert (shown(node), reports(node)) == ([eves, first], [(BOB, False)])
