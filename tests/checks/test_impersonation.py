import pytest

from spamd.checks import Origin
from tests.checks.offline import FAILED, LISTED, PASSED, facts, letter


@pytest.mark.parametrize(
    ("sender", "found", "expected"),
    [
        ("ceo@harbour.example", FAILED, ["own-domain"]),
        ("it@mail.harbour.example", FAILED, ["own-domain"]),
        ("ceo@harbour.example", PASSED, []),
        ("ceo@harbour.example", LISTED, []),
        ("ceo@harbour.example", ["dmarc.temperror"], []),
        ("ceo@notharbour.example", FAILED, []),
        ('"ceo@harbour.example" <x@other.example>', PASSED, ["own-name"]),
        ("ceo@harbour.example <x@other.example>", (), ["own-name"]),
        ("=?utf-8?q?CEO=40Harbour=2Eexample?= <x@other.example>", PASSED, ["own-name"]),
        ('"ceo@h\u0430rbour.example" <x@other.example>', PASSED, ["own-name"]),
        ('"ceo@harb0ur.example" <x@other.example>', PASSED, ["own-name"]),
        ('"Harbour.example Help Desk" <x@other.example>', PASSED, ["own-name"]),
        ('"ceo@harbour.example" <x@other.example>', LISTED, ["own-name"]),
        ('"ceo@harbour.example via Mail" <x@other.example>', FAILED, ["own-name"]),
        ('"ceo@harbour.example via Mail" <x@gmail.com>', PASSED, ["own-name"]),
        ('"ceo@harbour.example via Sailing" <sailing@lists.example>', PASSED, ["via"]),
        ('"ceo@harbour.example (Google Docs)" <comments-noreply@docs.google.com>', PASSED, ["via"]),
        ('"ceo@harbour.example" <ceo@harbour.example>', (), []),
        ('"ceo@harbour.example.org" <ceo@harbour.example.org>', PASSED, ["look-alike"]),
        ("ceo@harb0ur.example", PASSED, ["look-alike"]),
        ("ceo@h\u0430rbour.example", PASSED, ["look-alike"]),
        ("ceo@harb0ur.test", PASSED, ["look-alike"]),
        ("ceo@harbuor.example", PASSED, ["near-miss"]),
        ("ceo@har-bour.example", PASSED, ["near-miss"]),
        ("ceo@harbour-example.test", PASSED, ["near-miss"]),
        ("ceo@harbour.test", PASSED, ["namesake"]),
        ("help@harbour.zendesk.com", PASSED, []),
        ("ann@harbourside.example", PASSED, []),
    ],
)
def test_senders(sender, found, expected):
    assert facts("impersonation", letter(sender), found) == expected


def test_replies_to_a_look_alike():
    assert facts("impersonation", letter(reply_to="ceo@harb0ur.example")) == ["look-alike"]


@pytest.mark.parametrize("origin", [Origin(is_inside=True), Origin(login="bob", is_outgoing=True)])
def test_the_sites_own_mail_poses_as_nobody(origin):
    assert facts("impersonation", letter('"ceo@harbour.example" <www@host.example>'), origin=origin) == []


def test_the_recipients_address_is_local_even_where_no_domain_is_set():
    assert facts("impersonation", letter('"bob@harbour.example" <x@other.example>'), users={}) == ["own-name"]


def test_a_free_mail_domain_is_not_the_sites_alone():
    message = letter('"ann@gmail.com" <ann@work.example>')
    assert facts("impersonation", message, PASSED, users={"domains": ["gmail.com"]}) == []


@pytest.mark.parametrize(
    ("domain", "expected"),
    [("example.org", []), ("mail.example.net", []), ("example.test", []), ("examp1e.com", ["look-alike"])],
)
def test_a_reserved_name_imitates_nobody(domain, expected):
    assert facts("impersonation", letter(f"ann@{domain}"), users={"domains": ["example.com"]}) == expected


@pytest.mark.parametrize(
    ("name", "link", "found", "expected"),
    [
        ("harbour.example", "https://www.harbour.example/contact", PASSED, []),
        ("harbour.example", "https://www.harbour.example/contact", FAILED, ["own-name"]),
        ("harbour.example", "https://harbour.example@lure.example/", PASSED, ["own-name"]),
        ("harbour.example Support", "https://harbour.example/", PASSED, ["own-name"]),
        ("ceo@harbour.example", "https://harbour.example/", PASSED, ["own-name"]),
    ],
)
def test_a_contact_form_may_bear_the_web_sites_name(name, link, found, expected):
    message = letter(f'"{name}" <forms@host.example>', links=[link], reply_to="sue@gmail.com")
    assert facts("impersonation", message, found) == expected
