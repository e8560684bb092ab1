"""Getting in with no link, or with an expired one."""

import email
import email.policy
import re
import threading
import time

import pytest
from playwright.sync_api import expect

from spamd import DAY
from spamd.admin import mailed_links
from tests.store.databases import sql
from tests.support import mail
from tests.web.browsing import double_click, fits, tab_to
from tests.web.rows import BOB, EVE, hold

SETTINGS = {
    "digest__sender": "Filter <filter@example.com>",
    "users__default_domain": "example.com",
    "users__mailboxes": f"{BOB},{EVE}",
    "users__owners": '{"sales@example.com" = "eve"}',
    "web__url": "https://mail.example.com/spam",
}


@pytest.fixture(autouse=True)
def _no_pause(monkeypatch):
    monkeypatch.setattr(mailed_links, "PAUSE_SECONDS", (0, 0))


@pytest.fixture
def web(make_web, site):
    (site.folder / "aliases").write_text("robert: bob\nteam: bob, eve\nsales: bob, eve\naway: x@far.example")
    return make_web(**SETTINGS, users__alias_file=site.folder / "aliases")


@pytest.fixture
def go_forward(monkeypatch):
    def go(seconds):
        clock = time.time
        monkeypatch.setattr(time, "time", lambda: clock() + seconds)

    return go


def finish():
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer):
            thread.join()


def ask(web, address, **options):
    answer = web.stranger().post("/", data={"address": address}, **options)
    finish()
    return answer


def mailed(site):
    """Each mail's recipient and link."""
    messages = (email.message_from_bytes(raw, policy=email.policy.default) for raw in site.delivered())
    return [(one["To"], re.search(r"http\S+", one.get_body("plain").get_content())[0]) for one in messages]


@pytest.mark.parametrize(
    ("typed", "mailbox", "reader"),
    [
        (" Bob+shop@Example.com ", BOB, BOB),
        ("bob", BOB, BOB),
        ('"Smith, Bob" <robert@example.com>', BOB, BOB),
        ("sales@example.com", "sales@example.com", EVE),
    ],
)
def test_a_link_goes_to_the_mailboxs_owner_and_names_the_configured_host(web, site, typed, mailbox, reader):
    ask(web, typed, headers={"Host": "other.example", "X-Forwarded-Host": "other.example"})
    [(to, link)] = mailed(site)
    assert to == reader and link.startswith("https://mail.example.com/spam/m/")
    assert web.keys.by_link(link.split("/")[-2]).mailbox == mailbox


def test_every_address_gets_the_same_answer_and_only_a_person_gets_mail(web, site):
    others = ["nobody", "team", "away", "postmaster", "bob@far.example", "x@far.example", "ü@bücher.example"]
    answers = [ask(web, address) for address in [BOB, BOB, *others]]
    seen = {str([(one.status_code, one.headers, one.text) for one in (*a.history, a)]) for a in answers}
    assert len(seen) == 1 and answers[0].status_code == 200
    assert [to for to, _ in mailed(site)] == [BOB]


def test_the_answer_waits_for_nothing_that_depends_on_the_address(web, site, monkeypatch):
    answered, name = threading.Event(), web.node.mailboxes.name
    monkeypatch.setattr(web.node.mailboxes, "name", lambda address: answered.wait(30) and name(address))
    assert web.stranger().post("/", data={"address": BOB}).status_code == 200
    assert mailed(site) == []
    answered.set()
    finish()
    assert len(mailed(site)) == 1


def test_a_mailboxs_limits_hold_across_nodes_and_aliases(either_database, web, make_web, site, go_forward):
    other, counts = make_web(), []
    for pause in (*[11 * 60] * 5, DAY, 0):
        ask(web, BOB)
        ask(other, "robert+x")
        counts.append(len(mailed(site)))
        go_forward(pause)
    assert counts == [1, 2, 3, 4, 5, 5, 6]


def test_the_sites_limit_counts_every_request_and_bounds_the_storage(
    either_database, web, make_web, site, go_forward
):
    nodes = web, make_web()
    statuses = [ask(nodes[number % 2], f"nobody{number}").status_code for number in range(24)]
    assert statuses == [200] * 20 + [429] * 4
    refused = ask(web, BOB)
    assert "none was sent" in refused.text and f'value="{BOB}"' in refused.text and mailed(site) == []
    assert sql(site, "SELECT count(*) FROM leases") == [(20,)]
    go_forward(61)
    ask(web, BOB)
    assert len(mailed(site)) == 1


def test_a_link_that_could_not_be_mailed_is_logged_and_does_not_count(web, site, caplog):
    site.maildir.touch()
    assert ask(web, BOB).status_code == 200
    assert "could not be mailed" in caplog.text and "/m/" not in caplog.text.replace("testserver/m/", "")
    site.maildir.unlink()
    ask(web, BOB)
    assert len(mailed(site)) == 1


@pytest.mark.parametrize("missing", [["digest__sender"], ["users__mailboxes", "users__owners"]])
def test_a_site_that_cannot_mail_says_whom_to_ask(make_web, site, missing):
    web = make_web(**{key: value for key, value in SETTINGS.items() if key not in missing})
    client = web.stranger()
    for answer in (client.get("/"), client.get("/?done=asked"), client.get("/m/old/held"), ask(web, BOB)):
        assert "does not mail links" in answer.text and "postmaster@example.com" in answer.text
        assert "<form" not in answer.text and "being mailed" not in answer.text
    assert mailed(site) == []


def test_bad_requests_send_nothing(web, site):
    for address in ("", "bob eve", f"{BOB},{EVE}", f"{BOB}\r\nBcc: x@far.example", "a\0b", "x" * 300, "<>"):
        assert ask(web, address).status_code == 422
    assert ask(web, BOB, headers={"Origin": "https://other.example"}).status_code == 403
    assert ask(web, "x" * 2**18).status_code == 413
    assert web.stranger().get("/", params={"address": BOB}).status_code == 200
    assert mailed(site) == []


@pytest.mark.parametrize(
    ("path", "front"), [("/m/old/held", "../../"), ("/m/cut", "../"), ("/m/a/b/c", "../../../"), ("/x", "./")]
)
def test_any_address_without_a_secret_leads_to_the_front_page(web, path, front):
    answer = web.stranger().get(path, headers={"Accept": "text/html"})
    assert answer.status_code in (401, 403) and f'action="{front}"' in answer.text


@pytest.mark.servers
def test_from_an_expired_link_to_the_held_mail_by_keyboard(web, site, page, go_forward):
    hold(web.node, mail("Hello", "Invoice 4711"), BOB)
    old = web.address("held", BOB)
    go_forward(8 * DAY)
    page.goto(old)
    expect(page.get_by_role("alert")).to_contain_text("expired")
    tab_to(page.get_by_label("Your mail address")).type("bob example.com\n")
    expect(page.get_by_role("alert")).to_contain_text("Give one mail address")
    expect(page.get_by_label("Your mail address")).to_have_value("bob example.com")
    assert fits(page)
    page.get_by_label("Your mail address").fill(BOB)
    double_click(page.get_by_role("button", name="Mail me a link"))
    finish()
    expect(page.get_by_role("heading")).to_have_text("Check your mail")
    [(_, link)] = mailed(site)
    page.goto(link.replace(SETTINGS["web__url"], web.serve()))
    expect(page.get_by_role("link", name="Invoice 4711")).to_be_visible()
