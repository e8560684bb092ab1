"""The page that takes a verdict apart."""

import re

import pytest
from playwright.sync_api import expect

from spamd.records import Selection, Source
from spamd.store import labels
from tests.filter import Filter
from tests.support import letter, made_up, mail
from tests.web.browsing import double_click, fits, tab_to
from tests.web.rows import BOB, EVE, hold, reports


@pytest.fixture
def trained(web, tmp_path):
    Filter(web.node, tmp_path / "corpus").train()
    return web


def words_in(page):
    return re.sub("<[^>]*>", "", re.search(r'words" dir="auto">(.*?)</div>', page, re.S)[1])


def test_words_are_coloured_by_what_they_add(trained):
    page = trained.pages(BOB).post("explain", data={"text": "The meeting is in the casino"}).text
    assert re.search(r'<mark class="ham[^>]*>meeting<', page) and re.search(
        r'<mark class="spam[^>]*>casino<', page
    )
    assert "The wording of its text" in page
    assert len(reports(trained.node)) == 100


@pytest.mark.parametrize("text", ["Note: call me\nabout the casino", "Note: call me\r\n\r\nabout the casino"])
def test_a_first_line_with_a_colon_is_text(trained, site, text):
    page = trained.pages().post("explain", data={"text": text}).text
    assert words_in(page) == "Note: call me about the casino"
    clues = trained.api().post("/api/explain", content=text).json()["factors"][0]["clues"]
    assert {"call", "casino"} <= {clue["text"] for clue in clues}
    assert re.search(r"^call ", site.run("explain", "-", stdin=text.encode()), re.M)


def test_a_user_learns_nothing_of_another_mailbox(trained):
    raw = mail(f"{letter(1)} zanzibar casino", "Confidential")
    trained.api(EVE).post("/api/mark?label=ham", content=raw)
    text = {"text": f"Subject: Hi\n\n{letter(1)} zanzibar casino", "user": EVE}
    admins, bobs = (trained.pages(who).post("explain", data=text).text for who in (None, BOB))
    assert "Confidential" in admins and "In ham" in admins and ">zanzibar</mark>" in admins
    assert "Confidential" not in bobs and "In ham" not in bobs and "(private)" not in bobs
    assert ">zanzibar</mark>" not in bobs and ">casino</mark>" in bobs
    factors = trained.api(BOB).post("/api/explain", content=text["text"]).json()["factors"]
    assert [clue["text"] for one in factors for clue in one["clues"]] == ["casino"]

    assert trained.pages(BOB).get(f"explain?id={hold(trained.node, raw, EVE)}").status_code == 404
    trained.pages(BOB).post("explain", data=text | {"label": "spam", "shown_for": EVE})
    assert reports(trained.node)[100:] == [(EVE, False), (BOB, True)]


def test_a_mistake_is_named_and_loses_no_input(web):
    pasted = {"text": "Some words", "user": "bob and eve"}
    answer = web.pages().post("explain", data=pasted)
    assert (answer.status_code, "expected one address" in answer.text) == (422, True)
    assert "Some words</textarea>" in answer.text and 'value="bob and eve"' in answer.text
    assert "is a PDF" in web.pages().post("explain", files={"file": b"%PDF-1.7\n"}).text


def test_a_message_too_large_to_keep_is_explained_all_the_same(make_web):
    web = make_web(limits__message_bytes=30_000)
    page = web.pages().post("explain", files={"file": mail(letter(1, 2000))}).text
    assert "too large to keep" in page and 'name="shown"' not in page


@pytest.mark.servers
def test_an_upload_is_kept_for_a_second_try_and_corrected_right_there(trained, page, tmp_path):
    raw = made_up(True, 500) + b"\r\n\xff " * 300_000
    (tmp_path / "saved.eml").write_bytes(raw)
    page.goto(trained.address("explain"))
    page.get_by_label("Or a message file").set_input_files(tmp_path / "saved.eml")
    tab_to(page.get_by_role("button", name="Explain")).press("Enter")
    expect(page.locator(".verdict")).to_have_text("Spam")
    expect(page.locator(".factors li").first).to_contain_text("The wording of its text")
    assert fits(page)

    tab_to(page.get_by_label("Mailbox")).type(f"{BOB}\n")
    expect(page.get_by_text(f"Report it for {BOB}")).to_be_visible()
    assert len(reports(trained.node)) == 100
    page.get_by_label("Mailbox").fill(EVE)
    page.get_by_label("Message", exact=True).fill("Typed, and never explained")
    tab_to(page.get_by_role("button", name="Not spam"), "Shift+Tab").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("now reported as not spam")
    expect(page.locator(".verdict")).to_have_text("Not spam")
    [label] = labels.newest(trained.node.database, Selection(sources=labels.REPORTS), 5)
    assert (label.mailbox, label.source) == (BOB, Source.ADMIN)
    assert Filter(trained.node, None).verdict(raw, BOB).match.similarity == 1


@pytest.mark.servers
def test_a_double_click_corrects_once(trained, page):
    page.goto(trained.address("explain", BOB))
    page.get_by_label("Message", exact=True).fill(f"\nNote: {letter(1)}")
    tab_to(page.get_by_role("button", name="Explain")).press("Enter")
    double_click(page.get_by_role("button", name="Spam", exact=True))
    expect(page.get_by_role("status")).to_contain_text("now reported as spam")
    expect(page.get_by_label("Message", exact=True)).to_have_value(f"\nNote: {letter(1)}")
    assert reports(trained.node)[100:] == [(BOB, True)]
