"""The settings page: lists and strictness."""

import re

import pytest
from playwright.sync_api import expect

from spamd.admin import preferences
from spamd.learning.labels import report
from spamd.records import Source
from tests.support import letter, mail
from tests.web.browsing import double_click, fits, is_in_sight, tab, tab_to
from tests.web.rows import BOB, MARKUP, reports

in_chromium = pytest.mark.servers


def lists(web):
    return preferences.of(web.node, BOB).lists


def thresholds(web):
    return preferences.of(web.node, BOB).thresholds


def undo(client, answer):
    form = re.search(r'(?s)<form class="notice outcome.*?action="(.*?)">(.*?)</form>', answer.text)
    return client.post(form[1], data=dict(re.findall(r'name="(.*?)" value="(.*?)"', form[2])))


def test_each_change_of_the_lists_is_undone_in_one_step(either_database, web):
    bob, before = web.pages(BOB), {"a.example": True, "b.example": False, "bücher.example": True, "1.2": True}
    preferences.apply(web.node, BOB, before)
    several = "a.example, b.example; new.example\r\nBücher.example"
    for change, senders in (("block", several), ("allow", several), ("remove", "1.2")):
        answer = bob.post("lists", data={"senders": senders, "change": change})
        assert lists(web) != before
        for _ in range(2):
            assert "Undone." in undo(bob, answer).text
            assert lists(web) == before


def test_each_change_of_strictness_is_undone_in_one_step(web):
    bob = web.pages(BOB)
    for before in (None, (0.001, 0.123456789), (0.9, 0.99)):
        preferences.set_thresholds(web.node, BOB, before)
        answer = bob.post("strictness", data={"level": "custom", "quarantine": "80,5", "spam": " 95 %"})
        assert "quarantine starts at 80.5% and spam at 95%" in answer.text
        undo(bob, answer)
        assert thresholds(web) == before


def test_a_form_that_is_sent_again_changes_nothing_and_says_so(web):
    bob, form = web.pages(BOB), {"senders": "a.example", "change": "block"}
    assert "Blocked a.example." in bob.post("lists", data=form).text
    changes = web.node.progress().preferences
    again = bob.post("lists", data=form).text
    assert "Already blocked" in again and ">Undo<" not in again
    assert web.node.progress().preferences == changes


@pytest.mark.parametrize(
    ("quarantine", "spam", "said"),
    [
        ("95", "80", "cannot be 95% while spam is 80%"),
        ("0.9", "0.99", "for 90%, write 90"),
        ("100", "100", "below 100%"),
        ("90", "101", "from 1 to 100, not “101”"),
        ("nan", "99", "not “nan”"),
        ("", "99", "quarantine needs a percentage"),
    ],
)
def test_wrong_thresholds_are_refused_in_percent(web, quarantine, spam, said):
    answer = web.pages(BOB).post(
        "strictness", data={"level": "custom", "quarantine": quarantine, "spam": spam}
    )
    assert answer.status_code == 422 and said in answer.text
    assert f'name="spam" value="{spam}"' in answer.text
    assert thresholds(web) is None


def test_allowing_promises_nothing_while_dns_is_off(web):
    page = web.pages(BOB).post("lists", data={"senders": "a.example", "change": "allow"}).text
    said = re.search(r'role="status">(.*)', page)[1]
    assert "no effect on arriving mail" in said and "let through" not in said


@in_chromium
def test_pasted_senders_are_blocked_and_undone_by_keyboard(web, page):
    page.goto(web.address("settings", BOB))
    keyboard = tab_to(page.get_by_label("Sender to block"))
    keyboard.insert_text(
        'Amazon.com <x@evil.example>\nBest Shop <y@deals.example>, "Doe, J" <j@bücher.example>'
    )
    keyboard.press("Enter")
    keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text(
        "Blocked x@evil.example, y@deals.example and j@bücher.example (xn--bcher-kva.example)."
    )
    assert lists(web) == dict.fromkeys(
        ["x@evil.example", "y@deals.example", "j@xn--bcher-kva.example"], False
    )
    expect(page.locator("#outcome")).to_be_focused()
    assert is_in_sight(page.get_by_role("status")) and fits(page)
    tab_to(page.get_by_role("button", name="Undo")).press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Undone.")
    assert lists(web) == {}

    preferences.set_listed(web.node, BOB, ["x@evil.example"], False)
    page.reload()
    assert lists(web) == {"x@evil.example": False}


@in_chromium
def test_a_refused_sender_stays_in_its_field(web, page):
    page.goto(web.address("settings", BOB))
    field = page.get_by_label("Sender to block")
    for text, said in (("192.0.2.7", "IP address"), (f"</textarea>{MARKUP}", "expected"), ("shop", "*.shop")):
        field.fill(text)
        field.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(said)
        expect(field).to_have_value(text)
        expect(field).to_be_focused()
        assert is_in_sight(page.get_by_role("alert")) and fits(page) and lists(web) == {}
    page.keyboard.press("Home")
    page.keyboard.type("*.\n")
    expect(page.get_by_role("status")).to_contain_text("Blocked *.shop.")


@in_chromium
def test_thresholds_95_and_80_keep_their_input(web, page):
    page.goto(web.address("settings", BOB))
    quarantine, spam = (page.get_by_label(f"{name} from, in percent") for name in ("Quarantine", "Spam"))
    tab_to(quarantine).type("95")
    tab_to(spam).type("80\n")
    expect(page.get_by_role("alert")).to_contain_text("95% while spam is 80%")
    expect(quarantine).to_be_focused()
    assert (quarantine.input_value(), spam.input_value(), thresholds(web)) == ("95", "80", None)
    assert is_in_sight(page.get_by_role("alert")) and "0.95" not in page.inner_text("main")
    tab_to(spam).type("98\n")
    expect(page.get_by_role("status")).to_contain_text("95% and spam at 98%")
    assert thresholds(web) == (0.95, 0.98)


@in_chromium
@pytest.mark.parametrize("place", [0, 40])
def test_a_double_click_removes_one_entry_and_keeps_the_place(web, page, place):
    names = [f"sender{number:02}.example" for number in range(60)]
    preferences.set_listed(web.node, BOB, names, False)
    page.goto(web.address("settings", BOB))
    double_click(page.get_by_label(f"Remove: {names[place]}"))
    expect(page.get_by_role("status")).to_contain_text(f"Unlisted {names[place]}.")
    assert set(names) - lists(web).keys() == {names[place]}
    assert is_in_sight(page.get_by_text(names[place + 1]))
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#outcome")).to_contain_text("Undone.")
    expect(page.get_by_label(f"Remove: {names[place]}")).to_be_in_viewport()


@in_chromium
def test_a_double_click_takes_back_one_senders_reports(web, page):
    for number in range(4):
        raw = mail(letter(number), sender=f"news@shop{number // 2}.example", Precedence="bulk")
        report(web.node, raw, BOB, spam=True, source=Source.WEB)
    page.goto(web.address("settings", BOB))
    double_click(page.get_by_label("Take back reports: shop0.example"))
    expect(page.get_by_role("status")).to_contain_text("Took back 2 reports, so shop0.example is no longer")
    assert len(reports(web.node)) == 2


@in_chromium
def test_the_page_works_without_scripts(web, browser):
    with tab(browser, "phone", java_script_enabled=False) as page:
        page.goto(web.address("settings", BOB))
        page.get_by_label("Sender to block").fill("Best Shop <y@deals.example>")
        page.get_by_role("button", name="Block").click()
        expect(page.get_by_role("status")).to_be_in_viewport()
        page.goto(page.url)
        page.get_by_label("Remove: y@deals.example").click()
        expect(page.get_by_role("status")).to_contain_text("Unlisted y@deals.example.")
