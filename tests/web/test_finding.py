"""Where is my mail, and what was its verdict made of?"""

import json
import re
import time
from html import unescape

import pytest
from playwright.sync_api import expect

from spamd import DAY
from spamd.judging.grounds import Grounds
from spamd.judging.verdict import Action, Category, Outcome, Reason, Verdict
from spamd.mail.envelope import Recipient
from spamd.quarantine import hold as quarantine
from spamd.quarantine.release import expire, prune
from spamd.store import decisions
from tests.support import evidence_of, letter, mail
from tests.web.browsing import fits, tab_to
from tests.web.rows import BOB, EVE, MARKUP, decision, hold, link, reports

SIGNALS = [["dmarc.fail", "The bank's domain says that it is forged.", ""], ["spf.pass", "SPF passed.", ""]]
PHISH = decision(
    subject="Your account",
    sender_name="The Bank",
    recipient="bob+bank@example.com",
    verdict="spam",
    probability=0.9975,  # 6 in log-odds
    action="tag",
    arrival=json.dumps({"envelope": {"sender": "b@pest.example", "client": "192.0.2.7"}, "signals": SIGNALS}),
    grounds=Grounds((), (0.8, 0.95), {"dmarc.fail": 4.5, "spf.pass": -0.5}).pack(),
)


def text_of(html):
    return " ".join(re.sub(r"<time.*?</time>|<[^>]*>", " ", html).split())


def fates(client, query=""):
    rows = re.findall(
        r'"subject"[^>]*><bdi>(.*?)<.*?"fate">(.*?)</div>', client.get(f"history?q={query}").text, re.S
    )
    return {subject: text_of(fate) for subject, fate in rows}


@pytest.fixture
def every_fate(web):
    """A message for Bob of each fate, with that for its subject."""
    made = {"delivered": "deliver", "junk": "tag", "rejected": "reject", "unknown": "hold"}
    decisions.add(web.node.database, [decision(subject=name, action=action) for name, action in made.items()])
    ids = {name: hold(web.node, mail(letter(name), name), BOB) for name in ("expired", "gone")}
    web.api().delete(f"/api/quarantine/{ids['gone']}")
    expire(web.node, lambda *_: None, time.time() + 8 * DAY)
    prune(web.node, time.time() + 8 * DAY)
    ids = {
        name: hold(web.node, mail(letter(name), name), BOB)
        for name in ("held", "released", "deleted", "back")
    }
    web.pages().post("release", data={"ids": ids["released"]})
    web.pages(BOB).post("spam", data={"ids": [ids["deleted"], ids["back"]]})
    web.pages(BOB).post("restore", data={"ids": ids["back"]})


def test_the_page_says_what_became_of_each_message_and_by_whom(either_database, web, every_fate):
    assert fates(web.pages(BOB)) == {
        "delivered": "Delivered",
        "junk": "Sent to Junk",
        "rejected": "Refused",
        "unknown": "No longer held",
        "expired": "Expired, and sent to Junk",
        "gone": "Deleted by the administrator and gone for good",
        "held": "Held",
        "released": "Released by the administrator",
        "deleted": "Deleted as spam by you can be brought back",
        "back": "Held brought back by you",
    }
    assert "by the user" in fates(web.pages(), "deleted")["deleted"]
    assert fates(web.pages(EVE)) == {}


def test_the_api_and_the_command_say_the_same(web, site, every_fate):
    def brief(rows):
        return {row["subject"]: (row["fate"], row["fate_by"], bool(row["held_id"])) for row in rows}

    said = brief(web.api(BOB).get("/api/history").json()["decisions"])
    assert said == brief(json.loads(site.run("history", "--json")))
    assert [said[name] for name in ("junk", "released", "deleted", "expired", "back")] == [
        ("junk", None, False),
        ("released", "admin", False),
        ("deleted", "user", False),
        ("expired", "expiry", False),
        ("held", "user", True),
    ]
    assert re.search(r"released by admin, 20\d\d-", site.run("history", "released"))


def test_each_recipient_has_a_fate_and_a_search_narrows_to_one(web):
    raw = mail(letter(1), "Offer")
    one = decision(subject="Offer", identity=evidence_of(raw).identity, arrival=PHISH.arrival)
    decisions.add(web.node.database, [one, one._replace(mailbox=EVE, action="tag")])
    web.api(BOB).post("/api/mark?label=spam", content=raw)
    assert fates(web.pages(), "offer&user=Bob%2Bx@example.com") == {"Offer": "Delivered reported as spam"}
    assert fates(web.pages(), f"offer&user={EVE}") == {"Offer": "Sent to Junk"}
    assert fates(web.pages(EVE), f"offer&user={BOB}") == {"Offer": "Sent to Junk"}


def test_a_past_verdict_is_shown_as_it_was_made_and_only_to_its_recipient(web, site):
    decisions.add(web.node.database, [PHISH, decision()])
    why = web.api(BOB).get("/api/history/1").json()
    assert [(one["name"], round(one["weight"], 1)) for one in why["factors"]] == [
        ("dmarc.fail", 4.5),
        ("content", 2.0),
        ("spf.pass", -0.5),
    ]
    assert "content     +2.0" in site.run("explain", f"id={PHISH.scan_id}")
    older = web.pages(BOB).get("why?at=2")  # from before grounds were kept
    assert "Judged by its wording, links and headers" in older.text
    assert web.pages(EVE).get("why?at=1").status_code == web.api(EVE).get("/api/history/1").status_code == 404


def test_what_a_client_said_of_itself_stays_text(web):
    said = {
        "envelope": dict.fromkeys(("sender", "client", "helo"), f"{MARKUP}\udcff"),
        "signals": [["x.y", MARKUP]],
    }
    decisions.add(
        web.node.database, [decision(arrival=json.dumps(said), sender_name=MARKUP, recipient=MARKUP)]
    )
    for name in ("history?q=img", "why?at=1"):
        page = web.pages().get(name).text
        assert "&lt;img" in page and "<img" not in page
    assert web.api().get("/api/history").status_code == 200


def test_links_and_forms_are_relative_and_so_work_under_any_prefix(web, every_fate):
    for name in (
        "history",
        "why?at=1",
        "why?at=7",
        "explain",
        "explain?id=3",
        "reports",
        "undo-all",
        "overview",
    ):
        targets = re.findall(r'(?:href|action)="([^"]*)"', web.pages().get(name).raise_for_status().text)
        assert [target for target in targets if "/" in target.partition("?")[0]] == [], name


def test_the_overview_claims_no_more_days_than_are_kept_and_no_digest_that_is_off(make_web):
    web = make_web(history__days=7)
    hold(web.node, mail("Hello"), BOB)
    page = text_of(web.pages().get("overview").text.partition("<main>")[2])
    assert "Judged 1 in the last 7 days" in page and "Held 1 digests are off" in page
    assert "30 days" not in page and "no digest yet" not in page
    assert time.strftime("%-d %b", time.gmtime(time.time() - 9 * DAY)) not in page
    assert "1 in no digest yet" in make_web(digest__sender="filter@example.com").pages().get("overview").text


@pytest.mark.servers
def test_from_a_pasted_from_line_to_the_reason_and_its_correction_by_keyboard(web, page, tmp_path):
    decisions.add(web.node.database, [PHISH, decision(sender="x@example.org"), PHISH._replace(mailbox=EVE)])
    page.goto(web.address("history"))
    tab_to(page.get_by_label("Search", exact=True)).type("From: The Bank <ann@example.org>")
    tab_to(page.get_by_label("Only this mailbox")).type(f"{BOB}\n")
    expect(page.locator(".subject")).to_have_text(["Your account"])
    expect(page.locator(".about")).to_contain_text(
        re.compile("The Bank.*not authenticated.*bob\\+bank@", re.S)
    )
    assert fits(page)

    tab_to(page.get_by_role("link", name="Why?")).press("Enter")
    expect(page.locator(".factors > li > bdi").first).to_have_text(
        "The bank's domain says that it is forged."
    )
    expect(page.get_by_text("probably spam from 80.0%")).to_be_visible()
    assert fits(page)
    tab_to(page.get_by_role("link", name="← Search")).press("Enter")
    expect(page.get_by_label("Only this mailbox")).to_have_value(BOB)

    tab_to(page.get_by_role("link", name="Why?")).press("Enter")
    (tmp_path / "saved.eml").write_bytes(mail(letter(1), "Your account"))
    page.get_by_label("Message file").set_input_files(tmp_path / "saved.eml")
    tab_to(page.get_by_role("button", name="Not spam")).press("Enter")
    expect(page.get_by_role("status")).to_contain_text("now reported as not spam")
    assert reports(web.node) == [(BOB, False)]


@pytest.mark.servers
def test_a_held_message_is_released_from_its_reason(web, site, page):
    hold(web.node, mail(letter(1), "Tickets"), BOB)
    page.goto(web.address("history", BOB))
    tab_to(page.get_by_role("link", name="Why?")).press("Enter")
    tab_to(page.get_by_role("link", name="Word by word")).press("Enter")
    expect(page.locator(".words")).to_contain_text(letter(1))
    tab_to(page.get_by_role("button", name="Release")).press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Released 1 message")
    assert len(site.delivered()) == 1


def test_copies_for_one_mailbox_each_have_their_own_fate_and_their_own_why(either_database, web):
    raw, client = mail(letter(1)), web.pages(BOB)
    evidence, verdict = evidence_of(raw), Verdict(Category.QUARANTINE, 0.9, Reason.MODEL, 5.5)
    addresses = [BOB, "sales@example.com"]
    outcomes = [Outcome(Recipient(address), BOB, verdict, Action.HOLD) for address in addresses]
    quarantine.hold(web.node, "scan", raw, evidence, outcomes)
    made = decision(scan_id="scan", identity=evidence.identity, arrival=PHISH.arrival, action="hold")
    others = [("sales@example.com", "hold"), ("abuse@example.com", "deliver")]
    decisions.add(web.node.database, [made, *(made._replace(recipient=to, action=how) for to, how in others)])
    rows = web.api(BOB).get("/api/history").json()["decisions"]
    assert [(row["fate"], row["held_id"]) for row in rows] == [("delivered", None), ("held", 2), ("held", 1)]
    for number in (1, 2):
        why = client.get(link(client.get(f"message?id={number}"), "Why?"))
        assert f'name="ids" value="{number}"' in why.text


@pytest.mark.parametrize("way", [["Offer"], ["Why?"], ["Why?", "Word by word"], ["Offer", "Why?", "Read it"]])
@pytest.mark.parametrize("start", ["history?q=offer+%22%26&user=bob%40example.com&before=9", "held?page=2"])
def test_a_click_on_any_page_of_a_message_leads_back_to_the_list(web, monkeypatch, start, way):
    monkeypatch.setattr("spamd.web.held.PAGE_ROWS", 1)
    for number in range(3):
        hold(web.node, mail(letter(number), "Offer"), BOB)
    client = web.pages()
    page = first = client.get(start)
    for text in ["Offer", *way] if start.startswith("held") and way[0] == "Why?" else way:
        page = client.get(link(page, text))
    for action, notice in (("release", "Released 1 message."), ("revert", "stays delivered")):
        form = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text))
        form |= re.findall(r'name="(undo)" value="(\w+)"', page.text)
        page = client.post(action, data={name: unescape(value) for name, value in form.items()})
        assert page.url.path == first.url.path and notice in page.text
        assert set(first.url.params.items()) < set(page.url.params.items())


@pytest.mark.parametrize(
    ("query", "number", "widened"),
    [
        ("invoice Ann <ann@example.org>", 1, False),
        ("invoice From: Auntie <ann@example.org>", 1, False),
        ('invoice "Auntie" <ann@example.org>', 1, False),
        ("From: Auntie <ann@example.org>", 2, False),
        ("Auntie <ann@example.org>", 2, True),
        ("bob+bank@example.com", 2, True),
    ],
)
def test_a_search_drops_no_word_without_saying_so(web, site, query, number, widened):
    decisions.add(web.node.database, [decision(subject="Invoice"), decision()])
    answer = web.api().get("/api/history", params={"q": query}).json()
    assert (len(answer["decisions"]), answer["widened"]) == (number, widened)
    assert ("was widened" in web.pages().get("history", params={"q": query}).text) == widened
    assert ("was widened" in site.attempt("history", query).stderr) == widened
