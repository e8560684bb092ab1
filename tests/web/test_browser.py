"""The real daemon, in real Chromium."""

import email
import email.policy

import pytest
from playwright.sync_api import expect

from tests.support import letter, mail, near_copy, wait_until
from tests.web.rows import BOB, MARKUP, hold, hostile, reports
from tests.web.screenshots import addresses, chromium

pytestmark = pytest.mark.servers


@pytest.fixture
def page():
    with chromium() as browser:
        page, complaints = browser.new_page(viewport={"width": 360, "height": 700}), []
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Security Policy" in line.text and complaints.append(line.text))
        yield page
        assert complaints == []


def hold_and_tell(site, raw):
    """Has the daemon hold the message, and returns its digest's HTML."""
    site.env |= {
        "SPAMD_ACTIONS__SPAM": "hold",
        "SPAMD_DIGEST__SENDER": "filter@example.com",
        "SPAMD_USERS__MAILBOXES": "bob",
        "SPAMD_DIGEST__HOURS": "0.001",
        "SPAMD_USERS__DEFAULT_DOMAIN": "example.com",
    }
    site.mark("spam", raw)
    site.start().send(raw)
    (digest,) = wait_until(site.delivered)
    return email.message_from_bytes(digest, policy=email.policy.default).get_body().get_content()


def test_from_digest_to_release_and_the_next_near_copy(site, page):
    raw = mail(f"{letter(1)}\n.\n..two dots\nGrüße", "Invoice 4711")
    page.set_content(hold_and_tell(site, raw))
    page.get_by_role("link", name="Review held mail").click()
    page.get_by_role("link", name="Invoice 4711").click()
    expect(page.locator("article")).to_contain_text("much like a reported message")
    page.get_by_role("button", name="Release").click()
    expect(page.get_by_role("status")).to_contain_text("Released 1 message")
    page.reload()
    expect(page.get_by_text("Nothing is held")).to_be_visible()

    _, released = site.delivered()
    assert released.endswith(raw)
    added = released.removesuffix(raw).splitlines()
    assert added[0].startswith(b"X-Spamd-Verdict: ham;")
    assert all(line.startswith((b"X-Spamd-Verdict", b"X-Spam-Status: No", b"X-Spam-Level")) for line in added)
    assert b"X-Spamd-Verdict: ham;" in site.send(mail(near_copy(letter(1)), "Invoice 4712"))


def test_markup_stays_text_and_nothing_is_fetched(site, page):
    fetched = []
    page.on("request", lambda request: request.is_navigation_request() or fetched.append(request.url))
    page.set_content(hold_and_tell(site, hostile()))
    assert MARKUP in page.inner_text("body")
    assert page.locator("img").count() == 0
    site.send(hostile())
    folder = site.run("link", "--admin").rpartition("/")[0]
    for name in ("held", "message?id=1", "campaigns", "history", "reports", "explain?id=1"):
        page.goto(f"{folder}/{name}")
        assert MARKUP in page.inner_text("main"), name
        assert page.locator("img, [onfocus]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360, name
    assert fetched == []


def test_the_buttons_act_on_what_they_say(site, node, page, tmp_path):
    for number in range(4):
        hold(node, mail(letter(number), f"Message {number}"), BOB)
    page.goto(site.start().run("link", BOB).strip())
    page.get_by_label("Select Message 1").check()
    page.get_by_role("button", name="This is spam").first.click()
    expect(page.locator(".subject")).to_have_text(["Message 1", "Message 2", "Message 3"])
    page.get_by_label("Select all").check()
    page.get_by_label("Select Message 2").uncheck()
    page.get_by_role("button", name="Release selected").click()
    expect(page.locator(".subject")).to_have_text(["Message 2"])

    (tmp_path / "saved.eml").write_bytes(mail(letter("saved"), "Saved"))
    page.get_by_role("link", name="Reports").click()
    page.get_by_label("Message file").set_input_files(tmp_path / "saved.eml")
    page.get_by_role("button", name="Spam", exact=True).click()
    expect(page.locator(".subject").first).to_have_text("Saved")
    page.get_by_role("button", name="Undo").last.click()
    expect(page.get_by_role("status")).to_contain_text("taken back")
    assert reports(node) == [(BOB, False), (BOB, False), (BOB, True)]

    page.goto(site.run("link", "--admin").strip())
    page.get_by_role("link", name="Explain").click()
    page.get_by_label("Message", exact=True).fill("Subject: Pasted\n\nSome words")
    page.get_by_role("button", name="Explain").click()
    expect(page.locator(".words")).to_have_text("Pasted Some words")


def test_every_page_fits_a_phone(site, page):
    with addresses(site) as pages:
        for name, address in pages.items():
            page.goto(address)
            expect(page.locator("h1")).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") == 360, name
