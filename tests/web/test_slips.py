"""Held mail in real Chromium: slips of the hand, the keyboard, and the visitor's place."""

import pytest
from playwright.sync_api import expect

from spamd.store import held
from tests.support import letter, mail, near_copy
from tests.web.browsing import double_click, fits, is_in_sight, tab, tab_to
from tests.web.rows import BOB, hold, reports
from tests.web.test_preview import both_parts

pytestmark = pytest.mark.servers


def fill(web, number):
    return [hold(web.node, mail(letter(n, 20), f"Message {n}"), BOB) for n in range(number)]


def left(web):
    return held.count(web.node.database)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


@pytest.mark.parametrize(("name", "notice"), [("This is spam", "Moved 1 m"), ("Release", "Released 1 m")])
def test_a_double_click_acts_once(web, page, name, notice):
    fill(web, 14)
    page.goto(web.address("held", BOB))
    for done, (row, pause_ms) in enumerate([(0, 250), (1, 250), (8, 250), (0, 20)], start=1):
        button(page, name).nth(row).hover()
        double_click(button(page, name).nth(row), pause_ms)
        expect(page.get_by_role("status")).to_contain_text(notice)
        assert (left(web), len(reports(web.node))) == (14 - done, done)


def test_a_double_click_acts_once_without_scripts(web, browser):
    fill(web, 6)
    with tab(browser, "desktop", java_script_enabled=False) as page:
        page.goto(web.address("held?done=none", BOB))  # with a notice, so that no row moves
        button(page, "This is spam").first.hover()
        double_click(button(page, "This is spam").first)
        expect(page.get_by_role("status")).to_contain_text("Moved 1 message")
    assert left(web) == 5


def test_a_double_click_on_a_link_presses_no_button_of_the_next_page(web, page):
    page.goto(web.address(f"message?id={fill(web, 1)[0]}", BOB))
    box = button(page, "Release").bounding_box()
    page.goto(web.address("held", BOB))
    page.clock.set_fixed_time(0xFFFFFFF)  # however slow the machine is, the page comes at once
    page.get_by_role("link", name="Message 0").click()
    page.wait_for_url("**/message?*")
    page.mouse.click(box["x"] + 9, box["y"] + 9)
    page.wait_for_timeout(200)
    assert left(web) == 1
    button(page, "Release").click()
    expect(page.get_by_role("status")).to_contain_text("Released 1 message")


def test_a_double_tap_acts_once(web, phone):
    fill(web, 12)
    phone.goto(web.address("held", BOB))
    target = button(phone, "This is spam").nth(6)
    target.scroll_into_view_if_needed()
    box = target.bounding_box()
    for _ in range(2):
        phone.touchscreen.tap(box["x"] + 20, box["y"] + 10)
        phone.wait_for_timeout(250)
    expect(phone.get_by_role("status")).to_contain_text("Moved 1 message")
    assert left(web) == 11


@pytest.mark.parametrize("pause_ms", [0, 250])
def test_enter_twice_releases_once_and_says_so(web, site, page, pause_ms):
    fill(web, 12)
    page.goto(web.address("held", BOB))
    keyboard = tab_to(button(page, "Release").nth(8))
    for _ in range(2):
        keyboard.press("Enter")
        page.wait_for_timeout(pause_ms)
    expect(page.get_by_role("status")).to_contain_text("Released 1 message")
    assert (left(web), len(site.delivered())) == (11, 1)


def test_enter_on_a_checkbox_does_nothing(web, page):
    for number in range(2):
        hold(web.node, mail(near_copy(letter(1), number)), BOB)
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    for name, label in (("held", "Select Hello"), ("held", "Select all"), ("campaigns", "Leave out")):
        page.goto(web.address(name, BOB))
        keyboard = tab_to(page.get_by_label(label).first)
        keyboard.press("Space")
        keyboard.press("Enter")
        page.wait_for_timeout(100)
    assert (sent, left(web)) == ([], 2)


def test_an_action_keeps_the_page_and_the_row_and_the_focus_stays_in_sight(web, page):
    fill(web, 62)
    page.goto(web.address("held?page=2", BOB))
    tab_to(button(page, "This is spam").nth(8)).press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Moved 1 message")
    expect(page.get_by_text("Page 2 of 2")).to_be_attached()
    page.wait_for_function("() => document.getAnimations().length === 0")
    assert is_in_sight(page.get_by_role("link", name="Message 59"))
    page.keyboard.press("Tab")
    expect(page.get_by_label("Select Message 59")).to_be_focused()
    while not button(page, "Undo").evaluate("undo => undo === document.activeElement"):
        page.keyboard.press("Shift+Tab")
        assert is_in_sight(page.locator(":focus")), page.locator(":focus").evaluate("one => one.outerHTML")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("Brought back 1 message.")
    expect(page.get_by_text("Page 2 of 2")).to_be_attached()
    assert (left(web), reports(web.node)) == (62, [])


def test_hidden_mail_is_read_and_brought_back(web, page):
    fill(web, 1)
    page.goto(web.address("held", BOB))
    button(page, "This is spam").click()
    page.get_by_role("link", name="Hidden (1)").click()
    assert fits(page)
    page.get_by_role("link", name="Message 0").click()
    tab_to(button(page, "Bring back")).press("Enter")
    expect(page.get_by_text("Nothing is hidden")).to_be_visible()
    assert (left(web), reports(web.node)) == (1, [])


def test_any_member_of_a_campaign_can_be_left_out_and_the_rest_undone(web, page):
    ids = [hold(web.node, mail(near_copy(letter(1), n), f"Copy {n}."), BOB) for n in range(53)]
    real = hold(web.node, mail(letter(1), "Copy"), BOB, authenticated=True)
    page.goto(web.address("campaigns", BOB))
    tab_to(page.locator("summary")).press("Enter")
    tab_to(page.get_by_label("Leave out Copy 51.")).press("Space")
    button(page, "Show all 53").click()
    button(page, "Next").click()
    page.get_by_label("Leave out Copy 0.").check()
    assert fits(page)
    button(page, "51 are spam").hover()
    double_click(button(page, "51 are spam"))
    expect(page.get_by_role("status")).to_contain_text("Moved 51 messages")
    assert {claim.id for claim in held.listing(web.node.database)} == {ids[0], ids[51], real}
    button(page, "Undo").click()
    expect(page.locator(".size")).to_have_text("53")
    assert reports(web.node) == []


def test_the_preview_fits_and_neither_loads_nor_links_anything(web, page):
    fetched = []
    page.on("request", lambda request: request.is_navigation_request() or fetched.append(request.url))
    page.goto(web.address(f"message?id={hold(web.node, both_parts(), BOB)}", BOB))
    assert page.inner_text(".text").startswith("Your invoice\n\nFirst paragraph.")
    expect(page.locator(".links")).to_contain_text("xn--py-7kc.example")
    assert (fetched, page.locator("article :is(a[href*='example'], img)").count(), fits(page)) == (
        [],
        0,
        True,
    )
